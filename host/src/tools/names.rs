//! Tool names that every client accepts.

use crate::text::digest;

/// Model APIs allow 64 characters, and a client adds a prefix such as `mcp__skillcell__`.
const MAX_LENGTH: usize = 48;
const DIGEST_LENGTH: usize = 8;

/// The skill's own name, where that will do.
pub(super) fn of_skill(skill: &str) -> String {
    if skill.is_ascii() && skill.len() <= MAX_LENGTH {
        skill.to_owned()
    } else {
        with_digest(&slug(skill), &[skill])
    }
}

/// `skill__stem`, where that will do and is not `taken` by another script of the skill.
pub(super) fn of_script(skill: &str, script: &str, taken: impl Fn(&str) -> bool) -> String {
    let file_name = script.rsplit('/').next().unwrap_or(script);
    let stem = slug(file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem));
    let name = format!("{}__{stem}", slug(skill));
    if skill.is_ascii() && !stem.is_empty() && name.len() <= MAX_LENGTH && !taken(&name) {
        return name;
    }
    // Keep some of both, since one skill's scripts differ only at the end.
    let (skill_part, room) = (slug(skill), MAX_LENGTH - DIGEST_LENGTH - "___".len());
    let kept = skill_part.len().min(room - stem.len().min(room / 2));
    with_digest(&format!("{}__{stem}", &skill_part[..kept]), &[skill, script])
}

fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_ascii_lowercase()
}

/// Depends on nothing but `identity`, so it is the same on every start and every replica.
fn with_digest(name: &str, identity: &[&str]) -> String {
    let kept = name[..name.len().min(MAX_LENGTH - DIGEST_LENGTH - 1)].trim_matches('_');
    format!("{}_{}", if kept.is_empty() { "skill" } else { kept }, &digest(identity)[..DIGEST_LENGTH])
}
