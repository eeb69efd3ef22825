use super::script;
use crate::support::{Folder, block_on, skillcell};
use skillcell::Policy;
use skillcell::run::Verdict;

#[test]
fn verdicts_and_options() {
    let calls = "import subprocess, urllib.request as u\nsubprocess.run(['git', 'log'])\nu.urlopen('https://example.org/x')";
    let cases: [(&str, &str, Verdict, &[&str]); 9] = [
        ("a.py", "import json, yaml, helper", Verdict::Runs, &[]),
        ("a.py", "try: import numpy\nexcept ImportError: numpy = None", Verdict::Runs, &[]),
        ("a.py", calls, Verdict::NeedsGrants, &["--allow-net example.org", "--allow-run git"]),
        ("a.sh", "f() { git log | grep x; }; f; python3 -V", Verdict::NeedsGrants, &["--allow-run git"]),
        ("a.py", "import heavy", Verdict::NeedsNative, &["--native"]),
        ("a.py", "import ctypes", Verdict::NeedsNative, &["--native"]),
        ("a", "#!/usr/bin/env ruby\n", Verdict::NeedsNative, &["--native"]),
        ("a.py", "import nobody_knows", Verdict::Fails, &[]),
        ("a.py", "print 'old'", Verdict::Fails, &[]),
    ];
    for (name, source, verdict, options) in cases {
        let folder = Folder::new();
        let check = block_on(
            script(&folder, &[(name, source), ("helper.py", ""), ("heavy.py", "from scipy import stats")])
                .check(),
        )
        .unwrap();
        assert_eq!(
            (check.verdict, check.options.iter().map(String::as_str).collect::<Vec<_>>()),
            (verdict, options.to_vec()),
            "{source}"
        );
    }
    let granted = Policy::default().allow_run("git").allow_net("example.org".parse().unwrap());
    let folder = Folder::new();
    assert_eq!(
        block_on(script(&folder, &[("a.py", calls)]).policy(granted).check()).unwrap().verdict,
        Verdict::Runs
    );
}

#[test]
fn the_command_runs_nothing() {
    let folder = Folder::new();
    let skill = folder.skill("sample", &[("scripts/a.py", "import yaml; open('ran', 'w')")]);
    let output =
        skillcell().args(["check", "--json", "--workspace"]).args([folder.root(), &skill]).output().unwrap();
    let script = &serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["scripts"][0];
    assert_eq!(
        [&script["script"], &script["engine"], &script["verdict"], &script["packages"][0]],
        ["scripts/a.py", "python", "runs", "pyyaml"]
    );
    assert!(!folder.path("ran").exists());
}
