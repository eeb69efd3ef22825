//! One run: what its programs share, and how each of them is started.

use super::bindings::Invocation;
use super::channels::MAX_PIPES;
use super::engines::{Source, WarmEngine};
use super::instance::{Guest, Instance};
use super::processes::{Process, Processes};
use super::quota::Quota;
use super::requests::Requests;
use super::{
    Budget, Descriptors, Engines, Files, Grants, Holder, PackageSet, Program, SkillGrants, Stop, jail,
    wasm_program,
};
use crate::cache::Pack;
use crate::conventions::START_AFRESH;
use crate::conventions::own_path;
use crate::error::{Error, Problem, Result};
use crate::languages::{Language, PackageCommand, Registry};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

pub(super) const MAX_DEPTH: usize = 8;
/// Each has its own allowance of processes and unwritten files. Further host programs wait their turn.
const MAX_JAILS: usize = 8;
/// Where a program sees its npm packages. `guest/js/node/resolve.js` looks there last.
pub(crate) const NODE_MODULES: &str = own_path!("/node_modules");

/// One start of a program.
#[derive(Clone)]
pub(crate) struct Command {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: String,
    pub descriptors: Descriptors,
    /// How many parents it has.
    pub depth: usize,
    pub holder: Holder,
    pub supplies: Arc<Supplies>,
}

/// What was prepared for one program's code. None of it is a grant.
#[derive(Clone, Default)]
pub(crate) struct Supplies {
    /// The files that were inspected, with their bytecode.
    pub sources: Vec<Arc<Source>>,
    pub packages: PackageSet,
    /// A folder of packages for the host's Python.
    pub native_packages: Option<PathBuf>,
    pub node_modules: Option<Arc<Pack>>,
}

/// The code that a child is about to run.
pub(crate) enum Wanted {
    /// With the language that it is given to.
    File(PathBuf, Language),
    /// Code that has no file. With `is_module`, it imports what `-m` is about to run.
    Inline { language: Language, text: Vec<u8>, cwd: PathBuf, is_module: bool },
}

/// Finds packages for the programs that a run starts, since only then is their code known.
pub(crate) trait Supplier: Send + Sync {
    /// Blocks.
    fn supply(
        &self,
        wanted: Wanted,
        files: &Arc<Files>,
        holder: Holder,
        is_native: bool,
        inherited: &Supplies,
    ) -> Result<Supplies>;

    /// Where the program of this name comes from, if it is an installed package's.
    fn source_of(&self, program: &str, holder: Holder) -> Option<Registry>;

    /// Does what a package manager was asked to do. Blocks.
    fn answer(
        &self,
        command: PackageCommand,
        cwd: &Path,
        files: &Arc<Files>,
        holder: Holder,
    ) -> Result<Answer>;
}

/// How a package manager's command goes on, once its packages are there.
pub(crate) enum Answer {
    /// It ends with this output.
    Printed(String),
    /// Its command line starts an interpreter, as any other would.
    Proceed,
    /// This command line takes its place, and is started as any other would be.
    Become(Vec<String>),
    /// This command line for Node takes its place.
    Run(Vec<String>, Supplies),
}

/// A module whose import ended a program.
pub(crate) enum MissingModule {
    NotFound(String),
    /// Of the language's own library, and impossible in WebAssembly.
    Absent(String),
}

/// One run. Its programs share a budget and a report, and each has one of its two sets of grants.
pub(crate) struct Sandbox {
    pub(super) engines: Arc<Engines>,
    pub(super) common: Grants,
    pub(super) skill: SkillGrants,
    pub(super) supplier: Option<Arc<dyn Supplier>>,
    pub(super) supplying: Quota<1>,
    /// How many it has tried to start.
    pub(super) children: AtomicUsize,
    pub(super) processes: Processes,
    pub(super) pipes: Quota<MAX_PIPES>,
    pub(super) requests: Requests,
    pub(super) jails: Quota<MAX_JAILS>,
    pub(super) missing_module: Mutex<Option<MissingModule>>,
    /// Why the last child that could not start was refused.
    pub(super) refusal: Mutex<Option<Problem>>,
    /// What is slow to take down, kept until the caller has its report.
    pub(super) spent: Mutex<Option<Box<dyn Send>>>,
}

impl Sandbox {
    pub(crate) fn new(
        engines: Arc<Engines>,
        common: Grants,
        skill: SkillGrants,
        supplier: Option<Arc<dyn Supplier>>,
    ) -> Arc<Self> {
        let (supplying, children, processes, pipes, requests, jails) = Default::default();
        let (missing_module, refusal, spent) = Default::default();
        Arc::new(Self {
            engines,
            common,
            skill,
            supplier,
            supplying,
            children,
            processes,
            pipes,
            requests,
            jails,
            missing_module,
            refusal,
            spent,
        })
    }

    pub(crate) fn budget(&self) -> &Arc<Budget> {
        self.common.files.budget()
    }

    /// The module whose absence last ended a program.
    pub(crate) fn take_missing_module(&self) -> Option<MissingModule> {
        self.missing_module.lock().unwrap().take()
    }

    pub(crate) fn take_refusal(&self) -> Option<Problem> {
        self.refusal.lock().unwrap().take()
    }

    /// Takes down what was kept so as not to delay the report.
    pub(crate) fn clear_away(&self) {
        drop(self.spent.lock().unwrap().take());
    }

    /// Runs one program to its exit code.
    pub(super) async fn run(
        self: &Arc<Self>,
        program: Program,
        command: Command,
        process: &Arc<Process>,
    ) -> Result<i32, Stop> {
        self.budget().check_time()?;
        match program {
            Program::Engine(language) => {
                if let Some(snapshot) =
                    command.supplies.packages.snapshot.as_ref().filter(|_| language == Language::Python)
                {
                    match self.interpret(snapshot, command.clone(), process).await? {
                        START_AFRESH => {}
                        code => return Ok(code),
                    }
                }
                let engine = self.engine(language, &command.supplies).await?;
                self.interpret(&engine, command, process).await
            }
            Program::Host(program) => {
                let _place = self.jails.wait_for_place().await;
                Box::pin(jail::run(self, &program, command, process)).await
            }
            Program::Wasm(path) => Box::pin(wasm_program::run(self, &path, command, process)).await,
        }
    }

    pub(super) async fn engine(
        &self,
        language: Language,
        supplies: &Supplies,
    ) -> Result<Arc<WarmEngine>, Stop> {
        if language == Language::Python
            && let Some(engine) = &supplies.packages.extended
        {
            return Ok(engine.clone());
        }
        if let Some(engine) = self.engines.loaded(language) {
            return Ok(engine);
        }
        let engines = self.engines.clone();
        self.prepare(move || engines.get(language)).await
    }

    /// Does blocking one-time work, which is not the script's to pay for.
    pub(super) async fn prepare<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T, Stop> {
        let _paused = self.budget().pause();
        let done = tokio::task::spawn_blocking(work).await;
        done.map_err(Error::engine).flatten().map_err(|error| Stop::Crash(error.to_string()))
    }

    async fn interpret(
        self: &Arc<Self>,
        engine: &WarmEngine,
        command: Command,
        process: &Arc<Process>,
    ) -> Result<i32, Stop> {
        let mut instance: Instance = engine.instance().await?;
        Guest::start(&mut instance.store, self, &command, process)?;
        let Command { argv, env, cwd, depth, .. } = command;
        let ended = instance.run(&Invocation { argv, env, cwd }, process).await;
        if depth == 0 {
            *self.spent.lock().unwrap() = Some(Box::new(instance));
        }
        ended
    }
}
