//! Carries what a jailed program wrote over to the real folders, as if a script had written it.
//!
//! An overlay shows a move as a deletion and a creation. So unless every change can be kept, only
//! new files are, and nothing that the user had is replaced or removed.

use super::layout::{Layer, Layout};
use crate::sandbox::files::{ENTRY_COST, Failure, Result, Stat};
use crate::sandbox::stdio::CHUNK;
use crate::sandbox::{Files, Kind, Stop, WriteOptions};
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
pub(super) fn commit(files: &Arc<Files>, layout: &Layout, tmpfs: &Dir, started: SystemTime) -> Dropped {
    let mut changes = Changes {
        files,
        layout,
        tmpfs,
        started,
        removals: Vec::new(),
        additions: Vec::new(),
        dropped: Dropped::default(),
    };
    for (at, layer) in layout.layers().filter(|(_, layer)| layer.is_committed) {
        changes.scan(layer, at);
    }
    changes.apply();
    changes.dropped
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

struct Changes<'a> {
    files: &'a Arc<Files>,
    layout: &'a Layout,
    tmpfs: &'a Dir,
    started: SystemTime,
    /// Children come after their folder.
    removals: Vec<(PathBuf, Kind)>,
    additions: Vec<Addition>,
    dropped: Dropped,
}

impl Changes<'_> {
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
        let upper = layer.folder("upper");
        for file in &layer.copied {
            if !self.tmpfs.exists(upper.join(file.file_name().unwrap_or_default())) {
                self.attempt(file, |this| this.plan_removal(file));
            }
        }
        let mut folders = vec![(upper, at.to_owned())];
        while let Some((source, path)) = folders.pop() {
            self.attempt(&path, |this| {
                this.tmpfs.set_permissions(&source, Permissions::from_mode(0o700))?;
                let folder = this.tmpfs.open_dir(&source)?;
                // The program removed this folder and made a new one of the same name.
                let is_opaque =
                    rustix::fs::fgetxattr(folder.open(".")?, "user.overlay.opaque", &mut [0; 1]).is_ok();
                if is_opaque && this.files.peek(&path).is_some_and(|old| old.kind == Kind::Folder) {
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
                    this.attempt(&path.join(name), |this| {
                        let is_folder = this.plan(&entry.0, &entry.1, layer.is_scratch)?;
                        folders.extend(is_folder.then_some(entry));
                        Ok(())
                    });
                }
                Ok(())
            });
        }
    }

    /// Returns whether it is a folder to look into.
    fn plan(&mut self, source: &Path, path: &Path, is_scratch: bool) -> Result<bool> {
        // We made it, to mount something on.
        if self.layout.0.contains_key(path) {
            return Ok(false);
        }
        let metadata = self.tmpfs.symlink_metadata(source)?;
        // How overlayfs records a deletion.
        if metadata.file_type().is_char_device() {
            return self.plan_removal(path).map(|()| false);
        }
        let (new, old) = (Stat::from(metadata), self.files.peek(path));
        let mut has_new_bytes = new.kind == Kind::File;
        match (new.kind, &old) {
            (Kind::Link | Kind::Special, _) if is_scratch => return Ok(false),
            (Kind::Link | Kind::Special, _) => return Err(self.files.refuse_link(path)),
            (Kind::Folder, Some(old)) if old.kind == Kind::Folder => return Ok(true),
            (Kind::File, Some(old)) if old.kind == Kind::File => {
                // Opening a file for writing copies it up, whether or not it is then written to.
                has_new_bytes = (new.size, new.modified) != (old.size, old.modified)
                    || !self.has_same_bytes(source, path)?;
                if !has_new_bytes && new.mode == old.mode {
                    return Ok(false);
                }
                self.check_unchanged(old)?;
            }
            (_, Some(_)) => self.plan_removal(path)?,
            (_, None) => {}
        }
        self.files.check_writable(path)?;
        let is_folder = new.kind == Kind::Folder;
        self.additions.push(Addition { path: path.into(), source: source.into(), new, old, has_new_bytes });
        Ok(is_folder)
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
                _ => self.check_unchanged(&old)?,
            }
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
        let cost = |file: &Addition| if file.has_new_bytes { file.new.size } else { 0 } + if file.old.is_none() { ENTRY_COST } else { 0 };
        if additions.iter().map(cost).fold(0, u64::saturating_add) > self.files.disk_left() {
            self.dropped.limit = Some(Stop::DiskLimit);
        }
        // Folders first; then small files, so that one that is too large does not keep them out.
        additions.sort_by_key(|file| (file.new.kind != Kind::Folder).then_some(file.new.size));
        // What is below a replaced file has to wait for that.
        let replaced: Vec<_> = additions
            .iter()
            .filter(|file| file.old.is_some() && file.new.kind == Kind::Folder)
            .map(|file| file.path.clone())
            .collect();
        let is_new = |file: &Addition| {
            file.old.is_none() && !replaced.iter().any(|folder| file.path.starts_with(folder))
        };
        let (new, replacing): (Vec<_>, Vec<_>) = additions.into_iter().partition(is_new);
        new.iter().for_each(|file| self.attempt(&file.path, |this| this.add(file)));

        if self.dropped.complaints.is_empty() && self.dropped.limit.is_none() {
            for (path, kind) in std::mem::take(&mut self.removals).into_iter().rev() {
                let remove = if kind == Kind::Folder { Files::remove_folder } else { Files::remove_file };
                self.attempt(&path, |this| remove(this.files, &path));
            }
            replacing.iter().for_each(|file| self.attempt(&file.path, |this| this.add(file)));
        } else if !(replacing.is_empty() && self.removals.is_empty()) {
            self.dropped
                .complaints
                .push("not every change could be kept, so no existing file was replaced or removed".into());
        }
    }

    fn add(&self, Addition { path, source, new, old, has_new_bytes }: &Addition) -> Result<()> {
        if new.kind == Kind::Folder {
            return self.files.create_folder(path);
        }
        let mut mode = old.as_ref().filter(|old| old.kind == Kind::File).map(|old| old.mode);
        if *has_new_bytes {
            if mode.is_some_and(|mode| mode & 0o200 == 0) {
                self.files.set_mode(path, *mode.insert(0o600))?;
            }
            let file = self
                .files
                .open_to_write(path, WriteOptions { create: true, truncate: true, ..Default::default() })?;
            self.for_each_chunk(source, |position, bytes| file.write_at(position, bytes))?;
            file.set_times(
                None,
                Some(SystemTimeSpec::Absolute(cap_std::time::SystemTime::from_std(new.modified))),
            )?;
        }
        if mode == Some(new.mode) { Ok(()) } else { self.files.set_mode(path, new.mode) }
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
