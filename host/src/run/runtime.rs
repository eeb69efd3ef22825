//! What lasts as long as the process: the engines, the cache and the run queue.

use super::Queue;
use super::scratch::ScratchRoot;
use crate::cache::Cache;
use crate::compiler::{Compiler, Progress};
use crate::error::{Error, Result};
use crate::languages::{Language, python};
use crate::sandbox::Engines;
use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{env, fmt, thread};

/// Loads skills and runs their scripts. Make one and clone it; clones share everything.
///
/// Its async methods need a Tokio runtime of either flavour. Scripts run on Tokio's blocking
/// threads, so they never hold up other tasks.
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

struct Shared {
    engines: Arc<Engines>,
    queue: Queue,
    workspaces: PathBuf,
    homes: PathBuf,
    scratch: Arc<ScratchRoot>,
    skill_roots: Mutex<Arc<BTreeSet<PathBuf>>>,
}

impl Runtime {
    /// A runtime with the defaults that [`RuntimeBuilder`] describes.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts to configure a runtime.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder::default()
    }

    /// Prepares every engine now. Otherwise each is prepared by the first script that needs it,
    /// which takes seconds, once per user.
    pub async fn prepare(&self) -> Result<()> {
        let runtime = self.clone();
        tokio::task::spawn_blocking(move || runtime.prepare_all()).await.map_err(Error::engine)?
    }

    /// The same for the Python packages that are built in: numpy, pandas, matplotlib, lxml and Pillow.
    pub async fn prepare_packages(&self) -> Result<()> {
        let engines = self.0.engines.clone();
        let prepare = move || {
            python::built_in::all().iter().try_for_each(|package| engines.built_in(package).map(drop))
        };
        tokio::task::spawn_blocking(prepare).await.map_err(Error::engine)?
    }

    /// Starts [`prepare`](Self::prepare) on a thread and returns at once. If it fails, the first
    /// script that needs the engine tries again and reports why.
    pub fn prepare_in_background(&self) {
        let engines = self.0.engines.clone();
        thread::spawn(move || {
            // Engines that are already in the cache stay there, to keep an idle server small.
            for language in built_in().filter(|&language| !engines.is_prepared(language)) {
                drop(engines.get(language));
            }
        });
    }

    /// Waits until no script is running, and those that were cancelled have been cleared away.
    pub async fn idle(&self) {
        self.0.queue.idle().await;
    }

    /// Where engines, packages and snapshots are cached. It is safe to delete.
    pub fn cache_dir(&self) -> &Path {
        self.cache().root()
    }

    /// Where new workspaces are made. Those that a script wrote to stay until they are deleted.
    pub fn workspaces_dir(&self) -> &Path {
        &self.0.workspaces
    }

    /// Where skills' homes are kept: see [`homes`](Self::homes).
    pub fn homes_dir(&self) -> &Path {
        &self.0.homes
    }

    pub(super) fn scratch_root(&self) -> &Arc<ScratchRoot> {
        &self.0.scratch
    }

    fn prepare_all(&self) -> Result<()> {
        self.compiler().catalog()?;
        built_in().try_for_each(|language| self.0.engines.get(language).map(drop))
    }

    pub(crate) fn compiler(&self) -> &Compiler {
        &self.0.engines.compiler
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.compiler().cache
    }

    pub(crate) fn engines(&self) -> &Arc<Engines> {
        &self.0.engines
    }

    pub(crate) fn queue(&self) -> &Queue {
        &self.0.queue
    }

    /// Keeps these folders read-only inside every writable grant from now on.
    pub(crate) fn protect(&self, skill_roots: impl IntoIterator<Item = PathBuf>) {
        Arc::make_mut(&mut self.0.skill_roots.lock().unwrap()).extend(skill_roots);
    }

    pub(crate) fn skill_roots(&self) -> Arc<BTreeSet<PathBuf>> {
        self.0.skill_roots.lock().unwrap().clone()
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime").field("cache_dir", &self.cache_dir()).finish_non_exhaustive()
    }
}

fn built_in() -> impl Iterator<Item = Language> {
    Language::ALL.into_iter().filter(|language| language.engine().is_ok())
}

/// Configures a [`Runtime`].
#[must_use]
pub struct RuntimeBuilder {
    cache_dir: Option<PathBuf>,
    workspaces_dir: Option<PathBuf>,
    homes_dir: Option<PathBuf>,
    max_running: usize,
    max_waiting: usize,
    progress: Progress,
}

impl Default for RuntimeBuilder {
    fn default() -> Self {
        let cache_dir = user_folder("XDG_CACHE_HOME", ".cache");
        let state = user_folder("XDG_STATE_HOME", ".local/state");
        let [workspaces_dir, homes_dir] =
            ["workspaces", "homes"].map(|name| Some(state.as_ref()?.join(name)));
        Self {
            cache_dir: from_env("SKILLCELL_CACHE_DIR").or(cache_dir),
            workspaces_dir: from_env("SKILLCELL_WORKSPACES_DIR").or(workspaces_dir),
            homes_dir,
            max_running: 32,
            max_waiting: 256,
            progress: Arc::new(|notice| drop(writeln!(std::io::stderr(), "skillcell: {notice}"))),
        }
    }
}

impl RuntimeBuilder {
    /// Default: `$SKILLCELL_CACHE_DIR`, else `skillcell` in `$XDG_CACHE_HOME` or `~/.cache`.
    /// A folder that other users can write to is not used.
    pub fn cache_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.cache_dir = Some(path.into());
        self
    }

    /// Default: `$SKILLCELL_WORKSPACES_DIR`, else `skillcell/workspaces` in `$XDG_STATE_HOME` or
    /// `~/.local/state`.
    pub fn workspaces_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.workspaces_dir = Some(path.into());
        self
    }

    /// Default: `skillcell/homes` in `$XDG_STATE_HOME` or `~/.local/state`.
    pub fn homes_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.homes_dir = Some(path.into());
        self
    }

    /// How many scripts run at once. Default: 32. Each may use its policy's whole memory limit.
    pub fn max_running(mut self, scripts: usize) -> Self {
        self.max_running = scripts.clamp(1, 1 << 16);
        self
    }

    /// How many more may wait for a turn before [`Error::Busy`]. Default: 256. Waiting does not
    /// count against a script's time limit.
    pub fn max_waiting(mut self, scripts: usize) -> Self {
        self.max_waiting = scripts;
        self
    }

    /// Receives notices about slow one-time work. Default: they go to standard error.
    pub fn on_progress(mut self, notify: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.progress = Arc::new(notify);
        self
    }

    /// Opens the cache. No engine is prepared yet.
    pub fn build(self) -> Result<Runtime> {
        let cache = Cache::open(self.cache_dir.as_deref(), &*self.progress)?;
        let compiler = Compiler::new(cache, self.progress)?;
        let workspaces = self.workspaces_dir.unwrap_or_else(|| {
            env::temp_dir().join(format!("skillcell-workspaces-{}", crate::text::random_name()))
        });
        Ok(Runtime(Arc::new(Shared {
            engines: Arc::new(Engines::new(compiler)),
            queue: Queue::new(self.max_running, self.max_waiting),
            homes: crate::policy::real_path(
                &self.homes_dir.unwrap_or_else(|| workspaces.with_added_extension("homes")),
            ),
            workspaces: crate::policy::real_path(&workspaces),
            scratch: ScratchRoot::new(),
            skill_roots: Mutex::default(),
        })))
    }
}

fn from_env(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub(crate) fn user_folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let base = from_env(variable).filter(|path| path.is_absolute());
    Some(base.or_else(|| Some(env::home_dir()?.join(under_home)))?.join("skillcell"))
}
