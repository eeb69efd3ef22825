//! The tree that a script sees: each grant at its real path, its private folders, and nothing else.
//!
//! This is the only place in the sandbox that turns a host path into a handle.

#![expect(clippy::disallowed_methods, reason = "this is where a granted path becomes a handle")]

use crate::cache::{Pack, create_private};
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// Writable and thrown away, so nothing in it is protected or reported.
    Scratch,
    /// A skill's own folder, standing in for those names in the user's home that start with a dot.
    Home,
}

/// A folder that is made by the first write, since most runs never use theirs.
pub(crate) trait LateFolder: Send + Sync {
    fn path(&self) -> &Path;
    fn make(&self) -> io::Result<()>;
}

impl LateFolder for PathBuf {
    fn path(&self) -> &Path {
        self
    }

    fn make(&self) -> io::Result<()> {
        create_private(self)
    }
}

#[derive(Clone)]
pub(crate) struct Mount {
    /// Where a script sees it.
    pub at: PathBuf,
    /// Where it is on the host.
    pub real: PathBuf,
    pub access: Access,
    pub(in crate::sandbox) backing: Backing,
}

#[derive(Clone)]
pub(in crate::sandbox) enum Backing {
    Folder(Arc<Dir>),
    Later(Arc<dyn LateFolder>, OnceLock<Arc<Dir>>),
    /// One name in this folder: a file, or something that does not exist yet.
    Entry(Arc<Dir>),
    Pack(Arc<OnceLock<Arc<Pack>>>),
    /// Another spelling of a granted path, as the operator gave it.
    Alias(PathBuf),
    /// An empty folder that covers part of a grant.
    Cover,
}

#[derive(Clone, Default)]
pub(crate) struct Mounts(Vec<Mount>);

impl Mounts {
    /// Grants a file or folder by its canonical path. Only a writable one may be missing.
    pub(crate) fn grant(&mut self, path: &Path, access: Access) -> io::Result<()> {
        self.grant_at(path, path, access)
    }

    /// Shows `path` at `at`, which must end in the same name unless it is a folder.
    pub(crate) fn grant_at(&mut self, path: &Path, at: &Path, access: Access) -> io::Result<()> {
        let backing = match (Dir::open_ambient_dir(path, ambient_authority()), path.parent()) {
            (Ok(folder), _) => Backing::Folder(Arc::new(folder)),
            (Err(error), Some(parent))
                if error.kind() == io::ErrorKind::NotADirectory || access == Access::Write =>
            {
                Backing::Entry(Arc::new(Dir::open_ambient_dir(parent, ambient_authority())?))
            }
            (Err(error), _) => return Err(error),
        };
        self.add(Mount { at: at.into(), real: path.into(), access, backing });
        Ok(())
    }

    /// Shows, read-only and under its own name, whatever a system path leads to.
    pub(crate) fn grant_elsewhere(&mut self, path: &Path) -> io::Result<()> {
        let real = path.canonicalize()?;
        self.grant(&real, Access::Read)?;
        self.alias(path.into(), real);
        Ok(())
    }

    pub(crate) fn grant_later(&mut self, folder: Arc<dyn LateFolder>, at: &Path, access: Access) {
        let real = folder.path().into();
        self.add(Mount { at: at.into(), real, access, backing: Backing::Later(folder, OnceLock::new()) });
    }

    pub(crate) fn pack(&mut self, at: &str, pack: Arc<Pack>) {
        self.pack_later(at, Arc::new(pack.into()));
    }

    /// Shows nothing at `at` until `pack` is set.
    pub(crate) fn pack_later(&mut self, at: &str, pack: Arc<OnceLock<Arc<Pack>>>) {
        self.add_invented(at.into(), Backing::Pack(pack));
    }

    pub(crate) fn alias(&mut self, at: PathBuf, target: PathBuf) {
        if at != target && !at.components().any(|part| part == Component::ParentDir) {
            self.add_invented(at.components().collect(), Backing::Alias(target));
        }
    }

    /// Hides a folder that a wider grant would show. A grant of that very folder still shows it.
    pub(crate) fn cover(&mut self, folder: &Path) {
        if self.shows_host_at(folder) && self.at(folder).is_none() {
            self.add_invented(folder.into(), Backing::Cover);
        }
    }

    /// Whether `path` is, or lies in, a grant of the host's own files.
    pub(crate) fn shows_host_at(&self, path: &Path) -> bool {
        self.innermost(path).is_some_and(|mount| mount.at == mount.real)
    }

    fn add_invented(&mut self, at: PathBuf, backing: Backing) {
        self.add(Mount { at, real: PathBuf::new(), access: Access::Read, backing });
    }

    /// Of two grants of one path, the writable one counts.
    fn add(&mut self, new: Mount) {
        self.0.retain(|mount| mount.at != new.at || mount.access != Access::Read);
        if self.at(&new.at).is_none() {
            self.0.push(new);
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Mount> {
        self.0.iter()
    }

    /// The names in `folder` that lead to mounts.
    pub(super) fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a OsStr> {
        self.0.iter().filter_map(move |mount| mount.at.strip_prefix(folder).ok()?.iter().next())
    }

    pub(super) fn at(&self, path: &Path) -> Option<&Mount> {
        self.0.iter().find(|mount| mount.at.as_os_str() == path.as_os_str())
    }

    /// The deepest mount that `path` starts with, going by its spelling alone.
    pub(super) fn innermost(&self, path: &Path) -> Option<&Mount> {
        self.0
            .iter()
            .filter(|mount| path.starts_with(&mount.at))
            .max_by_key(|mount| mount.at.as_os_str().len())
    }

    /// The same, unless that is a private folder which leaves this path to the host.
    pub(super) fn claiming(&self, path: &Path) -> Option<&Mount> {
        self.innermost(path).filter(|mount| self.claims(mount, path.strip_prefix(&mount.at).unwrap_or(path)))
    }

    /// Whether `rest`, a path relative to `mount`, is the mount's to answer for.
    pub(super) fn claims(&self, mount: &Mount, rest: &Path) -> bool {
        let Some(Component::Normal(name)) = rest.components().next() else { return true };
        match mount.access {
            Access::Home => name.as_encoded_bytes().starts_with(b"."),
            // Next to a grant in the real `/tmp`, a script means the real files. Taking its writes
            // in private would lose them.
            Access::Scratch => !self.below(&mount.at).any(|on_the_way| on_the_way == name),
            Access::Read | Access::Write => true,
        }
    }
}

impl Mount {
    /// `make` creates a folder that was left for later.
    pub(in crate::sandbox) fn folder(&self, make: bool) -> io::Result<Option<Arc<Dir>>> {
        let (late, opened) = match &self.backing {
            Backing::Folder(folder) => return Ok(Some(folder.clone())),
            Backing::Later(late, opened) => (late, opened),
            _ => return Ok(None),
        };
        if opened.get().is_none() {
            if make {
                late.make()?;
            }
            match Dir::open_ambient_dir(late.path(), ambient_authority()) {
                Ok(folder) => drop(opened.set(Arc::new(folder))),
                Err(error) if make => return Err(error),
                Err(_) => {}
            }
        }
        Ok(opened.get().cloned())
    }

    pub(in crate::sandbox) fn is_entry(&self) -> bool {
        matches!(self.backing, Backing::Entry(_))
    }

    /// Where a path inside this mount is on the host.
    pub(super) fn on_the_host(&self, path: &Path) -> PathBuf {
        self.real.join(path.strip_prefix(&self.at).unwrap_or(path)).components().collect()
    }
}

/// The size of a file that a run has touched; `None` if it is gone, or is now a folder.
pub(super) fn size_on_disk(path: &Path) -> Option<u64> {
    path.symlink_metadata().ok().filter(|metadata| !metadata.is_dir()).map(|metadata| metadata.len())
}
