//! Gives CPython a newer SQLite, with WAL and full-text search, if there is a C compiler for WebAssembly.
//!
//! CPython's library comes with one linked in. Calls into that become imports, which ours then supplies.
//! Without a compiler it stays, and only its way to the system is replaced.

use crate::crates::Pinned;
use crate::{cargo, cpython, when_changed};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};
use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{
    CodeSection, EntityType, ExportKind, ExportSection, Function, ImportSection, Module, NameMap, NameSection,
};
use wasmparser::{FunctionBody, KnownCustom, Name, Parser, Payload, TypeRef};

const CRATE: Pinned = Pinned {
    name: "libsqlite3-sys",
    version: "0.41.0",
    sha256: "7afda52a0fe64b054cb7027592478e1121f85e3a81cb767e9920eeb4578572aa",
    variable: "SKILLCELL_SQLITE_CRATE",
};

const OPTIONS: [&str; 13] = [
    "HAVE_LOCALTIME_R",
    "SQLITE_DEFAULT_MEMSTATUS=0",
    "SQLITE_ENABLE_DBSTAT_VTAB",
    "SQLITE_ENABLE_FTS3_PARENTHESIS",
    "SQLITE_ENABLE_FTS4",
    "SQLITE_ENABLE_FTS5",
    "SQLITE_ENABLE_MATH_FUNCTIONS",
    "SQLITE_ENABLE_PERCENTILE",
    "SQLITE_ENABLE_RTREE",
    "SQLITE_MAX_VARIABLE_NUMBER=250000",
    "SQLITE_OMIT_LOAD_EXTENSION",
    "SQLITE_OS_OTHER",
    "SQLITE_THREADSAFE=0",
];

const PUBLIC_PREFIX: &str = "sqlite3_";
/// `guest/python/src/sqlite` defines this one, and calls the others.
const START: &str = "sqlite3_os_init";
const CALLED_BY_THE_SHIM: [&str; 2] = ["sqlite3_vfs_register", "sqlite3_compileoption_used"];

/// A shared library. `None` without a compiler.
pub(crate) fn library() -> Result<Option<PathBuf>> {
    println!("cargo::rerun-if-env-changed=CC_wasm32_wasip2");
    let Some(compiler) = env::var_os("CC_wasm32_wasip2") else { return Ok(None) };
    let library = cargo::guests_folder()?.join("libsqlite3.so");
    when_changed(&[], &library, || {
        let (source, object) = (library.with_file_name("sqlite3.c"), library.with_file_name("sqlite3.o"));
        let (_, text) = CRATE.files_in("sqlite3", "sqlite3.c")?.pop().context("no sqlite3.c")?;
        fs::write(&source, text)?;
        cargo::run(
            Command::new(compiler)
                .args(["--target=wasm32-wasip2", "-c", "-Os", "-g0", "-fPIC", "-fvisibility=default"])
                .args(OPTIONS.map(|option| format!("-D{option}")))
                .args([&source, &"-o".into(), &object]),
        )?;
        cpython::shared_library(&object, &cargo::compiler_builtins()?)
    })?;
    Ok(Some(library))
}

/// CPython's library, without the SQLite in it or, if `keeps_it`, with only that one's start replaced.
pub(crate) fn open_up(cpython: &[u8], keeps_it: bool) -> Result<Vec<u8>> {
    let mut opener = Opener::default();
    let (mut names, mut types) = (Vec::new(), Vec::new());
    for payload in Parser::new(0).parse_all(cpython) {
        match payload? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    opener.imported += u32::from(matches!(import?.ty, TypeRef::Func(_)));
                }
            }
            Payload::FunctionSection(functions) => types = functions.into_iter().collect::<Result<_, _>>()?,
            Payload::CustomSection(section) if let KnownCustom::Name(parts) = section.as_known() => {
                for part in parts {
                    if let Name::Function(functions) = part? {
                        names = functions.into_iter().collect::<Result<_, _>>()?;
                    }
                }
            }
            _ => {}
        }
    }
    names.retain(|function| function.name.starts_with(PUBLIC_PREFIX));
    ensure!(names.iter().any(|function| function.name == START), "CPython's library does not name {START}");
    for function in &names {
        if !keeps_it || function.name == START {
            let import = (function.name, types[(function.index - opener.imported) as usize]);
            opener.replaced.insert(function.index, import);
        } else if CALLED_BY_THE_SHIM.contains(&function.name) {
            opener.exports.push((function.name, function.index));
        }
    }
    // SQLite was linked in last, and starts with a public function.
    opener.first_dropped = if keeps_it { u32::MAX } else { names[0].index };
    opener.next_body = opener.imported;
    let mut module = Module::new();
    opener.parse_core_module(&mut module, Parser::new(0), cpython)?;
    Ok(module.finish())
}

#[derive(Default)]
struct Opener<'a> {
    /// How many functions the library imported before.
    imported: u32,
    /// The functions that become imports, with each one's name and type.
    replaced: BTreeMap<u32, (&'a str, u32)>,
    exports: Vec<(&'a str, u32)>,
    /// From this function on, nothing is called any more.
    first_dropped: u32,
    next_body: u32,
}

impl Reencode for Opener<'_> {
    type Error = Infallible;

    fn function_index(&mut self, function: u32) -> Result<u32, reencode::Error> {
        Ok(match self.replaced.contains_key(&function) {
            true => self.imported + self.replaced.range(..function).count() as u32,
            false if function < self.imported => function,
            false => function + self.replaced.len() as u32,
        })
    }

    /// Only the names of functions that keep their bodies are needed, and they must stay in order.
    fn parse_custom_name_subsection(
        &mut self,
        names: &mut NameSection,
        part: Name,
    ) -> Result<(), reencode::Error> {
        let Name::Function(functions) = part else { return Ok(()) };
        let mut kept = NameMap::new();
        for function in functions {
            let function = function?;
            if !self.replaced.contains_key(&function.index) {
                kept.append(self.function_index(function.index)?, function.name);
            }
        }
        names.functions(&kept);
        Ok(())
    }

    fn parse_import_section(
        &mut self,
        section: &mut ImportSection,
        imports: wasmparser::ImportSectionReader,
    ) -> Result<(), reencode::Error> {
        reencode::utils::parse_import_section(self, section, imports)?;
        for (name, type_index) in self.replaced.values() {
            section.import("env", name, EntityType::Function(*type_index));
        }
        Ok(())
    }

    fn parse_export_section(
        &mut self,
        section: &mut ExportSection,
        exports: wasmparser::ExportSectionReader,
    ) -> Result<(), reencode::Error> {
        for (name, function) in self.exports.clone() {
            section.export(name, ExportKind::Func, self.function_index(function)?);
        }
        reencode::utils::parse_export_section(self, section, exports)
    }

    fn parse_function_body(
        &mut self,
        code: &mut CodeSection,
        body: FunctionBody,
    ) -> Result<(), reencode::Error> {
        self.next_body += 1;
        if self.next_body <= self.first_dropped {
            return reencode::utils::parse_function_body(self, code, body);
        }
        let mut empty = Function::new([]);
        empty.instructions().unreachable().end();
        code.function(&empty);
        Ok(())
    }
}
