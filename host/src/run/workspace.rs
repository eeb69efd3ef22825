//! A working folder that outlasts one run.

#![expect(clippy::disallowed_methods, reason = "the operator names a workspace, or we do")]

use super::packages::Requested;
use super::scratch::Scratch;
use super::{Runtime, View};
use crate::cache::create_private;
use crate::error::{Error, IoContext, Result};
use crate::policy::{Settings, real_path};
use crate::sandbox::Holder;
use crate::text::random_name;
use std::collections::HashMap;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

/// Beside a workspace that keeps its own homes, and named after it.
const HOMES_EXTENSION: &str = "homes";

/// A skill, and whose grants asked: other code must not choose what runs with the skill's own.
type Requester = (Option<PathBuf>, Holder);

/// A folder that several runs can share, so that one script works on what another wrote. They also
/// share a private `/tmp`, which goes when the last clone of this is dropped.
///
/// Its methods take paths that are relative to it or lie inside it, and are safe for untrusted
/// ones: they obey the same rules as a script. They block.
#[derive(Clone)]
pub struct Workspace {
    pub(super) runtime: Runtime,
    path: PathBuf,
    pub(super) policy_files: Vec<PathBuf>,
    pub(super) tmp: Arc<Scratch>,
    /// What commands have installed.
    pub(super) requested: Arc<Mutex<HashMap<Requester, Requested>>>,
    /// Its `/tmp` is emptied when a run ends.
    pub(super) is_for_one_run: bool,
    /// Other programs work in it, and would obey their settings there.
    pub(super) is_in_a_project: bool,
    /// Where skills' homes are, if they belong to one client and not to the user.
    own_homes: Option<PathBuf>,
}

impl Workspace {
    /// A new one under [`Runtime::workspaces_dir`]. The folder is made by the first write, and
    /// stays until it is deleted.
    pub fn new(runtime: &Runtime) -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        Self::with_path(runtime, runtime.workspaces_dir().join(format!("{now}-{}", random_name())))
    }

    /// The folder at `path`, which is made if it is missing.
    pub fn at(runtime: &Runtime, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        std::fs::create_dir_all(path).doing("create the workspace", path)?;
        Ok(Self::with_path(runtime, real_path(path)).in_a_project(true))
    }

    fn with_path(runtime: &Runtime, path: PathBuf) -> Self {
        Self {
            runtime: runtime.clone(),
            path,
            policy_files: Vec::new(),
            tmp: Scratch::new(runtime.scratch_root()),
            requested: Arc::default(),
            is_for_one_run: false,
            is_in_a_project: false,
            own_homes: None,
        }
    }

    /// Whether [`new`](Self::new) could have chosen this name, for a workspace or for its homes.
    #[cfg(feature = "cli")]
    pub(crate) fn is_generated_name(name: &str) -> bool {
        let name = name.strip_suffix(HOMES_EXTENSION).and_then(|name| name.strip_suffix('.')).unwrap_or(name);
        name.split_once('-').is_some_and(|(time, random)| {
            time.parse::<u64>().is_ok() && random.len() == 16 && u64::from_str_radix(random, 16).is_ok()
        })
    }

    /// The one that `settings` names, if it names any.
    pub(crate) fn named_by(runtime: &Runtime, settings: &Settings) -> Result<Option<Self>> {
        let open = |path| Ok(Self { policy_files: settings.sources.clone(), ..Self::at(runtime, path)? });
        settings.workspace.as_ref().map(open).transpose()
    }

    pub(crate) fn for_one_run(self) -> Self {
        Self { is_for_one_run: true, ..self }
    }

    pub(crate) fn in_a_project(self, is_in_a_project: bool) -> Self {
        Self { is_in_a_project, ..self }
    }

    /// For one of several clients, which must not see what skills have saved for the others.
    pub(crate) fn with_own_homes(self) -> Self {
        Self { own_homes: Some(self.path.with_added_extension(HOMES_EXTENSION)), ..self }
    }

    /// With the `/tmp` and the homes of another workspace of the same session.
    pub(crate) fn beside(self, first: &Self) -> Self {
        Self { tmp: first.tmp.clone(), own_homes: first.own_homes.clone(), ..self }
    }

    pub(super) fn homes_dir(&self) -> PathBuf {
        self.own_homes.clone().unwrap_or_else(|| self.runtime.homes_dir().into())
    }

    pub(crate) fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Whether anything was saved in its `/tmp`, or in homes of its own.
    pub(crate) fn has_private_files(&self) -> bool {
        self.own_homes.as_ref().is_some_and(|homes| homes.exists()) || !self.tmp.names().is_empty()
    }

    /// Makes the folder if there are such files, so that a client can name it to get back to them.
    pub(crate) fn keep_for_private_files(&self) -> bool {
        self.has_private_files() && create_private(&self.path).is_ok()
    }

    pub(crate) fn remove_if_empty(&self) {
        drop(std::fs::remove_dir(&self.path));
    }

    /// Deletes the folder, and the homes that were made for it.
    pub(crate) fn remove(&self) -> io::Result<()> {
        let homes = self.own_homes.iter().filter(|homes| homes.with_extension("") == self.path);
        homes.chain([&self.path]).filter(|folder| folder.exists()).try_for_each(std::fs::remove_dir_all)
    }

    /// Its real path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The bytes of a regular file of at most 32 MiB.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        View::of_workspace(self)?.read(&self.locate(path.as_ref())?)
    }

    /// Creates or replaces a file, and the folders that lead to it. If it fails, an old file is as it was.
    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
        View::of_workspace(self)?.write(&self.locate(path.as_ref())?, bytes.as_ref())
    }

    /// Replaces the one occurrence of `old` in a text file.
    ///
    /// # Errors
    ///
    /// If `old` is missing or occurs more than once. The file is then as it was.
    pub fn edit(&self, path: impl AsRef<Path>, old: &str, new: &str) -> Result<()> {
        View::of_workspace(self)?.edit(&self.locate(path.as_ref())?, old, new).map(drop)
    }

    /// `path` as an absolute one.
    pub(crate) fn locate(&self, path: &Path) -> Result<PathBuf> {
        let relative = path.strip_prefix(&self.path).unwrap_or(path);
        if relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Ok(self.path.join(relative).components().collect());
        }
        Err(Error::policy(format!("{path:?} leaves the workspace; give a path inside it, without `..`")))
    }
}

impl std::fmt::Debug for Workspace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Workspace").field("path", &self.path).finish_non_exhaustive()
    }
}
