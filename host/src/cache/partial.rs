//! Folders for work in progress. One can hold gigabytes, so what a killed process leaves is soon removed.

use super::{HOUR, is_older_than, private_temporary_folder};
use crate::error::{IoContext, Result};
use std::fs::{self, File, TryLockError};
use std::path::Path;
use tempfile::TempDir;

/// Longer than it takes to lock a new folder.
const GRACE_SECONDS: u64 = 60;

/// Removed when dropped.
pub(crate) struct PartialFolder {
    folder: TempDir,
    /// Locked, which shows that its owner is alive.
    _handle: File,
}

impl PartialFolder {
    /// Also removes the folders in `parent` whose owners have died.
    pub(super) fn new_in(parent: &Path) -> Result<Self> {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            if is_abandoned(&entry.path()) {
                drop(fs::remove_dir_all(entry.path()));
            }
        }
        let folder = private_temporary_folder(parent)?;
        let handle = File::open(&folder).doing("open", folder.path())?;
        drop(handle.try_lock());
        Ok(Self { folder, _handle: handle })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn is_abandoned(folder: &Path) -> bool {
    is_older_than(folder, GRACE_SECONDS)
        && File::open(folder).is_ok_and(|handle| match handle.try_lock() {
            Ok(()) => true,
            Err(TryLockError::WouldBlock) => false,
            // NFS cannot lock a folder.
            Err(TryLockError::Error(_)) => is_older_than(folder, 24 * HOUR),
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::{Duration, SystemTime};

    #[test]
    fn only_a_folder_whose_owner_has_gone_is_swept() {
        let parent = tempfile::tempdir().unwrap();
        let held = PartialFolder::new_in(parent.path()).unwrap();
        let [left, just_made] = ["left", "just-made"].map(|name| parent.path().join(name));
        for folder in [&left, &just_made] {
            fs::create_dir_all(folder.join("wheels")).unwrap();
        }
        for folder in [held.path(), &left] {
            File::open(folder).unwrap().set_modified(SystemTime::now() - Duration::from_mins(2)).unwrap();
        }
        PartialFolder::new_in(parent.path()).unwrap();
        assert_eq!([held.path(), &left, &just_made].map(Path::exists), [true, false, true]);
    }
}
