//! The state of one shell. A subshell is a clone of it.

mod arithmetic;
mod braces;
mod compound;
mod condition;
mod execute;
mod expand;
mod launch;
mod parameter;
mod redirect;
mod settings;
mod signals;
mod simple;
mod spawn;
mod startup;
mod table;
mod variables;

use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;
use std::time::Instant;

pub(crate) use launch::Found;
pub(crate) use settings::{SET_OPTIONS, Settings};
pub(crate) use signals::status_for;
pub(crate) use startup::clean_script;
pub(crate) use variables::{Element, Value, Variable};

use crate::syntax::Function;
use crate::system::files;
use crate::system::process::Process;
use crate::system::stream::{Stream, bad_descriptor};
use crate::system::tasks::Job;
use crate::text;

pub(crate) const VERSION: &str = "5.2.15(1)-release";
/// Bounds the nesting of functions, `eval`, `source` and child shells, below the Wasm stack's size.
const MAX_DEPTH: usize = 1000;

pub(crate) type Descriptors = BTreeMap<i32, Rc<Stream>>;
pub(crate) type Outcome<T = ()> = Result<T, Stop>;

/// Why execution leaves its usual order.
pub(crate) enum Stop {
    Break(usize),
    Continue(usize),
    Return(i32),
    Exit(i32),
    /// A failure with its message. It ends the builtin, or else the line of the script.
    Error(String),
    BrokenPipe,
}

impl From<String> for Stop {
    fn from(message: String) -> Self {
        Self::Error(message)
    }
}

impl From<&str> for Stop {
    fn from(message: &str) -> Self {
        Self::Error(message.into())
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Self::BrokenPipe
        } else {
            Self::Error(files::reason(&error))
        }
    }
}

/// A running function or sourced file.
#[derive(Clone)]
pub(crate) struct Frame {
    pub(crate) name: String,
    pub(crate) source: Rc<str>,
    pub(crate) call_line: usize,
}

#[derive(Clone)]
pub(crate) struct Definition {
    pub(crate) function: Rc<Function>,
    pub(crate) source: Rc<str>,
    pub(crate) exported: bool,
}

#[derive(Clone)]
pub(crate) struct Shell {
    scopes: Vec<variables::Scope>,
    pub(crate) functions: Rc<BTreeMap<String, Definition>>,
    pub(crate) aliases: BTreeMap<String, String>,
    pub(crate) traps: BTreeMap<String, String>,
    /// The parent's traps, which `trap` lists in a subshell until it sets one of its own.
    pub(crate) outer_traps: Option<BTreeMap<String, String>>,
    pub(crate) settings: Settings,
    pub(crate) descriptors: Descriptors,
    pub(crate) cwd: String,
    pub(crate) folder_stack: Vec<String>,
    pub(crate) umask: u32,
    /// `$0`.
    pub(crate) name: Rc<str>,
    pub(crate) arguments: Rc<Vec<String>>,
    pub(crate) frames: Vec<Frame>,
    pub(crate) status: i32,
    pipe_status: Vec<i32>,
    /// The status of the current command's last `$(...)`.
    substitution_status: Option<i32>,
    pub(crate) line: usize,
    command_text: Rc<str>,
    last_argument: String,
    pub(crate) jobs: Vec<Rc<Job>>,
    /// `$!`.
    last_job: Option<u32>,
    /// `$$`.
    pub(crate) process_id: u32,
    /// What this shell runs in. A subshell shares its parent's, unless it is a background job.
    pub(crate) process: Rc<Process>,
    /// Whether the signals of `process` are for this shell's traps.
    pub(crate) leads_process: bool,
    /// Descriptors of `<(...)`, closed when their command ends.
    substitutions: Vec<i32>,
    /// `OPTIND` as `getopts` left it, and how far into that argument it has read.
    pub(crate) option_position: (usize, usize),
    pub(crate) loop_depth: usize,
    depth: usize,
    pub(crate) subshell_depth: usize,
    trace_depth: usize,
    /// Set in conditions, where a failure is neither fatal nor trapped.
    testing: bool,
    in_trap: bool,
    /// Set while the exit trap runs. `exit` with no number then keeps this status.
    pub(crate) leaving_with: Option<i32>,
    started: Instant,
    random_state: std::cell::Cell<u32>,
}

impl Shell {
    pub(crate) fn descriptor(&self, number: i32) -> io::Result<Rc<Stream>> {
        self.descriptors.get(&number).cloned().ok_or_else(bad_descriptor)
    }

    /// The absolute path of a file operand.
    pub(crate) fn path(&self, name: &str) -> String {
        if name.is_empty() { String::new() } else { files::join(&self.cwd, name) }
    }

    /// For the shell itself. A utility goes by what is exported.
    fn locale(&self) -> text::Locale {
        text::Locale::of(|name| self.get(name))
    }

    pub(crate) fn print_error(&self, text: &str) {
        if text.is_empty() {
            return;
        }
        let _ = self.descriptor(2).and_then(|stream| stream.write(&text::encode(text)));
    }

    /// Reports a problem with the script's name and line.
    pub(crate) fn warn(&self, message: &str) {
        self.print_error(&format!("{}: line {}: {message}\n", self.source(), self.line));
    }

    /// Reports a problem that ends the shell.
    fn fatal(&self, message: &str) -> Stop {
        self.warn(message);
        Stop::Exit(if self.settings.command_string && self.subshell_depth == 0 && !self.settings.errexit {
            127
        } else {
            1
        })
    }

    fn source(&self) -> Rc<str> {
        self.frames.last().map_or(&self.name, |frame| &frame.source).clone()
    }

    /// A subshell's state: it keeps neither traps nor jobs.
    pub(crate) fn fork(&self) -> Self {
        let mut child = self.clone();
        child.outer_traps = Some(self.outer_traps.as_ref().unwrap_or(&self.traps).clone());
        child.traps.retain(|name, action| action.is_empty() || name == "ERR" && self.settings.errtrace);
        child.subshell_depth += 1;
        child.loop_depth = 0;
        child.leaving_with = None;
        child.leads_process = false;
        child.substitutions.clear();
        child.random_state.set(0);
        child
    }

    /// A subshell that signals can be sent to.
    pub(crate) fn fork_process(&self) -> Self {
        Self { process: self.process.new_child(), leads_process: true, ..self.fork() }
    }

    fn descend(&mut self) -> Outcome {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            self.warn(&format!("functions and scripts are nested more than {MAX_DEPTH} deep"));
            return Err(Stop::Exit(1));
        }
        Ok(())
    }
}
