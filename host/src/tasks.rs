//! The two ways between blocking code and async code.

use crate::error::{Error, Result};

/// Runs a future on this thread with an event loop of its own, so that the tasks and connections
/// it starts end with it.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> Result<T> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::engine)?;
    let output = runtime.block_on(future);
    // Waiting could take for ever: a read of standard input cannot be interrupted.
    runtime.shutdown_background();
    Ok(output)
}

/// Runs blocking work off the async threads, and passes on its panic.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    // The rest wait here, where they can be cancelled, and leave Tokio's threads to the scripts.
    static THREADS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(64);
    let thread = THREADS.acquire().await;
    let work = move || {
        let _held = thread;
        work()
    };
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}
