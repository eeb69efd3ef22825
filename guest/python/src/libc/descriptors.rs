//! The descriptors that the host keeps in place of libc: pipes, those that were inherited, and
//! files that have been locked, duplicated or given to a child.

use super::files::{__real_fstat, Record, with_record};
use crate::skillcell::skills::descriptors::{self as host, IoError, Kind, Whence};
use alloc::ffi::CString;
use alloc::format;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::Cell;
use core::ffi::{c_char, c_int};
use core::ptr::null;

/// WASI's numbers.
const EINTR: c_int = 27;
const F_GETFD: c_int = 1;
const F_GETFL: c_int = 3;
const O_APPEND: c_int = 1;
const O_RDONLY: c_int = 1 << 26;
const SEEK_CUR: c_int = 1;
const MAX_DESCRIPTOR: c_int = 4095;
/// How much is written to a pipe before waiting for its reader.
const PIECE: usize = 64 << 10;

unsafe extern "C" {
    fn __real_open(path: *const c_char, flags: c_int, mode: *const u32) -> c_int;
    fn __real_close(descriptor: c_int) -> c_int;
    fn __real_read(descriptor: c_int, bytes: *mut u8, length: usize) -> isize;
    fn __real_lseek(descriptor: c_int, offset: i64, whence: c_int) -> i64;
    fn __wasilibc_fd_renumber(from: c_int, to: c_int) -> c_int;
    fn __errno_location() -> *mut c_int;
    fn fcntl(descriptor: c_int, command: c_int, ...) -> c_int;
}

/// What a descriptor and its duplicates have in common.
pub(crate) struct Shared {
    pub number: u32,
    pub is_blocking: Cell<bool>,
    /// No read goes past a line's end, so that nothing waits unseen in Python's buffers.
    pub reads_by_line: Cell<bool>,
    was_full: Cell<bool>,
}

impl Shared {
    fn new(number: u32) -> Rc<Self> {
        Rc::new(Self {
            number,
            is_blocking: true.into(),
            reads_by_line: false.into(),
            was_full: false.into(),
        })
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        host::close(self.number);
    }
}

fn set_errno(number: c_int) {
    // SAFETY: it is always there.
    unsafe { *__errno_location() = number };
}

/// Sets `errno`, and gives what C returns for a failure.
pub(crate) fn fail(error: IoError) -> c_int {
    set_errno(match error {
        IoError::WouldBlock => 6,
        IoError::BadDescriptor => 8,
        IoError::Invalid => 28,
        IoError::Other => 29,
        IoError::TooMany => 33,
        IoError::NoSpace => 51,
        IoError::BrokenPipe => 64,
        IoError::NotSeekable => 70,
    });
    -1
}

pub(crate) fn shared(descriptor: c_int) -> Option<Rc<Shared>> {
    with_record(descriptor, |record| record.as_ref()?.shared.clone())
}

pub(crate) fn inherit() {
    for number in host::all().into_iter().filter(|number| *number <= MAX_DESCRIPTOR as u32) {
        let descriptor = number as c_int;
        let has_slot = descriptor > 2 && claim(descriptor);
        with_record(descriptor, |record| *record = Some(Record::of(Shared::new(number), has_slot)));
    }
}

/// Takes a slot in libc's table, where it does no harm for libc to be asked about it.
fn placeholder(number: Option<u32>) -> Result<c_int, IoError> {
    let path = number
        .map_or(c"/dev/null".into(), |number| CString::new(format!("/dev/fd/{number}")).unwrap_or_default());
    // SAFETY: the path ends in NUL, and no mode is read.
    match unsafe { __real_open(path.as_ptr(), O_RDONLY, null()) } {
        slot @ 0..=MAX_DESCRIPTOR => Ok(slot),
        _ => Err(IoError::TooMany),
    }
}

/// Keeps libc from giving this number out. False if libc is using it itself.
fn claim(descriptor: c_int) -> bool {
    let mut others = Vec::new();
    // SAFETY: neither takes a pointer.
    unsafe {
        // The first of these also has libc take the slot for its root folder.
        others.extend(placeholder(None));
        let is_free = others == [descriptor] || fcntl(descriptor, F_GETFD) < 0;
        while is_free
            && others.last().is_some_and(|last| *last != descriptor)
            && let Ok(slot) = placeholder(None)
        {
            others.push(slot);
        }
        let is_claimed = others.pop_if(|last| *last == descriptor).is_some();
        for slot in others {
            __real_close(slot);
        }
        is_claimed
    }
}

/// From now on the host keeps this descriptor's position.
pub(crate) fn share(descriptor: c_int) -> Result<Rc<Shared>, IoError> {
    if let Some(shared) = shared(descriptor) {
        return Ok(shared);
    }
    // SAFETY: the buffer is larger than a `struct stat`.
    let (position, flags) = unsafe {
        let found = (__real_lseek(descriptor, 0, SEEK_CUR), fcntl(descriptor, F_GETFL));
        // This tells the host which file is meant.
        if __real_fstat(descriptor, [0_u64; 32].as_mut_ptr().cast()) != 0 {
            return Err(IoError::BadDescriptor);
        }
        found
    };
    with_record(descriptor, |record| {
        let appends = flags & O_APPEND != 0 || record.as_ref().is_some_and(|record| record.appends);
        let shared = Shared::new(host::share_file(position.max(0) as u64, appends)?);
        record.get_or_insert_with(|| Record::of(shared.clone(), true)).shared = Some(shared.clone());
        Ok(shared)
    })
}

pub(crate) fn pipe() -> Result<(c_int, c_int), IoError> {
    let ends = <[u32; 2]>::from(host::pipe(true)?).map(Shared::new);
    let slots = [placeholder(None)?, placeholder(None)?];
    for (slot, end) in slots.into_iter().zip(ends) {
        with_record(slot, |record| *record = Some(Record::of(end, true)));
    }
    Ok(slots.into())
}

/// `dup`, or with a `target`, `dup2`.
pub(crate) fn duplicate(descriptor: c_int, target: Option<c_int>) -> Result<c_int, IoError> {
    let shared = share(descriptor)?;
    if target.is_some_and(|target| !(0..=MAX_DESCRIPTOR).contains(&target)) {
        return Err(IoError::BadDescriptor);
    }
    let owns_target = target.is_some_and(|target| {
        with_record(target, |record| record.as_ref().map(|record| record.has_slot))
            .unwrap_or_else(|| claim(target))
    });
    // Through this name, libc's other functions reach the same file.
    let is_file = host::describe(shared.number).is_some_and(|found| found.kind == Kind::File);
    let slot = placeholder(is_file.then_some(shared.number))?;
    // SAFETY: neither takes a pointer.
    unsafe {
        match target {
            Some(target) if owns_target => __wasilibc_fd_renumber(slot, target),
            Some(_) => __real_close(slot),
            None => 0,
        }
    };
    let copy =
        Record { path: super::path_of(descriptor), ..Record::of(shared, owns_target || target.is_none()) };
    with_record(target.unwrap_or(slot), |record| *record = Some(copy));
    Ok(target.unwrap_or(slot))
}

/// For compiled packages. CPython's own `os` goes without.
#[unsafe(no_mangle)]
extern "C" fn dup(descriptor: c_int) -> c_int {
    duplicate(descriptor, None).unwrap_or_else(fail)
}

fn wait_for(kind: &str, number: u32) -> bool {
    let is_over = crate::wait_in_python(c"wait_for", (String::from(kind), i64::from(number)));
    set_errno(EINTR);
    is_over
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn read(descriptor: c_int, buffer: *mut u8, length: usize) -> isize {
    // SAFETY: the arguments are the caller's.
    let Some(shared) = shared(descriptor) else { return unsafe { __real_read(descriptor, buffer, length) } };
    let mut bytes = loop {
        match host::read(shared.number, length as u32) {
            Ok(bytes) => break bytes,
            Err(IoError::WouldBlock) if shared.is_blocking.get() => {
                if !wait_for("readable", shared.number) {
                    return -1;
                }
            }
            Err(error) => return fail(error) as isize,
        }
    };
    if shared.reads_by_line.get()
        && let Some(end) = bytes.iter().position(|byte| *byte == b'\n').filter(|end| end + 1 < bytes.len())
        && host::unread(shared.number, &bytes[end + 1..]).is_ok()
    {
        bytes.truncate(end + 1);
    }
    // SAFETY: the caller lends `length` bytes, and the host gives no more than that.
    unsafe { buffer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    bytes.len() as isize
}

pub(super) fn write(shared: &Shared, bytes: &[u8]) -> isize {
    let mut done = 0;
    for piece in bytes.chunks(PIECE) {
        if shared.was_full.get() {
            // Writing nothing tells whether there is room now.
            let is_refused =
                !shared.is_blocking.get() && matches!(host::write(shared.number, &[]), Ok(false));
            if is_refused {
                return if done == 0 { fail(IoError::WouldBlock) as isize } else { done };
            }
            if shared.is_blocking.get() && !wait_for("writable", shared.number) {
                return -1;
            }
        }
        match host::write(shared.number, piece) {
            Ok(has_room) => shared.was_full.set(!has_room),
            // Python's unbuffered streams would take a short count for success.
            Err(error) => return fail(error) as isize,
        }
        done += piece.len() as isize;
    }
    done
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn lseek(descriptor: c_int, offset: i64, whence: c_int) -> i64 {
    // SAFETY: it takes no pointer.
    let Some(shared) = shared(descriptor) else { return unsafe { __real_lseek(descriptor, offset, whence) } };
    let whence = [Whence::Start, Whence::Current, Whence::End].get(whence as usize).ok_or(IoError::Invalid);
    let position = whence.and_then(|whence| host::seek(shared.number, offset, *whence));
    position.map_or_else(|error| fail(error).into(), |position| position as i64)
}

/// What libc's header makes of `lseek(descriptor, 0, SEEK_CUR)`.
#[unsafe(no_mangle)]
extern "C" fn __wasilibc_tell(descriptor: c_int) -> i64 {
    lseek(descriptor, 0, SEEK_CUR)
}
