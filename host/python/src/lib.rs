//! `skillcell._native`, on which the classes in `package/` are a thin typed layer.
//!
//! Settings come in and results go out as JSON. Anything that takes time is a [`task::Task`],
//! which Python can wait for with the GIL released, or hand to an event loop.

mod agent;
mod errors;
mod policy;
mod server;
mod skills;
mod task;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{agent::Agent, agent::Chunks, policy::Policy, server::Server, skills::Skills, task::Task};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `skillcell` command.
    #[pyfunction]
    fn main(py: Python, argv: Vec<OsString>) -> u8 {
        py.detach(|| skillcell::cli::main(argv))
    }
}
