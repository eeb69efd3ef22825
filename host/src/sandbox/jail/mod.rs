//! The second tier: host programs in an operating-system jail, by the operator's explicit choice.

#[cfg(target_os = "linux")]
mod linux;
mod programs;

#[cfg(target_os = "linux")]
pub(super) use linux::run;
pub(crate) use programs::{HostProgram, HostPython};

use std::path::PathBuf;

/// What a run's jailed programs get besides its grants.
#[derive(Clone, Default)]
pub(crate) struct Toolbox {
    /// Found on `PATH` inside the jail, wherever they are installed.
    pub programs: Vec<HostProgram>,
    /// A folder of Python packages for the host's interpreter.
    pub packages: Option<PathBuf>,
}

#[cfg(not(target_os = "linux"))]
pub(super) async fn run(
    _: &std::sync::Arc<super::Session>,
    _: &HostProgram,
    _: super::Command,
) -> Result<i32, super::Stop> {
    Err(super::Stop::NoJail("it exists only on Linux".into()))
}
