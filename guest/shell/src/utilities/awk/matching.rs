//! Awk's functions that take a regular expression.

use std::ops::Range;

use super::evaluate::Place;
use super::fields::Splitter;
use super::syntax::Expression;
use super::text::Text;
use super::value::{Key, Value, leading_number};
use super::{Machine, Run, Special};

/// Adds what replaces one match. `&` is all of it and, with `groups`, `\1` is a group.
fn push_replacement(
    out: &mut String,
    text: &str,
    whole: Range<usize>,
    replacement: &str,
    groups: Option<&[Option<Range<usize>>]>,
) {
    let mut rest = replacement.chars();
    while let Some(character) = rest.next() {
        match (character, rest.as_str().as_bytes(), groups) {
            ('&', ..) => out.push_str(&text[whole.clone()]),
            ('\\', [digit @ b'0'..=b'9', ..], Some(groups)) => {
                rest.next();
                out.push_str(
                    &text[groups.get(usize::from(digit - b'0')).cloned().flatten().unwrap_or_default()],
                );
            }
            ('\\', [_, ..], Some(_)) | ('\\', [b'&', ..] | [b'\\', b'&', ..], None) => {
                out.extend(rest.next())
            }
            // Without groups, gawk keeps a pair of backslashes unless more follow.
            ('\\', [b'\\', b'\\', b'&', ..], None) => out.extend(rest.next()),
            ('\\', [b'\\', b'\\', b'\\', ..], None) => {
                out.push_str("\\\\");
                rest.nth(2);
            }
            _ => out.push(character),
        }
    }
}

impl Machine<'_, '_> {
    /// `sub` or `gsub`, which replace up to `limit` matches.
    pub(super) fn substitute(
        &mut self,
        limit: usize,
        regex: &Expression,
        replacement: &Expression,
        target: Option<&Expression>,
    ) -> Run<Value> {
        let (regex, replacement) = (self.regex(regex)?, self.string(replacement)?);
        let place = target.map_or(Ok(Place::Field(0)), |target| self.place(target))?;
        let text = self.load(&place).map(|value| self.text(value))?;
        let spans = regex.spans(&text, limit)?;
        if !spans.is_empty() {
            let (mut out, mut copied) = (String::with_capacity(text.len() + replacement.len()), 0);
            for whole in &spans {
                out.push_str(&text[std::mem::replace(&mut copied, whole.end)..whole.start]);
                push_replacement(&mut out, &text, whole.clone(), &replacement, None);
            }
            self.store(place, (out + &text[copied..]).into())?;
        }
        Ok(spans.len().into())
    }

    pub(super) fn gensub(
        &mut self,
        [regex, replacement, which]: &[Expression; 3],
        target: Option<&Expression>,
    ) -> Run<Value> {
        let (regex, replacement, which) =
            (self.regex(regex)?, self.string(replacement)?, self.string(which)?);
        let text = if let Some(target) = target { self.string(target)? } else { self.line() };
        let nth = (!which.starts_with(['g', 'G'])).then(|| (leading_number(&which) as usize).max(1));
        let (mut out, mut copied) = (String::new(), 0);
        for (whole, groups) in
            regex.all(&text, nth.unwrap_or(usize::MAX))?.into_iter().skip(nth.unwrap_or(1) - 1)
        {
            out.push_str(&text[std::mem::replace(&mut copied, whole.end)..whole.start]);
            push_replacement(&mut out, &text, whole, &replacement, Some(&groups));
        }
        Ok((out + &text[copied..]).into())
    }

    pub(super) fn find_match(
        &mut self,
        text: &Expression,
        regex: &Expression,
        array: Option<&Expression>,
    ) -> Run<Value> {
        let (text, regex) = (self.string(text)?, self.regex(regex)?);
        let measures = |span: &Range<usize>| {
            [text.slice(0..span.start).character_count() + 1, text.slice(span.clone()).character_count()]
        };
        let whole = regex.find(&text, 0)?.as_ref().map(measures);
        *self.special(Special::Rstart) = whole.map_or(0, |[start, _]| start).into();
        *self.special(Special::Rlength) = whole.map_or(Value::Number(-1.0), |[_, length]| length.into());
        if let Some(array) = array {
            let (array, separator) = (self.array(array)?, self.special_text(Special::Subsep));
            let table = &mut array.borrow_mut().0;
            table.clear();
            for (index, span) in regex.groups(&text, 0)?.into_iter().flatten().enumerate() {
                let Some(span) = span else { continue };
                table.insert(index.into(), Value::Input(text.slice(span.clone())));
                for (name, measure) in ["start", "length"].into_iter().zip(measures(&span)) {
                    table.insert(Key::Text(format!("{index}{}{name}", &*separator).into()), measure.into());
                }
            }
        }
        Ok(self.special(Special::Rstart).clone())
    }

    /// `split`, or with `by_content`, `patsplit`. The rest are the separator, and an array for what it matched.
    pub(super) fn split(
        &mut self,
        by_content: bool,
        text: &Expression,
        array: &Expression,
        rest: &[Expression],
    ) -> Run<Value> {
        let text = self.string(text)?;
        let splitter = match (rest.first(), by_content) {
            (Some(pattern), true) => Splitter::Matches(self.regex(pattern)?),
            (None, true) => Splitter::Matches(self.regex_of(&self.special_text(Special::Fpat))?),
            (Some(regex @ Expression::Regex(_)), _) => match self.regex(regex)? {
                regex if regex.is_empty() => Splitter::Characters,
                regex => Splitter::Gaps(regex),
            },
            (Some(separator), _) => self.string(separator).and_then(|separator| self.splitter(&separator))?,
            (None, _) => self.splitter(&self.special_text(Special::Fs))?,
        };
        let spans = splitter.all(&text)?;
        self.array(array)?.borrow_mut().fill(spans.iter().map(|span| Value::Input(text.slice(span.clone()))));
        if let Some(separators) = rest.get(1) {
            self.array(separators)?.borrow_mut().0 = gaps(&text, &spans, by_content).collect();
        }
        Ok(spans.len().into())
    }
}

/// What lies after each field, by that field's number. What lies before the first has number 0.
fn gaps(text: &Text, spans: &[Range<usize>], keeps_empty_ends: bool) -> impl Iterator<Item = (Key, Value)> {
    (0..=spans.len()).filter_map(move |index| {
        let start = index.checked_sub(1).map_or(0, |before| spans[before].end);
        let end = spans.get(index).map_or(text.len(), |after| after.start);
        let is_kept =
            start < end || (1..spans.len()).contains(&index) || keeps_empty_ends && !text.is_empty();
        is_kept.then(|| (index.into(), Value::Input(text.slice(start..end))))
    })
}
