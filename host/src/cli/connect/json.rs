//! Edits a client's JSON settings, keeping their comments and layout.

use super::{Entry, NAME};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

/// The text with `entry` added, or without it.
pub(super) fn edit(text: &str, entry: &Entry, is_wanted: bool) -> Result<String, String> {
    let root = CstRootNode::parse(text, &ParseOptions::default()).map_err(|error| error.to_string())?;
    let top = root.object_value_or_create().ok_or("it does not hold an object")?;
    match entry {
        Entry::Server { section, fields } => {
            let servers = object(&top, section)?;
            if is_wanted {
                merge(&object(&servers, NAME)?, fields)?;
            } else if let Some(ours) = servers.get(NAME) {
                ours.remove();
                remove_if_empty(&top, section);
            } else {
                return Ok(text.into());
            }
        }
        Entry::Hook { event, matcher, command } => {
            let events = object(&top, "hooks")?;
            let groups = events.array_value_or_create(event).ok_or(format!("`{event}` is not a list"))?;
            let ours =
                serde_json::json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]});
            let mut is_changed = false;
            let mut is_missing = is_wanted;
            for group in groups.elements() {
                if is_missing && group.to_serde_value().as_ref() == Some(&ours) {
                    is_missing = false;
                } else {
                    is_changed |= remove_our_hooks(group);
                }
            }
            if is_missing {
                groups.append(input(&ours));
            } else if !is_changed {
                return Ok(text.into());
            }
            remove_if_empty(&events, event);
            remove_if_empty(&top, "hooks");
        }
    }
    Ok(root.to_string())
}

fn object(parent: &CstObject, key: &str) -> Result<CstObject, String> {
    parent.object_value_or_create(key).ok_or(format!("`{key}` is not an object"))
}

/// Whatever else the user has put there stays.
fn merge(target: &CstObject, fields: &Value) -> Result<(), String> {
    for (key, value) in fields.as_object().into_iter().flatten() {
        match target.get(key) {
            _ if value.is_object() => merge(&object(target, key)?, value)?,
            Some(old) if old.value().and_then(|old| old.to_serde_value()).as_ref() == Some(value) => {}
            Some(old) => old.set_value(input(value)),
            None => drop(target.append(key, input(value))),
        }
    }
    Ok(())
}

/// Whether the group had any. The user's own hooks in it stay.
fn remove_our_hooks(group: CstNode) -> bool {
    let Some(hooks) = group.as_object().and_then(|group| group.array_value("hooks")) else { return false };
    let is_ours = |hook: &CstNode| {
        hook.to_serde_value().is_some_and(|hook| hook["command"].as_str().is_some_and(super::is_our_hook))
    };
    let (ours, others): (Vec<_>, Vec<_>) = hooks.elements().into_iter().partition(is_ours);
    let had_any = !ours.is_empty();
    if had_any && others.is_empty() {
        group.remove();
    } else {
        ours.into_iter().for_each(CstNode::remove);
    }
    had_any
}

/// One that holds a comment is not empty.
fn remove_if_empty(parent: &CstObject, key: &str) {
    let is_empty =
        |value: CstNode| value.to_string().chars().all(|c| c.is_whitespace() || "{}[]".contains(c));
    if let Some(property) = parent.get(key).filter(|property| property.value().is_some_and(is_empty)) {
        property.remove();
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
