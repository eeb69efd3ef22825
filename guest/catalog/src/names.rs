//! What a skill may be called, and what a mistyped name was meant to be.

use alloc::{borrow::Cow, string::String, vec::Vec};

use unicode_normalization::char::compose;

use crate::text;

pub(crate) const MAX_CHARACTERS: usize = 64;

/// Joins accents to their letters, since macOS stores them apart in a folder's name. The tables
/// for full normalisation would be a quarter of the component.
pub(crate) fn canonical(name: &str) -> Cow<'_, str> {
    if name.is_ascii() {
        return name.into();
    }
    let mut joined = String::new();
    for c in name.chars() {
        let composed = joined.chars().next_back().and_then(|last| compose(last, c));
        if composed.is_some() {
            joined.pop();
        }
        joined.push(composed.unwrap_or(c));
    }
    joined.into()
}

/// The first rule of spelling that a name breaks.
pub(crate) fn fault(name: &str) -> Option<&'static str> {
    if name.chars().any(|c| !c.is_alphanumeric() && c != '-') {
        Some("may hold only letters, digits and hyphens")
    } else if name.chars().any(|c| !c.to_lowercase().eq([c])) {
        Some("must be lowercase")
    } else if name.starts_with('-') || name.ends_with('-') {
        Some("must not start or end with a hyphen")
    } else if name.contains("--") {
        Some("must not hold two hyphens in a row")
    } else {
        None
    }
}

/// The valid name nearest to `text`; a valid name is its own slug.
pub(crate) fn slug(text: &str) -> Option<String> {
    let mut slug = String::new();
    for c in canonical(text).chars().flat_map(char::to_lowercase) {
        if c.is_alphanumeric() {
            slug.push(c);
        } else if !slug.is_empty() && !slug.ends_with('-') {
            slug.push('-');
        }
    }
    slug.truncate(text::head(&slug, MAX_CHARACTERS).trim_end_matches('-').len());
    (!slug.is_empty()).then_some(slug)
}

/// Whether `name` matches `pattern`, in which `*` stands for any text.
pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(mut rest) = parts.next().and_then(|first| name.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = parts.next_back() else {
        return rest.is_empty();
    };
    for part in parts {
        match rest.split_once(part) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    rest.ends_with(last)
}

/// The name or path among `choices` that `wanted` most likely meant.
pub(crate) fn nearest<'a>(wanted: &str, choices: &mut dyn Iterator<Item = &'a str>) -> Option<&'a str> {
    let fold =
        |text: &str| -> Vec<u8> { text.bytes().take(200).map(|byte| byte.to_ascii_lowercase()).collect() };
    let last_part = |path| str::rsplit(path, ['/', '\\']).next().unwrap_or_default();
    let (whole, file_name) = (fold(wanted), fold(last_part(wanted)));
    let mut best = None;
    let mut least = whole.len() / 2 + 1;
    for choice in choices {
        let folded = fold(choice);
        let mut cost =
            if whole.len().abs_diff(folded.len()) < least { distance(&whole, &folded) } else { least };
        if choice.contains('/') {
            cost =
                cost.min(distance(&file_name, &fold(choice.rsplit('/').next().unwrap_or_default())) * 2 + 1);
        }
        if whole.len() >= 3 && folded.windows(whole.len()).any(|part| part == whole) {
            cost = cost.min(whole.len() / 2);
        }
        if cost < least {
            (best, least) = (Some(choice), cost);
        }
    }
    best
}

/// Levenshtein distance.
fn distance(a: &[u8], b: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for (i, x) in a.iter().enumerate() {
        let mut diagonal = core::mem::replace(&mut row[0], i + 1);
        for (j, y) in b.iter().enumerate() {
            let cost = (diagonal + usize::from(x != y)).min(row[j] + 1).min(row[j + 1] + 1);
            diagonal = core::mem::replace(&mut row[j + 1], cost);
        }
    }
    row[b.len()]
}
