//! Finding, parsing, reading and searching skills.

mod archives;
mod commands;
mod discovery;
mod files;
mod prompt;
mod properties;
mod reload;
mod search;
mod spellings;
mod strict;

use std::io::{Cursor, Write};

use skillcell::Catalog;
use skillcell::catalog::{Rule, Severity};
use zip::write::SimpleFileOptions;

use crate::support::{Folder, block_on, runtime};

const TIDES: &str = "Reads tide tables.";

pub(crate) fn skill(name: &str, description: &str, more: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n{more}---\n# Tides\n\nLook up the harbour.\n")
}

pub(crate) fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in files {
        archive.start_file(*path, SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn load(folder: &Folder) -> Catalog {
    block_on(runtime().load([folder.root()])).unwrap()
}

fn names(catalog: &Catalog) -> Vec<&str> {
    catalog.skills().iter().map(|skill| skill.name()).collect()
}

fn problems(catalog: &Catalog) -> Vec<(Severity, Rule)> {
    catalog.diagnostics().iter().map(|problem| (problem.severity, problem.rule)).collect()
}

fn link(folder: &Folder, path: &str, target: &str) {
    std::fs::create_dir_all(folder.path(path).parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(target, folder.path(path)).unwrap();
}

fn make_fifo(folder: &Folder, path: &str) {
    std::fs::create_dir_all(folder.path(path).parent().unwrap()).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(folder.path(path)).status().unwrap().success());
}
