//! The Python engine's shim: starts CPython and hands each export to the `_skillcell` package.
//!
//! `host/build` links it with prebuilt CPython and libc.

#![no_std]

extern crate alloc;

#[path = "../../../wit/conventions.rs"]
mod conventions;
mod cpython;
mod extensions;
mod host_module;
mod libc;
mod small_objects;
mod sqlite;
mod values;

use alloc::ffi::CString;
use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::CStr;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicBool, Ordering};
use cpython as c;
use values::{FromPython, IntoPython, Object, Raised};

wit_bindgen::generate!({
    path: "../../wit",
    world: "engine",
    disable_run_ctors_once_workaround: true,
});

static STARTED: AtomicBool = AtomicBool::new(false);

struct Python;

impl Guest for Python {
    fn warm(preload: Vec<String>) -> Result<(), String> {
        let failure: Option<String> =
            call(c"warm", (preload,)).unwrap_or_else(|Raised| Some("warm-up failed".into()));
        libc::forget_host();
        small_objects::retire_pools();
        failure.map_or(Ok(()), Err)
    }

    fn run(Invocation { argv, env, cwd }: Invocation) -> i32 {
        libc::descriptors::inherit();
        call(c"run", (argv, env, cwd)).unwrap_or(1)
    }

    fn inspect(file_name: String, source: Vec<u8>) -> Analysis {
        let unread = || (Vec::new(), None, 0, Vec::new(), Vec::new(), Some("parsing it failed".into()), None);
        let (imports, first_effect, starts_programs, programs, urls, problem, bytecode) =
            call(c"inspect", (file_name, source)).unwrap_or_else(|Raised| unread());
        let first_effect = first_effect.map(|count: i32| count as u32);
        let starts_programs = starts_programs != 0_i32;
        Analysis { imports, first_effect, starts_programs, programs, urls, problem, bytecode }
    }
}

export!(Python);

impl values::Item for Dependency {}

/// From `analysis.Dependency`.
impl FromPython for Dependency {
    fn from_python(object: &Object) -> Result<Self, Raised> {
        let (name, origin, timing): (String, String, String) = FromPython::from_python(object)?;
        let origin = match origin.as_str() {
            "standard" => Origin::Standard,
            "absent" => Origin::Absent,
            _ => Origin::Search(name.clone()),
        };
        let timing = match timing.as_str() {
            "at-start" => Timing::AtStart,
            "member" => Timing::Member,
            _ => Timing::Later,
        };
        Ok(Self { name, origin, timing })
    }
}

/// Calls a function of `_skillcell`, starting the interpreter first unless a snapshot holds it.
fn call<T: FromPython>(name: &CStr, arguments: impl IntoPython) -> Result<T, Raised> {
    // SAFETY: there is one thread, and it holds the interpreter from `start` on.
    unsafe {
        if !has_started() {
            start();
        }
        let attempt = || {
            let module = Object::new(c::PyImport_ImportModule(c"_skillcell".as_ptr()))?;
            let function = Object::new(c::PyObject_GetAttrString(module.raw(), name.as_ptr()))?;
            let arguments = arguments.into_python()?;
            let result = c::PyObject_Call(function.raw(), arguments.raw(), null_mut());
            T::from_python(&Object::new(result)?)
        };
        attempt().inspect_err(|Raised| c::PyErr_Print())
    }
}

/// Runs `work` from C code that has let go of the interpreter, as CPython does around slow calls.
fn with_interpreter<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the interpreter has started, and the two calls are paired.
    unsafe {
        let state = c::PyGILState_Ensure();
        let result = work();
        c::PyGILState_Release(state);
        result
    }
}

/// Waits from C code, while Python's threads and signal handlers run. False if one of them has raised an
/// exception, which comes out when CPython next looks for signals.
fn wait_in_python(name: &CStr, arguments: impl IntoPython) -> bool {
    /// The signal whose handler, in `compat/signals.py`, raises that exception.
    const CARRIER: i32 = 40;
    let is_over = with_interpreter(|| call(name, arguments).unwrap_or(false));
    if !is_over {
        // SAFETY: it may be called at any time.
        unsafe { c::PyErr_SetInterruptEx(CARRIER) };
    }
    is_over
}

fn has_started() -> bool {
    STARTED.load(Ordering::Relaxed)
}

unsafe fn start() {
    let numbers = [
        (c"utf8_mode", 1),
        (c"write_bytecode", 0),
        // Nothing waits in a buffer, so a limit that ends the run loses no output.
        (c"buffered_stdio", 0),
        (c"isolated", 0),
        (c"safe_path", 0),
    ];
    let text = |text: &str| CString::new(text).unwrap_or_default();
    let texts =
        [(c"home", text(conventions::PYTHON_HOME)), (c"executable", text(conventions::PYTHON_PROGRAM))];
    let folders = [conventions::PYTHON_LIBRARY, conventions::PACKAGES].map(text);
    let search_path = folders.each_ref().map(|folder| folder.as_ptr());
    // SAFETY: the caller has checked that this is the first call; every string ends in NUL.
    unsafe {
        libc::start_libraries();
        small_objects::install();
        let config = c::PyInitConfig_Create();
        let mut status = c::PyInitConfig_AddModule(config, c"_host".as_ptr(), host_module::create);
        for (name, value) in numbers {
            status |= c::PyInitConfig_SetInt(config, name.as_ptr(), value);
        }
        for (name, value) in texts {
            status |= c::PyInitConfig_SetStr(config, name.as_ptr(), value.as_ptr());
        }
        let name = c"module_search_paths".as_ptr();
        status |= c::PyInitConfig_SetStrList(config, name, search_path.len(), search_path.as_ptr());
        assert!(status == 0 && c::Py_InitializeFromInitConfig(config) == 0);
    }
    STARTED.store(true, Ordering::Relaxed);
}
