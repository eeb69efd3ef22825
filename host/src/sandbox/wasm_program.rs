//! Runs a skill's own WASI program, under the same guards as an engine.

use super::imports::PROCESS;
use super::instance::{Guest, Metered};
use super::processes::Process;
use super::{Command, Sandbox, Stop};
use crate::compiler::CompileError;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER,
};
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{ImportSection, Module, RawSection};
use wasmparser::{Parser, Payload};

const MAX_SIZE: usize = 32 << 20;

pub(super) async fn run(
    sandbox: &Arc<Sandbox>,
    path: &Path,
    command: Command,
    process: &Arc<Process>,
) -> Result<i32, Stop> {
    let files = &sandbox.grants(command.holder).files;
    let wasm =
        files.read(path, MAX_SIZE + 1).map_err(|e| Stop::Crash(std::io::Error::from(e).to_string()))?;
    if wasm.len() > MAX_SIZE {
        return Err(Stop::Crash(format!(
            "{} is larger than the limit of {} MiB",
            path.display(),
            MAX_SIZE >> 20
        )));
    }
    let held = sandbox.budget().reserve(wasm.len())?;
    // A script could write any number of programs, so only the first is compiled off the clock.
    let paused = (command.depth == 0).then(|| sandbox.budget().pause());
    let as_component =
        |wasm: &[u8]| as_component(wasm).map_err(|error| format!("it is not a WASI program: {error:#}"));
    let compiled =
        sandbox.engines.compiler.program(&wasm, as_component, sandbox.budget().memory_left()).await;
    let component = compiled.map_err(|error| match error {
        CompileError::OutOfMemory => Stop::OutOfMemory,
        CompileError::Failed(reason) => Stop::Crash(reason),
    })?;
    let linker = sandbox.engines.linker().map_err(|error| Stop::Crash(error.to_string()))?;
    let code = linker.instantiate_pre(&component).map_err(|error| Stop::Crash(format!("{error:#}")))?;
    drop((wasm, held, paused));

    let mut store = Metered::new(Guest::store(code.engine())?);
    Guest::start(&mut store, sandbox, &command, process)?;
    // Such a program knows no working folder but the preopen `.`, which its libc confuses with `/`.
    let tops = files.mounts.iter().filter_map(|mount| mount.at.iter().nth(1)).chain(["dev".as_ref()]);
    let mut preopens: Vec<(String, PathBuf)> = vec![(".".into(), command.cwd.into())];
    preopens.extend(tops.map(|top| Path::new("/").join(top)).map(|top| (top.to_string_lossy().into(), top)));
    store.0.data_mut().set_preopens(preopens);

    let (store, meter) = store.parts();
    let running = async {
        let program =
            wasmtime_wasi::p2::bindings::CommandPre::new(code)?.instantiate_async(&mut *store).await?;
        Ok(i32::from(program.wasi_cli_run().call_run(store).await?.is_err()))
    };
    meter.run(running, || ()).await
}

/// Core modules are adapted, because wasmtime's own preview-1 support would bypass our files.
fn as_component(wasm: &[u8]) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    if Parser::is_component(wasm) {
        return Ok(wasm.into());
    }
    let mut module = with_our_exit(wasm)?;
    let mut resolve = wit_parser::Resolve::default();
    let wit = "package skillcell:skills@0.1.0; interface process { exit: func(code: s32); } world program { import process; }";
    let package = resolve.push_str("exit.wit", wit)?;
    let world = resolve.select_world(&[package], None)?;
    wit_component::embed_component_metadata(
        &mut module,
        &resolve,
        world,
        wit_component::StringEncoding::UTF8,
        false,
    )?;
    Ok(wit_component::ComponentEncoder::default()
        .validate(true)
        .module(&module)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER)?
        .encode()?)
}

/// The adapter's `proc_exit` turns every failure into 1, so that import is pointed at ours.
fn with_our_exit(wasm: &[u8]) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let mut module = Module::new();
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::ImportSection(imports) => {
                let mut section = ImportSection::new();
                for import in imports.into_imports() {
                    let import = import?;
                    let (from, name) = match (import.module, import.name) {
                        (WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, "proc_exit") => (PROCESS, "exit"),
                        other => other,
                    };
                    section.import(from, name, RoundtripReencoder.entity_type(import.ty)?);
                }
                module.section(&section);
            }
            other => {
                if let Some((id, range)) = other.as_section() {
                    module.section(&RawSection {
                        id,
                        data: wasm.get(range.start as usize..range.end as usize).ok_or("it is cut short")?,
                    });
                }
            }
        }
    }
    Ok(module.finish())
}
