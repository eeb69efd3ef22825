//! Caps how many scripts run, and how many wait.

use crate::error::{Error, Result};
use rustix::process::{Resource, getrlimit};
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(crate) struct Queue {
    running: Arc<Semaphore>,
    max_running: u32,
    waiting: Semaphore,
    /// Each run's share of the process's descriptors.
    pub(super) open_files_per_run: usize,
}

pub(super) type Turn = OwnedSemaphorePermit;

impl Queue {
    pub(crate) fn new(running: usize, waiting: usize) -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self {
            running: Arc::new(Semaphore::new(running)),
            max_running: running as u32,
            waiting: Semaphore::new(waiting.min(Semaphore::MAX_PERMITS)),
            open_files_per_run: (descriptors / 2 / running as u64).clamp(64, 1000) as usize,
        }
    }

    /// Waits until no script is running.
    pub(crate) async fn idle(&self) {
        drop(self.running.acquire_many(self.max_running).await);
    }

    pub(super) async fn wait_for_turn(&self) -> Result<Turn> {
        if let Ok(turn) = self.running.clone().try_acquire_owned() {
            return Ok(turn);
        }
        let _place = self.waiting.try_acquire().map_err(|_| Error::Busy)?;
        self.running.clone().acquire_owned().await.map_err(Error::engine)
    }
}
