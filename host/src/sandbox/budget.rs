//! The time, fuel, memory and disk that all the programs of one run share.

use crate::policy::Limits;
use std::sync::Arc;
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
    clock: watch::Sender<Clock>,
    /// It can pass the limit, by a slice for each program.
    fuel_burnt: AtomicU64,
    memory: AtomicU64,
    peak_memory: AtomicU64,
    disk: AtomicU64,
}

/// A stopwatch. Pauses can overlap, so they are counted.
struct Clock {
    /// The time that had passed when it was last stopped.
    before: Duration,
    since: Instant,
    pauses: usize,
}

impl Clock {
    fn elapsed(&self) -> Duration {
        self.before + if self.pauses == 0 { self.since.elapsed() } else { Duration::ZERO }
    }
}

impl Budget {
    /// Starts the clock.
    pub(crate) fn new(limits: Limits) -> Self {
        Self {
            limits,
            clock: watch::Sender::new(Clock { before: Duration::ZERO, since: Instant::now(), pauses: 0 }),
            fuel_burnt: 0.into(),
            memory: 0.into(),
            peak_memory: 0.into(),
            disk: 0.into(),
        }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.clock.borrow().elapsed()
    }

    /// For host calls, which burn no fuel and so might not reach a yield in time.
    pub(super) fn check_time(&self) -> Result<(), Stop> {
        // What a jailed program wrote is carried over, in a pause, even after the deadline.
        let clock = self.clock.borrow();
        if clock.pauses > 0 || clock.elapsed() < self.limits.timeout { Ok(()) } else { Err(Stop::Timeout) }
    }

    pub(super) async fn expired(&self) {
        self.reached(self.limits.timeout).await;
    }

    /// Waits until the clock shows this time, and is not paused.
    pub(super) async fn reached(&self, time: Duration) {
        let mut clock = self.clock.subscribe();
        loop {
            tokio::time::sleep(time.saturating_sub(self.elapsed())).await;
            drop(clock.wait_for(|clock| clock.pauses == 0).await);
            if self.elapsed() >= time {
                return;
            }
        }
    }

    /// Stops the clock, until the guard is dropped, for work that is the host's own.
    pub(crate) fn pause(&self) -> Paused<'_> {
        self.clock.send_modify(|clock| (clock.before, clock.pauses) = (clock.elapsed(), clock.pauses + 1));
        Paused(self)
    }

    pub(super) fn fuel_left(&self) -> u64 {
        self.limits.fuel.saturating_sub(self.fuel_burnt.load(Relaxed))
    }

    pub(super) fn burn_fuel(&self, fuel: u64) {
        self.fuel_burnt.fetch_add(fuel, Relaxed);
    }

    pub(super) fn check_fuel(&self) -> Result<(), Stop> {
        if self.fuel_burnt.load(Relaxed) > self.limits.fuel { Err(Stop::OutOfFuel) } else { Ok(()) }
    }

    pub(crate) fn fuel_used(&self) -> u64 {
        self.limits.fuel - self.fuel_left()
    }

    /// Counts `bytes` against the memory limit until the result is dropped.
    pub(crate) fn reserve(self: &Arc<Self>, bytes: usize) -> Result<Reservation, Stop> {
        let mut reservation = Reservation::new(self);
        reservation.grow(bytes).map(|()| reservation)
    }

    pub(super) fn memory_left(&self) -> u64 {
        self.limits.memory - self.memory.load(Relaxed)
    }

    pub(crate) fn peak_memory(&self) -> u64 {
        self.peak_memory.load(Relaxed)
    }

    #[cfg(target_os = "linux")]
    pub(super) fn disk_left(&self) -> u64 {
        self.limits.disk - self.disk.load(Relaxed)
    }

    /// Never refunded: a deleted file that is still open keeps its space.
    pub(super) fn take_disk(&self, bytes: u64) -> Result<(), Stop> {
        take(&self.disk, bytes, self.limits.disk).map(drop).ok_or(Stop::DiskLimit)
    }
}

/// A share of a run's memory limit. It is the only way to count memory, so whatever the host holds
/// at a script's request is kept beside one of these, and is given back when both are dropped.
pub(crate) struct Reservation {
    budget: Arc<Budget>,
    bytes: u64,
}

impl Reservation {
    /// Holds nothing yet.
    pub(crate) fn new(budget: &Arc<Budget>) -> Self {
        Self { budget: budget.clone(), bytes: 0 }
    }

    pub(crate) fn grow(&mut self, bytes: usize) -> Result<(), Stop> {
        let Budget { memory, peak_memory, limits, .. } = &*self.budget;
        let total = take(memory, bytes as u64, limits.memory).ok_or(Stop::OutOfMemory)?;
        peak_memory.fetch_max(total, Relaxed);
        self.bytes += bytes as u64;
        Ok(())
    }

    pub(super) fn size(&self) -> usize {
        self.bytes as usize
    }

    pub(crate) fn shrink(&mut self, bytes: usize) {
        let bytes = self.bytes.min(bytes as u64);
        self.budget.memory.fetch_sub(bytes, Relaxed);
        self.bytes -= bytes;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink(usize::MAX);
    }
}

pub(crate) struct Paused<'a>(&'a Budget);

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        self.0.clock.send_modify(|clock| (clock.since, clock.pauses) = (Instant::now(), clock.pauses - 1));
    }
}

/// Adds to a counter unless that would pass `limit`, and returns the new total.
fn take(counter: &AtomicU64, amount: u64, limit: u64) -> Option<u64> {
    let add = |used: u64| used.checked_add(amount).filter(|&total| total <= limit);
    counter.try_update(Relaxed, Relaxed, add).ok().map(|before| before + amount)
}
