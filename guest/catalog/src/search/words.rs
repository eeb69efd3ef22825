//! From text to the terms that search compares.

use alloc::{string::String, vec, vec::Vec};

use unicode_normalization::char::decompose_canonical;

/// A hash of a word's stem.
pub(super) type Term = u64;

/// Words that say nothing about a task.
const STOP_WORDS: [&str; 83] = [
    "a", "about", "all", "also", "am", "an", "and", "any", "are", "as", "at", "be", "been", "but", "by",
    "can", "could", "do", "does", "each", "for", "from", "get", "give", "gives", "has", "have", "help",
    "how", "i", "if", "in", "into", "is", "it", "its", "just", "like", "me", "my", "need", "needed", "needs",
    "of", "on", "or", "our", "out", "please", "s", "should", "so", "some", "t", "than", "that", "the",
    "their", "them", "then", "there", "these", "they", "this", "to", "up", "us", "use", "used", "uses",
    "using", "want", "wants", "was", "we", "what", "when", "which", "who", "will", "with", "you", "your",
];

/// Endings, and what replaces each. The first that fits is applied, and then they are tried again.
/// Endings such as `er` and `ment` are left on, because a career is no car.
const SUFFIXES: [(&str, &str); 19] = [
    ("sses", "ss"),
    ("ies", "y"),
    ("ied", "y"),
    ("ysis", "yz"),
    ("ss", "ss"),
    ("us", "us"),
    ("s", ""),
    ("ization", "iz"),
    ("isation", "iz"),
    ("ification", "ifi"),
    ("ation", "at"),
    ("ing", ""),
    ("ed", ""),
    ("ator", "at"),
    ("ly", ""),
    ("ise", "iz"),
    ("yse", "yz"),
    ("e", ""),
    ("y", "i"),
];

/// The terms of words that were met lately, since most words repeat and stemming is the slow part.
pub(super) struct Memo(Vec<(u64, Option<Term>)>);

impl Memo {
    pub(super) fn new(slots: usize) -> Self {
        Self(vec![(0, None); slots])
    }

    /// None for a stop word.
    fn term(&mut self, word: &mut String) -> Option<Term> {
        let key = hash(word.bytes().map(u32::from));
        let index = (key >> 32) as usize % self.0.len();
        let slot = &mut self.0[index];
        if slot.0 != key {
            *slot = (key, STOP_WORDS.binary_search(&word.as_str()).is_err().then(|| stem(word)));
        }
        slot.1
    }
}

/// Calls `emit` with each term. Scripts without spaces yield pairs of characters.
pub(super) fn terms(text: &str, memo: &mut Memo, emit: &mut dyn FnMut(Term)) {
    let mut word = String::new();
    let mut previous_ideograph = None;
    let mut accept = |c: char| {
        if c.is_ascii_alphanumeric() {
            previous_ideograph = None;
            return word.push(c.to_ascii_lowercase());
        }
        let is_ideograph = matches!(c, '\u{0E00}'..='\u{0E7F}' | '\u{3040}'..='\u{9FFF}');
        if !c.is_ascii() && !is_ideograph && c.is_alphanumeric() {
            return word.extend(c.to_lowercase());
        }
        if !word.is_empty()
            && let Some(term) = memo.term(&mut word)
        {
            emit(term);
        }
        word.clear();
        if is_ideograph {
            emit(hash([c as u32]));
            if let Some(previous) = previous_ideograph {
                emit(hash([previous as u32, c as u32]));
            }
        }
        previous_ideograph = is_ideograph.then_some(c);
    };
    for c in text.chars().chain([' ']) {
        if c.is_ascii() {
            accept(c);
        } else {
            decompose_canonical(c, |part| {
                // Accents are dropped, so that `resume` finds `résumé`.
                if !matches!(part, '\u{300}'..='\u{36F}') {
                    accept(part);
                }
            });
        }
    }
}

/// The distinct terms of `text`, in order.
pub(super) fn distinct_terms(text: &str) -> Vec<Term> {
    let mut found = Vec::new();
    terms(text, &mut Memo::new(1), &mut |term| {
        if !found.contains(&term) {
            found.push(term);
        }
    });
    found
}

/// A light English stemmer: it only has to give related words the same result.
fn stem(word: &mut String) -> Term {
    for _ in 0..3 {
        let last = word.as_bytes().last();
        let fits = |(suffix, new): &&(&str, &str)| {
            let shortest = if suffix.len() == 1 || matches!(*suffix, "ing" | "ed") { 3 } else { 4 };
            suffix.as_bytes().last() == last
                && word.ends_with(suffix)
                && word.len() - suffix.len() + new.len() >= shortest
        };
        match SUFFIXES.iter().find(fits) {
            Some((suffix, new)) if suffix != new => {
                word.truncate(word.len() - suffix.len());
                word.push_str(new);
            }
            _ => break,
        }
    }
    let bytes = match word.as_bytes() {
        whole @ [_, _, .., a, b] if a == b && a.is_ascii_alphabetic() => &whole[..whole.len() - 1],
        whole => whole,
    };
    hash(bytes.iter().map(|&byte| u32::from(byte)))
}

/// FNV-1a, then mixed so that every bit depends on every unit.
fn hash(units: impl IntoIterator<Item = u32>) -> u64 {
    let fold = |hash: u64, unit| (hash ^ u64::from(unit)).wrapping_mul(0x100_0000_01B3);
    let hash = units.into_iter().fold(0xCBF2_9CE4_8422_2325, fold).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    hash ^ (hash >> 32)
}
