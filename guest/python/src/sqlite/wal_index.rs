//! The `-shm` file of a database in WAL mode, which every connection natively maps into its memory.
//!
//! WebAssembly cannot map a file. But SQLite relies on what others have written there only after it
//! takes a lock or passes a barrier, and they on its writes only after it does the same. So it gets a
//! copy, and the differences are exchanged at those moments.

use super::disk::Disk;
use super::{BUSY, CANTOPEN, Code, Result, is_writable, mode_of, unlink};
use crate::skillcell::skills::descriptors::{LockMode, Range};
use alloc::boxed::Box;
use alloc::ffi::CString;
use alloc::vec;
use alloc::vec::Vec;
use core::cell::Cell;
use core::ffi::{CStr, c_int};
use core::ptr::null_mut;
use core::{ops, slice};

/// The flags of a lock.
const UNLOCK: c_int = 1;
const EXCLUSIVE: c_int = 8;

/// Each lock is a byte, from here on. The first is the writer's.
const FIRST_LOCK: u64 = 120;
const WRITER: u32 = 1;
/// Every connection holds it shared, so whoever can have it alone knows that the file is stale.
const IN_USE: Range = Range { start: 128, length: 1 };

const WORD: usize = size_of::<u32>();
/// The file starts with two copies of a header, then readers' marks, then tables of the log's pages.
const HEADERS: ops::Range<usize> = 0..24;
const MARKS: ops::Range<usize> = 24..34;

pub(super) struct WalIndex {
    path: CString,
    disk: Disk,
    has_joined: bool,
    regions: Vec<Region>,
    /// The locks that it holds alone, as bits.
    exclusive: u32,
    /// A barrier cannot report one, so it is kept for the next lock.
    failure: Option<Code>,
}

struct Region {
    position: u64,
    /// SQLite reads and writes this through a pointer.
    copy: Box<[Cell<u32>]>,
    /// What the file held when we last looked.
    seen: Vec<u32>,
}

fn as_bytes(words: &mut [u32]) -> &mut [u8] {
    // SAFETY: any bytes make a word.
    unsafe { slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words)) }
}

impl Region {
    fn tables(&self) -> ops::Range<usize> {
        (if self.position == 0 { MARKS.end } else { 0 })..self.seen.len()
    }

    /// Takes in what others have changed, and says whether there was any.
    fn pull(&mut self, disk: &Disk, words: ops::Range<usize>) -> Result<bool> {
        let mut now = vec![0; words.len()];
        disk.read(self.position + (words.start * WORD) as u64, as_bytes(&mut now))?;
        let mut has_changed = false;
        for (at, word) in words.zip(now) {
            if self.seen[at] != word {
                (self.seen[at], has_changed) = (word, true);
                self.copy[at].set(word);
            }
        }
        Ok(has_changed)
    }

    /// Writes from the first of these words that SQLite has changed to the last.
    fn push(&mut self, disk: &Disk, words: ops::Range<usize>) -> Result {
        let mut changed = words.filter(|at| self.copy[*at].get() != self.seen[*at]);
        let Some(first) = changed.next() else { return Ok(()) };
        let span = first..changed.next_back().unwrap_or(first) + 1;
        span.clone().for_each(|at| self.seen[at] = self.copy[at].get());
        disk.write(self.position + (first * WORD) as u64, as_bytes(&mut self.seen[span]))
    }
}

impl WalIndex {
    /// `None` if there is no such file, and the database may only be read.
    pub(super) fn open(database: &CStr) -> Result<Option<Self>> {
        let path = CString::new([database.to_bytes(), b"-shm"].concat()).unwrap_or_default();
        let disk = match (mode_of(&path), is_writable(database)) {
            (None, false) => return Ok(None),
            (Some(_), _) if !is_writable(&path) => Disk::to_read(&path),
            _ => Disk::to_write(&path, mode_of(database), false),
        };
        let disk = disk.ok_or(CANTOPEN)?;
        Ok(Some(Self { path, disk, has_joined: false, regions: Vec::new(), exclusive: 0, failure: None }))
    }

    pub(super) fn is_writable(&self) -> bool {
        self.disk.is_writable
    }

    pub(super) fn is_being_written(&self) -> bool {
        self.exclusive & WRITER != 0
    }

    /// Becomes one of the file's users. False if it is stale, and we may not start it afresh.
    pub(super) fn join(&mut self) -> Result<bool> {
        if !self.has_joined {
            match self.disk.holder_of(IN_USE)? {
                LockMode::Exclusive => return Err(BUSY),
                LockMode::Shared => {}
                LockMode::Unlocked if !self.is_writable() => return Ok(false),
                LockMode::Unlocked => {
                    self.disk.lock(LockMode::Exclusive, IN_USE).and_then(|()| self.disk.truncate(0))?
                }
            }
            self.disk.lock(LockMode::Shared, IN_USE)?;
            self.has_joined = true;
        }
        Ok(true)
    }

    /// Null if the file does not reach that far.
    pub(super) fn map(&mut self, number: usize, size: usize, may_extend: bool) -> Result<*mut u32> {
        while self.regions.len() <= number {
            let position = (self.regions.len() * size) as u64;
            let (length, end) = (self.disk.size()?, position + size as u64);
            if length < end && !may_extend {
                return Ok(null_mut());
            }
            if length < end {
                // Not by truncation: a program that maps a hole would crash if the disk were full.
                self.disk.write(length, &vec![0; (end - length) as usize])?;
            }
            let words = size / WORD;
            let mut region =
                Region { position, copy: vec![Cell::new(0); words].into(), seen: vec![0; words] };
            if position == 0 {
                region.pull(&self.disk, 0..MARKS.end)?;
            }
            region.pull(&self.disk, region.tables())?;
            self.regions.push(region);
        }
        Ok(self.regions[number].copy.as_ptr().cast_mut().cast())
    }

    /// The header is read first and written last, so that the tables are never older than it says.
    fn pull(&mut self, is_about_to_write: bool) -> Result {
        let Some(first) = self.regions.first_mut() else { return Ok(()) };
        let has_new_header = first.pull(&self.disk, HEADERS)?;
        first.pull(&self.disk, MARKS)?;
        // A reader uses no entry that its header does not cover.
        for region in self.regions.iter_mut().filter(|_| has_new_header || is_about_to_write) {
            region.pull(&self.disk, region.tables())?;
        }
        Ok(())
    }

    /// With the whole database locked, SQLite writes here without taking our locks.
    fn push(&mut self, has_whole_database: bool) -> Result {
        if (self.exclusive == 0 && !has_whole_database) || self.regions.is_empty() {
            return Ok(());
        }
        if self.is_being_written() || has_whole_database {
            self.regions.iter_mut().try_for_each(|region| region.push(&self.disk, region.tables()))?;
        }
        // One at a time, since others may be changing the marks between ours.
        MARKS.into_iter().try_for_each(|at| self.regions[0].push(&self.disk, at..at + 1))?;
        self.regions[0].push(&self.disk, HEADERS)
    }

    pub(super) fn barrier(&mut self, has_whole_database: bool) {
        let exchanged = self.push(has_whole_database).and_then(|()| self.pull(false));
        self.failure = self.failure.or(exchanged.err());
    }

    pub(super) fn lock(&mut self, first: u32, count: u32, flags: c_int, has_whole_database: bool) -> Result {
        let (bytes, bits) = (
            Range { start: FIRST_LOCK + u64::from(first), length: count.into() },
            ((1 << count) - 1) << first,
        );
        self.failure = self.failure.or(self.push(has_whole_database).err());
        if flags & UNLOCK != 0 {
            self.exclusive &= !bits;
            return self.disk.lock(LockMode::Unlocked, bytes);
        }
        self.failure.map_or(Ok(()), Err)?;
        let is_exclusive = flags & EXCLUSIVE != 0;
        self.disk.lock(if is_exclusive { LockMode::Exclusive } else { LockMode::Shared }, bytes)?;
        if let Err(failure) = self.pull(is_exclusive && bits & WRITER != 0) {
            return self.disk.lock(LockMode::Unlocked, bytes).and(Err(failure));
        }
        self.exclusive |= if is_exclusive { bits } else { 0 };
        Ok(())
    }

    pub(super) fn delete(&self) {
        // SAFETY: the path ends in NUL.
        unsafe { unlink(self.path.as_ptr()) };
    }
}
