//! Stands between QuickJS and its matcher, by the linker's `--wrap`. It keeps a script's last match for
//! `RegExp.$1` and its kin, which QuickJS lacks, and skips text where nothing can match.

mod scan;

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_void};
use std::ops::Range;

use rquickjs::{Object, Result};

use scan::Opcodes;

use super::functions;

/// Compiled code starts with this many bytes: two of flags first, and the length of the rest last.
const HEADER: usize = 8;
/// An unused bit in the second byte of a compiled expression's flags. It marks those that are not the engine's own.
const FROM_A_SCRIPT: u8 = 0x80;

#[derive(Default)]
struct LastMatch {
    /// The part of the subject that the groups cover, as Latin-1 or else as UTF-16.
    bytes: Vec<u8>,
    is_wide: bool,
    groups: Vec<Range<usize>>,
}

thread_local! {
    static HAS_STARTED: Cell<bool> = const { Cell::new(false) };
    static OPCODES: Cell<Option<Opcodes>> = const { Cell::new(None) };
    static LAST: RefCell<LastMatch> = RefCell::default();
}

unsafe extern "C" {
    fn __real_lre_compile(
        length: *mut c_int,
        error: *mut c_char,
        error_size: c_int,
        source: *const c_char,
        source_length: usize,
        flags: c_int,
        opaque: *mut c_void,
    ) -> *mut u8;
    fn __real_lre_exec(
        captures: *mut [*const u8; 2],
        code: *const u8,
        subject: *const u8,
        start: c_int,
        length: c_int,
        is_wide: c_int,
        opaque: *mut c_void,
    ) -> c_int;
    fn lre_get_capture_count(code: *const u8) -> c_int;
}

pub(super) fn add(native: &Object) -> Result<()> {
    functions! { native:
        "startKeepingMatches" => || HAS_STARTED.set(true),
        "lastMatch" => || LAST.with_borrow(LastMatch::texts),
    }
}

impl LastMatch {
    /// Each group's UTF-16 units.
    fn texts(&self) -> Vec<Vec<u16>> {
        let unit = |bytes: &[u8]| u16::from_le_bytes([bytes[0], bytes.get(1).copied().unwrap_or(0)]);
        let units = |group: &Range<usize>| {
            self.bytes[group.clone()].chunks(1 + usize::from(self.is_wide)).map(unit).collect()
        };
        self.groups.iter().map(units).collect()
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_lre_compile(
    length: *mut c_int,
    error: *mut c_char,
    error_size: c_int,
    source: *const c_char,
    source_length: usize,
    flags: c_int,
    opaque: *mut c_void,
) -> *mut u8 {
    // SAFETY: the arguments are the caller's, and compiled code starts with two bytes of flags.
    unsafe {
        if OPCODES.get().is_none() && !HAS_STARTED.get() {
            let sample = __real_lre_compile(
                length,
                error,
                error_size,
                scan::SAMPLE.as_ptr(),
                scan::SAMPLE.count_bytes(),
                0,
                opaque,
            );
            OPCODES.set(
                (!sample.is_null())
                    .then(|| std::slice::from_raw_parts(sample, *length as usize))
                    .and_then(Opcodes::of_sample),
            );
        }
        let code = __real_lre_compile(length, error, error_size, source, source_length, flags, opaque);
        if !code.is_null() && HAS_STARTED.get() {
            *code.add(1) |= FROM_A_SCRIPT;
        }
        if let Some(opcodes) = OPCODES.get().filter(|_| !code.is_null()) {
            opcodes.anchor(std::slice::from_raw_parts_mut(code, *length as usize));
        }
        code
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_lre_exec(
    captures: *mut [*const u8; 2],
    code: *const u8,
    subject: *const u8,
    start: c_int,
    length: c_int,
    is_wide: c_int,
    opaque: *mut c_void,
) -> c_int {
    // SAFETY: the arguments are the caller's. After a match, each group is two pointers into the subject, or has a null one.
    unsafe {
        let compiled = std::slice::from_raw_parts(
            code,
            HEADER + code.add(HEADER - 4).cast::<u32>().read_unaligned() as usize,
        );
        let (start, units) = (start as usize, length as usize);
        let candidate = match (OPCODES.get(), is_wide) {
            (None, _) => Some(start),
            (Some(opcodes), 0) => {
                opcodes.first_candidate(compiled, std::slice::from_raw_parts(subject, units), start)
            }
            (Some(opcodes), _) => opcodes.first_candidate(
                compiled,
                std::slice::from_raw_parts(subject.cast::<u16>(), units),
                start,
            ),
        };
        let Some(start) = candidate else { return 0 };
        let outcome = __real_lre_exec(captures, code, subject, start as c_int, length, is_wide, opaque);
        if outcome == 1 && *code.add(1) & FROM_A_SCRIPT != 0 {
            let groups = std::slice::from_raw_parts(captures, lre_get_capture_count(code) as usize);
            let is_set = |[start, end]: &&[*const u8; 2]| !start.is_null() && start <= end;
            let [first, last] = groups
                .iter()
                .filter(is_set)
                .fold(groups[0], |all, group| [all[0].min(group[0]), all[1].max(group[1])]);
            let offsets = |group| {
                if is_set(&group) {
                    group[0].addr() - first.addr()..group[1].addr() - first.addr()
                } else {
                    0..0
                }
            };
            LAST.with_borrow_mut(|kept| {
                std::slice::from_raw_parts(first, last.addr() - first.addr()).clone_into(&mut kept.bytes);
                kept.groups.clear();
                kept.groups.extend(groups.iter().map(offsets));
                kept.is_wide = is_wide != 0;
            });
        }
        outcome
    }
}
