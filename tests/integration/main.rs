//! Every integration test, in one binary, because each extra one links wasmtime again.

#![expect(clippy::disallowed_methods, reason = "tests make their own files and start the command")]

mod agent;
mod catalog;
mod clients;
mod differential;
mod failed_writes;
mod guards;
#[cfg(feature = "js")]
mod javascript;
mod layers;
mod locks;
mod manual;
mod mcp;
mod operating;
mod overlap;
mod running;
mod shell;
mod support;
