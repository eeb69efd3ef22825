//! A script's file system: grants, protected paths, the disk quota, and the record of it all.
//!
//! Calls block. A run has its own thread, and only regular files and folders are ever opened.

mod changes;
mod examined;
mod hints;
mod home;
mod locks;
mod mounts;
mod names;
mod open_file;
mod protected;
mod read;
mod staged;
mod streams;
mod walk;
mod wasi;
mod write;

pub(super) use examined::Examined;
pub(super) use mounts::Backing;
#[cfg(target_os = "linux")]
pub(super) use mounts::Mount;
pub(crate) use mounts::{Access, LateFolder, Mounts};
pub(crate) use open_file::OpenFile;
pub(crate) use protected::Protected;
pub(crate) use read::{Kind, Stat};
#[cfg(target_os = "linux")]
pub(super) use staged::Staged;
pub(super) use wasi::add_to_linker;
pub(super) use write::{ENTRY_COST, WriteOptions};

use super::{Budget, Denials, Stop};
use crate::conventions::OWN_FOLDER;
use crate::error::Remedy;
use crate::report::{DenialKind, FileChange};
use changes::Changes;
use protected::Closed;
use rustix::io::Errno;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};
use walk::{Node, Place};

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

/// What one program can see and change.
pub(crate) struct Files {
    pub mounts: Mounts,
    protected: Arc<Protected>,
    ledger: Arc<Ledger>,
}

/// What all the programs of a run share, whichever files each of them sees.
struct Ledger {
    budget: Arc<Budget>,
    denials: Arc<Denials>,
    changes: Mutex<Changes>,
    open_files: AtomicUsize,
    max_open_files: usize,
    /// How many more bytes the home is known to have room for.
    home_room: Mutex<u64>,
}

impl Files {
    pub(crate) fn new(
        mounts: Mounts,
        protected: Protected,
        budget: Arc<Budget>,
        denials: Arc<Denials>,
        max_open_files: usize,
    ) -> Arc<Self> {
        let (changes, open_files, home_room) = (Changes::new(&budget).into(), 0.into(), 0.into());
        let ledger = Arc::new(Ledger { budget, denials, changes, open_files, max_open_files, home_room });
        Arc::new(Self { mounts, protected: Arc::new(protected), ledger })
    }

    /// Other grants, within the same run.
    pub(crate) fn with_grants(&self, mounts: Mounts, protected: Protected) -> Arc<Self> {
        Arc::new(Self { mounts, protected: Arc::new(protected), ledger: self.ledger.clone() })
    }

    /// The same files and some of skillcell's own, such as a program's packages.
    pub(super) fn extended(&self, add: impl FnOnce(&mut Mounts)) -> Arc<Self> {
        let mut mounts = self.mounts.clone();
        add(&mut mounts);
        Arc::new(Self { mounts, protected: self.protected.clone(), ledger: self.ledger.clone() })
    }

    /// The same files, for the host's own reading: nothing is recorded, and the run does not pay.
    pub(crate) fn unrecorded(&self) -> Arc<Self> {
        Self::for_the_host(self.mounts.clone())
    }

    pub(crate) fn for_the_host(mounts: Mounts) -> Arc<Self> {
        let mut limits = crate::policy::Settings::default().limits();
        limits.timeout = std::time::Duration::MAX;
        Self::new(mounts, Protected::default(), Arc::new(Budget::new(limits)), Arc::default(), 1)
    }

    pub(crate) fn budget(&self) -> &Arc<Budget> {
        &self.ledger.budget
    }

    pub(crate) fn denials(&self) -> &Arc<Denials> {
        &self.ledger.denials
    }

    pub(crate) fn take_changes(&self, workspace: &Path) -> Vec<FileChange> {
        self.ledger.changes.lock().unwrap().take(workspace)
    }

    /// Looks on the host's behalf, so that nothing is recorded and no deadline applies.
    pub(crate) fn peek(&self, path: &Path) -> Option<Stat> {
        self.mounts.peek(path)
    }

    /// As [`peek`](Self::peek), for the true name of something that exists.
    pub(crate) fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let place = self.mounts.walk(path, true, false).ok()?;
        read::stat(&place).is_ok().then_some(place.path)
    }

    /// Whether `path` leads into a skill's home, and not to the user's own files.
    pub(crate) fn is_in_home(&self, path: &Path) -> bool {
        self.mounts.claiming(path).is_some_and(|mount| mount.access == Access::Home)
    }

    /// Whether this true name is part of an engine's library or of a run's packages.
    pub(super) fn is_built_in(&self, path: &Path) -> bool {
        self.mounts.innermost(path).is_some_and(|mount| matches!(mount.backing, Backing::Pack(_)))
    }

    /// Whether a grant of the host's files covers this path. Nothing is recorded.
    pub(super) fn is_granted(&self, path: &Path, access: Access) -> bool {
        self.mounts.claiming(path).is_some_and(|mount| match (access, mount.access) {
            (Access::Read, Access::Read | Access::Write) => true,
            (_, Access::Write) => self.protected.check(&self.mounts, mount, path).is_ok(),
            _ => false,
        })
    }

    /// Whether the grants let `path` change, even if the folders that lead to it are yet to be made.
    #[cfg(target_os = "linux")]
    pub(super) fn check_writable(&self, path: &Path) -> Result<()> {
        // A link on the way is about to be replaced by a folder, so where it leads does not count.
        let walk =
            |ancestor| self.mounts.walk(ancestor, false, false).ok().filter(|place| place.path == ancestor);
        let place = path.ancestors().find_map(walk);
        self.check_write(&place.ok_or(Errno::NOENT)?, path)
    }

    /// The protected paths that exist, and can be found without searching any grant.
    #[cfg(target_os = "linux")]
    pub(super) fn protected_in_sight(&self) -> impl Iterator<Item = PathBuf> {
        let is_closed = |path: &PathBuf| {
            let Ok(place) = self.mounts.walk(path, false, false) else { return false };
            let exists = read::stat(&place).is_ok_and(|stat| matches!(stat.kind, Kind::File | Kind::Folder));
            let is_writable = |mount: &&Mount| mount.access == Access::Write;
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
        self.budget().check_time()?;
        let place = self.mounts.walk(path, follow, false)?;
        if place.mount.is_none() && matches!(place.node, Node::Missing) {
            self.deny_read(&place.path);
            return Err(Errno::NOENT.into());
        }
        Ok(place)
    }

    fn to_write(&self, path: &Path, follow: bool) -> Result<Place<'_>> {
        self.budget().check_time()?;
        let walked = self.mounts.walk(path, follow, true).map_err(Failure::from);
        let place = self.noting_a_miss(DenialKind::Write, path, walked)?;
        self.check_write(&place, &place.path)?;
        Ok(place)
    }

    /// Checks `path`, which is `place` or lies below it in the same mount.
    fn check_write(&self, place: &Place, path: &Path) -> Result<()> {
        self.write_verdict(place, path).map_err(|closed| self.deny_write(path, closed))
    }

    /// Whether the grants let `path` be written. Nothing is recorded.
    pub(super) fn may_write(&self, path: &Path) -> bool {
        self.mounts.walk(path, true, false).is_ok_and(|place| self.write_verdict(&place, &place.path).is_ok())
    }

    fn write_verdict(&self, place: &Place, path: &Path) -> std::result::Result<(), Closed> {
        match place.mount.map(|mount| (mount, mount.access)) {
            Some((mount, Access::Home)) if self.protected.guards_home => {
                self.protected.check_names(&self.mounts, mount, path)
            }
            Some((_, Access::Scratch | Access::Home)) => Ok(()),
            Some((mount, Access::Write)) => self.protected.check(&self.mounts, mount, path),
            _ if self.protected.cache.as_ref().is_some_and(|cache| path.starts_with(cache)) => {
                Err(Closed::ForGood)
            }
            _ if path.starts_with(OWN_FOLDER) => Err(Closed::ForGood),
            _ => Err(Closed::UntilGranted(path.into())),
        }
    }

    fn deny_write(&self, path: &Path, closed: Closed) -> Failure {
        let (denials, target) = (self.denials(), path.to_string_lossy());
        match closed {
            _ if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(STAGING_PREFIX)) => {
            }
            Closed::ForGood => {
                denials.explain(DenialKind::Write, &target, "no option opens skillcell's cache", None)
            }
            Closed::UntilGranted(grant) => {
                denials.record(DenialKind::Write, &target, Remedy::AllowWrite(grant.to_string_lossy().into()))
            }
        }
        Errno::ACCESS.into()
    }

    /// A link that a script left behind could lead a later program out of the folder.
    pub(crate) fn refuse_link(&self, path: &Path) -> Failure {
        let reason = "no option allows making or moving links; copy the file instead";
        self.denials().explain(DenialKind::Write, &path.to_string_lossy(), reason, None);
        Errno::PERM.into()
    }

    /// Counts bytes that are about to be added to the disk.
    fn charge(&self, is_in_home: bool, bytes: u64) -> Result<()> {
        if is_in_home {
            self.charge_home(bytes)?;
        }
        Ok(self.budget().take_disk(bytes)?)
    }

    /// Records that `path`, which is `place` or lies below it, was written.
    fn touch(&self, place: &Place, path: &Path, existed: bool) -> Result<()> {
        self.now_exists(place, path);
        let mut changes = self.ledger.changes.lock().unwrap();
        Ok(reported_as(place, path).map_or(Ok(()), |real| changes.touch(&real, existed))?)
    }

    fn touch_removed(&self, place: &Place, path: &Path) -> Result<()> {
        let mut changes = self.ledger.changes.lock().unwrap();
        Ok(reported_as(place, path).map_or(Ok(()), |real| changes.remove(&real))?)
    }

    fn now_exists(&self, place: &Place, path: &Path) {
        if place.mount.is_some_and(|mount| matches!(mount.access, Access::Scratch | Access::Home)) {
            self.denials().withdraw(path);
        }
    }
}

/// The path under which a change is reported, if changes there are reported at all.
fn reported_as(place: &Place, path: &Path) -> Option<PathBuf> {
    let mount = place.mount.filter(|mount| matches!(mount.access, Access::Write | Access::Home))?;
    Some(mount.on_the_host(path))
}
