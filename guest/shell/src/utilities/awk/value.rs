//! Awk's values and arrays.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::text::Text;
use crate::text::number_prefix;

pub(super) type Array = Rc<RefCell<Table>>;

#[derive(Clone, Default)]
pub(super) enum Value {
    #[default]
    Unset,
    Number(f64),
    Text(Text),
    /// Text from the input, which compares as a number if it looks like one.
    Input(Text),
    Array(Array),
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Number(truth.into())
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

/// A text of up to 15 digits and a point, for which one division rounds as `strtod` does.
#[inline(always)]
fn short_decimal(text: &str) -> Option<f64> {
    let (mut digits, mut divisor, mut step) = (0_u64, 1_u64, 1);
    if text.len() > 15 || !text.as_bytes().last()?.is_ascii_digit() {
        return None;
    }
    for byte in text.bytes() {
        match byte {
            b'0'..=b'9' => (digits, divisor) = (digits * 10 + u64::from(byte - b'0'), divisor * step),
            b'.' if step == 1 => step = 10,
            _ => return None,
        }
    }
    Some(digits as i64 as f64 / divisor as i64 as f64)
}

/// The number that the whole of a text is, but for blanks.
fn whole_number(text: &str) -> Option<f64> {
    if text.as_bytes().first().is_none_or(|first| *first > b'9') {
        return None;
    }
    short_decimal(text).or_else(|| {
        let text = text.trim_ascii();
        let is_named = text.len() == 4 && text.starts_with(['+', '-']);
        text.parse().ok().filter(|_| is_named || number_prefix(text) == text)
    })
}

/// The number that a text starts with.
pub(super) fn leading_number(text: &str) -> f64 {
    whole_number(text).unwrap_or_else(|| number_prefix(text.trim_ascii_start()).parse().unwrap_or(0.0))
}

impl Value {
    #[inline(always)]
    pub(super) fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Text(text) | Self::Input(text) => leading_number(text),
            Self::Unset | Self::Array(_) => 0.0,
        }
    }

    /// The number, for a value that counts as one.
    #[inline(always)]
    pub(super) fn numeric(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(_) => None,
            Self::Input(text) => whole_number(text),
            Self::Unset | Self::Array(_) => Some(0.0),
        }
    }

    pub(super) fn is_true(&self) -> bool {
        match (self.numeric(), self) {
            (None, Self::Text(text) | Self::Input(text)) => !text.is_empty(),
            (number, _) => number != Some(0.0),
        }
    }

    pub(super) fn compacted(self) -> Self {
        match self {
            Self::Text(text) => Self::Text(text.compacted()),
            Self::Input(text) => Self::Input(text.compacted()),
            other => other,
        }
    }
}

/// A subscript. Each has one form, so `1` and `"1"` are the same.
#[derive(Clone)]
pub(super) enum Key {
    /// Of at most nine digits.
    Whole(i32),
    Text(Text),
}

impl Key {
    #[inline(always)]
    pub(super) fn of_number(number: f64) -> Option<Self> {
        (number.abs() < 1e9 && number.trunc() == number).then_some(Self::Whole(number as i32))
    }

    pub(super) fn of_text(text: Text) -> Self {
        let digits = text.as_bytes().strip_prefix(b"-").unwrap_or(text.as_bytes());
        match digits {
            [b'0'] if text.len() == 1 => Self::Whole(0),
            [b'1'..=b'9', rest @ ..]
                if rest.len() < 9
                    && let Ok(whole) = text.parse() =>
            {
                Self::Whole(whole)
            }
            _ => Self::Text(text),
        }
    }

    /// As a loop over the array sees it, which is always as text.
    pub(super) fn into_value(self) -> Value {
        match self {
            Self::Whole(whole) => whole.to_string().into(),
            Self::Text(text) => Value::Text(text),
        }
    }
}

impl From<usize> for Key {
    fn from(index: usize) -> Self {
        Self::Whole(index as i32)
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        Self::of_text(text.into())
    }
}

impl PartialEq for Key {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Whole(ours), Self::Whole(theirs)) => ours == theirs,
            (Self::Text(ours), Self::Text(theirs)) => **ours == **theirs,
            _ => false,
        }
    }
}

impl Eq for Key {}

impl Hash for Key {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self {
            Self::Whole(whole) => hasher.write_i32(*whole),
            Self::Text(text) => hasher.write(text.as_bytes()),
        }
    }
}

#[derive(Default)]
pub(super) struct Table(pub(super) crate::OrderedMap<Key, Value>);

impl Table {
    /// Naming an element creates it.
    pub(super) fn element(&mut self, key: &Key) -> &mut Value {
        let at = self.0.get_index_of(key).unwrap_or_else(|| {
            let key =
                if let Key::Text(text) = key { Key::Text(text.clone().compacted()) } else { key.clone() };
            self.0.insert_full(key, Value::Unset).0
        });
        &mut self.0[at]
    }

    /// Makes it hold these, from index 1 on.
    pub(super) fn fill(&mut self, items: impl IntoIterator<Item = Value>) {
        self.0.clear();
        for (index, item) in (1_usize..).zip(items) {
            self.0.insert(index.into(), item);
        }
    }
}
