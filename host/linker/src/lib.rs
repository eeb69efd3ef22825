//! Links shared libraries into one core module, with every address fixed at link time.
//!
//! `wit_component::Linker` keeps them as separate modules that relocate themselves whenever they
//! are instantiated. One module has no state outside its memory, so a snapshot is just a memory
//! image; it also starts faster and makes direct calls.

#![warn(missing_docs)]

mod emit;
mod error;
mod evaluate;
mod layout;
mod library;

pub use error::{Error, Problem};
use layout::Layout;
use library::Library;

/// Makes a module that exports its memory and the functions named in `exports`.
///
/// The first library's symbols win. It can reach a function that it replaces as `__real_<name>`,
/// and must call `start_libraries` before anything else.
///
/// The libraries are validated, and so is the result. Together they may declare 256 MiB of memory
/// and a million table slots.
pub fn into_one_module(libraries: &[Vec<u8>], exports: &[&str]) -> Result<Vec<u8>, Error> {
    let parse = |(index, bytes)| Library::parse(bytes).map_err(|problem| problem.in_library(index));
    let libraries = libraries.iter().map(Vec::as_slice).enumerate().map(parse);
    let libraries = libraries.collect::<Result<Vec<_>, _>>()?;
    let module = emit::module(&Layout::new(&libraries)?, exports)?;
    library::validate(&module)?;
    Ok(module)
}
