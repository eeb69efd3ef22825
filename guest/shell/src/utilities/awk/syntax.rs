//! The syntax tree of an awk program.

use std::cmp::Ordering;
use std::rc::Rc;

use super::functions::Builtin;
use super::text::Text;
use crate::regex::Regex;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slot {
    Global(usize),
    Local(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

pub(super) type Operand = Box<Expression>;

#[repr(u8)]
pub(super) enum Expression {
    Number(f64),
    Text(Text),
    Regex(Rc<Regex>),
    Variable(Slot),
    /// `NF`, for which the record must be split.
    FieldCount,
    Field(Operand),
    /// The array is a variable, or itself an element.
    Element(Operand, Vec<Expression>),
    /// Several expressions in parentheses, before `in` or after `print`.
    List(Vec<Expression>),
    In(Operand, Operand),
    Not(Operand),
    And(Operand, Operand),
    Or(Operand, Operand),
    Matches(Operand, Operand),
    /// It holds if the operands are in this order or, without the flag, if they are not.
    Compare(Operand, Ordering, bool, Operand),
    Arithmetic(Operator, Operand, Operand),
    Concatenate(Vec<Expression>),
    Conditional(Box<[Expression; 3]>),
    Assign(Operand, Operand),
    /// `x = x ...`, with the parts after the first.
    Append(Slot, Vec<Expression>),
    /// `+=`, `++` and their kin.
    Update {
        operator: Operator,
        place: Operand,
        by: Operand,
        gives_old: bool,
    },
    Builtin(Builtin, Vec<Expression>),
    /// By its place among the program's functions.
    Call(usize, Vec<Expression>),
    /// `source` is a file, or a command if its flag is set.
    Getline {
        place: Option<Operand>,
        source: Option<(Operand, bool)>,
    },
}

#[derive(Clone, Copy)]
pub(super) enum Jump {
    Break,
    Continue,
    Next,
    NextFile,
    Exit,
    Return,
}

#[repr(u8)]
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
    /// The variable, the array and the body.
    ForIn(Expression, Expression, Box<Statement>),
    /// Each case has the place in the body where it starts. One without a value is the default.
    Switch {
        subject: Expression,
        cases: Vec<(Option<Expression>, usize)>,
        body: Vec<Statement>,
    },
    /// An element, or a whole array.
    Delete(Expression),
    Jump(Jump, Option<Expression>),
}

pub(super) struct Rule {
    /// None, one, or the two ends of a range.
    pub(super) patterns: Vec<Expression>,
    pub(super) action: Statement,
}

pub(super) struct Function {
    pub(super) name: String,
    pub(super) parameters: usize,
    /// Missing if it is called and never defined.
    pub(super) body: Option<Statement>,
}

#[derive(Default)]
pub(super) struct Program {
    pub(super) begin: Vec<Statement>,
    pub(super) begin_file: Vec<Statement>,
    pub(super) rules: Vec<Rule>,
    pub(super) end_file: Vec<Statement>,
    pub(super) end: Vec<Statement>,
    pub(super) functions: Vec<Function>,
    pub(super) globals: Vec<String>,
    /// Some `getline` may read standard input.
    pub(super) pulls_input: bool,
    /// Whether anything looks at `RT`.
    pub(super) uses_terminator: bool,
}
