//! A working folder that outlasts one run.

use super::grants;
use crate::Runtime;
use crate::error::{Error, IoContext, Result};
use crate::policy::{Settings, real_path};
use crate::sandbox::{Budget, Denials, Files, Mounts, WriteOptions};
use crate::text::random_name;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

const MAX_READ: usize = 32 << 20;

/// A folder that several runs can share, so that one script works on what another wrote.
///
/// Its methods take paths that are relative to it or lie inside it, and are safe for untrusted
/// ones: they obey the same rules as a script. They block.
#[derive(Clone, Debug)]
pub struct Workspace {
    runtime: Runtime,
    path: PathBuf,
    policy_files: Vec<PathBuf>,
}

impl Workspace {
    /// A new one under [`Runtime::workspaces_dir`]. The folder is made by the first write, and
    /// stays until it is deleted.
    pub fn new(runtime: &Runtime) -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let path = runtime.workspaces_dir().join(format!("{now}-{}", random_name()));
        Self { runtime: runtime.clone(), path, policy_files: Vec::new() }
    }

    /// Whether [`new`](Self::new) could have chosen this name.
    #[cfg(feature = "cli")]
    pub(crate) fn is_generated_name(name: &str) -> bool {
        name.split_once('-').is_some_and(|(time, random)| {
            time.parse::<u64>().is_ok() && random.len() == 16 && u64::from_str_radix(random, 16).is_ok()
        })
    }

    /// The folder at `path`, which is made if it is missing.
    pub fn at(runtime: &Runtime, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        std::fs::create_dir_all(path).doing("create the workspace", path)?;
        Ok(Self { runtime: runtime.clone(), path: real_path(path), policy_files: Vec::new() })
    }

    /// The one that `settings` names, if it names any.
    pub(crate) fn named_by(runtime: &Runtime, settings: &Settings) -> Result<Option<Self>> {
        let open = |path| Ok(Self { policy_files: settings.sources.clone(), ..Self::at(runtime, path)? });
        settings.workspace.as_ref().map(open).transpose()
    }

    pub(crate) fn remove_if_empty(&self) {
        drop(std::fs::remove_dir(&self.path));
    }

    /// Its real path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The bytes of a regular file of at most 32 MiB.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        let path = self.locate(path.as_ref())?;
        let bytes =
            self.files()?.0.read(&path, MAX_READ + 1).map_err(io::Error::from).doing("read", &path)?;
        if bytes.len() > MAX_READ {
            let cause = format!("it is over the limit of {} MiB; have a script read it", MAX_READ >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause)).doing("read", &path);
        }
        Ok(bytes)
    }

    /// Creates or replaces a file, and the folders that lead to it.
    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
        let path = self.locate(path.as_ref())?;
        let (files, denials) = self.files()?;
        let folders: Vec<_> = path.ancestors().skip(1).take_while(|&folder| folder != self.path).collect();
        for folder in folders.into_iter().rev() {
            // If it fails for another reason than existing, so does the write.
            drop(files.create_folder(folder));
        }
        let options = WriteOptions { follow: true, create: true, truncate: true, ..Default::default() };
        let written = files.open_to_write(&path, options).and_then(|file| file.write_at(0, bytes.as_ref()));
        let explain = |failure| match denials.take().first() {
            Some(denial) => {
                io::Error::new(io::ErrorKind::PermissionDenied, format!("it is protected ({})", denial.hint))
            }
            None => io::Error::from(failure),
        };
        written.map_err(explain).doing("write", &path)
    }

    /// `path` as an absolute one.
    pub(crate) fn locate(&self, path: &Path) -> Result<PathBuf> {
        let relative = path.strip_prefix(&self.path).unwrap_or(path);
        if relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Ok(self.path.join(relative).components().collect());
        }
        Err(Error::Policy(format!("{path:?} leaves the workspace; give a path inside it, without `..`")))
    }

    fn files(&self) -> Result<(Arc<Files>, Arc<Denials>)> {
        let mut mounts = Mounts::default();
        grants::mount_workspace(&self.runtime, &mut mounts, self)?;
        let protected = grants::protected(&self.runtime, self.policy_files.clone());
        let (budget, denials) =
            (Arc::new(Budget::new(Settings::default().limits())), Arc::<Denials>::default());
        Ok((Files::new(mounts, protected, budget, denials.clone(), 1), denials))
    }
}
