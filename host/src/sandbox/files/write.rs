//! Operations that change something. Each is checked, charged and recorded.

use super::read::{open_regular, require_file, stat};
use super::walk::{MAX_PATH, Node, Place};
use super::{Files, Kind, OpenFile, Result, reported_as};
use crate::sandbox::Reservation;
use cap_fs_ext::{DirExt, SystemTimeSpec};
use cap_std::fs::{Dir, OpenOptions, Permissions, PermissionsExt};
use rustix::io::Errno;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

/// What a new file or folder costs, so that empty ones meet the quota too.
pub(in crate::sandbox) const ENTRY_COST: u64 = 4096;

#[derive(Clone, Copy, Default)]
pub(crate) struct WriteOptions {
    pub follow: bool,
    pub read: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
}

/// Never the set-user-ID, set-group-ID or sticky bits, nor leave for others to write.
pub(super) fn safe_mode(mode: u32) -> u32 {
    mode & 0o775
}

pub(super) fn on_disk<'a>(place: &'a Place) -> Result<(&'a Dir, &'a OsStr)> {
    match &place.node {
        Node::Real(folder, name) => Ok((folder, name)),
        _ => Err(Errno::NOENT.into()),
    }
}

impl Files {
    pub(crate) fn open_to_write(self: &Arc<Self>, path: &Path, options: WriteOptions) -> Result<OpenFile> {
        let place = self.to_write(path, options.follow && !options.exclusive)?;
        let (folder, name) = on_disk(&place)?;
        let existed = match folder.symlink_metadata(name) {
            Ok(_) if options.create && options.exclusive => return Err(Errno::EXIST.into()),
            Ok(metadata) => require_file(&metadata.into()).map(|()| true)?,
            Err(error) if error.kind() == ErrorKind::NotFound && options.create => false,
            Err(error) => return Err(error.into()),
        };
        if !existed {
            self.charge(place.is_in_home(), ENTRY_COST)?;
        }
        let mut open = OpenOptions::new();
        open.read(options.read).write(true).truncate(options.truncate);
        open.create(options.create).create_new(options.create && options.exclusive);
        let (file, size) = open_regular(folder, name, &mut open)?;
        if !existed || options.truncate {
            self.touch(&place, &place.path, existed)?;
        }
        OpenFile::to_write(self.clone(), file, size, place.is_in_home(), reported_as(&place, &place.path))
    }

    pub(crate) fn create_folder(&self, path: &Path) -> Result<()> {
        // `mkdir -p` asks for every parent, and those that exist are no denial.
        if self.peek(path).is_some() {
            return Err(Errno::EXIST.into());
        }
        let place = self.to_write(path, false)?;
        let (folder, name) = on_disk(&place)?;
        self.charge(place.is_in_home(), ENTRY_COST)?;
        folder.create_dir(name)?;
        self.now_exists(&place, &place.path);
        Ok(())
    }

    /// Makes the folders that lead to `path`, as far as it can. A write there says what went wrong.
    pub(crate) fn create_parents(&self, path: &Path) {
        let missing: Vec<_> =
            path.ancestors().skip(1).take_while(|folder| self.peek(folder).is_none()).collect();
        drop(missing.into_iter().rev().try_for_each(|folder| self.create_folder(folder)));
    }

    pub(crate) fn remove_file(&self, path: &Path) -> Result<()> {
        let place = self.to_write(path, false)?;
        let (folder, name) = on_disk(&place)?;
        // It could be a link on the way to something protected.
        self.check_below(&place)?;
        folder.remove_file(name)?;
        self.touch_removed(&place, &place.path)
    }

    /// Whether [`remove_file`](Self::remove_file) would be allowed.
    #[cfg(target_os = "linux")]
    pub(in crate::sandbox) fn check_removable(&self, path: &Path) -> Result<()> {
        self.check_below(&self.to_write(path, false)?)
    }

    pub(crate) fn remove_folder(&self, path: &Path) -> Result<()> {
        let place = self.to_write(path, false)?;
        let (folder, name) = on_disk(&place)?;
        if name == "." {
            return Err(Errno::BUSY.into());
        }
        Ok(folder.remove_dir(name)?)
    }

    pub(crate) fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        let (from, to) = (self.to_write(from, false)?, self.to_write(to, false)?);
        let ((from_folder, from_name), (to_folder, to_name)) = (on_disk(&from)?, on_disk(&to)?);
        self.check_below(&from)?;
        self.check_below(&to)?;
        let holds_a_mount = |place: &Place| {
            self.mounts.iter().any(|mount| {
                mount.at.starts_with(&place.path) && !(mount.is_entry() && mount.at == place.path)
            })
        };
        if holds_a_mount(&from) || holds_a_mount(&to) {
            return Err(Errno::BUSY.into());
        }

        let mut held = Reservation::new(self.budget());
        let (mut moved, mut brought_home) = (Vec::new(), 0);
        let mut pending = vec![(from.path.clone(), to.path.clone(), stat(&from)?.kind)];
        while let Some((source, target, kind)) = pending.pop() {
            self.budget().check_time()?;
            // Nothing could list or measure a file that lay deeper than a path can reach.
            if target.as_os_str().len() > MAX_PATH {
                return Err(Errno::NAMETOOLONG.into());
            }
            self.check_write(&from, &source)?;
            self.check_write(&to, &target)?;
            if kind == Kind::Link && !stays_inside(&from.path, &source, &self.read_link(&source)?) {
                return Err(self.refuse_link(&source));
            }
            if to.is_in_home() && !from.is_in_home() {
                brought_home += ENTRY_COST + self.peek(&source).map_or(0, |stat| stat.size);
            }
            if kind != Kind::Folder {
                moved.push((source, target));
                continue;
            }
            for (name, kind) in self.list(&source)? {
                let (source, target) = (source.join(&name), target.join(&name));
                held.grow(source.capacity() + target.capacity() + 64)?;
                pending.push((source, target, kind));
            }
        }
        self.charge_home(brought_home)?;

        let replaces = stat(&to).is_ok_and(|stat| stat.kind != Kind::Folder);
        from_folder.rename(from_name, to_folder, to_name)?;
        self.now_exists(&to, &to.path);
        // Every file has moved, so every one is recorded before a limit ends the run.
        let record = |(source, target): (PathBuf, PathBuf)| {
            self.touch_removed(&from, &source).and(self.touch(&to, &target, replaces))
        };
        moved.into_iter().map(record).fold(Ok(()), Result::and)
    }

    pub(crate) fn set_times(
        &self,
        path: &Path,
        follow: bool,
        accessed: Option<SystemTimeSpec>,
        modified: Option<SystemTimeSpec>,
    ) -> Result<()> {
        let place = self.to_write(path, follow)?;
        let (folder, name) = on_disk(&place)?;
        Ok(folder.set_symlink_times(name, accessed, modified)?)
    }

    pub(crate) fn set_mode(&self, path: &Path, mode: u32) -> Result<()> {
        let place = self.to_write(path, true)?;
        let (folder, name) = on_disk(&place)?;
        // Its owner must stay able to clear a folder away.
        let floor = if stat(&place)?.kind == Kind::Folder { 0o700 } else { 0 };
        Ok(folder.set_permissions(name, Permissions::from_mode(safe_mode(mode) | floor))?)
    }

    fn check_below(&self, place: &Place) -> Result<()> {
        let verdict = self.protected.check_below(&self.mounts, &place.path);
        verdict.map_err(|closed| self.deny_write(&place.path, closed))
    }
}

/// Whether a link inside the folder `moved` means the same wherever that folder goes.
fn stays_inside(moved: &Path, link: &Path, target: &Path) -> bool {
    let depth = link.components().count() - moved.components().count();
    let ups = target.components().take_while(|part| *part == Component::ParentDir).count();
    let turns_later = target.components().skip(ups).any(|part| part == Component::ParentDir);
    ups < depth && !turns_later
}
