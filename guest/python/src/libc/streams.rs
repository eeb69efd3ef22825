//! C's `FILE` over a descriptor that the host keeps, as numpy makes to load and save arrays.
//!
//! libc's own would read and write past our replacements, at another position.

use super::descriptors;
use core::ffi::{c_char, c_int, c_void};

/// libc's `cookie_io_functions_t`. Our cookie is the descriptor.
#[repr(C)]
struct Functions {
    read: unsafe extern "C" fn(c_int, *mut u8, usize) -> isize,
    write: unsafe extern "C" fn(c_int, *const u8, usize) -> isize,
    seek: extern "C" fn(c_int, &mut i64, c_int) -> c_int,
    close: unsafe extern "C" fn(c_int) -> c_int,
}

unsafe extern "C" {
    fn __real_fdopen(descriptor: c_int, mode: *const c_char) -> *mut c_void;
    fn fopencookie(cookie: c_int, mode: *const c_char, functions: Functions) -> *mut c_void;
}

extern "C" fn seek(descriptor: c_int, offset: &mut i64, whence: c_int) -> c_int {
    *offset = descriptors::lseek(descriptor, *offset, whence);
    if *offset < 0 { -1 } else { 0 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fdopen(descriptor: c_int, mode: *const c_char) -> *mut c_void {
    let functions =
        Functions { read: descriptors::read, write: super::files::write, seek, close: super::close };
    // SAFETY: the arguments are the caller's.
    unsafe {
        match descriptors::shared(descriptor) {
            Some(_) => fopencookie(descriptor, mode, functions),
            None => __real_fdopen(descriptor, mode),
        }
    }
}
