//! Keeping a stranger's text as text.

use alloc::string::String;

/// Controls, and the invisible characters that can reorder text or hide a message in it.
pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}' | '\u{E0000}'..='\u{E007F}')
}

/// `text` on one line, with single spaces and nothing that a terminal would act on.
pub(crate) fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        line.extend(word.chars().filter(|&c| !is_unsafe(c)));
    }
    line
}

/// The first `limit` characters.
pub(crate) fn head(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    text.char_indices().nth(limit).map_or(text, |(end, _)| &text[..end])
}

/// A value as it is named in a message.
pub(crate) fn quoted(text: &str) -> String {
    let shown = head(text, 100);
    ["`", &one_line(shown), if shown.len() < text.len() { "…`" } else { "`" }].concat()
}
