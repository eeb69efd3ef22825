//! Finds where a script's path leads.
//!
//! The system never follows a link or a `..`: a path that has one is walked a name at a time. So the
//! result is both inside a grant and the true name of the file, which the write rules depend on.

#[cfg(all(any(test, fuzzing), target_os = "linux"))]
#[path = "../../../../fuzz/harnesses/walk.rs"]
mod fuzz;

use super::mounts::{Access, Backing, Mount, Mounts};
use super::read::{self, Stat};
use crate::cache::Pack;
use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, OpenOptions};
use rustix::io::Errno;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

/// Linux's own limits.
const MAX_LINKS: usize = 40;
pub(super) const MAX_PATH: usize = 4096;
/// Every link and `..` starts the walk again, so this bounds the work that one path can cause.
const MAX_PASSES: usize = 256;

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

/// How far one pass over a path got.
enum Pass<'a> {
    Arrived(Place<'a>),
    /// It met `..`, and has to start again on this path.
    Climbed(PathBuf),
    /// The same for a link or an alias.
    Followed(PathBuf),
    /// The same for a last name that is a link to `name/`, which only a folder satisfies.
    FollowedToFolder(PathBuf),
}

impl Place<'_> {
    pub(super) fn is_in_home(&self) -> bool {
        self.mount.is_some_and(|mount| mount.access == Access::Home)
    }
}

impl Mounts {
    /// Resolves an absolute path. `follow` applies to its last name; `make` creates a folder that
    /// was left for later.
    pub(super) fn walk(&self, path: &Path, follow: bool, make: bool) -> io::Result<Place<'_>> {
        if path.as_os_str().is_empty() {
            return Err(Errno::NOENT.into());
        }
        let (mut path, mut links, mut wants_folder) = (path.to_owned(), 0, false);
        for _ in 0..MAX_PASSES {
            if path.as_os_str().len() > MAX_PATH {
                return Err(Errno::NAMETOOLONG.into());
            }
            match self.pass(&path, follow, make)? {
                Pass::Arrived(Place { node: Node::Real(folder, name), .. })
                    if wants_folder && !folder.symlink_metadata(&name)?.is_dir() =>
                {
                    return Err(Errno::NOTDIR.into());
                }
                Pass::Arrived(place) => return Ok(place),
                Pass::Climbed(next) => path = next,
                _ if links == MAX_LINKS => break,
                Pass::Followed(next) => (path, links) = (next, links + 1),
                Pass::FollowedToFolder(next) => (path, links, wants_folder) = (next, links + 1, true),
            }
        }
        Err(Errno::LOOP.into())
    }

    fn pass(&self, path: &Path, follow: bool, make: bool) -> io::Result<Pass<'_>> {
        let (mut names, innermost) = (path.components(), self.innermost(path));
        if let Some(place) = innermost.and_then(|mount| self.without_links(mount, path, follow)) {
            return Ok(Pass::Arrived(place));
        }
        // The folders above the innermost mount have no bearing on what it holds.
        let above = innermost.map_or(0, |mount| mount.at.components().count() - 1);
        let mut here: PathBuf = names.by_ref().take(above).collect();
        let mut mount: Option<&Mount> = None;
        let mut folder: Option<Arc<Dir>> = None;
        while let Some(name) = names.next() {
            if name == Component::ParentDir {
                here.pop();
                let mut rest = names.as_path();
                while let Ok(shorter) = rest.strip_prefix("..") {
                    here.pop();
                    rest = shorter;
                }
                return Ok(Pass::Climbed(here.join(rest)));
            }
            here.push(name);
            let rest = names.as_path();
            let mut name = name.as_os_str();
            if let Some(found) = self.at(&here) {
                mount = self.claims(found, rest).then_some(found);
                folder = match &found.backing {
                    Backing::Alias(target) => return Ok(Pass::Followed(target.join(rest))),
                    Backing::Entry(parent) => Some(parent.clone()),
                    _ if mount.is_none() => None,
                    _ => {
                        name = OsStr::new(".");
                        found.folder(make)?
                    }
                };
            } else if mount.is_some_and(|mount| mount.access == Access::Home) && self.leads_to_a_mount(&here)
            {
                // A grant in `~/.local` makes that folder seem to exist, so it must take writes.
                folder.iter().filter(|_| make).for_each(|parent| drop(parent.create_dir(name)));
                folder.take_if(|parent| !parent.is_dir(name));
            }
            let Some(parent) = folder.clone() else { continue };
            let link = || Some(here.parent()?.join(parent.read_link_contents(name).ok()?));
            if rest.as_os_str().is_empty() {
                return Ok(match (follow && name != ".").then(link).flatten() {
                    Some(target) if names_a_folder(&target) => Pass::FollowedToFolder(target),
                    Some(target) => Pass::Followed(target),
                    None => Pass::Arrived(Place { node: Node::Real(parent, name.into()), path: here, mount }),
                });
            }
            if name != "." {
                folder = match parent.open_dir_nofollow(name) {
                    Ok(child) => Some(Arc::new(child)),
                    Err(error) => match link() {
                        Some(target) => return Ok(Pass::Followed(target.join(rest))),
                        None if self.leads_to_a_mount(&here) => None,
                        None => return Err(error),
                    },
                };
            }
        }
        let node = match mount {
            Some(Mount { at, backing: Backing::Pack(pack), .. }) if let Some(pack) = pack.get() => {
                Node::Packed(pack, here.strip_prefix(at).unwrap_or(&here).to_string_lossy().into())
            }
            _ if self.at(&here).is_some() || self.leads_to_a_mount(&here) => Node::Virtual,
            _ => Node::Missing,
        };
        Ok(Pass::Arrived(Place { path: here, mount, node }))
    }

    /// The usual case, in one step: a path deep in a granted folder, with no link or `..` in it.
    fn without_links<'a>(&self, mount: &'a Mount, path: &Path, follow: bool) -> Option<Place<'a>> {
        let rest = path
            .strip_prefix(&mount.at)
            .ok()
            .filter(|_| matches!(mount.access, Access::Read | Access::Write))?;
        let (way, name) = (rest.parent().filter(|way| !way.as_os_str().is_empty())?, rest.file_name()?);
        if rest.components().any(|name| name == Component::ParentDir) {
            return None;
        }
        let folder = open_without_links(&*mount.folder(false).ok()??, way)?;
        let is_followed = follow && folder.read_link_contents(name).is_ok();
        let path = path.components().collect();
        (!is_followed).then(|| Place {
            path,
            mount: Some(mount),
            node: Node::Real(Arc::new(folder), name.into()),
        })
    }

    fn leads_to_a_mount(&self, folder: &Path) -> bool {
        self.below(folder).next().is_some()
    }

    /// Looks on the host's behalf, so that nothing is recorded and no deadline applies.
    pub(super) fn peek(&self, path: &Path) -> Option<Stat> {
        read::stat(&self.walk(path, false, false).ok()?).ok()
    }

    /// As [`peek`](Self::peek), for the target of a link.
    pub(super) fn link_at(&self, path: &Path) -> Option<PathBuf> {
        let Node::Real(folder, name) = self.walk(path, false, false).ok()?.node else { return None };
        folder.read_link_contents(name).ok()
    }

    /// As [`peek`](Self::peek), for the start of a file of settings.
    pub(super) fn text_at(&self, path: &Path) -> Option<String> {
        let Node::Real(folder, name) = self.walk(path, true, false).ok()?.node else { return None };
        let (file, _) = read::open_regular(&folder, &name, OpenOptions::new().read(true)).ok()?;
        io::read_to_string(file.take(1 << 20)).ok()
    }
}

#[cfg(target_os = "linux")]
fn open_without_links(root: &Dir, way: &Path) -> Option<Dir> {
    use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
    let (flags, rules) = (
        OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC,
        ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS,
    );
    openat2(root, way, flags, Mode::empty(), rules).ok().map(Dir::from)
}

/// Other systems have no such call, and take one name at a time.
#[cfg(not(target_os = "linux"))]
fn open_without_links(_: &Dir, _: &Path) -> Option<Dir> {
    None
}

pub(super) fn names_a_folder(path: &Path) -> bool {
    matches!(path.as_os_str().as_encoded_bytes(), [.., b'/'] | [.., b'/', b'.'])
}
