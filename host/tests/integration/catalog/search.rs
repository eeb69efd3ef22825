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
    for query in ["", "submarine", "deletes everything"] {
        assert_eq!(found(query), [""; 0], "{query}");
    }
}
