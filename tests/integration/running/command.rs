//! `skillcell run`, as a user's shell sees it.

use super::streams;
use crate::support::{Folder, repository, skillcell};
use std::io::{Read, Write};
use std::process::{Command, Stdio};

fn command(folder: &Folder, options: &[&str], source: &str) -> Command {
    let mut command = skillcell();
    command.env("SKILLCELL_WORKSPACES_DIR", folder.path("kept")).current_dir(folder.root());
    command.arg("run").args(options).arg(folder.skill("sample", &[("main.py", source)])).arg("main.py");
    command
}

fn run(options: &[&str], source: &str) -> (Option<i32>, String, String) {
    streams(&command(&Folder::new(), options, source).output().unwrap())
}

#[test]
fn exit_codes_tell_the_script_a_limit_and_the_host_apart() {
    assert_eq!(run(&[], "exit(7)").0, Some(7));
    let (code, stdout, stderr) = run(&["--timeout", "0.5"], "print('so far', end='')\nwhile True: pass");
    assert_eq!((code, &*stdout), (Some(124), "so far"));
    assert!(stderr.ends_with(
        "skillcell: the script was stopped at its time limit of 0.5 s; raise it with --timeout\n"
    ));
    let (code, _, stderr) = run(&["--allow-read", "absent"], "");
    assert!(code == Some(125) && stderr.contains("cannot grant reading absent"), "{stderr}");
}

#[test]
fn the_json_report_has_the_documented_shape() {
    let (code, stdout, _) = run(&["--json"], "print('hi'); open('out.csv', 'w').write('a'); open('/srv/x')");
    let mut report: serde_json::Value = serde_json::from_str(&stdout).unwrap();
    for varying in ["workspace", "stderr", "fuel_used", "peak_memory_bytes", "duration_seconds"] {
        assert!(!report.as_object_mut().unwrap().remove(varying).unwrap().is_null());
    }
    let expected = serde_json::json!({
        "outcome": "exited", "exit_code": 1, "engine": "python", "notes": [],
        "stdout": {"encoding": "text", "content": "hi\n", "truncated": false},
        "files": [{"path": "out.csv", "change": "created", "size": 1}],
        "denied": [{"kind": "read", "target": "/srv/x", "hint": "--allow-read /srv/x"}],
        "requests": [],
        "secrets": [],
    });
    assert_eq!((code, report), (Some(1), expected));
}

#[test]
fn a_hint_is_safe_to_show_and_to_paste() {
    let (_, _, stderr) = run(&[], "import os; os.path.exists('/srv/$(x) \\x1b[2J'); exit(1)");
    assert!(
        stderr.contains("allow it with --allow-read '/srv/$(x) \\u{1b}[2J'") && !stderr.contains('\x1b'),
        "{stderr}"
    );
}

#[test]
fn output_streams_before_input_ends_and_an_interrupt_keeps_the_files() {
    let folder = Folder::new();
    let source = "open('partial', 'w').close(); print(input()); input()";
    let mut child = command(&folder, &[], source)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut stdin, mut echoed) = (child.stdin.take().unwrap(), [0; 4]);
    stdin.write_all(b"one\n").unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut echoed).unwrap();
    assert_eq!(&echoed, b"one\n");
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT)
        .unwrap();
    let (code, _, stderr) = streams(&child.wait_with_output().unwrap());
    let kept = stderr.trim().rsplit_once("kept in ").unwrap().1;
    assert!(code == Some(130) && std::path::Path::new(kept).join("partial").exists());

    let bystander = folder.write("kept/notes/mine", "");
    assert!(
        skillcell()
            .env("SKILLCELL_WORKSPACES_DIR", folder.path("kept"))
            .args(["workspaces", "clear"])
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(!std::path::Path::new(kept).exists() && bystander.exists());
}

#[test]
fn a_file_in_the_current_folder_gets_a_hint() {
    let folder = Folder::new();
    folder.write("input.csv", "1");
    let reading = |options| {
        streams(
            &command(&folder, options, "import sys; print(open(sys.argv[1]).read())")
                .args(["--", "input.csv"])
                .output()
                .unwrap(),
        )
    };
    assert!(reading(&[]).2.contains("use --workspace ."));
    assert_eq!(reading(&["--workspace", "."]).1, "1\n");
}

#[test]
fn a_secret_must_have_a_value_and_is_never_repeated() {
    assert!(run(&["--secret", "UNSET_TOKEN@example.org"], "").2.contains("set $UNSET_TOKEN"));
    assert!(!run(&["--secret", "TOKEN=hunter2@example.org"], "").2.contains("hunter2"));
}

#[test]
fn it_runs_in_16_gib_of_address_space() {
    let mut bash = Command::new("bash");
    bash.envs(skillcell().get_envs().filter_map(|(name, value)| Some((name, value?))));
    bash.args(["-c", "ulimit -v 16777216; exec \"$@\"", "-", env!("CARGO_BIN_EXE_skillcell"), "run"]);
    let output = bash
        .arg(repository("skills/unit-converter"))
        .args(["scripts/convert.py", "--", "1", "km", "m"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{:?}", streams(&output));
}

#[test]
fn the_hosts_time_zone_can_come_from_its_environment() {
    let programs =
        "date -d @1720000000 +%H; python3 -c 'import time; print(time.localtime(1720000000).tm_hour)'";
    let line = format!(
        "{programs}{}",
        if cfg!(feature = "js") { "; node -p 'new Date(1720000000e3).getHours()'" } else { "" }
    );
    for (zone, hour) in
        [("Pacific/Honolulu", 23), (":/usr/share/zoneinfo/Asia/Tokyo", 18), ("ABC-2", 11), ("", 9)]
    {
        let (_, printed, errors) =
            streams(&skillcell().env("TZ", zone).args(["exec", &line]).output().unwrap());
        let hours: Vec<u32> = printed.lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!(hours, vec![hour; 2 + usize::from(cfg!(feature = "js"))], "{zone}: {errors}");
    }
}

#[test]
fn sqlite_can_sort_in_a_temporary_file() {
    let source = "import sqlite3\nbase = sqlite3.connect(':memory:')\n\
        base.executescript('pragma cache_size = 10; create temp table t(a)')\n\
        base.executemany('insert into t values (?)', ((str(n % 997) * 30,) for n in range(60_000)))\n\
        print(base.execute('select count(*) from (select a from t group by a)').fetchone())";
    assert_eq!(super::prints(source), "(997,)\n");
}

#[cfg(feature = "js")]
#[test]
fn a_missing_sibling_module_is_one_denial() {
    let folder = Folder::new();
    let sibling = folder.write("other/lib.mjs", "");
    let script = super::script(&folder, &[("main.mjs", "import '../other/lib.mjs'")]);
    let denied = crate::support::block_on(script.run()).unwrap().denied;
    assert_eq!(denied.iter().map(|denial| &denial.target).collect::<Vec<_>>(), [sibling.to_str().unwrap()]);
}
