//! Parses awk's expressions, from the loosest operator to the tightest.

use std::cmp::Ordering;

use super::super::functions::{Builtin, literal_number};
use super::super::syntax::{Expression, Operand, Operator};
use super::{KEYWORDS, Parsed, Parser, unescaped};
use crate::regex::{Regex, Syntax};
use crate::text::name_length;

fn is_place(expression: &Expression) -> bool {
    matches!(
        expression,
        Expression::Variable(_) | Expression::FieldCount | Expression::Field(_) | Expression::Element(..)
    )
}

/// Whether a `]` ends the bracket expression that `open` begins, and is not its first member or a class's end.
fn closes_bracket(open: &str) -> bool {
    !(matches!(open, "[" | "[^") || open.ends_with(':') && open[1..].contains("[:"))
}

/// By its symbol, which may be doubled or have `=` after it.
fn operator(symbol: &str) -> Operator {
    match symbol.as_bytes() {
        [b'+', ..] => Operator::Add,
        [b'-', ..] => Operator::Subtract,
        [b'^', ..] | [b'*', b'*', ..] => Operator::Power,
        [b'*', ..] => Operator::Multiply,
        [b'/', ..] => Operator::Divide,
        _ => Operator::Remainder,
    }
}

fn step(symbol: &str, place: Expression, gives_old: bool) -> Expression {
    Expression::Update {
        operator: operator(symbol),
        place: place.into(),
        by: Expression::Number(1.0).into(),
        gives_old,
    }
}

fn assignment(symbol: &str, place: Expression, value: Expression) -> Expression {
    match (symbol, place, value) {
        ("=", Expression::Variable(slot), Expression::Concatenate(mut parts)) if matches!(parts[0], Expression::Variable(first) if first == slot) => {
            Expression::Append(slot, parts.split_off(1))
        }
        ("=", place, value) => Expression::Assign(place.into(), value.into()),
        (_, place, by) => Expression::Update {
            operator: operator(symbol),
            place: place.into(),
            by: by.into(),
            gives_old: false,
        },
    }
}

fn binary(symbol: &str, left: Operand, right: Operand) -> Expression {
    match symbol {
        "||" => Expression::Or(left, right),
        "&&" => Expression::And(left, right),
        "~" => Expression::Matches(left, right),
        "!~" => Expression::Not(Expression::Matches(left, right).into()),
        "<" | ">=" => Expression::Compare(left, Ordering::Less, symbol == "<", right),
        ">" | "<=" => Expression::Compare(left, Ordering::Greater, symbol == ">", right),
        "==" | "!=" => Expression::Compare(left, Ordering::Equal, symbol == "==", right),
        _ => Expression::Arithmetic(operator(symbol), left, right),
    }
}

/// Binary operators from the loosest to the tightest. The empty level is concatenation.
const LEVELS: [&[&str]; 7] = [
    &["||"],
    &["&&"],
    &["in", "~", "!~"],
    &["<", "<=", "==", "!=", ">=", ">", "|"],
    &[],
    &["+", "-"],
    &["*", "/", "%"],
];
const CONCATENATION: usize = 4;

impl Parser<'_> {
    pub(super) fn expressions(&mut self) -> Parsed<Vec<Expression>> {
        let mut list = vec![self.expression()?];
        while self.eat(",") {
            self.skip(&["\n"]);
            list.push(self.expression()?);
        }
        Ok(list)
    }

    fn enclosed(&mut self, closer: &str) -> Parsed<Vec<Expression>> {
        let printing = std::mem::take(&mut self.printing);
        let list = if self.peek() == closer { Vec::new() } else { self.expressions()? };
        self.printing = printing;
        self.expect(closer).map(|()| list)
    }

    pub(super) fn expression(&mut self) -> Parsed<Expression> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        self.skip(&["\n"]);
        let yes = self.expression()?;
        self.skip(&["\n"]);
        self.expect(":")?;
        self.skip(&["\n"]);
        Ok(Expression::Conditional([condition, yes, self.expression()?].into()))
    }

    fn binary(&mut self, level: usize) -> Parsed<Expression> {
        let operators = match LEVELS.get(level) {
            None => return self.unary(),
            Some([]) => return self.concatenation(),
            Some(operators) => operators,
        };
        let mut left = self.binary(level + 1)?;
        while !(self.printing && matches!(self.peek(), ">" | "|"))
            && let Some(symbol) = self.one_of(operators)
        {
            left = match symbol {
                "in" => Expression::In(left.into(), self.variable()?.into()),
                "|" => {
                    self.expect("getline")?;
                    Expression::Getline { place: self.getline_place()?, source: Some((left.into(), true)) }
                }
                _ => {
                    self.skip(if matches!(symbol, "&&" | "||") { &["\n"] } else { &[] });
                    binary(symbol, left.into(), self.binary(level + 1)?.into())
                }
            };
        }
        Ok(left)
    }

    pub(super) fn concatenation(&mut self) -> Parsed<Expression> {
        let starts_operand = |token: &str| {
            let starts_well = token.starts_with(|c: char| c.is_ascii_alphanumeric() || "_.\"$(".contains(c));
            starts_well && !KEYWORDS.contains(&token) || matches!(token, "!" | "++" | "--")
        };
        let mut parts = vec![self.binary(CONCATENATION + 1)?];
        while starts_operand(self.peek()) {
            parts.push(self.binary(CONCATENATION + 1)?);
        }
        Ok(<[_; 1]>::try_from(parts).map_or_else(Expression::Concatenate, |[only]| only))
    }

    /// `operand`, after any signs and negations.
    fn signed(&mut self, operand: fn(&mut Self) -> Parsed<Expression>) -> Parsed<Expression> {
        Ok(match self.one_of(&["-", "+", "!"]) {
            Some("!") => Expression::Not(self.signed(operand)?.into()),
            Some(sign) => {
                let factor = Expression::Number(if sign == "-" { -1.0 } else { 1.0 });
                binary("*", factor.into(), self.signed(operand)?.into())
            }
            None => operand(self)?,
        })
    }

    pub(super) fn unary(&mut self) -> Parsed<Expression> {
        self.signed(Self::power)
    }

    fn power(&mut self) -> Parsed<Expression> {
        let mut base = self.primary()?;
        if is_place(&base) {
            if let Some(symbol) = self.one_of(&["=", "+=", "-=", "*=", "/=", "%=", "^=", "**="]) {
                self.skip(&["\n"]);
                return Ok(assignment(symbol, base, self.expression()?));
            }
            if let Some(symbol) = self.one_of(&["++", "--"]) {
                base = step(symbol, base, true);
            }
        }
        Ok(if self.one_of(&["^", "**"]).is_some() {
            binary("^", base.into(), self.unary()?.into())
        } else {
            base
        })
    }

    fn getline_place(&mut self) -> Parsed<Option<Operand>> {
        let token = self.peek();
        (token == "$" || name_length(token) > 0 && !KEYWORDS.contains(&token))
            .then(|| self.primary().map(Box::new))
            .transpose()
    }

    /// A string or regular expression, whose opening `closer` has been taken.
    fn delimited(&mut self, closer: char) -> Parsed<String> {
        let (mut text, mut rest) = (String::new(), self.rest.chars());
        // Where the open bracket expression starts in `text`.
        let mut bracket = None;
        while let Some(character) = rest.next().filter(|c| *c != '\n') {
            match (character, bracket) {
                (_, None) if character == closer => {
                    self.rest = rest.as_str();
                    return Ok(text);
                }
                ('\\', _) => {
                    text.extend(
                        rest.next().filter(|c| *c != '\n').into_iter().flat_map(|escaped| ['\\', escaped]),
                    );
                    continue;
                }
                ('[', None) if closer == '/' => bracket = Some(text.len()),
                (']', Some(start)) if closes_bracket(&text[start..]) => bracket = None,
                _ => {}
            }
            text.push(character);
        }
        self.fail()
    }

    /// A name, with any subscripts.
    pub(super) fn variable(&mut self) -> Parsed<Expression> {
        let mut variable = Expression::Variable(self.slot()?);
        while self.eat("[") {
            variable = Expression::Element(variable.into(), self.enclosed("]")?);
        }
        Ok(variable)
    }

    /// A call of a built-in function, if one comes next. Programs from before gawk may use its names for their own.
    fn builtin(&mut self) -> Parsed<Option<Expression>> {
        let name = self.peek();
        let is_called = self.rest[name.len()..].trim_start_matches([' ', '\t']).starts_with('(');
        let is_defined = self.program.functions.iter().any(|function| function.name == name);
        let Some((builtin, counts)) =
            Builtin::named(name).filter(|_| !is_defined && (is_called || name == "length"))
        else {
            return Ok(None);
        };
        self.next();
        let arguments = if self.eat("(") { self.enclosed(")")? } else { Vec::new() };
        if !counts.contains(&arguments.len()) {
            return Err(format!("wrong number of arguments for {name}"));
        }
        Ok(Some(Expression::Builtin(builtin, arguments)))
    }

    fn primary(&mut self) -> Parsed<Expression> {
        if let Some(call) = self.builtin()? {
            return Ok(call);
        }
        let token = self.peek();
        if token.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(Expression::Number(literal_number(self.next())));
        }
        if token.starts_with('/') {
            self.rest = &self.rest[1..];
            return Ok(Expression::Regex(Regex::in_locale(&self.delimited('/')?, Syntax::Awk, self.locale)?));
        }
        Ok(match self.one_of(&["\"", "$", "(", "++", "--", "getline", "NF"]) {
            Some("\"") => Expression::Text(unescaped(&self.delimited('"')?, self.locale).into()),
            Some("$") => Expression::Field(self.signed(Self::primary)?.into()),
            Some("NF") => Expression::FieldCount,
            Some("(") => {
                <[_; 1]>::try_from(self.enclosed(")")?).map_or_else(Expression::List, |[inner]| inner)
            }
            Some("getline") => {
                let place = self.getline_place()?;
                let file = self.eat("<").then(|| self.binary(CONCATENATION + 1)).transpose()?;
                self.program.pulls_input |= file.is_none();
                Expression::Getline { place, source: file.map(|file| (file.into(), false)) }
            }
            Some(symbol) => step(symbol, self.primary()?, false),
            None if name_length(token) > 0 && self.rest[token.len()..].starts_with('(') => {
                self.rest = &self.rest[token.len() + 1..];
                Expression::Call(self.function(token), self.enclosed(")")?)
            }
            None => self.variable()?,
        })
    }
}
