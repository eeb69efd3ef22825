//! Gathers the host programs that the operator has allowed for a run.

use super::Runtime;
use super::entry::Entry;
use crate::error::{Error, Result};
use crate::languages::Language;
use crate::policy::Settings;
use crate::sandbox::{HostProgram, HostPython, Program, Toolbox};
use std::path::Path;

/// The programs that may be started by name, and for a native run the host's interpreters.
pub(super) fn toolbox(runtime: &Runtime, settings: &Settings) -> Result<Toolbox> {
    // One that is not installed fails only the scripts that start it.
    let find = |name: &String| match name.as_str() {
        "python3" => HostPython::find(runtime.cache()).ok().map(|python| python.program),
        name => HostProgram::find(name),
    };
    let mut programs: Vec<_> = settings.allow_run.iter().filter_map(find).collect();
    if settings.native == Some(true) {
        refuse_what_the_jail_cannot_honour(settings)?;
        // A shell script may call either of these, wherever they are installed.
        programs.extend(HostPython::find(runtime.cache()).ok().map(|python| python.program));
        programs.extend(HostProgram::find("node"));
    }
    Ok(Toolbox { programs })
}

fn refuse_what_the_jail_cannot_honour(settings: &Settings) -> Result<()> {
    if settings.fuel.is_some() {
        return Err(Error::policy(
            "a native run has no fuel, so a fuel limit cannot be honoured; leave one of them out",
        ));
    }
    Ok(())
}

/// Why a script could not start `name`, if the policy allows it.
pub(super) fn not_installed(settings: &Settings, name: &str) -> Option<&'static str> {
    let is_missing =
        |allowed: &String| Path::new(allowed).ends_with(name) && HostProgram::find(allowed).is_none();
    let reason = "it is allowed to run, but there is no such program on PATH; install it, or give its path";
    settings.allow_run.iter().any(is_missing).then_some(reason)
}

/// Moves a script to the host's interpreter.
pub(super) fn leave_webassembly(script: &Path, entry: &mut Entry, toolbox: &Toolbox) -> Result<()> {
    let Program::Engine(language) = entry.program else { return Ok(()) };
    let name = entry.argv[0].as_str();
    let program = match language {
        Language::Python => toolbox.program(name).cloned(),
        _ => language.native_runners(script).iter().copied().chain([name]).find_map(HostProgram::find),
    };
    let program = program
        .ok_or_else(|| Error::unsupported(format!("a native run needs {name} on PATH; install it")))?;
    entry.argv[0].clone_from(&program.name);
    entry.program = Program::Host(program);
    Ok(())
}
