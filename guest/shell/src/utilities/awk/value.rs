//! Awk's values, and its `printf`.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::rc::Rc;

use crate::format::Conversion;
use crate::text::{decode, number_prefix};

pub(super) type Array = Rc<RefCell<indexmap::IndexMap<Rc<str>, Value>>>;

#[derive(Clone, Default)]
pub(super) enum Value {
    #[default]
    Unset,
    Number(f64),
    Text(Rc<str>),
    /// Text from the input, which compares as a number if it looks like one.
    Input(Rc<str>),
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

impl Value {
    pub(super) fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Text(text) | Self::Input(text) => number_prefix(text.trim_start()).parse().unwrap_or(0.0),
            Self::Unset | Self::Array(_) => 0.0,
        }
    }

    /// The number, for a value that counts as one.
    fn numeric(&self) -> Option<f64> {
        match self {
            Self::Text(_) => None,
            Self::Input(text) => Some(text.trim()).filter(|text| number_prefix(text) == *text)?.parse().ok(),
            other => Some(other.number()),
        }
    }

    /// `format` is for numbers that are not whole.
    pub(super) fn text(&self, format: &Self) -> Rc<str> {
        match (self, format) {
            (Self::Text(text) | Self::Input(text), _) => text.clone(),
            (Self::Number(number), _) if number.fract() == 0.0 && number.abs() < 1e18 => {
                (*number as i64).to_string().into()
            }
            (Self::Number(_), Self::Text(format) | Self::Input(format)) if !format.contains('s') => {
                sprintf(format, std::slice::from_ref(self)).into()
            }
            (Self::Number(number), _) => Conversion::default().float('g', *number).into(),
            (Self::Unset | Self::Array(_), _) => "".into(),
        }
    }

    pub(super) fn plain_text(&self) -> Rc<str> {
        self.text(&Self::Unset)
    }

    pub(super) fn is_true(&self) -> bool {
        self.numeric().map_or_else(|| !self.plain_text().is_empty(), |number| number != 0.0)
    }

    pub(super) fn compare(&self, other: &Self) -> Option<Ordering> {
        match self.numeric().zip(other.numeric()) {
            Some((ours, theirs)) => ours.partial_cmp(&theirs),
            None => Some(self.plain_text().cmp(&other.plain_text())),
        }
    }
}

pub(super) fn sprintf(format: &str, values: &[Value]) -> String {
    let (mut out, mut rest) = (String::new(), format);
    let mut values = values.iter();
    let mut next = || values.next().cloned().unwrap_or_default();
    while let Some((before, after)) = rest.split_once('%') {
        out.push_str(before);
        rest = after;
        let conversion = Conversion::parse(&mut rest, &mut || next().number() as i64);
        let mut letters = rest.trim_start_matches(['l', 'h']).chars();
        out.push_str(&match letters.next() {
            Some('s') => conversion.text(&next().plain_text()),
            Some('c') => conversion.text(&match next() {
                value if let Some(code) = value.numeric() => u8::try_from(code as u32).map_or_else(
                    |_| char::from_u32(code as u32).into_iter().collect(),
                    |byte| decode(&[byte]),
                ),
                value => value.plain_text().chars().take(1).collect(),
            }),
            Some(letter @ ('d' | 'i' | 'o' | 'u' | 'x' | 'X')) => {
                conversion.integer(letter, next().number() as i64)
            }
            Some(letter @ ('e' | 'E' | 'f' | 'F' | 'g' | 'G')) => conversion.float(letter, next().number()),
            Some('%') | None => "%".into(),
            Some(other) => format!("%{other}"),
        });
        rest = letters.as_str();
    }
    out + rest
}
