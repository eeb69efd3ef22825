//! One WebAssembly instance, used for one program and then thrown away.

use super::bindings::{Engine as Exports, EnginePre};
use super::stdio::CHUNK;
use super::{Command, Files, Session, Stdio, Stop};
use crate::cache::Image;
use crate::engines::{self, Memory};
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
    /// What this instance has taken from the run's memory budget, or will take when it starts.
    memory: u64,
}

pub(super) struct Running {
    pub session: Arc<Session>,
    pub stdio: Stdio,
    /// How many parents the program has.
    pub depth: usize,
    pub preopens: Vec<(String, PathBuf)>,
}

impl Guest {
    /// A store that belongs to no run yet, and so can make no host call.
    pub(super) fn store(engine: &wasmtime::Engine) -> Result<Store<Self>, Stop> {
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        let mut store =
            Store::new(engine, Self { wasi: WasiCtx::default(), table, running: None, memory: 0 });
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
        session: &Arc<Session>,
        command: &Command,
    ) -> Result<(), Stop> {
        session.budget.take_memory(store.data().memory)?;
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
        guest.running = Some(Running { session: session.clone(), stdio, depth: command.depth, preopens });
        Ok(store.set_fuel(session.budget.fuel_left())?)
    }

    pub(super) fn running(&self) -> &Running {
        self.running.as_ref().expect("engines make no host call while they are instantiated")
    }

    pub(super) fn set_preopens(&mut self, preopens: Vec<(String, PathBuf)>) {
        self.running.iter_mut().for_each(|running| running.preopens.clone_from(&preopens));
    }

    pub(super) fn files(&self) -> &Arc<Files> {
        &self.running().session.files
    }

    pub(super) fn take_memory(&mut self, bytes: u64) -> Result<(), Stop> {
        if let Some(running) = &self.running {
            running.session.budget.take_memory(bytes)?;
        }
        self.memory += bytes;
        Ok(())
    }

    pub(super) fn release_memory(&mut self, bytes: u64) {
        self.running.iter().for_each(|running| running.session.budget.release_memory(bytes));
        self.memory -= bytes;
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
        self.take_memory((desired - current) as u64)?;
        Ok(true)
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(desired <= MAX_TABLE_ELEMENTS)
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
            running.session.budget.report_fuel_left(fuel);
            running.session.budget.release_memory(guest.memory);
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
        let size = image.size as u64;
        let (exports, memory) = engines::with_image(image, code.instantiate_async(&mut store)).await;
        let (exports, memory) =
            (exports?, memory.ok_or_else(|| Stop::Crash("the engine has no memory".into()))?);
        // The limiter saw only the size that the module declares.
        store.data_mut().memory = store.data().memory.max(size);
        Ok(Self { store: Metered(store), exports, memory })
    }
}
