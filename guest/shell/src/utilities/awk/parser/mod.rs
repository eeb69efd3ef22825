//! Parses an awk program. Variables are resolved to slots as they are met.

mod expressions;

use super::Special;
use super::syntax::{Expression, Function, Jump, Program, Rule, Slot, Statement};
use crate::text::{Locale, control, encode, name_length, number_prefix};

const UNSUPPORTED: [&str; 5] = ["SYMTAB", "FUNCTAB", "@", "|&", "BINMODE"];
const KEYWORDS: [&str; 7] = ["in", "else", "while", "if", "for", "print", "printf"];
/// Longer operators come before their prefixes.
const SYMBOLS: [&str; 19] = [
    "**=", "**", "+=", "-=", "*=", "/=", "%=", "^=", "==", "!=", "<=", ">=", "&&", "||", "++", "--", ">>",
    "!~", "|&",
];
const JUMPS: [(&str, Jump); 6] = [
    ("break", Jump::Break),
    ("continue", Jump::Continue),
    ("next", Jump::Next),
    ("nextfile", Jump::NextFile),
    ("exit", Jump::Exit),
    ("return", Jump::Return),
];

struct Parser<'a> {
    rest: &'a str,
    program: Program,
    parameters: Vec<&'a str>,
    /// Outside parentheses in a `print`, `>` and `|` redirect.
    printing: bool,
    locale: Locale,
}

type Parsed<T> = Result<T, String>;

pub(super) fn parse(source: &str, locale: Locale) -> Parsed<Program> {
    let globals = Special::ALL.iter().map(|(name, _)| (*name).into()).collect();
    let program = Program { globals, ..Program::default() };
    let mut parser = Parser { rest: source, program, parameters: Vec::new(), printing: false, locale };
    while {
        parser.skip(&["\n", ";"]);
        !parser.peek().is_empty()
    } {
        parser.item()?;
    }
    Ok(parser.program)
}

/// The text of a string constant, or of a `-v` value.
pub(super) fn unescaped(text: &str, locale: Locale) -> String {
    let (encoded, mut bytes) = (encode(text), Vec::new());
    let mut rest = &*encoded;
    let number = |rest: &mut &[u8], radix: u32, most: usize| {
        let digits = rest.iter().take(most).map_while(|digit| char::from(*digit).to_digit(radix));
        let (value, count) = digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1));
        *rest = &rest[count..];
        value as u8
    };
    while let Some(&byte) = rest.split_off_first() {
        match (byte, rest) {
            (b'\\', [b'0'..=b'7', ..]) => bytes.push(number(&mut rest, 8, 3)),
            (b'\\', [b'x', digit, ..]) if digit.is_ascii_hexdigit() => {
                rest = &rest[1..];
                bytes.push(number(&mut rest, 16, 2));
            }
            (b'\\', [letter, after @ ..]) => {
                rest = after;
                bytes.extend(
                    (*letter != b'\n').then(|| control((*letter).into()).map_or(*letter, |c| c as u8)),
                );
            }
            _ => bytes.push(byte),
        }
    }
    locale.decode(&bytes).into()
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
            Some('0') if let Some(digits) = self.rest.strip_prefix("0x").or(self.rest.strip_prefix("0X")) => {
                2 + digits.bytes().take_while(u8::is_ascii_hexdigit).count()
            }
            Some('0'..='9' | '.') => number_prefix(self.rest).len().max(1),
            Some(first) => SYMBOLS
                .iter()
                .find(|symbol| self.rest.starts_with(**symbol))
                .map_or(first.len_utf8().max(name_length(self.rest)), |symbol| symbol.len()),
        };
        if let Some(rest) = self.rest.strip_prefix("\\\n").or(self.rest.strip_prefix("\\\r\n")) {
            self.rest = rest;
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

    fn fail<T>(&mut self) -> Parsed<T> {
        if UNSUPPORTED.contains(&self.peek()) {
            return Err(format!("{} is not supported in this sandbox", self.peek()));
        }
        Err(format!("syntax error at or near '{}'", self.rest.lines().next().unwrap_or("end of program")))
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.fail() }
    }

    fn slot(&mut self) -> Parsed<Slot> {
        let name = self.peek();
        if name_length(name) == 0 || KEYWORDS.contains(&name) || UNSUPPORTED.contains(&name) {
            return self.fail();
        }
        self.next();
        if let Some(at) = self.parameters.iter().position(|other| *other == name) {
            return Ok(Slot::Local(at));
        }
        self.program.uses_terminator |= name == "RT";
        let globals = &mut self.program.globals;
        Ok(Slot::Global(
            globals
                .iter()
                .position(|other| other == name)
                .unwrap_or_else(|| (globals.push(name.into()), globals.len() - 1).1),
        ))
    }

    /// The place among the program's functions of the one with this name, which may be defined later.
    fn function(&mut self, name: &str) -> usize {
        let functions = &mut self.program.functions;
        functions.iter().position(|function| function.name == name).unwrap_or_else(|| {
            functions.push(Function { name: name.into(), parameters: 0, body: None });
            functions.len() - 1
        })
    }

    fn item(&mut self) -> Parsed<()> {
        match self.one_of(&["BEGIN", "END", "BEGINFILE", "ENDFILE", "function", "func"]) {
            Some("BEGIN") => self.statement().map(|action| self.program.begin.push(action)),
            Some("END") => self.statement().map(|action| self.program.end.push(action)),
            Some("BEGINFILE") => self.statement().map(|action| self.program.begin_file.push(action)),
            Some("ENDFILE") => self.statement().map(|action| self.program.end_file.push(action)),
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
                let (body, at) = (self.statement()?, self.function(name));
                let function = &mut self.program.functions[at];
                function.parameters = std::mem::take(&mut self.parameters).len();
                function
                    .body
                    .replace(body)
                    .map_or(Ok(()), |_| Err(format!("function {name} is defined twice")))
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
        Ok(match self.one_of(&["{", ";", "if", "while", "do", "for", "switch"]) {
            Some("{") => {
                let mut statements = Vec::new();
                while {
                    self.skip(&["\n", ";"]);
                    !self.eat("}")
                } {
                    statements.push(self.statement()?);
                }
                <[_; 1]>::try_from(statements).map_or_else(Statement::Block, |[only]| only)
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
            Some("switch") => self.switch()?,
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
                return Ok(Statement::ForIn(*variable, *array, self.statement()?.into()));
            }
            start => start,
        };
        self.expect(";")?;
        self.skip(&["\n"]);
        let condition = (self.peek() != ";").then(|| self.expression()).transpose()?;
        self.expect(";")?;
        self.skip(&["\n"]);
        let step = (self.peek() != ")").then(|| self.simple().map(Box::new)).transpose()?;
        self.expect(")")?;
        Ok(Statement::Block(vec![
            start,
            Statement::Loop { condition, step, body: self.statement()?.into(), test_first: true },
        ]))
    }

    fn switch(&mut self) -> Parsed<Statement> {
        let (subject, mut cases, mut body) = (self.condition()?, Vec::new(), Vec::new());
        self.skip(&["\n"]);
        self.expect("{")?;
        loop {
            self.skip(&["\n", ";"]);
            match self.one_of(&["}", "case", "default"]) {
                Some("}") => return Ok(Statement::Switch { subject, cases, body }),
                Some(label) => {
                    cases.push(((label == "case").then(|| self.unary()).transpose()?, body.len()));
                    self.expect(":")?;
                }
                None => body.push(self.statement()?),
            }
        }
    }

    fn simple(&mut self) -> Parsed<Statement> {
        if let Some((_, jump)) = JUMPS.into_iter().find(|(keyword, _)| self.eat(keyword)) {
            return Ok(Statement::Jump(
                jump,
                (!self.at_statement_end()).then(|| self.expression()).transpose()?,
            ));
        }
        match self.one_of(&["print", "printf", "delete"]) {
            Some("delete") => self.variable().map(Statement::Delete),
            Some(keyword) => self.print(keyword == "printf"),
            None => self.expression().map(Statement::Expression),
        }
    }

    fn print(&mut self, formatted: bool) -> Parsed<Statement> {
        const REDIRECTIONS: [&str; 3] = [">", ">>", "|"];
        self.printing = true;
        let is_bare = self.at_statement_end() || REDIRECTIONS.contains(&self.peek());
        let mut values = if is_bare { Vec::new() } else { self.expressions()? };
        if let [Expression::List(list)] = values.as_mut_slice() {
            values = std::mem::take(list);
        }
        let target =
            self.one_of(&REDIRECTIONS).map(|operator| self.concatenation().map(|target| (operator, target)));
        self.printing = false;
        Ok(Statement::Print { formatted, values, target: target.transpose()? })
    }
}
