//! `expr`.

use crate::call::Call;
use crate::regex::{Regex, Syntax};
use crate::shell::Outcome;

/// From the loosest binding to the tightest.
const LEVELS: [&[&str]; 6] =
    [&["|"], &["&"], &["<", "<=", "=", "==", "!=", ">=", ">"], &["+", "-"], &["*", "/", "%"], &[":"]];

pub(super) fn expr(call: &mut Call) -> Outcome {
    call.failure = 2;
    let mut args = call.args;
    let value = binary(&mut args, 0)?;
    if let Some(extra) = args.first() {
        return Err(format!("syntax error: unexpected argument '{extra}'").into());
    }
    call.status = is_null(&value).into();
    call.println(&value);
    Ok(())
}

fn is_null(value: &str) -> bool {
    value.is_empty() || value.parse() == Ok(0)
}

fn integer(text: &str) -> Result<i128, &'static str> {
    text.parse().map_err(|_| "non-integer argument")
}

fn binary(args: &mut &[String], level: usize) -> Outcome<String> {
    let Some(operators) = LEVELS.get(level) else { return primary(args) };
    let mut left = binary(args, level + 1)?;
    while let Some(operator) = args.first().filter(|arg| operators.contains(&arg.as_str())) {
        *args = &args[1..];
        let right = binary(args, level + 1)?;
        let arithmetic = |apply: fn(i128, i128) -> Option<i128>| {
            Ok::<_, &str>(
                apply(integer(&left)?, integer(&right)?).ok_or("division by zero, or overflow")?.to_string(),
            )
        };
        left = match operator.as_str() {
            "|" => [left, right].into_iter().find(|value| !is_null(value)).unwrap_or("0".into()),
            "&" => {
                if is_null(&left) || is_null(&right) {
                    "0".into()
                } else {
                    left
                }
            }
            "+" => arithmetic(i128::checked_add)?,
            "-" => arithmetic(i128::checked_sub)?,
            "*" => arithmetic(i128::checked_mul)?,
            "/" => arithmetic(i128::checked_div)?,
            "%" => arithmetic(i128::checked_rem)?,
            ":" => anchored_match(&left, &right)?,
            comparison => {
                let order = integer(&left)
                    .and_then(|left| Ok(left.cmp(&integer(&right)?)))
                    .unwrap_or(left.cmp(&right));
                let symbol = ['<', '=', '>'][(order as i8 + 1) as usize];
                u8::from(comparison.contains(symbol) != comparison.starts_with('!')).to_string()
            }
        };
    }
    Ok(left)
}

fn anchored_match(text: &str, pattern: &str) -> Outcome<String> {
    let groups = Regex::posix(&format!("^{}", pattern.trim_start_matches('^')), Syntax::Basic, false)?
        .groups(text, 0)?
        .unwrap_or_default();
    let group = |at: usize| &text[groups.get(at).cloned().flatten().unwrap_or_default()];
    Ok(if pattern.contains("\\(") { group(1).into() } else { group(0).chars().count().to_string() })
}

fn primary(args: &mut &[String]) -> Outcome<String> {
    let word = args.split_off_first().ok_or("syntax error: missing argument")?;
    Ok(match word.as_str() {
        "(" => {
            let inner = binary(args, 0)?;
            args.split_off_first()
                .is_some_and(|arg| arg == ")")
                .then_some(inner)
                .ok_or("syntax error: expecting ')'")?
        }
        "length" => primary(args)?.chars().count().to_string(),
        "match" => anchored_match(&primary(args)?, &primary(args)?)?,
        "index" => {
            let (text, wanted) = (primary(args)?, primary(args)?);
            text.chars().position(|c| wanted.contains(c)).map_or(0, |at| at + 1).to_string()
        }
        "substr" => {
            let (text, start, length) = (
                primary(args)?,
                primary(args)?.parse().unwrap_or(0_usize),
                primary(args)?.parse().unwrap_or(0),
            );
            text.chars().skip(start.wrapping_sub(1)).take(length).collect()
        }
        _ => word.clone(),
    })
}
