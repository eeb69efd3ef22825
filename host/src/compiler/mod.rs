//! Compiles the embedded guests, once per user, and gives them their memory.

mod artifact;
mod child_process;
mod extensions;
mod memory;

#[cfg(feature = "js")]
pub(crate) use artifact::JAVASCRIPT;
pub(crate) use artifact::{
    Artifact, EngineParts, PIP, PYTHON, PYTHON_LIBRARY, SHELL, SHELL_PROGRAMS, WHEELS, WHEELS_INDEX,
    WORD_VECTORS,
};
pub(crate) use child_process::CompileError;
pub(crate) use extensions::CompiledFiles;
pub(crate) use memory::{Memory, with_image};

use crate::cache::{Cache, Image};
use crate::error::{Error, IoContext, Result};
use crate::text::digest;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::sync::{Arc, OnceLock};
use wasmtime::component::Component;

/// Enough for Python's default recursion limit through C code.
const WASM_STACK: usize = 16 << 20;
/// What host functions get on top of that.
const HOST_STACK: usize = 2 << 20;

/// Where notices about slow one-time work go.
pub(crate) type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// Turns WebAssembly into native code, through the cache.
pub(crate) struct Compiler {
    wasm: wasmtime::Engine,
    pub cache: Cache,
    pub progress: Progress,
    catalog: OnceLock<Component>,
}

impl Compiler {
    pub(crate) fn new(cache: Cache, progress: Progress) -> Result<Self> {
        let wasm = wasmtime::Engine::new(&config()).map_err(Error::engine)?;
        Ok(Self { wasm, cache, progress, catalog: OnceLock::new() })
    }

    pub(crate) fn wasm(&self) -> &wasmtime::Engine {
        &self.wasm
    }

    /// The catalog component. Blocks while it is compiled, the first time for this user.
    pub(crate) fn catalog(&self) -> Result<Component> {
        if let Some(component) = self.catalog.get() {
            return Ok(component.clone());
        }
        let component = self.embedded(&artifact::CATALOG, || ())?;
        Ok(self.catalog.get_or_init(|| component).clone())
    }

    /// An engine's code. Blocks while it is compiled, the first time for this user.
    pub(crate) fn code(&self, engine: &EngineParts, title: &str) -> Result<Component> {
        self.embedded(&engine.code, || {
            (self.progress)(&format!("preparing the {title} engine; this happens once"))
        })
    }

    /// An engine's memory before any of its code has run.
    pub(crate) fn initial_memory(&self, EngineParts { memory, .. }: &EngineParts) -> Result<Image> {
        let name = format!("engines/{}-{}.memory", memory.name, memory.digest);
        self.cache
            .entry(&name, Image::open, |file| Image::write(file, &memory.bytes()?).doing("write", &name))
    }

    fn embedded(&self, artifact: &Artifact, announce: impl FnOnce()) -> Result<Component> {
        let name = self.code_name(&format!("engines/{}-{}", artifact.name, artifact.digest));
        self.cache.entry(
            &name,
            |_| self.load_code(&name),
            |file| {
                announce();
                // Earlier versions' engines would otherwise stay for ever.
                self.cache.trim("engines", 512 << 20);
                let code = self.wasm.precompile_component(&artifact.bytes()?).map_err(Error::engine)?;
                file.write_all(&code).doing("write", &name)
            },
        )
    }

    /// Native code for a program that is not ours. `as_component` and the compiler run in a process
    /// that may take `memory` bytes, and that ends if this future is dropped.
    pub(crate) async fn program(
        &self,
        wasm: &[u8],
        as_component: fn(&[u8]) -> Result<Vec<u8>, String>,
        memory: u64,
    ) -> Result<Component, CompileError> {
        let name = self.code_name(&format!("programs/{}", digest([wasm])));
        let load = || self.cache.find(&name).and_then(|_| self.load_code(&name));
        if let Some(component) = load() {
            return Ok(component);
        }
        self.cache.trim("programs", 512 << 20);
        self.in_a_child(&name, memory, |compiler| {
            compiler.precompile_component(&as_component(wasm)?).map_err(|error| format!("{error:#}"))
        })
        .await?;
        Ok(load().ok_or_else(|| Error::engine("cannot load the compiled program"))?)
    }

    /// Saves what `compile` returns in the cache.
    async fn in_a_child(
        &self,
        name: &str,
        memory: u64,
        compile: impl FnOnce(&wasmtime::Engine) -> Result<Vec<u8>, String>,
    ) -> Result<(), CompileError> {
        let mut draft = self.cache.draft()?;
        // The child process has none of the threads that compile in parallel.
        let compiler = wasmtime::Engine::new(config().parallel_compilation(false)).map_err(Error::engine)?;
        child_process::run(draft.file(), memory, || compile(&compiler)).await?;
        Ok(self.cache.publish(name, draft)?)
    }

    fn code_name(&self, stem: &str) -> String {
        let mut compiler = DefaultHasher::new();
        self.wasm.precompile_compatibility_hash().hash(&mut compiler);
        format!("{stem}-{:x}.cwasm", compiler.finish())
    }

    /// The entry must have passed the cache's check.
    fn load_code(&self, name: &str) -> Option<Component> {
        // SAFETY: only this user can write to the cache, no grant opens it to a script, and an
        // entry is replaced by rename, never changed.
        unsafe { Component::deserialize_file(&self.wasm, self.cache.root().join(name)) }.ok()
    }
}

fn config() -> wasmtime::Config {
    let mut config = wasmtime::Config::new();
    config
        // Fuel also gives the yields at which time is checked, so epochs would only add cost.
        .consume_fuel(true)
        .max_wasm_stack(WASM_STACK)
        .async_stack_size(WASM_STACK + HOST_STACK)
        .with_host_memory(Arc::new(memory::Allocator::default()))
        .memory_init_cow(false)
        .memory_may_move(false)
        .wasm_memory64(false)
        // Compiled Python packages throw exceptions, which live on the collector's heap. Nothing else may.
        .wasm_gc(false)
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .native_unwind_info(false);
    config
}
