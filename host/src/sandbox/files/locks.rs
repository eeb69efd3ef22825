//! The kernel's own locks, so that they exclude other runs and host programs.
//!
//! Each belongs to one opening of a file and goes when that is closed, however the run ends. A
//! classic `fcntl` lock would belong to our whole process, so ranges use the kind that does not.

use super::{OpenFile, Result};
use crate::sandbox::bindings::descriptors::{LockMode, Range};
use rustix::fs::FlockOperation;
use rustix::io::Errno;
use std::fs::File;
use std::os::fd::AsRawFd;

impl OpenFile {
    /// Fails with EAGAIN in place of waiting, as `lock_range` does. What is not on the disk never
    /// changes, and needs no lock.
    pub(in crate::sandbox) fn lock_whole(&self, mode: LockMode) -> Result<()> {
        let operation = match mode {
            LockMode::Unlocked => FlockOperation::NonBlockingUnlock,
            LockMode::Shared => FlockOperation::NonBlockingLockShared,
            LockMode::Exclusive => FlockOperation::NonBlockingLockExclusive,
        };
        Ok(self.on_disk().map_or(Ok(()), |file| rustix::fs::flock(file, operation))?)
    }

    pub(in crate::sandbox) fn lock_range(&self, mode: LockMode, range: Range) -> Result<()> {
        self.on_disk().map_or(Ok(()), |file| control(file, libc::F_OFD_SETLK, mode, range).map(drop))
    }

    pub(in crate::sandbox) fn lock_in_the_way(&self, mode: LockMode, range: Range) -> Result<LockMode> {
        self.on_disk().map_or(Ok(LockMode::Unlocked), |file| control(file, libc::F_OFD_GETLK, mode, range))
    }
}

fn control(file: &File, command: libc::c_int, mode: LockMode, range: Range) -> Result<LockMode> {
    let number = |mode| match mode {
        LockMode::Unlocked => libc::F_UNLCK as libc::c_short,
        LockMode::Shared => libc::F_RDLCK as libc::c_short,
        LockMode::Exclusive => libc::F_WRLCK as libc::c_short,
    };
    // SAFETY: it holds only integers. A zero `l_whence` counts from the start of the file.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    lock.l_type = number(mode);
    lock.l_start = range.start.try_into().map_err(|_| Errno::INVAL)?;
    lock.l_len = range.length.try_into().map_err(|_| Errno::INVAL)?;
    // SAFETY: the file is open, and both commands take a pointer to this structure.
    if unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } != 0 {
        let error = std::io::Error::last_os_error();
        return Err(if error.raw_os_error() == Some(libc::EACCES) {
            Errno::AGAIN.into()
        } else {
            error.into()
        });
    }
    let held = [LockMode::Shared, LockMode::Exclusive].into_iter().find(|mode| number(*mode) == lock.l_type);
    Ok(held.unwrap_or(LockMode::Unlocked))
}
