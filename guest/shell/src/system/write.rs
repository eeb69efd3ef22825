//! libc's `write`, with the true cause of a failure. The three engines share this file.
//!
//! wasi-libc calls every failed write EIO. The host keeps the cause for the file's next sync, as
//! Linux does, so a full disk can still be told from a broken one.

use core::ffi::c_int;

const EIO: c_int = 29;

unsafe extern "C" {
    fn __real_write(descriptor: c_int, bytes: *const u8, length: usize) -> isize;
    fn fdatasync(descriptor: c_int) -> c_int;
    fn __errno_location() -> *mut c_int;
}

/// The linker's `--wrap=write` sends every call of `write` here.
#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn __wrap_write(descriptor: c_int, bytes: *const u8, length: usize) -> isize {
    // SAFETY: the arguments are the caller's, and `errno` is always there.
    unsafe {
        let written = __real_write(descriptor, bytes, length);
        // The standard streams cannot be synced.
        if written < 0 && *__errno_location() == EIO && descriptor > 2 {
            fdatasync(descriptor);
        }
        written
    }
}
