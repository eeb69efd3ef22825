use super::{exec, report, stdout};
use crate::guards::has_jail;
use crate::support::{Folder, skillcell};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

#[test]
fn a_program_that_is_not_installed_fails_only_what_starts_it() {
    let run = |line| report(exec(line).args(["--allow-run", "no-such-program"]));
    assert_eq!(stdout(&run("echo fine")), "fine\n");
    assert!(run("no-such-program")["denied"][0]["hint"].as_str().unwrap().contains("install it"));
}

#[test]
fn git_says_what_it_lacks_and_then_commits_as_the_user() {
    if !has_jail() {
        return;
    }
    let folder = Folder::new();
    folder.write(
        "home/.gitconfig",
        "[user]\nname = \"Ada \\\"L\\\" K\"\nemail = ada@example.org\n[my]\ntoken = private\n",
    );
    folder.write("project/sub/notes", "text");
    assert!(Command::new("git").arg("init").arg(folder.path("project")).output().unwrap().status.success());
    let run = |line: &str, more: &[&str]| {
        let mut command = exec(line);
        command.args(["--allow-run", "git", "--workspace"]).arg(folder.path("project")).args(more);
        report(command.env("HOME", folder.path("home")).env_remove("GIT_CONFIG_GLOBAL"))
    };
    let line = "git -C sub add notes && git commit -qm first && git log --format='%an <%ae>'";
    let refused = run(line, &[]);
    let hint = format!("--allow-write {}", folder.path("project/.git").display());
    assert_eq!(refused["denied"][0]["hint"], hint, "{refused:#}");
    assert_eq!(run("git log", &[])["denied"], serde_json::json!([]));
    assert_eq!(stdout(&run(line, &Vec::from_iter(hint.split(' ')))), "Ada \"L\" K <ada@example.org>\n");
    assert!(!stdout(&run("git config --list", &[])).contains("private"));
}

#[test]
fn gh_says_what_it_lacks_and_never_holds_the_token() {
    if !has_jail() {
        return;
    }
    let folder = Folder::new();
    let stand_in = folder.write("bin/gh", "#!/bin/sh\necho \"${GH_TOKEN:?}\"");
    fs::set_permissions(&stand_in, fs::Permissions::from_mode(0o755)).unwrap();
    let run = |more: &[&str]| {
        report(exec("gh").arg("--allow-run").arg(&stand_in).args(more).env("GH_TOKEN", "real"))
    };
    let refused = run(&[]);
    let hints = refused["denied"].as_array().unwrap().iter().map(|denial| denial["hint"].as_str().unwrap());
    let options: Vec<_> = hints.flat_map(|hint| hint[hint.find("--").unwrap()..].split(' ')).collect();
    assert_eq!(options, ["--secret", "GH_TOKEN@api.github.com", "--allow-net", "api.github.com"]);
    assert!(stdout(&run(&options)).starts_with("skillcell-secret-"));
}

#[test]
fn a_program_that_is_a_script_brings_its_interpreter_and_its_package() {
    if !has_jail() {
        return;
    }
    let folder = Folder::new();
    fs::create_dir_all(folder.path("tool/bin")).unwrap();
    fs::copy("/bin/sh", folder.path("tool/bin/own-shell")).unwrap();
    folder.write("lib/node_modules/manager/node_modules/part/words", "from the package\n");
    let text =
        "#!/usr/bin/env own-shell\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../node_modules/part/words\"";
    let script = folder.write("lib/node_modules/manager/bin/cli", text);
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    std::os::unix::fs::symlink(script, folder.path("tool/bin/manager")).unwrap();
    let ran = report(exec("manager").args(["--allow-run", "manager"]).env("PATH", folder.path("tool/bin")));
    assert_eq!(stdout(&ran), "from the package\n");
}

#[test]
fn a_native_script_imports_from_its_skill_last() {
    let folder = Folder::new();
    let script = "import sys, csv\nfrom core.x import y\nprint(y, hasattr(csv, 'reader'), sys.path[0].endswith('scripts'))";
    let skill = folder.skill("gif", &[("core/x.py", "y = 1"), ("csv.py", ""), ("scripts/a.py", script)]);
    for options in [&[][..], &["--native"]].into_iter().take(1 + usize::from(has_jail())) {
        let ran = report(skillcell().args(["run", "--json"]).args(options).arg(&skill).arg("scripts/a.py"));
        assert_eq!(stdout(&ran), "1 True True\n");
    }
}

#[test]
fn an_older_landlock_closes_host_sockets_and_leaves_multiprocessing_working() {
    if !has_jail() {
        return;
    }
    let folder = Folder::new();
    let listener = std::os::unix::net::UnixListener::bind(folder.path("socket")).unwrap();
    listener.set_nonblocking(true).unwrap();
    let script = "import multiprocessing as m, socket, sys\n\
        if __name__ == '__main__':\n \
         print([m.get_context(way).Pool(1).map(abs, [-1]) for way in (None, 'forkserver')], m.Manager().list([2]), end=' ')\n \
         try: socket.socket(socket.AF_UNIX).connect(sys.argv[1])\n \
         except OSError: print('refused')\n \
         try: open(sys.argv[1] + '.new', 'w')\n \
         except OSError: print('read-only')";
    let skill = folder.skill("pool", &[("a.py", script)]);
    for variable in ["SKILLCELL_OLDER_LANDLOCK", "UNRELATED"] {
        let mut command = skillcell();
        command.env(variable, "1").args(["run", "--json", "--native", "--allow-read"]).arg(folder.root());
        let ran = report(command.arg(&skill).args(["a.py", "--"]).arg(folder.path("socket")));
        assert_eq!(stdout(&ran), "[[1], [1]] [2] refused\nread-only\n", "{variable}");
    }
    assert!(listener.accept().is_err());
}

#[test]
fn where_the_jail_cannot_be_had_the_cause_and_the_cure_are_named() {
    for (spoil, cure) in [
        ("mount --bind /dev/null /proc/kallsyms", "systempaths=unconfined"),
        ("echo 0 > /proc/sys/user/max_user_namespaces", "sysctl user.max_user_namespaces"),
    ]
    .into_iter()
    .filter(|_| has_jail())
    {
        // In namespaces of the test's own, so the machine is not changed.
        let (inner, mut outer) = (exec("git --version"), Command::new("unshare"));
        outer.args(["-Urm", "sh", "-c", &format!("{spoil} && exec \"$@\" --allow-run git"), "sh"]);
        outer.arg(inner.get_program()).args(inner.get_args());
        let ran = report(outer.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?)))));
        assert!(ran["stderr"]["content"].as_str().unwrap().contains(cure), "{ran:#}");
    }
}
