//! Tells work that is done for a run, such as an install, that nobody waits for it any longer.

use crate::error::Error;
use tokio::sync::watch;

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
        Error::engine("the run was cancelled")
    }
}
