//! Reading frontmatter that is not valid YAML the way its author meant it.
//!
//! Each field is tried as YAML by itself, and one that fails is taken as literal text. So an
//! unquoted colon or bracket changes only the field that holds it.

use alloc::{format, string::String, vec::Vec};

use crate::problems::Place;
use crate::yaml::{Failure, Field, Reader, Value};
use crate::{json, text};

/// Each level parses its text again, and real mistakes lie in the first two.
const MAX_DEPTH: usize = 4;
/// Room for the longest description that the specification allows.
const MAX_CORRECTION: usize = 4200;

/// The fields of `source`, whose first line is `first_line` of the file.
pub(crate) fn fields(reader: &mut Reader, source: &str, first_line: usize) -> Result<Value, Failure> {
    mapping(reader, &source.lines().collect::<Vec<_>>(), first_line, 0)
}

/// The value of the field that starts on the first of `lines`, as literal text.
pub(crate) fn literal_field(lines: &[&str]) -> String {
    let length = field_length(lines);
    literal(split_key(lines[0]).map_or("", |(_, value)| value), &lines[1..length])
}

/// A line that is not valid YAML, as its author should write it.
pub(crate) struct Correction {
    pub(crate) place: Place,
    pub(crate) line: String,
    pub(crate) lacked_space: bool,
}

/// Corrects the first field that is not valid by itself, if that takes one line.
pub(crate) fn correct(source: &str, first_line: usize) -> Option<Correction> {
    // One allowance for all of these readings.
    let mut reader = Reader::default();
    let mut is_valid = |text: &str| matches!(reader.read(text, 1, 0), Ok(Value::Map(_)));
    let lines: Vec<&str> = source.lines().collect();
    let mut start = 0;
    while let Some((key, inline, own)) = next_field(&lines, &mut start) {
        let (before, after) = own[0].split_once(':')?;
        let lacked_space = !after.is_empty() && !after.starts_with([' ', '\t']);
        if inline.is_empty() {
            // What is wrong may be in a field below this one.
            start += 1;
        } else if !lacked_space && is_valid(&own.join("\n")) {
            start += own.len();
        } else {
            let mut line = format!("{key}: {inline}");
            if !is_valid(&line) {
                line = format!("{key}: ");
                json::write_string(&mut line, unquote(inline));
            } else if !lacked_space {
                return None;
            }
            let is_showable = line.len() <= MAX_CORRECTION && !line.contains(text::is_unsafe);
            let place = Place { line: first_line + start, column: before.chars().count() };
            return (is_showable && own[1..].iter().all(|line| is_blank(line))).then_some(Correction {
                place,
                line,
                lacked_space,
            });
        }
    }
    None
}

fn mapping(reader: &mut Reader, lines: &[&str], first_line: usize, depth: usize) -> Result<Value, Failure> {
    let mut fields = Vec::new();
    let mut start = 0;
    while let Some((key, inline, own)) = next_field(lines, &mut start) {
        let line = first_line + start;
        start += own.len();
        match reader.read(&own.join("\n"), line, depth) {
            Ok(Value::Map(parsed)) => fields.extend(parsed),
            Ok(_) | Err(Failure::Syntax(..)) => {
                let nested = own[1..]
                    .iter()
                    .find(|line| !is_blank(line))
                    .is_some_and(|line| split_key(line).is_some());
                let value = if inline.is_empty() && nested && depth < MAX_DEPTH {
                    mapping(reader, &own[1..], line + 1, depth + 1)?
                } else if let Some(items) = list_items(&own[1..]).filter(|_| inline.is_empty()) {
                    Value::List(items)
                } else {
                    Value::Text(literal(inline, &own[1..]))
                };
                let column = own[0].trim_end().chars().count() - inline.chars().count();
                let (key_place, value_place) = (Place::line(line), Place { line, column });
                fields.push(Field { key: key.into(), value, key_place, value_place });
            }
            Err(limit) => return Err(limit),
        }
    }
    Ok(reader.map(fields))
}

/// Moves `start` to the next field, and gives its key, the rest of that line, and all its lines.
fn next_field<'a>(lines: &'a [&'a str], start: &mut usize) -> Option<(&'a str, &'a str, &'a [&'a str])> {
    *start += lines[*start..].iter().position(|line| split_key(line).is_some())?;
    let (key, inline) = split_key(lines[*start])?;
    Some((key, inline, &lines[*start..*start + field_length(&lines[*start..])]))
}

/// How many lines belong to the field that starts on the first.
fn field_length(lines: &[&str]) -> usize {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let starts_next = |line: &&str| indent(line) <= indent(lines[0]) && split_key(line).is_some();
    1 + lines[1..].iter().position(starts_next).unwrap_or(lines.len() - 1)
}

fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let key = unquote(key.trim());
    let is_word = key.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'));
    (is_word && !value.starts_with("//")).then(|| (key, value.trim()))
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}

fn list_items(lines: &[&str]) -> Option<Vec<Value>> {
    let item = |line: &&str| Some(Value::Text(unquote(line.trim().strip_prefix("- ")?.trim()).into()));
    lines.iter().filter(|line| !is_blank(line)).map(item).collect()
}

fn literal(inline: &str, more: &[&str]) -> String {
    let is_block_header = matches!(inline, ">" | ">-" | ">+" | "|" | "|-" | "|+");
    let mut text = String::from(if is_block_header { "" } else { inline });
    for line in more.iter().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        text.push(' ');
        text.push_str(line.trim());
    }
    unquote(text.trim()).into()
}

/// Drops quotes around the whole text, but not those of `"a" or "b"`.
fn unquote(text: &str) -> &str {
    for quote in ['"', '\''] {
        if let Some(inner) = text.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote)) {
            let closes_early = inner.split_once(quote).is_some_and(|(before, after)| {
                !before.ends_with([' ', '\\', '('])
                    && after.starts_with([' ', ',', ':'])
                    && after.contains(quote)
            });
            return if closes_early { text } else { inner };
        }
    }
    text
}
