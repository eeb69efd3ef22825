//! One run: what its programs share, and how each of them is started.

use super::bindings::Invocation;
use super::bindings::process::SpawnError;
use super::instance::{Guest, Instance};
use super::interpreters::{Interpreter, Source};
use super::{
    Budget, Denials, Files, Interpreters, Network, PackageSet, Program, Stdio, Stop, Toolbox, jail,
    wasm_program,
};
use crate::engines::Language;
use crate::error::{Error, Result};
use crate::policy::Settings;
use futures::future::BoxFuture;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(super) const MAX_DEPTH: usize = 8;
const MAX_CHILDREN: usize = 10_000;

#[derive(Clone)]
pub(crate) struct Command {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: String,
    pub stdio: Stdio,
    /// How many parents it has.
    pub depth: usize,
}

/// A module whose import ended a program.
pub(crate) enum MissingModule {
    NotFound(String),
    /// Of the language's own library, and impossible in WebAssembly.
    Absent(String),
}

pub(crate) struct Session {
    pub interpreters: Arc<Interpreters>,
    pub settings: Settings,
    pub budget: Arc<Budget>,
    pub denials: Arc<Denials>,
    pub files: Arc<Files>,
    pub network: Network,
    /// The files that were inspected before the run.
    pub sources: Vec<Arc<Source>>,
    pub packages: PackageSet,
    pub toolbox: Toolbox,
    pub missing_module: Mutex<Option<MissingModule>>,
    pub children: AtomicUsize,
    /// What is slow to take down, kept until the caller has its report.
    pub spent: Mutex<Option<Box<dyn Send>>>,
}

/// Runs a future on this thread with an event loop of its own, so that the tasks and connections
/// it starts end with it.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> Result<T> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::engine)?;
    let output = runtime.block_on(future);
    runtime.shutdown_background();
    Ok(output)
}

impl Session {
    /// With no inspected files, packages or host programs.
    pub(crate) fn new(
        interpreters: Arc<Interpreters>,
        settings: Settings,
        budget: Arc<Budget>,
        denials: Arc<Denials>,
        files: Arc<Files>,
        network: Network,
    ) -> Self {
        Self {
            interpreters,
            settings,
            budget,
            denials,
            files,
            network,
            sources: Vec::new(),
            packages: PackageSet::default(),
            toolbox: Toolbox::default(),
            missing_module: Mutex::default(),
            children: AtomicUsize::default(),
            spent: Mutex::default(),
        }
    }

    /// Runs the top program until it ends or the deadline passes.
    pub(crate) async fn run_to_deadline(
        self: &Arc<Self>,
        program: Program,
        command: Command,
    ) -> Result<i32, Stop> {
        let stdout = command.stdio.stdout.clone();
        let mut running = pin!(self.run(program, command, Duration::MAX));
        let flushing = std::future::poll_fn(|context| {
            let progress = running.as_mut().poll(context);
            stdout.flush_now();
            progress
        });
        tokio::select! {
            biased;
            ended = flushing => ended?.ok_or(Stop::Timeout),
            () = self.budget.expired() => Err(Stop::Timeout),
        }
    }

    pub(super) fn admit_child(&self, mut command: Command) -> Result<(Program, Command), SpawnError> {
        if command.depth > MAX_DEPTH {
            return Err(SpawnError::Refused(format!("programs may be nested at most {MAX_DEPTH} deep")));
        }
        if self.children.fetch_add(1, Relaxed) >= MAX_CHILDREN {
            return Err(SpawnError::Refused(format!("a run may start at most {MAX_CHILDREN} programs")));
        }
        let program = Program::select(self, &mut command.argv, &command.cwd)?;
        Ok((program, command))
    }

    /// The exit code, or `None` if the program's own `timeout` ended it.
    pub(super) fn run(
        self: &Arc<Self>,
        program: Program,
        command: Command,
        timeout: Duration,
    ) -> BoxFuture<'_, Result<Option<i32>, Stop>> {
        Box::pin(async move {
            self.budget.check_time()?;
            let ended = match program {
                Program::Engine(language) => {
                    let interpreter = self.interpreter(language).await?;
                    tokio::time::timeout(timeout, self.interpret(&interpreter, command)).await
                }
                Program::Host(program) => {
                    tokio::time::timeout(timeout, jail::run(self, &program, command)).await
                }
                Program::Wasm(path) => {
                    tokio::time::timeout(timeout, wasm_program::run(self, &path, command)).await
                }
            };
            match ended {
                Ok(Ok(code) | Err(Stop::Exit(code))) => Ok(Some(code & 0xff)),
                Ok(Err(stop)) => Err(stop),
                Err(_) => Ok(None),
            }
        })
    }

    async fn interpreter(&self, language: Language) -> Result<Arc<Interpreter>, Stop> {
        if language == Language::Python
            && let Some(interpreter) = &self.packages.interpreter
        {
            return Ok(interpreter.clone());
        }
        if let Some(interpreter) = self.interpreters.loaded(language) {
            return Ok(interpreter);
        }
        let interpreters = self.interpreters.clone();
        self.prepare(move || interpreters.get(language)).await
    }

    /// Does blocking one-time work, which is not the script's to pay for.
    pub(super) async fn prepare<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T, Stop> {
        let _paused = self.budget.pause();
        let done = tokio::task::spawn_blocking(work).await;
        done.map_err(Error::engine).flatten().map_err(|error| Stop::Crash(error.to_string()))
    }

    async fn interpret(self: &Arc<Self>, interpreter: &Interpreter, command: Command) -> Result<i32, Stop> {
        let mut instance: Instance = interpreter.instance().await?;
        Guest::start(&mut instance.store.0, self, &command)?;
        let Command { argv, env, cwd, depth, .. } = command;
        let ended = instance.exports.call_run(&mut instance.store.0, &Invocation { argv, env, cwd }).await;
        instance.store.settle();
        if depth == 0 {
            *self.spent.lock().unwrap() = Some(Box::new(instance));
        }
        Ok(ended?)
    }
}
