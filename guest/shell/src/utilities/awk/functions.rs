//! Awk's built-in functions.

use super::syntax::Expression;
use super::value::{Value, leading_number};
use super::{Machine, Run};
use crate::system::clock;

/// gawk's bit functions work on this many bits, which a float holds exactly.
const BITS: u64 = (1 << 53) - 1;
const DEFAULT_TIME_FORMAT: &str = "%a %b %e %H:%M:%S %Z %Y";

macro_rules! builtins {
    ($($name:literal $variant:ident $counts:expr,)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub(super) enum Builtin { $($variant,)* }

        impl Builtin {
            /// Also gives how many arguments it takes.
            pub(super) fn named(name: &str) -> Option<(Self, std::ops::RangeInclusive<usize>)> {
                match name {
                    $($name => Some((Self::$variant, $counts)),)*
                    _ => None,
                }
            }
        }
    };
}

builtins! {
    "length" Length 0..=1, "substr" Substr 2..=3, "index" Index 2..=2, "sprintf" Sprintf 1..=usize::MAX,
    "tolower" ToLower 1..=1, "toupper" ToUpper 1..=1, "strtonum" StrToNum 1..=1,
    "split" Split 2..=4, "patsplit" PatSplit 2..=4, "match" Match 2..=3,
    "sub" Sub 2..=3, "gsub" Gsub 2..=3, "gensub" Gensub 3..=4,
    "asort" Asort 1..=3, "asorti" Asorti 1..=3, "isarray" IsArray 1..=1, "typeof" TypeOf 1..=1,
    "int" Int 1..=1, "sqrt" Sqrt 1..=1, "exp" Exp 1..=1, "log" Log 1..=1,
    "sin" Sin 1..=1, "cos" Cos 1..=1, "atan2" Atan2 2..=2, "rand" Rand 0..=0, "srand" Srand 0..=1,
    "and" And 2..=usize::MAX, "or" Or 2..=usize::MAX, "xor" Xor 2..=usize::MAX,
    "compl" Compl 1..=1, "lshift" Lshift 2..=2, "rshift" Rshift 2..=2,
    "system" System 1..=1, "close" Close 1..=1, "fflush" Fflush 0..=1,
    "systime" Systime 0..=0, "strftime" Strftime 0..=3, "mktime" Mktime 1..=2,
}

/// A number as a program spells it, where `0x` means hexadecimal and `0` octal.
pub(super) fn literal_number(text: &str) -> f64 {
    let in_radix = |digits: &str, radix: u32| {
        digits
            .chars()
            .map_while(|c| c.to_digit(radix))
            .fold(0.0, |sum, digit| sum * f64::from(radix) + f64::from(digit))
    };
    match text.trim_ascii_start().strip_prefix('0') {
        Some(rest) if rest.starts_with(['x', 'X']) => in_radix(&rest[1..], 16),
        Some(rest) if !rest.contains(['8', '9', '.', 'e', 'E']) => in_radix(rest, 8),
        _ => leading_number(text),
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

impl Machine<'_, '_> {
    /// The parser has checked the number of arguments.
    pub(super) fn builtin(&mut self, builtin: Builtin, arguments: &[Expression]) -> Run<Value> {
        use Builtin::*;
        Ok(match (builtin, arguments) {
            (Length, []) => self.line().character_count().into(),
            (Length, [subject]) => match self.argument(subject)? {
                Value::Array(array) => array.borrow().0.len().into(),
                other => self.text(other).character_count().into(),
            },
            (Substr, [text, start, length @ ..]) => {
                let (text, first) = (self.string(text)?, (self.number(start)? as usize).max(1) - 1);
                let count = length.first().map_or(Ok(f64::INFINITY), |length| self.number(length))?;
                Value::Text(text.characters(first, count as usize))
            }
            (Index, [text, wanted]) => {
                let (mut text, mut wanted) = (self.string(text)?, self.string(wanted)?);
                if self.ignores_case {
                    (text, wanted) = (text.to_lowercase().into(), wanted.to_lowercase().into());
                }
                let found = memchr::memmem::find(text.as_bytes(), wanted.as_bytes());
                found.map_or(0, |at| text.slice(0..at).character_count() + 1).into()
            }
            (Sprintf, [format, values @ ..]) => {
                let (format, values) = (self.string(format)?, self.values(values)?);
                self.sprintf(&format, &values)?.into()
            }
            (ToLower, [text]) => self.string(text)?.to_lowercase().into(),
            (ToUpper, [text]) => self.string(text)?.to_uppercase().into(),
            (Int, [number]) => Value::Number(self.number(number)?.trunc()),
            (Split | PatSplit, [text, array, rest @ ..]) => {
                self.split(builtin == PatSplit, text, array, rest)?
            }
            (Match, [text, regex, array @ ..]) => self.find_match(text, regex, array.first())?,
            (Sub | Gsub, [regex, replacement, target @ ..]) => self.substitute(
                if builtin == Sub { 1 } else { usize::MAX },
                regex,
                replacement,
                target.first(),
            )?,
            (Gensub, _) if let Some((first, target)) = arguments.split_first_chunk() => {
                self.gensub(first, target.first())?
            }
            (Asort | Asorti, [source, rest @ ..]) => self.sort_array(builtin == Asorti, source, rest)?,
            (IsArray, [subject]) => matches!(self.argument(subject)?, Value::Array(_)).into(),
            (TypeOf, [subject]) => String::from(match self.argument(subject)? {
                Value::Unset => "untyped",
                Value::Number(_) => "number",
                Value::Array(_) => "array",
                text if text.numeric().is_some() => "strnum",
                _ => "string",
            })
            .into(),
            _ => self.values(arguments).and_then(|values| self.of_values(builtin, &values))?,
        })
    }

    fn of_values(&mut self, builtin: Builtin, values: &[Value]) -> Run<Value> {
        use Builtin::*;
        let number = |at: usize| values.get(at).map_or(0.0, Value::number);
        let text = self.text(
            values
                .first()
                .filter(|_| !matches!(builtin, Sqrt | Exp | Log | Sin | Cos))
                .cloned()
                .unwrap_or_default(),
        );
        let zone = |is_utc: usize| {
            clock::zone(
                self.call.shell.exported("TZ").filter(|_| !values.get(is_utc).is_some_and(Value::is_true)),
            )
        };
        Ok(Value::Number(match builtin {
            Sqrt => number(0).sqrt(),
            Exp => number(0).exp(),
            Log => number(0).ln(),
            Sin => number(0).sin(),
            Cos => number(0).cos(),
            Atan2 => number(0).atan2(number(1)),
            StrToNum if let [Value::Number(number)] = values => *number,
            StrToNum => literal_number(&text),
            Rand => {
                let state = &mut self.random_state;
                *state =
                    state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
                // Mixed again, so that near seeds do not start with near numbers.
                ((*state ^ (*state >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 11) as f64
                    / (BITS + 1) as f64
            }
            Srand => {
                let seed = if values.is_empty() { now() as f64 } else { number(0).trunc() };
                self.random_state = seed as i64 as u64;
                std::mem::replace(&mut self.seed, seed)
            }
            System => self.run_command(&text, None)?.into(),
            Close => self.close(&text)?.into(),
            Fflush => self.flush_files().and_then(|()| Ok(self.call.send()?)).map(|()| 0.0)?,
            Systime => now() as f64,
            Strftime => {
                let time =
                    clock::at_second(if values.len() > 1 { number(1) as i64 } else { now() }, zone(2))?;
                return Ok(clock::format(
                    &time,
                    if values.is_empty() { DEFAULT_TIME_FORMAT } else { &text },
                )?
                .into());
            }
            Mktime => {
                let parts: Vec<i64> = text.split_whitespace().map_while(|part| part.parse().ok()).collect();
                parts.first_chunk().and_then(|parts| clock::second_of(*parts, zone(1))).unwrap_or(-1) as f64
            }
            _ => of_bits(builtin, values)? as f64,
        }))
    }
}

fn of_bits(builtin: Builtin, values: &[Value]) -> Run<u64> {
    if values.iter().any(|value| value.number() < 0.0) {
        return Err("negative values are not allowed in bit operations".into());
    }
    let combine = |left: u64, right: u64| match builtin {
        Builtin::And => left & right,
        Builtin::Or => left | right,
        Builtin::Lshift => left.unbounded_shl(right as u32),
        Builtin::Rshift => left.unbounded_shr(right as u32),
        _ => left ^ right,
    };
    let result = values.iter().map(|value| value.number() as u64).reduce(combine).unwrap_or(0);
    Ok(if builtin == Builtin::Compl { !result & BITS } else { result })
}
