//! Clocks and random numbers.

use std::cell::RefCell;
use std::ffi::c_char;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rquickjs::{Object, Result};
use wasip2::clocks::monotonic_clock;

use super::{Bytes, functions};
use crate::host::process;

thread_local! {
    static LOCAL_ZONE: RefCell<TimeZone> = const { RefCell::new(TimeZone::UTC) };
}

pub(super) fn add(native: &Object) -> Result<()> {
    functions! { native:
        "now" => || monotonic_clock::now() as f64 / 1e6,
        "random" => |length: u32| Bytes(wasip2::random::random::get_random_bytes(length.into())),
        "memorySize" => || (core::arch::wasm32::memory_size::<0>() as f64) * 65536.0,
        "exit" => process::exit,
        "zoneOffset" => |name: String, milliseconds: f64| zone(&name).map(|zone| offset(&zone, (milliseconds / 1000.0) as i64)),
        "setZone" => |name: String| LOCAL_ZONE.set(zone(&name).unwrap_or(TimeZone::UTC)),
    }
}

fn zone(name: &str) -> Option<TimeZone> {
    TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok()
}

/// Seconds east of UTC.
fn offset(zone: &TimeZone, second: i64) -> i32 {
    Timestamp::from_second(second).map_or(0, |time| zone.to_offset(time).seconds())
}

/// wasi-libc's `struct tm`.
#[repr(C)]
struct BrokenDownTime {
    fields: [i32; 9],
    utc_offset: i32,
    zone: *const c_char,
    nanosecond: i32,
}

/// Replaces wasi-libc's, which knows no zones. QuickJS, its only caller, reads just the offset.
#[unsafe(no_mangle)]
extern "C" fn localtime_r<'a>(
    second: &i64,
    time: &'a mut std::mem::MaybeUninit<BrokenDownTime>,
) -> &'a mut BrokenDownTime {
    let utc_offset = LOCAL_ZONE.with_borrow(|zone| offset(zone, *second));
    time.write(BrokenDownTime { fields: [0; 9], utc_offset, zone: std::ptr::null(), nanosecond: 0 })
}
