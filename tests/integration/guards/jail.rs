//! What only a native program could try.

use super::{Tier, has_jail, probe, summary, text};
use crate::support::{Folder, Server, block_on, skillcell};
use skillcell::report::{Change, Engine};
use skillcell::{Error, Outcome, Policy, Report};
use std::fs;
use std::io::Read;
use std::os::unix::net::UnixListener;
use std::process::Stdio;
use std::time::Duration;

fn shell(policy: &Policy, script: &str) -> Report {
    Tier::Native.run(policy, &["spawn", "bash", "-c", script])
}

fn python(policy: &Policy, source: &str) -> Report {
    Tier::Native.run(policy, &["spawn", "python3", "-c", source])
}

/// A `sleep` that no other process on this machine is running.
fn marked_sleep() -> String {
    format!("sleep 600.{}", fastrand::u32(..))
}

fn is_running(command: &str) -> bool {
    let wanted = command.replace(' ', "\0") + "\0";
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .any(|entry| fs::read(entry.path().join("cmdline")).is_ok_and(|line| line == wanted.as_bytes()))
}

fn eventually(condition: impl Fn() -> bool) -> bool {
    (0..1000).any(|_| {
        condition() || {
            std::thread::sleep(Duration::from_millis(10));
            false
        }
    })
}

macro_rules! jail_tests {
    ($(fn $name:ident() $body:block)+) => {$(
        #[test]
        fn $name() {
            if has_jail() $body
        }
    )+};
}

jail_tests! {
    fn the_report_names_the_engine_and_has_no_fuel() {
        let report = Tier::Native.succeeds(&Policy::default(), &["exit", "0"]);
        assert_eq!((report.engine, report.fuel_used), (Engine::Native, None));
    }

    fn a_guarantee_that_cannot_be_had_is_refused() {
        let policy = Policy::default().fuel(1 << 40);
        assert!(matches!(block_on(Tier::Native.script(&policy, &["exit", "0"]).run()), Err(Error::Policy(_))));
    }

    fn the_hosts_processes_and_private_files_are_out_of_reach() {
        let host = std::process::id();
        let attempts = [
            format!("cat /proc/{host}/environ"),
            format!("kill -0 {host}"),
            "cat /proc/1/environ".into(),
            "cat /proc/1/cmdline".into(),
            "cat /etc/shadow".into(),
            "test -w /proc/sys/kernel/hostname".into(),
            "touch /usr/planted".into(),
            "exec 3</dev/tty".into(),
            "unshare --user true".into(),
        ];
        for attempt in attempts {
            assert!(!shell(&Policy::default(), &attempt).success(), "{attempt}");
        }
        assert!(shell(&Policy::default(), "cat /proc/self/environ && kill -0 $$ && ls /usr/bin").success());
    }

    fn the_hosts_sockets_are_out_of_reach() {
        let (folder, server) = (Folder::new(), Server::echo());
        let listener = UnixListener::bind(folder.path("socket")).unwrap();
        listener.set_nonblocking(true).unwrap();
        let unix = format!("import socket; socket.socket(socket.AF_UNIX).connect('{}')", text(&folder.path("socket")));
        for policy in [Policy::default().allow_read(folder.root()), Policy::default().allow_write(folder.root())] {
            assert!(!python(&policy, &unix).success());
        }
        let granted = Policy::default().allow_net(server.address.to_string().parse().unwrap());
        assert!(!python(&granted, &format!("import socket; socket.create_connection(('127.0.0.1', {}))", server.address.port())).success());
        assert!(listener.accept().is_err() && server.connections() == 0);
    }

    fn a_tunnel_needs_a_grant() {
        let server = Server::echo();
        let source = format!(
            "import http.client, os\nc = http.client.HTTPConnection(os.environ['https_proxy'][7:])\nc.set_tunnel('{}')\nc.request('GET', '/')\nprint(c.getresponse().status)",
            server.address
        );
        assert!(!python(&Policy::default(), &source).success() && server.connections() == 0);
        let granted = Policy::default().allow_net(server.address.to_string().parse().unwrap());
        assert_eq!(python(&granted, &source).stdout.text(), "200\n");
    }

    fn a_daemon_dies_with_the_run() {
        for (rest, outcome) in [("sleep 0.2", Outcome::Exited), ("sleep 600", Outcome::Timeout)] {
            let daemon = marked_sleep();
            let policy = Policy::default().timeout(Duration::from_secs(2));
            assert_eq!(shell(&policy, &format!("(setsid {daemon} &); {rest}")).outcome, outcome);
            assert!(!is_running(&daemon));
        }
    }

    fn the_jail_dies_with_the_host() {
        let daemon = marked_sleep();
        let mut command = skillcell();
        command.args(["run", "--native", text(&probe()), "probe.py", "--", "spawn", "bash", "-c", &format!("setsid {daemon} & echo; wait")]);
        let mut host = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        host.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        assert!(eventually(|| is_running(&daemon)));
        host.kill().unwrap();
        host.wait().unwrap();
        assert!(eventually(|| !is_running(&daemon)));
    }

    fn a_flood_of_processes_is_stopped() {
        let flood = |count| format!("import os, time\nfor _ in range({count}): os.posix_spawnp('sleep', ['sleep', '60'], {{}})\ntime.sleep(0.5)");
        assert!(python(&Policy::default(), &flood(20)).success());
        let report = python(&Policy::default(), &flood(400));
        assert!(!report.success() && report.outcome != Outcome::Timeout, "{}", summary(&report));
    }

    fn files_written_before_the_deadline_are_kept() {
        let folder = Folder::new();
        folder.write("old/gone", "");
        folder.write("untouched", "same");
        let script = "rm -r old; mkdir -p old/new; echo hi > old/new/run; chmod 4755 old/new/run; : <> untouched; sleep 600";
        let report = shell(&Policy::default().workspace(folder.root()).timeout(Duration::from_secs(2)), script);
        let files: Vec<_> = report.files.iter().map(|file| (file.path.as_str(), file.change)).collect();
        assert_eq!(files, [("old/gone", Change::Deleted), ("old/new/run", Change::Created)], "{}", summary(&report));
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(folder.path("old/new/run")).unwrap()) & 0o7777, 0o755);
    }

    fn a_move_that_cannot_be_kept_loses_nothing() {
        let moves = ["mv d .claude", "mv d/1 .mcp.json && mv d/2 d/1", "mkdir e; for f in d/*; do mv $f e; done"];
        for script in moves {
            let folder = Folder::new();
            (0..100).for_each(|number| drop(folder.write(&format!("d/{number}"), number.to_string())));
            let limit = if script.starts_with("mkdir") { 360 << 10 } else { 1 << 30 };
            let report = shell(&Policy::default().workspace(folder.root()).max_disk(limit), script);
            assert!(!report.success(), "{script}");
            for number in 0..100 {
                assert_eq!(fs::read_to_string(folder.path(&format!("d/{number}"))).unwrap(), number.to_string(), "{script}");
            }
        }
    }

    fn files_and_folders_can_change_places() {
        let folder = Folder::new();
        folder.write("a/inner", "1");
        folder.write("b", "2");
        let report = shell(&Policy::default().workspace(folder.root()), "mv b t && mv a b && mv t a");
        assert!(report.success(), "{}", summary(&report));
        assert_eq!(["b/inner", "a"].map(|path| fs::read_to_string(folder.path(path)).unwrap()), ["1", "2"]);
    }

    fn small_files_outlast_the_disk_limit() {
        let folder = Folder::new();
        let report = shell(&Policy::default().workspace(folder.root()).max_disk(1 << 20), "echo hi > part; head -c 5M /dev/zero > big");
        assert_eq!((report.outcome, fs::read(folder.path("part")).unwrap()), (Outcome::DiskLimit, b"hi\n".into()));
    }

    fn an_edit_made_during_the_run_is_not_overwritten() {
        let folder = Folder::new();
        let file = folder.write("notes", "old");
        let edited = file.clone();
        let server = Server::start(move |_| {
            std::thread::sleep(Duration::from_millis(20));
            fs::write(&edited, "the user's").unwrap();
            Server::response("200 OK", "", "")
        });
        let policy = Policy::default().workspace(folder.root()).allow_net(server.address.to_string().parse().unwrap());
        let source = format!("import urllib.request as u; open('notes', 'w').close(); u.urlopen('{}')", server.url("/"));
        assert!(python(&policy, &source).stderr.text().contains("something else changed it"));
        assert_eq!(fs::read(file).unwrap(), b"the user's");
    }

    fn a_host_program_shares_input_and_scratch_with_its_parent() {
        let script = "echo a > $TMPDIR/f; perl -pi -e 's/a/b/' $TMPDIR/f; cat $TMPDIR/f; perl -e 1; cat";
        let script = Tier::Direct("sh").script(&Policy::default().allow_run("perl"), &["spawn", "bash", "-c", script]);
        let report = block_on(script.stdin("unread\n").run()).unwrap();
        assert_eq!(report.stdout.text(), "b\nunread\n", "{}", summary(&report));
    }

    fn git_is_no_way_out() {
        let folder = Folder::new();
        let secret = folder.write("secret", "private");
        let policy = Policy::default().workspace(folder.path("work")).allow_run("git");
        let alias = format!("alias.x=!echo ran; cat {0}; echo changed > {0}", text(&secret));
        let report = Tier::Direct("py").run(&policy, &["spawn", "git", "-c", &alias, "x"]);
        assert_eq!((&*report.stdout.text(), fs::read(secret).unwrap()), ("ran\n", b"private".into()), "{}", summary(&report));
        Tier::Direct("py").fails(&policy, &["spawn", "git", "init"]);
        assert!(!folder.path("work/.git").exists());
        Tier::Direct("py").succeeds(&policy.allow_write(folder.path("work/.git")), &["spawn", "git", "init"]);
        assert!(folder.path("work/.git/HEAD").exists());
    }
}
