//! Every integration test, in one binary, because each extra one links wasmtime again.

mod catalog;
mod guards;
mod mcp;
mod running;
mod differential;
mod shell;
mod support;
