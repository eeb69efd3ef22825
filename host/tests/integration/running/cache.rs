//! The engine cache survives what happens to caches. These use the shell engine, the smallest.

use super::streams;
use crate::support::{Folder, skillcell};
use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

fn start(folder: &Folder) -> Child {
    let mut command = skillcell();
    command
        .env("SKILLCELL_CACHE_DIR", folder.path("cache"))
        .arg("run")
        .arg(folder.path("sample"))
        .arg("main.sh");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Returns standard error.
#[track_caller]
fn finish(child: Child) -> String {
    let (code, stdout, stderr) = streams(&child.wait_with_output().unwrap());
    assert_eq!((code, &*stdout), (Some(0), "ok\n"), "{stderr}");
    stderr
}

fn files(folder: &Folder) -> impl Iterator<Item = std::path::PathBuf> {
    fs::read_dir(folder.path("cache"))
        .unwrap()
        .flat_map(|part| fs::read_dir(part.unwrap().path()).unwrap())
        .map(|file| file.unwrap().path())
}

#[test]
fn a_kill_a_race_truncation_and_loose_permissions_cost_only_time() {
    let folder = Folder::new();
    folder.skill("sample", &[("main.sh", "echo ok")]);

    let mut killed = start(&folder);
    // The first notice comes as compiling starts.
    killed.stderr.take().unwrap().read_exact(&mut [0]).unwrap();
    killed.kill().unwrap();
    killed.wait().unwrap();
    let notices = [start(&folder), start(&folder)].map(finish).concat();
    assert_eq!(notices.matches("preparing the shell engine").count(), 1);
    assert_eq!(finish(start(&folder)), "");
    assert_eq!(fs::metadata(folder.path("cache")).unwrap().permissions().mode() & 0o777, 0o700);

    for path in files(&folder) {
        let file = fs::OpenOptions::new().write(true).open(path).unwrap();
        file.set_len(file.metadata().unwrap().len() / 2).unwrap();
    }
    assert!(finish(start(&folder)).contains("preparing"));

    fs::set_permissions(folder.path("cache"), fs::Permissions::from_mode(0o777)).unwrap();
    let notices = finish(start(&folder));
    assert!(notices.contains("other users can write to it") && notices.contains("preparing"));
}
