//! Runs the host's futures for synchronous and asynchronous Python alike.

use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tokio::task::AbortHandle;

use crate::errors::Failure;

/// How soon Ctrl-C is noticed.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);

/// Makes a result into a Python object, once the GIL is held.
type Finisher = Box<dyn FnOnce(Python) -> PyResult<Py<PyAny>> + Send>;

struct Runtimes {
    tokio: tokio::runtime::Runtime,
    host: skillcell::Runtime,
    process: u32,
}

fn runtimes() -> Result<&'static Runtimes, Failure> {
    static RUNTIMES: OnceLock<Runtimes> = OnceLock::new();
    let runtimes = match RUNTIMES.get() {
        Some(runtimes) => runtimes,
        None => {
            let tokio = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
            let tokio = tokio.map_err(|error| Failure::new("SkillcellError", "engine", error))?;
            let made = Runtimes { tokio, host: skillcell::Runtime::new()?, process: std::process::id() };
            RUNTIMES.get_or_init(|| made)
        }
    };
    // The threads did not survive the fork, so a call would wait for ever.
    if runtimes.process != std::process::id() {
        let message = "skillcell was used before this process forked; use it only after the fork, or use the `spawn` start method";
        return Err(Failure::new("SkillcellError", "forked", message));
    }
    Ok(runtimes)
}

pub(crate) fn host() -> Result<skillcell::Runtime, Failure> {
    Ok(runtimes()?.host.clone())
}

/// Work that has not started. Use either `wait` or `start`, once.
#[pyclass(frozen)]
pub(crate) struct Task {
    future: Mutex<Option<BoxFuture<'static, Finisher>>>,
    running: OnceLock<AbortHandle>,
}

impl Task {
    pub(crate) fn new<T>(future: impl Future<Output = Result<T, Failure>> + Send + 'static) -> Self
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        let finish = |result: Result<T, Failure>| -> Finisher { Box::new(move |py| result?.into_py_any(py)) };
        Self { future: Mutex::new(Some(future.map(finish).boxed())), running: OnceLock::new() }
    }

    fn take(&self) -> PyResult<BoxFuture<'static, Finisher>> {
        self.future
            .lock()
            .ok()
            .and_then(|mut future| future.take())
            .ok_or_else(|| PyRuntimeError::new_err("the task has already run"))
    }
}

#[pymethods]
impl Task {
    /// Blocks with the GIL released. A signal's exception drops the work.
    fn wait(&self, py: Python) -> PyResult<Py<PyAny>> {
        let (tokio, mut future) = (&runtimes()?.tokio, self.take()?);
        loop {
            match py
                .detach(|| tokio.block_on(async { tokio::time::timeout(SIGNAL_CHECK, &mut future).await }))
            {
                Ok(finish) => return finish(py),
                Err(_) => py.check_signals()?,
            }
        }
    }

    /// Runs in the background, and calls `done(result, exception)` from another thread.
    fn start(&self, done: Py<PyAny>) -> PyResult<()> {
        let (tokio, future) = (&runtimes()?.tokio, self.take()?);
        let running = tokio.spawn(async move {
            let finish = std::panic::AssertUnwindSafe(future).catch_unwind().await;
            Python::try_attach(|py| {
                let arguments = match finish
                    .map_or_else(|_| Err(PyRuntimeError::new_err("skillcell panicked")), |finish| finish(py))
                {
                    Ok(result) => (result, py.None()),
                    Err(error) => (py.None(), error.into_value(py).into_any()),
                };
                if let Err(error) = done.call1(py, arguments) {
                    error.write_unraisable(py, None);
                }
            });
        });
        self.running.get_or_init(|| running.abort_handle());
        Ok(())
    }

    fn cancel(&self) {
        self.running.get().inspect(|running| running.abort());
    }
}
