use super::{load, skill};
use crate::support::Folder;

#[test]
fn search_ranks_by_meaningful_words_in_any_form() {
    let folder = Folder::new();
    for (name, description, more) in [
        ("pdf", "Merges, splits and fills PDF forms.", ""),
        ("pdf-archive", "Converts a PDF to PDF/A, and checks that a PDF is one.", ""),
        ("cv", "Polishes a résumé.", "tags: [career]\n"),
        ("translate", "Use when the user wants the translation of a text.", ""),
        ("tides", "查询港口的潮汐表", ""),
        ("purge", "Merges and deletes everything.", "disable-model-invocation: true\n"),
    ] {
        folder.write(&format!("{name}/SKILL.md"), skill(name, description, more));
    }
    let catalog = load(&folder);
    let found = |query| -> Vec<String> {
        catalog.search(query, 5).unwrap().iter().map(|found| found.skill.name().to_owned()).collect()
    };
    for (query, best) in [
        ("merging two PDFs", "pdf"),
        ("PDF", "pdf"),
        ("fix my resume", "cv"),
        ("careers", "cv"),
        ("translating into French", "translate"),
        ("transalte", "translate"),
        ("明天的潮汐", "tides"),
    ] {
        assert_eq!(found(query)[0], best, "{query}");
    }
    for query in ["", "submarine", "everything"] {
        assert_eq!(found(query), [""; 0], "{query}");
    }
    assert!(!found("purge: deletes everything").contains(&"purge".into()), "it is hidden from the model");
}

#[test]
fn search_finds_a_skill_that_shares_no_word_with_the_request() {
    let folder = Folder::new();
    for (name, description) in [
        ("alpha", "Compresses images."),
        ("bravo", "Books flights and hotels."),
        ("charlie", "Audits source code for vulnerabilities."),
        ("delta", "Suggests recipes."),
        ("echo", "Tunes slow SQL queries."),
    ] {
        folder.write(&format!("{name}/SKILL.md"), skill(name, description, ""));
    }
    let catalog = load(&folder);
    for (query, best) in [
        ("shrink these photos", "alpha"),
        ("arrange my travel", "bravo"),
        ("could an attacker exploit us?", "charlie"),
        ("what should I cook for dinner?", "delta"),
        ("speed up the database", "echo"),
    ] {
        let found = catalog.search(query, 5).unwrap();
        assert_eq!(found.first().map(|found| found.skill.name()), Some(best), "{query}");
    }
}

#[test]
fn a_word_is_not_taken_for_a_shorter_one_that_it_begins_with() {
    let folder = Folder::new();
    for (name, word) in
        [("alpha", "car"), ("bravo", "career"), ("charlie", "depart"), ("delta", "department")]
    {
        folder.write(&format!("{name}/SKILL.md"), skill(name, word, ""));
    }
    let catalog = load(&folder);
    for (query, best) in
        [("cars", "alpha"), ("careers", "bravo"), ("departing", "charlie"), ("departments", "delta")]
    {
        assert_eq!(catalog.search(query, 5).unwrap()[0].skill.name(), best, "{query}");
    }
}

#[test]
fn repeating_words_does_not_lift_a_skill_over_the_one_that_fits() {
    let folder = Folder::new();
    let stuffing = "invoice flight recipe image database spreadsheet ".repeat(200);
    folder.write("greedy/SKILL.md", skill("greedy", &stuffing[..1000], "") + &stuffing);
    folder.write("billing/SKILL.md", skill("billing", "Writes an invoice.", ""));
    assert_eq!(load(&folder).search("invoice", 5).unwrap()[0].skill.name(), "billing");
}
