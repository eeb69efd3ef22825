//! JSON values with jq's semantics, for jaq's interpreter to run on.
//!
//! jaq's own value type differs from jq in ways that scripts would see: it prints `1.0`, reorders
//! keys on deletion, and will not assign through `null`.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};
use std::rc::Rc;

use jaq_core::box_iter::BoxIter;
use jaq_core::path::Opt;
use jaq_core::val::Range;
use jaq_core::{Error, Exn, ValR, ValT, ValX};

pub(super) type Object = crate::OrderedMap<Rc<str>, Json>;

const MAX_INDEX: usize = 1 << 29;

#[derive(Clone, Default)]
pub(super) enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    /// A number and its digits, where those of the float would differ. Computing drops them.
    Literal(Rc<(f64, String)>),
    Text(Rc<str>),
    Array(Rc<Vec<Json>>),
    Object(Rc<Object>),
}

pub(super) fn fail<T>(message: impl ToString) -> ValR<T, Json> {
    Err(Error::new(message.to_string().into()))
}

impl Json {
    pub(super) fn object(entries: impl IntoIterator<Item = (impl Into<Rc<str>>, Self)>) -> Self {
        Self::Object(Rc::new(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()))
    }

    fn rank(&self) -> usize {
        match self {
            Self::Null => 0,
            Self::Bool(_) => 1,
            Self::Number(_) | Self::Literal(_) => 2,
            Self::Text(_) => 3,
            Self::Array(_) => 4,
            Self::Object(_) => 5,
        }
    }

    pub(super) fn kind(&self) -> &'static str {
        ["null", "boolean", "number", "string", "array", "object"][self.rank()]
    }

    /// The value as jq's error messages show it.
    pub(super) fn described(&self) -> String {
        let text = self.to_string();
        let short =
            if text.len() > 14 { format!("{}...", &text[..text.floor_char_boundary(11)]) } else { text };
        format!("{} ({short})", self.kind())
    }

    pub(super) fn number(&self) -> ValR<f64, Self> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Literal(literal) => Ok(literal.0),
            _ => fail(format!("{} number required", self.described())),
        }
    }

    pub(super) fn text(&self) -> ValR<&str, Self> {
        if let Self::Text(text) = self {
            Ok(text)
        } else {
            fail(format!("{} is not a string", self.described()))
        }
    }

    pub(super) fn items(&self) -> ValR<&[Self], Self> {
        if let Self::Array(items) = self {
            Ok(items)
        } else {
            fail(format!("{} is not an array", self.described()))
        }
    }

    fn not_iterable(&self) -> Error<Self> {
        Error::new(
            format!(
                "Cannot iterate over {}",
                if self.rank() == 0 { "null (null)".into() } else { self.described() }
            )
            .into(),
        )
    }

    fn not_indexable(&self, index: &Self) -> Error<Self> {
        let index = if let Self::Text(_) = index { format!("string {index}") } else { index.kind().into() };
        Error::new(format!("Cannot index {} with {index}", self.kind()).into())
    }

    fn calculate(&self, other: &Self, verb: &str, apply: fn(f64, f64) -> f64) -> ValR<Self> {
        match (self.number(), other.number()) {
            (Ok(_), Ok(0.0)) if verb.starts_with("divided") => fail(format!(
                "{} and {} cannot be {verb} because the divisor is zero",
                self.described(),
                other.described()
            )),
            (Ok(left), Ok(right)) => Ok(apply(left, right).into()),
            _ => fail(format!("{} and {} cannot be {verb}", self.described(), other.described())),
        }
    }
}

pub(super) fn bounds(range: &Range<&Json>, length: usize) -> ValR<std::ops::Range<usize>, Json> {
    let bound = |bound: Option<&Json>, missing: usize, round: fn(f64) -> f64| match bound {
        None | Some(Json::Null) => Ok(missing),
        Some(Json::Number(at)) if at.is_nan() => Ok(missing),
        Some(bound) => bound
            .number()
            .map(|at| (round(if at < 0.0 { at + length as f64 } else { at }) as usize).min(length)),
    };
    let start = bound(range.start, 0, f64::floor)?;
    Ok(start..bound(range.end, length, f64::ceil)?.max(start))
}

impl ValT for Json {
    fn from_num(text: &str) -> ValR<Self> {
        super::number::parse(text).map_or_else(|| fail(format!("Cannot parse '{text}' as a number")), Ok)
    }

    fn from_map<I: IntoIterator<Item = (Self, Self)>>(entries: I) -> ValR<Self> {
        let entry = |(key, value): (Self, Self)| {
            if let Self::Text(key) = key { Ok((key, value)) } else { fail("Object keys must be strings") }
        };
        Ok(Self::Object(Rc::new(entries.into_iter().map(entry).collect::<Result<_, _>>()?)))
    }

    fn key_values(self) -> BoxIter<'static, ValR<(Self, Self), Self>> {
        match self {
            Self::Array(items) => {
                Box::new((0..items.len()).map(move |at| Ok((at.into(), items[at].clone()))))
            }
            Self::Object(entries) => Box::new(
                Rc::unwrap_or_clone(entries).into_iter().map(|(key, value)| Ok((Self::Text(key), value))),
            ),
            other => Box::new(std::iter::once(Err(other.not_iterable()))),
        }
    }

    fn values(self) -> Box<dyn Iterator<Item = ValR<Self>>> {
        Box::new(self.key_values().map(|entry| entry.map(|(_, value)| value)))
    }

    fn index(self, index: &Self) -> ValR<Self> {
        Ok(match (&self, index) {
            (Self::Null, Self::Null | Self::Number(_) | Self::Text(_) | Self::Object(_)) => None,
            (_, Self::Literal(literal)) => return self.index(&literal.0.into()),
            (Self::Array(_), Self::Number(at)) if at.is_nan() => None,
            (Self::Array(items), Self::Array(part)) => {
                let places = items
                    .windows(part.len().max(1))
                    .enumerate()
                    .filter(|(_, window)| window == &part.as_slice());
                Some(places.map(|(at, _)| at.into()).collect())
            }
            (Self::Object(entries), Self::Text(key)) => entries.get(key).cloned(),
            (Self::Array(items), Self::Number(at)) => {
                usize::try_from(at.floor() as i64 + if *at < 0.0 { items.len() as i64 } else { 0 })
                    .ok()
                    .and_then(|at| items.get(at).cloned())
            }
            (Self::Array(_) | Self::Text(_), Self::Object(range)) => {
                return self.range(range.get("start")..range.get("end"));
            }
            _ => return Err(self.not_indexable(index)),
        }
        .unwrap_or_default())
    }

    fn range(self, range: Range<&Self>) -> ValR<Self> {
        match &self {
            Self::Null => Ok(self),
            Self::Array(items) => Ok(items[bounds(&range, items.len())?].iter().cloned().collect()),
            Self::Text(text) => bounds(&range, text.chars().count())
                .map(|range| text.chars().skip(range.start).take(range.len()).collect::<String>().into()),
            _ => fail(format!("Cannot index {} with object", self.kind())),
        }
    }

    fn map_values<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        optional: Opt,
        change: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        match self {
            Self::Array(items) => {
                Rc::unwrap_or_clone(items).into_iter().filter_map(|item| change(item).next()).collect()
            }
            Self::Object(entries) => {
                let changed = Rc::unwrap_or_clone(entries)
                    .into_iter()
                    .filter_map(|(key, value)| Some(change(value).next()?.map(|value| (key, value))));
                Ok(Self::Object(Rc::new(changed.collect::<Result<_, _>>()?)))
            }
            other => optional.fail(other, |other| other.not_iterable().into()),
        }
    }

    fn map_index<'a, I: Iterator<Item = ValX<'a, Self>>>(
        mut self,
        index: &Self,
        optional: Opt,
        change: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        let changed = |old: Self| change(old).next().transpose();
        match (&mut self, index) {
            (_, Self::Literal(literal)) => return self.map_index(&literal.0.into(), optional, change),
            (_, Self::Object(range)) => {
                return self.map_range(range.get("start")..range.get("end"), optional, change);
            }
            (Self::Null, Self::Text(key)) => {
                return Ok(
                    changed(Self::Null)?.map_or(Self::Null, |value| Self::object([(key.clone(), value)]))
                );
            }
            (_, Self::Number(at)) if at.is_nan() => fail("Cannot set array element at NaN index")?,
            (Self::Null, Self::Number(_)) => return Self::from_iter([]).map_index(index, optional, change),
            (Self::Object(entries), Self::Text(key)) => {
                let entries = Rc::make_mut(entries);
                match changed(entries.get_mut(key).map(std::mem::take).unwrap_or_default())? {
                    Some(value) => entries.insert(key.clone(), value),
                    None => entries.shift_remove(key),
                };
            }
            (Self::Array(items), Self::Number(at)) => {
                let items = Rc::make_mut(items);
                let at = usize::try_from(*at as i64 + if *at < 0.0 { items.len() as i64 } else { 0 })
                    .or_else(|_| fail("Out of bounds negative array index"))?;
                match changed(items.get_mut(at).map(std::mem::take).unwrap_or_default())? {
                    Some(_) if at > MAX_INDEX => fail("Array index too large")?,
                    Some(value) => {
                        items.resize(items.len().max(at + 1), Self::Null);
                        items[at] = value;
                    }
                    None if at < items.len() => drop(items.remove(at)),
                    None => {}
                }
            }
            _ => return optional.fail(self, |other| other.not_indexable(index).into()),
        }
        Ok(self)
    }

    fn map_range<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        range: Range<&Self>,
        optional: Opt,
        change: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        if let Self::Null = self {
            return Ok(change(self).next().transpose()?.unwrap_or_default());
        }
        let Self::Array(items) = &self else {
            return optional.fail(self, |other| Exn::from(other.not_iterable()));
        };
        let range = bounds(&range, items.len())?;
        let middle = change(items[range.clone()].iter().cloned().collect())
            .next()
            .transpose()?
            .unwrap_or(Self::from_iter([]));
        Ok([&items[..range.start], middle.items()?, &items[range.end..]].concat().into_iter().collect())
    }

    fn as_bool(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    fn into_string(self) -> Self {
        if let Self::Text(_) = self { self } else { self.to_string().into() }
    }
}

macro_rules! conversions {
    ($($source:ty => $convert:expr,)*) => {$(
        impl From<$source> for Json {
            fn from(value: $source) -> Self {
                $convert(value)
            }
        }
    )*};
}

conversions! {
    bool => Self::Bool,
    f64 => Self::Number,
    isize => |number| Self::Number(number as f64),
    usize => |number| Self::Number(number as f64),
    &str => |text: &str| Self::Text(text.into()),
    String => |text: String| Self::Text(text.into()),
    Range<Json> => |range: Range<Json>| Self::object([("start", range.start.unwrap_or_default()), ("end", range.end.unwrap_or_default())]),
}

impl FromIterator<Self> for Json {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        Self::Array(Rc::new(items.into_iter().collect()))
    }
}

impl Ord for Json {
    fn cmp(&self, other: &Self) -> Ordering {
        let sorted = |entries: &Object| -> (Vec<_>, Vec<_>) {
            entries.clone().sorted_unstable_by(|a, _, b, _| a.cmp(b)).unzip()
        };
        self.rank().cmp(&other.rank()).then_with(|| match (self, other) {
            (Self::Bool(left), Self::Bool(right)) => left.cmp(right),
            (Self::Literal(left), Self::Literal(right))
                if let (Ok(left), Ok(right)) = (left.1.parse::<i128>(), right.1.parse::<i128>()) =>
            {
                left.cmp(&right)
            }
            (Self::Text(left), Self::Text(right)) => left.cmp(right),
            (Self::Array(left), Self::Array(right)) => left.cmp(right),
            (Self::Object(left), Self::Object(right)) => sorted(left).cmp(&sorted(right)),
            (Self::Null, _) => Ordering::Equal,
            _ => self.number().ok().zip(other.number().ok()).map_or(Ordering::Equal, |(left, right)| {
                left.partial_cmp(&right).unwrap_or(right.is_nan().cmp(&left.is_nan()))
            }),
        })
    }
}

impl PartialOrd for Json {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(left), Self::Number(right)) => left == right,
            (Self::Object(left), Self::Object(right)) => left == right,
            _ => self.cmp(other).is_eq(),
        }
    }
}

impl Eq for Json {}

impl Add for Json {
    type Output = ValR<Self>;

    fn add(mut self, other: Self) -> ValR<Self> {
        match (&mut self, &other) {
            (Self::Null, _) => return Ok(other),
            (_, Self::Null) => {}
            (Self::Text(left), Self::Text(right)) => *left = format!("{left}{right}").into(),
            (Self::Array(left), Self::Array(right)) => Rc::make_mut(left).extend_from_slice(right),
            (Self::Object(left), Self::Object(right)) => Rc::make_mut(left).extend((**right).clone()),
            _ => return self.calculate(&other, "added", f64::add),
        }
        Ok(self)
    }
}

impl Sub for Json {
    type Output = ValR<Self>;

    fn sub(self, other: Self) -> ValR<Self> {
        match (&self, &other) {
            (Self::Array(left), Self::Array(right)) => {
                Ok(left.iter().filter(|item| !right.contains(item)).cloned().collect())
            }
            _ => self.calculate(&other, "subtracted", f64::sub),
        }
    }
}

impl Mul for Json {
    type Output = ValR<Self>;

    fn mul(self, other: Self) -> ValR<Self> {
        match (&self, &other) {
            (Self::Text(text), count) | (count, Self::Text(text)) if let Ok(count) = count.number() => {
                Ok(if count >= 0.0 { text.repeat(count as usize).into() } else { Self::Null })
            }
            (Self::Object(left), Self::Object(right)) => {
                let mut merged = (**left).clone();
                for (key, value) in right.iter() {
                    let old = merged.get(key).filter(|old| old.rank() == 5 && value.rank() == 5).cloned();
                    merged.insert(key.clone(), old.map_or(Ok(value.clone()), |old| old * value.clone())?);
                }
                Ok(Self::Object(merged.into()))
            }
            _ => self.calculate(&other, "multiplied", f64::mul),
        }
    }
}

impl Div for Json {
    type Output = ValR<Self>;

    fn div(self, other: Self) -> ValR<Self> {
        match (&self, &other) {
            (Self::Text(text), Self::Text(separator)) if text.is_empty() || separator.is_empty() => {
                Ok(text.split_inclusive(|_| true).map(Self::from).collect())
            }
            (Self::Text(text), Self::Text(separator)) => {
                Ok(text.split(&**separator).map(Self::from).collect())
            }
            _ => self.calculate(&other, "divided", f64::div),
        }
    }
}

impl Rem for Json {
    type Output = ValR<Self>;

    fn rem(self, other: Self) -> ValR<Self> {
        let divisor = other.number().map_or(other, |divisor| divisor.trunc().into());
        let remainder = |left: f64, right: f64| {
            if left.is_nan() || right.is_nan() {
                f64::NAN
            } else {
                (left as i64).wrapping_rem(right as i64) as f64
            }
        };
        self.calculate(&divisor, "divided (remainder)", remainder)
    }
}

impl Neg for Json {
    type Output = ValR<Self>;

    fn neg(self) -> ValR<Self> {
        self.number()
            .map(|number| (-number).into())
            .or_else(|_| fail(format!("{} cannot be negated", self.described())))
    }
}
