//! The syntax tree of an awk program.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::value::Value;
use crate::regex::Regex;

#[derive(Clone, Copy)]
pub(super) enum Slot {
    Global(usize),
    Local(usize),
}

pub(super) enum Expression {
    Constant(Value),
    Regex(Rc<Regex>),
    Variable(Slot),
    Field(Box<Expression>),
    Element(Slot, Vec<Expression>),
    /// Several expressions in parentheses, before `in` or after `print`.
    List(Vec<Expression>),
    In(Box<Expression>, Slot),
    Unary(char, Box<Expression>),
    Binary(&'static str, Box<Expression>, Box<Expression>),
    Conditional(Box<[Expression; 3]>),
    /// With the operator of `+=` and its kin.
    Assign(Option<&'static str>, Box<Expression>, Box<Expression>),
    Step {
        place: Box<Expression>,
        by: f64,
        prefix: bool,
    },
    Builtin(&'static str, Vec<Expression>),
    Call(String, Vec<Expression>),
    /// `source` is a file, or a command if its flag is set.
    Getline {
        place: Option<Box<Expression>>,
        source: Option<(Box<Expression>, bool)>,
    },
}

pub(super) enum Statement {
    Expression(Expression),
    Print {
        formatted: bool,
        values: Vec<Expression>,
        target: Option<(&'static str, Expression)>,
    },
    Block(Vec<Statement>),
    If(Expression, Box<Statement>, Option<Box<Statement>>),
    Loop {
        condition: Option<Expression>,
        step: Option<Box<Statement>>,
        body: Box<Statement>,
        test_first: bool,
    },
    ForIn(Expression, Slot, Box<Statement>),
    Delete(Slot, Vec<Expression>),
    /// `break`, `continue`, `next`, `nextfile`, `exit` or `return`.
    Leave(&'static str, Option<Expression>),
}

pub(super) struct Rule {
    /// None, one, or the two ends of a range.
    pub(super) patterns: Vec<Expression>,
    pub(super) action: Statement,
}

#[derive(Default)]
pub(super) struct Program {
    pub(super) begin: Vec<Statement>,
    pub(super) rules: Vec<Rule>,
    pub(super) end: Vec<Statement>,
    /// Each with its number of parameters.
    pub(super) functions: BTreeMap<String, (usize, Statement)>,
    pub(super) globals: Vec<String>,
    /// Some `getline` may read standard input.
    pub(super) pulls_input: bool,
}
