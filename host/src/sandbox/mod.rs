//! Everything that a running script can reach, and the guard on each.
//!
//! A [`Session`] is one run. Every program in it, the script and its children, is a fresh
//! instance that shares the session's files, network and budget.

mod bindings;
mod budget;
mod denials;
mod files;
mod imports;
mod instance;
mod interpreters;
mod jail;
mod net;
mod program;
mod session;
mod stdio;
mod wasm_program;

pub(crate) use budget::{Budget, Stop};
pub(crate) use denials::Denials;
pub(crate) use files::{Access, Files, Kind, Mounts, Protected, WriteOptions};
pub(crate) use interpreters::{Allowance, Dependency, Interpreters, Job, Origin, PackageSet, Source, Timing};
pub(crate) use jail::{HostProgram, HostPython, Toolbox};
pub(crate) use net::exchange::choose_tls_provider;
pub(crate) use net::{Network, Relay};
pub(crate) use program::{BIN, Program};
pub(crate) use session::{Command, MissingModule, Session, block_on};
pub(crate) use stdio::{Input, Output, Stdio};
