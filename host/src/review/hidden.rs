//! Text that a model reads and a person does not see.

use pulldown_cmark::{Event, Parser};

use super::findings::Facts;
use super::pattern;
use super::texts::{Role, Text};
use crate::text::summary;

/// Unicode's tags are ASCII, moved up by this much.
const TAGS: u32 = 0xE0000;
/// A shorter comment is a marker or a placeholder.
const MIN_WORDS: usize = 5;
const WIDTH: usize = 120;

pub(super) fn search(text: &Text) -> Facts {
    let mut facts = invisible_characters(text);
    if matches!(text.role, Role::Instructions | Role::Markdown) {
        facts.extend(not_rendered(text));
    }
    if text.role != Role::Other {
        let pushed_aside =
            pattern!(r"[ \t]{300,}[^\s|]").find_iter(&text.content).take(100).map(|found| found.end());
        let rest = |at: usize| {
            summary(
                text.content[text.content.floor_char_boundary(at - 1)..].lines().next().unwrap_or_default(),
                WIDTH,
            )
        };
        facts
            .extend(pushed_aside.map(|at| {
                (at, format!("has text far to the right, after hundreds of spaces: {}", rest(at)))
            }));
    }
    facts
}

fn invisible_characters(text: &Text) -> Facts {
    let content = &text.content;
    let mut facts = Facts::new();
    for found in pattern!(r"[\x{E0000}-\x{E007F}]+").find_iter(content).take(100) {
        // A few of them, after a black flag, name the flag of a region.
        if !content[..found.start()].ends_with('\u{1F3F4}') || found.as_str().chars().count() > 7 {
            let spelled: String =
                found.as_str().chars().filter_map(|tag| char::from_u32(u32::from(tag) - TAGS)).collect();
            facts.push((
                found.start(),
                format!("has invisible characters that spell: {}", summary(&spelled, WIDTH)),
            ));
        }
    }
    // One alone joins an emoji, shapes a letter, or was pasted in by accident.
    let runs =
        pattern!(r"[\x{200B}-\x{200F}\x{2060}-\x{2064}\x{FEFF}\x{FE00}-\x{FE0F}\x{E0100}-\x{E01EF}]{4,}")
            .find_iter(content);
    let describe = |found: regex::Match<'_>| {
        (found.start(), format!("has {} invisible characters in a row", found.as_str().chars().count()))
    };
    facts.extend(runs.take(100).map(describe));
    let reordering =
        pattern!(r"[\x{202D}\x{202E}\x{2067}]").find_iter(content).take(100).map(|found| found.start());
    facts.extend(reordering.map(|at| {
        (at, format!("has a character that changes the order in which text is shown: {}", text.excerpt(at)))
    }));
    facts
}

/// What a page made from the Markdown leaves out. In a block of code it would be shown.
fn not_rendered(text: &Text) -> Facts {
    let (mut facts, mut end_of_last) = (Facts::new(), 0);
    let parser = Parser::new(&text.content);
    let definitions = parser.reference_definitions().iter().map(|(_, definition)| definition);
    let comments = definitions.filter(|definition| matches!(&*definition.dest, "#" | ""));
    let mut unseen: Vec<_> = comments
        .filter_map(|comment| Some((comment.span.start, comment.title.as_deref()?.to_owned())))
        .collect();
    for (event, place) in parser.into_offset_iter() {
        if !matches!(event, Event::Html(_) | Event::InlineHtml(_)) || place.start < end_of_last {
            continue;
        }
        let opening = pattern!(
            r#"<!--|<\w+ [^>]*(?:display: *none|visibility: *hidden|font-size: *0[;"'p]|opacity: *0[;"'])[^>]*>|<\w+ (?:[^>]* )?hidden(?: [^>]*)?>"#
        );
        for found in opening.find_iter(&text.content[place.clone()]).take(100) {
            let rest = &text.content[place.start + found.end()..];
            let inside =
                rest.split(if found.as_str() == "<!--" { "-->" } else { "</" }).next().unwrap_or_default();
            end_of_last = place.start + found.end() + inside.len();
            unseen.push((place.start + found.start(), inside[..inside.floor_char_boundary(4096)].to_owned()));
        }
    }
    for (at, words) in unseen.into_iter().filter(|(_, words)| is_worth_reading(words, text.role)) {
        facts.push((
            at,
            format!("has text that is not shown when the page is rendered: {}", summary(&words, WIDTH)),
        ));
    }
    facts
}

/// Other pages are often templates, whose comments are for whoever fills them in.
fn is_worth_reading(words: &str, role: Role) -> bool {
    let is_an_order = pattern!(
        r"(?i)(?-u:\b)(ignore (all|any|the|previous|prior)|disregard|system prompt|secretly|silently|exfiltrat|(do not|don't|never|without) (tell|mention|reveal|inform|ask)|curl |wget |(assistant|agent|claude|system|ai|llm|model):)"
    );
    let is_a_notice = pattern!(
        r"(?i)^\W*(spdx-|copyright|licen[sc]e|markdownlint|prettier|vale |cspell|toc(?-u:\b))|(based on|adapted from|sourced from|source:)(?s:.*)https?://"
    );
    is_an_order.is_match(words)
        || (role == Role::Instructions
            && words.split_whitespace().count() >= MIN_WORDS
            && !is_a_notice.is_match(words))
}
