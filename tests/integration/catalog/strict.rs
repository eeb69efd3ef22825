use skillcell::Error;
use skillcell::catalog::{CatalogError, LoadOptions, Rule};

use super::{TIDES, skill};
use crate::support::{Folder, block_on, runtime};

fn broken_rules(options: LoadOptions) -> Vec<Rule> {
    match block_on(runtime().load_with(options.strict(true))) {
        Ok(_) => Vec::new(),
        Err(Error::Catalog(CatalogError::Invalid(errors))) => errors.iter().map(|error| error.rule).collect(),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn each_rule_of_the_specification_is_a_typed_error() {
    let compatibility = |length| format!("compatibility: {}\n", "é".repeat(length));
    for (folder_name, content, rules) in [
        ("tides", skill("tides", &"é".repeat(1024), &compatibility(500)), &[][..]),
        ("tides", skill("tides", TIDES, "metadata: {a: b}\nallowed-tools: [Read]\n"), &[]),
        ("mare\u{301}es", skill("marées", TIDES, ""), &[]),
        ("Tides", skill("Tides", TIDES, ""), &[Rule::InvalidName]),
        ("a--b", skill("a--b", TIDES, ""), &[Rule::InvalidName]),
        ("a-", skill("a-", TIDES, ""), &[Rule::InvalidName]),
        ("waves", skill("tides", TIDES, ""), &[Rule::FolderMismatch]),
        (&"t".repeat(65), skill(&"t".repeat(65), TIDES, ""), &[Rule::NameTooLong]),
        ("tides", skill("tides", &"é".repeat(1025), ""), &[Rule::DescriptionTooLong]),
        ("tides", skill("tides", TIDES, &compatibility(501)), &[Rule::CompatibilityTooLong]),
        ("tides", skill("tides", TIDES, "version: 1\n"), &[Rule::UnknownField]),
        ("tides", skill("tides", "Use when: sailing", ""), &[Rule::InvalidYaml]),
        ("tides", "No frontmatter".into(), &[Rule::MissingFrontmatter]),
        ("tides", "---\njust text\n---\n".into(), &[Rule::FrontmatterNotMapping]),
    ] {
        let folder = Folder::new();
        folder.write(&format!("{folder_name}/SKILL.md"), &content);
        assert_eq!(broken_rules(LoadOptions::new([folder.root()])), rules, "{content}");
    }
}

#[test]
fn one_name_in_two_given_roots_is_an_error_and_one_root_given_twice_is_not() {
    let folder = Folder::new();
    folder.skill("a/tides", &[]);
    folder.skill("b/tides", &[]);
    assert_eq!(broken_rules(LoadOptions::new([folder.path("a"), folder.path("b")])), [Rule::DuplicateName]);
    assert_eq!(broken_rules(LoadOptions::new([folder.path("a"), folder.path("b/../a")])), []);
}
