//! Linear memories that start as a private, copy-on-write view of an image file.
//!
//! Wasmtime's own images are part of the compiled code, so every snapshot would have to be
//! compiled again. These are independent of it.

use crate::cache::Image;
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, ptr, slice};
use wasmtime::{LinearMemory, MemoryCreator, MemoryType};

tokio::task_local! {
    static REQUEST: RefCell<Request>;
}

struct Request {
    image: Option<Arc<Image>>,
    made: Option<Memory>,
}

/// Runs an instantiation whose first memory starts from `image`, and also returns that memory.
pub(crate) async fn with_image<T>(
    image: Arc<Image>,
    instantiate: impl Future<Output = T>,
) -> (T, Option<Memory>) {
    let request = RefCell::new(Request { image: Some(image), made: None });
    REQUEST.scope(request, async { (instantiate.await, REQUEST.with(|r| r.borrow_mut().made.take())) }).await
}

pub(super) struct Allocator;

// SAFETY: each memory gets the reservation and guard that are asked for, and never moves. An image
// stands in for the data segments that `build/split.rs` removed.
unsafe impl MemoryCreator for Allocator {
    fn new_memory(
        &self,
        _: MemoryType,
        minimum: usize,
        _: Option<usize>,
        reservation: Option<usize>,
        guard: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        let image = REQUEST.try_with(|request| request.borrow_mut().image.take()).ok().flatten();
        let mapping = Mapping::new(image.as_deref(), minimum, reservation.unwrap_or(minimum), guard);
        let memory = Memory(Arc::new(mapping.map_err(|e| format!("cannot reserve memory: {e}"))?));
        if image.is_some() {
            REQUEST.with(|request| request.borrow_mut().made = Some(Memory(memory.0.clone())));
        }
        Ok(Box::new(memory))
    }
}

pub(crate) struct Memory(Arc<Mapping>);

impl Memory {
    /// # Safety
    /// The instance must not run while the slice is in use.
    pub(crate) unsafe fn contents(&self) -> &[u8] {
        // SAFETY: that many bytes are readable, and the caller keeps them from changing.
        unsafe { slice::from_raw_parts(self.as_ptr(), self.byte_size()) }
    }
}

// SAFETY: `size` bytes at `base` are accessible, and the rest, to past the guard, are not.
unsafe impl LinearMemory for Memory {
    fn byte_size(&self) -> usize {
        self.0.size.load(Ordering::Relaxed)
    }

    fn byte_capacity(&self) -> usize {
        self.0.capacity
    }

    fn grow_to(&mut self, size: usize) -> wasmtime::Result<()> {
        Ok(self.0.grow_to(size)?)
    }

    fn as_ptr(&self) -> *mut u8 {
        self.0.base
    }
}

/// A guard, `capacity` bytes of which `size` are accessible, and another guard.
struct Mapping {
    base: *mut u8,
    size: AtomicUsize,
    capacity: usize,
    guard: usize,
}

// SAFETY: the mapping belongs to no thread, and access to its bytes goes through the store.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    fn new(image: Option<&Image>, minimum: usize, capacity: usize, guard: usize) -> io::Result<Self> {
        let reserve = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let base = unsafe {
            let start =
                mm::mmap_anonymous(ptr::null_mut(), capacity + 2 * guard, ProtFlags::empty(), reserve)?;
            start.cast::<u8>().add(guard)
        };
        let mapping = Self { base, size: AtomicUsize::new(0), capacity, guard };
        if let Some(image) = image {
            mapping.check_fits(image.size)?;
            let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, reserve | MapFlags::FIXED);
            // SAFETY: this replaces part of our own reservation. Writes never reach the file.
            unsafe { mm::mmap(base.cast(), image.size, access, flags, &image.file, 0)? };
            mapping.size.store(image.size, Ordering::Relaxed);
        }
        mapping.grow_to(minimum)?;
        Ok(mapping)
    }

    fn grow_to(&self, size: usize) -> io::Result<()> {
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
