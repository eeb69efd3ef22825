//! Running scripts: the Python engine, its packages, the commands, and the engine cache.

mod cache;
mod check;
mod command;
mod command_packages;
#[cfg(wheels)]
mod compiled;
#[cfg(target_os = "linux")]
mod compiling;
pub(crate) mod index;
mod installer;
#[cfg(wheels)]
mod makers_wheels;
#[cfg(feature = "js")]
mod npm;
mod packages;
mod pip_commands;
mod python;
mod snapshots;
mod source_packages;

use crate::support::{Folder, block_on, runtime};
use skillcell::{Policy, Report, Script};

/// A skill with these files; the script is the first of them.
fn script(folder: &Folder, files: &[(&str, &str)]) -> Script {
    block_on(runtime().load_skill(folder.skill("sample", files))).unwrap().script(files[0].0).unwrap()
}

fn run_with(policy: Policy, files: &[(&str, &str)]) -> Report {
    let folder = Folder::new();
    block_on(script(&folder, files).policy(policy.workspace(folder.path("work"))).run()).unwrap()
}

/// What a Python script that must succeed prints.
#[track_caller]
fn prints(source: &str) -> String {
    let report = run_with(Policy::default(), &[("main.py", source)]);
    assert!(
        report.success() && report.denied.is_empty(),
        "{}{:?}{:?}",
        report.stderr.text(),
        report.notes,
        report.denied
    );
    report.stdout.text().into()
}

fn streams(output: &std::process::Output) -> (Option<i32>, String, String) {
    (
        output.status.code(),
        String::from_utf8_lossy(&output.stdout).into(),
        String::from_utf8_lossy(&output.stderr).into(),
    )
}
