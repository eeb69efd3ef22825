//! Bytes as text, without loss.
//!
//! The shell works on `String`s. A byte that is not part of valid UTF-8 is carried as a private-use
//! character and turned back on the way out, so `encode(decode(bytes))` is always `bytes`.

use std::borrow::Cow;
use std::fmt::Write;

const RAW_BYTES: u32 = 0x10_FE00;
/// How the UTF-8 of every stand-in character starts.
const RAW_LEAD: u8 = 0xF4;

fn raw_byte(character: char) -> Option<u8> {
    u8::try_from((character as u32).checked_sub(RAW_BYTES)?).ok()
}

fn stand_in(byte: &u8) -> Option<char> {
    char::from_u32(RAW_BYTES + u32::from(*byte))
}

/// What the characters of a text are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Locale {
    Utf8,
    /// As under `LC_ALL=C`. Every byte beyond ASCII has a stand-in.
    Bytes,
}

impl Locale {
    /// `variable` looks one up in the environment.
    pub(crate) fn of<'a>(variable: impl Fn(&str) -> Option<&'a str>) -> Self {
        let name =
            ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(variable).find(|name| !name.is_empty());
        if matches!(name, Some("C" | "POSIX")) { Self::Bytes } else { Self::Utf8 }
    }

    pub(crate) fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        if bytes.is_ascii() {
            // SAFETY: ASCII is UTF-8.
            return unsafe { str::from_utf8_unchecked(bytes) }.into();
        }
        match self {
            Self::Bytes => bytes.iter().map(|byte| self.character((*byte).into())).collect(),
            Self::Utf8
                if memchr::memchr(RAW_LEAD, bytes).is_none()
                    && let Ok(text) = str::from_utf8(bytes) =>
            {
                text.into()
            }
            Self::Utf8 => with_stand_ins(bytes).into(),
        }
    }

    /// The same bytes, as this locale reads them.
    pub(crate) fn recode(self, text: &str) -> Cow<'_, str> {
        if text.is_ascii() { text.into() } else { self.decode(&encode(text)).into_owned().into() }
    }

    /// The character of this number, or else its lowest byte.
    pub(crate) fn character(self, code: u32) -> char {
        let (known, byte) = (char::from_u32(code).filter(|_| self == Self::Utf8), code as u8);
        known.or(stand_in(&byte).filter(|_| !byte.is_ascii())).unwrap_or(byte.into())
    }
}

/// How many bytes at the end may be a character whose rest is still to come.
pub(crate) fn unfinished_length(bytes: &[u8]) -> usize {
    let last_start = (1..).zip(bytes.iter().rev().take(3)).find(|(_, byte)| **byte & 0xc0 != 0x80);
    last_start.filter(|(length, byte)| byte.leading_ones() as usize > *length).map_or(0, |(length, _)| length)
}

pub(crate) fn decode(bytes: &[u8]) -> String {
    Locale::Utf8.decode(bytes).into()
}

fn with_stand_ins(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match raw_byte(character) {
                Some(_) => text.extend(character.to_string().as_bytes().iter().filter_map(stand_in)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(stand_in));
    }
    text
}

pub(crate) fn encode(text: &str) -> Cow<'_, [u8]> {
    if text.is_ascii() || memchr::memchr(RAW_LEAD, text.as_bytes()).is_none() {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match raw_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    Cow::Owned(bytes)
}

/// Whether `character` stands for a byte that was not valid UTF-8.
pub(crate) fn is_raw(character: char) -> bool {
    raw_byte(character).is_some()
}

pub(crate) fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

/// The length of the variable name that `text` starts with.
pub(crate) fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|b| b.is_ascii_alphanumeric() || *b == b'_').count()
}

/// The decimal number that `text` starts with, as C's `strtod` reads it.
pub(crate) fn number_prefix(text: &str) -> &str {
    let bytes = text.as_bytes();
    let digits = |from: usize| from + bytes[from..].iter().take_while(|b| b.is_ascii_digit()).count();
    let signed = |from: usize| from + usize::from(matches!(bytes.get(from), Some(b'+' | b'-')));
    let mut end = digits(signed(0));
    if bytes.get(end) == Some(&b'.') {
        end = digits(end + 1);
    }
    if !bytes[..end].iter().any(u8::is_ascii_digit) {
        return "";
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) && digits(signed(end + 1)) > signed(end + 1) {
        end = digits(signed(end + 1));
    }
    &text[..end]
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

/// The dialects of backslash escapes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Escapes {
    /// `echo -e`: octal needs a leading zero, and `\c` ends the output.
    Echo,
    /// The argument of printf's `%b`: as `Echo`, with the zero optional.
    Argument,
    /// A printf format.
    Format,
    /// `$'...'`, where `\c` makes a control character.
    Ansi,
}

/// Expands backslash escapes. The flag says that `\c` cut the text short.
pub(crate) fn unescape(text: &str, dialect: Escapes) -> (Vec<u8>, bool) {
    let bytes = encode(text);
    let echo = matches!(dialect, Escapes::Echo | Escapes::Argument);
    let mut out = Vec::with_capacity(bytes.len());
    let mut at = 0;
    let number = |at: &mut usize, radix: u32, most: usize| {
        let digits = bytes[*at..].iter().take(most).map_while(|b| char::from(*b).to_digit(radix));
        digits.inspect(|_| *at += 1).reduce(|sum, digit| sum.wrapping_mul(radix) + digit)
    };
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        let Some(&code) = bytes.get(at).filter(|_| byte == b'\\') else {
            out.push(byte);
            continue;
        };
        at += 1;
        match code {
            b'c' if echo => return (out, true),
            b'c' if dialect == Escapes::Ansi && at < bytes.len() => {
                out.push(bytes[at] & 0x1f);
                at += 1;
            }
            b'0' if echo => out.push(number(&mut at, 8, 3).unwrap_or(0) as u8),
            b'0'..=b'7' if dialect != Escapes::Echo => {
                at -= 1;
                out.push(number(&mut at, 8, 3).unwrap_or(0) as u8);
            }
            b'x' => match number(&mut at, 16, 2) {
                Some(value) => out.push(value as u8),
                None => out.extend(b"\\x"),
            },
            b'u' | b'U' => {
                match number(&mut at, 16, if code == b'u' { 4 } else { 8 }).and_then(char::from_u32) {
                    Some(character) => out.extend(character.to_string().bytes()),
                    None => out.extend([b'\\', code]),
                }
            }
            b'\'' | b'"' | b'?' if !echo => out.push(code),
            b'\\' => out.push(code),
            b'e' | b'E' => out.push(0x1b),
            _ => match control(char::from(code)) {
                Some(character) => out.push(character as u8),
                None => out.extend([b'\\', code]),
            },
        }
    }
    (out, false)
}

const CONTROLS: [(char, char); 7] =
    [('a', '\x07'), ('b', '\x08'), ('f', '\x0c'), ('n', '\n'), ('r', '\r'), ('t', '\t'), ('v', '\x0b')];

/// The character that C writes as a backslash and `letter`.
pub(crate) fn control(letter: char) -> Option<char> {
    CONTROLS.iter().find(|pair| pair.0 == letter).map(|pair| pair.1)
}

/// The inverse of [`control`].
pub(crate) fn control_letter(character: char) -> Option<char> {
    CONTROLS.iter().find(|pair| pair.1 == character).map(|pair| pair.0)
}

/// `$'...'`, when the text holds something unprintable.
fn ansi_quote(text: &str) -> Option<String> {
    let unprintable = |c: char| c.is_ascii_control() || is_raw(c);
    if !text.contains(unprintable) {
        return None;
    }
    let body = text.chars().map(|c| match (c, control_letter(c)) {
        (_, Some(letter)) => format!("\\{letter}"),
        ('\x1b', _) => "\\E".into(),
        ('\\' | '\'', _) => format!("\\{c}"),
        _ if unprintable(c) => format!("\\{:03o}", c as u32 & 0xff),
        _ => c.into(),
    });
    Some(format!("$'{}'", body.collect::<String>()))
}

pub(crate) fn backslash(text: &str, special: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if special.contains(character) {
            out.push('\\');
        }
        out.push(character);
    }
    out
}

const SPECIAL: &str = " !\"$&'()*,;<>?[\\]^`{|}";

/// As `printf %q` quotes.
pub(crate) fn backslash_quote(text: &str) -> String {
    match ansi_quote(text) {
        Some(quoted) => quoted,
        None if text.is_empty() => "''".into(),
        None if text.starts_with(['#', '~']) => format!("\\{}", backslash(text, SPECIAL)),
        None => backslash(text, SPECIAL),
    }
}

/// As `${name@Q}` quotes.
pub(crate) fn single_quote(text: &str) -> String {
    ansi_quote(text).unwrap_or_else(|| literal_quote(text))
}

/// In single quotes, whatever it holds.
pub(crate) fn literal_quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', "'\\''"))
}

/// As `declare -p` quotes.
pub(crate) fn double_quote(text: &str) -> String {
    ansi_quote(text).unwrap_or_else(|| format!("\"{}\"", backslash(text, "\"$\\`")))
}

pub(crate) fn needs_quotes(text: &str) -> bool {
    text.is_empty() || text.contains(|c: char| c != ',' && SPECIAL.contains(c) || c.is_ascii_control())
}

/// As `set -x` quotes.
pub(crate) fn quote_if_needed(text: &str) -> String {
    if needs_quotes(text) { single_quote(text) } else { text.into() }
}
