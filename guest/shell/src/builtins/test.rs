//! `test` and `[`.

use crate::call::Call;
use crate::shell::{Outcome, Shell};
use crate::syntax::UNARY_TESTS;

const BINARY: [&str; 14] =
    ["=", "==", "!=", "<", ">", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"];

pub(crate) fn test(call: &mut Call) -> Outcome {
    call.failure = 2;
    let mut args: Vec<&str> = call.args.iter().map(String::as_str).collect();
    if call.name == "[" && args.pop() != Some("]") {
        return Err("missing `]'".into());
    }
    call.status = (!by_count(call.shell, &args)?).into();
    Ok(())
}

fn is_unary(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|letter| letter.len() == 1 && UNARY_TESTS.contains(letter))
}

/// POSIX decides short expressions by their length, so that an operand may look like an operator.
fn by_count(shell: &mut Shell, mut args: &[&str]) -> Outcome<bool> {
    match args {
        [] => Ok(false),
        [word] => Ok(!word.is_empty()),
        [_, operator, _] if BINARY.contains(operator) => primary(shell, &mut args),
        [left, "-a", right] => Ok(!left.is_empty() && !right.is_empty()),
        [left, "-o", right] => Ok(!left.is_empty() || !right.is_empty()),
        ["(", inner @ .., ")"] if inner.len() <= 2 => by_count(shell, inner),
        ["!", rest @ ..] if rest.len() <= 3 => Ok(!by_count(shell, rest)?),
        [word, _] if !is_unary(word) => Err(format!("{word}: unary operator expected").into()),
        _ => {
            let result = either(shell, &mut args)?;
            if args.is_empty() { Ok(result) } else { Err("too many arguments".into()) }
        }
    }
}

fn eat(args: &mut &[&str], word: &str) -> bool {
    args.first() == Some(&word) && args.split_off_first().is_some()
}

fn either(shell: &mut Shell, args: &mut &[&str]) -> Outcome<bool> {
    let mut result = primary(shell, args)?;
    while eat(args, "-a") {
        result &= primary(shell, args)?;
    }
    Ok(if eat(args, "-o") { result | either(shell, args)? } else { result })
}

fn primary(shell: &mut Shell, args: &mut &[&str]) -> Outcome<bool> {
    let integer = |_: &mut Shell, text: &str| {
        text.trim().parse().map_err(|_| format!("{text}: integer expression expected").into())
    };
    let (result, rest) = match *args {
        [left, operator, right, rest @ ..] if BINARY.contains(operator) => {
            (shell.binary_test(left, operator, right, integer)?, rest)
        }
        ["!", rest @ ..] => {
            *args = rest;
            return Ok(!primary(shell, args)?);
        }
        ["(", rest @ ..] => {
            *args = rest;
            let result = either(shell, args)?;
            return if eat(args, ")") { Ok(result) } else { Err("`)' expected".into()) };
        }
        [operator, operand, rest @ ..] if is_unary(operator) => (shell.unary_test(operator, operand)?, rest),
        [word, rest @ ..] => (!word.is_empty(), rest),
        [] => return Err("argument expected".into()),
    };
    *args = rest;
    Ok(result)
}
