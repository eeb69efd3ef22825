//! The folders behind scripts' private `/tmp`.
//!
//! A process keeps all of its own in one folder, and holds a lock on that. The kernel drops the lock
//! however the process ends, and the next one to start removes what is unlocked.

#![expect(clippy::disallowed_methods, reason = "these folders are skillcell's own")]

use crate::cache::create_private;
use crate::policy::real_path;
use crate::sandbox::LateFolder;
use crate::text::random_name;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// Marks a folder that its maker has not locked yet.
const UNLOCKED: &str = "new";

/// One process's folder. It is made when it is first needed.
pub(super) struct ScratchRoot {
    path: PathBuf,
    lock: Mutex<Option<File>>,
}

impl ScratchRoot {
    /// Also removes what processes that have died left behind.
    pub(super) fn new() -> Arc<Self> {
        let user = rustix::process::geteuid().as_raw();
        let parent = real_path(&std::env::temp_dir()).join(format!("skillcell-scratch-{user}"));
        let entries =
            require_own(&parent).and_then(|()| fs::read_dir(&parent)).into_iter().flatten().flatten();
        for path in entries.map(|entry| entry.path()).filter(|path| path.extension().is_none()) {
            if File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
                drop(fs::remove_dir_all(path));
            }
        }
        Arc::new(Self { path: parent.join(random_name()), lock: Mutex::default() })
    }

    /// The folder that holds every process's.
    pub(super) fn parent(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn make(&self) -> io::Result<()> {
        let mut lock = self.lock.lock().unwrap();
        create_private(self.parent())?;
        require_own(self.parent())?;
        // The system may have cleaned its temporary folder since the last time.
        if !self.path.is_dir() {
            let unlocked = self.path.with_extension(UNLOCKED);
            create_private(&unlocked)?;
            // Where folders cannot be locked, as on NFS, none is ever taken for abandoned.
            drop(lock.insert(File::open(&unlocked)?).try_lock());
            fs::rename(unlocked, &self.path)?;
        }
        Ok(())
    }
}

impl Drop for ScratchRoot {
    fn drop(&mut self) {
        drop(fs::remove_dir_all(&self.path));
    }
}

/// The name is easy to guess, so another user could have made it first.
fn require_own(folder: &Path) -> io::Result<()> {
    let metadata = folder.symlink_metadata()?;
    if metadata.is_dir()
        && metadata.uid() == rustix::process::geteuid().as_raw()
        && metadata.mode() & 0o077 == 0
    {
        return Ok(());
    }
    tracing::warn!(
        "{} is not yours alone, so scripts have no /tmp; remove it, or set TMPDIR",
        folder.display()
    );
    Err(io::ErrorKind::PermissionDenied.into())
}

/// One `/tmp`. It is on disk from the first write until it is dropped.
pub(crate) struct Scratch {
    root: Arc<ScratchRoot>,
    path: PathBuf,
}

impl Scratch {
    pub(super) fn new(root: &Arc<ScratchRoot>) -> Arc<Self> {
        Arc::new(Self { root: root.clone(), path: root.path.join(random_name()) })
    }

    /// What lies directly in it, sorted.
    pub(super) fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    pub(super) fn clear(&self) {
        drop(fs::remove_dir_all(&self.path));
    }
}

impl LateFolder for Scratch {
    fn path(&self) -> &Path {
        &self.path
    }

    fn make(&self) -> io::Result<()> {
        self.root.make().and_then(|()| create_private(&self.path))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.clear();
    }
}
