//! `.zip` and `.skill` files. Discovery reads only their SKILL.md; first use unpacks them.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use cap_std::fs::{Dir, File, OpenOptions, OpenOptionsExt};
use sha2::{Digest, Sha256};
use zip::ZipArchive;

use super::component::CatalogComponent;
use super::files;
use crate::cache::mark_used;

const MAX_ENTRIES: usize = 20_000;
const MAX_UNPACKED_BYTES: u64 = 256 << 20;
/// The zip reader holds the whole directory in memory before it can tell how many entries it has.
const MAX_DIRECTORY_BYTES: u64 = 16 << 20;
const CACHE_LIMIT: u64 = 2 << 30;

pub(super) fn has_extension(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["zip", "skill"].iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// An archive whose every entry is within the limits and stays below its root.
pub(super) struct Archive {
    zip: ZipArchive<Bounded<BufReader<File>>>,
    /// The regular files: the index in the archive, and the clean path.
    pub(super) files: Vec<(usize, String)>,
    /// Links, which are never unpacked.
    pub(super) links: Vec<String>,
}

impl Archive {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        Self::from_file(open_within_limit(path)?)
    }

    fn from_file(file: File) -> io::Result<Self> {
        let allowance = Rc::new(Cell::new(MAX_DIRECTORY_BYTES));
        let zip = ZipArchive::new(Bounded { inner: BufReader::new(file), allowance: Rc::clone(&allowance) });
        if allowance.replace(u64::MAX) == 0 {
            return Err(invalid(format!(
                "its directory is missing, or over the limit of {} MiB",
                MAX_DIRECTORY_BYTES >> 20
            )));
        }
        let zip = zip.map_err(|error| invalid(error.to_string()))?;
        if zip.len() > MAX_ENTRIES {
            return Err(invalid(format!("it has {} entries, and the limit is {MAX_ENTRIES}", zip.len())));
        }
        let (mut files, mut links, mut seen, mut total) = (Vec::new(), Vec::new(), HashSet::new(), 0_u64);
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index)?;
            let name = entry.name()?;
            let path = clean(&name)
                .ok_or_else(|| invalid(format!("the entry `{name}` would leave the archive's folder")))?;
            total = total.saturating_add(entry.size());
            if total > MAX_UNPACKED_BYTES {
                return Err(too_large());
            } else if entry.is_symlink() {
                links.push(path);
            } else if entry.is_dir() || path.is_empty() {
            } else if seen.insert(path.clone()) {
                files.push((index, path));
            } else {
                return Err(invalid(format!("it holds `{path}` twice")));
            }
        }
        Ok(Self { zip, files, links })
    }

    /// The first `limit` bytes of an entry.
    pub(super) fn read(&mut self, index: usize, limit: u64) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        copy_entry(&mut self.zip.by_index(index)?, limit, &mut content)?;
        Ok(content)
    }

    fn write_to(mut self, folder: &Dir, guest: &CatalogComponent) -> io::Result<()> {
        for (index, path) in &self.files {
            let path = Path::new(path);
            if path.starts_with("__MACOSX")
                || path.file_name().is_some_and(|name| guest.conventions.ignores(name))
            {
                continue;
            }
            let mut entry = self.zip.by_index(*index)?;
            folder.create_dir_all(Path::new(".").join(path).parent().unwrap_or(path))?;
            let mode = if entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0) { 0o755 } else { 0o644 };
            let mut file =
                folder.open_with(path, OpenOptions::new().write(true).create_new(true).mode(mode))?;
            copy_entry(&mut entry, u64::MAX, &mut file)?;
        }
        Ok(())
    }
}

/// An archive, as all the skills in it share it.
pub(super) struct Packed {
    pub(super) path: PathBuf,
    folder: Mutex<Option<PathBuf>>,
}

impl Packed {
    pub(super) fn new(path: &Path) -> Arc<Self> {
        Arc::new(Self { path: path.to_owned(), folder: Mutex::new(None) })
    }

    pub(super) fn is_unpacked(&self) -> bool {
        self.folder.lock().unwrap_or_else(PoisonError::into_inner).is_some()
    }

    /// The folder that holds its content. Once that has left the cache, it is unpacked again.
    pub(super) fn unpack(&self, guest: &CatalogComponent) -> crate::Result<PathBuf> {
        let mut known = self.folder.lock().unwrap_or_else(PoisonError::into_inner);
        let folder =
            known.take().filter(|folder| folder.is_dir()).map_or_else(|| unpack(&self.path, guest), Ok)?;
        mark_used(&folder);
        Ok(known.insert(folder).clone())
    }
}

/// Unpacks an archive into the cache, once for each content, and gives the folder.
fn unpack(path: &Path, guest: &CatalogComponent) -> crate::Result<PathBuf> {
    let unreadable = |cause| super::CatalogError::Unreadable { path: path.to_owned(), cause };
    let mut file = open_within_limit(path).map_err(unreadable)?;
    let cache = guest.runtime.cache();
    let folder = cache.folder("archives")?.join(digest(&mut file).map_err(unreadable)?);
    cache.publish_dir(&folder, |staging| {
        // Trimming measures every entry, which is too slow to do for each of many archives.
        guest.trim_archives.call_once(|| cache.trim("archives", CACHE_LIMIT));
        let written = files::open_folder(staging)
            .and_then(|staging| Archive::from_file(file)?.write_to(&staging, guest));
        Ok(written.map_err(unreadable)?)
    })?;
    Ok(folder.canonicalize().map_err(unreadable)?)
}

fn open_within_limit(path: &Path) -> io::Result<File> {
    let (file, size) = files::open_path(path)?;
    if size > MAX_UNPACKED_BYTES { Err(too_large()) } else { Ok(file) }
}

fn digest(file: &mut File) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 64 << 10];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(crate::text::digest([hasher.finalize()])),
            length => hasher.update(&buffer[..length]),
        }
    }
}

/// The limit on unpacked size is checked on what entries declare, so none may give more than that.
fn copy_entry(
    entry: &mut zip::read::ZipFile<'_, impl Read>,
    limit: u64,
    to: &mut impl io::Write,
) -> io::Result<()> {
    let declared = entry.size();
    if io::copy(&mut entry.take(limit.min(declared + 1)), to)? > declared {
        return Err(invalid("an entry is larger than it declares".into()));
    }
    Ok(())
}

/// A relative path with `/`, or none if the name could land outside the folder on any system.
fn clean(name: &str) -> Option<String> {
    let parts: Vec<&str> = name.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    let is_absolute = name.starts_with(['/', '\\'])
        || parts.first().is_some_and(|first| first.len() == 2 && first.ends_with(':'));
    (!is_absolute && !parts.contains(&"..") && !name.contains('\0')).then(|| parts.join("/"))
}

fn too_large() -> io::Error {
    invalid(format!("it unpacks to more than the limit of {} MiB", MAX_UNPACKED_BYTES >> 20))
}

fn invalid(reason: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason)
}

/// A reader that fails once it has given its allowance.
struct Bounded<R> {
    inner: R,
    allowance: Rc<Cell<u64>>,
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.allowance.get() == 0 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let length = self.inner.read(buffer)?;
        self.allowance.set(self.allowance.get().saturating_sub(length as u64));
        Ok(length)
    }
}

impl<R: Seek> Seek for Bounded<R> {
    fn seek(&mut self, position: io::SeekFrom) -> io::Result<u64> {
        self.inner.seek(position)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.inner.stream_position()
    }
}
