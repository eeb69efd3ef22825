//! What the shim takes from libc, and the functions that it replaces for CPython.

mod clock;
pub(crate) mod descriptors;
#[path = "../../../shell/src/system/empty_path.rs"]
mod empty_path;
mod files;
mod streams;
#[path = "../../../shell/src/system/write.rs"]
mod write;

pub(crate) use files::{absolute, close, open, path_of, set_umask};

use crate::skillcell::skills::process;
use core::alloc::{GlobalAlloc, Layout};
use core::ffi::{c_char, c_int, c_void};

unsafe extern "C" {
    pub(crate) fn start_libraries();
    pub(crate) fn malloc(size: usize) -> *mut u8;
    pub(crate) fn calloc(count: usize, size: usize) -> *mut u8;
    pub(crate) fn realloc(pointer: *mut u8, size: usize) -> *mut u8;
    pub(crate) fn aligned_alloc(alignment: usize, size: usize) -> *mut u8;
    pub(crate) fn free(pointer: *mut u8);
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

#[unsafe(no_mangle)]
unsafe extern "C" fn __wasilibc_find_relpath_alloc(
    path: *const c_char,
    prefix: *mut c_void,
    relative: *mut c_void,
    capacity: *mut usize,
    may_grow: c_int,
) -> c_int {
    // SAFETY: the arguments are the caller's.
    unsafe { empty_path::__wrap___wasilibc_find_relpath_alloc(path, prefix, relative, capacity, may_grow) }
}

#[unsafe(no_mangle)]
extern "C" fn getpid() -> c_int {
    process::identity().0 as c_int
}

/// WASI's own exit reports every failure as 1.
#[unsafe(no_mangle)]
extern "C" fn _exit(code: c_int) {
    process::exit(code);
    core::arch::wasm32::unreachable()
}
