//! Integer arithmetic, evaluated as it is parsed.

use super::{Outcome, Shell};
use crate::text::name_length;

const MAX_DEPTH: usize = 1024;
/// Longer operators come before their prefixes. A higher number binds tighter.
const BINARY: [(&str, u8); 19] = [
    ("||", 1),
    ("&&", 2),
    ("==", 6),
    ("!=", 6),
    ("<=", 7),
    (">=", 7),
    ("<<", 8),
    (">>", 8),
    ("**", 11),
    ("|", 3),
    ("^", 4),
    ("&", 5),
    ("<", 7),
    (">", 7),
    ("+", 9),
    ("-", 9),
    ("*", 10),
    ("/", 10),
    ("%", 10),
];
const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "^=", "|="];

struct Evaluator<'a> {
    shell: &'a mut Shell,
    whole: &'a str,
    rest: &'a str,
    /// False in the branch of `&&`, `||` or `?:` that is not taken.
    active: bool,
    depth: usize,
}

impl Shell {
    pub(crate) fn evaluate(&mut self, expression: &str) -> Outcome<i64> {
        evaluate(self, expression, 0)
    }
}

fn evaluate(shell: &mut Shell, expression: &str, depth: usize) -> Outcome<i64> {
    let rest = expression.trim();
    if rest.is_empty() {
        return Ok(0);
    }
    if let Some(number) = constant(rest) {
        return Ok(number);
    }
    let mut evaluator = Evaluator { shell, whole: expression, rest, active: true, depth };
    let value = evaluator.sequence()?;
    if evaluator.rest.is_empty() { Ok(value) } else { evaluator.fail("syntax error in expression") }
}

fn constant(text: &str) -> Option<i64> {
    let (base, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', ..] => (8, text),
        [b'1'..=b'9', ..] => text
            .split_once('#')
            .map_or(Some((10, text)), |(base, digits)| Some((base.parse().ok()?, digits)))?,
        _ => return None,
    };
    const DIGITS: &str = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ@_";
    digits.chars().try_fold(0_i64, |sum, digit| {
        let digit = DIGITS.find(if base <= 36 { digit.to_ascii_lowercase() } else { digit })? as i64;
        (digit < base && (2..=64).contains(&base)).then(|| sum.wrapping_mul(base).wrapping_add(digit))
    })
}

impl<'a> Evaluator<'a> {
    fn fail<T>(&self, problem: &str) -> Outcome<T> {
        Err(format!("{}: {problem} (error token is \"{}\")", self.whole.trim(), self.rest).into())
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (token, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && !self.advance(token.len()).is_empty()
    }

    fn when(&mut self, active: bool, parse: impl FnOnce(&mut Self) -> Outcome<i64>) -> Outcome<i64> {
        if self.depth >= MAX_DEPTH {
            return self.fail("expression recursion level exceeded");
        }
        let outer = self.active;
        (self.active, self.depth) = (outer && active, self.depth + 1);
        let value = parse(self);
        (self.active, self.depth) = (outer, self.depth - 1);
        value
    }

    fn sequence(&mut self) -> Outcome<i64> {
        let mut value = self.assignment()?;
        while self.eat(",") {
            value = self.assignment()?;
        }
        Ok(value)
    }

    /// A variable, with its subscript if it has one.
    fn place(&mut self) -> Option<&'a str> {
        let mut length = Some(name_length(self.rest)).filter(|length| *length > 0)?;
        if self.rest[length..].starts_with('[') {
            let mut open = 0;
            length += 1 + self.rest[length..].bytes().position(|byte| {
                open += i32::from(byte == b'[') - i32::from(byte == b']');
                open == 0
            })?;
        }
        Some(self.advance(length))
    }

    fn load(&mut self, place: &str) -> Outcome<i64> {
        if !self.active {
            return Ok(0);
        }
        match self.shell.element(place, None)? {
            Some(text) => self.when(true, |this| evaluate(this.shell, &text, this.depth)),
            None if self.shell.settings.nounset && !place.contains('[') => {
                Err(self.shell.fatal(&format!("{place}: unbound variable")))
            }
            None => Ok(0),
        }
    }

    fn store(&mut self, place: &str, value: i64) -> Outcome<i64> {
        if self.active {
            self.shell.set(place, value.to_string())?;
        }
        Ok(value)
    }

    fn assignment(&mut self) -> Outcome<i64> {
        let start = self.rest;
        if let Some(place) = self.place()
            && !self.rest.starts_with("==")
            && let Some(operator) = ASSIGNMENTS.into_iter().find(|operator| self.eat(operator))
        {
            let old = if operator == "=" { None } else { Some(self.load(place)?) };
            let value = self.when(true, Self::assignment)?;
            let value =
                old.map_or(Ok(value), |old| self.apply(operator.trim_end_matches('='), old, value))?;
            return self.store(place, value);
        }
        self.rest = start;
        let condition = self.binary(1)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let yes = self.when(condition != 0, Self::sequence)?;
        if !self.eat(":") {
            return self.fail("`:' expected for conditional expression");
        }
        let no = self.when(condition == 0, Self::assignment)?;
        Ok(if condition != 0 { yes } else { no })
    }

    fn binary(&mut self, weakest: u8) -> Outcome<i64> {
        let mut left = self.when(true, Self::unary)?;
        while let Some(&(operator, strength)) =
            BINARY.iter().find(|(operator, _)| self.rest.starts_with(operator))
            && strength >= weakest
        {
            self.advance(operator.len());
            let needed = !(operator == "&&" && left == 0 || operator == "||" && left != 0);
            let right = self.when(needed, |this| this.binary(strength + u8::from(operator != "**")))?;
            left = self.apply(operator, left, right)?;
        }
        Ok(left)
    }

    fn apply(&self, operator: &str, left: i64, right: i64) -> Outcome<i64> {
        Ok(match operator {
            _ if !self.active => 0,
            "/" | "%" if right == 0 => return self.fail("division by 0"),
            "**" if right < 0 => return self.fail("exponent less than 0"),
            "+" => left.wrapping_add(right),
            "-" => left.wrapping_sub(right),
            "*" => left.wrapping_mul(right),
            "/" => left.wrapping_div(right),
            "%" => left.wrapping_rem(right),
            "**" => left.wrapping_pow(right as u32),
            "<<" => left.wrapping_shl(right as u32),
            ">>" => left.wrapping_shr(right as u32),
            "&" => left & right,
            "|" => left | right,
            "^" => left ^ right,
            "&&" => (left != 0 && right != 0).into(),
            "||" => (left != 0 || right != 0).into(),
            "==" => (left == right).into(),
            "!=" => (left != right).into(),
            "<" => (left < right).into(),
            ">" => (left > right).into(),
            "<=" => (left <= right).into(),
            _ => (left >= right).into(),
        })
    }

    fn step(&mut self) -> Option<i64> {
        [("++", 1), ("--", -1)].into_iter().find(|(token, _)| self.eat(token)).map(|(_, step)| step)
    }

    fn unary(&mut self) -> Outcome<i64> {
        let start = self.rest;
        if let Some(step) = self.step()
            && let Some(place) = self.place()
        {
            let value = self.load(place)?.wrapping_add(step);
            return self.store(place, value);
        }
        self.rest = start;
        if let Some(sign) = ["-", "+", "!", "~"].into_iter().find(|sign| self.eat(sign)) {
            let value = self.when(true, Self::unary)?;
            return Ok(match sign {
                "-" => value.wrapping_neg(),
                "!" => (value == 0).into(),
                "~" => !value,
                _ => value,
            });
        }
        if self.eat("(") {
            let value = self.sequence()?;
            return if self.eat(")") { Ok(value) } else { self.fail("missing `)'") };
        }
        if let Some(place) = self.place() {
            let value = self.load(place)?;
            if let Some(step) = self.step() {
                self.store(place, value.wrapping_add(step))?;
            }
            return Ok(value);
        }
        let length = self
            .rest
            .bytes()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"#@_".contains(byte))
            .count();
        match constant(&self.rest[..length]) {
            Some(value) => Ok((self.advance(length), value).1),
            None if length == 0 => self.fail("syntax error: operand expected"),
            None => self.fail("value too great for base"),
        }
    }
}
