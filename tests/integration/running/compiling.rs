//! Compiling a skill's own WebAssembly is held to the run's limits.

use super::streams;
use crate::support::{Folder, skillcell};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

/// One function of `size` steps. Each call gives another program, so that none is cached.
fn program(size: usize) -> Vec<u8> {
    let step = "(if (i32.load (local.get 0)) (then (local.set 0 (i32.load offset=4 (local.get 0)))))";
    let (salt, steps) = (fastrand::u32(..), step.repeat(size));
    let text = format!(
        r#"(module (memory (export "memory") 1) (func (export "_start") (local i32) (drop (i32.const {salt})) {steps}))"#
    );
    wat::parse_str(text).unwrap()
}

fn command(folder: &Folder, memory: &str, script: &str) -> Command {
    let mut command = skillcell();
    command.args(["run", "--allow-wasm", "--memory", memory]).arg(folder.path("own")).arg(script);
    command
}

#[test]
fn it_takes_no_more_memory_than_the_run_has() {
    let folder = Folder::new();
    folder.skill("own", &[]);
    folder.write("own/large.wasm", program(10_000));
    let (code, _, stderr) = streams(&command(&folder, "16M", "large.wasm").output().unwrap());
    assert!(code == Some(124) && stderr.contains("memory limit of 16 MiB"), "{stderr}");
    assert!(command(&folder, "1G", "large.wasm").status().unwrap().success());
    assert!(command(&folder, "16M", "large.wasm").status().unwrap().success(), "it is compiled only once");
}

#[test]
fn it_ends_when_the_program_is_no_longer_wanted() {
    let folder = Folder::new();
    folder.skill(
        "own",
        &[("main.sh", "echo starting; timeout 1 \"$SKILL_DIR/slow.wasm\"; echo $?; read -r _")],
    );
    folder.write("own/slow.wasm", program(150_000));
    let mut run =
        command(&folder, "4G", "main.sh").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(run.stdout.take().unwrap()).lines().map(Result::unwrap);
    let parent = format!("\nPPid:\t{}\n", run.id());
    let has_child = || {
        let mut statuses =
            std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path().join("status"));
        statuses.any(|path| std::fs::read_to_string(path).is_ok_and(|status| status.contains(&parent)))
    };
    assert_eq!(lines.next().unwrap(), "starting");
    let started = std::time::Instant::now();
    while !has_child() {
        assert!(started.elapsed().as_secs() < 10, "no compiler was started");
    }
    assert_eq!(lines.next().unwrap(), "124");
    assert!(!has_child());
    run.wait().unwrap();
}
