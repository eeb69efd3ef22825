//! A skill's home and a session's `/tmp` stand in for the real ones, which stay hidden.

use super::{has_jail, text};
use crate::support::{Folder, skillcell};
use serde_json::Value;
use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};

/// A user with a home and a state folder of their own, and two skills inside that home.
struct User(Folder);

impl User {
    fn new() -> Self {
        let folder = Folder::new();
        folder.skill("home/.claude/skills/first", &[]);
        folder.skill("home/.claude/skills/second", &[]);
        Self(folder)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = skillcell();
        command.env("HOME", self.0.path("home")).env_remove("XDG_STATE_HOME").current_dir(self.0.root());
        command.args(args).stdin(Stdio::null());
        command
    }

    fn exec(&self, skill: &str, options: &[&str], line: &str) -> Value {
        let output =
            self.command(&["exec", "--json", "--skill", skill, line]).args(options).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }

    #[track_caller]
    fn prints(&self, skill: &str, options: &[&str], line: &str) -> String {
        let report = self.exec(skill, options, line);
        assert_eq!(report["exit_code"], 0, "{line} {options:?}: {report}");
        report["stdout"]["content"].as_str().unwrap().trim().into()
    }
}

/// Ways to write `saved` to a path and to print a path, with the options that choose the tier.
fn ways() -> impl Iterator<Item = (&'static [&'static str], &'static str, &'static str)> {
    let python = (
        "python3 -c 'import sys; open(sys.argv[1], \"w\").write(\"saved\")'",
        "python3 -c 'import sys; print(open(sys.argv[1]).read())'",
    );
    let node = (
        "node -e 'fs.writeFileSync(process.argv[1], \"saved\")'",
        "node -p 'fs.readFileSync(process.argv[1], \"utf8\")'",
    );
    let shell = ("printf saved >", "cat");
    let in_webassembly = [python, shell].into_iter().chain(cfg!(feature = "js").then_some(node));
    let in_webassembly = in_webassembly.map(|(write, read)| (&[][..], write, read));
    in_webassembly.chain(has_jail().then_some((&["--native"][..], python.0, python.1)))
}

#[test]
fn a_home_lasts_and_belongs_to_one_skill() {
    for (tier, write, read) in ways() {
        let user = User::new();
        let real = user.0.write("home/.notes/all", "the user's");
        assert_ne!(user.exec("first", tier, &format!("{read} ~/.notes/all"))["exit_code"], 0);
        // `.claude` also leads to the skill, and `.local` to skillcell's own folders.
        for file in [".notes/all", ".claude/data/x", ".local/share/x"] {
            let report =
                user.exec("first", tier, &format!("mkdir -p $(dirname ~/{file}) && {write} ~/{file}"));
            let place = report["files"][0]["path"].as_str().unwrap_or_else(|| panic!("{write}: {report}"));
            assert_eq!(fs::read_to_string(place).unwrap(), "saved");
            assert_eq!(user.prints("first", tier, &format!("{read} ~/{file}")), "saved");
            assert_ne!(user.exec("second", tier, &format!("{read} ~/{file}"))["exit_code"], 0);

            // Nor does a grant of the whole real home show it.
            let wide = [tier, &["--allow-read", "~"]].concat();
            assert_ne!(user.exec("second", &wide, &format!("{read} {place}"))["exit_code"], 0);
            assert_eq!(user.prints("second", &wide, &format!("{read} ~/.notes/all")), "the user's");
        }
        assert_eq!(fs::read_to_string(real).unwrap(), "the user's");
        assert_eq!(user.prints("first", tier, "echo $HOME"), text(&user.0.path("home")));
    }
}

#[test]
fn the_rest_of_the_real_home_needs_a_grant() {
    for (tier, write, read) in ways() {
        let user = User::new();
        user.0.write("home/.config/tool/settings", "the user's");
        let report = user.exec("first", tier, &format!("{write} ~/report.txt"));
        assert_ne!(report["exit_code"], 0);
        assert_eq!(
            report["denied"][0]["hint"],
            format!("--allow-write {}", text(&user.0.path("home/report.txt")))
        );
        let granted = [tier, &["--allow-write", "~/report.txt", "--allow-read", "~/.config/tool"]].concat();
        let line = format!("{write} ~/report.txt; {write} ~/.config/own; {read} ~/.config/tool/settings");
        assert_eq!(user.prints("first", &granted, &line), "the user's");
        assert!(user.0.path("home/report.txt").exists() && !user.0.path("home/.config/own").exists());
    }
}

#[test]
fn a_miss_in_the_home_says_how_to_grant_it_but_never_for_credentials() {
    let user = User::new();
    let denied = |line| user.exec("first", &[], line)["denied"].clone();
    let absent = denied("cat ~/.toolrc");
    user.0.write("home/.toolrc", "");
    assert_eq!(denied("cat ~/.toolrc"), absent);
    assert!(
        absent[0]["hint"]
            .as_str()
            .unwrap()
            .ends_with(&format!("--allow-read {}", text(&user.0.path("home/.toolrc"))))
    );
    for line in ["cat ~/.ssh/id_ed25519", "ls ~/.aws", "cat ~/.config/gh/hosts.yml", "ls ~/.config"] {
        assert!(!denied(line).to_string().contains("--allow"), "{line}");
    }
    assert_eq!(denied("test -e ~/.own || echo > ~/.own"), serde_json::json!([]));
}

#[test]
fn a_home_has_a_size_limit_and_can_be_cleared() {
    let user = User::new();
    user.prints("first", &[], "truncate -s 200M ~/.a && truncate -s 0 ~/.a && truncate -s 200M ~/.a");
    user.prints("second", &[], "truncate -s 100M ~/.b");
    for line in ["truncate -s 100M ~/.b", "truncate -s 100M /tmp/b && mv /tmp/b ~/.c"] {
        let report = user.exec("first", &[], line);
        assert!(report["exit_code"] != 0 && report["denied"].to_string().contains("256 MiB"), "{report}");
    }
    let state = |args: &[&str]| {
        String::from_utf8(user.command(&["state"]).args(args).output().unwrap().stdout).unwrap()
    };
    assert!(state(&[]).contains("skills/first\n"));
    state(&["clear", "first"]);
    assert!(!state(&[]).contains("skills/first") && state(&[]).contains("skills/second"));
    user.prints("first", &[], "truncate -s 100M ~/.b");
    state(&["clear"]);
    assert_eq!(state(&[]).lines().count(), 1);
}

#[test]
fn tmp_is_private_and_grants_under_it_show_through() {
    for (tier, write, read) in ways() {
        let (user, other) = (User::new(), tempfile::tempdir_in("/tmp").unwrap());
        let (real, own) = (other.path().join("real"), format!("/tmp/result-{}", fastrand::u64(..)));
        fs::write(&real, "the user's").unwrap();
        let report = user.exec("first", tier, &format!("{write} {own} && {read} $TMPDIR/{}", &own[5..]));
        assert_eq!(report["stdout"]["content"].as_str().unwrap().trim(), "saved", "{report}");
        assert!(
            report["notes"][0].as_str().unwrap().ends_with(&format!("--allow-write {own}"))
                && !fs::exists(&own).unwrap()
        );
        for path in [text(&real), &own] {
            assert_ne!(user.exec("first", tier, &format!("{read} {path}"))["exit_code"], 0);
        }
        let granted = [tier, &["--allow-read", text(&real)]].concat();
        assert_eq!(
            user.prints("first", &granted, &format!("{write} {own}; {read} {}", text(&real))),
            "the user's"
        );
    }
}

#[test]
fn what_a_killed_process_left_in_tmp_goes_and_a_living_ones_stays() {
    let user = User::new();
    let temporary = user.0.path("temporary");
    fs::create_dir(&temporary).unwrap();
    let start = |name: &str| {
        let mut command = user.command(&["exec", &format!("echo > /tmp/{name}; echo; sleep 25")]);
        let mut child = command.env("TMPDIR", &temporary).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        child
    };
    let left = || {
        String::from_utf8(Command::new("find").arg(&temporary).args(["-type", "f"]).output().unwrap().stdout)
            .unwrap()
    };
    let (mut killed, mut living) = (start("killed"), start("living"));
    killed.kill().and_then(|()| killed.wait()).unwrap();
    assert!(left().contains("killed"));
    assert!(user.command(&["exec", "true"]).env("TMPDIR", &temporary).status().unwrap().success());
    let after = left();
    living.kill().and_then(|()| living.wait()).unwrap();
    assert!(after.contains("living") && !after.contains("killed"), "{after}");
}

#[test]
fn scratch_files_are_never_put_in_a_folder_that_others_can_enter() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    for (mode, expected) in [(0o700, "private\n"), (0o777, "")] {
        let temporary = Folder::new();
        let scratch =
            temporary.path(&format!("skillcell-scratch-{}", temporary.root().metadata().unwrap().uid()));
        fs::create_dir(&scratch).unwrap();
        fs::set_permissions(&scratch, fs::Permissions::from_mode(mode)).unwrap();
        let line = "echo private > /tmp/a && cat /tmp/a";
        let output = skillcell().env("TMPDIR", temporary.root()).args(["exec", line]).output().unwrap();
        assert_eq!(output.stdout, expected.as_bytes(), "{output:?}");
    }
}
