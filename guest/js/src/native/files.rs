//! Files. Paths are absolute, and a failure is thrown as its code alone, such as `"ENOENT"`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File, FileTimes, FileType, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rquickjs::convert::List;
use rquickjs::{Ctx, IntoJs, Object, Result, Value};

use super::descriptors::Coded;
use super::{Bytes, functions};
use crate::host::{contents, descriptors, permissions};

thread_local!(static OPEN: RefCell<BTreeMap<u32, File>> = const { RefCell::new(BTreeMap::new()) });

// WASI's numbers for the errors to which std gives no kind there.
const BAD_DESCRIPTOR: i32 = 8;
const NOT_EMPTY: i32 = 55;
const CROSS_DEVICE: i32 = 75;

struct Io<T>(io::Result<T>);

impl<'js, T: IntoJs<'js>> IntoJs<'js> for Io<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let error = match self.0 {
            Ok(value) => return value.into_js(ctx),
            Err(error) => error,
        };
        let code = match error.kind() {
            ErrorKind::NotFound => "ENOENT",
            ErrorKind::PermissionDenied => "EACCES",
            ErrorKind::AlreadyExists => "EEXIST",
            ErrorKind::IsADirectory => "EISDIR",
            ErrorKind::NotADirectory => "ENOTDIR",
            ErrorKind::ReadOnlyFilesystem => "EROFS",
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "ENOSPC",
            ErrorKind::BrokenPipe => "EPIPE",
            ErrorKind::InvalidInput => "EINVAL",
            _ => match error.raw_os_error() {
                Some(BAD_DESCRIPTOR) => "EBADF",
                Some(NOT_EMPTY) => "ENOTEMPTY",
                Some(CROSS_DEVICE) => "EXDEV",
                _ => "EIO",
            },
        };
        Err(ctx.throw(code.into_js(ctx)?))
    }
}

pub(super) fn add(native: &Object) -> Result<()> {
    functions! { native:
        "open" => |path: String, flags: String, lowest| Io(open(&path, &flags, lowest)),
        "share" => share,
        "close" => |descriptor: u32| Io(OPEN.with_borrow_mut(|open| open.remove(&descriptor).map(drop).ok_or(io::Error::from_raw_os_error(BAD_DESCRIPTOR)))),
        "read" => |descriptor, length: u32, position| with_file(descriptor, position, |file| {
            let mut bytes = Vec::new();
            file.take(length.into()).read_to_end(&mut bytes).map(|_| Bytes(bytes))
        }),
        "write" => |descriptor, bytes: Bytes, position| with_file(descriptor, position, |file| file.write_all(&bytes.0)),
        "truncate" => |descriptor, length: f64| with_file(descriptor, None, |file| file.set_len(length as u64)),
        "setTimes" => |descriptor, accessed: f64, modified: f64| with_file(descriptor, None, |file| {
            let time = |seconds| UNIX_EPOCH + Duration::try_from_secs_f64(seconds).unwrap_or_default();
            file.set_times(FileTimes::new().set_accessed(time(accessed)).set_modified(time(modified)))
        }),
        "statOpen" => |descriptor| with_file(descriptor, None, |file| file.metadata().map(describe)),
        "stat" => |path: String, follow: bool| Io(if follow { fs::metadata(path) } else { fs::symlink_metadata(path) }.map(describe)),
        "readFile" => |path: String| Io(read(&path).map(Bytes)),
        "readText" => |path: String| Io(read(&path).map(super::text::lossy)),
        "readFolder" => |path: String| Io(read_folder(&path)),
        "readLink" => |path: String| Io(fs::read_link(path).map(|target| target.to_string_lossy().into_owned())),
        "createFolder" => |path: String| Io(fs::create_dir(path)),
        "removeFolder" => |path: String| Io(fs::remove_dir(path)),
        "removeFile" => |path: String| Io(fs::remove_file(path)),
        "rename" => |from: String, to: String| Io(fs::rename(from, to)),
        "umask" => permissions::umask,
        "setUmask" => permissions::set_umask,
        "mode" => |path: String| permissions::mode(&path),
        "setMode" => |path: String, mode| Io(permissions::set_mode(&path, mode).then_some(()).ok_or(ErrorKind::PermissionDenied.into())),
    }
}

fn read(path: &str) -> io::Result<Vec<u8>> {
    contents::read(path).map_or_else(|| fs::read(path), Ok)
}

/// `flags` are Node's, such as `a+` or `wx`, and `c` to create a file without emptying it.
fn open(path: &str, flags: &str, lowest: u32) -> io::Result<u32> {
    let has = |letters: &str| flags.contains(|flag| letters.contains(flag));
    let file = File::options()
        .read(has("r+"))
        .write(has("wa+"))
        .append(has("a"))
        .truncate(has("w"))
        .create(has("wac"))
        .create_new(has("x"))
        .open(path)?;
    Ok(OPEN.with_borrow_mut(|open| {
        let descriptor = open.last_key_value().map_or(lowest, |(last, _)| last + 1);
        open.insert(descriptor, file);
        descriptor
    }))
}

/// The host's descriptor for an open file.
fn share(descriptor: u32, appends: bool) -> Coded<u32> {
    // Asking for its metadata tells the host which file is meant.
    let Io(position) = with_file(descriptor, None, |file| {
        let position = file.stream_position().unwrap_or(0);
        file.metadata().map(|_| position)
    });
    let position = position.map_err(|_| descriptors::IoError::BadDescriptor);
    Coded(position.and_then(|position| descriptors::share_file(position, appends)))
}

/// With a `position`, the file's own is left as it was.
fn with_file<T>(
    descriptor: u32,
    position: Option<f64>,
    action: impl FnOnce(&mut File) -> io::Result<T>,
) -> Io<T> {
    Io(OPEN.with_borrow_mut(|open| {
        let file = open.get_mut(&descriptor).ok_or(io::Error::from_raw_os_error(BAD_DESCRIPTOR))?;
        let Some(position) = position else { return action(file) };
        let own = file.stream_position()?;
        let result = file.seek(SeekFrom::Start(position as u64)).and_then(|_| action(file));
        file.seek(SeekFrom::Start(own)).and(result)
    }))
}

/// The file type bits of a mode.
fn kind(kind: FileType) -> u32 {
    let kinds = [(kind.is_file(), 0o100_000), (kind.is_dir(), 0o040_000), (kind.is_symlink(), 0o120_000)];
    kinds.into_iter().find(|kind| kind.0).map_or(0o020_000, |kind| kind.1)
}

/// Kind, size, the times of last change and access in milliseconds, permissions, inode and links.
fn describe(metadata: Metadata) -> Vec<f64> {
    let milliseconds = |time: io::Result<SystemTime>| {
        time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default().as_secs_f64()
            * 1000.0
    };
    let details = permissions::last_examined();
    vec![
        kind(metadata.file_type()).into(),
        metadata.len() as f64,
        milliseconds(metadata.modified()),
        milliseconds(metadata.accessed()),
        details.mode.into(),
        details.inode as f64,
        details.links as f64,
    ]
}

fn read_folder(path: &str) -> io::Result<Vec<List<(String, u32)>>> {
    let entry = |entry: fs::DirEntry| {
        Ok((entry.file_name().to_string_lossy().into_owned(), kind(entry.file_type()?)))
    };
    let entries =
        fs::read_dir(path)?.map(|item| item.and_then(entry)).collect::<io::Result<BTreeMap<_, _>>>()?;
    Ok(entries.into_iter().map(List).collect())
}
