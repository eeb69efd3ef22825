//! Gathers the host programs that the operator has allowed for a run.

use super::Runtime;
use super::entry::Entry;
use crate::error::{Error, Problem, Remedy, Result};
use crate::languages::Language;
use crate::policy::Settings;
use crate::sandbox::{HostProgram, HostPython, Program, Toolbox};
use std::path::Path;

/// The programs that may be started by name, and for a native run the host's interpreters.
pub(super) fn toolbox(runtime: &Runtime, settings: &Settings) -> Result<Toolbox> {
    let find = |name: &String| {
        let program = match name.as_str() {
            "python3" => Some(HostPython::find(runtime.cache())?.program),
            name => HostProgram::find(name),
        };
        program.ok_or_else(|| {
            Error::policy(format!(
                "{name} is allowed to run, but there is no such program on PATH; install it, or give its path"
            ))
        })
    };
    let mut programs: Vec<_> = settings.allow_run.iter().map(find).collect::<Result<_>>()?;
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
    if let Some(secret) = settings.secret.iter().find(|secret| !secret.host.is_loopback()) {
        let reason = format!(
            "a native script makes its own TLS connections, so only WebAssembly can keep the secret {} from it",
            secret.name
        );
        return Err(Error::Policy(Problem::new(reason, Remedy::Env(secret.name.clone()))));
    }
    Ok(())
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
