//! An allocator for Python's small objects, since CPython for WASI is built without its own.
//!
//! It is several times faster than `malloc`, and after a snapshot it takes every object from new
//! pools. A run then writes to a few pages, where `malloc` would fill holes all over the heap.

use crate::libc::{aligned_alloc, calloc, free, malloc, realloc};
use core::ffi::{c_int, c_void};
use core::ptr::{self, null_mut};

const GRAIN: usize = 8;
const LARGEST: usize = 512;
const POOL_SIZE: usize = 8 << 10;
/// Pools are taken from `malloc` this many at a time, and never given back.
const BATCH: usize = 128;
const HEADER: usize = size_of::<Pool>().next_multiple_of(GRAIN);

/// The start of `POOL_SIZE` aligned bytes that hold blocks of one size.
struct Pool {
    /// Freed blocks, each of which starts with the address of the next.
    freed: *mut u8,
    /// The offset from which blocks have never been used.
    fresh: usize,
    in_use: usize,
    block_size: usize,
    next: *mut Pool,
    previous: *mut Pool,
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Malloc,
    Pool,
    /// A pool in the snapshot. Freeing in it would only copy another page.
    Retired,
}

struct Heap {
    /// For each block size, the pools that have room.
    available: [*mut Pool; LARGEST / GRAIN + 1],
    empty: *mut Pool,
    /// What is left of the last batch.
    unused: core::ops::Range<usize>,
    owners: [Owner; (u32::MAX as usize) / POOL_SIZE + 1],
}

static mut HEAP: Heap =
    Heap { available: [null_mut(); _], empty: null_mut(), unused: 0..0, owners: [Owner::Malloc; _] };

/// # Safety
/// There is one thread, and nothing here calls back into Python, so there is one such reference.
unsafe fn heap() -> &'static mut Heap {
    let heap = &raw mut HEAP;
    // SAFETY: as above.
    unsafe { &mut *heap }
}

impl Pool {
    fn is_full(&self) -> bool {
        self.freed.is_null() && self.fresh + self.block_size > POOL_SIZE
    }
}

// Every pool pointer below is null or leads to a `Pool` that `new_pool` wrote.
impl Heap {
    #[inline(always)]
    unsafe fn allocate(&mut self, size: usize) -> *mut u8 {
        let class = size.max(1).div_ceil(GRAIN);
        // SAFETY: a pool on the list has a freed or a fresh block.
        unsafe {
            let Some(&first) = self.available.get(class) else { return malloc(size) };
            let Some(pool) = (if first.is_null() { self.new_pool(class) } else { first }).as_mut() else {
                return null_mut();
            };
            let mut block = pool.freed;
            if block.is_null() {
                block = ptr::with_exposed_provenance_mut(ptr::from_mut(pool).addr() + pool.fresh);
                pool.fresh += pool.block_size;
            } else {
                pool.freed = block.cast::<*mut u8>().read();
            }
            pool.in_use += 1;
            if pool.is_full() {
                self.unlist(pool);
            }
            block
        }
    }

    #[inline(always)]
    unsafe fn release(&mut self, block: *mut u8) {
        // SAFETY: the block came from whichever owner the table names.
        unsafe {
            match self.owners[block.addr() / POOL_SIZE] {
                Owner::Malloc => free(block),
                Owner::Retired => {}
                Owner::Pool => {
                    let pool = &mut *pool_of(block);
                    if pool.is_full() {
                        self.list(pool);
                    }
                    block.cast::<*mut u8>().write(pool.freed);
                    pool.freed = block;
                    pool.in_use -= 1;
                    // The first of a list stays, or one object in a loop would make a pool each time.
                    if pool.in_use == 0 && !pool.previous.is_null() {
                        self.unlist(pool);
                        pool.next = self.empty;
                        self.empty = pool;
                    }
                }
            }
        }
    }

    #[cold]
    unsafe fn new_pool(&mut self, class: usize) -> *mut Pool {
        // SAFETY: the pool's bytes are ours, and no block in it is in use.
        unsafe {
            let mut pool = self.empty;
            if pool.is_null() {
                if self.unused.is_empty() && !self.take_batch() {
                    return null_mut();
                }
                pool = ptr::with_exposed_provenance_mut(self.unused.start);
                self.unused.start += POOL_SIZE;
                self.owners[pool.addr() / POOL_SIZE] = Owner::Pool;
            } else {
                self.empty = (*pool).next;
            }
            let (freed, next, previous) = (null_mut(), null_mut(), null_mut());
            pool.write(Pool { freed, fresh: HEADER, in_use: 0, block_size: class * GRAIN, next, previous });
            self.list(&mut *pool);
            pool
        }
    }

    fn take_batch(&mut self) -> bool {
        // SAFETY: the size is a multiple of the alignment.
        let start = unsafe { aligned_alloc(POOL_SIZE, BATCH * POOL_SIZE) }.expose_provenance();
        self.unused = start..if start == 0 { 0 } else { start + BATCH * POOL_SIZE };
        start != 0
    }

    unsafe fn list(&mut self, pool: &mut Pool) {
        pool.previous = null_mut();
        pool.next = core::mem::replace(&mut self.available[pool.block_size / GRAIN], pool);
        // SAFETY: the neighbour is another pool.
        if let Some(next) = unsafe { pool.next.as_mut() } {
            next.previous = pool;
        }
    }

    unsafe fn unlist(&mut self, pool: &mut Pool) {
        // SAFETY: the neighbours are other pools.
        let (previous, next) = unsafe { (pool.previous.as_mut(), pool.next.as_mut()) };
        *previous.map_or(&mut self.available[pool.block_size / GRAIN], |previous| &mut previous.next) =
            pool.next;
        if let Some(next) = next {
            next.previous = pool.previous;
        }
    }
}

fn pool_of(block: *mut u8) -> *mut Pool {
    ptr::with_exposed_provenance_mut(block.addr() & !(POOL_SIZE - 1))
}

/// Leaves the pools that hold objects as they are for good.
pub(crate) fn retire_pools() {
    // SAFETY: see `heap`.
    let heap = unsafe { heap() };
    heap.available.fill(null_mut());
    heap.empty = null_mut();
    for owner in heap.owners.iter_mut().filter(|owner| **owner == Owner::Pool) {
        *owner = Owner::Retired;
    }
    heap.take_batch();
}

/// CPython's `PyMemAllocatorEx`.
#[repr(C)]
struct Allocator {
    context: *mut c_void,
    allocate: unsafe extern "C" fn(*mut c_void, usize) -> *mut u8,
    allocate_zeroed: unsafe extern "C" fn(*mut c_void, usize, usize) -> *mut u8,
    resize: unsafe extern "C" fn(*mut c_void, *mut u8, usize) -> *mut u8,
    release: unsafe extern "C" fn(*mut c_void, *mut u8),
}

/// Blocks that `malloc` gave out earlier can still be freed.
pub(crate) fn install() {
    unsafe extern "C" {
        fn PyMem_SetAllocator(domain: c_int, allocator: &Allocator);
    }
    let allocator = Allocator { context: null_mut(), allocate, allocate_zeroed, resize, release };
    // The domains `PYMEM_DOMAIN_MEM` and `PYMEM_DOMAIN_OBJ`.
    for domain in [1, 2] {
        // SAFETY: CPython copies the structure.
        unsafe { PyMem_SetAllocator(domain, &allocator) };
    }
}

unsafe extern "C" fn allocate(_: *mut c_void, size: usize) -> *mut u8 {
    // SAFETY: see `heap`.
    unsafe { heap().allocate(size) }
}

unsafe extern "C" fn allocate_zeroed(context: *mut c_void, count: usize, each: usize) -> *mut u8 {
    // SAFETY: the block has `size` bytes.
    unsafe {
        let Some(size @ ..=LARGEST) = count.checked_mul(each) else { return calloc(count, each) };
        let block = allocate(context, size);
        if !block.is_null() {
            block.write_bytes(0, size);
        }
        block
    }
}

unsafe extern "C" fn resize(context: *mut c_void, block: *mut u8, size: usize) -> *mut u8 {
    // SAFETY: CPython passes null or a live block, and no more is copied than either block holds.
    unsafe {
        if block.is_null() {
            return allocate(context, size);
        }
        if heap().owners[block.addr() / POOL_SIZE] == Owner::Malloc {
            return realloc(block, size.max(1));
        }
        let held = (*pool_of(block)).block_size;
        if size <= held && size > held / 2 {
            return block;
        }
        let moved = allocate(context, size);
        if !moved.is_null() {
            moved.copy_from_nonoverlapping(block, size.min(held));
            release(context, block);
        }
        moved
    }
}

unsafe extern "C" fn release(_: *mut c_void, block: *mut u8) {
    // SAFETY: CPython passes a live block, or null, which the table gives to `free`.
    unsafe { heap().release(block) }
}
