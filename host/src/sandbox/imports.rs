//! The linker that offers `wit/engine.wit` with WASI, and the host's side of its smaller interfaces.

use super::bindings::{Engine, advice, code, contents, permissions, precompiled};
use super::instance::{Guest, Running};
use super::{MissingModule, files};
use crate::report::DenialKind;
use std::sync::atomic::Ordering::Relaxed;
use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker};

pub(super) const PROCESS: &str = "skillcell:skills/process@0.1.0";

pub(super) fn linker(engine: &wasmtime::Engine) -> Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    linker.allow_shadowing(true);
    files::add_to_linker(&mut linker)?;
    Engine::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    Ok(linker)
}

impl permissions::Host for Guest {
    fn last_examined(&mut self) -> Result<permissions::Details> {
        Ok(self.examined.details)
    }

    fn umask(&mut self) -> Result<u32> {
        Ok(self.running().process.umask.load(Relaxed))
    }

    fn set_umask(&mut self, mask: u32) -> Result<()> {
        self.running().process.umask.store(mask & 0o777, Relaxed);
        Ok(())
    }

    fn mode(&mut self, path: String) -> Result<Option<u32>> {
        Ok(self.files().mode(path.as_ref()))
    }

    fn may_write(&mut self, path: String) -> Result<bool> {
        Ok(self.files().may_write(path.as_ref()))
    }

    fn set_mode(&mut self, path: String, mode: u32) -> Result<bool> {
        Ok(self.files().set_mode(path.as_ref(), mode).is_ok())
    }
}

impl contents::Host for Guest {
    fn read(&mut self, path: String) -> Result<Option<Vec<u8>>> {
        self.files().budget().check_time()?;
        Ok(self.files().read_if_small(&path))
    }
}

impl code::Host for Guest {
    fn admit(&mut self, path: String, cwd: String) -> Result<Result<String, String>> {
        let Running { sandbox, holder, .. } = self.running();
        let path = sandbox.locate(*holder, &cwd, &path);
        let is_allowed = sandbox.may_load(*holder, self.files(), &path);
        Ok(if is_allowed { Ok(path.to_string_lossy().into()) } else { Err(sandbox.refuse_to_load(&path)) })
    }

    fn may_load(&mut self, path: String) -> Result<bool> {
        Ok(self.running().sandbox.may_load(self.running().holder, self.files(), path.as_ref()))
    }
}

impl precompiled::Host for Guest {
    fn lookup(&mut self, source: Vec<u8>) -> Result<Option<Vec<u8>>> {
        let known = self.running().supplies.sources.iter().find(|known| known.text == source);
        Ok(known.and_then(|known| known.analysis.bytecode.clone()))
    }
}

impl advice::Host for Guest {
    fn missing_module(&mut self, name: String) -> Result<()> {
        if name.len() <= 200 {
            *self.running().sandbox.missing_module.lock().unwrap() = Some(MissingModule::NotFound(name));
        }
        Ok(())
    }

    fn absent_module(&mut self, name: String) -> Result<()> {
        if name.len() <= 200 {
            *self.running().sandbox.missing_module.lock().unwrap() = Some(MissingModule::Absent(name));
        }
        Ok(())
    }

    fn raw_socket(&mut self, target: String) -> Result<()> {
        let reason = "no option allows sockets, but HTTP clients can reach granted hosts";
        self.files().denials().explain(DenialKind::Net, &target, reason, None);
        Ok(())
    }
}
