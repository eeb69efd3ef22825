//! Awk's `printf`, and how numbers become text.

use super::text::Text;
use super::value::Value;
use super::{Machine, Run, Special};
use crate::format::Conversion;

/// Below this, a whole number fits an `i64`.
const LARGEST_SMALL: f64 = 9e18;

impl Machine<'_, '_> {
    #[inline(always)]
    pub(super) fn text(&self, value: Value) -> Text {
        match value {
            Value::Text(text) | Value::Input(text) => text,
            Value::Number(number) => self.number_text(number, Special::Convfmt).into(),
            Value::Unset | Value::Array(_) => Text::default(),
        }
    }

    /// The variable `format` is for numbers that are not whole.
    pub(super) fn number_text(&self, number: f64, format: Special) -> String {
        match &self.variables[format as usize] {
            _ if !number.is_finite() => name_of(number),
            _ if number.trunc() == number => whole_text(number),
            Value::Text(format) | Value::Input(format)
                if !format.contains('s')
                    && let Ok(text) = self.sprintf(format, &[Value::Number(number)]) =>
            {
                text
            }
            _ => Conversion::default().float('g', number),
        }
    }

    pub(super) fn sprintf(&self, format: &str, values: &[Value]) -> Run<String> {
        let (mut out, mut rest) = (String::with_capacity(format.len() + 32), format);
        let mut values = values.iter();
        while let Some(at) = rest.bytes().position(|byte| byte == b'%') {
            out.push_str(&rest[..at]);
            let written = &rest[at..];
            rest = &written[1..];
            let conversion =
                Conversion::parse(&mut rest, &mut || values.next().map_or(0.0, Value::number) as i64);
            let mut letters = rest.trim_start_matches(['l', 'h', 'L']).chars();
            match letters.next() {
                Some('%') => out.push('%'),
                Some('$' | 'a' | 'A') => {
                    return Err(format!("the format '{format}' is not supported in this sandbox").into());
                }
                Some(
                    letter @ ('s' | 'c' | 'd' | 'i' | 'o' | 'u' | 'x' | 'X' | 'e' | 'E' | 'f' | 'F' | 'g'
                    | 'G'),
                ) => {
                    let value = values.next().ok_or("not enough arguments to satisfy format string")?;
                    self.convert(conversion, letter, value, &mut out);
                }
                _ => out.push_str(&written[..written.len() - letters.as_str().len()]),
            }
            rest = letters.as_str();
        }
        Ok(out + rest)
    }

    fn convert(&self, conversion: Conversion, letter: char, value: &Value, out: &mut String) {
        if letter == 's' {
            return conversion.push_text(out, &self.text(value.clone()));
        }
        let (number, whole) = (value.number(), Conversion { precision: None, ..conversion });
        out.push_str(&match letter {
            'c' => whole.text(&self.character(value)),
            _ if !number.is_finite() => whole.text(&name_of(number)),
            'd' | 'i' if number.abs() >= LARGEST_SMALL => {
                Conversion { precision: Some(0), ..conversion }.float('f', number)
            }
            'o' | 'u' | 'x' | 'X' if number > 0.0 => conversion.integer(letter, number as u64 as i64),
            'd' | 'i' | 'o' | 'u' | 'x' | 'X' => conversion.integer(letter, number as i64),
            _ => conversion.float(letter, number),
        });
    }

    /// What `%c` makes of a value.
    fn character(&self, value: &Value) -> String {
        match value.numeric() {
            Some(code) => self.call.locale.character(code as u32).into(),
            None => self.text(value.clone()).chars().take(1).collect(),
        }
    }
}

fn whole_text(number: f64) -> String {
    if number.abs() < LARGEST_SMALL { (number as i64).to_string() } else { format!("{number:.0}") }
}

/// gawk always gives these a sign.
fn name_of(number: f64) -> String {
    let sign = if number.is_sign_negative() { '-' } else { '+' };
    format!("{sign}{}", if number.is_nan() { "nan" } else { "inf" })
}
