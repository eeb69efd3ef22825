//! Local time.

use alloc::ffi::CString;
use alloc::string::String;
use core::ffi::{c_char, c_int};
use core::ptr::null_mut;

unsafe extern "C" {
    fn gmtime_r(time: *const i64, result: *mut BrokenDownTime) -> *mut BrokenDownTime;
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
    // SAFETY: the caller passes valid pointers. `ZONE` lives until the
    // next call, by when CPython has copied it.
    unsafe {
        if !crate::has_started() {
            return gmtime_r(time, result);
        }
        let zone: (i32, i32, String) =
            crate::with_interpreter(|| crate::call(c"zone_at", (*time,)).unwrap_or_default());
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
