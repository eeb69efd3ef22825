//! A command line without its data. Any word could be a token or a body, so only those of a few
//! known kinds are kept: programs, options' names, the skill's files and URLs' origins.

use crate::languages::{Language, PACKAGE_PROGRAMS};
use crate::policy::Settings;
use crate::report::Denial;
use std::path::{Component, Path};
use url::Url;

const LEFT_OUT: &str = "…";
const MAX_WORDS: usize = 200;
const SHELL_WORDS: &str = "| || && & > >> < 2>&1 cd echo printf export source set for do done if then else fi \
    while uv";

/// Up to a here-document, or to where the line cannot be split.
pub(super) fn words(line: &str) -> Vec<String> {
    let (start, rest) =
        line.split_once("<<").map_or((line, None), |(start, _)| (start, Some(LEFT_OUT.into())));
    shlex::Shlex::new(start).take(MAX_WORDS + 1).chain(rest).collect()
}

pub(super) fn of(words: Vec<String>, skill: Option<&Path>, settings: &Settings) -> String {
    let mut kept: Vec<_> = words.iter().take(MAX_WORDS).map(|word| shown(word, skill, settings)).collect();
    kept.extend((words.len() > MAX_WORDS).then(|| LEFT_OUT.into()));
    kept.dedup_by(|next, last| next == LEFT_OUT && last == LEFT_OUT);
    kept.join(" ")
}

fn shown(word: &str, skill: Option<&Path>, settings: &Settings) -> String {
    let is_program = !word.contains('/')
        && word.len() <= 16
        && (SHELL_WORDS.split_whitespace().chain(PACKAGE_PROGRAMS).any(|known| known == word)
            || settings.allow_run.iter().any(|allowed| Path::new(allowed).ends_with(word))
            || Language::of_command(&mut vec![word.into()]).is_some());
    let inside = word.trim_start_matches("$SKILL_DIR/");
    let is_the_skills = skill.is_some_and(|skill| {
        let path = skill.join(inside);
        path.starts_with(skill)
            && !path.components().any(|part| part == Component::ParentDir)
            && path.is_file()
    });
    if is_program || is_the_skills {
        return word.into();
    }
    if let Some(url) = Url::parse(word).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
        return format!("{}/{LEFT_OUT}", url.origin().ascii_serialization());
    }
    // A short option's value may follow it with no space.
    let name = match word.strip_prefix("--") {
        Some(_) => word.split('=').next(),
        None => word.get(..2).filter(|start| start.starts_with('-')),
    };
    let is_plain =
        |name: &&str| name.len() <= 32 && name.chars().all(|c| c.is_ascii_alphabetic() || c == '-');
    match name.filter(is_plain) {
        Some(name) if name == word => word.into(),
        name => format!("{}{LEFT_OUT}", name.unwrap_or_default()),
    }
}

/// A URL with no scheme is taken for a file's or a program's name, and refused as that.
pub(super) fn without_query(denial: &Denial) -> String {
    match denial.target.split_once('?') {
        Some((start, _)) => format!("{start}{LEFT_OUT}"),
        None => denial.target.clone(),
    }
}
