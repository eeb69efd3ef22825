//! Following a hint to the letter gets the same run past the point where it was refused.

use crate::guards::has_jail;
use crate::running::index::Index;
use crate::support::{Folder, Server, skillcell};
use std::collections::BTreeSet;
use std::process::Command;

/// Each prints nothing, and fails unless it is allowed. `NAME` is a name of the case's own.
const OBSTACLES: [(&str, &str); 12] = [
    ("--allow-read", "cat \"$ROOT/data/$NAME\" >/dev/null"),
    ("--allow-read", "python3 -c 'import os; os.listdir(os.environ[\"ROOT\"] + \"/data\")'"),
    ("--allow-read", "cat ~/\".$NAME\" >/dev/null"),
    ("--allow-write", "echo x > \"$ROOT/out/$NAME\""),
    (
        "--allow-write",
        "python3 -c 'import os; os.makedirs(os.path.expandvars(\"$ROOT/new/$NAME/deep\"), exist_ok=True)'",
    ),
    ("--allow-write", "echo x > .git/hook"),
    ("--allow-net", "curl -sf \"$URL\" >/dev/null"),
    (
        "--allow-net",
        "python3 -c 'import os, urllib.request as u; u.urlopen(os.environ[\"URL\"].replace(\"127.0.0.1\", \"localhost\"))'",
    ),
    ("--allow-wasm", "\"$SKILL_DIR/empty.wasm\""),
    ("--with", "pip install -q \"$PACKAGE\" >/dev/null"),
    ("--allow-run", "git --version >/dev/null"),
    ("--native", "python3 -c 'import ctypes'"),
];
const NAMES: [&str; 6] = ["plain", "two words", "it's \"quoted\"", "é 潮", "-dash=1,2", "a;b&(c)*"];

/// What a user would paste: from the first option in the first hint or note to its end.
fn advice(report: &serde_json::Value) -> Option<Vec<String>> {
    let hints = report["denied"].as_array()?.iter().map(|denial| &denial["hint"]);
    let mut texts = hints
        .chain(report["notes"].as_array()?)
        .chain([&report["stderr"]["content"]])
        .filter_map(|text| text.as_str());
    texts.find_map(|text| shlex::split(text[text.find("--")?..].lines().next()?))
}

fn with_options(folder: &Folder, line: &str, options: &[String]) -> Command {
    let mut command = super::exec(line);
    command
        .arg("--skill")
        .arg(folder.path("skill"))
        .arg("--workspace")
        .arg(folder.path("project"))
        .args(options);
    command.env("HOME", folder.path("home"));
    command
}

#[test]
fn each_hint_gets_a_run_one_obstacle_further() {
    let (mut random, mut followed) = (fastrand::Rng::with_seed(21), BTreeSet::new());
    let (server, wheels) = (Server::echo(), Index::new());
    let (package, index) = (wheels.wheel("tides", "", &[("tides.py", "")]), wheels.serve());
    let usable = &OBSTACLES[..OBSTACLES.len() - if has_jail() { 0 } else { 2 }];
    // `--native` changes what runs the rest, so it goes last.
    let mut order: Vec<_> = usable.iter().chain(usable).collect();
    random.shuffle(&mut order);
    for chunk in order.chunks_mut(3) {
        chunk.sort_by_key(|(option, _)| *option == "--native");
        let (folder, name) = (Folder::new(), random.choice(NAMES).unwrap());
        folder.skill("skill", &[]);
        folder.write(
            "skill/empty.wasm",
            wat::parse_str(r#"(module (memory (export "memory") 1) (func (export "_start")))"#).unwrap(),
        );
        for path in
            [format!("data/{name}"), format!("home/.{name}"), "out/old".into(), "project/.git/HEAD".into()]
        {
            folder.write(&path, "text");
        }
        let variables = [
            ("ROOT", folder.root().to_str().unwrap()),
            ("NAME", name),
            ("URL", &server.url("/")),
            ("PACKAGE", &package),
        ];
        let mut options: Vec<_> =
            variables.iter().map(|(name, value)| format!("--env={name}={value}")).collect();
        options.push(format!("--index={}", index.url("/simple")));
        let line =
            chunk.iter().map(|(_, step)| format!("{step} && echo passed")).collect::<Vec<_>>().join(" && ");

        let mut last = None;
        loop {
            let report = super::report(&mut with_options(&folder, &line, &options));
            let passed = report["stdout"]["content"].as_str().unwrap().matches("passed").count();
            assert!(last < Some(passed), "{options:?} did not help {line}: {report:#}");
            let Some((expected, _)) = chunk.get(passed) else { break };
            let hints = report["denied"]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(|denial| shlex::split(denial["hint"].as_str()?));
            let mut advised: Vec<_> = hints.filter(|words| words[0] == "--allow-net").flatten().collect();
            if advised.is_empty() {
                advised = advice(&report).unwrap_or_else(|| panic!("no hint for {line}: {report:#}"));
            }
            assert_eq!(advised[0], *expected, "{line}: {report:#}");
            followed.insert(*expected);
            options.extend(advised);
            last = Some(passed);
        }
    }
    assert_eq!(followed, usable.iter().map(|(option, _)| *option).collect());
}

#[test]
fn raising_the_limit_that_a_note_names_lets_the_run_end() {
    for (option, low, high, line) in [
        ("--timeout", "0.2", "60", "sleep 0.5"),
        ("--fuel", "10000000", "100000000000", "for i in {1..20000}; do :; done"),
        ("--memory", "64M", "512M", "python3 -c 'bytearray(100 << 20)'"),
        ("--max-disk", "8K", "1M", "seq 20000 > numbers"),
        ("--max-output", "10", "1M", "seq 100"),
    ] {
        let report = super::report(super::exec(line).args([option, low]));
        assert_eq!(advice(&report).unwrap(), [option], "{report:#}");
        let report = super::report(super::exec(line).args([option, high]));
        assert_eq!((&report["exit_code"], advice(&report)), (&0.into(), None), "{report:#}");
    }
}

#[test]
fn the_hints_that_are_not_one_option_work_too() {
    let (folder, server) = (Folder::new(), Server::echo());
    folder.skill("skill", &[]);
    let run = |line: &str, policy: String| {
        let policy = folder.write("policy.toml", policy);
        super::report(&mut with_options(&folder, line, &[format!("--policy={}", policy.display())]))
    };
    let (line, section) = (
        format!("curl -sf {}", server.url("/")),
        format!("[skill.skill]\nallow-net = [\"{}\"]\n", server.address),
    );
    let hint = run(&line, section.clone())["denied"][0]["hint"].to_string();
    assert_eq!(run(&line, section + hint.split('`').nth(1).unwrap())["exit_code"], 0);

    let wheels = Index::new();
    let (package, index) = (wheels.wheel("tides", "", &[("tides.py", "")]), wheels.serve());
    folder.write("skill/a.py", format!("# /// script\n# dependencies = ['{package}']\n# ///\nimport tides"));
    let run = |offline: &[&str]| {
        let mut command = skillcell();
        command
            .args(["run", "--index", &index.url("/simple")])
            .args(offline)
            .arg(folder.path("skill"))
            .arg("a.py");
        let output = command.output().unwrap();
        (
            output.status.success(),
            String::from_utf8(output.stderr).unwrap().contains("run once without --offline"),
        )
    };
    assert_eq!(
        [run(&["--offline"]), run(&[]), run(&["--offline"])],
        [(false, true), (true, false), (true, false)]
    );
}
