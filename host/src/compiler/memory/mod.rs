//! Linear memories that start as a private, copy-on-write view of an image file.
//!
//! Wasmtime's own images are part of the compiled code, so every snapshot would have to be
//! compiled again. These are independent of it.

mod mapping;

use crate::cache::Image;
use mapping::Mapping;
use rustix::process::{Resource, getrlimit};
use std::cell::RefCell;
use std::slice;
use std::sync::{Arc, Mutex};
use wasmtime::{LinearMemory, MemoryCreator, MemoryKind, MemoryRequest};

/// How many used mappings are kept, restored to their image, for later instances.
const MAX_IDLE: usize = 8;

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

#[derive(Default)]
pub(super) struct Allocator {
    /// The most recently used is last.
    idle: Arc<Mutex<Vec<Mapping>>>,
}

// SAFETY: each memory gets the reservation and guard that are asked for, and never moves. An image
// stands in for the data segments that `build/split.rs` removed.
unsafe impl MemoryCreator for Allocator {
    fn new_memory(&self, wanted: &MemoryRequest) -> wasmtime::Result<Box<dyn LinearMemory>> {
        let takes_image = wanted.kind() == MemoryKind::LinearMemory;
        let image =
            REQUEST.try_with(|request| request.borrow_mut().image.take_if(|_| takes_image)).ok().flatten();
        let (minimum, guard) = (wanted.minimum(), wanted.guard_size_in_bytes());
        let capacity = wanted.reserved_size_in_bytes().max(minimum);
        let mut idle = self.idle.lock().unwrap();
        let found = image.as_ref().and_then(|image| idle.iter().rposition(|mapping| mapping.shows(image)));
        let reused = found.map(|index| idle.remove(index));
        drop(idle);
        let reserve = || Mapping::new(image.clone(), capacity, guard);
        let mapping = reused.map_or_else(reserve, Ok).or_else(|_| {
            // Idle mappings hold address space, which may be what has run out.
            self.idle.lock().unwrap().clear();
            reserve()
        });
        let mapping = mapping.and_then(|mapping| mapping.grow_to(minimum).map(|()| mapping));
        let mapping =
            Some(mapping.map_err(|cause| wasmtime::Error::msg(why_not_reserved(&cause, capacity)))?);
        let memory = Memory(Arc::new(BusyMapping { mapping, idle: self.idle.clone() }));
        if image.is_some() {
            REQUEST.with(|request| request.borrow_mut().made = Some(Memory(memory.0.clone())));
        }
        Ok(Box::new(memory))
    }
}

fn why_not_reserved(cause: &std::io::Error, capacity: usize) -> String {
    match getrlimit(Resource::As).current {
        Some(limit) => format!(
            "cannot reserve memory: `ulimit -v` allows {} MiB of address space, and each WebAssembly \
             instance reserves {} MiB, most of it never used; lift that limit, and bound scripts by their \
             own memory limit",
            limit >> 20,
            capacity >> 20
        ),
        None => format!("cannot reserve memory: {cause}"),
    }
}

/// A mapping in use. It joins the idle ones when it is dropped.
struct BusyMapping {
    mapping: Option<Mapping>,
    idle: Arc<Mutex<Vec<Mapping>>>,
}

impl Drop for BusyMapping {
    fn drop(&mut self) {
        let Some(mapping) = self.mapping.take().and_then(Mapping::restored) else { return };
        let mut idle = self.idle.lock().unwrap();
        idle.push(mapping);
        let oldest = (idle.len() > MAX_IDLE).then(|| idle.remove(0));
        drop((idle, oldest));
    }
}

pub(crate) struct Memory(Arc<BusyMapping>);

impl Memory {
    fn mapping(&self) -> &Mapping {
        self.0.mapping.as_ref().expect("only the drop takes it")
    }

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
        self.mapping().size()
    }

    fn byte_capacity(&self) -> usize {
        self.mapping().capacity
    }

    fn grow_to(&mut self, size: usize) -> wasmtime::Result<()> {
        Ok(self.mapping().grow_to(size)?)
    }

    fn as_ptr(&self) -> *mut u8 {
        self.mapping().base
    }
}
