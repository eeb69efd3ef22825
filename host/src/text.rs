//! Small text helpers that several layers share.

use sha2::{Digest, Sha256};
use std::borrow::Cow;

/// Untrusted text made safe for a terminal: control and direction codes become visible escapes.
/// Newlines and tabs stay.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut shown = String::new();
    for c in text.replace("\r\n", "\n").chars() {
        if is_unsafe(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// Compact JSON as a line that is safe for a terminal. JSON escapes the C0 controls but not the C1
/// ones, which terminals also obey.
pub(crate) fn json_line(json: &str) -> String {
    let mut safe = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if c.is_control() { safe += &format!("\\u{:04x}", u32::from(c)) } else { safe.push(c) }
    }
    safe + "\n"
}

/// Untrusted text on one line of at most about `width` bytes.
pub(crate) fn summary(text: &str, width: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let kept = &line[..line.floor_char_boundary(width)];
    format!("{}{}", printable(kept), if kept.len() < line.len() { "…" } else { "" })
}

/// One word of a command that a user may paste into a shell.
pub(crate) fn shell_word(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or_else(|_| word.escape_default().to_string().into())
}

/// Untrusted text as a TOML string of one line, in which nothing is invisible.
pub(crate) fn toml_string(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.into(),
        _ if c.is_alphanumeric() && c.escape_debug().len() == 1 => c.into(),
        _ => format!("\\U{:08X}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// serde refuses a path that is not UTF-8.
pub(crate) fn serialize_path<S: serde::Serializer>(
    path: &std::path::Path,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// The end of an error's chain. reqwest's own message only says that sending failed.
pub(crate) fn root_cause(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |cause| cause.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// A name for the cache entry that depends on exactly these parts.
pub(crate) fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hex(&hasher.finalize()[..16])
}

/// 64 bits that nobody can guess.
pub(crate) fn random_name() -> String {
    hex(&getrandom::u64().expect("the system has a random source").to_le_bytes())
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}
