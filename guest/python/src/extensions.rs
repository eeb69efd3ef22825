//! Loads compiled Python modules. `host/linker/src/extension.rs` describes the other side.
//!
//! The host instantiates a run's extensions beside the engine, which puts their code in the table.
//! An extension's data is copied into memory only when one of its modules is first imported.

use crate::conventions::{MAX_EXTENSIONS, PACKAGES};
use crate::libc::aligned_alloc;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::cell::Cell;
use core::ffi::{CStr, c_char, c_int, c_void};
use core::mem::transmute;
use core::ptr::null_mut;

type Pointer = *mut c_void;

/// The slots of `read` and `set_address`, which come before the extension's own.
const LOADERS_SLOTS: usize = 2;
const HEADER_WORDS: usize = 7;

/// The parts of an extension's image, in order.
#[derive(Clone, Copy)]
enum Part {
    Directory,
    Arities,
    Data,
    DataRelocations,
    SlotRelocations,
    Constructors,
}

struct Extension {
    /// Zero in an unused place.
    first_slot: Cell<usize>,
    /// Zero until it is loaded.
    address: Cell<usize>,
    arities: Cell<&'static [u8]>,
}

// SAFETY: there is one thread.
unsafe impl Sync for Extension {}

static EXTENSIONS: [Extension; MAX_EXTENSIONS] =
    [const { Extension { first_slot: Cell::new(0), address: Cell::new(0), arities: Cell::new(&[]) } };
        MAX_EXTENSIONS];

fn attached() -> impl Iterator<Item = &'static Extension> {
    EXTENSIONS.iter().take_while(|extension| extension.first_slot.get() != 0)
}

impl Extension {
    fn own_slot(&self, slot: usize) -> usize {
        self.first_slot.get() + LOADERS_SLOTS + slot
    }

    /// # Safety
    /// `length` bytes at `to` must be free to write.
    unsafe fn read(&self, to: *mut u8, offset: usize, length: usize) {
        // SAFETY: a function pointer is a slot, and the linker put `read` in the first.
        unsafe {
            transmute::<usize, extern "C" fn(*mut u8, usize, usize)>(self.first_slot.get())(
                to, offset, length,
            )
        }
    }

    fn header(&self) -> [usize; HEADER_WORDS] {
        let mut header = [0; HEADER_WORDS];
        // SAFETY: that is its size.
        unsafe { self.read(header.as_mut_ptr().cast(), 0, size_of_val(&header)) };
        header
    }

    /// The offset and length of a part.
    fn place(&self, part: Part) -> (usize, usize) {
        let header = self.header();
        (size_of_val(&header) + header[..part as usize].iter().sum::<usize>(), header[part as usize])
    }

    fn bytes(&self, part: Part) -> Vec<u8> {
        let (offset, length) = self.place(part);
        let mut bytes = vec![0; length];
        // SAFETY: it has that length.
        unsafe { self.read(bytes.as_mut_ptr(), offset, length) };
        bytes
    }

    fn words(&self, part: Part) -> Vec<usize> {
        self.bytes(part).as_chunks().0.iter().map(|word| usize::from_le_bytes(*word)).collect()
    }

    /// The slot of a function in one of its files.
    fn find(&self, file: &str, function: &str) -> Option<usize> {
        let (directory, wanted) = (self.bytes(Part::Directory), format!("{file}\t{function}\t"));
        let slot = str::from_utf8(&directory).ok()?.lines().find_map(|line| line.strip_prefix(&wanted))?;
        Some(self.own_slot(slot.parse().ok()?))
    }

    /// False if there is no memory for it.
    fn load(&self) -> bool {
        if self.address.get() != 0 {
            return true;
        }
        let ((offset, length), alignment) = (self.place(Part::Data), self.header()[HEADER_WORDS - 1]);
        // SAFETY: the linker has checked that each relocation lies in the data, and a slot that holds
        // another type of function traps.
        unsafe {
            let data = aligned_alloc(alignment, (length + 1).next_multiple_of(alignment));
            if data.is_null() {
                return false;
            }
            self.read(data, offset, length);
            for (part, base) in
                [(Part::DataRelocations, data.addr()), (Part::SlotRelocations, self.own_slot(0))]
            {
                for word in self.words(part).into_iter().map(|at| data.add(at).cast::<usize>()) {
                    word.write_unaligned(word.read_unaligned().wrapping_add(base));
                }
            }
            self.address.set(data.addr());
            self.arities.set(self.bytes(Part::Arities).leak());
            transmute::<usize, extern "C" fn(usize)>(self.first_slot.get() + 1)(data.addr());
            for slot in self.words(Part::Constructors) {
                transmute::<usize, extern "C" fn()>(self.own_slot(slot))();
            }
        }
        true
    }
}

/// Each extension calls this as it is instantiated. A snapshot is only ever given the extensions that it
/// was made with, so they get the same slots again.
#[unsafe(no_mangle)]
extern "C" fn attach_extension(first_slot: usize) -> usize {
    let place = EXTENSIONS.iter().find(|place| [0, first_slot].contains(&place.first_slot.get()));
    place.map_or(0, |extension| {
        extension.first_slot.set(first_slot);
        extension.address.get()
    })
}

/// The handle is a copy of the path.
#[unsafe(no_mangle)]
unsafe extern "C" fn dlopen(path: *const c_char, _flags: c_int) -> Pointer {
    // SAFETY: a path ends in NUL.
    let Some(path) = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) }) else { return null_mut() };
    let file = format!("{}\t", in_packages(path));
    let lists = |extension: &Extension| {
        extension
            .bytes(Part::Directory)
            .split(|byte| *byte == b'\n')
            .any(|line| line.starts_with(file.as_bytes()))
    };
    match attached().find(|extension| lists(extension)) {
        Some(extension) if extension.load() => alloc::ffi::CString::from(path).into_raw().cast(),
        _ => null_mut(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(handle: *const c_char, name: *const c_char) -> usize {
    if handle.is_null() {
        return 0;
    }
    // SAFETY: both end in NUL.
    let (file, name) = unsafe { (in_packages(CStr::from_ptr(handle)), CStr::from_ptr(name)) };
    attached().find_map(|extension| extension.find(file, name.to_str().ok()?)).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn dlerror() -> *const c_char {
    c"this compiled module cannot be loaded in WebAssembly; only those of installed packages can".as_ptr()
}

fn in_packages(path: &CStr) -> &str {
    path.to_str().ok().and_then(|path| path.strip_prefix(PACKAGES)?.strip_prefix('/')).unwrap_or_default()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn report_missing_function(name: *const c_char) {
    // SAFETY: the linker ends each name with NUL.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    drop(crate::call::<Option<i32>>(c"report_missing_function", (name.into_owned(),)));
}

// CPython calls methods and getters through these. Packages often declare one without its last, unused
// arguments, which is harmless natively and would trap here.

#[unsafe(no_mangle)]
unsafe extern "C" fn call_leniently_with_2(first: Pointer, second: Pointer, function: usize) -> Pointer {
    // SAFETY: the caller's.
    unsafe { call_leniently([first, second, null_mut()], 2, function) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn call_leniently_with_3(
    first: Pointer,
    second: Pointer,
    third: Pointer,
    function: usize,
) -> Pointer {
    // SAFETY: the caller's.
    unsafe { call_leniently([first, second, third], 3, function) }
}

#[inline(always)]
unsafe fn call_leniently([first, second, third]: [Pointer; 3], given: u8, function: usize) -> Pointer {
    let is_the_engines = function <= EXTENSIONS[0].first_slot.get().wrapping_sub(1);
    // SAFETY: a slot that holds another type of function traps.
    unsafe {
        match if is_the_engines { given } else { arity(function).unwrap_or(given) } {
            0 => transmute::<usize, extern "C" fn() -> Pointer>(function)(),
            1 => transmute::<usize, extern "C" fn(Pointer) -> Pointer>(function)(first),
            2 => transmute::<usize, extern "C" fn(Pointer, Pointer) -> Pointer>(function)(first, second),
            _ => transmute::<usize, extern "C" fn(Pointer, Pointer, Pointer) -> Pointer>(function)(
                first, second, third,
            ),
        }
    }
}

fn arity(function: usize) -> Option<u8> {
    attached().find_map(|extension| {
        extension.arities.get().get(function.checked_sub(extension.own_slot(0))?).copied()
    })
}
