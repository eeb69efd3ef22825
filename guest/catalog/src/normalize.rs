//! Rewriting a SKILL.md for readers that accept only what the specification allows.

use alloc::{string::String, vec::Vec};

use crate::fields::{self, MAX_COMPATIBILITY, MAX_DESCRIPTION};
use crate::problems::{Place, Problems};
use crate::steps::{Normalized, Source};
use crate::yaml::{Field, Value};
use crate::{document, frontmatter, json, text};

/// YAML wants a `?` before a key of more than 1024 characters.
const MAX_BARE_KEY: usize = 1000;

pub(crate) fn normalize(source: &Source) -> Option<Normalized> {
    let skill = fields::parse(&source.path, source.folder_name.as_deref(), &source.content, false).skill?;
    let text = document::decode(&source.content).ok()?;
    let document = document::split(&text).ok()?;
    let original = frontmatter::read(&document, &mut Problems::new("", &text, false)).ok()?;

    let mut fields: Vec<Field> = original.fields.iter().filter_map(conform).collect();
    set(&mut fields, "description", text::head(&skill.description, MAX_DESCRIPTION));
    set(&mut fields, "name", &skill.name);
    let frontmatter = json::object(&fields);

    let is_plain_file = text.as_bytes() == source.content
        && *text == ["---\n", document.yaml, "---\n", document.body].concat();
    if is_plain_file && original.portable && frontmatter == skill.frontmatter {
        return Some(Normalized { content: None, frontmatter });
    }
    // Any JSON value is also YAML.
    let mut content = String::from("---\n");
    for field in &fields {
        let start = content.len();
        if field.key.starts_with(|c: char| c.is_ascii_alphabetic())
            && field.key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        {
            content.push_str(&field.key);
        } else {
            json::write_string(&mut content, &field.key);
        }
        if content.len() - start > MAX_BARE_KEY {
            content.insert_str(start, "? ");
            content.push('\n');
        }
        content.push_str(": ");
        json::write_value(&mut content, &field.value);
        content.push('\n');
    }
    content.extend(["---\n", document.body]);
    Some(Normalized { content: Some(content), frontmatter })
}

/// Gives an optional field the type and length that the specification sets, or drops an empty one.
fn conform(field: &Field) -> Option<Field> {
    let value = match (field.key.as_str(), &field.value) {
        ("license" | "compatibility" | "allowed-tools", value) => {
            let text = match value {
                Value::List(items) => items.iter().map(as_string).collect::<Vec<_>>().join(" "),
                value => as_string(value),
            };
            let limit = if field.key == "compatibility" { MAX_COMPATIBILITY } else { usize::MAX };
            Value::Text(Some(text::head(&text, limit)).filter(|text| !text.trim().is_empty())?.into())
        }
        ("metadata", Value::Map(entries)) => Value::Map(
            entries
                .iter()
                .map(|entry| Field { value: Value::Text(as_string(&entry.value)), ..entry.clone() })
                .collect(),
        ),
        ("metadata", _) => return None,
        (_, value) => value.clone(),
    };
    Some(Field { value, ..field.clone() })
}

fn as_string(value: &Value) -> String {
    let mut string = String::new();
    match value.as_text() {
        Some(text) => string.push_str(text),
        None => json::write_value(&mut string, value),
    }
    string
}

/// Sets a required field, unless it differs only by the line break that ends a block of text.
fn set(fields: &mut Vec<Field>, key: &str, text: &str) {
    let place = Place::line(1);
    match fields.iter_mut().find(|field| field.key == key) {
        Some(Field { value: Value::Text(old), .. })
            if key == "description" && old.trim() == text && old.chars().count() <= MAX_DESCRIPTION => {}
        Some(field) => field.value = Value::Text(text.into()),
        None => fields.insert(
            0,
            Field { key: key.into(), value: Value::Text(text.into()), key_place: place, value_place: place },
        ),
    }
}
