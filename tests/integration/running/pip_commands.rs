//! `pip install` and its like, inside a script or a command.

use super::index::{Index, assert_prints};
use super::streams;
use crate::support::{Folder, Server, block_on, runtime};
use skillcell::Policy;
use std::process::Output;
use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

fn exec(index: &Index, server: &Server, files: &[(&str, &str)], line: &str) -> Output {
    let (folder, mut command) = (Folder::new(), index.command());
    command.env("PATH", "").args(["exec", line, "--index", &server.url("/simple"), "--skill"]);
    command.arg(folder.skill("sample", files)).output().unwrap()
}

#[test]
fn every_spelling_installs_the_version_that_it_names() {
    let mut index = Index::new();
    let pin = index.wheel("tides", "", &[("tides.py", "AGE = 'old'")]);
    index.version += ".1";
    index.wheel("tides", "", &[("tides.py", "AGE = 'new'")]);
    let server = index.serve();
    let files = [("setup.md", "Run `pip install tides`."), ("lists/old.txt", &format!("{pin}\n"))];
    let show = "python -c 'import tides; print(tides.AGE)'";
    for start in [
        format!("pip install -q --upgrade pip {pin} &&"),
        format!("python3 -m pip install --quiet --user {pin} &&"),
        "uv pip install -q --system -r lists/old.txt &&".into(),
        format!("uv run --with {pin}"),
    ] {
        assert_prints(exec(&index, &server, &files, &format!("{start} {show}")), "old\n");
    }
}

#[test]
fn what_may_not_be_installed_fails_with_the_remedy_and_is_never_sought() {
    let index = Index::new();
    let server = index.serve();
    for (line, advice) in [
        ("pip install secret", "--with secret"),
        ("echo secret > r.txt; pip3 install -r r.txt", "--with secret"),
        ("uv run --with secret python -V", "--with secret"),
        ("pip install torch", "--native"),
        ("pip install ./secret", "no URL, path or installer option"),
        ("pip install -i /secret six", "-i is not accepted"),
        ("pip download six", "only `pip install`"),
        ("uvx secret", "--with secret"),
        ("pip show six", "not found: six"),
    ] {
        let (code, _, stderr) = streams(&exec(&index, &server, &[], line));
        assert!(code == Some(1) && stderr.contains(advice), "{line}: {stderr}");
    }
    assert_eq!(server.connections(), 0);
}

#[test]
fn installed_packages_are_listed_and_their_programs_run() {
    let index = Index::new();
    let version = &index.version;
    index.wheel("moon", "Summary: Pulls.\n", &[("moon.py", "")]);
    let main = "import sys\nclass Cli:\n def main(): print(*sys.argv); return 3";
    let programs = "[gui_scripts]\nwindow = x:y\n[console_scripts]\ntides = tide_cli:Cli.main\nebb = tide_cli:Cli.main [x]\ncat = tide_cli:Cli.main";
    let pin = index.wheel(
        "tides",
        "Requires-Dist: moon\n",
        &[("tide_cli.py", main), ("INFO/entry_points.txt", programs)],
    );
    let (server, project) = (index.serve(), format!("[project]\ndependencies = ['{pin}']"));
    let files = [("pyproject.toml", &*project)];
    let rule = "-".repeat(version.len().max(7));
    for (line, expected) in [
        ("pip freeze; uv sync -q; pip freeze".into(), format!("moon=={version}\ntides=={version}\n")),
        (
            "pip install -q tides; pip list".into(),
            format!("Package Version\n------- {rule}\nmoon    {version}\ntides   {version}\n"),
        ),
        ("pip install -q tides; pip list --format=json | jq -r '.[1].name'".into(), "tides\n".into()),
        (
            "pip install -q tides; python -m pip show Moon | grep -E 'Summ|by'".into(),
            "Summary: Pulls.\nRequired-by: tides\n".into(),
        ),
        (
            "pip install -q tides; ebb 'a b'; echo $?; command -v ebb >/dev/null && echo x | cat".into(),
            "ebb a b\n3\nx\n".into(),
        ),
        (
            format!("uvx tides@{version} -x; uvx --from tides ebb; pipx run tides; true"),
            "tides -x\nebb\ntides\n".to_owned(),
        ),
        ("uv run tides now; uv run echo plain".into(), "tides now\nplain\n".into()),
    ] {
        let line: String = line;
        assert_prints(exec(&index, &server, &files, &line), &expected);
    }
    let (code, _, stderr) = streams(&exec(&index, &server, &files, "uvx --from tides window"));
    assert!(code == Some(1) && stderr.contains("--allow-run window"), "{stderr}");
}

#[test]
fn npm_runs_a_script_between_its_neighbours_and_only_with_grants_that_it_may_have() {
    let folder = Folder::new();
    let manifest = r#"{"version": "1.2", "scripts": {"pretide": "echo pre", "tide": "echo $npm_package_version ${PWD##*/}", "posttide": "exit 4"}}"#;
    folder.write("work/app/package.json", manifest);
    let skill =
        block_on(runtime().load_skill(folder.skill("sample", &[("a.sh", "npm run tide --prefix app")])))
            .unwrap();
    let policy = Policy::default().workspace(folder.path("work"));
    let run = |line: &str, policy: &Policy| {
        block_on(skill.command(line).unwrap().policy(policy.clone()).run()).unwrap()
    };
    let report = run("cd app; npm run -s tide -- --at 'a; b'", &policy);
    assert_eq!((report.exit_code, &*report.stdout.text()), (4, "pre\n1.2 app --at a; b\n"));
    assert!(run("npm test --prefix app", &policy).stderr.text().contains("it has: pretide, tide"));
    assert_eq!(run("bash a.sh", &policy).exit_code, 4);
    let report = run("bash a.sh", &policy.for_skill(skill.path(), Policy::default().env("OWN", "1")));
    assert!(report.stdout.bytes.is_empty() && report.notes[0].contains("trust-commands"), "{report:?}");
}

#[test]
fn cancelling_ends_the_wait_for_another_runs_install() {
    let (asked, was_asked) = channel();
    let (release, released) = channel::<()>();
    let channels = Mutex::new((asked, released));
    let server = Server::start(move |_| {
        let (asked, released) = &*channels.lock().unwrap();
        let _ = (asked.send(()), released.recv());
        Server::response("404 Not Found", "", "")
    });
    let folder = Folder::new();
    let skill =
        block_on(runtime().load_skill(folder.skill("sample", &[("main.py", "import yaml")]))).unwrap();
    let script = || skill.script("main.py").unwrap().policy(Policy::default().index(server.url("/simple")));
    let first = script();
    let first = std::thread::spawn(|| block_on(first.run()));
    was_asked.recv().unwrap();
    // This returns only once the run's thread has ended, and the first install is still held up.
    assert!(
        block_on(async { tokio::time::timeout(Duration::from_millis(300), script().run()).await }).is_err()
    );
    drop(release);
    assert!(first.join().unwrap().is_err());
}

#[test]
fn a_script_can_install_and_then_import() {
    let index = Index::new();
    let pin = index.wheel("tide_tools", "", &[("tides.py", "print('high')")]);
    let main = format!(
        "import subprocess, sys\nsubprocess.check_call([sys.executable, '-m', 'pip', 'install', '-q', '{pin}'])\nimport tides"
    );
    assert_prints(index.run(&[], &[("main.py", &main)]), "high\n");
}

#[test]
fn cancelling_a_run_stops_its_install() {
    let (asked, was_asked) = channel();
    let asked = Mutex::new(asked);
    let server = Server::start(move |_| {
        let _ = asked.lock().unwrap().send(());
        std::thread::sleep(Duration::from_secs(25));
        Vec::new()
    });
    let folder = Folder::new();
    let skill = folder.skill("sample", &[("main.py", "import yaml")]);
    let script = block_on(runtime().load_skill(skill)).unwrap().script("main.py").unwrap();
    let policy = Policy::default().index(server.url("/simple"));
    // Shutting this down waits for the run's thread.
    let threads = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    threads.block_on(async {
        tokio::select! {
            ended = script.policy(policy).run() => panic!("{ended:?}"),
            _ = tokio::task::spawn_blocking(move || was_asked.recv()) => {}
        }
    });
    let cancelled = Instant::now();
    drop(threads);
    assert!(cancelled.elapsed() < Duration::from_secs(10));
}
