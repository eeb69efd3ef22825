//! Reads JSON text, keeping each number as it was written.

use std::rc::Rc;

use super::number;
use super::value::{Json, Object};

const MAX_DEPTH: usize = 1000;

pub(super) enum Failure {
    /// More text could still make it valid.
    Unfinished,
    Invalid(&'static str),
}

pub(super) struct Parser<'a> {
    text: &'a [u8],
    pub(super) position: usize,
    /// No more text will follow.
    is_whole: bool,
    /// The members of the objects that are open, so that each is made once, at its full size.
    members: Vec<(Rc<str>, Json)>,
}

fn string_of(bytes: &[u8]) -> Rc<str> {
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        unsafe { str::from_utf8_unchecked(bytes) }.into()
    } else {
        String::from_utf8_lossy(bytes).into()
    }
}

/// The one value that a text holds.
pub(super) fn parse(text: &str) -> Result<Json, String> {
    let mut parser = Parser::new(text.as_bytes(), true);
    let problem = match (parser.next(), parser.peek()) {
        (Ok(Some(value)), None) => return Ok(value),
        (Ok(Some(_)), Some(_)) => "Unexpected extra JSON values",
        (Ok(None), _) => "Expected JSON value",
        (Err(failure), _) => failure.reason(),
    };
    Err(format!("{problem} (while parsing '{text}')"))
}

impl Failure {
    pub(super) fn reason(&self) -> &'static str {
        if let Self::Invalid(reason) = self { reason } else { "Unfinished JSON term at EOF" }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a [u8], is_whole: bool) -> Self {
        let position = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        Self { text, position, is_whole, members: Vec::new() }
    }

    /// `None` if only blanks are left.
    pub(super) fn next(&mut self) -> Result<Option<Json>, Failure> {
        self.peek().map(|_| self.value(0)).transpose()
    }

    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        while let b' ' | b'\n' | b'\t' | b'\r' = self.text.get(self.position)? {
            self.position += 1;
        }
        Some(self.text[self.position])
    }

    #[inline(always)]
    fn token(&mut self) -> Result<u8, Failure> {
        self.peek().inspect(|_| self.position += 1).ok_or(Failure::Unfinished)
    }

    /// After an item: whether another follows.
    fn goes_on(&mut self, closer: u8) -> Result<bool, Failure> {
        match self.token()? {
            b',' => Ok(true),
            byte if byte == closer => Ok(false),
            _ => Err(Failure::Invalid("Expected separator between values")),
        }
    }

    fn is_empty(&mut self, closer: u8) -> bool {
        self.peek() == Some(closer) && self.token().is_ok()
    }

    fn value(&mut self, depth: usize) -> Result<Json, Failure> {
        match self.token()? {
            _ if depth > MAX_DEPTH => Err(Failure::Invalid("Exceeds depth limit for parsing")),
            b'"' => self.string().map(Json::Text),
            b'[' => {
                let (mut items, mut is_open) = (Vec::new(), !self.is_empty(b']'));
                while is_open {
                    items.push(self.value(depth + 1)?);
                    is_open = self.goes_on(b']')?;
                }
                Ok(Json::Array(items.into()))
            }
            b'{' => {
                let (first, mut is_open) = (self.members.len(), !self.is_empty(b'}'));
                while is_open {
                    let key = if self.token()? == b'"' {
                        self.string()?
                    } else {
                        Err(Failure::Invalid("Object keys must be strings"))?
                    };
                    if self.token()? != b':' {
                        return Err(Failure::Invalid("Objects must consist of key:value pairs"));
                    }
                    let value = self.value(depth + 1)?;
                    self.members.push((key, value));
                    is_open = self.goes_on(b'}')?;
                }
                Ok(Json::Object(self.members.drain(first..).collect::<Object>().into()))
            }
            _ => self.word(self.position - 1),
        }
    }

    fn word(&mut self, start: usize) -> Result<Json, Failure> {
        let is_end = |byte: &u8| !(byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-'));
        let rest = &self.text[start..];
        let length = rest
            .iter()
            .position(is_end)
            .or(self.is_whole.then_some(rest.len()))
            .ok_or(Failure::Unfinished)?;
        self.position = start + length;
        match &rest[..length] {
            b"null" => Ok(Json::Null),
            b"true" => Ok(true.into()),
            b"false" => Ok(false.into()),
            word => {
                str::from_utf8(word).ok().and_then(number::parse).ok_or(Failure::Invalid("Invalid literal"))
            }
        }
    }

    /// Its opening quote has been taken.
    fn string(&mut self) -> Result<Rc<str>, Failure> {
        let mut unescaped = Vec::new();
        loop {
            let rest = &self.text[self.position..];
            let length = memchr::memchr2(b'"', b'\\', rest).ok_or(Failure::Unfinished)?;
            self.position += length + 1;
            if rest[length] == b'"' && unescaped.is_empty() {
                return Ok(string_of(&rest[..length]));
            }
            unescaped.extend_from_slice(&rest[..length]);
            if rest[length] == b'"' {
                return Ok(string_of(&unescaped));
            }
            unescaped.extend_from_slice(self.escape()?.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8], Failure> {
        self.text
            .get(self.position..self.position + count)
            .inspect(|_| self.position += count)
            .ok_or(Failure::Unfinished)
    }

    fn escape(&mut self) -> Result<char, Failure> {
        const INVALID: Failure = Failure::Invalid("Invalid escape");
        let unit = |digits| {
            str::from_utf8(digits).ok().and_then(|digits| u16::from_str_radix(digits, 16).ok()).ok_or(INVALID)
        };
        match char::from(self.take(1)?[0]) {
            letter @ ('"' | '\\' | '/') => Ok(letter),
            letter @ ('b' | 'f' | 'n' | 'r' | 't') => crate::text::control(letter).ok_or(INVALID),
            'u' => {
                let first = unit(self.take(4)?)?;
                let is_pair =
                    (0xd800..0xdc00).contains(&first) && self.text[self.position..].starts_with(b"\\u");
                let second = if is_pair { unit(&self.take(6)?[2..])? } else { 0 };
                Ok(char::decode_utf16([first, second])
                    .next()
                    .and_then(Result::ok)
                    .unwrap_or(char::REPLACEMENT_CHARACTER))
            }
            _ => Err(INVALID),
        }
    }
}
