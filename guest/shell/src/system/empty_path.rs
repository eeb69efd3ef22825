//! Makes the empty path name nothing, as on Linux. The three engines share this file.
//!
//! wasi-libc takes it for the working folder, so a test of an unset variable's path would succeed.

use core::ffi::{c_char, c_int, c_void};

const ENOENT: c_int = 44;

unsafe extern "C" {
    fn __real___wasilibc_find_relpath_alloc(
        path: *const c_char,
        prefix: *mut c_void,
        relative: *mut c_void,
        capacity: *mut usize,
        may_grow: c_int,
    ) -> c_int;
    fn __errno_location() -> *mut c_int;
}

/// Every function of libc that takes a path looks it up first, and the linker's `--wrap` sends that here.
#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn __wrap___wasilibc_find_relpath_alloc(
    path: *const c_char,
    prefix: *mut c_void,
    relative: *mut c_void,
    capacity: *mut usize,
    may_grow: c_int,
) -> c_int {
    // SAFETY: the arguments are the caller's, and `errno` is always there.
    unsafe {
        if *path == 0 {
            *__errno_location() = ENOENT;
            return -1;
        }
        __real___wasilibc_find_relpath_alloc(path, prefix, relative, capacity, may_grow)
    }
}
