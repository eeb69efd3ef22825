//! Calls an engine for the host's own purposes, with no user's files, network or environment.

use super::{Interpreter, Interpreters};
use crate::cache::Image;
use crate::error::{Error, IoContext, Result};
use crate::policy::Settings;
use crate::sandbox::bindings::Invocation;
use crate::sandbox::instance::{Guest, Instance};
use crate::sandbox::session::MAX_DEPTH;
use crate::sandbox::{
    Analysis, Budget, Command, Denials, Files, Input, Mounts, Network, Output, Session, Stdio, Stop, block_on,
};
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

pub(super) struct Job {
    session: Arc<Session>,
    command: Command,
}

impl Job {
    /// For our own code, which may be slow on a slow machine and must still finish.
    pub(super) fn new(interpreters: &Arc<Interpreters>, mounts: Mounts) -> Result<Self> {
        Self::within(interpreters, mounts, Duration::from_secs(30 * 60))
    }

    pub(super) fn within(
        interpreters: &Arc<Interpreters>,
        mounts: Mounts,
        timeout: Duration,
    ) -> Result<Self> {
        let mut settings = Settings::default();
        settings.timeout = Some(timeout);
        let (budget, denials) = (Arc::new(Budget::new(settings.limits())), Arc::new(Denials::default()));
        let files = Files::new(mounts, Default::default(), budget.clone(), denials.clone(), 64);
        let network = Network::new(&settings, denials.clone())?;
        let session = Arc::new(Session::new(interpreters.clone(), settings, budget, denials, files, network));
        let log = Output::capture(8 << 10);
        let stdio = Stdio { stdin: Input::bytes(Vec::new()), stdout: log.clone(), stderr: log };
        // At the greatest depth, no child can be started.
        let command = Command { argv: Vec::new(), env: Vec::new(), cwd: "/".into(), stdio, depth: MAX_DEPTH };
        Ok(Self { session, command })
    }

    /// Warms an instance up and writes its memory to `file`.
    pub(super) fn snapshot(&self, from: &Interpreter, preload: &[String], file: &File) -> Result<()> {
        let (instance, warmed) = self.call(from, async |Instance { store, exports, .. }| {
            exports.call_warm(&mut store.0, preload).await
        })?;
        warmed.map_err(|reason| self.failure(reason))?;
        // A later run could not repeat these.
        if !self.command.stdio.stdout.take().bytes.is_empty() || !self.session.denials.take().is_empty() {
            return Err(Error::engine("warming up had side effects"));
        }
        // SAFETY: the call has returned, and the instance is never called again.
        Image::write(file, unsafe { instance.memory.contents() }).doing("write", "a snapshot")
    }

    pub(super) fn run(&self, interpreter: &Interpreter, argv: Vec<String>) -> Result<()> {
        let invocation = Invocation { argv, env: Vec::new(), cwd: "/".into() };
        match self.call(interpreter, async |Instance { store, exports, .. }| {
            exports.call_run(&mut store.0, &invocation).await
        })? {
            (_, 0) => Ok(()),
            (_, code) => Err(self.failure(Stop::Exit(code))),
        }
    }

    pub(super) fn inspect(&self, interpreter: &Interpreter, name: &str, source: &[u8]) -> Result<Analysis> {
        Ok(self
            .call(interpreter, async |Instance { store, exports, .. }| {
                exports.call_inspect(&mut store.0, name, source).await
            })?
            .1)
    }

    fn call<T>(
        &self,
        interpreter: &Interpreter,
        export: impl AsyncFnOnce(&mut Instance) -> wasmtime::Result<T>,
    ) -> Result<(Instance, T)> {
        let calling = async {
            let mut instance = interpreter.instance().await?;
            Guest::start(&mut instance.store.0, &self.session, &self.command)?;
            let output = export(&mut instance).await?;
            Ok((instance, output))
        };
        let limited = async { tokio::time::timeout(self.session.budget.limits.timeout, calling).await };
        block_on(limited)?.unwrap_or(Err(Stop::Timeout)).map_err(|stop| self.failure(stop))
    }

    fn failure(&self, reason: impl std::fmt::Display) -> Error {
        Error::engine(format!("{reason}\n{}", self.command.stdio.stdout.take().text()).trim_end())
    }
}
