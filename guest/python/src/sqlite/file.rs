//! A database, a journal or a log that SQLite has open, and the locks of its rollback mode.

use super::disk::Disk;
use super::wal_index::WalIndex;
use super::{BUSY, CANTOPEN, Code, IOERR, OK, READONLY, Result, code_of, mode_of};
use crate::skillcell::skills::descriptors::{LockMode, Range};
use alloc::boxed::Box;
use alloc::ffi::CString;
use core::ffi::{c_int, c_void};
use core::ptr::{null, null_mut};
use core::slice;
use core::sync::atomic::{AtomicI64, Ordering::Relaxed};

const NOTFOUND: Code = 12;
const IOERR_SHORT_READ: Code = IOERR | 2 << 8;
const READONLY_CANTINIT: Code = READONLY | 5 << 8;
const POWERSAFE_OVERWRITE: c_int = 0x1000;
const SECTOR_SIZE: c_int = 4096;

/// SQLite's levels of locking.
const NONE: c_int = 0;
const SHARED: c_int = 1;
const RESERVED: c_int = 2;
const PENDING: c_int = 3;
const EXCLUSIVE: c_int = 4;

/// The bytes that stand for them.
const PENDING_BYTE: Range = Range { start: 1 << 30, length: 1 };
const RESERVED_BYTE: Range = Range { start: PENDING_BYTE.start + 1, length: 1 };
const SHARED_BYTES: Range = Range { start: PENDING_BYTE.start + 2, length: 510 };
const WRITERS_BYTES: Range = Range { length: 2, ..PENDING_BYTE };
const ALL_BYTES: Range = Range { length: 512, ..PENDING_BYTE };
/// A reader that has no index lets go of these, and so can tell whether a connection that has one is there.
const MOST_SHARED_BYTES: Range = Range { start: SHARED_BYTES.start + 1, length: SHARED_BYTES.length - 1 };

static TRANSACTIONS: AtomicI64 = AtomicI64::new(0);

/// How many of this program's connections hold a lock that would keep another from writing.
pub(crate) fn transactions() -> i64 {
    TRANSACTIONS.load(Relaxed)
}

pub(super) struct File {
    path: CString,
    /// `None` for a log that does not exist and cannot be made, which reads as empty.
    disk: Option<Disk>,
    level: c_int,
    index: Option<WalIndex>,
    /// The database is in WAL mode, but its index does not exist and cannot be made.
    reads_without_index: bool,
    is_in_transaction: bool,
}

impl File {
    pub(super) fn new(path: CString, disk: Option<Disk>) -> Self {
        Self { path, disk, level: NONE, index: None, reads_without_index: false, is_in_transaction: false }
    }

    pub(super) fn is_writable(&self) -> bool {
        self.disk.as_ref().is_some_and(|disk| disk.is_writable)
    }

    fn disk(&self) -> Result<&Disk> {
        self.disk.as_ref().ok_or(READONLY)
    }

    /// Without an index we cannot make a writer wait, so there must be none.
    fn require_no_writer(&self) -> Result {
        let has_company =
            self.reads_without_index && self.disk()?.holder_of(MOST_SHARED_BYTES)? != LockMode::Unlocked;
        if has_company { Err(BUSY) } else { Ok(()) }
    }

    fn read(&mut self, position: u64, buffer: &mut [u8]) -> Result {
        if self.disk.is_none() {
            self.size()?;
        }
        let Some(disk) = &self.disk else {
            buffer.fill(0);
            return Err(IOERR_SHORT_READ);
        };
        let is_whole = disk.read(position, buffer)?;
        self.require_no_writer()?;
        if is_whole { Ok(()) } else { Err(IOERR_SHORT_READ) }
    }

    /// SQLite asks this of a log before each transaction, so a missing one is found once it has been made.
    fn size(&mut self) -> Result<u64> {
        if self.disk.is_none() && mode_of(&self.path).is_some() {
            self.disk = Some(Disk::to_read(&self.path).ok_or(CANTOPEN)?);
        }
        self.disk.as_ref().map_or(Ok(0), Disk::size)
    }

    fn lock(&mut self, level: c_int) -> Result {
        if level <= self.level {
            return Ok(());
        }
        let disk = self.disk.as_ref().ok_or(READONLY)?;
        match level {
            SHARED => {
                disk.lock(LockMode::Shared, PENDING_BYTE)?;
                disk.lock(LockMode::Shared, SHARED_BYTES).and(disk.lock(LockMode::Unlocked, PENDING_BYTE))?;
            }
            _ if !disk.is_writable => return Err(READONLY),
            RESERVED => disk.lock(LockMode::Exclusive, RESERVED_BYTE)?,
            _ => {
                if self.level == RESERVED {
                    // Keeps new readers out while the present ones finish.
                    disk.lock(LockMode::Exclusive, PENDING_BYTE)?;
                    self.level = PENDING;
                }
                disk.lock(LockMode::Exclusive, SHARED_BYTES)?;
            }
        }
        self.level = level;
        Ok(())
    }

    fn unlock(&mut self, level: c_int) -> Result {
        if level >= self.level {
            return Ok(());
        }
        self.level = level;
        if level == SHARED {
            self.disk()?.lock(LockMode::Shared, SHARED_BYTES)?;
        }
        self.disk()?.lock(LockMode::Unlocked, if level == SHARED { WRITERS_BYTES } else { ALL_BYTES })
    }

    /// An index that is read-only is mapped, and SQLite is told so as if it were a failure.
    fn map_index(&mut self, region: usize, size: usize, may_extend: bool, address: &mut *mut u32) -> Result {
        *address = null_mut();
        if self.index.is_none() {
            self.index = WalIndex::open(&self.path)?;
        }
        self.reads_without_index = self.index.is_none();
        let Some(index) = &mut self.index else {
            self.disk()?.lock(LockMode::Unlocked, MOST_SHARED_BYTES)?;
            return self.require_no_writer().and(Err(READONLY_CANTINIT));
        };
        if !index.join()? {
            return Err(READONLY_CANTINIT);
        }
        *address = index.map(region, size, may_extend)?;
        if index.is_writable() { Ok(()) } else { Err(READONLY) }
    }

    fn count_transaction(&mut self) {
        let is_in_transaction = match &self.index {
            Some(index) => index.is_being_written(),
            None => self.level > NONE && !self.reads_without_index,
        };
        let was = core::mem::replace(&mut self.is_in_transaction, is_in_transaction);
        TRANSACTIONS.fetch_add(i64::from(is_in_transaction) - i64::from(was), Relaxed);
    }
}

/// `sqlite3_file`.
#[repr(C)]
pub(super) struct Handle {
    methods: *const Methods,
    file: *mut File,
}

impl Handle {
    pub(super) const CLOSED: Self = Self { methods: null(), file: null_mut() };

    pub(super) fn of(file: File) -> Self {
        Self { methods: &METHODS, file: Box::into_raw(Box::new(file)) }
    }

    fn with(&mut self, work: impl FnOnce(&mut File) -> Result) -> Code {
        // SAFETY: SQLite calls a handle's methods only between opening and closing it, and one at a time.
        let file = unsafe { &mut *self.file };
        let result = work(file);
        file.count_transaction();
        code_of(result)
    }
}

/// `sqlite3_io_methods`, in its second version.
#[repr(C)]
struct Methods {
    version: c_int,
    close: extern "C" fn(&mut Handle) -> Code,
    read: unsafe extern "C" fn(&mut Handle, *mut u8, usize, u64) -> Code,
    write: unsafe extern "C" fn(&mut Handle, *const u8, usize, u64) -> Code,
    truncate: extern "C" fn(&mut Handle, u64) -> Code,
    sync: extern "C" fn(&mut Handle, c_int) -> Code,
    size: extern "C" fn(&mut Handle, &mut u64) -> Code,
    lock: extern "C" fn(&mut Handle, c_int) -> Code,
    unlock: extern "C" fn(&mut Handle, c_int) -> Code,
    is_reserved: extern "C" fn(&mut Handle, &mut c_int) -> Code,
    control: extern "C" fn(&mut Handle, c_int, *mut c_void) -> Code,
    sector_size: extern "C" fn(&mut Handle) -> c_int,
    characteristics: extern "C" fn(&mut Handle) -> c_int,
    map_index: extern "C" fn(&mut Handle, usize, usize, c_int, &mut *mut u32) -> Code,
    lock_index: extern "C" fn(&mut Handle, u32, u32, c_int) -> Code,
    barrier: extern "C" fn(&mut Handle),
    unmap_index: extern "C" fn(&mut Handle, c_int) -> Code,
}

static METHODS: Methods = Methods {
    version: 2,
    close,
    read,
    write,
    truncate,
    sync,
    size,
    lock,
    unlock,
    is_reserved,
    control,
    sector_size,
    characteristics,
    map_index,
    lock_index,
    barrier,
    unmap_index,
};

extern "C" fn close(handle: &mut Handle) -> Code {
    handle.with(|file| {
        (file.level, file.index) = (NONE, None);
        Ok(())
    });
    // SAFETY: `Handle::of` made the box, and SQLite does not use the handle again.
    drop(unsafe { Box::from_raw(handle.file) });
    OK
}

unsafe extern "C" fn read(handle: &mut Handle, buffer: *mut u8, length: usize, position: u64) -> Code {
    // SAFETY: SQLite lends that many bytes.
    handle.with(|file| file.read(position, unsafe { slice::from_raw_parts_mut(buffer, length) }))
}

unsafe extern "C" fn write(handle: &mut Handle, bytes: *const u8, length: usize, position: u64) -> Code {
    // SAFETY: SQLite lends that many bytes.
    handle.with(|file| file.disk()?.write(position, unsafe { slice::from_raw_parts(bytes, length) }))
}

extern "C" fn truncate(handle: &mut Handle, size: u64) -> Code {
    handle.with(|file| file.disk()?.truncate(size))
}

extern "C" fn sync(handle: &mut Handle, _flags: c_int) -> Code {
    handle.with(|file| file.disk()?.sync())
}

extern "C" fn size(handle: &mut Handle, answer: &mut u64) -> Code {
    handle.with(|file| file.size().map(|size| *answer = size))
}

extern "C" fn lock(handle: &mut Handle, level: c_int) -> Code {
    handle.with(|file| file.lock(level))
}

extern "C" fn unlock(handle: &mut Handle, level: c_int) -> Code {
    handle.with(|file| file.unlock(level))
}

extern "C" fn is_reserved(handle: &mut Handle, answer: &mut c_int) -> Code {
    handle.with(|file| {
        *answer =
            (file.level > SHARED || file.disk()?.holder_of(RESERVED_BYTE)? != LockMode::Unlocked).into();
        Ok(())
    })
}

extern "C" fn control(_: &mut Handle, _operation: c_int, _argument: *mut c_void) -> Code {
    NOTFOUND
}

extern "C" fn sector_size(_: &mut Handle) -> c_int {
    SECTOR_SIZE
}

extern "C" fn characteristics(_: &mut Handle) -> c_int {
    POWERSAFE_OVERWRITE
}

extern "C" fn map_index(
    handle: &mut Handle,
    region: usize,
    size: usize,
    may_extend: c_int,
    address: &mut *mut u32,
) -> Code {
    handle.with(|file| file.map_index(region, size, may_extend != 0, address))
}

extern "C" fn lock_index(handle: &mut Handle, first: u32, count: u32, flags: c_int) -> Code {
    handle.with(|file| match &mut file.index {
        Some(index) => index.lock(first, count, flags, file.level == EXCLUSIVE),
        None => Ok(()),
    })
}

extern "C" fn barrier(handle: &mut Handle) {
    handle.with(|file| {
        file.index.iter_mut().for_each(|index| index.barrier(file.level == EXCLUSIVE));
        Ok(())
    });
}

extern "C" fn unmap_index(handle: &mut Handle, deletes: c_int) -> Code {
    handle.with(|file| {
        file.reads_without_index = false;
        file.index.take().filter(|_| deletes != 0).inspect(WalIndex::delete);
        Ok(())
    })
}
