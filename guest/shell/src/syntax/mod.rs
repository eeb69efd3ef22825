//! The syntax tree of a script, and its parser.

mod commands;
mod compound;
mod words;

use std::cell::OnceCell;
use std::rc::Rc;

pub(crate) use commands::{KEYWORDS, Parser};
pub(crate) use compound::UNARY_TESTS;

pub(crate) type Word = Vec<Part>;
pub(crate) type List = Vec<Rc<Statement>>;

#[derive(Clone)]
pub(crate) enum Part {
    Literal(String),
    Quoted(String),
    DoubleQuoted(Word),
    Parameter(Rc<Parameter>),
    Command(List),
    Arithmetic(Word),
    /// `<(list)`, or `>(list)` when `output` is set.
    Process {
        list: List,
        output: bool,
    },
    /// The `(...)` of an array assignment.
    Array(Rc<[Assignment]>),
    /// A `${...}` that is an error only if it is reached.
    Invalid(String),
}

pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) index: Option<Index>,
    pub(crate) indirect: bool,
    pub(crate) operation: Operation,
}

pub(crate) enum Index {
    /// `[@]` or `[*]`.
    All(char),
    One(Word),
}

pub(crate) enum Operation {
    Value,
    Length,
    Keys,
    /// `${!prefix@}` or `${!prefix*}`.
    Names(char),
    /// `-`, `=`, `?` or `+`; with the colon, an empty value counts as unset.
    Default {
        kind: char,
        colon: bool,
        word: Word,
    },
    Trim {
        suffix: bool,
        longest: bool,
        pattern: Word,
    },
    /// `scope` is `/` for every match, `#` or `%` for an anchored one.
    Replace {
        scope: Option<char>,
        pattern: Word,
        with: Word,
    },
    Slice {
        offset: Word,
        length: Option<Word>,
    },
    Case {
        kind: char,
        all: bool,
        pattern: Word,
    },
    Transform(char),
}

/// `name[index]+=value`. An array's elements have no name.
pub(crate) struct Assignment {
    pub(crate) name: String,
    pub(crate) index: Option<Word>,
    pub(crate) append: bool,
    pub(crate) value: Word,
}

pub(crate) struct Statement {
    pub(crate) pipelines: Vec<Pipeline>,
    pub(crate) background: bool,
}

pub(crate) struct Pipeline {
    /// Whether it runs after success (`&&`) or failure (`||`); the first always runs.
    pub(crate) after_success: Option<bool>,
    pub(crate) negated: bool,
    pub(crate) timed: bool,
    pub(crate) commands: Vec<Rc<Command>>,
}

pub(crate) struct Command {
    pub(crate) kind: Kind,
    pub(crate) redirects: Vec<Redirect>,
    pub(crate) line: usize,
}

pub(crate) enum Kind {
    Simple { assignments: Vec<Assignment>, arguments: Vec<Argument>, text: Rc<str> },
    Group(List),
    Subshell(List),
    If { branches: Vec<(List, List)>, otherwise: List },
    While { until: bool, condition: List, body: List },
    For { select: bool, name: String, words: Option<Vec<Word>>, body: List },
    Count { start: Word, condition: Word, step: Word, body: List },
    Case { subject: Word, arms: Vec<Arm> },
    Arithmetic(Word),
    Test(Condition),
    Function(Rc<Function>),
}

pub(crate) enum Argument {
    Word(Word),
    /// An assignment given to `declare`, `local` or the like, which is not split.
    Declaration(Assignment),
}

pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) body: Command,
    pub(crate) text: String,
}

pub(crate) struct Arm {
    pub(crate) patterns: Vec<Word>,
    pub(crate) body: List,
    /// `;;`, `;&` or `;;&`.
    pub(crate) ending: &'static str,
}

/// The inside of `[[ ... ]]`.
pub(crate) enum Condition {
    Unary(String, Word),
    Binary(Word, String, Word),
    Not(Box<Condition>),
    And(Box<Condition>, Box<Condition>),
    Or(Box<Condition>, Box<Condition>),
}

pub(crate) struct Redirect {
    pub(crate) descriptor: Descriptor,
    pub(crate) operator: &'static str,
    /// A here-document's text is known only once its line has ended.
    pub(crate) target: Rc<OnceCell<Word>>,
}

pub(crate) enum Descriptor {
    Usual,
    Number(i32),
    /// `{name}>file`.
    Variable(String),
}

/// The text of a word that has no expansion in it.
pub(crate) fn literal(word: &[Part]) -> Option<String> {
    let text = |part: &Part| match part {
        Part::Literal(text) | Part::Quoted(text) => Some(text.clone()),
        Part::DoubleQuoted(parts) => literal(parts),
        _ => None,
    };
    word.iter().map(text).collect()
}
