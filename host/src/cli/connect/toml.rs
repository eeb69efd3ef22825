//! Edits Codex's TOML settings, keeping their comments and layout.

use super::NAME;
use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item, Table};

/// The text with our server in `section`, or without it. `fields` are strings and lists of them.
pub(super) fn edit(text: &str, section: &str, fields: &Value, is_wanted: bool) -> Result<String, String> {
    let mut document: DocumentMut =
        text.parse().map_err(|error: toml_edit::TomlError| error.message().to_owned())?;
    let before = document.to_string();
    let mut unnamed = Table::new();
    unnamed.set_implicit(true);
    let servers = document.entry(section).or_insert(Item::Table(unnamed));
    let blank = if servers.is_inline_table() {
        toml_edit::value(toml_edit::InlineTable::new())
    } else {
        toml_edit::table()
    };
    let servers = servers.as_table_like_mut().ok_or(format!("`{section}` is not a table"))?;
    if is_wanted {
        let ours = servers
            .entry(NAME)
            .or_insert(blank)
            .as_table_like_mut()
            .ok_or(format!("`{NAME}` is not a table"))?;
        for (key, value) in fields.as_object().into_iter().flatten() {
            let mut new: toml_edit::Value = match value {
                Value::Array(items) => items.iter().filter_map(Value::as_str).collect::<Array>().into(),
                other => other.as_str().unwrap_or_default().into(),
            };
            match ours.get_mut(key).and_then(Item::as_value_mut) {
                Some(old) => {
                    *new.decor_mut() = old.decor().clone();
                    *old = new;
                }
                None => drop(ours.insert(key, Item::Value(new))),
            }
        }
    } else {
        servers.remove(NAME);
    }
    // The library writes LF whatever it read.
    let after = document.to_string();
    Ok(match (after == before, text.contains("\r\n")) {
        (true, _) => text.into(),
        (false, true) => after.replace("\r\n", "\n").replace('\n', "\r\n"),
        (false, false) => after,
    })
}
