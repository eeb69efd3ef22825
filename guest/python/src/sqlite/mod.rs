//! SQLite's view of the system: a VFS over the host's files and locks.
//!
//! It locks the same bytes as SQLite does on Unix, so it can share a database with the host's programs.

mod disk;
mod file;
mod wal_index;

pub(crate) use file::transactions;

use crate::libc::absolute;
use crate::skillcell::skills::permissions;
use alloc::ffi::CString;
use alloc::format;
use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::{null, null_mut};
use disk::Disk;
use file::{File, Handle};

type Code = c_int;
type Result<T = ()> = core::result::Result<T, Code>;

const OK: Code = 0;
const BUSY: Code = 5;
const READONLY: Code = 8;
const IOERR: Code = 10;
const CANTOPEN: Code = 14;
const IOERR_DELETE: Code = IOERR | 10 << 8;
const IOERR_DELETE_NOENT: Code = IOERR | 23 << 8;

const OPEN_READONLY: c_int = 0x1;
const OPEN_READWRITE: c_int = 0x2;
const OPEN_CREATE: c_int = 0x4;
const OPEN_DELETEONCLOSE: c_int = 0x8;
const OPEN_EXCLUSIVE: c_int = 0x10;
const OPEN_MAIN_DB: c_int = 0x100;
const OPEN_MAIN_JOURNAL: c_int = 0x800;
const OPEN_WAL: c_int = 0x80000;
const ACCESS_EXISTS: c_int = 0;
const ACCESS_READWRITE: c_int = 1;

const MAX_PATH: usize = 4096;
const UNIX_EPOCH_IN_JULIAN_MILLISECONDS: i64 = 210_866_760_000_000;

/// `sqlite3_vfs`, in its second version.
#[repr(C)]
struct Vfs {
    version: c_int,
    size_of_file: c_int,
    max_path: c_int,
    next: *mut Vfs,
    name: *const c_char,
    data: *mut c_void,
    open: unsafe extern "C" fn(*mut Vfs, *const c_char, *mut Handle, c_int, *mut c_int) -> Code,
    delete: unsafe extern "C" fn(*mut Vfs, *const c_char, c_int) -> Code,
    access: unsafe extern "C" fn(*mut Vfs, *const c_char, c_int, *mut c_int) -> Code,
    full_path: unsafe extern "C" fn(*mut Vfs, *const c_char, c_int, *mut c_char) -> Code,
    load_extensions: [usize; 4],
    randomness: unsafe extern "C" fn(*mut Vfs, c_int, *mut u8) -> c_int,
    sleep: extern "C" fn(*mut Vfs, c_int) -> c_int,
    days_now: usize,
    last_error: usize,
    milliseconds_now: unsafe extern "C" fn(*mut Vfs, *mut i64) -> Code,
}

unsafe extern "C" {
    fn sqlite3_vfs_register(vfs: *mut Vfs, is_default: c_int) -> Code;
    fn sqlite3_compileoption_used(option: *const c_char) -> c_int;
    fn getentropy(buffer: *mut u8, length: usize) -> c_int;
    fn gettimeofday(time: *mut [i64; 2], zone: *const c_void) -> c_int;
    fn readlink(path: *const c_char, buffer: *mut u8, length: usize) -> isize;
    fn realpath(path: *const c_char, resolved: *mut c_char) -> *mut c_char;
    fn unlink(path: *const c_char) -> c_int;
}

/// SQLite calls it as it starts. `host/build` has taken its own out.
#[unsafe(no_mangle)]
extern "C" fn sqlite3_os_init() -> Code {
    static mut VFS: Vfs = Vfs {
        version: 2,
        size_of_file: size_of::<Handle>() as c_int,
        max_path: MAX_PATH as c_int,
        next: null_mut(),
        name: c"unix".as_ptr(),
        data: null_mut(),
        open,
        delete,
        access,
        full_path,
        load_extensions: [0; 4],
        randomness,
        sleep,
        days_now: 0,
        last_error: 0,
        milliseconds_now,
    };
    // SAFETY: only SQLite uses the structure from now on.
    unsafe { sqlite3_vfs_register(&raw mut VFS, 1) }
}

#[unsafe(no_mangle)]
extern "C" fn sqlite3_os_end() -> Code {
    OK
}

fn code_of(result: Result) -> Code {
    result.err().unwrap_or(OK)
}

/// `None` if there is no such file.
fn mode_of(path: &CStr) -> Option<u32> {
    permissions::mode(&path.to_string_lossy())
}

fn is_writable(path: &CStr) -> bool {
    mode_of(path).is_some_and(|mode| mode & 0o222 != 0) && permissions::may_write(&path.to_string_lossy())
}

fn temporary_name() -> CString {
    let mut random = [0; 8];
    // SAFETY: the buffer has that length.
    unsafe { getentropy(random.as_mut_ptr(), random.len()) };
    CString::new(format!("/tmp/tmp-sqlite-{:x}", u64::from_ne_bytes(random))).unwrap_or_default()
}

/// The database that a journal or a log belongs to, whose permissions it takes.
fn database_of(path: &CStr, flags: c_int) -> Option<CString> {
    let dash = path.to_bytes().iter().rposition(|byte| *byte == b'-');
    CString::new(&path.to_bytes()[..dash.filter(|_| flags & (OPEN_WAL | OPEN_MAIN_JOURNAL) != 0)?]).ok()
}

fn open_file(path: CString, flags: c_int) -> Result<File> {
    let database = database_of(&path, flags);
    let exists = mode_of(&path).is_some();
    // Not trying to write spares the run a denial for something that the script may never do.
    let may_write = database.as_deref().is_none_or(is_writable) && (!exists || is_writable(&path));
    if flags & OPEN_WAL != 0 && !exists && !may_write {
        return Ok(File::new(path, None));
    }
    let disk = if flags & OPEN_READWRITE != 0 && (may_write || flags & (OPEN_MAIN_DB | OPEN_WAL) == 0) {
        let usual = if flags & OPEN_DELETEONCLOSE != 0 { 0o600 } else { 0o644 };
        let mode = database.as_deref().and_then(mode_of).unwrap_or(usual);
        Disk::to_write(&path, (flags & OPEN_CREATE != 0).then_some(mode), flags & OPEN_EXCLUSIVE != 0)
    } else {
        Disk::to_read(&path)
    };
    let disk = disk.ok_or(CANTOPEN)?;
    if flags & OPEN_DELETEONCLOSE != 0 {
        // SAFETY: the path ends in NUL.
        unsafe { unlink(path.as_ptr()) };
    }
    // SAFETY: the option's name ends in NUL.
    if flags & OPEN_MAIN_DB != 0 && unsafe { sqlite3_compileoption_used(c"OMIT_WAL".as_ptr()) } != 0 {
        refuse_wal(&disk)?;
    }
    Ok(File::new(path, Some(disk)))
}

/// An SQLite without WAL would say only that the file is not a database.
fn refuse_wal(disk: &Disk) -> Result {
    const ADVICE: &str = "sqlite3: this database is in WAL mode, and this skillcell was built without a C compiler, \
        so its SQLite has none; use a released build, or --native\n";
    let mut header = [0; 20];
    disk.read(0, &mut header)?;
    if header.starts_with(b"SQLite format 3") && header[19] == 2 {
        let _ = crate::skillcell::skills::descriptors::write(2, ADVICE.as_bytes());
        return Err(CANTOPEN);
    }
    Ok(())
}

unsafe extern "C" fn open(
    _: *mut Vfs,
    name: *const c_char,
    handle: *mut Handle,
    flags: c_int,
    granted: *mut c_int,
) -> Code {
    // SAFETY: SQLite passes room for a handle, and a name and a place for flags unless they are null.
    unsafe {
        let path = if name.is_null() { temporary_name() } else { CStr::from_ptr(name).into() };
        handle.write(Handle::CLOSED);
        code_of(open_file(path, flags).map(|file| {
            if let Some(granted) = granted.as_mut() {
                let read_only = flags & !(OPEN_READWRITE | OPEN_CREATE) | OPEN_READONLY;
                *granted = if file.is_writable() { flags } else { read_only };
            }
            handle.write(Handle::of(file));
        }))
    }
}

unsafe extern "C" fn delete(_: *mut Vfs, path: *const c_char, _sync_folder: c_int) -> Code {
    // SAFETY: SQLite passes a path that ends in NUL.
    unsafe {
        match mode_of(CStr::from_ptr(path)) {
            None => IOERR_DELETE_NOENT,
            Some(_) if unlink(path) == 0 => OK,
            Some(_) => IOERR_DELETE,
        }
    }
}

unsafe extern "C" fn access(_: *mut Vfs, path: *const c_char, question: c_int, answer: *mut c_int) -> Code {
    // SAFETY: SQLite passes a path that ends in NUL, and a place for the answer.
    unsafe {
        let path = CStr::from_ptr(path);
        *answer = c_int::from(match question {
            ACCESS_EXISTS => mode_of(path).is_some() && disk::has_content(path),
            ACCESS_READWRITE => is_writable(path),
            _ => mode_of(path).is_some(),
        });
    }
    OK
}

/// A link is followed, so that everyone looks for the journal in the same place.
unsafe extern "C" fn full_path(_: *mut Vfs, name: *const c_char, room: c_int, full: *mut c_char) -> Code {
    // SAFETY: SQLite passes a name that ends in NUL, and `room` bytes, which is more than `realpath` needs.
    unsafe {
        let path = CString::new(absolute(name)).unwrap_or_default();
        if path.count_bytes() >= room as usize {
            return CANTOPEN;
        }
        if mode_of(&path).is_none() || readlink(name, &mut 0, 1) < 0 || realpath(name, full).is_null() {
            full.copy_from_nonoverlapping(path.as_ptr(), path.count_bytes() + 1);
        }
    }
    OK
}

unsafe extern "C" fn randomness(_: *mut Vfs, length: c_int, buffer: *mut u8) -> c_int {
    // SAFETY: SQLite lends that many bytes.
    for piece in unsafe { core::slice::from_raw_parts_mut(buffer, length as usize) }.chunks_mut(256) {
        // SAFETY: the piece has that length.
        unsafe { getentropy(piece.as_mut_ptr(), piece.len()) };
    }
    length
}

/// SQLite sleeps while it waits for a lock, which one of the script's own threads may hold.
extern "C" fn sleep(_: *mut Vfs, microseconds: c_int) -> c_int {
    crate::wait_in_python(c"wait_for_database", (i64::from(microseconds),));
    microseconds
}

unsafe extern "C" fn milliseconds_now(_: *mut Vfs, now: *mut i64) -> Code {
    let mut time = [0; 2];
    // SAFETY: a `timeval` is these two numbers, and SQLite passes a place for the answer.
    unsafe {
        gettimeofday(&mut time, null());
        *now = UNIX_EPOCH_IN_JULIAN_MILLISECONDS + time[0] * 1000 + time[1] / 1000;
    }
    OK
}
