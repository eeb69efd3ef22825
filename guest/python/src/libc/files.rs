//! File functions, where wasi-libc's differ from POSIX in ways that scripts would notice.

use super::descriptors::{self, Shared};
use super::write::__wrap_write;
use crate::conventions::descriptor_named;
use crate::skillcell::skills::descriptors::{Kind, describe};
use crate::skillcell::skills::permissions;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::{CStr, c_char, c_int};

const O_APPEND: c_int = 1;
const O_CREAT: c_int = 1 << 12;
const O_RDONLY: c_int = 1 << 26;
const SEEK_END: c_int = 2;
const S_IFIFO: u32 = 0o010_000;
/// What `os.getuid` says.
const USER_ID: u32 = 1000;

unsafe extern "C" {
    fn __real_open(path: *const c_char, flags: c_int, mode: *const u32) -> c_int;
    fn __real_close(descriptor: c_int) -> c_int;
    fn __real_mkdir(path: *const c_char, mode: u32) -> c_int;
    fn __real_stat(path: *const c_char, status: *mut FileStatus) -> c_int;
    fn __real_lstat(path: *const c_char, status: *mut FileStatus) -> c_int;
    pub(super) fn __real_fstat(descriptor: c_int, status: *mut FileStatus) -> c_int;
    fn __real_lseek(descriptor: c_int, offset: i64, from: c_int) -> i64;
    static __wasilibc_cwd: *const c_char;
}

/// The start of wasi-libc's `struct stat`.
#[repr(C)]
pub(super) struct FileStatus {
    device_inode_and_links: [u64; 3],
    mode: u32,
    user_and_group: [u32; 2],
}

pub(super) struct Record {
    pub path: Option<String>,
    /// It is open to read and to append, and we do the appending.
    pub appends: bool,
    pub shared: Option<Rc<Shared>>,
    /// Whether libc's slot of this number is ours to close. It keeps a few for itself.
    pub has_slot: bool,
}

impl Record {
    pub(super) fn of(shared: Rc<Shared>, has_slot: bool) -> Self {
        Self { path: None, appends: false, shared: Some(shared), has_slot }
    }
}

pub(super) fn with_record<T>(descriptor: c_int, act: impl FnOnce(&mut Option<Record>) -> T) -> T {
    static mut RECORDS: Vec<Option<Record>> = Vec::new();
    let records = &raw mut RECORDS;
    // SAFETY: there is one thread, and no caller's `act` comes back here.
    let records = unsafe { &mut *records };
    match usize::try_from(descriptor) {
        Ok(index @ ..4096) => {
            records.resize_with(records.len().max(index + 1), || None);
            act(&mut records[index])
        }
        _ => act(&mut None),
    }
}

/// Returns the mask that was in force.
pub(crate) fn set_umask(mask: u32) -> u32 {
    let old = permissions::umask();
    permissions::set_umask(mask);
    old
}

/// The path by which a descriptor was opened.
pub(crate) fn path_of(descriptor: c_int) -> Option<String> {
    with_record(descriptor, |file| file.as_ref()?.path.clone())
}

pub(crate) unsafe fn absolute(path: *const c_char) -> String {
    // SAFETY: both end in NUL.
    let (folder, path) =
        unsafe { (CStr::from_ptr(__wasilibc_cwd).to_string_lossy(), CStr::from_ptr(path).to_string_lossy()) };
    if path.starts_with('/') { path.into() } else { [folder, path].join("/") }
}

/// `mode` is how C passes the optional argument.
#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn open(name: *const c_char, flags: c_int, mode: *const u32) -> c_int {
    // wasi-libc moves to the end of an appending file whenever it is asked for the position, so
    // nothing could be read back.
    let appends = flags & (O_APPEND | O_RDONLY) == O_APPEND | O_RDONLY;
    // SAFETY: the arguments are the caller's, and O_CREAT comes with a mode.
    unsafe {
        let path = absolute(name);
        if let Some(named) = descriptor_named(&path) {
            return descriptors::duplicate(named as c_int, None).unwrap_or_else(descriptors::fail);
        }
        let is_special = flags & O_CREAT != 0
            && *mode & !permissions::umask() != 0o644
            && permissions::mode(&path).is_none();
        let descriptor = __real_open(name, if appends { flags & !O_APPEND } else { flags }, mode);
        if is_special && descriptor >= 0 {
            permissions::set_mode(&path, *mode & !permissions::umask());
        }
        with_record(descriptor, |file| {
            *file = Some(Record { path: Some(path), appends, shared: None, has_slot: true })
        });
        descriptor
    }
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn close(descriptor: c_int) -> c_int {
    if with_record(descriptor, Option::take).is_some_and(|record| !record.has_slot) {
        return 0;
    }
    // SAFETY: it takes no pointer.
    unsafe { __real_close(descriptor) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mkdir(path: *const c_char, mode: u32) -> c_int {
    // SAFETY: the arguments are the caller's.
    unsafe {
        let result = __real_mkdir(path, mode);
        if result == 0 && mode & !permissions::umask() != 0o755 {
            permissions::set_mode(&absolute(path), mode & !permissions::umask());
        }
        result
    }
}

/// Writes everything, as a blocking POSIX write does. Python's raw files count on that.
#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn write(descriptor: c_int, bytes: *const u8, length: usize) -> isize {
    if let Some(shared) = descriptors::shared(descriptor) {
        // SAFETY: the caller lends `length` bytes.
        return descriptors::write(&shared, unsafe { core::slice::from_raw_parts(bytes, length) });
    }
    if with_record(descriptor, |file| file.as_ref().is_some_and(|file| file.appends)) {
        // SAFETY: it takes no pointer.
        unsafe { __real_lseek(descriptor, 0, SEEK_END) };
    }
    let mut done = 0;
    loop {
        // SAFETY: the caller lends `length` bytes, and `done` is at most that.
        let written = unsafe { __wrap_write(descriptor, bytes.add(done), length - done) };
        if written <= 0 {
            return if done == 0 { written } else { done as isize };
        }
        done += written as usize;
        if done == length {
            return done as isize;
        }
    }
}

/// WASI has no permission bits, and scripts copy them into new files and archives.
unsafe fn complete(result: c_int, status: *mut FileStatus) -> c_int {
    if result == 0 {
        // SAFETY: the call that succeeded has filled it in.
        let status = unsafe { &mut *status };
        status.mode = status.mode & !0o777 | permissions::last_examined().mode;
        status.user_and_group = [USER_ID; 2];
    }
    result
}

#[unsafe(no_mangle)]
unsafe extern "C" fn stat(path: *const c_char, status: *mut FileStatus) -> c_int {
    // SAFETY: the arguments are the caller's.
    unsafe {
        match CStr::from_ptr(path).to_str().ok().and_then(descriptor_named) {
            Some(named) => fstat(named as c_int, status),
            None => complete(__real_stat(path, status), status),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lstat(path: *const c_char, status: *mut FileStatus) -> c_int {
    // SAFETY: the arguments are the caller's.
    unsafe { complete(__real_lstat(path, status), status) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fstat(descriptor: c_int, status: *mut FileStatus) -> c_int {
    let number = descriptors::shared(descriptor).map(|shared| shared.number);
    // SAFETY: the arguments are the caller's, and our path ends in NUL.
    unsafe {
        let result = match number {
            Some(number) => __real_stat(alloc::format!("/dev/fd/{number}\0").as_ptr().cast(), status),
            None => __real_fstat(descriptor, status),
        };
        if result == 0 && number.and_then(describe).is_some_and(|found| found.kind == Kind::Pipe) {
            (*status).mode = S_IFIFO;
        }
        complete(result, status)
    }
}
