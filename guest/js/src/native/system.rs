//! Standard streams, clocks and random numbers.

use std::cell::RefCell;
use std::ffi::c_char;
use std::io::{self, Write};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rquickjs::{Object, Result};
use wasip2::clocks::monotonic_clock;
use wasip2::io::streams::InputStream;

use super::files::Io;
use super::{Bytes, functions};
use crate::host::process;

thread_local! {
    static INPUT: InputStream = wasip2::cli::stdin::get_stdin();
    static LOCAL_ZONE: RefCell<TimeZone> = const { RefCell::new(TimeZone::UTC) };
}

pub(super) fn add(native: &Object) -> Result<()> {
    functions! { native:
        "writeOutput" => |descriptor: u32, Bytes(bytes): Bytes| Io(match descriptor {
            1 => io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush()),
            _ => io::stderr().write_all(&bytes),
        }),
        "readInput" => read_input,
        "now" => || monotonic_clock::now() as f64 / 1e6,
        "sleep" => |milliseconds: f64| monotonic_clock::subscribe_duration((milliseconds * 1e6) as u64).block(),
        "random" => |length: u32| Bytes(wasip2::random::random::get_random_bytes(length.into())),
        "exit" => process::exit,
        "zoneOffset" => |name: String, milliseconds: f64| zone(&name).map(|zone| offset(&zone, (milliseconds / 1000.0) as i64)),
        "setZone" => |name: String| LOCAL_ZONE.set(zone(&name).unwrap_or(TimeZone::UTC)),
    }
}

/// Some input, which is empty at the end; nothing if none came within `milliseconds`.
fn read_input(length: u32, milliseconds: Option<f64>) -> Option<Bytes> {
    INPUT.with(|input| {
        if let Some(milliseconds) = milliseconds {
            let (ready, timer) =
                (input.subscribe(), monotonic_clock::subscribe_duration((milliseconds * 1e6) as u64));
            wasip2::io::poll::poll(&[&ready, &timer]).contains(&0).then_some(())?;
        }
        Some(Bytes(input.blocking_read(length.into()).unwrap_or_default()))
    })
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
