//! Shell patterns: `*`, `?`, `[...]` and the extended `@(a|b)` forms.

use std::fs;
use std::str::Chars;

use crate::system::files;
use crate::text::{self, Locale};

enum Token {
    Literal(String),
    Any,
    Star,
    Class { negated: bool, members: Vec<Member> },
    Group(char, Vec<Vec<Token>>),
}

enum Member {
    Range(char, char),
    Named(String),
}

pub(crate) struct Pattern {
    tokens: Vec<Token>,
    ignore_case: bool,
    pub(crate) locale: Locale,
}

/// Whether `character` is in a POSIX class such as `alpha`.
pub(crate) fn in_class(class: &str, character: char) -> bool {
    match class {
        _ if text::is_raw(character) => false,
        "alnum" => character.is_alphanumeric(),
        "alpha" => character.is_alphabetic(),
        "ascii" => character.is_ascii(),
        "blank" => matches!(character, ' ' | '\t'),
        "cntrl" => character.is_control(),
        "digit" => character.is_ascii_digit(),
        "graph" => !character.is_control() && !character.is_whitespace(),
        "lower" => character.is_lowercase(),
        "print" => !character.is_control(),
        "punct" => character.is_ascii_punctuation(),
        "space" => character.is_whitespace(),
        "upper" => character.is_uppercase(),
        "word" => character.is_alphanumeric() || character == '_',
        "xdigit" => character.is_ascii_hexdigit(),
        _ => false,
    }
}

/// Makes text match only itself.
pub(crate) fn escape(text: &str) -> String {
    text::backslash(text, "\\*?[]()|!^-+@")
}

fn parse(rest: &mut Chars, in_group: bool) -> Vec<Token> {
    let mut tokens = Vec::new();
    while !(in_group && rest.as_str().starts_with(['|', ')']))
        && let Some(character) = rest.next()
    {
        let mut ahead = rest.clone();
        let compound = match character {
            '?' | '*' | '+' | '@' | '!' if ahead.next() == Some('(') => group(character, &mut ahead),
            '[' => class(&mut ahead),
            _ => None,
        };
        match (compound, character) {
            (Some(token), _) => {
                tokens.push(token);
                *rest = ahead;
            }
            (_, '*') => tokens.push(Token::Star),
            (_, '?') => tokens.push(Token::Any),
            _ => {
                let character = if character == '\\' { rest.next().unwrap_or('\\') } else { character };
                match tokens.last_mut() {
                    Some(Token::Literal(text)) => text.push(character),
                    _ => tokens.push(Token::Literal(character.into())),
                }
            }
        }
    }
    tokens
}

fn group(kind: char, rest: &mut Chars) -> Option<Token> {
    let mut choices = vec![parse(rest, true)];
    while rest.next()? == '|' {
        choices.push(parse(rest, true));
    }
    Some(Token::Group(kind, choices))
}

fn class(rest: &mut Chars) -> Option<Token> {
    let negated = rest.as_str().starts_with(['!', '^']) && rest.next().is_some();
    let mut members = Vec::new();
    let single = |rest: &mut Chars| rest.next().and_then(|c| if c == '\\' { rest.next() } else { Some(c) });
    while members.is_empty() || !rest.as_str().starts_with(']') {
        if let Some((name, after)) = rest.as_str().strip_prefix("[:").and_then(|text| text.split_once(":]")) {
            members.push(Member::Named(name.into()));
            *rest = after.chars();
            continue;
        }
        let low = single(rest)?;
        let ranged =
            rest.as_str().starts_with('-') && !rest.as_str().starts_with("-]") && rest.next().is_some();
        members.push(Member::Range(low, if ranged { single(rest)? } else { low }));
    }
    rest.next().map(|_| Token::Class { negated, members })
}

/// The character boundaries of `text` from offset `from` on, the end included.
pub(crate) fn boundaries(text: &str, from: usize) -> impl DoubleEndedIterator<Item = usize> {
    (from..=text.len()).filter(|at| text.is_char_boundary(*at))
}

/// Moves a sorted set of offsets over `tokens`, which keeps matching polynomial.
fn advance(tokens: &[Token], text: &str, mut offsets: Vec<usize>) -> Vec<usize> {
    for (index, token) in tokens.iter().enumerate() {
        let Some(&first) = offsets.first() else { break };
        let mut step = |length: &dyn Fn(&str) -> Option<usize>| {
            offsets.retain_mut(|at| length(&text[*at..]).map(|length| *at += length).is_some());
        };
        match token {
            Token::Literal(literal) => step(&|rest| rest.starts_with(literal).then_some(literal.len())),
            Token::Any => step(&|rest| rest.chars().next().map(char::len_utf8)),
            Token::Class { negated, members } => step(&|rest| {
                let character = rest.chars().next()?;
                let found = members.iter().any(|member| match member {
                    Member::Range(low, high) => (*low..=*high).contains(&character),
                    Member::Named(class) => in_class(class, character),
                });
                (found != *negated).then_some(character.len_utf8())
            }),
            Token::Star => {
                offsets = match tokens.get(index + 1) {
                    Some(Token::Literal(next)) => {
                        memchr::memchr_iter(next.as_bytes()[0], &text.as_bytes()[first..])
                            .map(|at| first + at)
                            .collect()
                    }
                    _ => boundaries(text, first).collect(),
                }
            }
            Token::Group(kind, choices) => offsets = advance_group(*kind, choices, text, &offsets),
        }
    }
    offsets
}

fn advance_group(kind: char, choices: &[Vec<Token>], text: &str, offsets: &[usize]) -> Vec<usize> {
    let once = |from: &[usize]| -> Vec<usize> {
        choices.iter().flat_map(|choice| advance(choice, text, from.to_vec())).collect()
    };
    let mut reached = std::collections::BTreeSet::new();
    if kind == '!' {
        for &start in offsets {
            let excluded = once(&[start]);
            reached.extend(boundaries(text, start).filter(|end| !excluded.contains(end)));
        }
        return reached.into_iter().collect();
    }
    let mut fresh = offsets.to_vec();
    while !fresh.is_empty() {
        fresh = once(&fresh);
        fresh.retain(|at| reached.insert(*at) && matches!(kind, '*' | '+'));
        fresh.sort_unstable();
    }
    if matches!(kind, '*' | '?') {
        reached.extend(offsets);
    }
    reached.into_iter().collect()
}

impl Pattern {
    pub(crate) fn new(pattern: &str, ignore_case: bool) -> Self {
        Self::in_locale(pattern, ignore_case, Locale::Utf8)
    }

    pub(crate) fn in_locale(pattern: &str, ignore_case: bool, locale: Locale) -> Self {
        let pattern = &*locale.recode(pattern);
        let pattern = if ignore_case { &pattern.to_lowercase() } else { pattern };
        Self { tokens: parse(&mut pattern.chars(), false), ignore_case, locale }
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let text = &*self.locale.recode(text);
        let text = if self.ignore_case { &text.to_lowercase() } else { text };
        self.ends(text, 0).last() == Some(&text.len())
    }

    /// Where the matches that begin at `start` end, shortest first. The text is in the pattern's locale.
    pub(crate) fn ends(&self, text: &str, start: usize) -> Vec<usize> {
        match self.tokens.first() {
            Some(Token::Literal(literal)) if !text[start..].starts_with(literal) => Vec::new(),
            _ => advance(&self.tokens, text, vec![start]),
        }
    }

    /// The only text that it matches, if it has no wildcard.
    pub(crate) fn literal(&self) -> Option<&str> {
        match self.tokens.as_slice() {
            [] => Some(""),
            [Token::Literal(text)] => Some(text),
            _ => None,
        }
    }
}

/// How pathname expansion has been set up by `shopt`.
pub(crate) struct Glob<'a> {
    pub(crate) cwd: &'a str,
    pub(crate) dot_files: bool,
    pub(crate) ignore_case: bool,
    pub(crate) recursive: bool,
}

impl Glob<'_> {
    /// The paths that match, sorted.
    pub(crate) fn expand(&self, pattern: &str) -> Vec<String> {
        let mut found = Vec::new();
        self.descend(String::new(), pattern, &mut found);
        found.sort_unstable();
        found.dedup();
        found
    }

    /// `prefix` is empty or ends in a slash.
    fn descend(&self, prefix: String, pattern: &str, found: &mut Vec<String>) {
        let (component, rest) =
            pattern.split_once('/').map_or((pattern, None), |(component, rest)| (component, Some(rest)));
        let metadata = |path: &str| fs::symlink_metadata(files::join(self.cwd, path));
        let names = || files::list(&files::join(self.cwd, &prefix)).unwrap_or_default().into_iter();
        let visible = |name: &String| self.dot_files || !name.starts_with('.') || component.starts_with('.');
        if self.recursive && component == "**" {
            self.descend(prefix.clone(), rest.unwrap_or("*"), found);
            if rest.is_none()
                && found.iter().all(|path| *path != prefix.trim_end_matches('/'))
                && !prefix.is_empty()
            {
                found.push(prefix.clone());
            }
            for path in names().filter(visible).map(|name| format!("{prefix}{name}")) {
                if metadata(&path).is_ok_and(|metadata| metadata.is_dir()) {
                    self.descend(path + "/", pattern, found);
                }
            }
            return;
        }
        let literal = Pattern::new(component, false).literal().map(str::to_owned);
        let candidates = match &literal {
            Some(name) => vec![name.clone()],
            None => {
                let compiled = Pattern::new(component, self.ignore_case);
                names().filter(|name| visible(name) && compiled.matches(name)).collect()
            }
        };
        for path in candidates.into_iter().map(|name| format!("{prefix}{name}")) {
            match rest {
                Some(rest) => self.descend(path + "/", rest, found),
                None if literal.is_none() || !path.is_empty() && metadata(&path).is_ok() => found.push(path),
                None => {}
            }
        }
    }
}
