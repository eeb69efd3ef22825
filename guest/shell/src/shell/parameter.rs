//! `${...}` and its operators.

use super::expand::{Piece, join};
use super::{Outcome, Shell, Value};
use crate::pattern::{Pattern, boundaries};
use crate::syntax::{Index, Operation, Parameter, Parser};
use crate::text::{self, Escapes, Locale};

enum Found {
    One(Option<String>),
    /// The items of `@` or `*`, whichever is given.
    Many(Vec<String>, char),
}

impl Found {
    fn map(self, change: impl Fn(String) -> String) -> Self {
        match self {
            Self::One(text) => Self::One(text.map(change)),
            Self::Many(items, kind) => Self::Many(items.into_iter().map(change).collect(), kind),
        }
    }
}

/// Has `edit` work on the characters that the pattern is about.
fn in_locale(text: String, pattern: &Pattern, edit: impl Fn(&str) -> String) -> String {
    match pattern.locale {
        Locale::Utf8 => edit(&text),
        Locale::Bytes => Locale::Utf8.recode(&edit(&Locale::Bytes.recode(&text))).into(),
    }
}

fn trim(text: &str, pattern: &Pattern, suffix: bool, longest: bool) -> String {
    if !suffix {
        let ends = pattern.ends(text, 0);
        return text[if longest { ends.last() } else { ends.first() }.copied().unwrap_or(0)..].into();
    }
    let mut starts =
        boundaries(text, 0).filter(|start| pattern.ends(text, *start).last() == Some(&text.len()));
    text[..if longest { starts.next() } else { starts.next_back() }.unwrap_or(text.len())].into()
}

/// In `with`, `&` is the match and a backslash quotes.
fn replace(text: &str, pattern: &Pattern, scope: Option<char>, with: &str) -> String {
    let (mut out, mut copied) = (String::new(), 0);
    for start in boundaries(text, 0).take(if scope == Some('#') { 1 } else { usize::MAX }) {
        let Some(end) = (start >= copied).then(|| pattern.ends(text, start).pop()).flatten() else {
            continue;
        };
        let acceptable = match scope {
            Some('#') => true,
            Some('%') => end == text.len(),
            _ => end > start || text.is_empty() && pattern.literal().is_none(),
        };
        if !acceptable {
            continue;
        }
        out.push_str(&text[copied..start]);
        let mut characters = with.chars();
        while let Some(character) = characters.next() {
            match character {
                '&' => out.push_str(&text[start..end]),
                '\\' if characters.as_str().starts_with(['&', '\\']) => out.extend(characters.next()),
                _ => out.push(character),
            }
        }
        copied = end;
        if scope != Some('/') {
            break;
        }
    }
    out + &text[copied..]
}

fn change_case(text: &str, kind: char, all: bool, pattern: Option<&Pattern>) -> String {
    let change = |(at, character): (usize, char)| {
        let upper = kind == '^' || kind == '~' && character.is_lowercase();
        let changed =
            if upper { character.to_uppercase().to_string() } else { character.to_lowercase().to_string() };
        let chosen =
            (all || at == 0) && pattern.is_none_or(|pattern| pattern.matches(&character.to_string()));
        changed.parse().ok().filter(|_| chosen).unwrap_or(character)
    };
    text.chars().enumerate().map(change).collect()
}

fn slice<T>(mut items: Vec<T>, offset: i64, length: Option<i64>) -> Outcome<Vec<T>> {
    let count = items.len() as i64;
    let start = if offset < 0 { count + offset } else { offset };
    if !(0..=count).contains(&start) {
        return Ok(Vec::new());
    }
    let end = length.map_or(count, |length| {
        if length < 0 { count + length } else { start.saturating_add(length).min(count) }
    });
    if end < start {
        return Err(format!("{}: substring expression < 0", end - count).into());
    }
    Ok(items.drain(start as usize..end as usize).collect())
}

impl Shell {
    /// Whether the locale makes a character of each byte.
    fn counts_bytes(&self) -> bool {
        self.locale() == Locale::Bytes
    }

    async fn find(&mut self, name: &str, index: Option<&Index>) -> Outcome<Found> {
        Ok(Found::One(match (name, index) {
            ("@" | "*", _) => {
                return Ok(Found::Many(self.arguments.to_vec(), if name == "@" { '@' } else { '*' }));
            }
            ("#", _) => Some(self.arguments.len().to_string()),
            ("?", _) => Some(self.status.to_string()),
            ("$", _) => Some(self.process_id.to_string()),
            ("!", _) => self.last_job.map(|id| id.to_string()),
            ("-", _) => Some(self.settings.letters()),
            _ if name.starts_with(|c: char| c.is_ascii_digit()) => {
                match name.parse::<usize>().unwrap_or(usize::MAX) {
                    0 => Some(self.name.to_string()),
                    position => self.arguments.get(position - 1).cloned(),
                }
            }
            (_, Some(Index::All(kind))) => {
                return Ok(Found::Many(self.entries(name).map(|(_, item)| item).collect(), *kind));
            }
            (_, Some(Index::One(word))) => {
                let subscript = self.expand_text(word).await?;
                self.element(name, Some(&subscript))?
            }
            // A nameref may lead to an element, or to all of them.
            (_, None)
                if let target = self.target(name)
                    && target.ends_with(']') =>
            {
                if let Some((array, kind @ ("@]" | "*]"))) = target.split_once('[') {
                    return Ok(Found::Many(
                        self.entries(array).map(|(_, item)| item).collect(),
                        if kind == "@]" { '@' } else { '*' },
                    ));
                }
                let element = Box::pin(self.expand_subscript(&target)).await?;
                self.element(&element, None)?
            }
            (_, None) => self.element(name, None)?,
        }))
    }

    /// Expands the subscript in a name that was passed as text, as in `unset 'map[$key]'`.
    pub(crate) async fn expand_subscript(&mut self, name: &str) -> Outcome<String> {
        let mut parser = Parser::new(name, self.line);
        match parser.reference().ok().flatten().filter(|_| parser.rest().is_empty()) {
            Some((name, Some(Index::One(word)))) => Ok(format!("{name}[{}]", self.expand_text(&word).await?)),
            _ => Ok(name.into()),
        }
    }

    fn entries(&self, name: &str) -> impl Iterator<Item = (String, String)> + use<> {
        self.variable(name).map(|variable| variable.value.entries()).unwrap_or_default().into_iter()
    }

    pub(super) async fn substitute(
        &mut self,
        parameter: &Parameter,
        quoted: bool,
        pieces: &mut Vec<Piece>,
    ) -> Outcome {
        let Parameter { name, index, indirect, operation } = parameter;
        let reference;
        let (name, index) = if *indirect {
            if self.declared(name).is_some_and(|variable| variable.has('n')) {
                pieces.push(Piece::result(self.target(name).into(), quoted));
                return Ok(());
            }
            let target = match self.find(name, index.as_ref()).await? {
                Found::One(target) => target.ok_or_else(|| format!("{name}: invalid indirect expansion"))?,
                Found::Many(items, _) => items.join(" "),
            };
            let mut parser = Parser::new(&target, self.line);
            reference = parser
                .reference()?
                .filter(|_| parser.rest().is_empty())
                .ok_or_else(|| format!("{target}: invalid variable name"))?;
            (&reference.0, reference.1.as_ref())
        } else {
            (name, index.as_ref())
        };
        let found = match (operation, index) {
            (Operation::Keys, Some(Index::All(kind))) => {
                Found::Many(self.entries(name).map(|(key, _)| key).collect(), *kind)
            }
            (Operation::Names(kind), _) => {
                let names = self.all_variables().into_iter().filter(|(other, variable)| {
                    other.starts_with(name) && !matches!(variable.value, Value::Unset)
                });
                Found::Many(names.map(|(name, _)| name.into()).collect(), *kind)
            }
            (Operation::Length, Some(Index::All(_))) => match self.variable(name) {
                None if self.settings.nounset => return Err(format!("{name}: unbound variable").into()),
                variable => {
                    Found::One(Some(variable.map_or(0, |variable| variable.value.count()).to_string()))
                }
            },
            _ => {
                let found = self.find(name, index).await?;
                if self.settings.nounset
                    && matches!(found, Found::One(None))
                    && !matches!(operation, Operation::Default { .. })
                {
                    return Err(self.fatal(&format!(
                        "{}{name}: unbound variable",
                        if text::is_name(name) { "" } else { "$" }
                    )));
                }
                match operation {
                    Operation::Value => found,
                    _ => match Box::pin(self.operate(name, index, operation, found, quoted)).await? {
                        Ok(found) => found,
                        Err(instead) => {
                            pieces.extend(instead);
                            return Ok(());
                        }
                    },
                }
            }
        };
        match found {
            Found::One(text) => pieces.push(Piece::result(text.unwrap_or_default(), quoted)),
            Found::Many(items, '*') if quoted => {
                pieces.push(Piece::Quoted(items.join(&self.separators().chars().take(1).collect::<String>())))
            }
            Found::Many(items, kind) => {
                let joiner = if kind == '*' { self.separators().chars().next() } else { Some(' ') };
                for (at, item) in items.into_iter().enumerate() {
                    pieces.extend(
                        (at > 0)
                            .then_some(Piece::Gap(joiner))
                            .into_iter()
                            .chain([Piece::result(item, quoted)]),
                    );
                }
            }
        }
        Ok(())
    }

    /// Applies an operator, which gives a changed value or else another word to stand in its place.
    async fn operate(
        &mut self,
        name: &str,
        index: Option<&Index>,
        operation: &Operation,
        found: Found,
        quoted: bool,
    ) -> Outcome<Result<Found, Vec<Piece>>> {
        Ok(Ok(match operation {
            Operation::Value | Operation::Keys | Operation::Names(_) => found,
            Operation::Length => Found::One(Some(
                match found {
                    Found::One(Some(text)) if !text.is_ascii() && self.counts_bytes() => {
                        text::encode(&text).len()
                    }
                    Found::One(text) => text.map_or(0, |text| text.chars().count()),
                    Found::Many(items, _) => items.len(),
                }
                .to_string(),
            )),
            Operation::Default { kind, colon, word } => {
                let missing = match &found {
                    Found::One(text) => text.as_ref().is_none_or(|text| *colon && text.is_empty()),
                    Found::Many(items, _) => items.is_empty() || *colon && items == &[""],
                };
                match (kind, missing) {
                    ('-', true) | ('+', false) => {
                        let split = |piece| {
                            if let Piece::Literal(text) = piece { Piece::result(text, quoted) } else { piece }
                        };
                        let pieces = self.pieces(word, quoted).await?.into_iter().map(split);
                        return Ok(Err(pieces.chain(quoted.then(|| Piece::Quoted(String::new()))).collect()));
                    }
                    ('=', true) => {
                        let value = self.expand_text(word).await?;
                        let subscript = if let Some(Index::One(word)) = index {
                            Some(self.expand_text(word).await?)
                        } else {
                            None
                        };
                        self.assign(name, subscript.as_deref(), value.clone(), false)?;
                        Found::One(Some(value))
                    }
                    ('?', true) => {
                        let usual = if *colon { "parameter null or not set" } else { "parameter not set" };
                        let message = self.expand_text(word).await?;
                        return Err(self
                            .fatal(&format!("{name}: {}", if word.is_empty() { usual } else { &message })));
                    }
                    _ => found,
                }
            }
            Operation::Trim { suffix, longest, pattern } => {
                let pattern = self.expand_pattern(pattern, false).await?;
                found.map(|text| in_locale(text, &pattern, |text| trim(text, &pattern, *suffix, *longest)))
            }
            Operation::Replace { scope, pattern, with } => {
                let pattern = self.expand_pattern(pattern, false).await?;
                let plain = |text: String| text::backslash(&text, "\\&");
                let pieces = self.pieces(with, false).await?;
                let with = if self.settings.patsub_replacement {
                    join(pieces, plain)
                } else {
                    plain(join(pieces, |text| text))
                };
                found.map(|text| in_locale(text, &pattern, |text| replace(text, &pattern, *scope, &with)))
            }
            Operation::Case { kind, all, pattern } => {
                let pattern =
                    if pattern.is_empty() { None } else { Some(self.expand_pattern(pattern, false).await?) };
                found.map(|text| change_case(&text, *kind, *all, pattern.as_ref()))
            }
            Operation::Slice { offset, length } => {
                let mut offset = self.expand_number(offset).await?;
                let length =
                    if let Some(length) = length { Some(self.expand_number(length).await?) } else { None };
                match found {
                    Found::One(None) => found,
                    Found::One(Some(text)) if text.is_ascii() || self.counts_bytes() => Found::One(Some(
                        text::decode(&slice(text::encode(&text).into_owned(), offset, length)?),
                    )),
                    Found::One(Some(text)) => {
                        Found::One(Some(slice(text.chars().collect(), offset, length)?.into_iter().collect()))
                    }
                    Found::Many(..) if let Some(length @ ..0) = length => {
                        return Err(format!("{length}: substring expression < 0").into());
                    }
                    Found::Many(mut items, kind) => {
                        if index.is_none() {
                            items.insert(0, self.name.to_string());
                        } else if let Some(Value::Indexed(items)) =
                            self.variable(name).as_ref().map(|variable| &variable.value)
                        {
                            let first = offset
                                + items
                                    .last_key_value()
                                    .filter(|_| offset < 0)
                                    .map_or(0, |(last, _)| last + 1);
                            offset = if first < 0 { i64::MAX } else { items.range(..first).count() as i64 };
                        }
                        Found::Many(slice(items, offset, length)?, kind)
                    }
                }
            }
            Operation::Transform(letter) => match letter {
                'Q' => found.map(|text| text::single_quote(&text)),
                'E' => found.map(|text| text::decode(&text::unescape(&text, Escapes::Ansi).0)),
                'U' | 'u' => found.map(|text| change_case(&text, '^', *letter == 'U', None)),
                'L' => found.map(|text| change_case(&text, ',', true, None)),
                'a' => {
                    let letters =
                        self.variable(name).map(|variable| crate::builtins::attribute_letters(&variable));
                    if let Found::One(_) = found {
                        Found::One(letters)
                    } else {
                        found.map(|_| letters.clone().unwrap_or_default())
                    }
                }
                _ => return Err(format!("${{{name}@{letter}}} is not supported in this sandbox").into()),
            },
        }))
    }
}
