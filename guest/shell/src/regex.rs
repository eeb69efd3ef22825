//! POSIX regular expressions, translated for `fancy-regex`.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::str::Chars;

use fancy_regex::RegexBuilder;

use crate::text::control;

const MAX_CACHED: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    Fixed,
    Basic,
    Extended,
    Perl,
}

/// The offsets of a match (group 0) and of its groups.
pub(crate) type Groups = Vec<Option<Range<usize>>>;

pub(crate) struct Regex {
    source: String,
    /// Set when the pattern is plain text, which needs no compiling.
    literal: Option<String>,
    first: OnceCell<fancy_regex::Regex>,
    /// POSIX wants the longest alternative. That engine backtracks, so it is used only with `|`.
    longest: Option<OnceCell<Option<fancy_regex::Regex>>>,
}

thread_local!(static CACHE: RefCell<BTreeMap<String, Rc<Regex>>> = const { RefCell::new(BTreeMap::new()) });

pub(crate) fn escape(text: &str) -> String {
    crate::text::backslash(text, "\\.+*?()|[]{}^$")
}

/// Rewrites a pattern in Perl's syntax. With `escapes`, as in sed and awk, `\t` is a tab.
pub(crate) fn translate(pattern: &str, syntax: Syntax, escapes: bool) -> Result<String, String> {
    match syntax {
        Syntax::Fixed => return Ok(escape(pattern)),
        Syntax::Perl => return Ok(pattern.into()),
        _ => {}
    }
    let basic = syntax == Syntax::Basic;
    let mut out = String::new();
    let mut rest = pattern.chars();
    // Where the last thing that can be repeated starts in `out`, and whether it already is.
    let (mut atom, mut repeated): (Option<usize>, bool) = (None, false);
    let mut groups = Vec::new();
    while let Some(mut character) = rest.next() {
        let escaped = character == '\\';
        if escaped {
            character = rest.next().ok_or("trailing backslash")?;
        }
        let operator = if "(){|+?".contains(character) { escaped == basic } else { !escaped };
        let repetition = match character {
            '*' | '+' | '?' if operator => Some(character.to_string()),
            '{' if operator && atom.is_some() => interval(&mut rest, basic),
            _ => None,
        };
        if let (Some(repetition), Some(start)) = (&repetition, atom) {
            if std::mem::replace(&mut repeated, true) {
                out.insert_str(start, "(?:");
                out.push(')');
            }
            out.push_str(repetition);
            continue;
        }
        let opening = atom.is_none() && !out.ends_with('^');
        (atom, repeated) = (Some(out.len()), false);
        match character {
            '(' | '|' if operator => {
                groups.extend(atom.take().filter(|_| character == '('));
                out.push(character);
            }
            ')' if operator && !groups.is_empty() => {
                atom = groups.pop();
                out.push(')');
            }
            '^' if operator && (!basic || opening) => {
                atom = None;
                out.push('^');
            }
            '$' if operator
                && (!basic
                    || matches!(rest.as_str().get(..2).unwrap_or(rest.as_str()), "" | "\\)" | "\\|")) =>
            {
                out.push('$')
            }
            '.' if operator => out.push_str("(?s:.)"),
            '[' if operator => bracket(&mut rest, escapes, &mut out).ok_or("unmatched [")?,
            '1'..='9' | 'w' | 'W' | 's' | 'S' | 'b' | 'B' | '<' | '>' if escaped => {
                out.extend(['\\', character])
            }
            'y' if escaped && escapes => out.push_str("\\b"),
            '`' if escaped => out.push_str("\\A"),
            '\'' if escaped => out.push_str("\\z"),
            _ if escaped && escapes => out
                .push_str(&escape(&escaped_character(character, &mut rest).unwrap_or(character).to_string())),
            _ => out.push_str(&escape(character.encode_utf8(&mut [0; 4]))),
        }
    }
    Ok(out)
}

/// The character meant by a backslash and `letter`, such as `\t` or `\x1b`.
pub(crate) fn escaped_character(letter: char, rest: &mut Chars) -> Option<char> {
    let (radix, most) = match letter {
        'x' => (16, 2),
        'o' | '0' => (8, 3),
        'b' => return None,
        _ => return control(letter),
    };
    let text = rest.as_str();
    let length = text.chars().take(most).take_while(|c| c.is_digit(radix)).count();
    let byte = u8::from_str_radix(&text[..length], radix).ok()?;
    *rest = text[length..].chars();
    // Several escapes in a row may spell one character.
    let mut bytes = vec![byte];
    while byte >= 0xc0
        && str::from_utf8(&bytes).is_err()
        && let Some(next) =
            rest.as_str().strip_prefix("\\x").and_then(|text| u8::from_str_radix(text.get(..2)?, 16).ok())
        && next & 0xc0 == 0x80
    {
        bytes.push(next);
        rest.nth(3);
    }
    crate::text::decode(&bytes).chars().next()
}

fn interval(rest: &mut Chars, basic: bool) -> Option<String> {
    let (bounds, after) = rest.as_str().split_once(if basic { "\\}" } else { "}" })?;
    if bounds.is_empty() || !bounds.bytes().all(|byte| byte.is_ascii_digit() || byte == b',') {
        return None;
    }
    *rest = after.chars();
    Some(format!("{{{}{bounds}}}", if bounds.starts_with(',') { "0" } else { "" }))
}

fn bracket(rest: &mut Chars, escapes: bool, out: &mut String) -> Option<()> {
    out.push('[');
    if rest.as_str().starts_with('^') {
        out.extend(rest.next());
    }
    let start = out.len();
    while out.len() == start || !rest.as_str().starts_with(']') {
        if let Some((name, after)) = rest.as_str().strip_prefix("[:").and_then(|text| text.split_once(":]")) {
            out.push_str(&match name {
                "alpha" => "\\p{Alphabetic}".into(),
                "alnum" => "\\p{Alphabetic}0-9".into(),
                "upper" => "\\p{Uppercase}".into(),
                "lower" => "\\p{Lowercase}".into(),
                "print" => "\\x20-\\x7e\\x{a0}-\\x{fffff}".into(),
                _ => format!("[:{name}:]"),
            });
            *rest = after.chars();
            continue;
        }
        let mut character = rest.next()?;
        if character == '-' && out.len() > start && !out.ends_with('-') && !rest.as_str().starts_with(']') {
            out.push('-');
            continue;
        }
        if character == '\\' && escapes {
            let mut ahead = rest.clone();
            let letter = ahead.next()?;
            if let Some(meant) = escaped_character(letter, &mut ahead) {
                (character, *rest) = (meant, ahead);
            }
        }
        out.push_str(&format!("\\x{{{:x}}}", character as u32));
    }
    out.extend(rest.next());
    Some(())
}

fn build(source: &str, longest: bool) -> Result<fancy_regex::Regex, String> {
    let built = RegexBuilder::new(source).leftmost_longest(longest).backtrack_limit(usize::MAX).build();
    built.map_err(|error| format!("invalid regular expression: {error}"))
}

impl Regex {
    pub(crate) fn posix(
        pattern: &str,
        syntax: Syntax,
        escapes: bool,
        ignore_case: bool,
    ) -> Result<Rc<Self>, String> {
        let flags = if ignore_case { "(?i)" } else { "" };
        Self::new(format!("{flags}{}", translate(pattern, syntax, escapes)?), true)
    }

    /// Compiles Perl syntax. `longest` asks for POSIX's choice among alternatives.
    pub(crate) fn new(source: String, longest: bool) -> Result<Rc<Self>, String> {
        let key = format!("{longest}{source}");
        if let Some(regex) = CACHE.with_borrow(|cache| cache.get(&key).cloned()) {
            return Ok(regex);
        }
        let plain = source.replace("\\.", ".");
        let literal = (escape(&plain) == source).then_some(plain);
        let first = if literal.is_some() { OnceCell::new() } else { build(&source, false)?.into() };
        let longest = (longest && source.contains('|')).then(OnceCell::new);
        let regex = Rc::new(Self { source, literal, first, longest });
        CACHE.with_borrow_mut(|cache| {
            if cache.len() >= MAX_CACHED {
                cache.clear();
            }
            cache.insert(key, regex.clone());
        });
        Ok(regex)
    }

    pub(crate) fn is_match(&self, text: &str) -> Result<bool, String> {
        match self.first.get() {
            Some(regex) => regex.is_match(text).map_err(|error| error.to_string()),
            None => self.find(text, 0).map(|found| found.is_some()),
        }
    }

    pub(crate) fn find(&self, text: &str, from: usize) -> Result<Option<Range<usize>>, String> {
        let Some(regex) = self.first.get() else {
            let literal = self.literal.as_deref().unwrap_or_default();
            return Ok(text[from..].find(literal).map(|at| from + at..from + at + literal.len()));
        };
        let find = |regex: &fancy_regex::Regex, from| {
            regex.find_from_pos(text, from).map_err(|error| error.to_string())
        };
        Ok(match (find(regex, from)?, self.longest()) {
            (Some(found), Some(longest)) if found.end() < text.len() => find(longest, found.start())?,
            (found, _) => found,
        }
        .map(|found| found.range()))
    }

    pub(crate) fn groups(&self, text: &str, from: usize) -> Result<Option<Groups>, String> {
        let Some(regex) = self.first.get().filter(|regex| regex.captures_len() > 1) else {
            return Ok(self.find(text, from)?.map(|found| vec![Some(found)]));
        };
        let groups = |regex: &fancy_regex::Regex, from| -> Result<Option<Groups>, String> {
            let captures = regex.captures_from_pos(text, from).map_err(|error| error.to_string())?;
            Ok(captures
                .map(|captures| captures.iter().map(|group| group.map(|group| group.range())).collect()))
        };
        let found = groups(regex, from)?;
        match (found.as_ref().and_then(|groups| groups[0].clone()), self.longest()) {
            (Some(whole), Some(longest)) if whole.end < text.len() => groups(longest, whole.start),
            _ => Ok(found),
        }
    }

    /// Every match that does not overlap an earlier one, up to `limit` of them.
    pub(crate) fn all(&self, text: &str, limit: usize) -> Result<Vec<(Range<usize>, Groups)>, String> {
        let mut all: Vec<(Range<usize>, Groups)> = Vec::new();
        let mut from = 0;
        while all.len() < limit
            && from <= text.len()
            && let Some(groups) = self.groups(text, from)?
        {
            let whole = groups[0].clone().unwrap_or_default();
            from = whole.end
                + if whole.is_empty() {
                    text[whole.end..].chars().next().map_or(1, char::len_utf8)
                } else {
                    0
                };
            if !whole.is_empty() || all.last().is_none_or(|(last, _)| last.end != whole.start) {
                all.push((whole, groups));
            }
        }
        Ok(all)
    }

    pub(crate) fn group_names(&self) -> Vec<Option<&str>> {
        self.first.get().map_or_else(|| vec![None], |regex| regex.capture_names().collect())
    }

    fn longest(&self) -> Option<&fancy_regex::Regex> {
        self.longest.as_ref()?.get_or_init(|| build(&self.source, true).ok()).as_ref()
    }
}
