//! Parses an awk program. Variables are resolved to slots as they are met.

use super::syntax::{Expression, Program, Rule, Slot, Statement};
use super::value::Value;
use crate::regex::{Regex, Syntax};
use crate::text::{Escapes, decode, name_length, number_prefix, unescape};

/// The special variables, whose slots are their positions here.
const SPECIALS: [&str; 16] = [
    "NF", "NR", "FNR", "FS", "OFS", "RS", "ORS", "FILENAME", "SUBSEP", "RSTART", "RLENGTH", "CONVFMT",
    "OFMT", "ENVIRON", "ARGV", "ARGC",
];
const UNSUPPORTED: [&str; 7] =
    ["IGNORECASE", "FPAT", "FIELDWIDTHS", "PROCINFO", "BEGINFILE", "ENDFILE", "switch"];
const KEYWORDS: [&str; 7] = ["in", "else", "while", "if", "for", "print", "printf"];
const FUNCTIONS: [&str; 25] = [
    "length", "substr", "index", "split", "sub", "gsub", "gensub", "match", "sprintf", "tolower", "toupper",
    "int", "sqrt", "exp", "log", "sin", "cos", "atan2", "rand", "srand", "system", "close", "fflush",
    "systime", "strftime",
];
/// Longer operators come before their prefixes.
const SYMBOLS: [&str; 18] = [
    "**", "+=", "-=", "*=", "/=", "%=", "^=", "==", "!=", "<=", ">=", "&&", "||", "++", "--", ">>", "!~",
    "\\\n",
];
/// Binary operators from the loosest to the tightest. The empty one is concatenation.
const LEVELS: [&[&str]; 8] = [
    &["||"],
    &["&&"],
    &["in"],
    &["~", "!~"],
    &["<", "<=", "==", "!=", ">=", ">", "|"],
    &[""],
    &["+", "-"],
    &["*", "/", "%"],
];
const CONCATENATION: usize = 5;

struct Parser<'a> {
    rest: &'a str,
    program: Program,
    parameters: Vec<&'a str>,
    /// Outside parentheses in a `print`, `>` and `|` redirect.
    printing: bool,
}

type Parsed<T> = Result<T, String>;

pub(super) fn parse(source: &str) -> Parsed<Program> {
    let program = Program { globals: SPECIALS.map(String::from).into(), ..Program::default() };
    let mut parser = Parser { rest: source, program, parameters: Vec::new(), printing: false };
    while {
        parser.skip(&["\n", ";"]);
        !parser.peek().is_empty()
    } {
        parser.item()?;
    }
    Ok(parser.program)
}

/// The text of a string constant, or of a `-v` value.
pub(super) fn unescaped(text: &str) -> String {
    decode(&unescape(&text.replace("\\\n", ""), Escapes::Format).0).replace("\\/", "/")
}

/// Whether a `]` ends the bracket expression that `open` begins, and is not its first member or a class's end.
fn closes_bracket(open: &str) -> bool {
    !(matches!(open, "[" | "[^") || open.ends_with(':') && open[1..].contains("[:"))
}

fn is_place(expression: &Expression) -> bool {
    matches!(expression, Expression::Variable(_) | Expression::Field(_) | Expression::Element(..))
}

impl<'a> Parser<'a> {
    /// The next token. A string or regular expression shows only its first character.
    fn peek(&mut self) -> &'a str {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r']);
        if self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|c| c != '\n');
        }
        let length = match self.rest.chars().next() {
            None => 0,
            Some('0'..='9' | '.') => number_prefix(self.rest).len().max(1),
            Some(first) => SYMBOLS
                .iter()
                .find(|symbol| self.rest.starts_with(**symbol))
                .map_or(first.len_utf8().max(name_length(self.rest)), |symbol| symbol.len()),
        };
        if self.rest.starts_with("\\\n") {
            self.rest = &self.rest[2..];
            return self.peek();
        }
        &self.rest[..length]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest[token.len()..];
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.next() == token
    }

    fn one_of(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        let token = self.peek();
        tokens
            .iter()
            .copied()
            .find(|other| *other == token)
            .inspect(|_| self.rest = &self.rest[token.len()..])
    }

    fn skip(&mut self, tokens: &[&'static str]) {
        while self.one_of(tokens).is_some() {}
    }

    fn fail<T>(&self) -> Parsed<T> {
        Err(format!("syntax error at or near '{}'", self.rest.lines().next().unwrap_or("end of program")))
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.fail() }
    }

    fn slot(&mut self) -> Parsed<Slot> {
        let name = self.peek();
        if UNSUPPORTED.contains(&name) {
            return Err(format!("{name} is not supported in this sandbox"));
        }
        if name_length(name) == 0 || KEYWORDS.contains(&name) {
            return self.fail();
        }
        self.next();
        if let Some(at) = self.parameters.iter().position(|other| *other == name) {
            return Ok(Slot::Local(at));
        }
        let globals = &mut self.program.globals;
        Ok(Slot::Global(
            globals
                .iter()
                .position(|other| other == name)
                .unwrap_or_else(|| (globals.push(name.into()), globals.len() - 1).1),
        ))
    }

    fn item(&mut self) -> Parsed<()> {
        match self.one_of(&["BEGIN", "END", "function", "func"]) {
            Some("BEGIN") => self.statement().map(|action| self.program.begin.push(action)),
            Some("END") => self.statement().map(|action| self.program.end.push(action)),
            Some(_) => {
                let name = self.next();
                self.expect("(")?;
                while {
                    self.skip(&[",", "\n"]);
                    name_length(self.peek()) > 0
                } {
                    let parameter = self.next();
                    self.parameters.push(parameter);
                }
                self.expect(")")?;
                let body = self.statement()?;
                self.program
                    .functions
                    .insert(name.into(), (std::mem::take(&mut self.parameters).len(), body));
                Ok(())
            }
            None => {
                let patterns = if self.peek() == "{" { Vec::new() } else { self.expressions()? };
                let action = if self.peek() == "{" {
                    self.statement()?
                } else {
                    Statement::Print { formatted: false, values: Vec::new(), target: None }
                };
                self.program.rules.push(Rule { patterns, action });
                Ok(())
            }
        }
    }

    fn condition(&mut self) -> Parsed<Expression> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")").map(|()| condition)
    }

    fn at_statement_end(&mut self) -> bool {
        matches!(self.peek(), "" | ";" | "\n" | "}" | ")")
    }

    fn statement(&mut self) -> Parsed<Statement> {
        self.skip(&["\n"]);
        Ok(match self.one_of(&["{", ";", "if", "while", "do", "for"]) {
            Some("{") => {
                let mut statements = Vec::new();
                while {
                    self.skip(&["\n", ";"]);
                    !self.eat("}")
                } {
                    statements.push(self.statement()?);
                }
                Statement::Block(statements)
            }
            Some("if") => {
                let (condition, then) = (self.condition()?, self.statement()?);
                let before = self.rest;
                self.skip(&["\n", ";"]);
                let otherwise = if self.eat("else") {
                    Some(self.statement()?.into())
                } else {
                    (self.rest = before, None).1
                };
                Statement::If(condition, then.into(), otherwise)
            }
            Some("while") => Statement::Loop {
                condition: Some(self.condition()?),
                step: None,
                body: self.statement()?.into(),
                test_first: true,
            },
            Some("do") => {
                let body = self.statement()?.into();
                self.skip(&["\n", ";"]);
                self.expect("while")?;
                Statement::Loop { condition: Some(self.condition()?), step: None, body, test_first: false }
            }
            Some("for") => self.for_loop()?,
            Some(_) => Statement::Block(Vec::new()),
            None => {
                let statement = self.simple()?;
                if self.at_statement_end() { statement } else { return self.fail() }
            }
        })
    }

    fn for_loop(&mut self) -> Parsed<Statement> {
        self.expect("(")?;
        let start = if self.peek() == ";" { Statement::Block(Vec::new()) } else { self.simple()? };
        let start = match start {
            Statement::Expression(Expression::In(variable, array)) if self.eat(")") => {
                return Ok(Statement::ForIn(*variable, array, self.statement()?.into()));
            }
            start => start,
        };
        self.expect(";")?;
        let condition = (self.peek() != ";").then(|| self.expression()).transpose()?;
        self.expect(";")?;
        let step = (self.peek() != ")").then(|| self.simple().map(Box::new)).transpose()?;
        self.expect(")")?;
        Ok(Statement::Block(vec![
            start,
            Statement::Loop { condition, step, body: self.statement()?.into(), test_first: true },
        ]))
    }

    fn simple(&mut self) -> Parsed<Statement> {
        Ok(
            match self.one_of(&[
                "print", "printf", "delete", "break", "continue", "next", "nextfile", "exit", "return",
            ]) {
                Some("delete") => Statement::Delete(
                    self.slot()?,
                    if self.eat("[") { self.enclosed("]")? } else { Vec::new() },
                ),
                Some(keyword @ ("print" | "printf")) => {
                    self.printing = true;
                    let mut values = if self.at_statement_end() || matches!(self.peek(), ">" | ">>" | "|") {
                        Vec::new()
                    } else {
                        self.expressions()?
                    };
                    if let [Expression::List(list)] = values.as_mut_slice() {
                        values = std::mem::take(list);
                    }
                    let target = self
                        .one_of(&[">", ">>", "|"])
                        .map(|operator| self.binary(CONCATENATION).map(|target| (operator, target)))
                        .transpose()?;
                    self.printing = false;
                    Statement::Print { formatted: keyword == "printf", values, target }
                }
                Some(keyword) => Statement::Leave(
                    keyword,
                    (!self.at_statement_end()).then(|| self.expression()).transpose()?,
                ),
                None => Statement::Expression(self.expression()?),
            },
        )
    }

    fn expressions(&mut self) -> Parsed<Vec<Expression>> {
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

    fn expression(&mut self) -> Parsed<Expression> {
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
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        loop {
            let token = self.peek();
            let starts_operand = !KEYWORDS.contains(&token)
                && (token.starts_with(|c: char| c.is_ascii_alphanumeric() || "_.\"$(".contains(c))
                    || token == "!");
            let operator = match level {
                CONCATENATION => starts_operand.then_some(""),
                _ if self.printing && matches!(token, ">" | "|") => None,
                _ => self.one_of(operators),
            };
            left = match operator {
                None => return Ok(left),
                Some("in") => Expression::In(left.into(), self.slot()?),
                Some("|") => {
                    self.expect("getline")?;
                    Expression::Getline { place: self.getline_place()?, source: Some((left.into(), true)) }
                }
                Some(operator) => {
                    self.skip(if level < 2 { &["\n"] } else { &[] });
                    Expression::Binary(operator, left.into(), self.binary(level + 1)?.into())
                }
            };
        }
    }

    fn unary(&mut self) -> Parsed<Expression> {
        if let Some(sign) = self.one_of(&["-", "+", "!"]) {
            return Ok(Expression::Unary(sign.as_bytes()[0].into(), self.unary()?.into()));
        }
        let mut base = self.primary()?;
        if is_place(&base) {
            if let Some(operator) = self.one_of(&["=", "+=", "-=", "*=", "/=", "%=", "^="]) {
                self.skip(&["\n"]);
                return Ok(Expression::Assign(
                    operator.strip_suffix('=').filter(|operator| !operator.is_empty()),
                    base.into(),
                    self.expression()?.into(),
                ));
            }
            if let Some(operator) = self.one_of(&["++", "--"]) {
                base = Expression::Step {
                    place: base.into(),
                    by: if operator == "++" { 1.0 } else { -1.0 },
                    prefix: false,
                };
            }
        }
        Ok(if self.one_of(&["^", "**"]).is_some() {
            Expression::Binary("^", base.into(), self.unary()?.into())
        } else {
            base
        })
    }

    fn getline_place(&mut self) -> Parsed<Option<Box<Expression>>> {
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
                ('\\', _) => match rest.next() {
                    // POSIX brackets have no escapes, and awk's do.
                    Some(escaped @ ('\\' | ']' | '[' | '-' | '/' | '"' | '.' | '^')) if bracket.is_some() => {
                        text.push_str(&format!("\\x{:02x}", escaped as u8))
                    }
                    escaped => text.extend([character].into_iter().chain(escaped)),
                },
                _ => {
                    bracket = match (character, bracket) {
                        ('[', None) if closer == '/' => Some(text.len()),
                        (']', Some(start)) if closes_bracket(&text[start..]) => None,
                        _ => bracket,
                    };
                    text.push(character);
                }
            }
        }
        self.fail()
    }

    fn primary(&mut self) -> Parsed<Expression> {
        let token = self.peek();
        if let Some(name) = self.one_of(&FUNCTIONS) {
            return Ok(Expression::Builtin(
                name,
                if self.eat("(") { self.enclosed(")")? } else { Vec::new() },
            ));
        }
        if let Ok(number) = number_prefix(token).parse() {
            return Ok((self.next(), Expression::Constant(Value::Number(number))).1);
        }
        if token.starts_with('/') {
            self.rest = &self.rest[1..];
            return Ok(Expression::Regex(Regex::posix(
                &self.delimited('/')?,
                Syntax::Extended,
                true,
                false,
            )?));
        }
        Ok(match self.one_of(&["\"", "$", "(", "++", "--", "getline"]) {
            Some("\"") => Expression::Constant(unescaped(&self.delimited('"')?).into()),
            Some("$") => Expression::Field(self.primary()?.into()),
            Some("(") => match <[Expression; 1]>::try_from(self.enclosed(")")?) {
                Ok([inner]) => inner,
                Err(list) => Expression::List(list),
            },
            Some("getline") => {
                let place = self.getline_place()?;
                let source =
                    self.eat("<").then(|| self.primary().map(|file| (file.into(), false))).transpose()?;
                self.program.pulls_input |= source.is_none();
                Expression::Getline { place, source }
            }
            Some(operator) => Expression::Step {
                place: self.primary()?.into(),
                by: if operator == "++" { 1.0 } else { -1.0 },
                prefix: true,
            },
            None if name_length(token) > 0 && self.rest[token.len()..].starts_with('(') => {
                self.rest = &self.rest[token.len() + 1..];
                Expression::Call(token.into(), self.enclosed(")")?)
            }
            None => {
                let slot = self.slot()?;
                if self.eat("[") {
                    Expression::Element(slot, self.enclosed("]")?)
                } else {
                    Expression::Variable(slot)
                }
            }
        })
    }
}
