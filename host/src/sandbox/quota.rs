//! Counts things of which a run may have only so many at once.

use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(super) struct Quota<const LIMIT: usize>(Arc<Semaphore>);

/// Given back when it is dropped.
pub(super) type Place = OwnedSemaphorePermit;

impl<const LIMIT: usize> Default for Quota<LIMIT> {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(LIMIT)))
    }
}

impl<const LIMIT: usize> Quota<LIMIT> {
    pub(super) fn take(&self) -> Option<Place> {
        self.0.clone().try_acquire_owned().ok()
    }

    /// First come, first served.
    pub(super) async fn wait_for_place(&self) -> Place {
        self.0.clone().acquire_owned().await.expect("it is never closed")
    }
}
