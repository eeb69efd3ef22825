//! The address range behind one linear memory.

use crate::cache::Image;
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, ptr, slice};

/// Past this many changed bytes, a new mapping is cheaper than restoring one.
const MAX_RESTORED: usize = 4 << 20;
const RESERVE: MapFlags = MapFlags::PRIVATE.union(MapFlags::NORESERVE);

/// A guard, `capacity` bytes of which `size` are accessible, and another guard.
pub(super) struct Mapping {
    pub base: *mut u8,
    pub capacity: usize,
    size: AtomicUsize,
    guard: usize,
    image: Option<Arc<Image>>,
}

// SAFETY: the mapping belongs to no thread, and access to its bytes goes through the store.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub(super) fn new(image: Option<Arc<Image>>, capacity: usize, guard: usize) -> io::Result<Self> {
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let base = unsafe {
            let start =
                mm::mmap_anonymous(ptr::null_mut(), capacity + 2 * guard, ProtFlags::empty(), RESERVE)?;
            start.cast::<u8>().add(guard)
        };
        let mapping = Self { base, size: AtomicUsize::new(0), capacity, guard, image };
        if let Some(image) = &mapping.image {
            mapping.check_fits(image.size)?;
            let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, RESERVE | MapFlags::FIXED);
            // SAFETY: this replaces part of our own reservation. Writes never reach the file.
            unsafe { mm::mmap(base.cast(), image.size, access, flags, &image.file, 0)? };
            mapping.size.store(image.size, Ordering::Relaxed);
        }
        Ok(mapping)
    }

    pub(super) fn shows(&self, image: &Arc<Image>) -> bool {
        self.image.as_ref().is_some_and(|own| Arc::ptr_eq(own, image))
    }

    pub(super) fn size(&self) -> usize {
        self.size.load(Ordering::Relaxed)
    }

    pub(super) fn grow_to(&self, size: usize) -> io::Result<()> {
        self.check_fits(size)?;
        let old = self.size.load(Ordering::Relaxed);
        if size > old {
            let access = MprotectFlags::READ | MprotectFlags::WRITE;
            // SAFETY: the range lies inside our reservation, and sizes are whole pages.
            unsafe { mm::mprotect(self.base.add(old).cast(), size - old, access)? };
            self.size.store(size, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Makes it byte for byte what `new` would give, but with its pages in place: page faults are
    /// a third of a short run. `None` if that cannot be done, or is not worth it.
    pub(super) fn restored(self) -> Option<Self> {
        let image = self.image.as_ref()?;
        let page = rustix::param::page_size();
        let changed = changed_pages(self.base, image.size / page, page).ok()?;
        if changed.len() * page > MAX_RESTORED {
            return None;
        }
        for run in changed.chunk_by(|a, b| a + 1 == *b) {
            // SAFETY: these pages lie in the image's part of the mapping, and no instance is left.
            let bytes = unsafe { slice::from_raw_parts_mut(self.base.add(run[0] * page), run.len() * page) };
            image.file.read_exact_at(bytes, (run[0] * page) as u64).ok()?;
        }
        let grown = self.size.swap(image.size, Ordering::Relaxed) - image.size;
        if grown > 0 {
            let flags = RESERVE | MapFlags::FIXED;
            // SAFETY: this replaces part of our own reservation with inaccessible zeros.
            unsafe { mm::mmap_anonymous(self.base.add(image.size).cast(), grown, ProtFlags::empty(), flags) }
                .ok()?;
        }
        Some(self)
    }

    fn check_fits(&self, size: usize) -> io::Result<()> {
        if size <= self.capacity { Ok(()) } else { Err(io::ErrorKind::OutOfMemory.into()) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is exactly the range that `new` reserved, and nothing refers to it any more.
        let _ = unsafe { mm::munmap(self.base.sub(self.guard).cast(), self.capacity + 2 * self.guard) };
    }
}

/// Which of the pages at `base` are no longer the file's, by Linux's `pagemap`.
#[expect(clippy::disallowed_methods, reason = "it is the kernel's table of our own pages")]
fn changed_pages(base: *mut u8, pages: usize, page_size: usize) -> io::Result<Vec<usize>> {
    const PRESENT: u64 = 1 << 63;
    const SWAPPED: u64 = 1 << 62;
    const FROM_FILE: u64 = 1 << 61;
    let mut entries = vec![0; pages * 8];
    // Opened each time: after a fork, a kept descriptor would describe the parent.
    std::fs::File::open("/proc/self/pagemap")?
        .read_exact_at(&mut entries, (base.addr() / page_size * 8) as u64)?;
    let entries = entries.as_chunks().0.iter().map(|entry| u64::from_ne_bytes(*entry));
    let is_changed = |entry: u64| entry & SWAPPED != 0 || entry & (PRESENT | FROM_FILE) == PRESENT;
    let changed: Vec<_> =
        entries.enumerate().filter(|&(_, entry)| is_changed(entry)).map(|(page, _)| page).collect();
    // Every instance writes to its stack, so an emulated `pagemap` that shows no change is wrong.
    if changed.is_empty() { Err(io::ErrorKind::Unsupported.into()) } else { Ok(changed) }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_restored_mapping_keeps_nothing_of_its_last_use() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut content = vec![0; 2 << 20];
        random.fill(&mut content[..1 << 20]);
        let image = Image { file: tempfile::tempfile().unwrap(), size: content.len() };
        Image::write(&image.file, &content).unwrap();
        let mut mapping = Mapping::new(Some(Arc::new(image)), 8 << 20, 64 << 10).unwrap();
        content.resize(3 << 20, 0);
        for _ in 0..20 {
            assert_eq!(mapping.size(), 2 << 20);
            mapping.grow_to(content.len()).unwrap();
            // SAFETY: that much is accessible, and this is the only reference.
            let bytes = unsafe { slice::from_raw_parts_mut(mapping.base, content.len()) };
            assert!(bytes == content);
            (0..50).for_each(|_| bytes[random.usize(..content.len())] ^= 1);
            mapping = mapping.restored().unwrap();
        }
    }
}
