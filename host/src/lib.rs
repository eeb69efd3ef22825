//! Runs [Agent Skills](https://agentskills.io): finds them, renders them for a prompt, and runs
//! their scripts unmodified inside WebAssembly, under granted directories and limits.
//!
//! Three types have three lifetimes: a [`Runtime`] for the process, a [`Catalog`] for a set of
//! skills, and a [`Script`] for one run. A [`Policy`] says what a script may touch. A script that
//! fails or meets a limit gives an `Ok` [`Report`]; an [`Error`] means that it could not be run.

#![warn(missing_docs)]
#![cfg_attr(test, allow(clippy::disallowed_methods, reason = "tests make their own files"))]

mod cache;
pub mod catalog;
mod compiler;
#[path = "../wit/conventions.rs"]
mod conventions;
mod error;
mod languages;
pub mod policy;
pub mod report;
pub mod review;
pub mod run;
mod sandbox;
mod tasks;
mod text;
mod tls;
pub mod tools;

#[cfg(feature = "agent")]
pub mod agent;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "mcp")]
pub mod mcp;

pub use catalog::{Catalog, Skill};
pub use error::{Audience, Error, Problem, Remedy, Result};
pub use policy::Policy;
pub use report::{Outcome, Report};
pub use run::{Runtime, RuntimeBuilder, Script, Workspace};
