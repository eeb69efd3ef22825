//! Awk's strings. A record, a field or a `substr` is a view of a larger one, and costs no copy.

use std::cell::Cell;
use std::ops::{Deref, Range};
use std::rc::Rc;

/// A view may keep this many bytes alive that are not its own, once it is stored in an array.
const MAX_SLACK: usize = 64;

#[derive(Default)]
struct Buffer {
    text: String,
    is_ascii: bool,
    /// For the view last counted: its start, its end, and how many characters it has.
    counted: Cell<(usize, usize, usize)>,
    /// For the view last indexed: its start, a count of characters, and the offset after them.
    cursor: Cell<(usize, usize, usize)>,
}

#[derive(Clone)]
pub(super) struct Text {
    buffer: Rc<Buffer>,
    start: usize,
    end: usize,
}

thread_local!(static EMPTY: Text = String::new().into());

impl Default for Text {
    fn default() -> Self {
        EMPTY.with(Self::clone)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        let (end, is_ascii) = (text.len(), text.is_ascii());
        Self { buffer: Rc::new(Buffer { text, is_ascii, ..Buffer::default() }), start: 0, end }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Deref for Text {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        // SAFETY: `slice` checks every range, and a buffer only grows.
        unsafe { self.buffer.text.get_unchecked(self.start..self.end) }
    }
}

impl Text {
    #[inline(always)]
    pub(super) fn slice(&self, range: Range<usize>) -> Self {
        let is_inside = range.start <= range.end && range.end <= self.len();
        assert!(is_inside && (self.buffer.is_ascii || self.get(range.clone()).is_some()));
        Self { buffer: self.buffer.clone(), start: self.start + range.start, end: self.start + range.end }
    }

    /// The same text, without holding on to much else.
    pub(super) fn compacted(self) -> Self {
        if self.buffer.text.len() > self.len() + MAX_SLACK { (*self).into() } else { self }
    }

    /// The bytes to write.
    #[inline(always)]
    pub(super) fn encoded(&self) -> std::borrow::Cow<'_, [u8]> {
        if self.buffer.is_ascii { self.as_bytes().into() } else { crate::text::encode(self) }
    }

    /// Works in place if nothing else shares the text, so that building a long one is not quadratic.
    pub(super) fn append(&mut self, more: &str) {
        match Rc::get_mut(&mut self.buffer).filter(|buffer| self.start == 0 && self.end == buffer.text.len())
        {
            Some(buffer) => {
                buffer.text.push_str(more);
                buffer.is_ascii &= more.is_ascii();
                self.end = buffer.text.len();
            }
            None => *self = [&**self, more].concat().into(),
        }
    }

    pub(super) fn character_count(&self) -> usize {
        if self.buffer.is_ascii {
            return self.len();
        }
        let (start, end, _) = self.buffer.counted.get();
        if (start, end) != (self.start, self.end) {
            self.buffer.counted.set((self.start, self.end, self.chars().count()));
        }
        self.buffer.counted.get().2
    }

    /// At most `count` characters, from the one at `first`.
    pub(super) fn characters(&self, first: usize, count: usize) -> Self {
        let start = self.offset_of(first);
        let rest = &self[start..];
        let length = match count {
            _ if self.buffer.is_ascii || count >= rest.len() => count.min(rest.len()),
            _ => rest.char_indices().nth(count).map_or(rest.len(), |(at, _)| at),
        };
        self.slice(start..start + length)
    }

    /// Goes from the last answer, since loops ask for one character after another.
    fn offset_of(&self, index: usize) -> usize {
        if self.buffer.is_ascii {
            return index.min(self.len());
        }
        let is_ours = |(start, _, offset): &(_, _, usize)| *start == self.start && *offset <= self.len();
        let (_, known, from) = Some(self.buffer.cursor.get()).filter(is_ours).unwrap_or_default();
        let found = match index.checked_sub(known) {
            Some(ahead) => self[from..].char_indices().nth(ahead).map(|(at, _)| from + at),
            None => self[..from].char_indices().nth_back(known - index - 1).map(|(at, _)| at),
        };
        found.inspect(|offset| self.buffer.cursor.set((self.start, index, *offset))).unwrap_or(self.len())
    }
}
