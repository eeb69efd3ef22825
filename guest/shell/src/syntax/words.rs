//! Parses words: quotes, expansions and assignments.

use std::rc::Rc;

use super::commands::{Parsed, Parser, ends_word};
use super::{Assignment, Index, Operation, Parameter, Part, Word};
use crate::text::{Escapes, decode, name_length, unescape};

/// Where a word stands, which decides what ends it and which quotes count.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Word,
    /// The right side of `=~`.
    Regex,
    DoubleQuoted,
    Document,
    /// Inside `${...}` or a subscript, up to one of these characters.
    Operand(&'static str),
    /// The default value of a `${...}` that is itself in double quotes.
    QuotedOperand,
    Arithmetic(&'static str),
}

fn push_text(word: &mut Word, text: &str, quoted: bool) {
    match (word.last_mut(), quoted) {
        (Some(Part::Literal(last)), false) | (Some(Part::Quoted(last)), true) => last.push_str(text),
        (_, false) => word.push(Part::Literal(text.into())),
        (_, true) => word.push(Part::Quoted(text.into())),
    }
}

fn unmatched<T>(closer: &str) -> Parsed<T> {
    Err(format!("unexpected EOF while looking for matching `{closer}'"))
}

impl Parser<'_> {
    /// The whole source as the body of a here-document.
    pub(crate) fn document(&mut self) -> Parsed<Word> {
        Ok(vec![Part::DoubleQuoted(self.parts(Mode::Document)?)])
    }

    fn bump(&mut self) -> Option<char> {
        self.peek().inspect(|character| self.at += character.len_utf8())
    }

    fn close(&mut self, closer: &str) -> Parsed<()> {
        if self.rest().is_empty() { unmatched(closer) } else { self.expect(closer) }
    }

    pub(super) fn parts(&mut self, mode: Mode) -> Parsed<Word> {
        let quoted = matches!(mode, Mode::DoubleQuoted | Mode::Document | Mode::QuotedOperand);
        let brackets = match mode {
            Mode::Operand("]") | Mode::Arithmetic("]") => "[]",
            Mode::Word | Mode::Regex | Mode::Arithmetic(_) => "()",
            _ => "",
        };
        let mut word = Word::new();
        let mut open = 0;
        while let Some(character) = self.peek() {
            if mode == Mode::Word && (self.eat("<(") || self.eat(">(")) {
                let list = self.nested(Self::list)?;
                self.close(")")?;
                word.push(Part::Process { list, output: character == '>' });
                continue;
            }
            let extended_glob = || matches!(word.last(), Some(Part::Literal(text)) if text.ends_with(['?', '*', '+', '@', '!']));
            let ended = match mode {
                Mode::Word => ends_word(character) && !(character == '(' && extended_glob()),
                Mode::Regex => ends_word(character) && !"(|".contains(character),
                Mode::DoubleQuoted => character == '"',
                Mode::Document => false,
                Mode::QuotedOperand => character == '}',
                Mode::Operand(stops) | Mode::Arithmetic(stops) => stops.contains(character),
            };
            if ended && open == 0 {
                break;
            }
            self.bump();
            match character {
                '\\' => self.escape(mode, &mut word),
                '\'' if !quoted => {
                    let Some((text, _)) = self.rest().split_once('\'') else { return unmatched("'") };
                    self.at += text.len() + 1;
                    push_text(&mut word, text, true);
                }
                '"' if mode != Mode::Document => word.push(self.double_quoted()?),
                '`' => word.push(self.backticks(mode == Mode::DoubleQuoted)?),
                '$' => match self.nested(|parser| parser.dollar(mode, quoted))? {
                    Some(part) => word.push(part),
                    None => push_text(&mut word, "$", quoted),
                },
                _ => {
                    match brackets.find(character) {
                        Some(0) => open += 1,
                        Some(_) if open > 0 => open -= 1,
                        _ => {}
                    }
                    push_text(&mut word, character.encode_utf8(&mut [0; 4]), quoted);
                }
            }
        }
        Ok(word)
    }

    fn escape(&mut self, mode: Mode, word: &mut Word) {
        let escapable = |character| match mode {
            Mode::Document => "$`\\".contains(character),
            Mode::DoubleQuoted => "$`\\\"".contains(character),
            Mode::QuotedOperand => "$`\\\"}".contains(character),
            _ => true,
        };
        match self.peek() {
            Some('\n') => self.at += 1,
            Some(character) if escapable(character) => {
                self.bump();
                push_text(word, character.encode_utf8(&mut [0; 4]), true);
            }
            _ => push_text(word, "\\", true),
        }
    }

    fn double_quoted(&mut self) -> Parsed<Part> {
        let parts = self.parts(Mode::DoubleQuoted)?;
        self.close("\"").map(|()| Part::DoubleQuoted(parts))
    }

    fn backticks(&mut self, in_quotes: bool) -> Parsed<Part> {
        let line = self.line();
        let mut text = String::new();
        loop {
            match self.bump() {
                None => return unmatched("`"),
                Some('`') => break,
                Some('\\') if self.peek().is_some_and(|c| "$`\\".contains(c) || in_quotes && c == '"') => {
                    text.extend(self.bump())
                }
                Some(character) => text.push(character),
            }
        }
        Ok(self.embedded(&text, line, |parser| parser.program()).map_or_else(Part::Invalid, Part::Command))
    }

    /// `((expression))`. Anything else that starts so is a subshell in a subshell.
    pub(super) fn double_parentheses(&mut self) -> Option<Word> {
        let start = self.at;
        let expression = self
            .eat("((")
            .then(|| self.parts(Mode::Arithmetic(")")).ok())
            .flatten()
            .filter(|_| self.eat("))"));
        if expression.is_none() {
            self.rewind(start);
        }
        expression
    }

    fn dollar(&mut self, mode: Mode, quoted: bool) -> Parsed<Option<Part>> {
        let quotes_count = !matches!(mode, Mode::DoubleQuoted | Mode::Document);
        Ok(Some(if let Some(expression) = self.double_parentheses() {
            Part::Arithmetic(expression)
        } else if self.eat("(") {
            let list = self.list()?;
            self.close(")").map(|()| Part::Command(list))?
        } else if self.eat("[") {
            let expression = self.parts(Mode::Arithmetic("]"))?;
            self.close("]").map(|()| Part::Arithmetic(expression))?
        } else if self.eat("{") {
            let start = self.at;
            match self.parameter(quoted)?.filter(|_| self.eat("}")) {
                Some(parameter) => Part::Parameter(Rc::new(parameter)),
                None => {
                    self.parts(Mode::Operand("}"))?;
                    self.close("}")?;
                    Part::Invalid(format!("${{{}: bad substitution", &self.source[start..self.at]))
                }
            }
        } else if quotes_count && self.eat("'") {
            self.ansi_quoted()?
        } else if quotes_count && self.eat("\"") {
            self.double_quoted()?
        } else {
            let Some(name) = self.parameter_name(1) else { return Ok(None) };
            Part::Parameter(Rc::new(Parameter {
                name,
                index: None,
                indirect: false,
                operation: Operation::Value,
            }))
        }))
    }

    fn ansi_quoted(&mut self) -> Parsed<Part> {
        let start = self.at;
        loop {
            match self.bump() {
                None => return unmatched("'"),
                Some('\'') => break,
                Some('\\') => drop(self.bump()),
                Some(_) => {}
            }
        }
        let (bytes, _) = unescape(&self.source[start..self.at - 1], Escapes::Ansi);
        Ok(Part::Quoted(decode(bytes.split(|byte| *byte == 0).next().unwrap_or_default())))
    }

    fn parameter_name(&mut self, most_digits: usize) -> Option<String> {
        let rest = self.rest();
        let digits = rest.bytes().take(most_digits).take_while(u8::is_ascii_digit).count();
        let special = usize::from(rest.starts_with(['@', '*', '#', '?', '-', '$', '!']));
        let length = name_length(rest).max(digits).max(special);
        self.at += length;
        (length > 0).then(|| rest[..length].into())
    }

    /// `name` or `name[index]`, as `${!reference}` and namerefs hold them.
    pub(crate) fn reference(&mut self) -> Parsed<Option<(String, Option<Index>)>> {
        let Some(name) = self.parameter_name(9) else { return Ok(None) };
        let index = match ['@', '*'].into_iter().find(|all| self.eat(&format!("[{all}]"))) {
            Some(all) => Some(Index::All(all)),
            None => self.subscript()?.map(Index::One),
        };
        Ok(Some((name, index)))
    }

    fn subscript(&mut self) -> Parsed<Option<Word>> {
        if !self.eat("[") {
            return Ok(None);
        }
        let word = self.parts(Mode::Operand("]"))?;
        self.close("]").map(|()| Some(word))
    }

    /// The inside of `${...}`; `None` if it is malformed.
    fn parameter(&mut self, quoted: bool) -> Parsed<Option<Parameter>> {
        let prefixed = self.rest().get(1..).is_some_and(|rest| {
            rest.starts_with(|c: char| c.is_ascii_alphanumeric() || "_@*".contains(c))
                || rest.starts_with("#}")
                || rest.starts_with("?}")
        });
        let length = prefixed && self.eat("#");
        let indirect = prefixed && !length && self.eat("!");
        let Some((name, index)) = self.reference()? else { return Ok(None) };
        let operation = if length {
            Operation::Length
        } else if indirect && matches!(index, Some(Index::All(_))) && self.peek() == Some('}') {
            Operation::Keys
        } else if indirect && (self.rest().starts_with("@}") || self.rest().starts_with("*}")) {
            Operation::Names(self.bump().unwrap_or('@'))
        } else {
            self.operation(quoted)?
        };
        let indirect = indirect && !matches!(operation, Operation::Keys | Operation::Names(_));
        Ok(Some(Parameter { name, index, indirect, operation }))
    }

    fn operation(&mut self, quoted: bool) -> Parsed<Operation> {
        const TO_END: Mode = Mode::Operand("}");
        let colon = self.eat(":");
        let kind = self.peek().unwrap_or('}');
        if colon && !"-=?+".contains(kind) {
            let offset = self.parts(Mode::Arithmetic(":}"))?;
            let length = self.eat(":").then(|| self.parts(Mode::Arithmetic("}"))).transpose()?;
            return Ok(Operation::Slice { offset, length });
        }
        if !"-=?+#%/^,~@".contains(kind) {
            return Ok(Operation::Value);
        }
        self.bump();
        let doubled = "#%/^,~".contains(kind) && self.eat(kind.encode_utf8(&mut [0; 4]));
        Ok(match kind {
            '#' | '%' => {
                Operation::Trim { suffix: kind == '%', longest: doubled, pattern: self.parts(TO_END)? }
            }
            '^' | ',' | '~' => Operation::Case { kind, all: doubled, pattern: self.parts(TO_END)? },
            '@' => Operation::Transform(self.bump().unwrap_or('}')),
            '/' => {
                let scope = if doubled {
                    Some('/')
                } else {
                    self.peek().filter(|c| "#%".contains(*c)).and_then(|_| self.bump())
                };
                let mut pattern = Word::new();
                if doubled && self.eat("/") {
                    push_text(&mut pattern, "/", true);
                }
                pattern.extend(self.parts(Mode::Operand("/}"))?);
                self.eat("/");
                Operation::Replace { scope, pattern, with: self.parts(TO_END)? }
            }
            _ => Operation::Default {
                kind,
                colon,
                word: self.parts(if quoted { Mode::QuotedOperand } else { TO_END })?,
            },
        })
    }

    pub(super) fn assignment(&mut self) -> Parsed<Option<Assignment>> {
        match name_length(self.rest()) {
            0 => Ok(None),
            length => self.assignment_to(length),
        }
    }

    fn assignment_to(&mut self, name_length: usize) -> Parsed<Option<Assignment>> {
        let start = self.at;
        self.at += name_length;
        let index = self.subscript().unwrap_or_default();
        let append = self.eat("+=");
        if !append && !self.eat("=") {
            self.rewind(start);
            return Ok(None);
        }
        let value = if self.peek() == Some('(') {
            vec![Part::Array(self.array()?.into())]
        } else {
            self.parts(Mode::Word)?
        };
        Ok(Some(Assignment { name: self.source[start..start + name_length].into(), index, append, value }))
    }

    /// The elements of `(a b [5]=c)`.
    pub(crate) fn array(&mut self) -> Parsed<Vec<Assignment>> {
        self.expect("(")?;
        let mut elements = Vec::new();
        while {
            self.skip_lines()?;
            !self.eat(")")
        } {
            let keyed =
                if self.peek() == Some('[') { self.nested(|parser| parser.assignment_to(0))? } else { None };
            elements.push(match keyed {
                Some(element) => element,
                None => Assignment { name: String::new(), index: None, append: false, value: self.word()? },
            });
        }
        Ok(elements)
    }
}
