//! Engines made ready to run: compiled, linked, warmed up and saved as a memory image.

mod analysis;
mod extensions;
mod inspect;
mod job;
mod python;
mod watch;

pub(crate) use analysis::{Dependency, Origin, Timing};
pub(crate) use inspect::Source;
pub(crate) use job::{Allowance, Job};
pub(crate) use python::PackageSet;

use super::bindings::EnginePre;
use super::instance::{Guest, Instance};
use super::{Stop, imports};
use crate::cache::{Image, Pack};
use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::languages::Language;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use wasmtime::component::Linker;

/// An engine's code, with a snapshot of its memory to start from.
pub(crate) struct WarmEngine {
    code: EnginePre<Guest>,
    image: Arc<Image>,
}

impl WarmEngine {
    pub(super) async fn instance(&self) -> Result<Instance, Stop> {
        Instance::new(&self.code, self.image.clone()).await
    }
}

/// Every language's engine, each made ready on first use.
pub(crate) struct Engines {
    pub compiler: Compiler,
    linker: OnceLock<Linker<Guest>>,
    ready: [OnceLock<Arc<WarmEngine>>; Language::ALL.len()],
    python_library: Arc<OnceLock<Arc<Pack>>>,
    /// Snapshots with a script's imports in them, by cache name.
    snapshots: Mutex<HashMap<String, Arc<WarmEngine>>>,
    built_in: Mutex<HashMap<&'static str, extensions::Unpacked>>,
    sets: Mutex<HashMap<String, PackageSet>>,
    sources: Mutex<inspect::Recent>,
    background: Mutex<Option<std::thread::JoinHandle<()>>>,
}

impl Engines {
    pub(crate) fn new(compiler: Compiler) -> Self {
        let (linker, ready, python_library, snapshots, built_in, sets, sources, background) =
            Default::default();
        Self { compiler, linker, ready, python_library, snapshots, built_in, sets, sources, background }
    }

    pub(super) fn loaded(&self, language: Language) -> Option<Arc<WarmEngine>> {
        self.ready[language as usize].get().cloned()
    }

    /// Whether an earlier process has done the slow work.
    pub(crate) fn is_prepared(&self, language: Language) -> bool {
        snapshot_name(language).is_ok_and(|name| self.compiler.cache.root().join(name).exists())
    }

    /// Blocks, for seconds if this user has not needed the engine before.
    pub(crate) fn get(self: &Arc<Self>, language: Language) -> Result<Arc<WarmEngine>> {
        if let Some(engine) = self.loaded(language) {
            return Ok(engine);
        }
        let parts = language.engine()?;
        let component = self.compiler.code(parts, language.title())?;
        let code = self.link(&component, (language == Language::Python).then_some(&[]))?;
        let cold =
            || Ok(WarmEngine { code: code.clone(), image: self.compiler.initial_memory(parts)?.into() });
        if language == Language::Python {
            let library = self.prepare_python_library(cold)?;
            self.python_library.get_or_init(|| library.into());
        }
        let image = self.compiler.cache.entry(&snapshot_name(language)?, Image::open, |file| {
            Job::new(self, Allowance::patient())?.snapshot(&cold()?, &[], file)
        })?;
        let engine = Arc::new(WarmEngine { code, image: image.into() });
        Ok(self.ready[language as usize].get_or_init(|| engine).clone())
    }

    pub(super) fn linker(&self) -> Result<&Linker<Guest>> {
        if let Some(linker) = self.linker.get() {
            return Ok(linker);
        }
        let linker = imports::linker(self.compiler.wasm()).map_err(Error::engine)?;
        Ok(self.linker.get_or_init(|| linker))
    }
}

fn snapshot_name(language: Language) -> Result<String> {
    Ok(format!("engines/{}-{}.snapshot", language.title().to_lowercase(), language.version()?))
}
