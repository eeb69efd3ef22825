//! Calling the catalog component.

use std::sync::{Mutex, Once, PoisonError};

use wasmtime::component::Linker;
use wasmtime::{StoreLimits, StoreLimitsBuilder};

use super::CatalogError;
use crate::{Result, Runtime};

mod bindings {
    wasmtime::component::bindgen!({ world: "catalog" });
}

pub(super) use bindings::exports::skillcell::skills::steps as wit;

pub(super) type Store = wasmtime::Store<StoreLimits>;

/// Backstops: the limits inside the component refuse a bad skill long before these.
const MAX_MEMORY_BYTES: usize = 1 << 30;
const FUEL_PER_CALL: u64 = 50_000_000_000;

/// The component, with one instance for short calls that is replaced if it traps.
pub(super) struct CatalogComponent {
    pub(super) runtime: Runtime,
    pub(super) conventions: wit::Conventions,
    pub(super) trim_archives: Once,
    prepared: bindings::CatalogPre<StoreLimits>,
    shared: Mutex<Option<CatalogInstance>>,
}

pub(super) struct CatalogInstance {
    store: Store,
    exports: bindings::Catalog,
}

impl CatalogComponent {
    pub(super) fn new(runtime: &Runtime) -> Result<Self> {
        let component = runtime.compiler().catalog()?;
        let linked = Linker::new(component.engine()).instantiate_pre(&component);
        let prepared = linked.and_then(bindings::CatalogPre::new).map_err(failure)?;
        let mut instance = CatalogInstance::new(&prepared)?;
        let conventions = instance.call(|steps, store| steps.call_get_conventions(store))?;
        let shared = Mutex::new(Some(instance));
        Ok(Self { runtime: runtime.clone(), conventions, trim_archives: Once::new(), prepared, shared })
    }

    /// An instance that no one else waits for.
    pub(super) fn instantiate(&self) -> Result<CatalogInstance, CatalogError> {
        CatalogInstance::new(&self.prepared)
    }

    pub(super) fn call<T>(
        &self,
        call: impl FnOnce(&wit::Guest, &mut Store) -> wasmtime::Result<T>,
    ) -> Result<T, CatalogError> {
        self.call_in(&mut self.shared.lock().unwrap_or_else(PoisonError::into_inner), call)
    }

    /// Calls the instance in `slot`, making one if need be. A trap leaves the slot empty.
    pub(super) fn call_in<T>(
        &self,
        slot: &mut Option<CatalogInstance>,
        call: impl FnOnce(&wit::Guest, &mut Store) -> wasmtime::Result<T>,
    ) -> Result<T, CatalogError> {
        let mut instance = slot.take().map_or_else(|| self.instantiate(), Ok)?;
        let value = instance.call(call)?;
        *slot = Some(instance);
        Ok(value)
    }

    /// One byte more than the component accepts, so that it can say that a file is too large.
    pub(super) fn skill_file_limit(&self) -> u64 {
        u64::from(self.conventions.max_skill_file_bytes) + 1
    }

    pub(super) fn nearest(&self, wanted: &str, choices: &[String]) -> Option<String> {
        self.call(|steps, store| steps.call_nearest(store, wanted, choices)).ok().flatten()
    }
}

impl CatalogInstance {
    fn new(prepared: &bindings::CatalogPre<StoreLimits>) -> Result<Self, CatalogError> {
        let mut store =
            Store::new(prepared.engine(), StoreLimitsBuilder::new().memory_size(MAX_MEMORY_BYTES).build());
        store.limiter(|limits| limits);
        store.set_fuel(FUEL_PER_CALL).map_err(failure)?;
        let exports = prepared.instantiate(&mut store).map_err(failure)?;
        Ok(Self { store, exports })
    }

    pub(super) fn call<T>(
        &mut self,
        call: impl FnOnce(&wit::Guest, &mut Store) -> wasmtime::Result<T>,
    ) -> Result<T, CatalogError> {
        self.store.set_fuel(FUEL_PER_CALL).map_err(failure)?;
        call(self.exports.skillcell_skills_steps(), &mut self.store).map_err(failure)
    }
}

fn failure(error: wasmtime::Error) -> CatalogError {
    CatalogError::Component(error.root_cause().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_call_after_a_trap_gets_a_new_instance() {
        let folder = tempfile::tempdir().unwrap();
        let runtime = Runtime::builder().cache_dir(folder.path().join("cache")).build().unwrap();
        let guest = CatalogComponent::new(&runtime).unwrap();
        let starved = guest.call(|steps, store| {
            store.set_fuel(1)?;
            steps.call_get_conventions(store)
        });
        assert!(matches!(starved, Err(CatalogError::Component(reason)) if reason.contains("fuel")));
        assert_eq!(guest.nearest("tidse", &["tides".into()]).as_deref(), Some("tides"));
    }
}
