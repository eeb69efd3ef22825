//! File access. A path becomes a handle only here; everything below a handle goes through cap-std.

#![expect(clippy::disallowed_methods, reason = "this is where a skill's folder becomes a handle")]

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cap_std::fs::{Dir, File, OpenOptions, OpenOptionsExt};
use cap_std::io_lifetimes::AsFilelike;
use rustix::fs::{AtFlags, FileType, Mode, OFlags};

use super::component::wit;

/// The most that is read of a bundled file.
pub(super) const MAX_FILE_BYTES: u64 = 32 << 20;
/// The largest public skill has 130 files.
const MAX_LISTED_ENTRIES: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Kind {
    File,
    Folder,
    Link,
    Other,
}

/// Opens a folder for both listing and reading.
pub(super) fn open_folder(path: &Path) -> io::Result<Dir> {
    Ok(rustix::fs::open(path, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?.into())
}

/// Opens a regular file by its real path.
pub(super) fn open_path(path: &Path) -> io::Result<(File, u64)> {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::ErrorKind::IsADirectory.into());
    };
    open_file(&Dir::open_ambient_dir(folder, cap_std::ambient_authority())?, name.as_ref())
}

/// Opens a regular file, and gives its size. A FIFO is refused without waiting for a writer.
pub(super) fn open_file(folder: &Dir, path: &Path) -> io::Result<(File, u64)> {
    let file = folder.open_with(path, &reading(OFlags::NONBLOCK))?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok((file, metadata.len()))
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"))
    }
}

/// The first `limit` bytes of a file that was `size` long when it was opened.
pub(super) fn read_up_to((file, size): (File, u64), limit: u64) -> io::Result<Vec<u8>> {
    let length = size.min(limit);
    let mut content = Vec::with_capacity(length as usize);
    file.take(length).read_to_end(&mut content)?;
    Ok(content)
}

/// cap-std gives an attempt to leave a folder this kind, and no code from the system.
pub(super) fn is_escape(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}

/// A folder and its entries. `Dir::entries` would open it twice more, which start-up would feel.
pub(super) struct Listing {
    stream: rustix::fs::Dir,
    /// In order of name.
    pub(super) entries: Vec<(OsString, Kind)>,
}

impl Listing {
    /// `folder` must be freshly opened.
    pub(super) fn new(folder: impl Into<OwnedFd>) -> io::Result<Self> {
        let mut stream = rustix::fs::Dir::new(folder)?;
        let mut entries = Vec::new();
        while let Some(entry) = stream.read().transpose()? {
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            let file_type = match entry.file_type() {
                FileType::Unknown => FileType::from_raw_mode(
                    rustix::fs::statat(stream.fd()?, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode,
                ),
                known => known,
            };
            let kind = match file_type {
                FileType::RegularFile => Kind::File,
                FileType::Directory => Kind::Folder,
                FileType::Symlink => Kind::Link,
                _ => Kind::Other,
            };
            if name != "." && name != ".." {
                entries.push((name.to_owned(), kind));
            }
        }
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(Self { stream, entries })
    }

    pub(super) fn open_file(&self, name: &OsStr) -> io::Result<(File, u64)> {
        open_file(&self.stream.fd()?.as_filelike_view::<Dir>(), name.as_ref())
    }
}

impl wit::Conventions {
    pub(super) fn ignores(&self, name: &OsStr) -> bool {
        self.ignored.iter().any(|ignored| name == ignored.as_str())
    }

    pub(super) fn is_environment(&self, entries: &[(OsString, Kind)]) -> bool {
        entries.iter().any(|(name, _)| self.environment_markers.iter().any(|marker| name == marker.as_str()))
    }
}

/// The readable files of the skill in `folder`, in order of path.
pub(super) fn list(folder: &Dir, conventions: &wit::Conventions) -> io::Result<Vec<wit::BundledFile>> {
    let mut files = Vec::new();
    let mut pending =
        std::collections::VecDeque::from([(String::new(), Listing::new(folder.try_clone()?)?.entries)]);
    let mut allowance = MAX_LISTED_ENTRIES;
    while let Some((prefix, found)) = pending.pop_front() {
        for (name, kind) in found.iter().filter(|(name, _)| !conventions.ignores(name)).take(allowance) {
            allowance -= 1;
            let Some(name) = name.to_str() else { continue };
            let path = format!("{prefix}{name}");
            if *kind == Kind::Folder {
                let child = folder
                    .open_with(&path, &reading(OFlags::DIRECTORY))
                    .and_then(|child| Ok(Listing::new(child)?.entries));
                pending.extend(
                    child
                        .ok()
                        .filter(|child| !conventions.is_environment(child))
                        .map(|child| (path + "/", child)),
                );
            } else if *kind == Kind::File || (*kind == Kind::Link && folder.is_file(&path)) {
                let start = || open_file(folder, path.as_ref()).and_then(|file| read_up_to(file, 2));
                let shebang = !name.contains('.') && start().is_ok_and(|start| start == b"#!");
                files.push(wit::BundledFile { path, shebang });
            }
        }
    }
    files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

fn reading(flags: OFlags) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).custom_flags(flags.bits().cast_signed());
    options
}
