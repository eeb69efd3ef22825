//! Links shared libraries into core modules whose only state is one memory.
//!
//! `wit_component::Linker` keeps them as separate modules that relocate themselves whenever they
//! are instantiated. Without that, a snapshot is just a memory image; it also starts faster and
//! makes direct calls.
//!
//! Every library is validated, and so is the result. Together they may declare 256 MiB of memory
//! and a million table slots.

#![warn(missing_docs)]

mod component;
mod emit;
mod engine;
mod error;
mod evaluate;
mod exceptions;
mod extension;
mod layout;
mod library;
mod symbols;

use engine::Openings;
pub use error::{Error, Problem};
use layout::Layout;
use library::{ENGINE_FEATURES, EXTENSION_FEATURES, Library};
use symbols::Symbols;
use wasmparser::WasmFeatures;

/// The custom section in which [`into_extensible_module`] lists what [`into_extension`] can link to.
pub const SYMBOLS_SECTION: &str = "skillcell-symbols";

/// Makes a module that exports its memory and the functions named in `exports`, with every address fixed.
///
/// The first library's symbols win. It can reach a function that it replaces as `__real_<name>`,
/// and must call `start_libraries` before anything else.
pub fn into_one_module(libraries: &[Vec<u8>], exports: &[&str]) -> Result<Vec<u8>, Error> {
    let libraries = parse_all(libraries.iter().map(Vec::as_slice), ENGINE_FEATURES)?;
    validated(engine::module(&Layout::new(&libraries, None)?, exports, None)?, ENGINE_FEATURES)
}

/// The same, for a module that extensions can join. Its first library must be their loader.
///
/// C code often passes a function that takes fewer arguments than it will be given, and WebAssembly traps
/// on that. So in the `lenient_callers`, a call through a pointer with N pointers as its arguments goes to
/// the loader's `call_leniently_with_N`, if it has one.
pub fn into_extensible_module(
    libraries: &[Vec<u8>],
    exports: &[&str],
    lenient_callers: &[&str],
) -> Result<Vec<u8>, Error> {
    let libraries = parse_all(libraries.iter().map(Vec::as_slice), ENGINE_FEATURES)?;
    let mut layout = Layout::new(&libraries, None)?;
    let symbols = &Symbols::publish(&mut layout, |library, name| {
        let is_a_start = ["__wasm_", "__main_"].iter().any(|start| name.starts_with(start));
        is_a_start || name == "_initialize" || (library == 0 && name.starts_with('_'))
    });
    validated(engine::module(&layout, exports, Some(Openings { symbols, lenient_callers }))?, ENGINE_FEATURES)
}

/// Has a component import `count` core modules, and instantiate each as an extension of its own first
/// module. An empty module fills a place that is not needed.
pub fn import_extensions(component: Vec<u8>, count: usize) -> Result<Vec<u8>, Error> {
    Ok(component::import_extensions(component, count)?)
}

/// The name under which the component imports one of them.
pub fn extension_import(position: usize) -> String {
    format!("extension{position}")
}

/// The compiled modules of one Python package.
pub struct Package<'a> {
    /// Each file's content, with the path that the loader will be asked for.
    pub files: &'a [(String, Vec<u8>)],
    /// If it was built for another C library: its imports go to functions with this prefix, where there are any.
    pub prefix: Option<&'a str>,
}

/// Makes a module that can join an engine with these `symbols`. Of the `runtime` libraries, it takes those
/// that the package needs. Each must come before any that it needs itself.
pub fn into_extension(package: &Package, runtime: &[Vec<u8>], symbols: &str) -> Result<Vec<u8>, Error> {
    let engine = Symbols::parse(symbols)?;
    let mut libraries = parse_all(package.files.iter().map(|(_, bytes)| &bytes[..]), EXTENSION_FEATURES)?;
    libraries.iter_mut().for_each(|library| library.prefix = package.prefix);
    for offered in parse_all(runtime.iter().map(Vec::as_slice), EXTENSION_FEATURES)? {
        let is_lacking =
            |name: &str| engine.address(name).is_none() && !libraries.iter().any(|any| any.exports(name));
        if libraries.iter().flat_map(Library::wanted).any(|name| offered.exports(&name) && is_lacking(&name))
        {
            libraries.push(offered);
        }
    }
    let paths = Vec::from_iter(package.files.iter().map(|(path, _)| path.as_str()));
    let module = extension::module(Layout::new(&libraries, Some(&engine))?, &engine, &paths)?;
    validated(module, EXTENSION_FEATURES.difference(WasmFeatures::LEGACY_EXCEPTIONS))
}

fn parse_all<'a>(
    files: impl Iterator<Item = &'a [u8]>,
    features: WasmFeatures,
) -> Result<Vec<Library<'a>>, Error> {
    let parse = |(index, bytes)| Library::parse(bytes, features).map_err(|problem| problem.in_library(index));
    files.enumerate().map(parse).collect()
}

fn validated(module: Vec<u8>, features: WasmFeatures) -> Result<Vec<u8>, Error> {
    library::validate(&module, features)?;
    Ok(module)
}
