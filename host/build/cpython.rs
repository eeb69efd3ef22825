//! Assembles the Python engine from prebuilt CPython and our shim.
//!
//! CPython for WASI ships inside the `componentize-py` crate. Depending on that crate would hide
//! the files and bring in a second wasmtime, so only its archive is fetched.

use crate::crates::Pinned;
use crate::{cargo, conventions, sqlite, wheels, when_changed};
use anyhow::{Context, Result};
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const CRATE: Pinned = Pinned {
    name: "componentize-py",
    version: "0.25.1",
    sha256: "addb8010b8a05a736a7efaee36975e616bdc4762c458a3ad553405354b90ed47",
    variable: "SKILLCELL_CPYTHON_CRATE",
};

/// In the order that symbols are looked up, after the shim.
const LIBRARIES: [&str; 5] = [
    "libpython3.14.so",
    "libwasi-emulated-signal.so",
    "libwasi-emulated-getpid.so",
    "libwasi-emulated-process-clocks.so",
    "libc.so",
];

/// What `wit/engine.wit` has an engine export, under the names of the canonical ABI.
const EXPORTS: [&str; 6] = ["warm", "run", "inspect", "cabi_post_warm", "cabi_post_inspect", "cabi_realloc"];

/// Where CPython calls a package's methods and getters. Its own build for Emscripten is lenient in the same places.
const LENIENT_CALLERS: [&str; 10] = [
    "_PyEval_EvalFrameDefault",
    "cfunction_call",
    "cfunction_vectorcall_NOARGS",
    "cfunction_vectorcall_O",
    "getset_get",
    "getset_set",
    "method_vectorcall_NOARGS",
    "method_vectorcall_O",
    "method_vectorcall_VARARGS",
    "method_vectorcall_VARARGS_KEYWORDS",
];

/// Parts of the standard library that need a display, a compiler or an installer.
const LEFT_OUT: [&str; 8] = [
    "config-3.14-wasm32-wasi",
    "curses",
    "ensurepip",
    "idlelib",
    "pydoc_data",
    "tkinter",
    "turtle.py",
    "turtledemo",
];

pub(crate) fn component() -> Result<PathBuf> {
    let folder = cargo::build("python")?;
    let shim = folder.join("libskillcell_python.a");
    let component = cargo::guests_folder()?.join("python.wasm");
    let sqlite = sqlite::library()?;
    let compression = wheels::folder().map(|folder| folder.join("compression.so"));
    let in_c = Vec::from_iter(sqlite.iter().chain(&compression).map(PathBuf::as_path));
    when_changed(&[&[&*shim], &in_c[..]].concat(), &component, || {
        let mut files = unpack_crate()?;
        let mut libraries = vec![shared_library(&shim, &[])?];
        for path in &in_c {
            libraries.push(fs::read(path)?);
        }
        if let Some(cpython) = files.get_mut(LIBRARIES[0]) {
            *cpython = sqlite::open_up(cpython, sqlite.is_none())?;
        }
        for name in LIBRARIES {
            libraries.push(files.remove(name).with_context(|| format!("{} lacks {name}", CRATE.name))?);
        }
        let module = skillcell_linker::into_extensible_module(&libraries, &EXPORTS, &LENIENT_CALLERS)?;
        let component = wit_component::ComponentEncoder::default().module(&module)?.encode()?;
        Ok(skillcell_linker::import_extensions(component, conventions::MAX_EXTENSIONS)?)
    })?;
    Ok(component)
}

/// The standard library with our own modules laid over it, as a tar archive.
pub(crate) fn library(ours: &Path, out: &Path) -> Result<PathBuf> {
    crate::watch(ours);
    let mut sources = Vec::new();
    python_files(ours, &mut sources)?;
    sources.sort();

    let library = out.join("python-library.tar");
    when_changed(&sources.iter().map(PathBuf::as_path).collect::<Vec<_>>(), &library, || {
        let standard = unpack_crate()?.remove("python-lib.tar").context("no standard library")?;
        let mut archive = tar::Builder::new(Vec::new());
        archive.mode(tar::HeaderMode::Deterministic);
        for entry in tar::Archive::new(standard.as_slice()).entries()? {
            let entry = entry?;
            let (mut header, path) = (entry.header().clone(), entry.path()?.into_owned());
            let left_out = LEFT_OUT.iter().any(|name| path.starts_with(name));
            if header.entry_type().is_file() && !left_out && !ours.join(&path).exists() {
                archive.append_data(&mut header, path, entry)?;
            }
        }
        for source in &sources {
            archive.append_path_with_name(source, source.strip_prefix(ours)?)?;
        }
        Ok(archive.into_inner()?)
    })?;
    Ok(library)
}

fn python_files(folder: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            python_files(&path, found)?;
        } else if path.extension().is_some_and(|extension| extension == "py") {
            found.push(path);
        }
    }
    Ok(())
}

/// Links with the toolchain's own `rust-lld`, so that no C compiler is needed.
pub(crate) fn shared_library(archive: &Path, helpers: &[PathBuf]) -> Result<Vec<u8>> {
    let lld = cargo::rustc_print(&["target-libdir"])?.join("../bin/rust-lld");
    let library = archive.with_extension("so");
    cargo::run(
        Command::new(lld)
            .args(["-flavor", "wasm", "-shared", "--experimental-pic", "--strip-debug"])
            .args(["--unresolved-symbols=import-dynamic", "--undefined=run", "-o"])
            .args([&library, archive])
            .args(helpers),
    )?;
    Ok(fs::read(library)?)
}

/// The crate's `.zst` files, decompressed, by name.
fn unpack_crate() -> Result<HashMap<String, Vec<u8>>> {
    let files = CRATE.files(".zst")?.into_iter();
    files.map(|(name, packed)| Ok((name, zstd::decode_all(packed.as_slice())?))).collect()
}
