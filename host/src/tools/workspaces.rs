//! Workspaces that outlast a call.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::Workspace;

const IDLE_LIMIT: Duration = Duration::from_secs(60 * 60);
/// Past this, the one that has been idle longest is forgotten.
const MAX_REMEMBERED: usize = 10_000;

/// A workspace, and whether to delete it when the last user lets go.
pub(super) struct Lease {
    pub(super) workspace: Workspace,
    pub(super) discard: std::sync::atomic::AtomicBool,
}

impl Lease {
    pub(super) fn new(workspace: Workspace, discard: bool) -> Arc<Self> {
        Arc::new(Self { workspace, discard: discard.into() })
    }

    pub(super) fn path(&self) -> &Path {
        self.workspace.path()
    }

    pub(super) fn has_file(&self, relative: &str) -> bool {
        self.path().join(relative).is_file()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if *self.discard.get_mut()
            && let Err(error) = std::fs::remove_dir_all(self.path())
            && error.kind() != std::io::ErrorKind::NotFound
        {
            tracing::warn!(%error, path = %self.path().display(), "a workspace was not deleted");
        }
    }
}

/// The workspaces of clients that have no session, by path. Knowing the path is the permission.
#[derive(Default)]
pub(super) struct Registry(Mutex<HashMap<PathBuf, (Arc<Lease>, Instant)>>);

impl Registry {
    pub(super) fn remember(&self, lease: &Arc<Lease>) {
        let mut leases = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        leases.insert(lease.path().to_owned(), (Arc::clone(lease), now));
        let oldest = leases.values().map(|(_, used)| *used).min().filter(|_| leases.len() > MAX_REMEMBERED);
        let forgotten: Vec<_> =
            leases.extract_if(|_, (_, used)| Some(*used) == oldest || now - *used > IDLE_LIMIT).collect();
        // Deleting files should not hold up other clients.
        drop(leases);
        drop(forgotten);
    }

    /// The workspace that is, or holds, `path`.
    pub(super) fn find(&self, path: &Path) -> Option<Arc<Lease>> {
        let mut leases = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = path.ancestors().take(256).find(|folder| leases.contains_key(*folder))?;
        let (lease, used) = leases.get_mut(folder).filter(|(_, used)| used.elapsed() <= IDLE_LIMIT)?;
        *used = Instant::now();
        Some(Arc::clone(lease))
    }
}
