//! The current record, and how texts are split into fields.

use std::ops::Range;
use std::rc::Rc;

use super::text::Text;
use super::value::Value;
use super::{Machine, Run, Special};
use crate::regex::Regex;

const MAX_FIELDS: usize = 10_000_000;

type Spans = Vec<Range<usize>>;

#[derive(Clone, Default)]
pub(super) enum Splitter {
    #[default]
    Blanks,
    Byte(u8),
    Characters,
    /// What lies between the matches.
    Gaps(Rc<Regex>),
    /// The matches themselves, for `FPAT`.
    Matches(Rc<Regex>),
    /// For each field, how many characters come before it and in it.
    Widths(Vec<(usize, usize)>),
}

impl Splitter {
    /// Adds fields from offset `from` on, until there are `wanted`. Gives where to go on, if any are left.
    fn split(&self, text: &str, mut from: usize, wanted: usize, spans: &mut Spans) -> Run<Option<usize>> {
        let bytes = text.as_bytes();
        let is_blank = |byte: &u8| *byte <= b' ' && matches!(byte, b' ' | b'\t' | b'\n');
        match self {
            _ if text.is_empty() => {}
            Self::Blanks => {
                while let Some(gap) = bytes[from..].iter().position(|byte| !is_blank(byte)) {
                    let start = from + gap;
                    from =
                        bytes[start..].iter().position(is_blank).map_or(bytes.len(), |length| start + length);
                    spans.push(start..from);
                    if spans.len() >= wanted {
                        return Ok(Some(from));
                    }
                }
            }
            Self::Byte(separator) => loop {
                let Some(length) = bytes[from..].iter().position(|byte| byte == separator) else {
                    break spans.push(from..bytes.len());
                };
                spans.push(from..from + length);
                from += length + 1;
                if spans.len() >= wanted {
                    return Ok(Some(from));
                }
            },
            Self::Characters => spans.extend(text.char_indices().map(|(at, c)| at..at + c.len_utf8())),
            Self::Gaps(regex) => {
                for gap in regex.spans(text, usize::MAX)?.into_iter().filter(|gap| !gap.is_empty()) {
                    spans.push(std::mem::replace(&mut from, gap.end)..gap.start);
                }
                spans.push(from..text.len());
            }
            Self::Matches(regex) => spans.extend(regex.spans(text, usize::MAX)?),
            Self::Widths(widths) => {
                let after = |from: usize, count| {
                    text[from..].char_indices().nth(count).map_or(text.len(), |(at, _)| from + at)
                };
                for (skipped, width) in widths {
                    let start = after(from, *skipped);
                    from = after(start, *width);
                    spans.extend((start < text.len()).then_some(start..from));
                }
            }
        }
        Ok(None)
    }

    pub(super) fn all(&self, text: &str) -> Run<Spans> {
        let mut spans = Vec::new();
        self.split(text, 0, usize::MAX, &mut spans).map(|_| spans)
    }

    fn of_widths(list: &str) -> Option<Self> {
        let width = |item: &str| {
            let (skipped, width) = item.split_once(':').unwrap_or(("0", item));
            Some((skipped.parse().ok()?, if width == "*" { usize::MAX } else { width.parse().ok()? }))
        };
        list.split_whitespace().map(width).collect::<Option<_>>().map(Self::Widths)
    }
}

/// It is split only as far as the program looks.
#[derive(Default)]
pub(super) struct Record {
    text: Text,
    spans: Spans,
    unsplit_from: Option<usize>,
    /// The fields, once one has been assigned to.
    edited: Option<Vec<Value>>,
    /// The text has yet to be rebuilt from them.
    is_stale: bool,
    /// A string was assigned to it, so it never counts as a number.
    is_string: bool,
    splitter: Splitter,
    /// Which of `FS`, `FPAT` and `FIELDWIDTHS` was set last.
    split_by: usize,
}

impl Machine<'_, '_> {
    #[inline(always)]
    pub(super) fn set_line(&mut self, text: Text) {
        let record = &mut self.record;
        record.spans.clear();
        (record.text, record.unsplit_from, record.is_stale, record.is_string) = (text, Some(0), false, false);
        if record.edited.is_some() {
            record.edited = None;
        }
    }

    /// `$0`.
    #[inline(always)]
    pub(super) fn line(&mut self) -> Text {
        if self.record.is_stale {
            self.rebuild();
        }
        self.record.text.clone()
    }

    fn rebuild(&mut self) {
        let mut text = String::with_capacity(self.record.text.len() + 32);
        for (at, field) in self.record.edited.iter().flatten().enumerate() {
            text.push_str(if at > 0 { &self.field_separator } else { "" });
            text.push_str(&self.text(field.clone()));
        }
        (self.record.text, self.record.is_stale) = (text.into(), false);
    }

    #[inline(always)]
    fn split_up_to(&mut self, wanted: usize) -> Run {
        let Record { text, spans, unsplit_from, splitter, .. } = &mut self.record;
        if let Some(from) = unsplit_from.filter(|_| spans.len() < wanted) {
            *unsplit_from = splitter.split(text, from, wanted, spans)?;
        }
        Ok(())
    }

    pub(super) fn field(&mut self, index: usize) -> Run<Value> {
        if index == 0 {
            return Ok(if self.record.is_string { Value::Text } else { Value::Input }(self.line()));
        }
        self.split_up_to(index)?;
        let Record { text, spans, edited, .. } = &self.record;
        Ok(match edited {
            None if let Some(span) = spans.get(index - 1) => Value::Input(text.slice(span.clone())),
            Some(fields) if let Some(field) = fields.get(index - 1) => field.clone(),
            _ => Value::Input(Text::default()),
        })
    }

    pub(super) fn field_count(&mut self) -> Run<usize> {
        self.split_up_to(usize::MAX)?;
        Ok(self.record.edited.as_ref().map_or(self.record.spans.len(), Vec::len))
    }

    /// The fields, to be changed. There are `count` of them.
    fn edit_fields(&mut self, count: usize) -> Run<&mut [Value]> {
        if count > MAX_FIELDS {
            return Err(format!("a record may have at most {MAX_FIELDS} fields").into());
        }
        self.split_up_to(usize::MAX)?;
        let Record { text, spans, edited, is_stale, .. } = &mut self.record;
        let fields = edited
            .get_or_insert_with(|| spans.iter().map(|span| Value::Input(text.slice(span.clone()))).collect());
        fields.resize_with(count, || Value::Input(Text::default()));
        *is_stale = true;
        Ok(fields)
    }

    pub(super) fn set_field(&mut self, index: usize, value: Value) -> Run {
        if index == 0 {
            let is_string = matches!(value, Value::Text(_));
            self.set_line(self.text(value));
            self.record.is_string = is_string;
            return Ok(());
        }
        let count = self.field_count()?.max(index);
        self.edit_fields(count).map(|fields| fields[index - 1] = value)
    }

    pub(super) fn set_field_count(&mut self, count: f64) -> Run {
        if count < 0.0 {
            Err("NF set to negative value".into())
        } else {
            self.edit_fields(count as usize).map(drop)
        }
    }

    /// For a value of `FS`, or the like given to `split`.
    pub(super) fn splitter(&mut self, separator: &str) -> Run<Splitter> {
        Ok(match separator.as_bytes() {
            b"" => Splitter::Characters,
            b" " => Splitter::Blanks,
            [byte] => Splitter::Byte(*byte),
            _ => Splitter::Gaps(self.regex_of(separator)?),
        })
    }

    /// Takes note that a special variable has been assigned to. The current record is not affected.
    pub(super) fn apply_setting(&mut self, slot: usize) -> Run {
        let is = |special: Special| slot == special as usize;
        if is(Special::Ofs) || is(Special::Ors) {
            self.line();
            self.field_separator = self.special_text(Special::Ofs);
            self.record_separator = self.special_text(Special::Ors);
            return Ok(());
        }
        self.split_up_to(usize::MAX)?;
        self.ignores_case = self.special(Special::Ignorecase).is_true();
        if is(Special::Fs) || is(Special::Fpat) || is(Special::Fieldwidths) {
            self.record.split_by = slot;
        }
        let separator = self.special_text(Special::Rs);
        self.terminator = self.terminator_for(&separator)?;
        let setting = self.text(self.variables[self.record.split_by].clone());
        self.record.splitter = match self.record.split_by {
            by if by == Special::Fpat as usize => Splitter::Matches(self.regex_of(&setting)?),
            by if by == Special::Fieldwidths as usize => {
                Splitter::of_widths(&setting).ok_or("invalid FIELDWIDTHS value")?
            }
            // Between paragraphs' lines a field ends too.
            _ if separator.is_empty() && setting.len() == 1 && &*setting != " " => {
                Splitter::Gaps(self.regex_of(&format!("[\\x{:02x}\n]", setting.as_bytes()[0]))?)
            }
            _ => self.splitter(&setting)?,
        };
        Ok(())
    }
}
