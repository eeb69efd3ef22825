//! Numbers as text. As in jq 1.7, one from which nothing is computed keeps all its digits.

use super::value::Json;
use crate::text::number_prefix;

pub(super) fn parse(text: &str) -> Option<Json> {
    if (1..10).contains(&text.len())
        && let Ok(whole @ 1..) = text.parse::<u32>()
    {
        return Some(Json::Number(whole.into()));
    }
    let value: f64 = text.parse().ok()?;
    if number_prefix(text) != text {
        return Some(value.into());
    }
    // Up to 15 digits come back from a float as they were, but for zeros at the end.
    let is_plain =
        text.len() <= 15 && !text.contains(['e', 'E']) && !(text.contains('.') && text.ends_with('0'));
    Some(if is_plain && (value.abs() >= 1e-4 || value == 0.0) {
        value.into()
    } else {
        Json::Literal((value, canonical(text)?).into())
    })
}

/// The standard form of a decimal number, which jq prints.
fn canonical(text: &str) -> Option<String> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa
        .trim_start_matches(['-', '+'])
        .split_once('.')
        .unwrap_or((mantissa.trim_start_matches(['-', '+']), ""));
    let all = [whole, fraction].concat();
    let digits = Some(all.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0");
    let exponent = i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64;
    let before_point = digits.len() as i64 + exponent;
    let body = match before_point {
        _ if exponent == 0 => digits.into(),
        1.. if exponent < 0 => {
            format!("{}.{}", &digits[..before_point as usize], &digits[before_point as usize..])
        }
        -5..=0 if exponent < 0 => format!("0.{}{digits}", "0".repeat(-before_point as usize)),
        _ => format!(
            "{}{}{}E{:+}",
            &digits[..1],
            if digits.len() > 1 { "." } else { "" },
            &digits[1..],
            before_point - 1
        ),
    };
    Some(if text.starts_with('-') { format!("-{body}") } else { body })
}

/// The shortest digits that read back the same, in the notation that jq picks.
pub(super) fn shortest(number: f64) -> String {
    if (1.0..1e15).contains(&number.abs()) {
        return if number.trunc() == number { (number as i64).to_string() } else { number.to_string() };
    }
    let number = number.clamp(f64::MIN, f64::MAX);
    let scientific = format!("{number:e}");
    let Some((mantissa, Ok(exponent))) =
        scientific.split_once('e').map(|(mantissa, exponent)| (mantissa, exponent.parse::<i32>()))
    else {
        return "null".into();
    };
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).count() as i32;
    if exponent < -4 || exponent >= digits + 15 {
        format!("{mantissa}e{exponent:+03}")
    } else {
        number.to_string()
    }
}
