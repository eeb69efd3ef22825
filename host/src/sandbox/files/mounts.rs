//! The tree that a script sees: each grant at its real path, and nothing else.
//!
//! This is the only place in the sandbox that turns a host path into a handle. A path is walked
//! one name at a time and the system never follows a link or a `..`, so the result is both inside
//! a grant and the true name of the file, which the write rules depend on.

use crate::cache::{Pack, create_private};
use cap_fs_ext::DirExt;
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use rustix::io::Errno;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// Linux's own limits.
const MAX_LINKS: usize = 40;
const MAX_PATH: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// Writable and thrown away after the run, so nothing in it is protected or reported.
    Scratch,
}

pub(crate) struct Mount {
    pub at: PathBuf,
    pub access: Access,
    source: Source,
}

enum Source {
    Folder(Arc<Dir>),
    /// A folder that is made by the first write, since most runs never use theirs.
    Later(OnceLock<Arc<Dir>>),
    /// One name in this folder: a file, or something that does not exist yet.
    Entry(Arc<Dir>),
    Pack(Arc<OnceLock<Arc<Pack>>>),
    /// Another spelling of a granted path, as the operator gave it.
    Alias(PathBuf),
}

/// What a mount shows, without the handle.
#[derive(PartialEq)]
pub(in crate::sandbox) enum Shown<'a> {
    Folder,
    Entry,
    Packed,
    Alias(&'a Path),
}

/// Where a path leads.
pub(super) struct Place<'a> {
    /// Absolute, with no link or `..` on the way.
    pub path: PathBuf,
    pub mount: Option<&'a Mount>,
    pub node: Node<'a>,
}

pub(super) enum Node<'a> {
    /// A name in a host folder. It may not exist.
    Real(Arc<Dir>, OsString),
    Packed(&'a Arc<Pack>, String),
    /// A folder with nothing in it but the way to mounts.
    Virtual,
    Missing,
}

#[derive(Default)]
pub(crate) struct Mounts(Vec<Mount>);

impl Mounts {
    /// Grants a file or folder by its canonical path. Only a writable one may be missing.
    pub(crate) fn grant(&mut self, path: &Path, access: Access) -> io::Result<()> {
        self.grant_at(path, path, access)
    }

    /// Shows `path` at `at`, which must end in the same name unless it is a folder.
    pub(crate) fn grant_at(&mut self, path: &Path, at: &Path, access: Access) -> io::Result<()> {
        let source = match (Dir::open_ambient_dir(path, ambient_authority()), path.parent()) {
            (Ok(folder), _) => Source::Folder(Arc::new(folder)),
            (Err(error), Some(parent))
                if error.kind() == io::ErrorKind::NotADirectory || access == Access::Write =>
            {
                Source::Entry(Arc::new(Dir::open_ambient_dir(parent, ambient_authority())?))
            }
            (Err(error), _) => return Err(error),
        };
        self.add(at.into(), access, source);
        Ok(())
    }

    /// Shows, read-only and under its own name, whatever a system path leads to.
    pub(crate) fn grant_elsewhere(&mut self, path: &Path) -> io::Result<()> {
        let real = path.canonicalize()?;
        self.grant(&real, Access::Read)?;
        self.alias(path.into(), real);
        Ok(())
    }

    pub(crate) fn grant_later(&mut self, path: PathBuf, access: Access) {
        self.add(path, access, Source::Later(OnceLock::new()));
    }

    pub(crate) fn pack(&mut self, at: &str, pack: Arc<Pack>) {
        self.pack_later(at, Arc::new(pack.into()));
    }

    /// Shows nothing at `at` until `pack` is set.
    pub(crate) fn pack_later(&mut self, at: &str, pack: Arc<OnceLock<Arc<Pack>>>) {
        self.add(at.into(), Access::Read, Source::Pack(pack));
    }

    pub(crate) fn alias(&mut self, at: PathBuf, target: PathBuf) {
        if at != target && !at.components().any(|part| part == Component::ParentDir) {
            self.add(at.components().collect(), Access::Read, Source::Alias(target));
        }
    }

    /// Of two grants of one path, the writable one counts.
    fn add(&mut self, at: PathBuf, access: Access, source: Source) {
        self.0.retain(|mount| mount.at != at || mount.access != Access::Read);
        if self.at(&at).is_none() {
            self.0.push(Mount { at, access, source });
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Mount> {
        self.0.iter()
    }

    /// The names in `folder` that lead to mounts.
    pub(super) fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a OsStr> {
        self.0.iter().filter_map(move |mount| mount.at.strip_prefix(folder).ok()?.iter().next())
    }

    fn at(&self, path: &Path) -> Option<&Mount> {
        self.0.iter().find(|mount| mount.at.as_os_str() == path.as_os_str())
    }

    /// Resolves an absolute path. `follow` applies to its last name; `make` creates a folder that
    /// was left for later.
    pub(super) fn walk(&self, path: &Path, follow: bool, make: bool) -> io::Result<Place<'_>> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            if path.as_os_str().len() > MAX_PATH {
                return Err(Errno::NAMETOOLONG.into());
            }
            match self.walk_to_a_turn(&path, follow, make)? {
                Ok(place) => return Ok(place),
                Err(rewritten) => path = rewritten,
            }
        }
        Err(Errno::LOOP.into())
    }

    /// Reaches the end of `path`, or rewrites it at the first link or `..`.
    fn walk_to_a_turn(
        &self,
        path: &Path,
        follow: bool,
        make: bool,
    ) -> io::Result<Result<Place<'_>, PathBuf>> {
        let mut here = PathBuf::new();
        let mut mount = None;
        let mut folder: Option<Arc<Dir>> = None;
        let mut names = path.components();
        while let Some(name) = names.next() {
            if name == Component::ParentDir {
                here.pop();
                let mut rest = names.as_path();
                while let Ok(shorter) = rest.strip_prefix("..") {
                    here.pop();
                    rest = shorter;
                }
                return Ok(Err(here.join(rest)));
            }
            here.push(name);
            let rest = names.as_path();
            let is_last = rest.as_os_str().is_empty();
            let mut name = name.as_os_str();
            if let Some(found) = self.at(&here) {
                folder = match &found.source {
                    Source::Alias(target) => return Ok(Err(target.join(rest))),
                    Source::Entry(parent) => Some(parent.clone()),
                    _ => {
                        name = OsStr::new(".");
                        found.folder(make)?
                    }
                };
                mount = Some(found);
            }
            let Some(parent) = folder.clone() else { continue };
            let link = || Some(here.parent()?.join(parent.read_link_contents(name).ok()?).join(rest));
            if is_last {
                return Ok(match (follow && name != ".").then(link).flatten() {
                    Some(target) => Err(target),
                    None => Ok(Place { node: Node::Real(parent, name.into()), path: here, mount }),
                });
            }
            if name != "." {
                folder = match parent.open_dir_nofollow(name) {
                    Ok(child) => Some(Arc::new(child)),
                    Err(error) => match link() {
                        Some(target) => return Ok(Err(target)),
                        None if self.below(&here).next().is_some() => None,
                        None => return Err(error),
                    },
                };
            }
        }
        let node = match mount {
            Some(Mount { at, source: Source::Pack(pack), .. }) if let Some(pack) = pack.get() => {
                Node::Packed(pack, here.strip_prefix(at).unwrap_or(&here).to_string_lossy().into())
            }
            _ if self.at(&here).is_some() || self.below(&here).next().is_some() => Node::Virtual,
            _ => Node::Missing,
        };
        Ok(Ok(Place { path: here, mount, node }))
    }
}

impl Mount {
    /// `make` creates a folder that was left for later.
    pub(in crate::sandbox) fn folder(&self, make: bool) -> io::Result<Option<Arc<Dir>>> {
        Ok(match &self.source {
            Source::Folder(folder) => Some(folder.clone()),
            Source::Later(folder) if make && folder.get().is_none() => {
                create_private(&self.at)?;
                let made = Arc::new(Dir::open_ambient_dir(&self.at, ambient_authority())?);
                Some(folder.get_or_init(|| made).clone())
            }
            Source::Later(folder) => folder.get().cloned(),
            _ => None,
        })
    }

    pub(in crate::sandbox) fn shown(&self) -> Shown<'_> {
        match &self.source {
            Source::Folder(_) | Source::Later(_) => Shown::Folder,
            Source::Entry(_) => Shown::Entry,
            Source::Pack(_) => Shown::Packed,
            Source::Alias(target) => Shown::Alias(target),
        }
    }
}
