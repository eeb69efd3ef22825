//! Workspaces that outlast a call.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::Workspace;
use crate::run::{Client, Holding, choose_eviction};

const IDLE_LIMIT: Duration = Duration::from_secs(60 * 60);
/// Past this, one is forgotten for each new one.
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
}

impl Drop for Lease {
    fn drop(&mut self) {
        // The homes of a workspace that was never made could not be reached again.
        if (*self.discard.get_mut() || !self.workspace.exists())
            && let Err(error) = self.workspace.remove()
        {
            tracing::warn!(%error, path = %self.path().display(), "a workspace was not deleted");
        }
    }
}

/// The workspaces of clients that have no session, by path. Knowing the path is the permission.
#[derive(Default)]
pub(super) struct Registry(Mutex<HashMap<PathBuf, Remembered>>);

struct Remembered {
    lease: Arc<Lease>,
    address: u64,
    used: Instant,
}

impl Registry {
    pub(super) fn remember(&self, lease: &Arc<Lease>) {
        self.remember_for(Client::current().map_or(0, |client| client.address), lease);
    }

    pub(super) fn remember_for(&self, address: u64, lease: &Arc<Lease>) {
        let mut leases = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        leases.insert(lease.path().to_owned(), Remembered { lease: Arc::clone(lease), address, used: now });
        let mut forgotten: Vec<_> = leases.extract_if(|_, entry| now - entry.used > IDLE_LIMIT).collect();
        if leases.len() > MAX_REMEMBERED {
            let holdings = leases.iter().map(|(key, entry)| Holding {
                key,
                address: entry.address,
                weight: 1,
                last_used: entry.used,
            });
            let chosen = choose_eviction(holdings).cloned();
            forgotten.extend(chosen.and_then(|path| leases.remove_entry(&path)));
        }
        // Deleting files should not hold up other clients.
        drop(leases);
        drop(forgotten);
    }

    /// The workspace that is, or holds, `path`.
    pub(super) fn find(&self, path: &Path) -> Option<Arc<Lease>> {
        let mut leases = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = path.ancestors().take(256).find(|folder| leases.contains_key(*folder))?;
        let found = leases.get_mut(folder).filter(|found| found.used.elapsed() <= IDLE_LIMIT)?;
        found.used = Instant::now();
        Some(Arc::clone(&found.lease))
    }
}
