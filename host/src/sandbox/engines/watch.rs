//! Keeps the time and random numbers out of snapshots, where every later run would get the same ones.
//!
//! They are watched here, at WASI, so that it does not matter which function asks for them.

use crate::sandbox::instance::Guest;
use std::mem::swap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use wasmtime_wasi::clocks::{MonotonicClock, WallClock};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtx, WasiView};

#[derive(Default)]
pub(super) struct ClockWatch(Arc<AtomicBool>);

impl ClockWatch {
    /// From now on reading a clock is noted, and asking for random bytes ends the instance.
    pub(super) fn install(&self, guest: &mut Guest) {
        let mut watched = WasiCtx::builder()
            .wall_clock(Watched(WallClock::new(), self.0.clone()))
            .monotonic_clock(Watched(MonotonicClock::new(), self.0.clone()))
            .max_random_size(0)
            .build();
        let wasi = guest.ctx().ctx;
        swap(wasi.clocks(), watched.clocks());
        swap(wasi.random(), watched.random());
    }

    pub(super) fn was_read(&self) -> bool {
        self.0.load(Relaxed)
    }
}

struct Watched<Clock>(Clock, Arc<AtomicBool>);

impl HostWallClock for Watched<WallClock> {
    fn resolution(&self) -> Duration {
        self.0.resolution()
    }

    fn now(&self) -> Duration {
        self.1.store(true, Relaxed);
        self.0.now()
    }
}

impl HostMonotonicClock for Watched<MonotonicClock> {
    fn resolution(&self) -> u64 {
        self.0.resolution()
    }

    fn now(&self) -> u64 {
        self.1.store(true, Relaxed);
        self.0.now()
    }
}
