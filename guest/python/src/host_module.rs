//! The built-in module `_host`: our WIT imports as Python functions (see `stubs/_host.pyi`).
//!
//! A call that can fail returns `(error, value)`, where `error` is `(kind, message)` or `None`.

use crate::cpython::{self as c, PyMethodDef, Raw};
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

fn output(name: &str) -> Result<process::Output, Raised> {
    Ok(match name {
        "parent-stdout" => process::Output::ParentStdout,
        "parent-stderr" => process::Output::ParentStderr,
        "capture-stdout" => process::Output::CaptureStdout,
        "capture-stderr" => process::Output::CaptureStderr,
        "discard" => process::Output::Discard,
        _ => return Err(Raised::value_error(c"unknown output")),
    })
}

macro_rules! functions {
    ($(fn $name:ident($($parameter:ident: $type:ty),+) $body:block)+) => {
        static mut FUNCTIONS: &mut [PyMethodDef] = &mut [
            $(PyMethodDef {
                name: concat!(stringify!($name), "\0").as_ptr().cast(),
                function: {
                    extern "C" fn $name(_module: Raw, arguments: Raw) -> Raw {
                        let attempt = || {
                            // SAFETY: CPython lends a tuple for the length of the call.
                            let arguments = ManuallyDrop::new(unsafe { Object::new(arguments) }?);
                            let ($($parameter,)+): ($($type,)+) = FromPython::from_python(&arguments)?;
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
    fn spawn(
        argv: Vec<String>, env: Pairs<String>, cwd: String, stdin: Option<Vec<u8>>,
        stdout: String, stderr: String, timeout_ms: Option<i64>
    ) {
        let stdin = stdin.map_or(process::Input::Inherit, process::Input::Bytes);
        let (stdout, stderr) = (output(&stdout)?, output(&stderr)?);
        let timeout_ms = timeout_ms.map(|ms| ms.max(0) as u64);
        match process::spawn(&process::Command { argv, env, cwd, stdin, stdout, stderr, timeout_ms }) {
            Ok(done) => {
                let (code, timed_out) = (i64::from(done.exit_code), i64::from(done.timed_out));
                (None, Some((code, done.stdout, done.stderr, timed_out)))
            }
            Err(process::SpawnError::NotFound) => failed("not-found", String::new()),
            Err(process::SpawnError::Refused(message)) => failed("refused", message),
        }
    }

    fn which(program: String) {
        process::which(&program)
    }

    fn send(method: String, url: String, headers: Pairs<Vec<u8>>, body: Vec<u8>, timeout_ms: Option<i64>) {
        let timeout_ms = timeout_ms.map(|ms| ms.max(0) as u64);
        http_result(http::send(&http::Request { method, url, headers, body, timeout_ms }).map(|reply| {
            let body = i64::from(reply.body.take_handle());
            (i64::from(reply.status), reply.reason, reply.headers, body)
        }))
    }

    fn read_body(handle: i32) {
        // SAFETY: the runtime checks handles, and traps on one that `send` did not return.
        let body = ManuallyDrop::new(unsafe { http::Body::from_handle(handle as u32) });
        http_result(body.read())
    }

    fn close_body(handle: i32) {
        // SAFETY: as in `read_body`.
        drop(unsafe { http::Body::from_handle(handle as u32) })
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
