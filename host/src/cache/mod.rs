//! The private per-user cache. It holds native code, so nobody else may be able to write to it.
//!
//! Entries appear by rename and are checked when loaded, so that a second process, a kill or a
//! damaged file costs at most a rebuild.

#![expect(clippy::disallowed_methods, reason = "the cache is skillcell's own folder")]

mod image;
mod pack;
mod partial;
mod seal;

pub(crate) use image::Image;
pub(crate) use pack::{Pack, PackEntry};
pub(crate) use seal::Sealed;

use crate::error::{Error, IoContext, Result};
use partial::PartialFolder;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, TempDir};

const HOUR: u64 = 60 * 60;
const LOCK_RETRY: std::time::Duration = std::time::Duration::from_millis(20);

type IsWanted<'a> = &'a dyn Fn() -> Result<()>;

pub(crate) struct Cache {
    root: PathBuf,
    _stand_in: Option<TempDir>,
}

/// An entry in the making. It is removed if it is dropped.
pub(crate) struct Draft {
    file: NamedTempFile,
    _folder: PartialFolder,
}

impl Draft {
    pub(crate) fn file(&mut self) -> &mut File {
        self.file.as_file_mut()
    }
}

impl Cache {
    /// Opens `root`. If it cannot be trusted, says why and uses a temporary folder instead.
    pub(crate) fn open(root: Option<&Path>, warn: &dyn Fn(&str)) -> Result<Self> {
        let root = root.ok_or_else(|| "there is no home folder".to_owned());
        let reason = match root.and_then(|root| claim(root).map_err(|e| format!("{}: {e}", root.display()))) {
            Ok(root) => return Ok(Self { root, _stand_in: None }),
            Err(reason) => reason,
        };
        warn(&format!(
            "the cache is not used ({reason}), so engines are prepared again on every start; \
             set SKILLCELL_CACHE_DIR to a folder that only you can write to"
        ));
        let folder = private_temporary_folder(&std::env::temp_dir())?;
        let root = folder.path().canonicalize().doing("open", folder.path())?;
        Ok(Self { root, _stand_in: Some(folder) })
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// A folder for one kind of entry, made if need be.
    pub(crate) fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.root.join(name);
        create_private(&path).doing("create", &path)?;
        Ok(path)
    }

    /// Loads the file `name`, making it first if it is missing or damaged. Of several threads or
    /// processes that want it, one makes it and the others wait.
    pub(crate) fn entry<T>(
        &self,
        name: &str,
        load: impl Fn(Sealed) -> Option<T>,
        make: impl FnOnce(&mut File) -> Result<()>,
    ) -> Result<T> {
        self.entry_while(name, None, load, make)
    }

    /// The same, but the wait for another maker ends as soon as `is_wanted` fails.
    pub(crate) fn entry_while<T>(
        &self,
        name: &str,
        is_wanted: Option<IsWanted>,
        load: impl Fn(Sealed) -> Option<T>,
        make: impl FnOnce(&mut File) -> Result<()>,
    ) -> Result<T> {
        let load = || self.find(name).and_then(&load);
        if let Some(loaded) = load() {
            return Ok(loaded);
        }
        let path = self.root.join(name);
        let _lock = lock(&path, is_wanted)?;
        if let Some(loaded) = load() {
            return Ok(loaded);
        }
        let mut draft = self.draft()?;
        make(draft.file())?;
        self.publish(name, draft)?;
        load().ok_or_else(|| Error::engine(format!("cannot load {}", path.display())))
    }

    /// The file `name`, unless it is missing or damaged.
    pub(crate) fn find(&self, name: &str) -> Option<Sealed> {
        Sealed::open(&self.root.join(name))
    }

    /// An empty file, to be filled and then given to [`publish`](Self::publish).
    pub(crate) fn draft(&self) -> Result<Draft> {
        let folder = self.temporary_folder()?;
        let file = NamedTempFile::new_in(folder.path()).doing("create a file in", folder.path())?;
        Ok(Draft { file, _folder: folder })
    }

    /// Seals the file and gives it its name.
    pub(crate) fn publish(&self, name: &str, draft: Draft) -> Result<()> {
        let path = self.root.join(name);
        let published = || {
            create_private(path.parent().unwrap_or(&self.root))?;
            seal::write(draft.file.as_file())?;
            if draft.file.as_file().metadata()?.len() > seal::ALWAYS_SUMMED {
                // Its receipt must not reach the disk before it does.
                draft.file.as_file().sync_data()?;
            }
            draft.file.persist(&path).map(drop).map_err(io::Error::from)
        };
        published().doing("write", &path)
    }

    /// Makes the folder `path` unless it exists. It appears whole or not at all.
    pub(crate) fn publish_dir(&self, path: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        self.publish_dir_while(path, None, fill)
    }

    pub(crate) fn publish_dir_while(
        &self,
        path: &Path,
        is_wanted: Option<IsWanted>,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        if path.is_dir() {
            return Ok(());
        }
        let _lock = lock(path, is_wanted)?;
        if !path.is_dir() {
            let partial = self.temporary_folder()?;
            fill(partial.path())?;
            fs::rename(partial.path(), path).doing("create", path)?;
        }
        Ok(())
    }

    /// Room for work in progress, on the same file system as the entries.
    pub(crate) fn temporary_folder(&self) -> Result<PartialFolder> {
        PartialFolder::new_in(&self.folder("partial")?)
    }

    /// Removes the entries of `folder` that have gone unused longest, down to `limit` bytes. Whoever
    /// has a file open keeps it; a folder is spared for an hour after it was last touched.
    pub(crate) fn trim(&self, folder: &str, limit: u64) {
        let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        let mut entries: Vec<_> = entries.filter_map(|e| Some((e.metadata().ok()?, e.path()))).collect();
        // Measuring a folder reads it, so its access time says nothing.
        let last_use = |entry: &fs::Metadata| {
            if entry.is_dir() { entry.mtime() } else { entry.atime().max(entry.mtime()) }
        };
        entries.sort_by_key(|(metadata, _)| std::cmp::Reverse(last_use(metadata)));
        let mut total = 0;
        for (metadata, path) in entries {
            total += disk_usage(&path);
            if total <= limit {
                continue;
            }
            if !metadata.is_dir() {
                drop(fs::remove_file(path));
            } else if let (true, Ok(bin)) = (is_older_than(&path, HOUR), self.temporary_folder()) {
                // By rename, so that nobody finds half of it.
                drop(fs::rename(path, bin.path()));
            }
        }
    }
}

/// Whether `name` is one of the cache's folders.
#[cfg(feature = "cli")]
pub(crate) fn is_part(name: &str) -> bool {
    matches!(
        name,
        "archives"
            | "engines"
            | "extensions"
            | "native-packages"
            | "packages"
            | "partial"
            | "programs"
            | "snapshots"
            | "sources"
    )
}

pub(crate) fn disk_usage(path: &Path) -> u64 {
    let Ok(metadata) = fs::symlink_metadata(path) else { return 0 };
    let children = metadata.is_dir().then(|| fs::read_dir(path)).into_iter().flatten().flatten().flatten();
    metadata.blocks() * 512 + children.map(|child| disk_usage(&child.path())).sum::<u64>()
}

/// Keeps a folder from being trimmed for an hour. Best effort, since a cache may be read-only.
pub(crate) fn mark_used(folder: &Path) {
    drop(File::open(folder).and_then(|open| open.set_modified(std::time::SystemTime::now())));
}

pub(crate) fn is_older_than(path: &Path, seconds: u64) -> bool {
    let age = fs::metadata(path).and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
    matches!(age, Ok(Ok(age)) if age.as_secs() > seconds)
}

pub(crate) fn create_private(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

fn private_temporary_folder(parent: &Path) -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("skillcell-").permissions(fs::Permissions::from_mode(0o700));
    builder.tempdir_in(parent).doing("create a folder in", parent)
}

fn claim(root: &Path) -> io::Result<PathBuf> {
    let metadata = fs::metadata(root).or_else(|_| create_private(root).and_then(|()| fs::metadata(root)))?;
    if metadata.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user"));
    }
    if metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("other users can write to it"));
    }
    if metadata.mode() & 0o055 != 0 {
        // Best effort: a read-only cache, baked into an image, is still good to use.
        drop(fs::set_permissions(root, fs::Permissions::from_mode(0o700)));
    }
    root.canonicalize()
}

/// The kernel releases the lock when its holder dies.
fn lock(entry: &Path, is_wanted: Option<IsWanted>) -> Result<File> {
    let path = entry.with_added_extension("lock");
    let opened = create_private(entry.parent().unwrap_or(entry)).and_then(|()| File::create(&path));
    let file = opened.doing("lock", &path)?;
    let Some(is_wanted) = is_wanted else { return file.lock().doing("lock", &path).map(|()| file) };
    loop {
        match file.try_lock() {
            Err(fs::TryLockError::WouldBlock) => is_wanted()?,
            locked => return locked.map_err(io::Error::from).doing("lock", &path).map(|()| file),
        }
        std::thread::sleep(LOCK_RETRY);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::{Duration, SystemTime};

    #[test]
    fn trimming_keeps_the_newest_and_any_folder_that_may_be_in_use() {
        let root = private_temporary_folder(&std::env::temp_dir()).unwrap();
        let cache = Cache::open(Some(root.path()), &|_| ()).unwrap();
        let path = |name: &str| cache.folder("kind").unwrap().join(name);
        let entries = [("new", 0), ("busy/file", 1), ("old", 2), ("idle/file", 120)];
        for (name, minutes) in entries {
            create_private(path(name).parent().unwrap()).unwrap();
            fs::write(path(name), vec![1; 100_000]).unwrap();
            let time = SystemTime::now() - Duration::from_mins(minutes);
            let times = fs::FileTimes::new().set_accessed(time).set_modified(time);
            File::open(path(name.trim_end_matches("/file"))).unwrap().set_times(times).unwrap();
        }
        cache.trim("kind", 150_000);
        assert_eq!(entries.map(|(name, _)| path(name).exists()), [true, true, false, false]);
    }
}
