//! Decides which compiled modules of an install are kept: only WebAssembly, from packages on the allow-list.

use super::Requirement;
use crate::compiler::CompiledFiles;
use crate::error::Remedy;
use crate::languages::python::built_in;
use crate::policy::Settings;
use crate::text::digest;
use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

/// Their makers publish wheels for WebAssembly, and we have run them.
const TRIED: [&str; 5] = ["jiter", "msgspec", "pydantic-core", "rapidfuzz", "rpds-py"];
/// How a module's file ends in such a wheel.
const ENDINGS: [&str; 3] = [".cpython-314-wasm32-emscripten.so", ".abi3.so", ".so"];
/// `pip_driver.py` lists here the packages that have such a wheel, and may not use it.
pub(super) const NOT_ALLOWED: &str = ".not-allowed.txt";

/// The packages whose wheels for WebAssembly may be used.
pub(super) fn allowed(settings: &Settings) -> BTreeSet<String> {
    let given = settings.allow_compiled.iter().filter_map(|name| Requirement::parse(name));
    let names = TRIED.into_iter().map(String::from).chain(given.map(|requirement| requirement.name));
    // They need the C and C++ libraries that come with our own packages.
    names.filter(|_| built_in::are_included()).collect()
}

/// What would allow one of [`NOT_ALLOWED`]: the one that is named like `module`, or with no module the first.
pub(super) fn remedy(not_allowed: &[u8], module: Option<&str>) -> Option<Remedy> {
    let mut names = str::from_utf8(not_allowed).ok()?.lines().filter_map(Requirement::parse);
    let package = names
        .find(|package| module.is_none_or(|module| module.starts_with(&package.name.replace('-', "_"))))?;
    built_in::are_included().then_some(Remedy::AllowCompiled(package.name))
}

/// Gives the allowed packages' modules the names that the engine looks for, and lists them.
pub(super) fn adopt(folder: &Path, allowed: &BTreeSet<String>) -> io::Result<Vec<CompiledFiles>> {
    let mut adopted = Vec::new();
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name()));
    for entry in entries.collect::<io::Result<BTreeSet<_>>>()? {
        let name = entry.to_str().and_then(|name| name.strip_suffix(".dist-info")?.split('-').next());
        let package = name.and_then(Requirement::parse).map(|requirement| requirement.name);
        let Some(package) = package.filter(|package| allowed.contains(package)) else { continue };
        let (mut paths, mut contents) = (Vec::new(), Vec::new());
        for line in fs::read_to_string(folder.join(&entry).join("RECORD"))?.lines() {
            let path = line.split(',').next().unwrap_or_default();
            let is_inside = path.split('/').all(|part| !["", ".", ".."].contains(&part));
            let stem = ENDINGS.iter().find_map(|ending| path.strip_suffix(ending));
            let Some(stem) = stem.filter(|_| is_inside && folder.join(path).is_file()) else { continue };
            let content = fs::read(folder.join(path))?;
            // A wheel for another system can have the other endings too.
            if path.ends_with(ENDINGS[0]) || content.starts_with(b"\0asm") {
                let renamed = format!("{stem}.so");
                fs::rename(folder.join(path), folder.join(&renamed))?;
                contents.extend([renamed.clone().into_bytes(), content]);
                paths.push(renamed);
            }
        }
        adopted.extend((!paths.is_empty()).then(|| CompiledFiles {
            package,
            digest: digest(contents),
            paths,
        }));
    }
    Ok(adopted)
}

/// Without its compiled modules, a package with an optional speed-up falls back on Python.
/// Returns the size of what is left.
pub(super) fn remove_others(folder: &Path, is_kept: &dyn Fn(&Path) -> bool) -> io::Result<u64> {
    let mut size = 0;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_compiled =
            [".so", ".dylib", ".pyd", ".pyc"].iter().any(|end| name.ends_with(end)) || name.contains(".so.");
        if entry.file_type()?.is_dir() {
            size += remove_others(&entry.path(), is_kept)?;
        } else if is_compiled && !is_kept(&entry.path()) {
            fs::remove_file(entry.path())?;
        } else {
            size += entry.metadata()?.len();
        }
    }
    Ok(size)
}
