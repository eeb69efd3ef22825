//! Running one script: finding out what it needs, building its sandbox, and reporting.

mod audit;
mod caller;
mod check;
mod client;
mod edit;
mod ending;
mod entry;
mod environment;
mod execute;
mod grants;
mod homes;
mod native;
mod needs;
#[cfg(feature = "mcp")]
mod offers;
mod own_proxy;
mod packages;
mod queue;
mod runtime;
mod scratch;
mod supplier;
mod view;
mod workspace;

pub use check::{Check, Verdict};
pub use homes::Home;
pub use runtime::{Runtime, RuntimeBuilder};
pub use workspace::Workspace;

#[cfg(feature = "cli")]
pub(crate) use audit::open_private_log;
pub(crate) use client::{Client, Holding, choose_eviction};
#[cfg(feature = "mcp")]
pub(crate) use offers::Offer;
pub(crate) use queue::Queue;
#[cfg(feature = "cli")]
pub(crate) use runtime::user_folder;
pub(crate) use view::View;

use crate::error::{Error, Result};
use crate::sandbox::{Input, Output};
use crate::{Policy, Report};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::sync::oneshot;

/// Where a skill is.
#[derive(Clone, Debug)]
pub(crate) struct SkillPlace {
    /// Its canonical folder or archive, which per-skill grants are tied to.
    pub origin: PathBuf,
    /// What its home is keyed by: the same, and its name if an archive could hold others.
    pub identity: PathBuf,
    /// The canonical folder that holds its files.
    pub dir: PathBuf,
    /// A copy of that in the workspace, which counts as its code too.
    pub copy: Option<PathBuf>,
}

impl SkillPlace {
    fn folders(&self) -> impl Iterator<Item = &Path> {
        [&self.dir].into_iter().chain(&self.copy).map(PathBuf::as_path)
    }
}

/// What a run starts with.
#[derive(Debug)]
enum Task {
    File(PathBuf),
    /// For bash.
    Line(String),
}

/// One run of a skill's script or of a command line, ready to be configured and started.
#[must_use = "a script does nothing until `run` is awaited"]
pub struct Script {
    runtime: Runtime,
    skill: Option<SkillPlace>,
    task: Task,
    args: Vec<String>,
    env: Vec<(String, String)>,
    stdin: Input,
    streams: Option<(Output, Output)>,
    merges_output: bool,
    default_max_output: Option<u64>,
    policy: Policy,
    timeout: Option<Duration>,
    workspace: Option<Workspace>,
    cwd: PathBuf,
}

impl Runtime {
    /// Prepares to run a bash command line that belongs to no skill. See also
    /// [`Skill::command`](crate::Skill::command).
    pub fn command(&self, line: impl Into<String>) -> Script {
        Script::of_line(self, None, line.into())
    }
}

impl Script {
    /// `path` is absolute. It has the skill's own grants only if it lies in the skill.
    pub(crate) fn of_file(runtime: &Runtime, skill: SkillPlace, path: PathBuf) -> Self {
        Self::new(runtime, Some(skill), Task::File(path))
    }

    pub(crate) fn of_line(runtime: &Runtime, skill: Option<SkillPlace>, line: String) -> Self {
        Self::new(runtime, skill, Task::Line(line))
    }

    fn new(runtime: &Runtime, skill: Option<SkillPlace>, task: Task) -> Self {
        Self {
            runtime: runtime.clone(),
            skill,
            task,
            args: Vec::new(),
            env: Vec::new(),
            stdin: Input::Nothing,
            streams: None,
            merges_output: false,
            default_max_output: None,
            policy: Policy::default(),
            timeout: None,
            workspace: None,
            cwd: PathBuf::new(),
        }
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
        self.stdin = Input::Bytes(bytes.into());
        self
    }

    /// Takes standard input from `reader`, on a thread of its own, once the script asks for it.
    pub fn stdin_from(mut self, reader: impl Read + Send + 'static) -> Self {
        self.stdin = Input::Reader(Box::new(reader));
        self
    }

    /// Gives the script this process's standard input, as the kind of thing that it is.
    #[cfg(feature = "cli")]
    pub(crate) fn stdin_inherited(mut self) -> Self {
        self.stdin = Input::inherited();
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

    /// Captures standard error with standard output, in the order in which they were written.
    pub fn merge_output(mut self) -> Self {
        self.merges_output = true;
        self
    }

    /// How much output is captured if the policy does not say.
    pub(crate) fn default_max_output(mut self, bytes: u64) -> Self {
        self.default_max_output = Some(bytes);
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
        let file_name = if let Task::File(path) = &self.task { path.file_name() } else { None };
        let kind = (self.skill.as_ref().map(|skill| &skill.origin), file_name);
        let turn = self.runtime.queue().wait_for_turn(kind).await?;
        let (reply, report) = oneshot::channel();
        let (caller, _waiting) = caller::Caller::new();
        tokio::task::spawn_blocking(move || execute::execute(self, turn, caller, reply));
        report.await.map_err(|_| Error::engine("the run's thread panicked"))?
    }
}

impl std::fmt::Debug for Script {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Script").field("task", &self.task).field("args", &self.args).finish_non_exhaustive()
    }
}
