//! Calls an engine for the host's own purposes, with no user's files, network or environment.

use super::watch::ClockWatch;
use super::{Engines, PackageSet, WarmEngine};
use crate::cache::Image;
use crate::error::{Error, IoContext, Result};
use crate::policy::Settings;
use crate::sandbox::bindings::{Analysis, Invocation};
use crate::sandbox::instance::{Guest, Instance};
use crate::sandbox::shared::MAX_DEPTH;
use crate::sandbox::{
    Budget, Command, Descriptors, Files, Grants, Holder, Input, Mounts, Network, Output, Program, Relay,
    Sandbox, SkillGrants, Stop, Supplies, Toolbox,
};
use crate::tasks::block_on;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

/// What a job may use, besides Python's library.
#[derive(Default)]
pub(crate) struct Allowance {
    /// Only its limits count.
    pub settings: Settings,
    pub mounts: Mounts,
    pub packages: PackageSet,
    pub native_packages: Option<std::path::PathBuf>,
    pub toolbox: Toolbox,
    /// Without one, there is no network.
    pub relay: Option<Arc<dyn Relay>>,
}

impl Allowance {
    /// For our own code, which may be slow on a slow machine and must still finish.
    pub(super) fn patient() -> Self {
        Self::within(Duration::from_mins(30))
    }

    pub(crate) fn within(timeout: Duration) -> Self {
        let mut allowance = Self::default();
        allowance.settings.timeout = Some(timeout);
        allowance
    }
}

pub(crate) struct Job {
    sandbox: Arc<Sandbox>,
    command: Command,
    log: Output,
}

impl Job {
    pub(crate) fn new(engines: &Arc<Engines>, allowance: Allowance) -> Result<Self> {
        let Allowance { settings, mut mounts, packages, native_packages, toolbox, relay } = allowance;
        engines.mount_python(&mut mounts, &packages);
        let budget = Arc::new(Budget::new(settings.limits()));
        let files = Files::new(mounts, Default::default(), budget.clone(), Arc::default(), 64);
        let network = Network::new(&settings, budget, files.denials().clone())?.through(relay);
        let grants = Grants { toolbox, ..Grants::new(files, network) };
        let sandbox = Sandbox::new(engines.clone(), grants, SkillGrants::default(), None);
        let supplies = Arc::new(Supplies { packages, native_packages, ..Supplies::default() });
        let log = Output::capture(64 << 10);
        // At the greatest depth, no child can be started.
        let command = Command {
            argv: Vec::new(),
            env: Vec::new(),
            cwd: "/".into(),
            descriptors: Descriptors::default(),
            depth: MAX_DEPTH,
            holder: Holder::Anyone,
            supplies,
        };
        Ok(Self { sandbox, command, log })
    }

    /// A program closes its descriptors, so each gets new ones.
    fn command(&self, argv: Vec<String>) -> Result<Command> {
        let descriptors =
            Descriptors::standard(Input::Nothing, &self.log, &self.log, &self.sandbox.common.files);
        Ok(Command { argv, descriptors: descriptors.map_err(Error::engine)?, ..self.command.clone() })
    }

    /// Runs a command line, as a script's would be, and returns its exit code. It is given up if
    /// `cancelled` ends first.
    pub(crate) fn execute(
        &self,
        program: Program,
        argv: Vec<String>,
        cancelled: impl Future<Output = Error>,
    ) -> Result<Result<i32, Stop>> {
        let running = self.sandbox.run_to_deadline(program, self.command(argv)?, &self.log);
        block_on(async {
            tokio::select! {
                biased;
                error = cancelled => Err(error),
                ended = running => Ok(ended),
            }
        })?
    }

    /// What it has printed since the last call.
    pub(crate) fn take_log(&self) -> String {
        self.log.take().text().into()
    }

    /// Warms an instance up and writes its memory to `file`.
    pub(super) fn snapshot(&self, from: &WarmEngine, preload: &[String], file: &File) -> Result<()> {
        self.warm(from, preload, file, |_| ())
    }

    /// The same for code that is not ours. It fails if the code saw anything that a run would see otherwise.
    pub(super) fn repeatable_snapshot(
        &self,
        from: &WarmEngine,
        preload: &[String],
        file: &File,
    ) -> Result<()> {
        let watch = ClockWatch::default();
        self.warm(from, preload, file, |guest| watch.install(guest))?;
        let (refused, printed) = (self.sandbox.common.files.denials().take(), self.take_log());
        if watch.was_read() || !refused.is_empty() || !printed.is_empty() {
            let refused = Vec::from_iter(refused.iter().map(|denial| &denial.target));
            return Err(Error::engine(format!(
                "importing read the clock, was refused {refused:?}, or printed {printed:?}"
            )));
        }
        Ok(())
    }

    fn warm(
        &self,
        from: &WarmEngine,
        preload: &[String],
        file: &File,
        adjust: impl FnOnce(&mut Guest),
    ) -> Result<()> {
        let (instance, warmed) = self.call(from, async |Instance { store, exports, .. }| {
            adjust(store.0.data_mut());
            exports.call_warm(&mut store.0, preload).await
        })?;
        warmed.map_err(|reason| self.failure(reason))?;
        // SAFETY: the call has returned, and the instance is never called again.
        Image::write(file, unsafe { instance.memory.contents() }).doing("write", "a snapshot")
    }

    pub(super) fn run(&self, engine: &WarmEngine, argv: Vec<String>) -> Result<()> {
        let invocation = Invocation { argv, env: Vec::new(), cwd: "/".into() };
        match self.call(engine, async |Instance { store, exports, .. }| {
            exports.call_run(&mut store.0, &invocation).await
        })? {
            (_, 0) => Ok(()),
            (_, code) => Err(self.failure(Stop::Exit(code))),
        }
    }

    pub(super) fn inspect(&self, engine: &WarmEngine, name: &str, source: &[u8]) -> Result<Analysis> {
        Ok(self
            .call(engine, async |Instance { store, exports, .. }| {
                exports.call_inspect(&mut store.0, name, source).await
            })?
            .1)
    }

    fn call<T>(
        &self,
        engine: &WarmEngine,
        export: impl AsyncFnOnce(&mut Instance) -> wasmtime::Result<T>,
    ) -> Result<(Instance, T)> {
        let (command, process) = (self.command(Vec::new())?, self.sandbox.processes.enter(&[], None, false));
        let calling = async {
            let mut instance = engine.instance().await?;
            Guest::start(&mut instance.store, &self.sandbox, &command, &process)?;
            let output = export(&mut instance).await?;
            Ok((instance, output))
        };
        let limited = async { tokio::time::timeout(self.sandbox.budget().limits.timeout, calling).await };
        block_on(limited)?.unwrap_or(Err(Stop::Timeout)).map_err(|stop| self.failure(stop))
    }

    fn failure(&self, reason: impl std::fmt::Display) -> Error {
        Error::engine(format!("{reason}\n{}", self.take_log()).trim_end())
    }
}
