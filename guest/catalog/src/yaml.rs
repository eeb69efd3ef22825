//! YAML as a tree that remembers positions, built within limits.

use alloc::{string::String, vec::Vec};

use saphyr_parser::{Event, Parser, ScalarStyle, Span};

use crate::order::sorted;
use crate::problems::Place;

pub(crate) const MAX_NESTING: usize = 32;
/// How much anchors and aliases together may copy, in about the bytes that the copies take.
pub(crate) const MAX_EXPANSION: usize = 1 << 20;
const NODE_BYTES: usize = 32;

#[derive(Clone)]
pub(crate) enum Value {
    /// Unquoted, so it may stand for a number, a boolean or null.
    Plain(String),
    Text(String),
    List(Vec<Value>),
    Map(Vec<Field>),
}

#[derive(Clone)]
pub(crate) struct Field {
    pub(crate) key: String,
    pub(crate) value: Value,
    pub(crate) key_place: Place,
    pub(crate) value_place: Place,
}

impl Value {
    /// Its text, or that of each item if it is a list.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        let values = match self {
            Self::List(items) => items,
            value => core::slice::from_ref(value),
        };
        values.iter().filter_map(Self::as_text)
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Plain(text) if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    /// A scalar as it was written; null is empty.
    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            _ if self.is_null() => Some(""),
            Self::Plain(text) | Self::Text(text) => Some(text),
            Self::List(_) | Self::Map(_) => None,
        }
    }

    /// The memory that a copy takes, and the nesting that it adds.
    fn extent(&self) -> (usize, usize) {
        let add = |(bytes, depth): (usize, usize), key: &str, child: &Self| {
            let (child_bytes, child_depth) = child.extent();
            (bytes + key.len() + child_bytes, depth.max(child_depth + 1))
        };
        match self {
            Self::Plain(text) | Self::Text(text) => (NODE_BYTES + text.len(), 0),
            Self::List(items) => items.iter().fold((NODE_BYTES, 1), |sum, item| add(sum, "", item)),
            Self::Map(fields) => {
                fields.iter().fold((NODE_BYTES, 1), |sum, field| add(sum, &field.key, &field.value))
            }
        }
    }
}

pub(crate) enum Failure {
    Syntax(Place, String),
    TooDeep(Place),
    TooManyAliases(Place),
}

/// Reads the YAML of one file, whole or in pieces, under one allowance.
#[derive(Default)]
pub(crate) struct Reader {
    expansion: usize,
    /// The fields that a later one with the same key replaced.
    pub(crate) replaced: Vec<(String, Place)>,
    /// An anchor, tag or non-finite number was used, which YAML libraries read in different ways.
    pub(crate) exotic: bool,
}

impl Reader {
    /// Parses `source`, whose first line is `first_line` of the file, `depth` levels down.
    pub(crate) fn read(&mut self, source: &str, first_line: usize, depth: usize) -> Result<Value, Failure> {
        if let Some(fields) = simple_fields(source, first_line) {
            return Ok(self.map(fields));
        }
        // The parser would take a NUL for the end, and silently drop the rest.
        if let Some((before, _)) = source.split_once('\0') {
            let place = Place::line(first_line + before.matches('\n').count());
            return Err(Failure::Syntax(place, "it holds a NUL character".into()));
        }
        let mut tree =
            Tree { parser: Parser::new_from_str(source), reader: self, first_line, anchors: Vec::new() };
        let mut root = None;
        loop {
            match tree.next()? {
                (Event::StreamEnd, _) => return Ok(root.unwrap_or(Value::Plain(String::new()))),
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
                (_, place) if root.is_some() => {
                    return Err(Failure::Syntax(place, "a second document starts here".into()));
                }
                (event, place) => root = Some(tree.value(event, place, depth)?),
            }
        }
    }

    /// A mapping in which the last of each key counts, as in most YAML libraries.
    pub(crate) fn map(&mut self, fields: Vec<Field>) -> Value {
        let mut superseded = alloc::vec![None; fields.len()];
        for pair in sorted(fields.len(), &|a, b| fields[a].key.cmp(&fields[b].key)).windows(2) {
            if fields[pair[0]].key == fields[pair[1]].key {
                superseded[pair[0]] = Some(fields[pair[1]].key_place);
            }
        }
        let mut kept = Vec::with_capacity(fields.len());
        for (field, superseded) in fields.into_iter().zip(superseded) {
            match superseded {
                Some(place) => self.replaced.push((field.key, place)),
                None => kept.push(field),
            }
        }
        Value::Map(kept)
    }
}

/// Most frontmatter is only lines of `key: plain text`, which this reads much faster than the
/// parser does. None for anything that is not plainly that.
fn simple_fields(source: &str, first_line: usize) -> Option<Vec<Field>> {
    let field = |(line, text): (usize, &str)| {
        let colon = text.bytes().position(|byte| !byte.is_ascii_lowercase() && byte != b'-')?;
        let (key, value) = (&text[..colon], text[colon..].strip_prefix(": ")?);
        let is_plain = |pair: &[u8]| !pair[1].is_ascii_control() && pair != b": " && pair != b" #";
        let is_simple = key.len() < 100
            && key.starts_with(|c: char| c != '-')
            && value.starts_with(|c: char| c.is_ascii_alphanumeric())
            && !value.ends_with([' ', ':'])
            && value.is_ascii()
            && value.as_bytes().windows(2).all(is_plain);
        let (key_place, value_place) = (Place::line(line), Place { line, column: colon + 2 });
        is_simple.then(|| Field {
            key: key.into(),
            value: Value::Plain(value.into()),
            key_place,
            value_place,
        })
    };
    (first_line..)
        .zip(source.lines())
        .map(field)
        .collect::<Option<Vec<_>>>()
        .filter(|fields| !fields.is_empty())
}

struct Tree<'a> {
    parser: Parser<'a, saphyr_parser::StrInput<'a>>,
    reader: &'a mut Reader,
    first_line: usize,
    anchors: Vec<Option<Value>>,
}

impl<'a> Tree<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Place), Failure> {
        let first_line = self.first_line;
        let place = |marker: &saphyr_parser::Marker| Place {
            line: first_line + marker.line().saturating_sub(1),
            column: marker.col(),
        };
        match self.parser.next_event().unwrap_or(Ok((Event::StreamEnd, Span::default()))) {
            Ok((event, span)) => Ok((event, place(&span.start))),
            // The scanner has a nesting limit of its own, and can meet it before we see an event.
            Err(error) if error.info().contains("recursion limit") => {
                Err(Failure::TooDeep(place(error.marker())))
            }
            Err(error) => Err(Failure::Syntax(place(error.marker()), error.info().into())),
        }
    }

    fn value(&mut self, event: Event<'a>, place: Place, depth: usize) -> Result<Value, Failure> {
        if depth > MAX_NESTING {
            return Err(Failure::TooDeep(place));
        }
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.reader.exotic |= tag.is_some();
                let plain = style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                self.reader.exotic |=
                    plain && text.len() <= 5 && text.trim_start_matches(['+', '-']).starts_with('.');
                (if plain { Value::Plain(text.into()) } else { Value::Text(text.into()) }, anchor)
            }
            Event::SequenceStart(anchor, _) => (self.list(depth)?, anchor),
            Event::MappingStart(anchor, _) => (self.map(depth)?, anchor),
            Event::Alias(anchor) => {
                let Some(Some(value)) = self.anchors.get(anchor) else {
                    return Err(Failure::Syntax(place, "an alias refers to the value that holds it".into()));
                };
                return copy(self.reader, value, place, depth);
            }
            _ => return Err(Failure::Syntax(place, "a value is missing".into())),
        };
        if anchor != 0 {
            self.anchors.resize(self.anchors.len().max(anchor + 1), None);
            self.anchors[anchor] = Some(copy(self.reader, &value, place, depth)?);
        }
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Value, Failure> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Value::List(items)),
                (event, place) => items.push(self.value(event, place, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, Failure> {
        let mut fields = Vec::new();
        loop {
            let (event, key_place) = self.next()?;
            if event == Event::MappingEnd {
                return Ok(self.reader.map(fields));
            }
            let (Value::Plain(key) | Value::Text(key)) = self.value(event, key_place, depth + 1)? else {
                return Err(Failure::Syntax(key_place, "a key is not text".into()));
            };
            let (event, value_place) = self.next()?;
            let value = self.value(event, value_place, depth + 1)?;
            fields.push(Field { key, value, key_place, value_place });
        }
    }
}

fn copy(reader: &mut Reader, value: &Value, place: Place, depth: usize) -> Result<Value, Failure> {
    let (bytes, nesting) = value.extent();
    reader.exotic = true;
    reader.expansion += bytes;
    if reader.expansion > MAX_EXPANSION {
        Err(Failure::TooManyAliases(place))
    } else if depth + nesting > MAX_NESTING {
        Err(Failure::TooDeep(place))
    } else {
        Ok(value.clone())
    }
}
