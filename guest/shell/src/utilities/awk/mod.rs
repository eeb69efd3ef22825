//! `awk`: POSIX, with gawk's common extensions.
//!
//! Only the loop over records is asynchronous. `getline` and commands wait in place.

mod evaluate;
mod execute;
mod fields;
mod functions;
mod input;
mod matching;
mod ordering;
mod output;
mod parser;
mod printf;
mod syntax;
mod text;
mod value;

use std::rc::Rc;

use evaluate::Place;
use syntax::Program;
use text::Text;
use value::{Key, Table, Value};

use crate::OrderedMap;
use crate::call::Call;
use crate::regex::Regex;
use crate::shell::{Outcome, Stop};
use crate::system::tasks;
use crate::text::is_name;

/// The release of gawk whose behaviour this follows, for scripts that check.
const VERSION: &str = "5.2.1";

macro_rules! specials {
    ($($variant:ident $name:literal $(= $initial:literal)?,)*) => {
        /// The variables that awk itself uses. They are the first globals.
        #[derive(Clone, Copy)]
        enum Special { $($variant,)* }

        impl Special {
            /// Each one's name, and its text at the start.
            const ALL: &[(&str, &[&str])] = &[$(($name, &[$($initial)?]),)*];
        }
    };
}

specials! {
    Fs "FS" = " ", Fpat "FPAT" = "[^[:space:]]+", Fieldwidths "FIELDWIDTHS" = "", Rs "RS" = "\n",
    Ofs "OFS" = " ", Ors "ORS" = "\n", Ignorecase "IGNORECASE",
    Nr "NR", Fnr "FNR", Rt "RT" = "", Filename "FILENAME" = "", Errno "ERRNO" = "",
    Subsep "SUBSEP" = "\x1c", Convfmt "CONVFMT" = "%.6g", Ofmt "OFMT" = "%.6g", Rstart "RSTART", Rlength "RLENGTH",
    Environ "ENVIRON", Procinfo "PROCINFO", Argv "ARGV", Argc "ARGC", Argind "ARGIND",
}

impl Special {
    /// Assigning to one up to here changes how records are read or written.
    const LAST_SETTING: usize = Self::Ignorecase as usize;
    const FIRST_PLAIN: usize = Self::LAST_SETTING + 1;
}

/// Why a statement ends early.
enum Leave {
    Break,
    Continue,
    Next,
    NextFile,
    Exit,
    /// The value is in `Machine::returned`.
    Return,
    Stop(Box<Stop>),
}

impl<T: Into<Stop>> From<T> for Leave {
    #[cold]
    fn from(stop: T) -> Self {
        Self::Stop(stop.into().into())
    }
}

type Run<T = ()> = Result<T, Leave>;

/// Waits in place, while the other tasks go on.
fn wait<T>(future: impl Future<Output = Run<T>>) -> Run<T> {
    tasks::block_on(future).ok_or("cannot wait for input here")?
}

struct Machine<'a, 'b> {
    call: &'a mut Call<'b>,
    program: &'a Program,
    /// The globals, and then the locals of each running function.
    variables: Vec<Value>,
    /// Where those of the innermost start.
    frame: usize,
    depth: usize,
    returned: Value,
    record: fields::Record,
    /// These four follow `RS`, `OFS`, `ORS` and `IGNORECASE`.
    terminator: input::Terminator,
    field_separator: Text,
    record_separator: Text,
    ignores_case: bool,
    input: Option<input::Reader>,
    next_operand: usize,
    read_a_file: bool,
    /// Files and commands that `getline` reads, and that `print` writes, by name.
    sources: OrderedMap<String, input::Reader>,
    sinks: OrderedMap<String, output::Sink>,
    spare_buffer: Vec<u8>,
    /// How much has been printed since the last wait for its reader.
    unpaced: usize,
    /// Those that were given as strings.
    regexes: OrderedMap<String, Rc<Regex>>,
    seed: f64,
    random_state: u64,
}

pub(super) async fn awk(call: &mut Call<'_>) -> Outcome {
    call.failure = 2;
    call.follow_locale();
    let options =
        call.options("+F|field-separator: v|assign: f|file: e|source: b|characters-as-bytes re-interval")?;
    if options.has("b") {
        call.locale = crate::text::Locale::Bytes;
    }
    let (mut pieces, mut operands) = (Vec::new(), options.operands.as_slice());
    for (key, value) in &options.given {
        match *key {
            "e" => pieces.push(value.clone()),
            "f" => pieces.push(call.read_code(value).await?),
            _ => {}
        }
    }
    if pieces.is_empty() {
        pieces.push(operands.split_off_first().ok_or("missing program")?.clone());
    }
    let program = parser::parse(&call.locale.recode(&pieces.join("\n")), call.locale)?;
    let mut machine = Machine::new(call, &program, operands);
    let mut outcome = options.given.iter().try_for_each(|(key, value)| match *key {
        "F" => machine.assign_operand(&format!("FS={value}")).map(drop),
        "v" if !machine.assign_operand(value)? => Err(format!("improper assignment: -v {value}").into()),
        _ => Ok(()),
    });
    if outcome.is_ok() {
        outcome = machine.read_input(operands.is_empty()).await;
    }
    let stop = |outcome: Run| if let Err(Leave::Stop(stop)) = outcome { Err(*stop) } else { Ok(()) };
    let outcome = stop(outcome).and_then(|()| stop(machine.execute_all(&program.end)));
    outcome.and(stop(machine.close_all()))
}

impl<'a, 'b> Machine<'a, 'b> {
    fn new(call: &'a mut Call<'b>, program: &'a Program, operands: &[String]) -> Self {
        let initial =
            |(_, text): &(_, &[&str])| text.first().map_or(0.into(), |text| Value::Text((*text).into()));
        let mut variables: Vec<Value> = Special::ALL.iter().map(initial).collect();
        variables.resize(program.globals.len(), Value::Unset);
        let array = |entries: &mut dyn Iterator<Item = (String, String)>| {
            let entry = |(key, text): (String, String)| {
                (Key::from(&*key), Value::Input((*call.locale.recode(&text)).into()))
            };
            Value::Array(Rc::new(Table(entries.map(entry).collect()).into()))
        };
        let words = [call.name.to_owned()].into_iter().chain(operands.iter().cloned());
        let facts = [("version", VERSION.into()), ("pid", call.shell.process_id.to_string())];
        variables[Special::Environ as usize] = array(&mut call.shell.environment().into_iter());
        variables[Special::Procinfo as usize] =
            array(&mut facts.into_iter().map(|(name, fact)| (name.into(), fact)));
        variables[Special::Argv as usize] =
            array(&mut words.enumerate().map(|(at, word)| (at.to_string(), word)));
        variables[Special::Argc as usize] = (operands.len() + 1).into();
        Self {
            call,
            program,
            variables,
            frame: 0,
            depth: 0,
            returned: Value::Unset,
            record: Default::default(),
            terminator: input::Terminator::Byte(b'\n'),
            field_separator: " ".into(),
            record_separator: "\n".into(),
            ignores_case: false,
            input: None,
            next_operand: 1,
            read_a_file: false,
            sources: Default::default(),
            sinks: Default::default(),
            spare_buffer: Vec::new(),
            unpaced: 0,
            regexes: Default::default(),
            seed: 1.0,
            random_state: 1,
        }
    }

    fn special(&mut self, special: Special) -> &mut Value {
        &mut self.variables[special as usize]
    }

    fn special_text(&self, special: Special) -> Text {
        self.text(self.variables[special as usize].clone())
    }

    /// Performs `name=value`, if that is what the operand is.
    fn assign_operand(&mut self, operand: &str) -> Run<bool> {
        let Some((name, text)) = operand.split_once('=').filter(|(name, _)| is_name(name)) else {
            return Ok(false);
        };
        if let Some(slot) = self.program.globals.iter().position(|other| other == name) {
            let text = parser::unescaped(text, self.call.locale);
            self.store(Place::Variable(slot), Value::Input(text.into()))?;
        }
        Ok(true)
    }

    /// Runs the `BEGIN` actions and then the rules.
    async fn read_input(&mut self, from_standard_input: bool) -> Run {
        let program = self.program;
        if program.pulls_input && from_standard_input {
            let input = self.call.open("-")?;
            while input.fill().await? {}
        }
        self.execute_all(&program.begin)?;
        let actions = [&program.begin_file, &program.end_file, &program.end];
        if program.rules.is_empty() && actions.iter().all(|actions| actions.is_empty()) {
            return Ok(());
        }
        let mut in_range = vec![false; program.rules.len()];
        while self.advance().await? {
            self.run_records_in_hand(&mut in_range)?;
        }
        Ok(())
    }

    /// `in_range` says for each rule whether its range of records has begun.
    fn run_records_in_hand(&mut self, in_range: &mut [bool]) -> Run {
        while let Some(record) = self.record_in_hand()? {
            self.set_line(record);
            match self.run_rules(in_range) {
                Ok(()) | Err(Leave::Next) => {}
                Err(Leave::NextFile) => self.finish_file()?,
                Err(other) => return Err(other),
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn run_rules(&mut self, in_range: &mut [bool]) -> Run {
        for (rule, in_range) in self.program.rules.iter().zip(in_range) {
            let is_selected = match rule.patterns.as_slice() {
                [] => true,
                [pattern] => self.test(pattern)?,
                [first, last, ..] => {
                    let is_selected = *in_range || self.test(first)?;
                    *in_range = is_selected && !self.test(last)?;
                    is_selected
                }
            };
            if is_selected {
                self.execute(&rule.action)?;
            }
        }
        Ok(())
    }
}
