//! Turning what is wrong with one file into diagnostics.

use alloc::{string::String, vec::Vec};

use crate::steps::{Diagnostic, Position, Rule, Severity};
use crate::text;

/// Past this many for one file, only a first error is still recorded.
const MAX_DIAGNOSTICS: usize = 50;
const EXCERPT_CHARACTERS: usize = 120;

/// A line from 1, and a column from 0 in characters.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) line: usize,
    pub(crate) column: usize,
}

impl Place {
    pub(crate) const fn line(line: usize) -> Self {
        Self { line, column: 0 }
    }
}

pub(crate) struct Problem {
    pub(crate) rule: Rule,
    pub(crate) place: Option<Place>,
    pub(crate) message: String,
    pub(crate) fix: String,
}

impl Problem {
    pub(crate) fn new(rule: Rule, place: Option<Place>, message: &str, fix: &str) -> Self {
        Self { rule, place, message: message.into(), fix: fix.into() }
    }
}

pub(crate) struct Problems<'a> {
    pub(crate) path: &'a str,
    text: &'a str,
    strict: bool,
    pub(crate) failed: bool,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl<'a> Problems<'a> {
    pub(crate) fn new(path: &'a str, text: &'a str, strict: bool) -> Self {
        Self { path, text, strict, failed: false, diagnostics: Vec::new() }
    }

    pub(crate) fn is_strict(&self) -> bool {
        self.strict
    }

    /// The skill cannot be loaded.
    pub(crate) fn error(&mut self, problem: Problem) {
        self.add(Severity::Error, problem);
    }

    /// The skill breaks the specification, and is still usable.
    pub(crate) fn violation(&mut self, problem: Problem) {
        self.add(if self.strict { Severity::Error } else { Severity::Warning }, problem);
    }

    /// The skill is valid, and may not be what its author meant.
    pub(crate) fn warning(&mut self, problem: Problem) {
        self.add(Severity::Warning, problem);
    }

    fn add(&mut self, severity: Severity, problem: Problem) {
        let first_error = severity == Severity::Error && !self.failed;
        self.failed |= first_error;
        if first_error || self.diagnostics.len() < MAX_DIAGNOSTICS {
            self.diagnostics.push(Diagnostic {
                path: self.path.into(),
                severity,
                rule: problem.rule,
                message: problem.message,
                fix: problem.fix,
                position: problem.place.map(|place| self.position(place)),
            });
        }
    }

    fn position(&self, place: Place) -> Position {
        let line = self.text.lines().nth(place.line - 1).unwrap_or_default();
        let skipped = place.column.saturating_sub(EXCERPT_CHARACTERS * 2 / 3);
        let shown = line.chars().skip(skipped).take(EXCERPT_CHARACTERS);
        Position {
            line: place.line as u32,
            column: (place.column - skipped + 1) as u32,
            excerpt: shown.map(|c| if text::is_unsafe(c) { ' ' } else { c }).collect(),
        }
    }
}
