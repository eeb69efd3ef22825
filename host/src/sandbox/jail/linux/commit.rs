//! Carries what a jailed program wrote over to the real folders, as if a script had written it.
//!
//! An overlay shows a move as a deletion and a creation. So unless every change can be kept, only
//! new files are, and nothing that the user had is replaced or removed. Every file is written in full
//! under a temporary name before any takes an old one's place, and deletions come last, so that a
//! full disk or a kill loses nothing either.

#[cfg(any(test, fuzzing))]
#[path = "../../../../../fuzz/harnesses/commit.rs"]
mod fuzz;

use super::layout::{JailLayout, Layer};
use crate::sandbox::channels::CHUNK;
use crate::sandbox::files::{ENTRY_COST, Failure, Result, Staged, Stat};
use crate::sandbox::{Files, Kind, Reservation, Stop};
use cap_fs_ext::SystemTimeSpec;
use cap_std::fs::{Dir, FileTypeExt, Permissions, PermissionsExt};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

const MAX_COMPLAINTS: usize = 20;

/// What was not kept.
#[derive(Default)]
pub(super) struct Dropped {
    pub complaints: Vec<String>,
    pub limit: Option<Stop>,
}

/// Nothing in the jail may be alive. `started` is when it was made.
pub(super) fn commit(files: &Arc<Files>, layout: &JailLayout, tmpfs: &Dir, started: SystemTime) -> Dropped {
    let mut commit = Commit {
        files,
        layout,
        tmpfs,
        started,
        removals: Vec::new(),
        additions: Vec::new(),
        held: Reservation::new(files.budget()),
        dropped: Dropped::default(),
    };
    for (at, layer) in layout.layers().filter(|(_, layer)| layer.is_committed) {
        commit.scan(layer, at);
    }
    commit.apply();
    commit.dropped
}

/// A file or folder that is new, or differs from the real one.
struct Addition {
    path: PathBuf,
    /// Relative to the tmpfs.
    source: PathBuf,
    new: Stat,
    old: Option<Stat>,
    has_new_bytes: bool,
}

impl Addition {
    fn changes_kind(&self) -> bool {
        self.old.as_ref().is_some_and(|old| old.kind != self.new.kind)
    }

    /// What making it takes from the disk quota.
    fn cost(&self) -> u64 {
        let bytes = if self.has_new_bytes { self.new.size } else { 0 };
        let is_new_entry = self.old.is_none() || self.new.kind == Kind::Folder;
        bytes + if is_new_entry { ENTRY_COST } else { 0 }
    }
}

/// What the user has at the path of a folder of changes.
#[derive(Clone, Copy, PartialEq)]
enum Under {
    /// A folder whose entries the program still saw.
    Shown,
    /// A folder that the program removed, by itself or with one above it.
    Removed,
    /// No folder. There may be a link to one, whose entries have nothing to do with these changes.
    Nothing,
}

struct Commit<'a> {
    files: &'a Arc<Files>,
    layout: &'a JailLayout,
    tmpfs: &'a Dir,
    started: SystemTime,
    /// Children come after their folder.
    removals: Vec<(PathBuf, Kind)>,
    additions: Vec<Addition>,
    held: Reservation,
    dropped: Dropped,
}

impl Commit<'_> {
    fn attempt(&mut self, path: &Path, step: impl FnOnce(&mut Self) -> Result<()>) {
        match step(self) {
            Err(Failure::Stop(stop)) => self.dropped.limit = Some(stop),
            Err(Failure::Io(cause)) if self.dropped.complaints.len() < MAX_COMPLAINTS => {
                self.dropped
                    .complaints
                    .push(format!("the change to {} was not kept: {cause}", path.display()));
            }
            _ => {}
        }
    }

    /// Lists and checks a layer's changes, without making any.
    fn scan(&mut self, layer: &Layer, at: &Path) {
        let mut folders = vec![(layer.folder("upper"), at.to_owned(), Under::Shown)];
        while let Some((source, path, mut under)) = folders.pop() {
            self.attempt(&path, |this| {
                this.tmpfs.set_permissions(&source, Permissions::from_mode(0o700))?;
                let folder = this.tmpfs.open_dir(&source)?;
                // The program removed this folder and made a new one of the same name.
                let is_opaque =
                    rustix::fs::fgetxattr(folder.open(".")?, "user.overlay.opaque", &mut [0; 1]).is_ok();
                if is_opaque && under == Under::Shown {
                    under = Under::Removed;
                }
                if under == Under::Removed {
                    for name in this
                        .files
                        .list(&path)?
                        .into_keys()
                        .filter(|name| folder.symlink_metadata(name).is_err())
                    {
                        this.attempt(&path.join(&name), |this| this.plan_removal(&path.join(&name)));
                    }
                }
                for entry in folder.entries()? {
                    let name = entry?.file_name();
                    let entry = (source.join(&name), path.join(&name));
                    this.held.grow(2 * (entry.0.capacity() + entry.1.capacity()) + size_of::<Addition>())?;
                    this.attempt(&path.join(name), |this| {
                        let inner = this.plan(&entry.0, &entry.1, under, layer.is_scratch)?;
                        folders.extend(inner.map(|under| (entry.0, entry.1, under)));
                        Ok(())
                    });
                }
                Ok(())
            });
        }
    }

    /// `under` is that of the folder that holds it. Returns its own, if it is a folder to look into.
    fn plan(&mut self, source: &Path, path: &Path, under: Under, is_scratch: bool) -> Result<Option<Under>> {
        // Something was mounted there, so what lay under it has not changed.
        if self.layout.items.contains_key(path) {
            return Ok(None);
        }
        let metadata = self.tmpfs.symlink_metadata(source)?;
        let old = if under == Under::Nothing { None } else { self.files.peek(path) };
        // How overlayfs records a deletion.
        if metadata.file_type().is_char_device() {
            return old.map_or(Ok(()), |_| self.plan_removal(path)).map(|()| None);
        }
        let new = Stat::from(metadata);
        let mut has_new_bytes = new.kind == Kind::File;
        match (new.kind, &old) {
            (Kind::Link | Kind::Special, _) if is_scratch => return Ok(None),
            (Kind::Link | Kind::Special, _) => return Err(self.files.refuse_link(path)),
            (Kind::Folder, Some(old)) if old.kind == Kind::Folder => return Ok(Some(under)),
            (Kind::File, Some(old)) if old.kind == Kind::File => {
                // Opening a file for writing copies it up, whether or not it is then written to.
                has_new_bytes = (new.size, new.modified) != (old.size, old.modified)
                    || !self.has_same_bytes(source, path)?;
                if !has_new_bytes && new.mode == old.mode {
                    return Ok(None);
                }
                self.check_unchanged(old)?;
            }
            (_, Some(_)) => self.plan_removal(path)?,
            (_, None) => {}
        }
        self.files.check_writable(path)?;
        let is_folder = new.kind == Kind::Folder;
        self.additions.push(Addition { path: path.into(), source: source.into(), new, old, has_new_bytes });
        Ok(is_folder.then_some(Under::Nothing))
    }

    fn plan_removal(&mut self, path: &Path) -> Result<()> {
        let mut pending = vec![path.to_owned()];
        while let Some(path) = pending.pop() {
            let Some(old) = self.files.peek(&path) else { continue };
            self.files.check_writable(&path)?;
            match old.kind {
                Kind::Folder => {
                    pending.extend(self.files.list(&path)?.into_keys().map(|name| path.join(name)))
                }
                _ => self.files.check_removable(&path).and_then(|()| self.check_unchanged(&old))?,
            }
            self.held.grow(path.capacity() + 64)?;
            self.removals.push((path, old.kind));
        }
        Ok(())
    }

    fn check_unchanged(&self, old: &Stat) -> Result<()> {
        if (self.started..SystemTime::now()).contains(&old.modified) {
            return Err(io::Error::other("something else changed it during the run").into());
        }
        Ok(())
    }

    fn apply(&mut self) {
        let mut additions = std::mem::take(&mut self.additions);
        if additions.iter().map(Addition::cost).fold(0, u64::saturating_add) > self.files.budget().disk_left()
        {
            self.dropped.limit = Some(Stop::DiskLimit);
        }
        // Folders first; then small files, so that one that is too large does not keep them out.
        additions.sort_by_key(|file| (file.new.kind != Kind::Folder).then_some(file.new.size));
        // What is below a file that becomes a folder has to wait until that file has gone.
        let retyped: Vec<_> =
            additions.iter().filter(|file| file.changes_kind()).map(|file| file.path.clone()).collect();
        let obstacle = |path: &Path| retyped.iter().find(|old| path.starts_with(old));
        let (new, replacing): (Vec<_>, Vec<_>) =
            additions.into_iter().partition(|file| file.old.is_none() && obstacle(&file.path).is_none());
        for file in &new {
            self.attempt(&file.path, |this| this.put_in_place(file, this.stage(file, &file.path)?));
        }

        let mut staged = Vec::new();
        for file in &replacing {
            let beside = obstacle(&file.path).unwrap_or(&file.path);
            self.attempt_if_whole(&file.path, |this| {
                this.stage(file, beside).map(|ready| staged.push((file, ready)))
            });
        }
        let touches_old_files = !replacing.is_empty() || !self.removals.is_empty();
        if touches_old_files && !self.is_whole() {
            let complaint = "not every change could be kept, so no existing file was replaced or removed";
            return self.dropped.complaints.push(complaint.into());
        }
        let removals = std::mem::take(&mut self.removals).into_iter().rev();
        let (in_the_way, last): (Vec<_>, Vec<_>) = removals.partition(|(path, _)| obstacle(path).is_some());
        self.remove(in_the_way);
        for (file, ready) in staged {
            self.attempt(&file.path, |this| this.put_in_place(file, ready));
        }
        self.remove(last);
    }

    fn is_whole(&self) -> bool {
        self.dropped.complaints.is_empty() && self.dropped.limit.is_none()
    }

    fn attempt_if_whole(&mut self, path: &Path, step: impl FnOnce(&mut Self) -> Result<()>) {
        if self.is_whole() {
            self.attempt(path, step);
        }
    }

    fn remove(&mut self, removals: Vec<(PathBuf, Kind)>) {
        for (path, kind) in removals {
            let remove = if kind == Kind::Folder { Files::remove_folder } else { Files::remove_file };
            self.attempt_if_whole(&path, |this| remove(this.files, &path));
        }
    }

    /// Writes a file's new bytes next to `beside`. `None` if it has none.
    fn stage(&self, file: &Addition, beside: &Path) -> Result<Option<Staged>> {
        let modified = SystemTimeSpec::Absolute(cap_std::time::SystemTime::from_std(file.new.modified));
        let staging = || {
            self.files.stage(beside, Some(file.new.mode), |copy| {
                self.for_each_chunk(&file.source, |position, bytes| copy.write_at(position, bytes))?;
                copy.set_times(None, Some(modified))
            })
        };
        file.has_new_bytes.then(staging).transpose()
    }

    fn put_in_place(&self, file: &Addition, staged: Option<Staged>) -> Result<()> {
        match staged {
            Some(staged) => staged.publish(&file.path),
            None if file.new.kind == Kind::Folder => self.files.create_folder(&file.path),
            None => self.files.set_mode(&file.path, file.new.mode),
        }
    }

    fn has_same_bytes(&self, source: &Path, path: &Path) -> Result<bool> {
        let (real, mut is_same) = (self.files.open(path)?, true);
        self.for_each_chunk(source, |position, bytes| {
            is_same &= real.read_at(position, bytes.len())? == bytes;
            Ok(())
        })?;
        Ok(is_same)
    }

    fn for_each_chunk(&self, source: &Path, mut visit: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        self.tmpfs.set_permissions(source, Permissions::from_mode(0o600))?;
        let (mut file, mut position, mut chunk) = (self.tmpfs.open(source)?, 0, Vec::new());
        while (&mut file).take(CHUNK as u64).read_to_end(&mut chunk)? > 0 {
            visit(position, &chunk)?;
            position += chunk.len() as u64;
            chunk.clear();
        }
        Ok(())
    }
}
