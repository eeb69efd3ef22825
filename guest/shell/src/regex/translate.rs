//! Rewrites POSIX regular expressions in Perl's syntax.

use std::str::Chars;

use crate::text::{Locale, control};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    Fixed,
    Basic,
    Extended,
    Perl,
    /// As the two above, where `\t` is a tab.
    Sed {
        is_extended: bool,
    },
    /// As sed's extended, where `\b` and `\1` are characters too, and a backslash quotes in brackets.
    Awk,
}

pub(crate) fn escape(text: &str) -> String {
    crate::text::backslash(text, "\\.+*?()|[]{}^$")
}

/// The result is for text that has been decoded in `locale`.
pub(crate) fn translate(pattern: &str, syntax: Syntax, locale: Locale) -> Result<String, String> {
    let translated = match syntax {
        Syntax::Fixed => escape(pattern),
        Syntax::Perl if locale == Locale::Bytes => with_raw_bytes(pattern),
        Syntax::Perl => pattern.into(),
        _ => from_posix(pattern, syntax)?,
    };
    Ok(locale.recode(&translated).into())
}

/// Has Perl's `\x80` and `\x{80}` mean that byte, and not the character of that number.
fn with_raw_bytes(pattern: &str) -> String {
    let (mut out, mut rest) = (String::new(), pattern.chars());
    while let Some(character) = rest.next() {
        let number = rest.as_str().strip_prefix('x').filter(|_| character == '\\').and_then(|text| {
            text.strip_prefix('{').map_or_else(|| text.split_at_checked(2), |braced| braced.split_once('}'))
        });
        if let Some((digits, after)) = number
            && let Ok(byte @ 0x80..) = u8::from_str_radix(digits, 16)
        {
            out.push(Locale::Bytes.character(byte.into()));
            rest = after.chars();
        } else {
            out.push(character);
            out.extend((character == '\\').then(|| rest.next()).flatten());
        }
    }
    out
}

/// The character that a backslash and `letter` stand for in this syntax, if any.
fn escaped_in(syntax: Syntax, letter: char, rest: &mut Chars) -> Option<char> {
    match (syntax, letter) {
        (Syntax::Awk, 'b') => control(letter),
        (Syntax::Awk, '0'..='7') => {
            let digits = rest.clone().take(2).map_while(|digit| digit.to_digit(8));
            let value = digits
                .inspect(|_| _ = rest.next())
                .fold(letter.to_digit(8)?, |value, digit| value * 8 + digit);
            Some(Locale::Bytes.character(value))
        }
        (Syntax::Awk, 'o') => None,
        (Syntax::Awk | Syntax::Sed { .. }, _) => escaped_character(letter, rest),
        _ => None,
    }
}

fn from_posix(pattern: &str, syntax: Syntax) -> Result<String, String> {
    let basic = matches!(syntax, Syntax::Basic | Syntax::Sed { is_extended: false });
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
            '[' if operator => bracket(&mut rest, syntax, &mut out).ok_or("unmatched [")?,
            _ if escaped && let Some(meant) = escaped_in(syntax, character, &mut rest) => {
                out.push_str(&escape(meant.encode_utf8(&mut [0; 4])))
            }
            '1'..='9' | 'w' | 'W' | 's' | 'S' | 'b' | 'B' | '<' | '>' if escaped => {
                out.extend(['\\', character])
            }
            'y' if escaped && syntax == Syntax::Awk => out.push_str("\\b"),
            '`' if escaped => out.push_str("\\A"),
            '\'' if escaped => out.push_str("\\z"),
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

fn bracket(rest: &mut Chars, syntax: Syntax, out: &mut String) -> Option<()> {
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
        if character == '\\' {
            let mut ahead = rest.clone();
            let letter = ahead.next()?;
            if let Some(meant) =
                escaped_in(syntax, letter, &mut ahead).or((syntax == Syntax::Awk).then_some(letter))
            {
                (character, *rest) = (meant, ahead);
            }
        }
        if character.is_ascii() {
            out.push_str(&format!("\\x{:02x}", character as u32))
        } else {
            out.push(character)
        }
    }
    out.extend(rest.next());
    Some(())
}
