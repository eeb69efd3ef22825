//! Chooses what runs a script.

use super::grants;
use crate::error::{Error, Problem, Remedy, Result};
use crate::policy::Settings;
use crate::report::Engine;
use crate::sandbox::{HostProgram, Program};
use crate::text::shell_word;
use std::path::Path;

pub(super) struct Entry {
    pub program: Program,
    /// The command line up to and including the script's path.
    pub argv: Vec<String>,
}

impl Entry {
    /// Outside WebAssembly only if nothing in it takes the script and `--native` is set.
    pub(super) fn of(path: &Path, text: &[u8], settings: &Settings) -> Result<Self> {
        let refuse = |problem: Problem| {
            let reason = format!("cannot run {}: {}", path.display(), problem.reason);
            Error::Unsupported(Problem { reason, ..problem })
        };
        let (is_native, script) = (settings.native == Some(true), grants::as_text(path)?);
        if text.starts_with(b"\0asm") {
            let program = Program::wasm(settings.allow_wasm == Some(true), path.into()).map_err(refuse)?;
            return Ok(Self { program, argv: vec![script] });
        }
        let Some(mut argv) = Program::interpreter_line(path, text) else {
            return match (text.starts_with(b"\x7fELF"), HostProgram::find(&script)) {
                (true, Some(program)) if is_native => {
                    Ok(Self { program: Program::Host(program), argv: vec![script] })
                }
                (true, Some(_)) => Err(refuse(Problem::new("it is a native program", Remedy::Native))),
                _ => Err(refuse("it has no shebang, and is not a .py, .sh, .js or .ts file".into())),
            };
        };
        argv.push(script);
        let interpreter = shell_word(&argv[0]).into_owned();
        let program = match Program::by_name(&mut argv) {
            Some(program) => program,
            None if is_native => HostProgram::find(&argv[0])
                .map(Program::Host)
                .ok_or_else(|| refuse(format!("{interpreter} is not on PATH; install it").into()))?,
            None => {
                let reason = format!("it needs {interpreter}, which does not run in WebAssembly");
                return Err(refuse(Problem::new(reason, Remedy::Native)));
            }
        };
        Ok(Self { program, argv })
    }

    pub(super) fn engine(&self) -> Engine {
        match self.program {
            Program::Engine(language) => language.reported_as(),
            Program::Wasm(_) => Engine::Wasm,
            Program::Host(_) => Engine::Native,
        }
    }
}
