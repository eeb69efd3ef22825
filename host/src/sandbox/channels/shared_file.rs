//! An open file whose position the host keeps, so that several programs can take turns with it.

use crate::sandbox::bindings::descriptors::{LockMode, Range, Whence};
use crate::sandbox::files::{OpenFile, Result};
use crate::sandbox::{Budget, Reservation};
use bytes::Bytes;
use rustix::io::Errno;
use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// About what the kernel holds for a range that is locked, or for the two halves of one that is split.
const RANGE_COST: usize = 512;

pub(in crate::sandbox) struct SharedFile {
    pub file: Arc<OpenFile>,
    position: AtomicU64,
    appends: bool,
    /// Every range that was ever locked or unlocked.
    ranges: Mutex<(HashSet<(u64, u64)>, Reservation)>,
}

impl SharedFile {
    pub(in crate::sandbox) fn new(
        file: Arc<OpenFile>,
        position: u64,
        appends: bool,
        budget: &Arc<Budget>,
    ) -> Arc<Self> {
        let ranges = Mutex::new((HashSet::new(), Reservation::new(budget)));
        Arc::new(Self { file, position: position.into(), appends, ranges })
    }

    pub(super) fn peek(&self, length: usize) -> Result<Vec<u8>> {
        self.file.read_at(self.position.load(Relaxed), length)
    }

    pub(super) fn read(&self, length: usize) -> Result<Bytes> {
        let bytes = self.peek(length)?;
        self.position.fetch_add(bytes.len() as u64, Relaxed);
        Ok(bytes.into())
    }

    pub(super) fn step_back(&self, length: usize) -> Result<()> {
        self.seek(-(length as i64), Whence::Current).map(drop)
    }

    pub(super) fn write(&self, bytes: &[u8]) -> Result<()> {
        if self.appends {
            self.file.append(bytes)?;
            return self.seek(0, Whence::End).map(drop);
        }
        self.file.write_at(self.position.load(Relaxed), bytes)?;
        self.position.fetch_add(bytes.len() as u64, Relaxed);
        Ok(())
    }

    pub(super) fn seek(&self, offset: i64, whence: Whence) -> Result<u64> {
        let base = match whence {
            Whence::Start => 0,
            Whence::Current => self.position.load(Relaxed),
            Whence::End => self.file.stat()?.size,
        };
        let position = base.checked_add_signed(offset).filter(|position| i64::try_from(*position).is_ok());
        self.position.store(position.ok_or(Errno::INVAL)?, Relaxed);
        Ok(self.position.load(Relaxed))
    }

    pub(super) fn lock(&self, mode: LockMode, range: Option<Range>) -> Result<()> {
        let Some(range) = range else { return self.file.lock_whole(mode) };
        let (known, held) = &mut *self.ranges.lock().unwrap();
        if known.insert((range.start, range.length)) {
            held.grow(RANGE_COST)?;
        }
        self.file.lock_range(mode, range)
    }
}
