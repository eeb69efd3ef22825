//! Runs the same programs natively and in the sandbox, and compares what a caller can see.
//!
//! Each file under `tests/differential` is a case. Its first line may be `# needs: PROGRAM`. Where
//! that is not installed the case is skipped, unless `SKILLCELL_TEST_ALL_PEERS` is set.
//! `SKILLCELL_TEST_CASE=bash/quoting.sh` runs one case alone.

use crate::support::{Folder, repository, skillcell};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Every program gets these on its standard input, and as its arguments.
const INPUT: &[u8] = b"first line\nsecond line\ncaf\xe9 \xff\nlast";
const ARGUMENTS: [&str; 3] = ["one", "two words", "-x"];

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs bash 5.2 and GNU's utilities")]
fn the_language_matches_bash() {
    assert_same_as("bash", "bash");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs bash 5.2 and GNU's utilities")]
fn the_utilities_match_gnu() {
    assert_same_as("bash", "utilities");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs GNU's utilities")]
fn children_threads_and_locks_match_cpython() {
    assert_same_as("python3", "python");
}

#[test]
#[cfg(feature = "js")]
fn programs_match_node() {
    assert_same_as("node", "node");
}

/// Debian has neither by default, so each case has beside it what gawk 5.4 and jq 1.7.1 printed.
#[test]
fn awk_and_jq_match_what_was_recorded() {
    for case in cases("recorded").iter().filter(|case| case.extension().is_some_and(|kind| kind == "sh")) {
        let report =
            crate::shell::report(&[("case.sh", &fs::read_to_string(case).unwrap())], &["--env", "TZ=UTC"]);
        let expected = fs::read_to_string(case.with_extension("out")).unwrap();
        assert_eq!(crate::shell::stdout(&report), expected, "{}: {}", case.display(), report["stderr"]);
    }
}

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

/// The files of one group, less those that `SKILLCELL_TEST_CASE` leaves out.
fn cases(group: &str) -> Vec<PathBuf> {
    let all = repository("tests/differential");
    let mut cases: Vec<_> =
        fs::read_dir(all.join(group)).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!cases.is_empty(), "{group} has no cases");
    if let Some(chosen) = std::env::var_os("SKILLCELL_TEST_CASE").map(|name| all.join(name)) {
        assert!(chosen.is_file(), "SKILLCELL_TEST_CASE names {}, which is not a file", chosen.display());
        cases.retain(|case| *case == chosen);
    }
    cases.sort();
    cases
}

/// Fails with every case in `group` that behaves differently from `interpreter`.
fn assert_same_as(interpreter: &str, group: &str) {
    let mut differences = Vec::new();
    for case in cases(group) {
        let (script, source) =
            (case.file_name().unwrap().to_str().unwrap(), fs::read_to_string(&case).unwrap());
        let name = format!("{group}/{script}");
        let needed =
            source.lines().next().and_then(|line| line.strip_prefix("# needs: ")).unwrap_or(interpreter);
        if !is_installed(needed) && std::env::var_os("SKILLCELL_TEST_ALL_PEERS").is_none() {
            eprintln!("skipped {name}: {needed} is not installed");
            continue;
        }
        let folder = Folder::new();
        let skill = folder.skill("case", &[(script, &source)]);
        let mut native = Command::new(interpreter);
        native.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", folder.root());
        let (expected, _) =
            observe(native.env("LANG", "C.UTF-8").env("TZ", "UTC").arg(skill.join(script)), &folder);
        assert!(!expected.stdout.is_empty(), "{name} prints nothing natively, so it shows nothing");
        let mut sandboxed = skillcell();
        sandboxed
            .args(["run", "--env", "TZ=UTC", "--workspace", ".", "--allow-write", "node_modules"])
            .arg(&skill)
            .args([script, "--"]);
        let (actual, stderr) = observe(&mut sandboxed, &folder);
        if actual != expected {
            differences
                .push(format!("{name}\n  native:  {expected:?}\n  sandbox: {actual:?}\n  stderr: {stderr}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
