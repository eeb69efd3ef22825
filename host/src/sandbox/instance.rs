//! One WebAssembly instance, used for one program and then thrown away.

use super::bindings::{Engine as Exports, EnginePre};
use super::stdio::CHUNK;
use super::{Command, Files, Holder, NODE_MODULES, Reservation, Sandbox, Stdio, Stop, Supplies};
use crate::cache::Image;
use crate::compiler::{self, Memory};
use std::path::PathBuf;
use std::sync::Arc;
use wasmtime::component::ResourceTable;
use wasmtime::{ResourceLimiter, Store};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

/// About a millisecond of work. The deadline and cancellation are seen at each yield.
const FUEL_BETWEEN_YIELDS: u64 = 4_000_000;
const MAX_HANDLES: usize = 4096;
const MAX_TABLE_ELEMENTS: usize = 200_000;
/// The most that a guest can pass in one call: an HTTP body, or a child's input.
const MAX_HOST_CALL_BYTES: usize = 256 << 20;

/// The host's side of an instance.
pub(super) struct Guest {
    wasi: WasiCtx,
    pub table: ResourceTable,
    running: Option<Running>,
    /// The size of its memories and tables, until there is a run to charge them to.
    initial_size: usize,
}

pub(super) struct Running {
    pub sandbox: Arc<Sandbox>,
    pub stdio: Stdio,
    /// How many parents the program has.
    pub depth: usize,
    pub holder: Holder,
    pub supplies: Arc<Supplies>,
    /// Its holder's files, and its own packages.
    files: Arc<Files>,
    pub preopens: Vec<(String, PathBuf)>,
    memory: Reservation,
}

impl Guest {
    /// A store that belongs to no run yet, and so can make no host call.
    pub(super) fn store(engine: &wasmtime::Engine) -> Result<Store<Self>, Stop> {
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        let mut store =
            Store::new(engine, Self { wasi: WasiCtx::default(), table, running: None, initial_size: 0 });
        store.limiter(|guest| guest);
        store.set_hostcall_fuel(MAX_HOST_CALL_BYTES);
        store.set_max_component_handles(2 * MAX_HANDLES);
        store.set_fuel(FUEL_BETWEEN_YIELDS)?;
        store.fuel_async_yield_interval(Some(FUEL_BETWEEN_YIELDS))?;
        Ok(store)
    }

    /// Hands the store to a run.
    pub(super) fn start(
        store: &mut Store<Self>,
        sandbox: &Arc<Sandbox>,
        command: &Command,
    ) -> Result<(), Stop> {
        let budget = sandbox.budget();
        let memory = budget.reserve(store.data().initial_size)?;
        // One call's arguments can point at the same bytes many times over.
        store.set_hostcall_fuel(
            MAX_HOST_CALL_BYTES.min(budget.limits.memory.try_into().unwrap_or(usize::MAX)),
        );
        let mut files = sandbox.grants(command.holder).files.clone();
        if command.supplies.packages.pack.is_some() {
            files = files.extended(|mounts| sandbox.engines.mount_python(mounts, &command.supplies.packages));
        }
        if let Some(pack) = &command.supplies.node_modules {
            files = files.extended(|mounts| mounts.pack(NODE_MODULES, pack.clone()));
        }
        let stdio = command.stdio.clone();
        let guest = store.data_mut();
        guest.wasi = WasiCtx::builder()
            .args(&command.argv)
            .envs(&command.env)
            .initial_cwd(&command.cwd)
            .stdin(stdio.stdin.clone())
            .stdout(stdio.stdout.clone())
            .stderr(stdio.stderr.clone())
            .max_random_size(CHUNK as u64)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let preopens = vec![("/".into(), "/".into())];
        guest.running = Some(Running {
            sandbox: sandbox.clone(),
            stdio,
            depth: command.depth,
            holder: command.holder,
            supplies: command.supplies.clone(),
            files,
            preopens,
            memory,
        });
        Ok(store.set_fuel(budget.fuel_left())?)
    }

    pub(super) fn running(&self) -> &Running {
        self.running.as_ref().expect("engines make no host call while they are instantiated")
    }

    pub(super) fn set_preopens(&mut self, preopens: Vec<(String, PathBuf)>) {
        self.running.iter_mut().for_each(|running| running.preopens.clone_from(&preopens));
    }

    pub(super) fn files(&self) -> &Arc<Files> {
        &self.running().files
    }

    fn grow(&mut self, bytes: usize) -> Result<(), Stop> {
        match &mut self.running {
            Some(running) => running.memory.grow(bytes)?,
            None => self.initial_size += bytes,
        }
        Ok(())
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

/// Growth past the limit ends the run, so that a script cannot carry on with half a result.
impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired - current)?;
        Ok(true)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if desired > MAX_TABLE_ELEMENTS {
            return Ok(false);
        }
        self.grow((desired - current) * size_of::<usize>())?;
        Ok(true)
    }

    fn instances(&self) -> usize {
        100
    }

    fn tables(&self) -> usize {
        8
    }

    fn memories(&self) -> usize {
        4
    }
}

/// Gives back what a store has left when it goes, however its program ended.
pub(super) struct Metered(pub Store<Guest>);

impl Metered {
    pub(super) fn settle(&mut self) {
        let fuel = self.0.get_fuel().unwrap_or_default();
        let guest = self.0.data_mut();
        if let Some(running) = guest.running.take() {
            running.sandbox.budget().report_fuel_left(fuel);
        }
    }
}

impl Drop for Metered {
    fn drop(&mut self) {
        self.settle();
    }
}

/// An engine, started from a memory image.
pub(super) struct Instance {
    pub store: Metered,
    pub exports: Exports,
    pub memory: Memory,
}

impl Instance {
    pub(super) async fn new(code: &EnginePre<Guest>, image: Arc<Image>) -> Result<Self, Stop> {
        let mut store = Guest::store(code.engine())?;
        let size = image.size;
        let (exports, memory) = compiler::with_image(image, code.instantiate_async(&mut store)).await;
        let (exports, memory) =
            (exports?, memory.ok_or_else(|| Stop::Crash("the engine has no memory".into()))?);
        // The limiter saw only the size that the module declares.
        store.data_mut().initial_size = store.data().initial_size.max(size);
        Ok(Self { store: Metered(store), exports, memory })
    }
}
