//! One WebAssembly instance, used for one program and then thrown away.

use super::bindings::{Engine as Exports, EnginePre, Invocation};
use super::channels::{CHUNK, WasiStream};
use super::files::Examined;
use super::fuel::{Meter, SLICE};
use super::processes::Process;
use super::requests::Exchange;
use super::{Command, Descriptors, Files, Holder, NODE_MODULES, Reservation, Sandbox, Stop, Supplies};
use crate::cache::Image;
use crate::compiler::{self, Memory};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use wasmtime::component::ResourceTable;
use wasmtime::{LinearMemory, ResourceLimiter, Store};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

const MAX_HANDLES: usize = 4096;
const MAX_TABLE_ELEMENTS: usize = 200_000;
/// The most that a guest can pass in one call: an HTTP body, or a write.
const MAX_HOST_CALL_BYTES: usize = 256 << 20;

/// The host's side of an instance.
pub(super) struct Guest {
    wasi: WasiCtx,
    pub table: ResourceTable,
    pub examined: Examined,
    running: Option<Running>,
    /// The size of its memories and tables, until there is a run to charge them to.
    initial_size: usize,
}

pub(super) struct Running {
    pub sandbox: Arc<Sandbox>,
    pub process: Arc<Process>,
    pub descriptors: Descriptors,
    /// Those that it has not yet reaped, by ID.
    pub children: HashMap<u32, Arc<Process>>,
    pub requests: HashMap<u32, Exchange>,
    pub last_request: u32,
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
        let mut store = Store::new(
            engine,
            Self {
                wasi: WasiCtx::default(),
                table,
                examined: Examined::default(),
                running: None,
                initial_size: 0,
            },
        );
        store.limiter(|guest| guest);
        store.set_hostcall_fuel(MAX_HOST_CALL_BYTES);
        store.set_max_component_handles(2 * MAX_HANDLES);
        store.set_fuel(SLICE)?;
        store.fuel_async_yield_interval(Some(SLICE))?;
        Ok(store)
    }

    /// Hands the store to a run.
    pub(super) fn start(
        Metered(store, meter): &mut Metered,
        sandbox: &Arc<Sandbox>,
        command: &Command,
        process: &Arc<Process>,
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
        let stream = |number| WasiStream { descriptors: command.descriptors.clone(), number };
        let guest = store.data_mut();
        guest.wasi = WasiCtx::builder()
            .args(&command.argv)
            .envs(&command.env)
            .initial_cwd(&command.cwd)
            .stdin(stream(0))
            .stdout(stream(1))
            .stderr(stream(2))
            .max_random_size(CHUNK as u64)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let preopens = vec![("/".into(), "/".into())];
        guest.running = Some(Running {
            sandbox: sandbox.clone(),
            process: process.clone(),
            descriptors: command.descriptors.clone(),
            children: HashMap::new(),
            requests: HashMap::new(),
            last_request: 0,
            depth: command.depth,
            holder: command.holder,
            supplies: command.supplies.clone(),
            files,
            preopens,
            memory,
        });
        Ok(store.set_fuel(meter.insert(Meter::new(budget)).given)?)
    }

    pub(super) fn running(&self) -> &Running {
        self.running.as_ref().expect("engines make no host call while they are instantiated")
    }

    pub(super) fn running_mut(&mut self) -> &mut Running {
        self.running.as_mut().expect("engines make no host call while they are instantiated")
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
pub(super) struct Metered(pub Store<Guest>, Option<Meter>);

impl Metered {
    pub(super) fn new(store: Store<Guest>) -> Self {
        Self(store, None)
    }

    pub(super) fn parts(&mut self) -> (&mut Store<Guest>, &mut Meter) {
        (&mut self.0, self.1.as_mut().expect("a store is started before it is called"))
    }

    /// Also closes its files, so that their locks go now.
    pub(super) fn settle(&mut self) {
        if let Some(mut meter) = self.1.take() {
            meter.settle(self.0.get_fuel().unwrap_or_default());
        }
        let guest = self.0.data_mut();
        (guest.running, guest.table) = (None, ResourceTable::new());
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
        Ok(Self { store: Metered::new(store), exports, memory })
    }

    /// Runs the command line of the program that it has been started as.
    pub(super) async fn run(&mut self, invocation: &Invocation, process: &Process) -> Result<i32, Stop> {
        let ((store, meter), memory) = (self.store.parts(), &self.memory);
        let tell_of_signals = || {
            if let Some((address, bits)) = process.flag_to_raise().filter(|flag| flag.0 < memory.byte_size())
            {
                // SAFETY: the byte is within the memory, and the instance is not running.
                unsafe { *memory.as_ptr().add(address) |= bits };
            }
        };
        let ended = meter.run(self.exports.call_run(store, invocation), tell_of_signals).await;
        self.store.settle();
        ended
    }
}
