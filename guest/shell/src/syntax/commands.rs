//! Parses lists, pipelines and commands. There is no separate lexer, since what a character means
//! depends on where it stands.

use std::cell::OnceCell;
use std::rc::Rc;

use super::words::Mode;
use super::{Argument, Command, Descriptor, Kind, List, Part, Pipeline, Redirect, Statement, Word, literal};
use crate::text::name_length;

pub(crate) const KEYWORDS: [&str; 22] = [
    "if", "then", "elif", "else", "fi", "while", "until", "for", "select", "do", "done", "case", "esac",
    "in", "function", "time", "coproc", "{", "}", "!", "[[", "]]",
];
const DECLARATIONS: [&str; 5] = ["declare", "typeset", "local", "export", "readonly"];
const REDIRECTS: [&str; 12] = ["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">"];
const MAX_NESTING: usize = 500;
/// How many bytes may be parsed again after wrong guesses: this many, and some for each of the script's.
const REREADS: usize = 1 << 17;
const REREADS_PER_BYTE: usize = 16;

pub(super) type Parsed<T> = Result<T, String>;

struct PendingDocument {
    delimiter: String,
    expand: bool,
    strip_tabs: bool,
    body: Rc<OnceCell<Word>>,
}

pub(crate) struct Parser<'a> {
    pub(super) source: &'a str,
    pub(super) at: usize,
    depth: usize,
    rereads_left: usize,
    /// An offset and its line, from which later lines are counted.
    counted: (usize, usize),
    documents: Vec<PendingDocument>,
}

pub(super) fn ends_word(character: char) -> bool {
    " \t\n;&|()<>".contains(character)
}

impl<'a> Parser<'a> {
    pub(crate) fn new(source: &'a str, first_line: usize) -> Self {
        let rereads_left = source.len().saturating_mul(REREADS_PER_BYTE).saturating_add(REREADS);
        Self { source, at: 0, depth: 0, rereads_left, counted: (0, first_line), documents: Vec::new() }
    }

    /// Parses text that was taken out of the source, within the same limits.
    pub(super) fn embedded<T>(
        &mut self,
        text: &str,
        line: usize,
        parse: fn(&mut Parser) -> Parsed<T>,
    ) -> Parsed<T> {
        let mut inner =
            Parser { depth: self.depth, rereads_left: self.rereads_left, ..Parser::new(text, line) };
        let result = parse(&mut inner);
        self.rereads_left = inner.rereads_left;
        result
    }

    /// Goes back after a wrong guess, such as that `((` starts arithmetic. A guess inside a guess
    /// doubles the work, so there is a limit.
    pub(super) fn rewind(&mut self, start: usize) {
        self.rereads_left = self.rereads_left.saturating_sub(self.at - start);
        self.at = start;
    }

    /// The commands up to the end of a line, which run before the next is parsed; `None` at the end.
    pub(crate) fn next_line(&mut self) -> Parsed<Option<List>> {
        self.skip_lines()?;
        let mut list = Vec::new();
        while !self.rest().is_empty() {
            list.push(self.statement()?);
            self.skip_blanks();
            if self.newline()? {
                break;
            }
        }
        Ok((!list.is_empty()).then_some(list))
    }

    /// All the remaining commands.
    pub(crate) fn program(&mut self) -> Parsed<List> {
        let mut list = Vec::new();
        while let Some(line) = self.next_line()? {
            list.extend(line);
        }
        Ok(list)
    }

    pub(crate) fn line(&mut self) -> usize {
        let (from, line) = self.counted;
        let newlines = |from, to| memchr::memchr_iter(b'\n', &self.source.as_bytes()[from..to]).count();
        let line =
            if self.at < from { line - newlines(self.at, from) } else { line + newlines(from, self.at) };
        self.counted = (self.at, line);
        line
    }

    pub(crate) fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    pub(super) fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    pub(super) fn unexpected<T>(&self) -> Parsed<T> {
        Err(match self.peek() {
            None => "syntax error: unexpected end of file".into(),
            Some('\n') => "syntax error near unexpected token `newline'".into(),
            Some(c) if ends_word(c) => format!("syntax error near unexpected token `{c}'"),
            _ if self.token().ends_with('\r') => {
                "syntax error: the script has Windows (CRLF) line endings".into()
            }
            _ => format!("syntax error near unexpected token `{}'", self.token()),
        })
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.unexpected() }
    }

    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_NESTING {
            return Err(format!("syntax error: nested more than {MAX_NESTING} deep"));
        }
        if self.rereads_left == 0 {
            return Err(
                "syntax error: too many nested `((' or `[' that are not arithmetic or a subscript".into()
            );
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    pub(super) fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.peek() == Some('#') {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    pub(super) fn skip_lines(&mut self) -> Parsed<()> {
        self.skip_blanks();
        while self.newline()? {
            self.skip_blanks();
        }
        Ok(())
    }

    /// Takes a newline, and the here-documents that follow it.
    fn newline(&mut self) -> Parsed<bool> {
        if !self.eat("\n") {
            return Ok(false);
        }
        for document in std::mem::take(&mut self.documents) {
            let first_line = self.line();
            let mut text = String::new();
            for line in self.rest().split_inclusive('\n') {
                self.at += line.len();
                let line = if document.strip_tabs { line.trim_start_matches('\t') } else { line };
                match line.strip_prefix(&document.delimiter) {
                    Some("" | "\n") => break,
                    Some(after) if after.starts_with(')') && self.depth > 0 => {
                        self.at -= after.len();
                        break;
                    }
                    _ => text.push_str(line),
                }
            }
            let body = if document.expand {
                self.embedded(&text, first_line, |parser| parser.document())?
            } else {
                vec![Part::Quoted(text)]
            };
            document.body.get_or_init(|| body);
        }
        Ok(true)
    }

    pub(super) fn token(&self) -> &'a str {
        let rest = self.rest();
        &rest[..rest.find(ends_word).unwrap_or(rest.len())]
    }

    pub(super) fn keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.token() == keyword && self.eat(keyword)
    }

    fn at_case_ending(&self) -> bool {
        self.rest().starts_with(";;") || self.rest().starts_with(";&")
    }

    /// Statements up to whatever closes the enclosing construct.
    pub(super) fn list(&mut self) -> Parsed<List> {
        let mut list = Vec::new();
        loop {
            self.skip_lines()?;
            let closed =
                matches!(self.token(), "then" | "elif" | "else" | "fi" | "do" | "done" | "esac" | "}");
            if closed || matches!(self.peek(), None | Some(')')) || self.at_case_ending() {
                return Ok(list);
            }
            list.push(self.statement()?);
        }
    }

    fn statement(&mut self) -> Parsed<Rc<Statement>> {
        let mut pipelines = vec![self.pipeline(None)?];
        while let Some(operator) = ["&&", "||"].into_iter().find(|operator| self.eat(operator)) {
            self.skip_lines()?;
            pipelines.push(self.pipeline(Some(operator == "&&"))?);
        }
        let background = self.eat("&");
        let separated = background || self.at_case_ending() || self.eat(";");
        if !separated && !matches!(self.peek(), None | Some('\n' | ')')) && !KEYWORDS.contains(&self.token())
        {
            return self.unexpected();
        }
        Ok(Rc::new(Statement { pipelines, background }))
    }

    fn pipeline(&mut self, after_success: Option<bool>) -> Parsed<Pipeline> {
        let (mut negated, mut timed) = (false, false);
        loop {
            if self.keyword("!") {
                negated = !negated;
            } else if self.keyword("time") {
                self.keyword("-p");
                timed = true;
            } else {
                break;
            }
        }
        let mut commands = Vec::new();
        loop {
            let mut command = self.nested(Self::command)?;
            let piped = !self.rest().starts_with("||") && self.eat("|");
            if piped && self.eat("&") {
                let target = Rc::new(OnceCell::from(vec![Part::Literal("1".into())]));
                command.redirects.push(Redirect {
                    descriptor: Descriptor::Number(2),
                    operator: ">&",
                    target,
                });
            }
            commands.push(Rc::new(command));
            if !piped {
                return Ok(Pipeline { after_success, negated, timed, commands });
            }
            self.skip_lines()?;
        }
    }

    pub(super) fn command(&mut self) -> Parsed<Command> {
        self.skip_blanks();
        let line = self.line();
        let mut redirects = Vec::new();
        let kind = match self.compound()? {
            Some(kind) => kind,
            None => self.simple(&mut redirects)?,
        };
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
        }
        Ok(Command { kind, redirects, line })
    }

    fn simple(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<Kind> {
        let start = self.at;
        let (mut assignments, mut arguments) = (Vec::new(), Vec::new());
        let mut declaring = false;
        loop {
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if (declaring || arguments.is_empty())
                && let Some(assignment) = self.assignment()?
            {
                if declaring {
                    arguments.push(Argument::Declaration(assignment))
                } else {
                    assignments.push(assignment)
                }
            } else {
                declaring |= arguments.is_empty() && DECLARATIONS.contains(&self.token());
                let Some(word) = self.optional_word()? else { break };
                arguments.push(Argument::Word(word));
            }
        }
        if self.at == start {
            return self.unexpected();
        }
        Ok(Kind::Simple { assignments, arguments, text: self.source[start..self.at].trim_end().into() })
    }

    fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        self.skip_blanks();
        let token = self.token();
        let after = &self.rest()[token.len()..];
        let Some(operator) = REDIRECTS.into_iter().find(|operator| after.starts_with(operator)) else {
            return Ok(None);
        };
        let variable = token.strip_prefix('{').filter(|name| &name[name_length(name)..] == "}");
        let descriptor = match (token.parse::<u16>(), variable) {
            _ if after[1..].starts_with('(') => return Ok(None),
            _ if token.is_empty() => Descriptor::Usual,
            _ if operator.starts_with('&') => return Ok(None),
            (Ok(number), _) => Descriptor::Number(number.into()),
            (_, Some(name)) => Descriptor::Variable(name.trim_end_matches('}').into()),
            _ => return Ok(None),
        };
        self.at += token.len() + operator.len();
        let start = self.at;
        let word = self.word()?;
        if !matches!(operator, "<<" | "<<-") {
            return Ok(Some(Redirect { descriptor, operator, target: Rc::new(word.into()) }));
        }
        let written = self.source[start..self.at].trim_start();
        let target = Rc::new(OnceCell::new());
        self.documents.push(PendingDocument {
            delimiter: literal(&word).unwrap_or_else(|| written.replace('"', "")),
            expand: !written.contains(['\'', '"', '\\']),
            strip_tabs: operator == "<<-",
            body: target.clone(),
        });
        Ok(Some(Redirect { descriptor, operator: "<<", target }))
    }

    pub(super) fn optional_word(&mut self) -> Parsed<Option<Word>> {
        self.skip_blanks();
        self.parts(Mode::Word).map(|word| (!word.is_empty()).then_some(word))
    }

    pub(super) fn word(&mut self) -> Parsed<Word> {
        self.optional_word()?.map_or_else(|| self.unexpected(), Ok)
    }
}
