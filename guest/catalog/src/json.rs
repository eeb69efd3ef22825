//! Frontmatter as JSON, with the types of YAML 1.2's core schema.

use alloc::string::String;
use core::fmt::Write;

use crate::yaml::{Field, Value};

pub(crate) fn object(fields: &[Field]) -> String {
    let mut json = String::with_capacity(256);
    write_object(&mut json, fields);
    json
}

fn write_object(json: &mut String, fields: &[Field]) {
    json.push('{');
    for (index, field) in fields.iter().enumerate() {
        if index > 0 {
            json.push(',');
        }
        write_string(json, &field.key);
        json.push(':');
        write_value(json, &field.value);
    }
    json.push('}');
}

pub(crate) fn write_value(json: &mut String, value: &Value) {
    match value {
        _ if value.is_null() => json.push_str("null"),
        Value::Plain(text) => match text.as_str() {
            "true" | "True" | "TRUE" => json.push_str("true"),
            "false" | "False" | "FALSE" => json.push_str("false"),
            _ => write_number(json, text).unwrap_or_else(|| write_string(json, text)),
        },
        Value::Text(text) => write_string(json, text),
        Value::List(items) => {
            json.push('[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    json.push(',');
                }
                write_value(json, item);
            }
            json.push(']');
        }
        Value::Map(fields) => write_object(json, fields),
    }
}

/// Writes `text` if it is a number that any JSON reader can hold.
fn write_number(json: &mut String, text: &str) -> Option<()> {
    if text.len() > 32 {
        return None;
    }
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix).filter(|digits| !digits.starts_with('+')) {
            return write!(json, "{}", u64::from_str_radix(digits, radix).ok()?).ok();
        }
    }
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let magnitude = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (mantissa, exponent) = magnitude.split_at(magnitude.find(['e', 'E']).unwrap_or(magnitude.len()));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent_is_small = exponent.get(1..).is_none_or(|signed| {
        let digits = signed.strip_prefix(['+', '-']).unwrap_or(signed);
        matches!(digits.len(), 1 | 2) && is_digits(digits)
    });
    if !(is_digits(whole) && is_digits(fraction) && whole.len() + fraction.len() > 0 && exponent_is_small) {
        return None;
    }
    let whole = whole.trim_start_matches('0');
    let sign = if text.starts_with('-') { "-" } else { "" };
    let point = if fraction.is_empty() { "" } else { "." };
    json.extend([sign, if whole.is_empty() { "0" } else { whole }, point, fraction, exponent]);
    Some(())
}

/// Also escapes what YAML does not allow in a quoted string, so that the result is valid in both.
pub(crate) fn write_string(json: &mut String, text: &str) {
    json.push('"');
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\') {
        json.push_str(text);
    } else {
        for c in text.chars() {
            match c {
                '"' | '\\' => json.extend(['\\', c]),
                '\n' => json.push_str("\\n"),
                _ if c.is_control()
                    || matches!(c, '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}') =>
                {
                    _ = write!(json, "\\u{:04x}", c as u32);
                }
                _ => json.push(c),
            }
        }
    }
    json.push('"');
}
