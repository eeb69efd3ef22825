//! Tells work that is done for a run, such as an install, that nobody waits for it any longer.

use crate::error::{Error, Result};
use crate::tasks::block_on;
use tokio::sync::{oneshot, watch};

#[derive(Clone)]
pub(super) struct Caller(watch::Receiver<()>);

impl Caller {
    /// The caller waits for as long as the second value is kept.
    pub(super) fn new() -> (Self, impl Send) {
        let (waiting, receiver) = watch::channel(());
        (Self(receiver), waiting)
    }

    /// Ends when the caller has gone, with the error that unwinds the work.
    pub(super) async fn gone(&self) -> Error {
        // Nothing is ever sent, so this returns only when the sender is dropped.
        let _ = self.0.clone().changed().await;
        cancelled()
    }

    /// Fails if the caller has gone.
    pub(super) fn is_waiting(&self) -> Result<()> {
        self.0.has_changed().map(drop).map_err(|_| cancelled())
    }

    /// Does blocking work on a thread of its own, and leaves it behind if the caller goes.
    pub(super) fn wait_for<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (done, result) = oneshot::channel();
        std::thread::spawn(move || done.send(work()));
        block_on(async {
            tokio::select! {
                result = result => result.map_err(Error::engine)?,
                error = self.gone() => Err(error),
            }
        })?
    }
}

fn cancelled() -> Error {
    Error::engine("the run was cancelled")
}
