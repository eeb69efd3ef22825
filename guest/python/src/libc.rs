//! What the shim takes from libc, and the functions that it replaces for CPython.

use crate::skillcell::skills::{permissions, process};
use alloc::ffi::CString;
use alloc::string::String;
use core::alloc::{GlobalAlloc, Layout};
use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::null_mut;

unsafe extern "C" {
    pub(crate) fn start_libraries();
    pub(crate) fn malloc(size: usize) -> *mut u8;
    pub(crate) fn calloc(count: usize, size: usize) -> *mut u8;
    pub(crate) fn realloc(pointer: *mut u8, size: usize) -> *mut u8;
    pub(crate) fn aligned_alloc(alignment: usize, size: usize) -> *mut u8;
    pub(crate) fn free(pointer: *mut u8);
    fn gmtime_r(time: *const i64, result: *mut BrokenDownTime) -> *mut BrokenDownTime;
    fn __real_write(descriptor: c_int, bytes: *const u8, length: usize) -> isize;
    fn __real_stat(path: *const c_char, status: *mut FileStatus) -> c_int;
    fn __real_lstat(path: *const c_char, status: *mut FileStatus) -> c_int;
    fn __real_fstat(descriptor: c_int, status: *mut FileStatus) -> c_int;
    static __wasilibc_cwd: *const c_char;
    fn __wasilibc_reset_preopens();
    fn __wasilibc_deinitialize_environ();
}

/// Drops the handles that libc holds, which mean nothing to the instances made from a snapshot.
pub(crate) fn forget_host() {
    // SAFETY: libc fills both in again on their next use.
    unsafe {
        __wasilibc_reset_preopens();
        __wasilibc_deinitialize_environ();
    }
}

/// Shares libc's heap, because the canonical ABI's buffers are allocated there.
struct Malloc;

#[global_allocator]
static ALLOCATOR: Malloc = Malloc;

// SAFETY: malloc aligns to 16 bytes, more than any type in the shim needs.
unsafe impl GlobalAlloc for Malloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: any size may be asked for.
        unsafe { malloc(layout.size()) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, _: Layout) {
        // SAFETY: the caller passes what `alloc` returned.
        unsafe { free(pointer) }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    core::arch::wasm32::unreachable()
}

/// Writes everything, as a blocking POSIX write does. Python's raw files count on that.
#[unsafe(no_mangle)]
unsafe extern "C" fn write(descriptor: c_int, bytes: *const u8, length: usize) -> isize {
    let mut done = 0;
    loop {
        // SAFETY: the caller lends `length` bytes, and `done` is at most that.
        let written = unsafe { __real_write(descriptor, bytes.add(done), length - done) };
        if written <= 0 {
            return if done == 0 { written } else { done as isize };
        }
        done += written as usize;
        if done == length {
            return done as isize;
        }
    }
}

/// WASI's own exit reports every failure as 1.
#[unsafe(no_mangle)]
extern "C" fn _exit(code: c_int) {
    process::exit(code);
    core::arch::wasm32::unreachable()
}

/// The start of wasi-libc's `struct stat`.
#[repr(C)]
struct FileStatus {
    device_inode_and_links: [u64; 3],
    mode: u32,
}

/// WASI has no permission bits, and scripts copy them into new files and archives.
unsafe fn add_permissions(result: c_int, path: *const c_char, status: *mut FileStatus) -> c_int {
    if result == 0 {
        // SAFETY: the call that succeeded was given the same pointers.
        unsafe {
            let folder = CStr::from_ptr(__wasilibc_cwd).to_string_lossy();
            let mode = (!path.is_null()).then(|| CStr::from_ptr(path).to_string_lossy()).and_then(|path| {
                permissions::mode(&[if path.starts_with('/') { "" } else { &folder }, &path].join("/"))
            });
            (*status).mode = (*status).mode & !0o777 | mode.unwrap_or(0o644);
        }
    }
    result
}

#[unsafe(no_mangle)]
unsafe extern "C" fn stat(path: *const c_char, status: *mut FileStatus) -> c_int {
    // SAFETY: the arguments are passed on as they came.
    unsafe { add_permissions(__real_stat(path, status), path, status) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lstat(path: *const c_char, status: *mut FileStatus) -> c_int {
    // SAFETY: as in `stat`.
    unsafe { add_permissions(__real_lstat(path, status), path, status) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fstat(descriptor: c_int, status: *mut FileStatus) -> c_int {
    // SAFETY: as in `stat`.
    unsafe { add_permissions(__real_fstat(descriptor, status), null_mut(), status) }
}

/// wasi-libc's `struct tm`.
#[repr(C)]
struct BrokenDownTime {
    date_and_time: [c_int; 8],
    is_dst: c_int,
    utc_offset: c_int,
    zone: *const c_char,
    nanoseconds: c_int,
}

/// wasi-libc knows only UTC, so the zone comes from Python's `zoneinfo`.
#[unsafe(no_mangle)]
unsafe extern "C" fn localtime_r(time: *const i64, result: *mut BrokenDownTime) -> *mut BrokenDownTime {
    static mut ZONE: Option<CString> = None;
    // SAFETY: the caller passes valid pointers and holds the interpreter. `ZONE` lives until the
    // next call, by when CPython has copied it.
    unsafe {
        if !crate::has_started() {
            return gmtime_r(time, result);
        }
        let zone: (i32, i32, String) = crate::call(c"zone_at", (*time,)).unwrap_or_default();
        let (utc_offset, is_dst, name) = zone;
        if gmtime_r(&(*time).saturating_add(utc_offset.into()), result).is_null() {
            return null_mut();
        }
        let name = CString::new(name).unwrap_or_default();
        (*result).zone = name.as_ptr();
        (*result).is_dst = is_dst;
        (*result).utc_offset = utc_offset;
        ZONE = Some(name);
        result
    }
}

// There are no native extension modules to load.

#[unsafe(no_mangle)]
extern "C" fn dlopen(_path: *const c_char, _flags: c_int) -> *mut c_void {
    null_mut()
}

#[unsafe(no_mangle)]
extern "C" fn dlsym(_library: *mut c_void, _name: *const c_char) -> *mut c_void {
    null_mut()
}

#[unsafe(no_mangle)]
extern "C" fn dlerror() -> *const c_char {
    c"native extension modules cannot be loaded in WebAssembly".as_ptr()
}
