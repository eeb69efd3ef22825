//! Turns a Python package's compiled modules into one extension of the engine, once per user.

use super::artifact::{PYTHON, PYTHON_SYMBOLS, RUNTIME};
use super::{Artifact, CompileError, Compiler};
use crate::cache::Pack;
use crate::error::{Error, IoContext, Problem, Remedy, Result};
use crate::tasks::block_on;
use crate::text::{digest, printable};
use skillcell_linker::{Package, into_extension};
use std::io::Write;
use std::sync::Arc;
use wasmtime::Module;

const CACHE_LIMIT: u64 = 2 << 30;
/// For compiling a stranger's package. It is more than pandas takes.
const MEMORY_LIMIT: u64 = 2 << 30;

/// The compiled modules of one package.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct CompiledFiles {
    pub package: String,
    /// Of their content.
    pub digest: String,
    /// In the package's pack.
    pub paths: Vec<String>,
}

impl Compiler {
    /// For a place that no package needs.
    pub(crate) fn empty_extension(&self) -> Result<Module> {
        self.own_extension(&self.code_name("engines/empty"), || Ok(wasm_encoder::Module::new().finish()))
    }

    /// Blocks while it is compiled on every core, the first time for this user.
    pub(crate) fn built_in_extension(&self, wheel: &Artifact, pack: &Arc<Pack>) -> Result<Module> {
        self.own_extension(&self.extension_name(wheel.name, wheel.digest), || {
            self.announce(wheel.name);
            let files = read(pack, pack.paths().filter(|path| path.ends_with(".so")))?;
            linker()?(&Package { files: &files, prefix: None }).map_err(Error::engine)
        })
    }

    /// The same for a wheel that its makers built with Emscripten. It is linked and compiled in a limited
    /// process, which ends if `cancelled` does.
    pub(crate) fn strangers_extension(
        &self,
        CompiledFiles { package, digest, paths }: &CompiledFiles,
        pack: &Arc<Pack>,
        cancelled: impl Future<Output = Error>,
    ) -> Result<Module> {
        let name = self.extension_name("wheel", digest);
        let load = || self.cache.find(&name).and_then(|_| self.load_module(&name));
        if let Some(module) = load() {
            return Ok(module);
        }
        self.announce(package);
        let (files, link) = (read(pack, paths.iter())?, linker()?);
        let compiling = self.in_a_child(&name, MEMORY_LIMIT, |compiler| {
            let linked = link(&Package { files: &files, prefix: Some("emscripten_") }).map_err(|error| {
                let file = error.library.and_then(|index| paths.get(index));
                format!("{}: {}", file.map_or("its compiled code", String::as_str), error.problem)
            })?;
            compiler.precompile_module(&linked).map_err(|error| format!("{error:#}"))
        });
        let refuse = |error: CompileError| {
            let reason = format!("the wheel of {package} cannot run in WebAssembly: {error}");
            Error::Packages(Problem::new(printable(&reason), Remedy::Native))
        };
        block_on(async {
            tokio::select! {
                biased;
                error = cancelled => Err(error),
                compiled = compiling => compiled.map_err(refuse),
            }
        })??;
        load().ok_or_else(|| Error::engine(format!("cannot load the compiled {package}")))
    }

    fn own_extension(&self, name: &str, wasm: impl FnOnce() -> Result<Vec<u8>>) -> Result<Module> {
        self.cache.entry(
            name,
            |_| self.load_module(name),
            |file| {
                file.write_all(&self.wasm.precompile_module(&wasm()?).map_err(Error::engine)?)
                    .doing("write", name)
            },
        )
    }

    fn announce(&self, package: &str) {
        (self.progress)(&format!("preparing {package}; this happens once"));
        self.cache.trim("extensions", CACHE_LIMIT);
    }

    /// Its code holds the engine's addresses.
    fn extension_name(&self, stem: &str, content: &str) -> String {
        let parts = RUNTIME.iter().map(|library| library.digest).chain([PYTHON.code.digest, content]);
        self.code_name(&format!("extensions/{stem}-{}", digest(parts)))
    }

    /// The entry must have passed the cache's check.
    fn load_module(&self, name: &str) -> Option<Module> {
        // SAFETY: as in `load_code`.
        unsafe { Module::deserialize_file(&self.wasm, self.cache.root().join(name)) }.ok()
    }
}

fn read<'a>(pack: &Arc<Pack>, paths: impl Iterator<Item = &'a String>) -> Result<Vec<(String, Vec<u8>)>> {
    paths.map(|path| Ok((path.clone(), pack.read(path).doing("read", path)?))).collect()
}

fn linker() -> Result<impl Fn(&Package) -> Result<Vec<u8>, skillcell_linker::Error>> {
    let runtime = RUNTIME.iter().map(Artifact::bytes).collect::<Result<Vec<_>>>()?;
    let symbols = String::from_utf8(PYTHON_SYMBOLS.bytes()?).map_err(Error::engine)?;
    Ok(move |package: &Package| into_extension(package, &runtime, &symbols))
}
