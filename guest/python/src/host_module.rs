//! The built-in module `_host`: our WIT imports as Python functions (see `stubs/_host.pyi`).
//!
//! A call that can fail returns `(error, value)`, where `error` is `(kind, message)` or `None`.
//! One that takes a descriptor raises `OSError`.

use crate::cpython::{self as c, PyMethodDef, Raw};
use crate::libc::descriptors;
use crate::skillcell::skills::descriptors::{self as host, IoError, LockMode, Range};
use crate::skillcell::skills::events::{self, Event};
use crate::skillcell::skills::{advice, code, http, permissions, precompiled, process};
use crate::values::{FromPython, IntoPython, Object, Raised};
use alloc::string::String;
use alloc::vec::Vec;
use core::mem::ManuallyDrop;
use core::ptr::{null, null_mut};

type Fallible<T> = (Option<(String, String)>, Option<T>);
type Pairs<T> = Vec<(String, T)>;

fn failed<T>(kind: &str, message: String) -> Fallible<T> {
    (Some((kind.into(), message)), None)
}

fn http_result<T>(result: Result<T, http::HttpError>) -> Fallible<T> {
    match result {
        Ok(value) => (None, Some(value)),
        Err(http::HttpError::Denied(message)) => failed("denied", message),
        Err(http::HttpError::Timeout) => failed("timeout", "timed out".into()),
        Err(http::HttpError::Failed(message)) => failed("failed", message),
    }
}

impl From<IoError> for Raised {
    fn from(error: IoError) -> Self {
        descriptors::fail(error);
        // SAFETY: the interpreter is running.
        unsafe { c::PyErr_SetFromErrno(c::PyExc_OSError) };
        Self
    }
}

/// Has CPython run the handlers of the signals that come, as soon as it is back in Python code.
fn wait_and_trip(events: &[Event], nanoseconds: Option<u64>) -> Vec<u32> {
    let wakening = events::wait(events, nanoseconds);
    for signal in (1..32).filter(|signal| wakening.signals >> signal & 1 == 1) {
        // SAFETY: it checks the number.
        unsafe { c::PyErr_SetInterruptEx(signal) };
    }
    wakening.ready
}

/// Python knows them by their places here.
const LOCK_MODES: [LockMode; 3] = [LockMode::Unlocked, LockMode::Shared, LockMode::Exclusive];

fn lock_mode(place: u32) -> Result<LockMode, IoError> {
    LOCK_MODES.get(place as usize).copied().ok_or(IoError::Invalid)
}

fn range((start, length): (i64, i64)) -> Range {
    Range { start: start as u64, length: length as u64 }
}

macro_rules! functions {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) $body:block)+) => {
        static mut FUNCTIONS: &mut [PyMethodDef] = &mut [
            $(PyMethodDef {
                name: concat!(stringify!($name), "\0").as_ptr().cast(),
                function: {
                    extern "C" fn $name(_module: Raw, arguments: Raw) -> Raw {
                        let attempt = || {
                            // SAFETY: CPython lends a tuple for the length of the call.
                            let arguments = ManuallyDrop::new(unsafe { Object::new(arguments) }?);
                            let ($($parameter,)*): ($($type,)*) = FromPython::from_python(&arguments)?;
                            $body.into_python()
                        };
                        attempt().map_or(null_mut(), Object::into_raw)
                    }
                    Some($name)
                },
                flags: c::METH_VARARGS,
                doc: null(),
            },)+
            PyMethodDef { name: null(), function: None, flags: 0, doc: null() },
        ];
    };
}

functions! {
    fn spawn(argv: Vec<String>, env: Pairs<String>, cwd: String, descriptors: Vec<(u32, u32)>, is_tied: bool) {
        match process::spawn(&process::Command { argv, env, cwd, descriptors, is_tied }) {
            Ok(child) => (None, Some(i64::from(child))),
            Err(process::SpawnError::NotFound) => failed("not-found", String::new()),
            Err(process::SpawnError::Busy(message)) => failed("busy", message),
            Err(process::SpawnError::Refused(message)) => failed("refused", message),
        }
    }

    fn reap(child: u32) {
        process::reap(child).map(|ending| match ending {
            process::Ending::Exited(code) => i64::from(code),
            process::Ending::Signalled(signal) => -i64::from(signal),
        })
    }

    fn parent_id() {
        i64::from(process::identity().1)
    }

    fn send_signal(target: u32, signal: u32, is_for_group: bool) {
        let exists = process::send_signal(target, signal as u8, is_for_group);
        // It may have been for us.
        wait_and_trip(&[], Some(0));
        i64::from(exists)
    }

    fn handle_signals(caught: u32, ignored: u32) {
        // SAFETY: the interpreter is running.
        let state = unsafe { c::PyThreadState_Get() };
        process::flag_signals_at((state as usize + c::EVAL_BREAKER_WORD * size_of::<usize>()) as u32, c::COLLECTION_DUE);
        process::handle_signals(caught, ignored)
    }

    fn notice_signals() {
        drop(wait_and_trip(&[], Some(0)))
    }

    fn set_alarm(nanoseconds: Option<i64>) {
        process::set_alarm(nanoseconds.map(|time| time.max(0) as u64))
    }

    fn wait(events: Pairs<u32>, nanoseconds: Option<i64>) {
        let event = |(kind, id): (String, u32)| match kind.as_str() {
            "readable" => Event::Readable(id),
            "writable" => Event::Writable(id),
            "ended" => Event::Ended(id),
            _ => Event::Answered(id),
        };
        let events: Vec<_> = events.into_iter().map(event).collect();
        let ready = wait_and_trip(&events, nanoseconds.map(|time| time.max(0) as u64));
        ready.into_iter().map(i64::from).collect::<Vec<_>>()
    }

    fn pipe() {
        descriptors::pipe().map(|(reader, writer)| (i64::from(reader), i64::from(writer)))?
    }

    fn duplicate(descriptor: i32, target: Option<i32>) {
        i64::from(descriptors::duplicate(descriptor, target)?)
    }

    fn share(descriptor: i32) {
        i64::from(descriptors::share(descriptor)?.number)
    }

    fn kind_of(descriptor: i32) {
        let found = descriptors::shared(descriptor).and_then(|shared| host::describe(shared.number));
        found.map(|found| String::from(["pipe", "file", "device"][found.kind as usize]))
    }

    fn blocking(descriptor: i32, is_blocking: Option<bool>) {
        let shared = descriptors::share(descriptor)?;
        i64::from(shared.is_blocking.replace(is_blocking.unwrap_or(shared.is_blocking.get())))
    }

    fn has_ended(descriptor: i32) {
        i64::from(host::describe(descriptors::share(descriptor)?.number).is_some_and(|found| found.is_spent))
    }

    fn read_by_line(descriptor: i32) {
        descriptors::share(descriptor)?.reads_by_line.set(true)
    }

    fn lock(descriptor: i32, mode: u32, extent: Option<(i64, i64)>) {
        host::lock(descriptors::share(descriptor)?.number, lock_mode(mode)?, extent.map(range))?
    }

    fn lock_in_the_way(descriptor: i32, mode: u32, extent: (i64, i64)) {
        host::lock_in_the_way(descriptors::share(descriptor)?.number, lock_mode(mode)?, range(extent))? as i64
    }

    fn transactions() {
        crate::sqlite::transactions()
    }

    fn which(program: String) {
        process::which(&program)
    }

    fn start_request(method: String, url: String, headers: Pairs<Vec<u8>>, body: Vec<u8>, timeout_ms: Option<i64>) {
        let timeout_ms = timeout_ms.map(|ms| ms.max(0) as u64);
        http_result(http::start(&http::Request { method, url, headers, body, timeout_ms }).map(i64::from))
    }

    fn take_head(request: u32) {
        let head = |head: http::Head| (i64::from(head.status), head.reason, head.headers);
        http_result(http::take_head(request).map(|found| found.map(head)))
    }

    fn read_body(request: u32) {
        http_result(http::read(request))
    }

    fn close_request(request: u32) {
        http::close(request)
    }

    fn mode(path: String) {
        permissions::mode(&path).map(i64::from)
    }

    fn set_mode(path: String, mode: i32) {
        i64::from(permissions::set_mode(&path, mode as u32))
    }

    fn set_umask(mask: i32) {
        i64::from(crate::libc::set_umask(mask as u32))
    }

    fn path_of(descriptor: i32) {
        crate::libc::path_of(descriptor)
    }

    fn admit(path: String, cwd: String) {
        code::admit(&path, &cwd).err()
    }

    fn may_load(path: String) {
        i64::from(code::may_load(&path))
    }

    fn bytecode(source: Vec<u8>) {
        precompiled::lookup(&source)
    }

    fn missing_module(name: String) {
        advice::missing_module(&name)
    }

    fn absent_module(name: String) {
        advice::absent_module(&name)
    }

    fn raw_socket(target: String) {
        advice::raw_socket(&target)
    }

    fn make_mutable(class: Object) {
        // SAFETY: the word is written only if it holds the type's flags, as CPython's layout says.
        unsafe {
            let flags = class.raw().cast::<u32>().add(c::TYPE_FLAGS_WORD);
            if *flags == c::PyType_GetFlags(class.raw()) {
                *flags &= !c::IMMUTABLE_TYPE;
            }
        }
    }

    fn remove_clear_slot(class: Object) {
        // SAFETY: the word is written only if it holds that slot, which a type may leave empty.
        unsafe {
            let slot = class.raw().cast::<Raw>().add(c::TYPE_CLEAR_WORD);
            if *slot == c::PyType_GetSlot(class.raw(), c::CLEAR_SLOT) {
                *slot = null_mut();
            }
        }
    }

    fn make_immortal(objects: Vec<Object>) {
        for object in objects {
            // SAFETY: the object is live, and is now never freed.
            unsafe { c::_Py_SetImmortal(object.raw()) };
        }
    }
}

/// `PyModuleDef`, as 32-bit words.
#[repr(C)]
struct ModuleDefinition {
    reference_count: u32,
    base: [usize; 4],
    name: *const u8,
    doc: usize,
    size: isize,
    functions: *mut PyMethodDef,
    slots_and_collector: [usize; 4],
}

pub(crate) extern "C" fn create() -> Raw {
    // SAFETY: this runs once, and the definition is leaked so that it outlives the module.
    unsafe {
        let definition = alloc::boxed::Box::new(ModuleDefinition {
            reference_count: 1,
            base: [0; 4],
            name: c"_host".as_ptr().cast(),
            doc: 0,
            size: 0,
            functions: (&raw mut *FUNCTIONS).cast(),
            slots_and_collector: [0; 4],
        });
        c::PyModuleDef_Init(alloc::boxed::Box::into_raw(definition).cast())
    }
}
