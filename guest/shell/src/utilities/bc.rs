//! The calculator part of `bc`: expressions, variables, `scale`, and the `-l` functions.

use std::collections::BTreeMap;

use num_bigint::{BigInt, Sign};

use crate::call::Call;
use crate::shell::Outcome;
use crate::text::{decode, name_length};

const LINE_LENGTH: usize = 68;
/// Extra digits carried through a series, so that those printed are right.
const GUARD_DIGITS: u32 = 15;
/// Longer operators come before their prefixes. A higher number binds tighter.
const OPERATORS: [(&str, u8); 14] = [
    ("||", 1),
    ("&&", 2),
    ("<=", 3),
    (">=", 3),
    ("==", 3),
    ("!=", 3),
    ("<", 3),
    (">", 3),
    ("+", 4),
    ("-", 4),
    ("*", 5),
    ("/", 5),
    ("%", 5),
    ("^", 6),
];

/// `digits` divided by ten to the power `scale`.
#[derive(Clone, Default)]
struct Decimal {
    digits: BigInt,
    scale: u32,
}

fn power_of_ten(exponent: u32) -> BigInt {
    BigInt::from(10).pow(exponent)
}

impl Decimal {
    fn whole(value: impl Into<BigInt>) -> Self {
        Self { digits: value.into(), scale: 0 }
    }

    /// The digits at another scale. As everywhere in bc, the rest is cut off and not rounded.
    fn at(&self, scale: u32) -> BigInt {
        if scale >= self.scale {
            &self.digits * power_of_ten(scale - self.scale)
        } else {
            &self.digits / power_of_ten(self.scale - scale)
        }
    }

    fn cut(&self, scale: u32) -> Self {
        Self { digits: self.at(scale), scale }
    }

    fn is_zero(&self) -> bool {
        self.digits.sign() == Sign::NoSign
    }

    fn divide(&self, divisor: &Self, scale: u32) -> Outcome<Self> {
        if divisor.is_zero() {
            return Err("divide by zero".into());
        }
        Ok(Self {
            digits: &self.digits * power_of_ten(scale + divisor.scale)
                / (&divisor.digits * power_of_ten(self.scale)),
            scale,
        })
    }

    fn text(&self) -> String {
        let digits = self.digits.magnitude().to_string();
        let digits = "0".repeat((self.scale as usize).saturating_sub(digits.len())) + &digits;
        let (whole, fraction) = digits.split_at(digits.len() - self.scale as usize);
        let (sign, point) = (
            if self.digits.sign() == Sign::Minus { "-" } else { "" },
            if fraction.is_empty() { "" } else { "." },
        );
        if self.is_zero() { "0".into() } else { format!("{sign}{whole}{point}{fraction}") }
    }
}

/// One of the math library's functions, on fixed-point numbers in which `one` is 1.
fn transcendental(name: &str, x: BigInt, one: &BigInt) -> Option<BigInt> {
    let times = |a: &BigInt, b: &BigInt| a * b / one;
    let series = |first: BigInt, next: &dyn Fn(&BigInt, u32) -> BigInt, divisor: fn(u32) -> u32| -> BigInt {
        let terms = std::iter::successors(Some((first, 0)), |(term, n)| Some((next(term, n + 1), n + 1)));
        terms.take_while(|(term, _)| term.sign() != Sign::NoSign).map(|(term, n)| term / divisor(n)).sum()
    };
    let square = times(&x, &x);
    Some(match name {
        "e" => series(one.clone(), &|term, n| times(term, &x) / n, |_| 1),
        "s" => series(x, &|term, n| -times(term, &square) / (2 * n * (2 * n + 1)), |_| 1),
        "c" => series(one.clone(), &|term, n| -times(term, &square) / (2 * n * (2 * n - 1)), |_| 1),
        "a" if square > one / 16 => {
            transcendental(name, &x * one / (one + ((one + square) * one).sqrt()), one)? * 2
        }
        "a" => series(x, &|term, _| -times(term, &square), |n| 2 * n + 1),
        "l" if x.sign() != Sign::Plus => return None,
        "l" if x > one * 2 || x < one / 2 => transcendental(name, (x * one).sqrt(), one)? * 2,
        "l" => {
            let ratio = (&x - one) * one / (&x + one);
            series(ratio.clone(), &|term, _| times(&times(term, &ratio), &ratio), |n| 2 * n + 1) * 2
        }
        _ => return None,
    })
}

struct Calculator<'a> {
    rest: &'a str,
    variables: BTreeMap<&'a str, Decimal>,
}

impl<'a> Calculator<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn scale(&self) -> u32 {
        self.variables.get("scale").and_then(|scale| scale.at(0).try_into().ok()).unwrap_or(0)
    }

    fn unsupported<T>(&self) -> Outcome<T> {
        Err(format!("syntax error, or not supported in this sandbox, at '{:.60}'", self.rest).into())
    }

    /// Runs a statement, and gives the value that it prints.
    fn statement(&mut self, text: &'a str) -> Outcome<Option<Decimal>> {
        let (name, after) = text.split_at(name_length(text));
        let assigned =
            after.trim_start().strip_prefix('=').filter(|value| !name.is_empty() && !value.starts_with('='));
        self.rest = assigned.unwrap_or(text);
        let value = self.binary(1)?;
        if !self.rest.trim().is_empty() || name.ends_with("base") {
            self.rest = text;
            return self.unsupported();
        }
        Ok(if assigned.is_some() { self.variables.insert(name, value).and(None) } else { Some(value) })
    }

    fn binary(&mut self, weakest: u8) -> Outcome<Decimal> {
        let mut left = self.unary()?;
        while let Some((operator, strength)) =
            OPERATORS.into_iter().find(|(operator, strength)| *strength >= weakest && self.eat(operator))
        {
            let right = self.binary(strength + u8::from(operator != "^"))?;
            left = self.apply(operator, &left, &right)?;
        }
        Ok(left)
    }

    fn apply(&self, operator: &str, left: &Decimal, right: &Decimal) -> Outcome<Decimal> {
        let scale = left.scale.max(right.scale);
        let product =
            |a: &Decimal, b: &Decimal| Decimal { digits: &a.digits * &b.digits, scale: a.scale + b.scale };
        Ok(match operator {
            "+" => Decimal { digits: left.at(scale) + right.at(scale), scale },
            "-" => Decimal { digits: left.at(scale) - right.at(scale), scale },
            "*" => product(left, right).cut((left.scale + right.scale).min(scale.max(self.scale()))),
            "/" => left.divide(right, self.scale())?,
            "%" => self.apply("-", left, &product(&left.divide(right, self.scale())?, right))?,
            "^" => {
                let exponent = i32::try_from(right.at(0)).map_err(|_| "exponent too large")?;
                let power = Decimal {
                    digits: left.digits.pow(exponent.unsigned_abs()),
                    scale: left.scale * exponent.unsigned_abs(),
                };
                if exponent < 0 {
                    Decimal::whole(1).divide(&power, self.scale())?
                } else {
                    power.cut(power.scale.min(left.scale.max(self.scale())))
                }
            }
            "||" => Decimal::whole(!left.is_zero() || !right.is_zero()),
            "&&" => Decimal::whole(!left.is_zero() && !right.is_zero()),
            _ => {
                let symbol = ['<', '=', '>'][(left.at(scale).cmp(&right.at(scale)) as i8 + 1) as usize];
                Decimal::whole(operator.contains(symbol) != operator.starts_with('!'))
            }
        })
    }

    fn unary(&mut self) -> Outcome<Decimal> {
        if self.eat("-") {
            return self.unary().map(|value| Decimal { digits: -value.digits, ..value });
        }
        if self.eat("(") {
            let value = self.binary(1)?;
            return if self.eat(")") { Ok(value) } else { self.unsupported() };
        }
        let length =
            self.rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"._".contains(byte)).count();
        let token = &self.rest[..length];
        if name_length(token) != length || token.is_empty() {
            let Ok(digits) = token.replacen('.', "", 1).parse() else { return self.unsupported() };
            self.rest = &self.rest[length..];
            return Ok(Decimal {
                digits,
                scale: token.find('.').map_or(0, |point| length - point - 1) as u32,
            });
        }
        self.rest = self.rest[length..].trim_start();
        if !self.rest.starts_with('(') {
            return Ok(self.variables.get(token).cloned().unwrap_or_default());
        }
        let value = self.unary()?;
        let (scale, working) = (self.scale().max(value.scale), self.scale() + GUARD_DIGITS);
        Ok(match token {
            "sqrt" if value.digits.sign() != Sign::Minus => {
                Decimal { digits: value.at(scale * 2).sqrt(), scale }
            }
            "scale" => Decimal::whole(value.scale),
            _ => {
                let digits = transcendental(token, value.at(working), &power_of_ten(working))
                    .ok_or_else(|| format!("{token}() is not defined for this value"))?;
                Decimal { digits, scale: working }.cut(self.scale())
            }
        })
    }
}

pub(super) async fn bc(call: &mut Call<'_>) -> Outcome {
    let options = call.options("l|mathlib q|quiet")?;
    let source = decode(&call.read(&options.inputs()[0]).await?);
    let mut calculator = Calculator {
        rest: "",
        variables: [("scale", Decimal::whole(if options.has("l") { 20 } else { 0 }))].into(),
    };
    let statements =
        source.lines().flat_map(|line| line.split('#').next().unwrap_or_default().split(';')).map(str::trim);
    for statement in
        statements.filter(|statement| !statement.is_empty()).take_while(|statement| *statement != "quit")
    {
        if let Some(value) = calculator.statement(statement)? {
            call.write(&value.text().as_bytes().chunks(LINE_LENGTH).collect::<Vec<_>>().join(&b"\\\n"[..]));
            call.println("");
        }
    }
    Ok(())
}
