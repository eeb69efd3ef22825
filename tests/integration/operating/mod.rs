//! What an operator uses to grant little and see much.

mod audit;
mod hints;
mod host_programs;
mod proxy;
mod review;

use crate::support::skillcell;
use serde_json::Value;
use std::process::Command;

/// `skillcell exec --json`, to which options can be added.
fn exec(line: &str) -> Command {
    let mut command = skillcell();
    command.args(["exec", "--json", line]);
    command
}

#[track_caller]
fn report(command: &mut Command) -> Value {
    let output = command.output().unwrap();
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

/// Of a run that must have succeeded.
#[track_caller]
fn stdout(report: &Value) -> &str {
    assert_eq!(report["exit_code"], 0, "{report:#}");
    report["stdout"]["content"].as_str().unwrap()
}
