//! Remembers which files a run touched, so that the report need not scan any folder.

use super::mounts::size_on_disk;
use crate::report::{Change, FileChange};
use crate::sandbox::{Budget, Reservation, Stop};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) struct Changes {
    /// Each touched file by its path on the host, and whether it existed before the run.
    touched: BTreeMap<PathBuf, bool>,
    held: Reservation,
}

impl Changes {
    pub(super) fn new(budget: &Arc<Budget>) -> Self {
        Self { touched: BTreeMap::new(), held: Reservation::new(budget) }
    }

    /// The change has been made, so it is recorded even if that passes the memory limit.
    pub(super) fn touch(&mut self, path: &Path, existed: bool) -> Result<(), Stop> {
        if self.touched.contains_key(path) {
            return Ok(());
        }
        self.touched.insert(path.into(), existed);
        self.held.grow(cost(path))
    }

    /// A file that the run both made and removed is no change, and is forgotten.
    pub(super) fn remove(&mut self, path: &Path) -> Result<(), Stop> {
        if self.touched.get(path) != Some(&false) {
            return self.touch(path, true);
        }
        self.touched.remove(path);
        self.held.shrink(cost(path));
        Ok(())
    }

    pub(super) fn take(&mut self, workspace: &Path) -> Vec<FileChange> {
        let changes = std::mem::take(&mut self.touched).into_iter().filter_map(|(path, existed)| {
            let (change, size) = match (existed, size_on_disk(&path)) {
                (false, Some(size)) => (Change::Created, size),
                (true, Some(size)) => (Change::Modified, size),
                (true, None) => (Change::Deleted, 0),
                (false, None) => return None,
            };
            let path = path.strip_prefix(workspace).unwrap_or(&path).to_string_lossy().into();
            Some(FileChange { path, change, size })
        });
        changes.collect()
    }
}

/// Twice the path, since a report is copied once more on its way out.
fn cost(path: &Path) -> usize {
    2 * path.as_os_str().len() + 128
}
