//! Replaces a file in one step, so that a full disk or a kill leaves either the old one or the new.

use super::read::{open_regular, require_file, stat};
use super::write::{ENTRY_COST, on_disk, safe_mode};
use super::{Files, Kind, OpenFile, Result};
use crate::text::random_name;
use cap_std::fs::{MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::io::Errno;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A finished file under a temporary name. It is removed unless it is published.
pub(crate) struct Staged {
    files: Arc<Files>,
    /// It lies in the same folder as this path. Holding that folder open would cost a descriptor
    /// for each of thousands of files.
    beside: PathBuf,
    name: Option<String>,
}

impl Files {
    /// Has `fill` write a new file next to `beside`. Without a `mode` it gets a new file's usual one.
    pub(crate) fn stage(
        self: &Arc<Self>,
        beside: &Path,
        mode: Option<u32>,
        fill: impl FnOnce(&OpenFile) -> Result<()>,
    ) -> Result<Staged> {
        let place = self.to_write(beside, false)?;
        let (folder, neighbour) = on_disk(&place)?;
        let old = folder.symlink_metadata(neighbour).ok();
        if old.is_none() {
            self.charge(place.is_in_home(), ENTRY_COST)?;
        }
        let name = format!(".skillcell-{}.tmp", random_name());
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(if mode.is_some() { 0o600 } else { 0o666 });
        let (file, _) = open_regular(folder, name.as_ref(), &mut options)?;
        let staged = Staged { files: self.clone(), beside: place.path.clone(), name: Some(name) };
        if let Some(old) = old {
            // Only root can give a file away, and only root could be replacing someone else's.
            drop(std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid())));
        }
        if let Some(mode) = mode {
            file.set_permissions(PermissionsExt::from_mode(safe_mode(mode)))?;
        }
        fill(&OpenFile::to_write(self.clone(), file, 0, place.is_in_home(), None)?)?;
        Ok(staged)
    }

    /// Creates or replaces the file that `path` leads to, and keeps its permissions.
    pub(crate) fn replace(self: &Arc<Self>, path: &Path, bytes: &[u8]) -> Result<()> {
        let place = self.to_write(path, true)?;
        let old = stat(&place).ok();
        old.iter().try_for_each(require_file)?;
        if old.as_ref().is_some_and(|old| old.mode & 0o222 == 0) {
            return Err(Errno::ACCESS.into());
        }
        self.stage(&place.path, old.map(|old| old.mode), |file| file.write_at(0, bytes))?.publish(&place.path)
    }
}

impl Staged {
    /// Moves it to `path`, in place of any file there.
    pub(crate) fn publish(mut self, path: &Path) -> Result<()> {
        let files = self.files.clone();
        let (from, to) = (files.mounts.walk(&self.beside, false, false)?, files.to_write(path, false)?);
        let ((from_folder, _), (to_folder, to_name)) = (on_disk(&from)?, on_disk(&to)?);
        let existed = stat(&to).is_ok_and(|old| old.kind != Kind::Folder);
        from_folder.rename(self.name.as_deref().unwrap_or_default(), to_folder, to_name)?;
        self.name = None;
        files.touch(&to, &to.path, existed)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if let Some(name) = &self.name
            && let Ok(place) = self.files.mounts.walk(&self.beside, false, false)
            && let Ok((folder, _)) = on_disk(&place)
        {
            drop(folder.remove_file(name));
        }
    }
}
