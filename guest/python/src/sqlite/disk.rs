//! An open file, whose failures are SQLite's codes.

use super::{BUSY, Code, IOERR, Result};
use crate::libc::descriptors;
use crate::skillcell::skills::descriptors::{self as host, IoError, LockMode, Range};
use core::ffi::{CStr, c_char, c_int};

const FULL: Code = 13;
const IOERR_READ: Code = IOERR | 1 << 8;
const IOERR_WRITE: Code = IOERR | 3 << 8;
const IOERR_FSYNC: Code = IOERR | 4 << 8;
const IOERR_TRUNCATE: Code = IOERR | 6 << 8;
const IOERR_FSTAT: Code = IOERR | 7 << 8;
const IOERR_LOCK: Code = IOERR | 15 << 8;

/// WASI's numbers.
const O_CREAT: c_int = 1 << 12;
const O_EXCL: c_int = 4 << 12;
const O_RDONLY: c_int = 1 << 26;
const O_RDWR: c_int = O_RDONLY | 1 << 28;
const EDQUOT: c_int = 19;
const ENOSPC: c_int = 51;

unsafe extern "C" {
    fn pread(descriptor: c_int, buffer: *mut u8, length: usize, position: i64) -> isize;
    fn pwrite(descriptor: c_int, bytes: *const u8, length: usize, position: i64) -> isize;
    fn ftruncate(descriptor: c_int, size: i64) -> c_int;
    fn fsync(descriptor: c_int) -> c_int;
    fn __errno_location() -> *mut c_int;
}

pub(super) struct Disk {
    descriptor: c_int,
    /// The host's descriptor for the same opening.
    number: u32,
    pub is_writable: bool,
}

/// SQLite takes an empty journal for none.
pub(super) fn has_content(path: &CStr) -> bool {
    Disk::to_read(path).is_none_or(|disk| disk.size() != Ok(0))
}

fn failure_to_write(otherwise: Code) -> Code {
    // SAFETY: it is always there.
    if matches!(unsafe { *__errno_location() }, ENOSPC | EDQUOT) { FULL } else { otherwise }
}

impl Disk {
    pub(super) fn to_read(path: &CStr) -> Option<Self> {
        Self::open(path.as_ptr(), O_RDONLY, 0)
    }

    /// With a `mode`, a file that is missing is made.
    pub(super) fn to_write(path: &CStr, mode: Option<u32>, must_be_new: bool) -> Option<Self> {
        let creating = mode.map_or(0, |_| if must_be_new { O_CREAT | O_EXCL } else { O_CREAT });
        Self::open(path.as_ptr(), O_RDWR | creating, mode.unwrap_or(0))
    }

    fn open(path: *const c_char, flags: c_int, mode: u32) -> Option<Self> {
        // SAFETY: the path ends in NUL.
        let descriptor = unsafe { crate::libc::open(path, flags, &mode) };
        let mut disk = Self { descriptor, number: 0, is_writable: flags & O_RDWR == O_RDWR };
        disk.number = descriptors::share(descriptor).ok()?.number;
        Some(disk)
    }

    /// Whether the file had that much. The rest of the buffer is cleared.
    pub(super) fn read(&self, mut position: u64, mut buffer: &mut [u8]) -> Result<bool> {
        while !buffer.is_empty() {
            // SAFETY: the buffer has that length.
            let length =
                unsafe { pread(self.descriptor, buffer.as_mut_ptr(), buffer.len(), position as i64) };
            match usize::try_from(length).map_err(|_| IOERR_READ)? {
                0 => break,
                length => (position, buffer) = (position + length as u64, &mut buffer[length..]),
            }
        }
        buffer.fill(0);
        Ok(buffer.is_empty())
    }

    pub(super) fn write(&self, position: u64, bytes: &[u8]) -> Result {
        // SAFETY: there are that many bytes. The host writes them all or fails.
        let written = unsafe { pwrite(self.descriptor, bytes.as_ptr(), bytes.len(), position as i64) };
        if written == bytes.len() as isize { Ok(()) } else { Err(failure_to_write(IOERR_WRITE)) }
    }

    pub(super) fn truncate(&self, size: u64) -> Result {
        // SAFETY: it takes no pointer.
        if unsafe { ftruncate(self.descriptor, size as i64) } == 0 {
            Ok(())
        } else {
            Err(failure_to_write(IOERR_TRUNCATE))
        }
    }

    pub(super) fn sync(&self) -> Result {
        // SAFETY: it takes no pointer.
        if unsafe { fsync(self.descriptor) } == 0 { Ok(()) } else { Err(failure_to_write(IOERR_FSYNC)) }
    }

    pub(super) fn size(&self) -> Result<u64> {
        host::seek(self.number, 0, host::Whence::End).map_err(|_| IOERR_FSTAT)
    }

    pub(super) fn lock(&self, mode: LockMode, range: Range) -> Result {
        host::lock(self.number, mode, Some(range))
            .map_err(|error| if error == IoError::WouldBlock { BUSY } else { IOERR_LOCK })
    }

    /// How someone else has the range locked.
    pub(super) fn holder_of(&self, range: Range) -> Result<LockMode> {
        host::lock_in_the_way(self.number, LockMode::Exclusive, range).map_err(|_| IOERR_LOCK)
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        // SAFETY: it takes no pointer.
        unsafe { crate::libc::close(self.descriptor) };
    }
}
