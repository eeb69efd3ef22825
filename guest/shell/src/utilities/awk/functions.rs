//! Awk's built-in functions.

use std::ops::Range;

use super::evaluate::Place;
use super::io::{split, split_by_regex};
use super::syntax::Expression;
use super::value::{Value, sprintf};
use super::{Machine, Run, Special};
use crate::regex::Groups;
use crate::system::{clock, files};

/// Replaces matches. `&` is the whole match and, with `numbered`, `\1` is a group.
fn replace(text: &str, matches: &[(Range<usize>, Groups)], replacement: &str, numbered: bool) -> String {
    let (mut out, mut copied) = (String::new(), 0);
    for (whole, groups) in matches {
        out.push_str(&text[std::mem::replace(&mut copied, whole.end)..whole.start]);
        let mut rest = replacement.chars();
        while let Some(character) = rest.next() {
            match (character, rest.clone().next()) {
                ('&', _) => out.push_str(&text[whole.clone()]),
                ('\\', Some('&' | '\\')) => out.extend(rest.next()),
                ('\\', Some(digit @ '0'..='9')) if numbered && rest.next().is_some() => {
                    out.push_str(
                        &text[groups
                            .get(digit as usize - '0' as usize)
                            .cloned()
                            .flatten()
                            .unwrap_or_default()],
                    );
                }
                _ => out.push(character),
            }
        }
    }
    out + &text[copied..]
}

impl Machine<'_, '_> {
    fn fill_array(&mut self, expression: &Expression, first: usize, items: Vec<Value>) -> Run {
        let Expression::Variable(slot) = expression else {
            return Err("expected the name of an array".into());
        };
        *self.array(*slot)?.borrow_mut() =
            (first..).map(|index| index.to_string().into()).zip(items).collect();
        Ok(())
    }

    /// The functions that take a regular expression, an array or a place.
    pub(super) fn builtin(&mut self, name: &str, arguments: &[Expression]) -> Run<Value> {
        Ok(match (name, arguments) {
            ("split", [text, array, separator @ ..]) => {
                let text = self.string(text)?;
                let items = match separator.first() {
                    Some(Expression::Regex(regex)) => split_by_regex(&text, regex)?,
                    Some(separator) => split(&text, &self.string(separator)?)?,
                    None => split(&text, &self.special(Special::Fs).plain_text())?,
                };
                let count = items.len();
                self.fill_array(array, 1, items).map(|()| count.into())?
            }
            ("sub" | "gsub", [regex, replacement, target @ ..]) => {
                let (regex, replacement) = (self.regex(regex)?, self.string(replacement)?);
                let place = target.first().map_or(Ok(Place::Field(0)), |target| self.place(target))?;
                let text = self.load(&place).map(|value| self.text(&value))?;
                let matches = regex.all(&text, if name == "sub" { 1 } else { usize::MAX })?;
                if !matches.is_empty() {
                    self.store(place, replace(&text, &matches, &replacement, false).into())?;
                }
                matches.len().into()
            }
            ("gensub", [regex, replacement, which, target @ ..]) => {
                let text = target.first().map_or(Ok(self.record.clone()), |target| self.string(target))?;
                let (all, which) = (self.regex(regex)?.all(&text, usize::MAX)?, self.string(which)?);
                let nth = which.parse().unwrap_or(1_usize).max(1);
                replace(
                    &text,
                    if which.starts_with(['g', 'G']) {
                        &all
                    } else {
                        all.get(nth - 1..nth).unwrap_or_default()
                    },
                    &self.string(replacement)?,
                    true,
                )
                .into()
            }
            ("match", [text, regex, array @ ..]) => {
                let text = self.string(text)?;
                let groups = self.regex(regex)?.groups(&text, 0)?.unwrap_or_default();
                let whole = groups.first().cloned().flatten();
                *self.special(Special::Rstart) =
                    whole.clone().map_or(0, |whole| text[..whole.start].chars().count() + 1).into();
                *self.special(Special::Rlength) =
                    whole.map_or(Value::Number(-1.0), |whole| text[whole].chars().count().into());
                if let Some(array) = array.first() {
                    self.fill_array(
                        array,
                        0,
                        groups
                            .into_iter()
                            .map(|group| Value::Input(text[group.unwrap_or_default()].into()))
                            .collect(),
                    )?;
                }
                self.special(Special::Rstart).clone()
            }
            _ => self.values(arguments).and_then(|values| self.of_values(name, &values))?,
        })
    }

    fn of_values(&mut self, name: &str, values: &[Value]) -> Run<Value> {
        let now = || jiff::Timestamp::now().as_second();
        Ok(match (name, values) {
            ("length", []) => self.record.chars().count().into(),
            ("length", [Value::Array(array)]) => array.borrow().len().into(),
            ("length", [text]) => self.text(text).chars().count().into(),
            ("substr", [text, start, length @ ..]) => {
                let start = start.number().trunc().max(1.0);
                self.text(text)
                    .chars()
                    .skip(start as usize - 1)
                    .take(length.first().map_or(usize::MAX, |length| length.number() as usize))
                    .collect::<String>()
                    .into()
            }
            ("index", [text, wanted]) => self
                .text(text)
                .split_once(&*self.text(wanted))
                .map_or(0, |(before, _)| before.chars().count() + 1)
                .into(),
            ("sprintf", [format, values @ ..]) => sprintf(&self.text(format), values).into(),
            ("tolower", [text]) => self.text(text).to_lowercase().into(),
            ("toupper", [text]) => self.text(text).to_uppercase().into(),
            ("int", [x]) => Value::Number(x.number().trunc()),
            ("sqrt", [x]) => Value::Number(x.number().sqrt()),
            ("exp", [x]) => Value::Number(x.number().exp()),
            ("log", [x]) => Value::Number(x.number().ln()),
            ("sin", [x]) => Value::Number(x.number().sin()),
            ("cos", [x]) => Value::Number(x.number().cos()),
            ("atan2", [y, x]) => Value::Number(y.number().atan2(x.number())),
            ("rand", []) => {
                self.random_state = self
                    .random_state
                    .wrapping_mul(6_364_136_223_846_793_005)
                    .wrapping_add(1_442_695_040_888_963_407);
                Value::Number((self.random_state >> 11) as f64 / (1_u64 << 53) as f64)
            }
            ("srand", seed) => {
                self.random_state =
                    seed.first().map_or_else(|| files::random().into(), |seed| seed.number() as u64);
                0.into()
            }
            ("system", [command]) => Value::Number(self.run_command(&self.text(command), None)?.into()),
            ("close", [name]) => Value::Number(self.close(&self.text(name))?.into()),
            ("fflush", _) => self.call.send().map(|()| 0.into())?,
            ("systime", []) => Value::Number(now() as f64),
            ("strftime", [format, rest @ ..]) => {
                let zone = clock::zone(
                    self.call.shell.exported("TZ").filter(|_| !rest.get(1).is_some_and(Value::is_true)),
                );
                clock::format(
                    &clock::at_second(rest.first().map_or_else(now, |time| time.number() as i64), zone)?,
                    &self.text(format),
                )?
                .into()
            }
            _ => return Err(format!("wrong number of arguments for {name}").into()),
        })
    }
}
