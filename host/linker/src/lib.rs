//! Links shared libraries into one core module, with every address fixed at build time.
//!
//! `wit_component::Linker` keeps them as separate modules that relocate themselves whenever they
//! are instantiated. One module has no state outside its memory, so a snapshot is just a memory
//! image; it also starts faster and makes direct calls.

mod emit;
mod layout;
mod library;

use anyhow::Result;
use layout::Layout;
use library::Library;

/// The first library's symbols win, and its WIT exports are the module's. It can reach a function
/// that it replaces as `__real_<name>`, and must call `start_libraries` before anything else.
pub fn into_one_module(libraries: &[Vec<u8>]) -> Result<Vec<u8>> {
    let libraries = libraries.iter().map(|bytes| Library::parse(bytes));
    let libraries = libraries.collect::<Result<Vec<_>>>()?;
    emit::module(&Layout::new(&libraries)?)
}
