//! Operations that change nothing.

use super::walk::{Node, Place, names_a_folder};
use super::{Access, Files, OpenFile, Result};
use crate::cache::PackEntry;
use crate::report::DenialKind;
use crate::sandbox::Reservation;
use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, FileType, Metadata, MetadataExt, OpenOptions};
use rustix::io::Errno;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

/// As `wit/engine.wit` promises.
const SMALL_FILE: u64 = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
    /// A pipe, socket or device on the host. It cannot be opened.
    Special,
}

#[derive(Clone)]
pub(crate) struct Stat {
    pub kind: Kind,
    pub size: u64,
    pub mode: u32,
    pub accessed: SystemTime,
    pub modified: SystemTime,
    /// Equal for two names of one file.
    pub identity: u64,
    pub links: u64,
}

/// What a listing tells of a name.
pub(super) struct Listed {
    pub kind: Kind,
    pub identity: Option<u64>,
}

impl From<FileType> for Kind {
    fn from(kind: FileType) -> Self {
        match kind {
            _ if kind.is_file() => Self::File,
            _ if kind.is_dir() => Self::Folder,
            _ if kind.is_symlink() => Self::Link,
            _ => Self::Special,
        }
    }
}

impl From<Metadata> for Stat {
    fn from(metadata: Metadata) -> Self {
        let time = |time: std::io::Result<cap_std::time::SystemTime>| {
            time.map_or(SystemTime::UNIX_EPOCH, cap_std::time::SystemTime::into_std)
        };
        Self {
            kind: metadata.file_type().into(),
            size: metadata.len(),
            mode: metadata.mode() & 0o777,
            accessed: time(metadata.accessed()),
            modified: time(metadata.modified()),
            identity: hash((metadata.dev(), metadata.ino())),
            links: metadata.nlink(),
        }
    }
}

impl Stat {
    /// For what has no counterpart on the host's disk.
    pub(super) fn invented(path: &Path, kind: Kind, size: u64) -> Self {
        let mode = if kind == Kind::Folder { 0o755 } else { 0o644 };
        // 1980, the earliest time that a zip archive can hold.
        let time = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(315_619_200);
        Self { kind, size, mode, accessed: time, modified: time, identity: hash(path), links: 1 }
    }
}

/// It has no more bits than a JavaScript number.
fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish() >> (u64::BITS - f64::MANTISSA_DIGITS)
}

pub(super) fn stat(place: &Place) -> Result<Stat> {
    let (kind, size) = match &place.node {
        Node::Real(folder, name) => return Ok(folder.symlink_metadata(name)?.into()),
        Node::Packed(pack, name) => match pack.get(name).ok_or(Errno::NOENT)? {
            PackEntry::File(_, size) => (Kind::File, *size),
            PackEntry::Folder(_) => (Kind::Folder, 0),
        },
        Node::Virtual => (Kind::Folder, 0),
        Node::Missing => return Err(Errno::NOENT.into()),
    };
    Ok(Stat::invented(&place.path, kind, size))
}

/// Opens without following a link or waiting for a pipe, and admits only a regular file.
pub(super) fn open_regular(
    folder: &Dir,
    name: &OsStr,
    options: &mut OpenOptions,
) -> Result<(std::fs::File, u64)> {
    let file = folder.open_with(name, options.follow(FollowSymlinks::No).nonblock(true))?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(Errno::ACCESS.into());
    }
    Ok((file.into_std(), metadata.len()))
}

pub(super) fn require_file(stat: &Stat) -> Result<()> {
    match stat.kind {
        Kind::File => Ok(()),
        Kind::Folder => Err(Errno::ISDIR.into()),
        Kind::Link => Err(Errno::LOOP.into()),
        Kind::Special => Err(Errno::ACCESS.into()),
    }
}

impl Files {
    /// Also gives the path with its links resolved.
    pub(crate) fn stat(&self, path: &Path, follow: bool) -> Result<(PathBuf, Stat)> {
        self.find(path, follow).map(|(place, stat)| (place.path, stat))
    }

    pub(super) fn find(&self, path: &Path, follow: bool) -> Result<(Place<'_>, Stat)> {
        let look =
            |follow| self.to_read(path, follow).and_then(|place| stat(&place).map(|stat| (place, stat)));
        // Few names are links, and looking tells which.
        let found = look(false)
            .and_then(|found| if follow && found.1.kind == Kind::Link { look(true) } else { Ok(found) });
        self.noting_a_miss(DenialKind::Read, path, found)
    }

    /// Engines ask after a `stat`, which has recorded any denial.
    pub(crate) fn mode(&self, path: &Path) -> Option<u32> {
        Some(stat(&self.mounts.walk(path, true, false).ok()?).ok()?.mode)
    }

    pub(crate) fn open(self: &Arc<Self>, path: &Path) -> Result<OpenFile> {
        let (place, stat) = self.find(path, true)?;
        self.open_found(&place, stat)
    }

    pub(super) fn open_found(self: &Arc<Self>, place: &Place, stat: Stat) -> Result<OpenFile> {
        require_file(&stat)?;
        match &place.node {
            Node::Real(folder, name) => {
                let (file, _) = open_regular(folder, name, OpenOptions::new().read(true))?;
                OpenFile::to_read(self.clone(), file)
            }
            Node::Packed(pack, name) => match pack.get(name) {
                Some(&PackEntry::File(offset, _)) => {
                    Ok(OpenFile::Packed { pack: pack.layer_of(name).clone(), offset, stat })
                }
                _ => Err(Errno::NOENT.into()),
            },
            _ => Err(Errno::NOENT.into()),
        }
    }

    /// All of a small regular file on the disk. Nothing is recorded.
    pub(crate) fn read_if_small(&self, path: &str) -> Option<Vec<u8>> {
        // The walk would overlook these endings, which only a folder satisfies.
        let is_plain = path.starts_with('/') && !names_a_folder(path.as_ref());
        let place = self.mounts.walk(path.as_ref(), false, false).ok().filter(|_| is_plain)?;
        let Node::Real(folder, name) = &place.node else { return None };
        let size = stat(&place).ok().filter(|stat| stat.kind == Kind::File && stat.size <= SMALL_FILE)?.size;
        let (mut file, _) = open_regular(folder, name, OpenOptions::new().read(true)).ok()?;
        // Asking for one byte more shows whether it has grown.
        let mut bytes = vec![0; size as usize + 1];
        let length = file.read(&mut bytes).ok().filter(|length| *length as u64 == size)?;
        bytes.truncate(length);
        Some(bytes)
    }

    /// At most the first `limit` bytes of a file.
    pub(crate) fn read(self: &Arc<Self>, path: &Path, limit: usize) -> Result<Vec<u8>> {
        self.open(path)?.read_at(0, limit)
    }

    /// Sorted by name. For a caller that soon drops it.
    pub(crate) fn list(&self, path: &Path) -> Result<BTreeMap<String, Kind>> {
        let entries = self.list_into(path, &mut Reservation::new(self.budget()))?;
        Ok(entries.into_iter().map(|(name, listed)| (name, listed.kind)).collect())
    }

    /// The same, with each entry charged to `held` as it is read.
    pub(super) fn list_into(&self, path: &Path, held: &mut Reservation) -> Result<BTreeMap<String, Listed>> {
        let place = self.to_read(path, true)?;
        let mut entries = BTreeMap::new();
        let mut add = |name: String, kind: Kind, identity: Option<u64>| -> Result<()> {
            held.grow(name.len() + 96)?;
            entries.insert(name, Listed { kind, identity });
            Ok(())
        };
        match &place.node {
            Node::Real(folder, name) => {
                let folder = cap_fs_ext::DirExt::open_dir_nofollow(&**folder, name)?;
                let device = folder.dir_metadata()?.dev();
                for entry in folder.entries()? {
                    let entry = entry?;
                    add(
                        entry.file_name().into_string().map_err(|_| Errno::ILSEQ)?,
                        entry.file_type()?.into(),
                        Some(hash((device, rustix::fs::DirEntryExt::ino(&entry)))),
                    )?;
                }
            }
            Node::Packed(pack, folder) => {
                let Some(PackEntry::Folder(names)) = pack.get(folder) else {
                    return Err(Errno::NOTDIR.into());
                };
                for name in names {
                    let child = pack.get(format!("{folder}/{name}").trim_start_matches('/'));
                    let is_file = matches!(child, Some(PackEntry::File(..)));
                    add(name.clone(), if is_file { Kind::File } else { Kind::Folder }, None)?;
                }
            }
            // The listing is not the host's, and the operator should know.
            Node::Virtual if place.mount.is_none() => self.deny_read(&place.path),
            Node::Virtual => {}
            Node::Missing => return Err(Errno::NOENT.into()),
        }
        let is_private =
            place.mount.is_some_and(|mount| matches!(mount.access, Access::Scratch | Access::Home));
        if is_private || matches!(place.node, Node::Virtual) {
            for name in self.mounts.below(&place.path) {
                if let Ok(Ok(stat)) =
                    self.mounts.walk(&place.path.join(name), true, false).map(|to| stat(&to))
                {
                    add(name.to_string_lossy().into(), stat.kind, Some(stat.identity))?;
                }
            }
        }
        Ok(entries)
    }

    pub(crate) fn read_link(&self, path: &Path) -> Result<PathBuf> {
        let place = self.to_read(path, false)?;
        match &place.node {
            Node::Real(folder, name) if name != "." => Ok(folder.read_link_contents(name)?),
            _ => stat(&place).and(Err(Errno::INVAL.into())),
        }
    }
}
