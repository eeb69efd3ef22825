//! A script's file system: grants, protected paths, the disk quota, and the record of it all.
//!
//! Calls block. A run has its own thread, and only regular files and folders are ever opened.

mod changes;
mod mounts;
mod open_file;
mod protected;
mod read;
mod streams;
mod wasi;
mod write;

pub(super) use mounts::Shown;
pub(crate) use mounts::{Access, Mounts};
pub(crate) use open_file::OpenFile;
pub(crate) use protected::Protected;
pub(crate) use read::{Kind, Stat};
pub(super) use wasi::add_to_linker;
pub(super) use write::ENTRY_COST;
pub(crate) use write::WriteOptions;

use super::denials::grant_hint;
use super::{Budget, Denials, Stop};
use crate::report::{DenialKind, FileChange};
use changes::Changes;
use mounts::Place;
use protected::Refusal;
use rustix::io::Errno;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

/// Places where interpreters and their libraries look by themselves, and do without.
const PROBED_FOLDERS: [&str; 9] = [
    "/.skillcell",
    "/proc",
    "/sys",
    "/etc/ssl",
    "/etc/pki",
    "/usr/share/locale",
    "/usr/share/zoneinfo",
    "/usr/lib/zoneinfo",
    "/etc/zoneinfo",
];
const PROBED_NAMES: [&str; 7] =
    ["mime.types", "localtime", "os-release", "node_modules", "package.json", "tsconfig.json", "pyvenv.cfg"];
/// The shell tries such a name beside a file that it replaces, and does without.
const STAGING_PREFIX: &[u8] = b".partial-write-";

/// An error for the script, or the end of its run.
#[derive(Debug)]
pub(crate) enum Failure {
    Io(io::Error),
    Stop(Stop),
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Errno> for Failure {
    fn from(error: Errno) -> Self {
        Self::Io(error.into())
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Io(error) => error,
            Failure::Stop(stop) => io::Error::other(stop),
        }
    }
}

pub(crate) struct Files {
    pub mounts: Mounts,
    protected: Protected,
    budget: Arc<Budget>,
    denials: Arc<Denials>,
    changes: Changes,
    open_files: AtomicUsize,
    max_open_files: usize,
}

impl Files {
    pub(crate) fn new(
        mounts: Mounts,
        protected: Protected,
        budget: Arc<Budget>,
        denials: Arc<Denials>,
        max_open_files: usize,
    ) -> Arc<Self> {
        let (changes, open_files) = Default::default();
        Arc::new(Self { mounts, protected, budget, denials, changes, open_files, max_open_files })
    }

    pub(crate) fn take_changes(&self, workspace: &Path) -> Vec<FileChange> {
        self.changes.take(workspace, |path| {
            let stat = self.peek(path)?;
            (stat.kind != Kind::Folder).then_some(stat.size)
        })
    }

    /// Looks on the host's behalf, so that nothing is recorded and no deadline applies.
    pub(super) fn peek(&self, path: &Path) -> Option<Stat> {
        read::stat(&self.mounts.walk(path, false, false).ok()?).ok()
    }

    /// Whether the grants let `path` change, even if the folders that lead to it are yet to be made.
    pub(super) fn check_writable(&self, path: &Path) -> Result<()> {
        let place = path.ancestors().find_map(|ancestor| self.mounts.walk(ancestor, false, false).ok());
        self.check_write(&place.ok_or(Errno::NOENT)?, path)
    }

    pub(super) fn disk_left(&self) -> u64 {
        self.budget.disk_left()
    }

    /// The protected paths that exist, and can be found without searching any grant.
    pub(super) fn protected_in_sight(&self) -> impl Iterator<Item = PathBuf> {
        let is_closed = |path: &PathBuf| {
            let Ok(place) = self.mounts.walk(path, false, false) else { return false };
            let exists = read::stat(&place).is_ok_and(|stat| matches!(stat.kind, Kind::File | Kind::Folder));
            let is_writable = |mount: &&mounts::Mount| mount.access == Access::Write;
            exists
                && place.path == *path
                && place
                    .mount
                    .filter(is_writable)
                    .is_some_and(|mount| self.protected.check(&self.mounts, mount, path).is_err())
        };
        let listed =
            self.protected.paths(&self.mounts).chain(self.protected.cache.as_deref()).map(Into::into);
        protected::names_at_the_top(&self.mounts).chain(listed).filter(is_closed)
    }

    /// Outside the grants nothing exists, whatever the host has there.
    fn to_read(&self, path: &Path, follow: bool) -> Result<Place<'_>> {
        self.budget.check_time()?;
        let place = self.mounts.walk(path, follow, false)?;
        if place.mount.is_none() && matches!(place.node, mounts::Node::Missing) {
            self.deny_read(&place.path);
            return Err(Errno::NOENT.into());
        }
        Ok(place)
    }

    fn deny_read(&self, path: &Path) {
        let in_the_open = || path.parent().is_some_and(|parent| self.mounts.below(parent).next().is_some());
        let is_probe = PROBED_FOLDERS.iter().any(|folder| path.starts_with(folder))
            || path.ancestors().any(|ancestor| ancestor.ends_with("node_modules"))
            || (PROBED_NAMES.iter().any(|name| path.ends_with(name))
                && (path.starts_with("/etc") || path.starts_with("/usr") || in_the_open()));
        if !is_probe {
            let target = path.to_string_lossy();
            self.denials.record(DenialKind::Read, &target, || grant_hint("read", &target));
        }
    }

    fn to_write(&self, path: &Path, follow: bool) -> Result<Place<'_>> {
        self.budget.check_time()?;
        let place = self.mounts.walk(path, follow, true)?;
        self.check_write(&place, &place.path)?;
        Ok(place)
    }

    /// Checks `path`, which is `place` or lies below it in the same mount.
    fn check_write(&self, place: &Place, path: &Path) -> Result<()> {
        let verdict = match place.mount {
            Some(mount) if mount.access == Access::Scratch => Ok(()),
            Some(mount) if mount.access == Access::Write => self.protected.check(&self.mounts, mount, path),
            _ if self.protected.cache.as_ref().is_some_and(|cache| path.starts_with(cache)) => {
                Err(Refusal::Cache)
            }
            _ if path.starts_with("/.skillcell") => Err(Refusal::Cache),
            _ => Err(Refusal::Needs(path.into())),
        };
        verdict.map_err(|refusal| self.deny_write(path, refusal))
    }

    fn deny_write(&self, path: &Path, refusal: Refusal) -> Failure {
        if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(STAGING_PREFIX)) {
            return Errno::ACCESS.into();
        }
        self.denials.record(DenialKind::Write, &path.to_string_lossy(), || match refusal {
            Refusal::Cache => "no option opens skillcell's cache".into(),
            Refusal::Needs(grant) => grant_hint("write", &grant.to_string_lossy()),
        });
        Errno::ACCESS.into()
    }

    /// A link that a script left behind could lead a later program out of the folder.
    pub(crate) fn refuse_link(&self, path: &Path) -> Failure {
        let hint = || "no option allows making or moving links; copy the file instead".into();
        self.denials.record(DenialKind::Write, &path.to_string_lossy(), hint);
        Errno::PERM.into()
    }

    fn touch(&self, place: &Place, path: &Path, existed: bool) {
        if place.mount.is_some_and(|mount| mount.access == Access::Write) {
            self.changes.touch(path, existed);
        }
    }
}
