//! Gathers the host programs that the operator has allowed for a run.

use super::Script;
use super::entry::Entry;
use super::needs::Needs;
use super::packages::Provision;
use crate::engines::Language;
use crate::error::{Error, Result};
use crate::policy::Settings;
use crate::sandbox::{HostProgram, HostPython, Program, Toolbox};

/// The programs of `--allow-run`.
pub(super) fn allowed_programs(script: &Script, settings: &Settings) -> Result<Toolbox> {
    let find = |name: &String| {
        let program = match name.as_str() {
            "python3" => Some(HostPython::find(script.runtime.cache())?.program),
            name => HostProgram::find(name),
        };
        program.ok_or_else(|| {
            Error::Policy(format!(
                "--allow-run {name}: there is no such program on PATH; install it, or give its path"
            ))
        })
    };
    Ok(Toolbox { programs: settings.allow_run.iter().map(find).collect::<Result<_>>()?, packages: None })
}

/// Moves a script to the host's interpreter, for `--native`.
pub(super) fn leave_webassembly(
    script: &Script,
    settings: &Settings,
    needs: &Needs,
    entry: &mut Entry,
    toolbox: &mut Toolbox,
) -> Result<Provision> {
    if settings.fuel.is_some() {
        return Err(Error::Policy(
            "a native run has no fuel, so --fuel cannot be honoured; leave one of them out".into(),
        ));
    }
    if let Some(secret) = settings.secret.iter().find(|secret| !secret.host.is_loopback()) {
        return Err(Error::Policy(format!(
            "a native script makes its own TLS connections, so the secret {0} cannot be kept from it; \
             run it in WebAssembly, or hand the value over with --env {0}",
            secret.name
        )));
    }
    let python = HostPython::find(script.runtime.cache());
    let provision = match &python {
        Ok(python) => Provision::for_native_run(script, settings, needs, python, &mut toolbox.packages)?,
        Err(_) => Provision::default(),
    };
    // A shell script may call either of these, wherever they are installed.
    toolbox.programs.extend(python.as_ref().ok().map(|python| python.program.clone()));
    toolbox.programs.extend(HostProgram::find("node"));
    let program = match &entry.program {
        Program::Engine(Language::Python) => python?.program,
        Program::Engine(language) => {
            // Only recent versions of Node run TypeScript.
            let is_typescript = *language == Language::JavaScript
                && script.path.extension().is_some_and(|end| end.as_encoded_bytes().ends_with(b"ts"));
            let names = ["bun", "tsx"].into_iter().filter(|_| is_typescript).chain([entry.argv[0].as_str()]);
            let found = names.filter_map(HostProgram::find).next();
            found.ok_or_else(|| {
                Error::Unsupported(format!("--native needs {} on PATH; install it", entry.argv[0]))
            })?
        }
        Program::Host(program) => program.clone(),
        Program::Wasm(_) => return Ok(provision),
    };
    if program.path != script.path {
        entry.argv[0].clone_from(&program.name);
        toolbox.programs.push(program.clone());
    }
    entry.program = Program::Host(program);
    Ok(provision)
}
