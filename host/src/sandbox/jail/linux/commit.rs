//! Carries what a jailed program wrote over to the real folders, as if a script had written it.

use super::layout::{Layer, Layout};
use crate::sandbox::files::{Failure, Result};
use crate::sandbox::stdio::CHUNK;
use crate::sandbox::{Files, Kind, Stop, WriteOptions};
use cap_fs_ext::{DirExt, SystemTimeSpec};
use cap_std::fs::{Dir, FileTypeExt, Metadata, MetadataExt, Permissions, PermissionsExt};
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Deeper folders are not kept; this bounds the recursion.
const MAX_DEPTH: usize = 256;

struct Commit<'a> {
    files: &'a Arc<Files>,
    layout: &'a Layout,
    is_scratch: bool,
    /// What could not be carried over, and why.
    refused: Vec<(PathBuf, io::Error)>,
}

/// Nothing in the jail may be alive. Returns the changes that were not kept.
pub(super) fn commit(
    files: &Arc<Files>,
    layout: &Layout,
    tmpfs: &Dir,
) -> std::result::Result<Vec<(PathBuf, io::Error)>, Stop> {
    let mut commit = Commit { files, layout, is_scratch: false, refused: Vec::new() };
    for (at, layer) in layout.layers().filter(|(_, layer)| layer.is_committed) {
        commit.is_scratch = layer.is_scratch;
        let done = commit.layer(tmpfs, layer, at);
        commit.note(at, done)?;
    }
    Ok(commit.refused)
}

impl Commit<'_> {
    fn note(&mut self, path: &Path, done: Result<()>) -> std::result::Result<(), Stop> {
        match done {
            Err(Failure::Stop(stop)) => return Err(stop),
            Err(Failure::Io(error)) if self.refused.len() < 20 => self.refused.push((path.into(), error)),
            _ => {}
        }
        Ok(())
    }

    fn layer(&mut self, tmpfs: &Dir, layer: &Layer, at: &Path) -> Result<()> {
        tmpfs.set_permissions(layer.folder("upper"), Permissions::from_mode(0o700))?;
        let upper = tmpfs.open_dir(layer.folder("upper"))?;
        for deleted in layer.copied.iter().filter(|file| !upper.exists(file.file_name().unwrap_or_default()))
        {
            self.files.remove_file(deleted)?;
        }
        self.folder(&upper, at, 0)
    }

    fn folder(&mut self, upper: &Dir, at: &Path, depth: usize) -> Result<()> {
        // The program removed this folder and made a new one of the same name.
        if rustix::fs::fgetxattr(upper.open(".")?, "user.overlay.opaque", &mut [0; 1]).is_ok() {
            for name in self.files.list(at)?.into_keys().filter(|name| upper.symlink_metadata(name).is_err())
            {
                let done = self.remove(&at.join(&name));
                self.note(&at.join(name), done)?;
            }
        }
        for entry in upper.entries()? {
            let name = entry?.file_name();
            let done = self.entry(upper, &name, &at.join(&name), depth);
            self.note(&at.join(name), done)?;
        }
        Ok(())
    }

    fn entry(&mut self, upper: &Dir, name: &OsStr, path: &Path, depth: usize) -> Result<()> {
        // We made it, to mount something on.
        if self.layout.0.contains_key(path) {
            return Ok(());
        }
        let metadata = upper.symlink_metadata(name)?;
        let existing = self.files.peek(path);
        match metadata.file_type().into() {
            // How overlayfs records a deletion.
            Kind::Special if metadata.file_type().is_char_device() => self.remove(path),
            Kind::Link | Kind::Special if self.is_scratch => Ok(()),
            Kind::Link | Kind::Special => Err(self.files.refuse_link(path)),
            Kind::Folder if depth >= MAX_DEPTH => Err(rustix::io::Errno::NAMETOOLONG.into()),
            Kind::Folder => {
                if existing.as_ref().is_none_or(|stat| stat.kind != Kind::Folder) {
                    existing.map(|_| self.files.remove_file(path)).transpose()?;
                    self.files.create_folder(path)?;
                }
                upper.set_permissions(name, Permissions::from_mode(0o700))?;
                self.folder(&upper.open_dir_nofollow(name)?, path, depth + 1)
            }
            Kind::File => {
                // Opening a file for writing copies it up, whether or not it is then written to.
                let is_same = existing.as_ref().is_some_and(|stat| {
                    stat.kind == Kind::File
                        && stat.size == metadata.len()
                        && metadata.modified().is_ok_and(|time| time.into_std() == stat.modified)
                }) && self.has_same_bytes(upper, name, path)?;
                if !is_same {
                    if existing.as_ref().is_some_and(|stat| stat.kind != Kind::File || stat.mode & 0o200 == 0)
                    {
                        self.remove(path)?;
                    }
                    self.copy(upper, name, &metadata, path)?;
                }
                match existing {
                    Some(stat) if stat.mode == metadata.mode() & 0o777 && stat.mode & 0o200 != 0 => Ok(()),
                    _ => self.files.set_mode(path, metadata.mode()),
                }
            }
        }
    }

    fn has_same_bytes(&self, upper: &Dir, name: &OsStr, path: &Path) -> Result<bool> {
        let real = self.files.open(path)?;
        let mut is_same = true;
        for_each_chunk(upper, name, |position, bytes| {
            is_same &= real.read_at(position, bytes.len())? == bytes;
            Ok(())
        })?;
        Ok(is_same)
    }

    fn copy(&self, upper: &Dir, name: &OsStr, metadata: &Metadata, path: &Path) -> Result<()> {
        // Before the old contents are given up.
        if metadata.len() > self.files.disk_left() {
            return Err(Stop::DiskLimit.into());
        }
        let file = self
            .files
            .open_to_write(path, WriteOptions { create: true, truncate: true, ..Default::default() })?;
        for_each_chunk(upper, name, |position, bytes| file.write_at(position, bytes))?;
        file.set_times(None, Some(SystemTimeSpec::Absolute(metadata.modified()?)))
    }

    fn remove(&self, path: &Path) -> Result<()> {
        if self.files.peek(path).is_some_and(|stat| stat.kind == Kind::Folder) {
            self.files.list(path)?.keys().try_for_each(|name| self.remove(&path.join(name)))?;
            return self.files.remove_folder(path);
        }
        self.files.remove_file(path)
    }
}

fn for_each_chunk(upper: &Dir, name: &OsStr, mut visit: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
    upper.set_permissions(name, Permissions::from_mode(0o600))?;
    let (mut file, mut position, mut chunk) = (upper.open(name)?, 0, Vec::new());
    while (&mut file).take(CHUNK as u64).read_to_end(&mut chunk)? > 0 {
        visit(position, &chunk)?;
        position += chunk.len() as u64;
        chunk.clear();
    }
    Ok(())
}
