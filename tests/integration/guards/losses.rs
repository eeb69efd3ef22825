//! A full disk or a kill leaves the user's files whole, and a failure is never taken for success.

use super::{has_jail, probe, text};
use crate::support::{Folder, skillcell};
use std::fs::{self, File};
use std::process::{Command, Stdio};

#[test]
fn output_that_cannot_be_written_is_a_failure() {
    let folder = Folder::new();
    for script in ["probe.py", "probe.sh"].into_iter().chain(cfg!(feature = "js").then_some("probe.js")) {
        let run = |to: File| {
            skillcell().args(["run", text(&probe()), script, "--", "random"]).stdout(to).output().unwrap()
        };
        assert!(run(File::create(folder.path("out")).unwrap()).status.success());
        let full = run(File::create("/dev/full").unwrap());
        assert_eq!(full.status.code(), Some(125), "{script}");
        assert!(String::from_utf8_lossy(&full.stderr).contains("No space left"));
    }
}

#[test]
fn a_full_disk_during_the_jails_commit_replaces_and_removes_nothing() {
    if !has_jail() {
        return;
    }
    let folder = Folder::new();
    let skill = folder.skill(
        "saver",
        &[("save.sh", "echo new > small; head -c $1 /dev/zero > part && mv part final && rm draft")],
    );
    fs::create_dir(folder.path("disk")).unwrap();
    let inside = r#"mount -t tmpfs -o size=4m tmpfs "$1" && cd "$1" && mkdir w && cd w && echo old | tee final draft >small
        touch -d 2020-01-01 *; shift; "$@" >&2; echo $?; wc -c $(ls -A) | head -n -1"#;
    for (size, expected) in [("1000", "0 1000 final 4 small"), ("8000000", "1 4 draft 4 final 4 small")] {
        let (ours, mut command) = (skillcell(), Command::new("unshare"));
        command.envs(ours.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.args([
            if rustix::process::geteuid().is_root() { "-m" } else { "-rm" },
            "sh",
            "-c",
            inside,
            "-",
        ]);
        command.arg(folder.path("disk")).arg(ours.get_program());
        let output = command
            .args(["run", "--native", "--workspace", ".", text(&skill), "save.sh", "--", size])
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert_eq!(printed.split_whitespace().collect::<Vec<_>>().join(" "), expected, "{output:?}");
    }
}

#[test]
fn the_jails_commit_never_shows_half_a_file() {
    const SIZE: u64 = 60 << 20;
    if !has_jail() {
        return;
    }
    let folder = Folder::new();
    let skill = folder.skill("saver", &[("save.sh", &format!("head -c {SIZE} /dev/zero > data"))]);
    let data = folder.write("work/data", "old");
    File::open(&data).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let mut command = skillcell();
    command.args(["run", "--native", "--workspace", text(&folder.path("work")), text(&skill), "save.sh"]);
    let mut child = command.stdin(Stdio::null()).spawn().unwrap();
    // Whatever can be seen at any moment is what a kill at that moment would leave.
    while child.try_wait().unwrap().is_none() {
        let size = fs::metadata(&data).unwrap().len();
        assert!(size == 3 || size == SIZE, "{size}");
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
    assert!(child.wait().unwrap().success());
    assert_eq!(
        (fs::metadata(&data).unwrap().len(), fs::read_dir(folder.path("work")).unwrap().count()),
        (SIZE, 1)
    );
}
