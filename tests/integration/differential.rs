//! Runs the same programs natively and in the sandbox, and compares what a caller can see.
//!
//! A file under `programs/` holds many, each after a line `### name`. That line may go on with
//! `needs PROGRAM`, and the name may end in an extension. Where such a program is not installed the
//! case is skipped, unless `SKILLCELL_TEST_ALL_PEERS` is set.

use crate::support::{Folder, skillcell};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

/// Every program gets these on its standard input, and as its arguments.
const INPUT: &[u8] = b"first line\nsecond line\ncaf\xe9 \xff\nlast";
const ARGUMENTS: [&str; 3] = ["one", "two words", "-x"];

#[derive(Debug, PartialEq)]
struct Observed {
    code: Option<i32>,
    stdout: String,
    files: BTreeMap<String, Vec<u8>>,
}

fn files_below(root: &Path, folder: &Path, files: &mut BTreeMap<String, Vec<u8>>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files_below(root, &path, files);
        } else {
            files.insert(path.strip_prefix(root).unwrap().display().to_string(), fs::read(&path).unwrap());
        }
    }
}

/// Runs `command` in an empty `work`, and gives its stderr beside what is compared.
fn observe(command: &mut Command, folder: &Folder) -> (Observed, String) {
    let work = folder.path("work");
    fs::create_dir(&work).unwrap();
    let input = File::open(folder.write("input", INPUT)).unwrap();
    let output = command.args(ARGUMENTS).current_dir(&work).stdin(input).output().unwrap();
    let mut files = BTreeMap::new();
    files_below(&work, &work, &mut files);
    fs::remove_dir_all(work).unwrap();
    let stdout = output.stdout.escape_ascii().to_string();
    (Observed { code: output.status.code(), stdout, files }, String::from_utf8_lossy(&output.stderr).into())
}

fn is_installed(program: &str) -> bool {
    let mut search = Command::new("bash");
    search.args(["-c", "command -v \"$0\"", program]).stdout(Stdio::null()).status().unwrap().success()
}

/// Fails with every program in `cases` that behaves differently from `interpreter`.
pub(crate) fn assert_same_as(interpreter: &str, extension: &str, cases: &str) {
    let mut differences = Vec::new();
    for (title, source) in cases.split("\n### ").skip(1).map(|case| case.split_once('\n').unwrap()) {
        let (name, needed) = title.split_once(" needs ").unwrap_or((title, interpreter));
        if !is_installed(needed) && std::env::var_os("SKILLCELL_TEST_ALL_PEERS").is_none() {
            eprintln!("skipped {name}: {needed} is not installed");
            continue;
        }
        let folder = Folder::new();
        let script = if name.contains('.') { name.to_owned() } else { format!("{name}.{extension}") };
        let skill = folder.skill("case", &[(&script, source)]);
        let mut native = Command::new(interpreter);
        native.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", folder.root());
        let (expected, _) =
            observe(native.env("LANG", "C.UTF-8").env("TZ", "UTC").arg(skill.join(&script)), &folder);
        assert!(!expected.stdout.is_empty(), "{name} prints nothing natively, so it shows nothing");
        let mut sandboxed = skillcell();
        sandboxed
            .args(["run", "--env", "TZ=UTC", "--workspace", ".", "--allow-write", "node_modules"])
            .arg(&skill)
            .args([&script, "--"]);
        let (actual, stderr) = observe(&mut sandboxed, &folder);
        if actual != expected {
            differences
                .push(format!("{name}\n  native:  {expected:?}\n  sandbox: {actual:?}\n  stderr: {stderr}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
