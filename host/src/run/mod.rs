//! Running one script: finding out what it needs, building its sandbox, and reporting.

mod check;
mod client;
mod entry;
mod execute;
mod grants;
mod native;
mod needs;
mod packages;
mod queue;
mod workspace;

pub use check::{Check, Verdict};
pub use workspace::Workspace;

pub(crate) use client::{Client, Holding, choose_eviction};
pub(crate) use queue::Queue;

use crate::error::{Error, Result};
use crate::sandbox::{Input, Output};
use crate::{Policy, Report, Runtime};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::time::Duration;
use tokio::sync::oneshot;

/// The skill that a script belongs to.
#[derive(Clone, Debug)]
pub(crate) struct SkillHome {
    /// Its canonical folder or archive, which per-skill grants are tied to.
    pub origin: PathBuf,
    /// The canonical folder that holds its files.
    pub dir: PathBuf,
}

/// One run of a skill's script, ready to be configured and started.
#[must_use = "a script does nothing until `run` is awaited"]
pub struct Script {
    runtime: Runtime,
    skill: SkillHome,
    path: PathBuf,
    args: Vec<String>,
    env: Vec<(String, String)>,
    stdin: Input,
    streams: Option<(Output, Output)>,
    policy: Policy,
    timeout: Option<Duration>,
    workspace: Option<Workspace>,
    cwd: PathBuf,
}

impl Script {
    /// `relative` must already be known to lie inside the skill.
    pub(crate) fn new(runtime: &Runtime, skill: SkillHome, relative: impl Into<PathBuf>) -> Self {
        Self {
            runtime: runtime.clone(),
            path: skill.dir.join(relative.into()),
            skill,
            args: Vec::new(),
            env: Vec::new(),
            stdin: Input::bytes(Vec::new()),
            streams: None,
            policy: Policy::default(),
            timeout: None,
            workspace: None,
            cwd: PathBuf::new(),
        }
    }

    /// A script that lies in `workspace`, run there with the grants of `skill`.
    pub(crate) fn in_workspace(
        runtime: &Runtime,
        skill: SkillHome,
        workspace: &Workspace,
        relative: impl Into<PathBuf>,
    ) -> Self {
        Self::new(runtime, skill, workspace.path().join(relative.into())).workspace(workspace)
    }

    /// Adds command-line arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets an environment variable, unless the policy sets the same one.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Sets standard input. Default: empty.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Input::bytes(bytes.into());
        self
    }

    /// Takes standard input from `reader`, on a thread of its own, once the script asks for it.
    pub fn stdin_from(mut self, reader: impl Read + Send + 'static) -> Self {
        self.stdin = Input::reader(Box::new(reader));
        self
    }

    /// Passes output on as it is produced, unfiltered and without limit, in place of capturing it.
    /// While a writer blocks, so does the script, and its deadline is not seen.
    pub fn stream_to(
        mut self,
        stdout: impl Write + Send + 'static,
        stderr: impl Write + Send + 'static,
    ) -> Self {
        self.streams = Some(Output::streams(Box::new(stdout), Box::new(stderr)));
        self
    }

    /// Sets the grants and limits. Default: [`Policy::default`].
    pub fn policy(mut self, policy: Policy) -> Self {
        self.policy = policy;
        self
    }

    /// Lowers the policy's time limit for this run. It cannot raise it.
    pub fn shorter_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Runs in a workspace that other runs can share, in place of the policy's or a new one.
    pub fn workspace(mut self, workspace: &Workspace) -> Self {
        self.workspace = Some(workspace.clone());
        self
    }

    /// Starts in this folder of the workspace. Default: the workspace itself.
    pub fn cwd(mut self, relative: impl Into<PathBuf>) -> Self {
        self.cwd = relative.into();
        self
    }

    /// Runs the script in a fresh sandbox. Dropping the future ends the run and frees all it held.
    ///
    /// # Errors
    ///
    /// If the script could not be started: no engine runs it, a grant or a declared package is
    /// unavailable, or the queue is full ([`Error::Busy`]).
    pub async fn run(self) -> Result<Report> {
        let turn = self.runtime.queue().wait_for_turn((&self.skill.origin, self.path.file_name())).await?;
        let (reply, report) = oneshot::channel();
        tokio::task::spawn_blocking(move || execute::execute(self, turn, reply));
        report.await.map_err(|_| Error::engine("the run's thread panicked"))?
    }
}

impl std::fmt::Debug for Script {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Script").field("path", &self.path).field("args", &self.args).finish_non_exhaustive()
    }
}
