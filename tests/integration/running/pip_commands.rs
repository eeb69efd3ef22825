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
        ("pip download six", "only `pip install` works"),
    ] {
        let (code, _, stderr) = streams(&exec(&index, &server, &[], line));
        assert!(code == Some(1) && stderr.contains(advice), "{line}: {stderr}");
    }
    assert_eq!(server.connections(), 0);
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
