//! Paths, permission bits and error text.

use std::fs::{self, Metadata};
use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::host::permissions;

/// The reason in an I/O error, as `strerror` words it.
pub(crate) fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

/// Adds the name of the file to an I/O error.
pub(crate) trait About<T> {
    fn about(self, name: &str) -> Result<T, String>;
}

impl<T> About<T> for io::Result<T> {
    fn about(self, name: &str) -> Result<T, String> {
        self.map_err(|error| format!("{name}: {}", reason(&error)))
    }
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    match folder {
        _ if name.starts_with('/') => name.to_owned(),
        "" => name.to_owned(),
        _ if folder.ends_with('/') => format!("{folder}{name}"),
        _ => format!("{folder}/{name}"),
    }
}

pub(crate) fn base_name(path: &str) -> &str {
    match path.trim_end_matches('/') {
        "" => &path[..path.len().min(1)],
        path => path.rsplit('/').next().unwrap_or(path),
    }
}

pub(crate) fn folder_name(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/').map(|(folder, _)| folder.trim_end_matches('/')) {
        None if !path.starts_with('/') => ".",
        None | Some("") => "/",
        Some(folder) => folder,
    }
}

/// Removes `.` and `..` from an absolute path without looking at the disk.
pub(crate) fn normalize(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

/// Follows the links in an absolute path, which need not exist.
pub(crate) fn resolve_links(path: &str) -> String {
    let mut pending: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
    let mut resolved = "/".to_owned();
    let mut hops = 0..40;
    while let Some(part) = pending.pop() {
        let next = normalize(&join(&resolved, &part));
        match fs::read_link(&next).ok().filter(|_| hops.next().is_some()) {
            Some(target) => {
                if target.is_absolute() {
                    resolved = "/".into();
                }
                pending.extend(target.to_string_lossy().rsplit('/').map(str::to_owned));
            }
            None => resolved = next,
        }
    }
    resolved
}

/// The names in a folder, sorted.
pub(crate) fn list(folder: &str) -> io::Result<Vec<String>> {
    Ok(list_with_types(folder)?.into_iter().map(|(name, _)| name).collect())
}

/// A listing tells these, which spares a look at each file.
pub(crate) fn list_with_types(folder: &str) -> io::Result<Vec<(String, fs::FileType)>> {
    let describe =
        |entry: fs::DirEntry| Ok((entry.file_name().to_string_lossy().into_owned(), entry.file_type()?));
    let mut entries = fs::read_dir(folder)?.map(|entry| describe(entry?)).collect::<io::Result<Vec<_>>>()?;
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

pub(crate) fn is_folder(path: &str) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.is_dir())
}

/// `name` and everything below it, each folder before its contents. `path` is where `name` is.
pub(crate) fn walk(
    name: &str,
    path: &str,
    visit: &mut dyn FnMut(&str, &str, &Metadata) -> Result<bool, String>,
) -> Result<(), String> {
    let metadata = fs::symlink_metadata(path).about(name)?;
    if visit(name, path, &metadata)? && metadata.is_dir() {
        for child in list(path).about(name)? {
            walk(&join(name, &child), &join(path, &child), visit)?;
        }
    }
    Ok(())
}

pub(crate) fn modified(metadata: &Metadata) -> SystemTime {
    metadata.modified().unwrap_or(UNIX_EPOCH)
}

pub(crate) fn modified_second(metadata: &Metadata) -> i64 {
    modified(metadata).duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}

/// A folder on the way to a grant keeps its own time.
pub(crate) fn date_folder(path: &str, time: SystemTime) -> io::Result<()> {
    if permissions::may_write(path) { fs::File::open(path)?.set_modified(time) } else { Ok(()) }
}

pub(crate) fn mode(path: &str) -> u32 {
    permissions::mode(path).unwrap_or(0)
}

pub(crate) fn set_mode(path: &str, mode: u32) -> io::Result<()> {
    if permissions::set_mode(path, mode) { Ok(()) } else { Err(io::Error::other("Operation not permitted")) }
}

/// The permissions for a copy of `path`, so that a private file stays private.
pub(crate) fn mode_for_copy(path: &str) -> u32 {
    // What is copied from a read-only place is meant to be worked on.
    (mode(path) | 0o200) & 0o777
}

/// Type and permissions as `ls -l` shows them.
pub(crate) fn describe_mode(path: &str, metadata: &Metadata) -> String {
    let mode = if metadata.is_symlink() { 0o777 } else { mode(path) };
    let kind = if metadata.is_dir() {
        'd'
    } else if metadata.is_symlink() {
        'l'
    } else {
        '-'
    };
    format!("{kind}{}", super::modes::letters(mode))
}

pub(crate) fn random_name(length: usize) -> String {
    const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    (0..length).map(|_| char::from(LETTERS[random() as usize % LETTERS.len()])).collect()
}

pub(crate) fn random() -> u32 {
    getrandom::u32().expect("the host provides random numbers")
}
