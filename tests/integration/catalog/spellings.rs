//! SKILL.md files as people really write and save them.

use serde_json::{Value, json};
use skillcell::Catalog;
use skillcell::catalog::Rule;
use skillcell::catalog::Severity::{Error, Warning};

use super::{TIDES, load, names, problems, skill};
use crate::support::Folder;

/// Loads one file beside an ordinary skill, which must load whatever the other holds.
fn read(content: impl AsRef<[u8]>) -> (Folder, Catalog) {
    let folder = Folder::new();
    folder.skill("bystander", &[]);
    folder.write("tides/SKILL.md", content);
    let catalog = load(&folder);
    assert_eq!(names(&catalog)[0], "bystander");
    (folder, catalog)
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let clean = skill("tides", "Marées à Brest", "");
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}").encode_utf16().flat_map(unit).collect::<Vec<u8>>()
    };
    for content in [
        clean.clone().into_bytes(),
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        clean.replace("---\n", "--- \t\n").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        let (_folder, catalog) = read(&content);
        let tides = catalog.get("tides").unwrap();
        assert_eq!(tides.description(), "Marées à Brest");
        assert_eq!(tides.instructions().unwrap().body, "# Tides\n\nLook up the harbour.\n");
        assert_eq!(problems(&catalog), []);
    }
}

#[test]
fn descriptions_are_read_as_their_authors_meant() {
    let long = "tide ".repeat(300) + "end";
    for (written, meant, rule) in [
        (">-\n  Reads tide\n  tables.", TIDES, None),
        ("|\n  One.\n  ---\n  Two.", "One.\n---\nTwo.", None),
        ("ebb --- flood", "ebb --- flood", None),
        ("2024", "2024", None),
        ("Tides # a comment", "Tides", None),
        ("Posts to #general daily", "Posts to", Some(Rule::DescriptionCut)),
        (&long, &long, Some(Rule::DescriptionTooLong)),
        ("Use when: sailing", "Use when: sailing", Some(Rule::InvalidYaml)),
        (
            r#"Use when: asked "when?" or C:\tides"#,
            r#"Use when: asked "when?" or C:\tides"#,
            Some(Rule::InvalidYaml),
        ),
        ("Reads tables.\n  Use when: sailing", "Reads tables. Use when: sailing", Some(Rule::InvalidYaml)),
        ("Reads tide\ntables.", TIDES, Some(Rule::InvalidYaml)),
        ("\"Say \"ahoy\" first\"", "Say \"ahoy\" first", Some(Rule::InvalidYaml)),
        ("\"Ebb\" or \"flood\"", "\"Ebb\" or \"flood\"", Some(Rule::InvalidYaml)),
        ("'It's the tide'", "It's the tide", Some(Rule::InvalidYaml)),
        ("[Beta] Reads tides", "[Beta] Reads tides", Some(Rule::InvalidYaml)),
        ("*Really* reads tides", "*Really* reads tides", Some(Rule::InvalidYaml)),
        ("`tide` tables", "`tide` tables", Some(Rule::InvalidYaml)),
        ("[to be written]", "[to be written]", Some(Rule::FieldType)),
        ("\n  Use when: sailing", "Use when: sailing", Some(Rule::FieldType)),
    ] {
        let (_folder, catalog) = read(skill("tides", written, "license: MIT\n"));
        let tides = catalog.get("tides").unwrap_or_else(|_| panic!("{written}: {catalog:?}"));
        assert_eq!(tides.description(), meant);
        assert_eq!(tides.frontmatter()["license"], "MIT", "{written}");
        assert_eq!(problems(&catalog), Vec::from_iter(rule.map(|rule| (Warning, rule))), "{written}");
    }
}

#[test]
fn every_field_is_kept_and_a_repair_touches_only_its_own() {
    let more = "argument-hint: [port] [day]\nmetadata:\n  needs: {bins: [jq]}\n  note: high: low\n  version: 1.5\nbuild: 1234e567\n";
    let (_folder, catalog) = read(skill("tides", TIDES, more));
    let expected = json!({
        "name": "tides",
        "description": TIDES,
        "argument-hint": "[port] [day]",
        "metadata": {"needs": {"bins": ["jq"]}, "note": "high: low", "version": 1.5},
        "build": "1234e567",
    });
    assert_eq!(Value::from(catalog.get("tides").unwrap().frontmatter()), expected);
    assert_eq!(catalog.diagnostics()[0].line(), Some(4));
}

#[test]
fn allowed_tools_may_be_parted_by_spaces_or_commas_or_be_a_list() {
    for written in [
        "allowed-tools: Read Bash(git log:*)",
        "allowed-tools: Read, Bash(git log:*)",
        "allowed_tools: Read,Bash(git log:*)",
        "allowed-tools: [Read, 'Bash(git log:*)']",
        "allowed-tools:\n- Read\n- Bash(git log:*)",
    ] {
        let (_folder, catalog) = read(skill("tides", TIDES, &format!("{written}\n")));
        assert_eq!(catalog.get("tides").unwrap().allowed_tools(), ["Read", "Bash(git log:*)"], "{written}");
    }
}

#[test]
fn a_skill_always_gets_a_usable_name() {
    for (content, name, rule) in [
        (format!("---\ndescription: {TIDES}\n---"), "tides", Rule::MissingName),
        (skill("Tide Tables", TIDES, ""), "tide-tables", Rule::InvalidName),
        (skill("tide_tables", TIDES, ""), "tide-tables", Rule::InvalidName),
        (skill("../../x", TIDES, ""), "x", Rule::InvalidName),
        (skill("'???'", TIDES, ""), "tides", Rule::InvalidName),
        (skill("marées", TIDES, ""), "marées", Rule::FolderMismatch),
        (skill(&"t".repeat(70), TIDES, ""), &"t".repeat(64), Rule::NameTooLong),
        (format!("---\nName: tides\nDescription: {TIDES}\n---\n"), "tides", Rule::UnknownField),
        (format!("---\nname:tides\ndescription:{TIDES}\n---\n"), "tides", Rule::InvalidYaml),
        (format!("\n<!-- Licence -->\n{}", skill("tides", TIDES, "")), "tides", Rule::MisplacedFrontmatter),
        (skill("waves", TIDES, "name: tides\n"), "tides", Rule::DuplicateKey),
    ] {
        let (_folder, catalog) = read(&content);
        assert_eq!(names(&catalog)[1..], [name], "{content}");
        assert_eq!(problems(&catalog)[0], (Warning, rule), "{content}");
    }
}

#[test]
fn what_cannot_be_loaded_is_an_error_that_names_its_rule() {
    let laughs: String =
        (0..40).map(|n| format!("l{}: &l{} [*l{n}, *l{n}, *l{n}]\n", n + 1, n + 1)).collect();
    let nested =
        |depth| skill("tides", TIDES, &format!("deep: {}{}\n", "[".repeat(depth), "]".repeat(depth)));
    for (content, rule) in [
        (b"---\nname: tides\ndescription: Mar\xe9es\n---\n".to_vec(), Rule::Encoding),
        (skill("tides", TIDES, "").encode_utf16().flat_map(u16::to_le_bytes).collect(), Rule::Encoding),
        (Vec::new(), Rule::MissingFrontmatter),
        ("# Tides\n".into(), Rule::MissingFrontmatter),
        ("---\nname: tides\ndescription: Never closed\n".into(), Rule::MissingFrontmatter),
        ("---\n- tides\n---\n".into(), Rule::FrontmatterNotMapping),
        ("---\nname: tides\n---\n".into(), Rule::MissingDescription),
        (skill("tides", "'  '", "").into(), Rule::MissingDescription),
        (skill("tides", TIDES, &format!("l0: &l0 ha\n{laughs}")).into(), Rule::YamlLimit),
        (nested(40).into(), Rule::YamlLimit),
        (nested(20_000).into(), Rule::YamlLimit),
        (skill("tides", &"x".repeat(70_000), "").into(), Rule::YamlLimit),
        ((skill("tides", TIDES, "") + &"x".repeat(2 << 20)).into(), Rule::FileTooLarge),
    ] {
        let (_folder, catalog) = read(&content);
        assert_eq!((names(&catalog), problems(&catalog)), (vec!["bystander"], vec![(Error, rule)]));
    }
    for within_limits in [nested(30), skill("tides", TIDES, "a: &a [1]\nb: *a\n") + &"x".repeat(1 << 20)] {
        assert_eq!(problems(&read(within_limits).1), []);
    }
}

#[test]
fn the_fix_for_invalid_yaml_is_the_corrected_line() {
    for (frontmatter, line, corrected) in [
        ("name: tides\ndescription: Use when: sailing", 3, r#"description: "Use when: sailing""#),
        ("name: tides\ndescription: Say \"ahoy\": C:\\x", 3, r#"description: "Say \"ahoy\": C:\\x""#),
        ("description: \"Never closed\nname: tides", 2, r#"description: "\"Never closed""#),
        ("name:tides\ndescription: Reads tables.", 2, "name: tides"),
        ("description: Reads tables.\nname:tides", 3, "name: tides"),
        ("name: tides\ndescription: Reads.\nmetadata:\n  note: a: b", 5, r#"note: "a: b""#),
    ] {
        let (_folder, catalog) = read(format!("---\n{frontmatter}\n---\n"));
        let [problem] = catalog.diagnostics() else { panic!("{:?}", catalog.diagnostics()) };
        assert_eq!(problem.fix, format!("write `{corrected}`"));
        assert!(problem.to_string().contains(&format!("SKILL.md:{line}:")), "{problem}");

        let wrong = frontmatter.lines().nth(line - 2).unwrap().trim();
        let (_folder, mended) = read(format!("---\n{}\n---\n", frontmatter.replace(wrong, corrected)));
        assert_eq!(problems(&mended), []);
        assert_eq!(mended.get("tides").unwrap().frontmatter(), catalog.get("tides").unwrap().frontmatter());
    }
}
