//! Lists of free small blocks in front of `malloc`, which is several times slower. The shell and the
//! JavaScript engine share this file.

use std::alloc::{GlobalAlloc, Layout, System};
use std::arch::wasm32::memory_grow;
use std::cell::Cell;
use std::ptr::null_mut;

const GRAIN: usize = 8;
const LARGEST: usize = 256;
const PAGE: usize = 64 * 1024;
/// Small blocks are cut from pages of their own, which are taken this many at a time and never given back.
const BATCH: usize = 4;

struct Allocator {
    /// For each size, the first free block. It starts with the address of the next.
    free: [Cell<*mut u8>; LARGEST / GRAIN + 1],
    /// The unused part of the newest pages, and its length.
    fresh: Cell<(*mut u8, usize)>,
    /// Whether each page of the memory is one of those.
    owns: [Cell<bool>; 1 << 16],
}

#[global_allocator]
static ALLOCATOR: Allocator = Allocator {
    free: [const { Cell::new(null_mut()) }; _],
    fresh: Cell::new((null_mut(), 0)),
    owns: [const { Cell::new(false) }; _],
};

// SAFETY: an engine has one thread.
unsafe impl Sync for Allocator {}

/// The size in grains, for a block that is small.
fn class(layout: Layout) -> Option<usize> {
    (layout.size() <= LARGEST && layout.align() <= GRAIN).then(|| layout.size().div_ceil(GRAIN))
}

/// The host puts its answers in memory from here. libc frees some of those, so they must come from `malloc`.
#[unsafe(no_mangle)]
unsafe extern "C" fn cabi_realloc(old: *mut u8, old_size: usize, alignment: usize, size: usize) -> *mut u8 {
    // SAFETY: the host passes a valid alignment, and an old block only if it came from here.
    let block = unsafe {
        match (old_size, size) {
            (0, 0) => std::ptr::without_provenance_mut(alignment),
            (0, _) => System.alloc(Layout::from_size_align_unchecked(size, alignment)),
            _ => System.realloc(old, Layout::from_size_align_unchecked(old_size, alignment), size),
        }
    };
    if block.is_null() { std::process::abort() } else { block }
}

impl Allocator {
    fn class_of(&self, block: *mut u8, layout: Layout) -> Option<usize> {
        class(layout).filter(|_| self.owns[block.addr() / PAGE].get())
    }

    #[inline(never)]
    fn cut(&self, size: usize) -> *mut u8 {
        let (mut block, mut left) = self.fresh.get();
        if left < size {
            let first = memory_grow::<0>(BATCH);
            let Some(pages) = self.owns.get(first..first.saturating_add(BATCH)) else { return null_mut() };
            pages.iter().for_each(|page| page.set(true));
            (block, left) = (std::ptr::with_exposed_provenance_mut(first * PAGE), BATCH * PAGE);
        }
        self.fresh.set((block.wrapping_add(size), left - size));
        block
    }
}

// SAFETY: a block is on the list for its size only while it is free, and has room for an address.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the layout is the caller's.
        let Some(class) = class(layout) else { return unsafe { System.alloc(layout) } };
        let block = self.free[class].get();
        if block.is_null() {
            return self.cut(class * GRAIN);
        }
        // SAFETY: `dealloc` wrote this address.
        self.free[class].set(unsafe { block.cast::<*mut u8>().read() });
        block
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `alloc` with this layout, and is no longer in use.
        unsafe {
            match self.class_of(block, layout) {
                Some(class) => block.cast::<*mut u8>().write(self.free[class].replace(block)),
                None => System.dealloc(block, layout),
            }
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block and the new size.
        unsafe {
            let wanted = Layout::from_size_align_unchecked(size, layout.align());
            match (self.class_of(block, layout), class(wanted)) {
                (None, None) => System.realloc(block, layout, size),
                (old, new) if old == new => block,
                _ => {
                    let moved = self.alloc(wanted);
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, layout.size().min(size));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}
