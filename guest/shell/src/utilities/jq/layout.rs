//! Writes JSON text.

use std::fmt;

use super::number;
use super::value::Json;

#[derive(Default)]
pub(super) struct Layout {
    /// Empty for everything on one line.
    pub(super) indent: String,
    pub(super) sort_keys: bool,
    pub(super) ascii: bool,
}

impl Layout {
    fn string(&self, out: &mut String, text: &str) {
        out.push('"');
        let is_plain = |byte: &u8| {
            matches!(byte, b' ' | b'!' | b'#'..=b'[' | b']'..=b'~') || *byte > 0x7f && !self.ascii
        };
        let (plain, rest) = text.split_at(text.bytes().take_while(is_plain).count());
        out.push_str(plain);
        for character in rest.chars() {
            match (character, crate::text::control_letter(character).filter(|letter| !"av".contains(*letter)))
            {
                ('"' | '\\', _) => out.extend(['\\', character]),
                (_, Some(letter)) => out.extend(['\\', letter]),
                _ if character.is_ascii_control() || self.ascii && !character.is_ascii() => {
                    out.extend(
                        character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
                    );
                }
                _ => out.push(character),
            }
        }
        out.push('"');
    }

    pub(super) fn write(&self, out: &mut String, value: &Json, level: usize) {
        let (brackets, mut entries): (_, Vec<(Option<&str>, &Json)>) = match value {
            Json::Null => return out.push_str("null"),
            Json::Bool(truth) => return out.push_str(&truth.to_string()),
            Json::Number(number) => return out.push_str(&number::shortest(*number)),
            Json::Literal(literal) => return out.push_str(&literal.1),
            Json::Text(text) => return self.string(out, text),
            Json::Array(items) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
            Json::Object(entries) => {
                (['{', '}'], entries.iter().map(|(key, value)| (Some(&**key), value)).collect())
            }
        };
        if self.sort_keys {
            entries.sort_by_key(|(key, _)| *key);
        }
        let pretty = !self.indent.is_empty() && !entries.is_empty();
        let new_line = |out: &mut String, level| {
            if pretty {
                out.push('\n');
                (0..level).for_each(|_| out.push_str(&self.indent));
            }
        };
        out.push(brackets[0]);
        for (at, (key, value)) in entries.into_iter().enumerate() {
            out.extend((at > 0).then_some(','));
            new_line(out, level + 1);
            if let Some(key) = key {
                self.string(out, key);
                out.push_str(if pretty { ": " } else { ":" });
            }
            self.write(out, value, level + 1);
        }
        new_line(out, level);
        out.push(brackets[1]);
    }
}

impl fmt::Display for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut text = String::new();
        Layout::default().write(&mut text, self, 0);
        formatter.write_str(&text)
    }
}
