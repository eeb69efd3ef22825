//! Every integration test, in one binary, because each extra one links wasmtime again.

mod catalog;
mod guards;
mod mcp;
mod running;
mod differential;
#[cfg(feature = "js")]
mod javascript;
mod shell;
mod support;
