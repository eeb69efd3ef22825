//! Every integration test, in one binary, because each extra one links wasmtime again.

mod agent;
mod catalog;
mod differential;
mod failed_writes;
mod guards;
#[cfg(feature = "js")]
mod javascript;
mod manual;
mod mcp;
mod running;
mod shell;
mod support;
