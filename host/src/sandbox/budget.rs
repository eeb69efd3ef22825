//! The time, fuel, memory and disk that all the programs of one run share.

use crate::policy::Limits;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::sync::watch;

/// Why a program stopped before it returned.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Stop {
    #[error("exit code {0}")]
    Exit(i32),
    #[error("time limit")]
    Timeout,
    #[error("fuel limit")]
    OutOfFuel,
    #[error("memory limit")]
    OutOfMemory,
    #[error("disk limit")]
    DiskLimit,
    #[error("{0}")]
    Crash(String),
    /// A host program was not run, because it could not be confined.
    #[error("the operating-system jail is not available: {0}")]
    NoJail(String),
}

impl From<wasmtime::Error> for Stop {
    fn from(error: wasmtime::Error) -> Self {
        if let Some(stop) = error.downcast_ref::<Self>() {
            return stop.clone();
        }
        if let Some(exit) = error.downcast_ref::<wasmtime_wasi::I32Exit>() {
            return Self::Exit(exit.0);
        }
        match error.downcast_ref::<wasmtime::Trap>() {
            Some(wasmtime::Trap::OutOfFuel) => Self::OutOfFuel,
            _ => Self::Crash(error.root_cause().to_string()),
        }
    }
}

pub(crate) struct Budget {
    pub limits: Limits,
    /// When the run would have started had the clock never been paused; `None` while it is.
    started: watch::Sender<Option<Instant>>,
    fuel_left: AtomicU64,
    memory: AtomicU64,
    peak_memory: AtomicU64,
    disk: AtomicU64,
}

impl Budget {
    /// Starts the clock.
    pub(crate) fn new(limits: Limits) -> Self {
        Self {
            limits,
            started: watch::Sender::new(Some(Instant::now())),
            fuel_left: limits.fuel.into(),
            memory: 0.into(),
            peak_memory: 0.into(),
            disk: 0.into(),
        }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.started.borrow().map_or(Duration::ZERO, |started| started.elapsed())
    }

    /// For host calls, which burn no fuel and so might not reach a yield in time.
    pub(super) fn check_time(&self) -> Result<(), Stop> {
        if self.elapsed() < self.limits.timeout { Ok(()) } else { Err(Stop::Timeout) }
    }

    pub(super) async fn expired(&self) {
        let mut started = self.started.subscribe();
        while self.check_time().is_ok() {
            tokio::time::sleep(self.limits.timeout.saturating_sub(self.elapsed())).await;
            drop(started.wait_for(Option::is_some).await);
        }
    }

    /// Stops the clock, until the guard is dropped, for work that is the host's own.
    pub(super) fn pause(&self) -> Paused<'_> {
        let paused = Paused(self, self.elapsed());
        self.started.send_replace(None);
        paused
    }

    pub(super) fn fuel_left(&self) -> u64 {
        self.fuel_left.load(Relaxed)
    }

    pub(super) fn report_fuel_left(&self, fuel: u64) {
        self.fuel_left.fetch_min(fuel, Relaxed);
    }

    pub(crate) fn fuel_used(&self) -> u64 {
        self.limits.fuel - self.fuel_left()
    }

    pub(super) fn take_memory(&self, bytes: u64) -> Result<(), Stop> {
        let total = take(&self.memory, bytes, self.limits.memory).ok_or(Stop::OutOfMemory)?;
        self.peak_memory.fetch_max(total, Relaxed);
        Ok(())
    }

    pub(super) fn release_memory(&self, bytes: u64) {
        self.memory.fetch_sub(bytes, Relaxed);
    }

    pub(super) fn memory_left(&self) -> u64 {
        self.limits.memory - self.memory.load(Relaxed)
    }

    pub(crate) fn peak_memory(&self) -> u64 {
        self.peak_memory.load(Relaxed)
    }

    pub(super) fn disk_left(&self) -> u64 {
        self.limits.disk - self.disk.load(Relaxed)
    }

    /// Never refunded: a deleted file that is still open keeps its space.
    pub(super) fn take_disk(&self, bytes: u64) -> Result<(), Stop> {
        take(&self.disk, bytes, self.limits.disk).map(drop).ok_or(Stop::DiskLimit)
    }
}

pub(super) struct Paused<'a>(&'a Budget, Duration);

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        self.0.started.send_replace(Some(Instant::now() - self.1));
    }
}

/// Adds to a counter unless that would pass `limit`, and returns the new total.
fn take(counter: &AtomicU64, amount: u64, limit: u64) -> Option<u64> {
    let add = |used: u64| used.checked_add(amount).filter(|&total| total <= limit);
    counter.fetch_update(Relaxed, Relaxed, add).ok().map(|before| before + amount)
}
