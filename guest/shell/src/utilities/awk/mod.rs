//! `awk`: POSIX, with gawk's `gensub`, `strftime` and three-argument `match`.
//!
//! Only the loop over records is asynchronous. `getline` and commands wait in place.

mod evaluate;
mod functions;
mod io;
mod parser;
mod syntax;
mod value;

use std::collections::BTreeMap;
use std::rc::Rc;

use syntax::{Program, Slot};
use value::Value;

use crate::call::Call;
use crate::shell::{Outcome, Stop};
use crate::system::stream::Stream;
use crate::text::is_name;

/// The slots of `parser::SPECIALS`.
#[derive(Clone, Copy)]
enum Special {
    Nf,
    Nr,
    Fnr,
    Fs,
    Ofs,
    Rs,
    Ors,
    Filename,
    Subsep,
    Rstart,
    Rlength,
    Convfmt,
    Ofmt,
    Environ,
    Argv,
    Argc,
}

/// Why a statement ends early.
enum Leave {
    Break,
    Continue,
    Next,
    Exit,
    Return(Value),
    Stop(Stop),
}

impl<T: Into<Stop>> From<T> for Leave {
    fn from(stop: T) -> Self {
        Self::Stop(stop.into())
    }
}

type Run<T = ()> = Result<T, Leave>;

struct Machine<'a, 'b> {
    call: &'a mut Call<'b>,
    program: &'a Program,
    globals: Vec<Value>,
    locals: Vec<Value>,
    depth: usize,
    record: Rc<str>,
    /// Split on first use, by the separator that held when the record was read.
    fields: Option<Vec<Value>>,
    separator: Rc<str>,
    input: Option<Rc<Stream>>,
    next_operand: usize,
    read_a_file: bool,
    /// Files and commands that `getline` reads, by name.
    sources: BTreeMap<Rc<str>, Rc<Stream>>,
    /// Files that `print` writes, and what it has for commands, which run when they are closed.
    sinks: indexmap::IndexMap<Rc<str>, io::Sink>,
    random_state: u64,
}

pub(super) async fn awk(call: &mut Call<'_>) -> Outcome {
    call.failure = 2;
    let options = call.options("+F|field-separator: v|assign: f|file:")?;
    let (mut source, mut operands) = (String::new(), options.operands.as_slice());
    for name in options.values("f") {
        source += &(call.read_code(name).await? + "\n");
    }
    let program = parser::parse(if options.has("f") {
        &source
    } else {
        operands.split_off_first().ok_or("missing program")?
    })?;
    let environment = call.shell.environment();
    let mut machine = Machine {
        call,
        program: &program,
        globals: vec![Value::Unset; program.globals.len()],
        locals: Vec::new(),
        depth: 0,
        record: "".into(),
        fields: None,
        separator: " ".into(),
        input: None,
        next_operand: 1,
        read_a_file: false,
        sources: BTreeMap::new(),
        sinks: indexmap::IndexMap::new(),
        random_state: 0,
    };
    let separator = options
        .value("F")
        .map_or(" ".into(), |text| if text == "t" { "\t".into() } else { parser::unescaped(text) });
    let texts = [
        (Special::Fs, &*separator),
        (Special::Ofs, " "),
        (Special::Rs, "\n"),
        (Special::Ors, "\n"),
        (Special::Subsep, "\x1c"),
        (Special::Convfmt, "%.6g"),
        (Special::Ofmt, "%.6g"),
    ];
    let array = |entries: Vec<(String, String)>| {
        Value::Array(Rc::new(
            entries
                .into_iter()
                .map(|(key, text)| (key.into(), Value::Input(text.into())))
                .collect::<indexmap::IndexMap<_, _>>()
                .into(),
        ))
    };
    let arguments = (0..)
        .map(|at: usize| at.to_string())
        .zip(["awk".into()].into_iter().chain(operands.iter().cloned()))
        .collect();
    let others = [
        (Special::Environ, array(environment)),
        (Special::Argv, array(arguments)),
        (Special::Argc, (operands.len() + 1).into()),
        (Special::Nr, 0.into()),
        (Special::Fnr, 0.into()),
    ];
    for (special, value) in
        texts.map(|(special, text)| (special, text.to_owned().into())).into_iter().chain(others)
    {
        *machine.special(special) = value;
    }
    for assignment in options.values("v") {
        machine
            .assign_operand(assignment)
            .then_some(())
            .ok_or_else(|| format!("improper assignment: -v {assignment}"))?;
    }
    let stop = |outcome: Run| if let Err(Leave::Stop(stop)) = outcome { Err(stop) } else { Ok(()) };
    stop(machine.read_input(operands.is_empty()).await)?;
    stop(program.end.iter().try_for_each(|action| machine.execute(action)))?;
    stop(machine.close_all())
}

impl Machine<'_, '_> {
    fn special(&mut self, special: Special) -> &mut Value {
        &mut self.globals[special as usize]
    }

    /// Performs `name=value`, if that is what the operand is.
    fn assign_operand(&mut self, operand: &str) -> bool {
        let Some((name, text)) = operand.split_once('=').filter(|(name, _)| is_name(name)) else {
            return false;
        };
        if let Some(slot) = self.program.globals.iter().position(|other| other == name) {
            *self.variable(Slot::Global(slot)) = Value::Input(parser::unescaped(text).into());
        }
        true
    }

    /// Runs the `BEGIN` actions and then the rules.
    async fn read_input(&mut self, from_standard_input: bool) -> Run {
        let program = self.program;
        if program.pulls_input && from_standard_input {
            self.call.open("-")?.peek_to_end().await?;
        }
        program.begin.iter().try_for_each(|action| self.execute(action))?;
        let mut in_range = vec![false; program.rules.len()];
        while !(program.rules.is_empty() && program.end.is_empty())
            && let Some(record) = self.next_record().await?
        {
            self.set_record(record.into());
            let outcome = program.rules.iter().zip(&mut in_range).try_for_each(|(rule, in_range)| {
                let selected =
                    *in_range || rule.patterns.first().map_or(Ok(true), |pattern| self.test(pattern))?;
                if let Some(end) = rule.patterns.get(1).filter(|_| selected) {
                    *in_range = !self.test(end)?;
                }
                if selected { self.execute(&rule.action) } else { Ok(()) }
            });
            if !matches!(outcome, Err(Leave::Next)) {
                outcome?;
            }
        }
        Ok(())
    }
}
