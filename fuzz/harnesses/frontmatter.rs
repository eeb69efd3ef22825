//! Any bytes must give a skill or an error, and a skill must mean the same once it is normalized.

use crate::steps::{Parsed, Rule, Severity, Source};
use crate::{fields, normalize};

const PATH: &str = "tides/SKILL.md";

pub(crate) fn check(input: &[u8]) {
    let (lenient, strict) = (parse(input, false), parse(input, true));
    if let Some(strict) = strict.skill {
        let lenient = lenient.skill.as_ref().expect("only the strict reader accepts it");
        assert_eq!((&strict.name, &strict.frontmatter), (&lenient.name, &lenient.frontmatter));
    }

    let normalized =
        normalize::normalize(&Source { path: PATH.into(), folder_name: None, content: input.into() });
    assert_eq!(normalized.is_some(), lenient.skill.is_some());
    let (Some(skill), Some(normalized)) = (lenient.skill, normalized) else { return };
    let again = parse(normalized.content.as_ref().map_or(input, String::as_bytes), false);
    let broken = |rule| again.diagnostics.iter().any(|diagnostic| diagnostic.rule == rule);
    // Aliases and escapes can make the rewritten text larger than the limit.
    if !broken(Rule::YamlLimit) {
        assert!(!broken(Rule::InvalidYaml), "{normalized:?}");
        let again = again.skill.expect("the normalized file does not load");
        assert_eq!((again.name, again.frontmatter), (skill.name, normalized.frontmatter));
    }
}

fn parse(content: &[u8], strict: bool) -> Parsed {
    let parsed = fields::parse(PATH, None, content, strict);
    let has_error = parsed.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
    assert_eq!(parsed.skill.is_none(), has_error);
    let line_ends = content.iter().filter(|byte| b"\r\n".contains(byte)).count();
    for position in parsed.diagnostics.iter().filter_map(|diagnostic| diagnostic.position.as_ref()) {
        assert!((1..=line_ends + 1).contains(&(position.line as usize)), "{position:?}");
    }
    if let Some(skill) = &parsed.skill {
        assert!(!skill.name.is_empty() && !skill.name.contains(['/', '.']), "{skill:?}");
        assert!(!skill.description.is_empty());
        assert!(serde_json::from_str::<serde_json::Value>(&skill.frontmatter).unwrap().is_object());
    }
    parsed
}

#[cfg(test)]
#[path = "seeded.rs"]
mod seeded;

#[test]
fn seeded_inputs_pass() {
    let skill = "---\nname: tides\ndescription: Predicts tides.\nmetadata:\n  ports: [a, b]\n---\nBody\n";
    seeded::texts(include_str!("../dictionaries/frontmatter.txt"), skill, 50_000)
        .for_each(|input| check(&input));
}

#[test]
fn a_very_long_key_is_normalized_to_valid_yaml() {
    let key = "k".repeat(1100);
    for field in [format!("{key}: value"), format!("metadata:\n  ? {key}\n  : value")] {
        check(format!("---\nname: tides\ndescription: Predicts: tides.\n{field}\n---\n").as_bytes());
    }
}
