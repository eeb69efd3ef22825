//! Everything that a running script can reach, and the guard on each.
//!
//! A [`Sandbox`] is one run. Every program in it, the script and its children, is a fresh
//! instance that shares the run's budget.

mod bindings;
mod budget;
mod channels;
mod children;
mod denials;
mod engines;
mod events;
mod files;
mod fuel;
mod grants;
mod imports;
mod instance;
mod jail;
mod net;
mod package_commands;
mod processes;
mod program;
mod quota;
mod requests;
mod shared;
mod wasm_program;
mod watched;

pub(crate) use budget::{Budget, Reservation, Stop};
pub(crate) use channels::{Descriptors, Input, Output};
pub(crate) use denials::Denials;
pub(crate) use engines::{Allowance, Dependency, Engines, Job, Origin, PackageSet, Source, Timing};
pub(crate) use files::{Access, Files, Kind, LateFolder, Mounts, Protected};
pub(crate) use grants::{Grants, Holder, SkillGrants};
pub(crate) use jail::{HostProgram, HostPython, Toolbox};
pub(crate) use net::{Network, Relay, is_public};
pub(crate) use program::Program;
pub(crate) use shared::{Answer, Command, MissingModule, NODE_MODULES, Sandbox, Supplier, Supplies, Wanted};
