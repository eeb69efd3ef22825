//! Reads and writes JSON text.

use std::fmt;

use jaq_core::ValT;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::value::{Json, Object};

pub(super) fn parse_all(bytes: &[u8]) -> impl Iterator<Item = Result<Json, String>> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::Deserializer::from_slice(bytes)
        .into_iter()
        .map(|value| value.map_err(|error| format!("parse error: {error}")))
}

pub(super) fn parse(text: &str) -> Result<Json, String> {
    serde_json::from_str(text).map_err(|error| format!("invalid JSON text: {error}"))
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder)
    }
}

struct Builder;

fn integer(number: i128) -> Json {
    Json::from_num(&number.to_string()).unwrap_or_default()
}

impl<'de> Visitor<'de> for Builder {
    type Value = Json;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Json, E> {
        Ok(truth.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Json, E> {
        Ok(integer(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Json, E> {
        Ok(integer(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Json, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Json, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| items.next_element::<Json>().transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Json, A::Error> {
        let mut object = Object::default();
        while let Some((key, value)) = entries.next_entry::<String, Json>()? {
            object.insert(key.into(), value);
        }
        Ok(Json::Object(object.into()))
    }
}

#[derive(Default)]
pub(super) struct Layout {
    /// Empty for everything on one line.
    pub(super) indent: String,
    pub(super) sort_keys: bool,
    pub(super) ascii: bool,
}

/// The shortest digits that read back the same, in the notation that jq picks.
fn number_text(number: f64) -> String {
    let number = number.clamp(f64::MIN, f64::MAX);
    let scientific = format!("{number:e}");
    let Some((mantissa, Ok(exponent))) =
        scientific.split_once('e').map(|(mantissa, exponent)| (mantissa, exponent.parse::<i32>()))
    else {
        return "null".into();
    };
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).count() as i32;
    if exponent < -4 || exponent >= digits + 15 {
        format!("{mantissa}e{exponent:+03}")
    } else {
        number.to_string()
    }
}

impl Layout {
    fn string(&self, out: &mut String, text: &str) {
        out.push('"');
        for character in text.chars() {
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
            Json::Number(number) => return out.push_str(&number_text(*number)),
            Json::Large(number) => return out.push_str(&number.to_string()),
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
            out.extend(["\n"].into_iter().chain(std::iter::repeat_n(&*self.indent, level)).filter(|_| pretty))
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
