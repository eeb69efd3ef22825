use super::index::Index;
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
fn the_index_is_asked_whether_packages_can_be_had() {
    let index = Index::new();
    let (files, old) = ([("tides.py", "")], "Requires-Python: <3\n");
    let good = index.wheel("tides", "", &files);
    let cases = [
        (good.clone(), Verdict::Runs, ""),
        ("tides==0.0.1".into(), Verdict::Fails, "tides==0.0.1"),
        ("absent".into(), Verdict::Fails, "absent"),
        (index.wheel("needy", "Requires-Dist: absent\n", &files), Verdict::Fails, "absent"),
        (index.wheel("aged", old, &files), Verdict::Fails, "Python"),
        (
            index.tagged_wheel("swift", "cp314-cp314-manylinux_2_28_x86_64", "", &files),
            Verdict::NeedsNative,
            "only compiled",
        ),
    ];
    let server = index.serve();
    for (requirement, verdict, cause) in cases {
        let folder = Folder::new();
        let script = script(&folder, &[("a.py", "import tides"), ("requirements.txt", &requirement)]);
        let check = block_on(script.policy(Policy::default().index(server.url("/simple"))).check()).unwrap();
        assert!(
            check.verdict == verdict && check.problems.concat().contains(cause),
            "{requirement}: {check:?}"
        );
    }
    assert!(!server.requests().iter().any(|request| request.starts_with("GET /swift")));

    let (folder, asked) = (Folder::new(), server.connections());
    let script = script(&folder, &[("a.py", "import unheard"), ("requirements.txt", "unheard")]);
    block_on(script.policy(Policy::default().index(server.url("/simple")).offline(true)).check()).unwrap();
    assert_eq!(server.connections(), asked);
}

#[cfg(feature = "js")]
#[test]
fn so_is_the_registry_and_a_browser_is_never_taken_for_installable() {
    let registry =
        crate::support::Server::start(|_| crate::support::Server::response("404 Not Found", "", ""));
    let (folder, policy) = (Folder::new(), Policy::default().npm_registry(registry.url("/")));
    let files = [("a.js", "require('absent')"), ("package.json", r#"{"dependencies": {"absent": "1"}}"#)];
    let check = block_on(script(&folder, &files).policy(policy.clone()).check()).unwrap();
    assert!(check.verdict == Verdict::Fails && check.problems[0].contains("absent"), "{check:?}");

    let files =
        [("a.js", "require('puppeteer')"), ("package.json", r#"{"dependencies": {"puppeteer": "1"}}"#)];
    let check = block_on(script(&folder, &files).policy(policy.clone().offline(true)).check()).unwrap();
    assert!(check.verdict == Verdict::NeedsNative && check.problems[0].contains("browser"), "{check:?}");
    for line in ["npx playwright install", "python3 -c 'import playwright.sync_api'"] {
        let report = block_on(crate::support::runtime().command(line).policy(policy.clone()).run()).unwrap();
        assert!(
            report.notes[0].contains("drives a browser") && report.notes[0].ends_with("--native"),
            "{report:?}"
        );
    }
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
