//! The second tier: host programs in an operating-system jail, by the operator's explicit choice.

#![expect(
    clippy::disallowed_methods,
    reason = "the jail is built from the host's folders, and starts its programs"
)]

#[cfg(target_os = "linux")]
mod linux;
mod programs;

#[cfg(target_os = "linux")]
pub(super) use linux::run;
pub(crate) use programs::{HostProgram, HostPython};

/// What a run's jailed programs get besides its grants.
#[derive(Clone, Default)]
pub(crate) struct Toolbox {
    /// Found on `PATH` inside the jail, wherever they are installed.
    pub programs: Vec<HostProgram>,
}

impl Toolbox {
    /// The program that a name or a path means.
    pub(crate) fn program(&self, word: &str) -> Option<&HostProgram> {
        let is_meant = |program: &&HostProgram| {
            super::Program::name_in(word) == program.name || program.path == std::path::Path::new(word)
        };
        self.programs.iter().find(is_meant)
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) async fn run(
    _: &std::sync::Arc<super::Sandbox>,
    _: &HostProgram,
    _: super::Command,
    _: &super::processes::Process,
) -> Result<i32, super::Stop> {
    Err(super::Stop::NoJail("it exists only on Linux".into()))
}
