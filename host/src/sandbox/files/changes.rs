//! Remembers which files a run touched, so that the report need not scan any folder.

use crate::report::{Change, FileChange};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Each touched path, and whether it existed before the run.
#[derive(Default)]
pub(super) struct Changes(Mutex<BTreeMap<PathBuf, bool>>);

impl Changes {
    pub(super) fn touch(&self, path: &Path, existed: bool) {
        self.0.lock().unwrap().entry(path.into()).or_insert(existed);
    }

    /// `size` gives a file's size now, or `None` if it is gone.
    pub(super) fn take(&self, workspace: &Path, size: impl Fn(&Path) -> Option<u64>) -> Vec<FileChange> {
        let touched = std::mem::take(&mut *self.0.lock().unwrap());
        let changes = touched.into_iter().filter_map(|(path, existed)| {
            let (change, size) = match (existed, size(&path)) {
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
