//! Locks and SQLite databases that are shared with the host's own programs.

use crate::support::{Folder, skillcell};
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

/// Answers each line of SQL with its rows, or the error.
const SQL: &str = "
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], timeout=0.1, isolation_level=None)
for line in sys.stdin:
    try: print(database.execute(line).fetchall(), flush=True)
    except sqlite3.Error as error: print(error, flush=True)
database.close()
";

/// A program that answers each line with one.
struct Dialogue(Child, BufReader<ChildStdout>);

impl Dialogue {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self(child, output)
    }

    fn on_the_host(folder: &Folder) -> Self {
        Self::start(Command::new("python3").args(["-c", SQL]).arg(folder.path("data/db")))
    }

    fn in_the_sandbox(folder: &Folder, grant: &str) -> Self {
        let mut command = skillcell();
        command.args(["run", "--timeout", "300", grant]).arg(folder.path("data"));
        command
            .arg(folder.skill("sql", &[("sql.py", SQL)]))
            .args(["sql.py", "--"])
            .arg(folder.path("data/db"));
        Self::start(&mut command)
    }

    fn ask(&mut self, line: &str) -> String {
        writeln!(self.0.stdin.as_ref().unwrap(), "{line}").unwrap();
        let mut answer = String::new();
        self.1.read_line(&mut answer).unwrap();
        answer.trim_end().into()
    }

    #[track_caller]
    fn does(&mut self, lines: &[&str]) {
        lines.iter().for_each(|line| assert_eq!(self.ask(line), "[]", "{line}"));
    }

    fn count(&mut self) -> String {
        self.ask("select count(*) from t")
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

/// Only a build that has a C compiler has an SQLite with WAL.
fn journal_modes() -> impl Iterator<Item = &'static str> {
    ["delete"].into_iter().chain(cfg!(feature = "js").then_some("wal"))
}

fn database_in(mode: &str) -> (Folder, Dialogue) {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("data")).unwrap();
    let mut host = Dialogue::on_the_host(&folder);
    assert_eq!(host.ask(&format!("pragma journal_mode = {mode}")), format!("[('{mode}',)]"));
    host.does(&["create table t(v)", "insert into t values (0)"]);
    (folder, host)
}

#[test]
fn flock_excludes_the_host_and_ends_with_the_run() {
    let folder = Folder::new();
    let file = File::open(folder.write("lock", "")).unwrap();
    let run = |line: &str| {
        let mut command = skillcell();
        command.args(["exec", "--workspace"]).arg(folder.root()).arg(line);
        command
    };
    let python = "python3 -c \"import fcntl; f = open('lock'); fcntl.flock(f, fcntl.LOCK_EX | fcntl.LOCK_NB); print(input()); input()\"";
    for holder in ["flock -n lock sh -c 'head -1; read'", python] {
        file.try_lock().unwrap();
        assert_eq!(run(holder).stdin(Stdio::null()).output().unwrap().status.code(), Some(1));
        file.unlock().unwrap();

        let mut script = Dialogue::start(&mut run(holder));
        assert_eq!(script.ask("held"), "held");
        assert!(file.try_lock().is_err());
        script.0.kill().unwrap();
        drop(script);
    }
    file.try_lock().unwrap();
}

#[test]
fn a_script_and_a_host_program_take_turns_with_a_database() {
    for mode in journal_modes() {
        let (folder, mut host) = database_in(mode);
        let mut script = Dialogue::in_the_sandbox(&folder, "--allow-write");
        let take_turn = |writer: &mut Dialogue, other: &mut Dialogue, before: u32| {
            writer.does(&["begin", "insert into t values (1)"]);
            assert_eq!(other.ask("insert into t values (2)"), "database is locked", "{mode}");
            assert_eq!(other.count(), format!("[({before},)]"), "{mode}");
            writer.does(&["commit"]);
            assert_eq!(other.count(), format!("[({},)]", before + 1), "{mode}");
        };
        take_turn(&mut host, &mut script, 1);
        take_turn(&mut script, &mut host, 2);

        // Enough pages for the log's index to need a second region.
        let many = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 5000) \
            insert into t select zeroblob(3500) from n";
        script.ask("pragma wal_autocheckpoint = 0");
        script.does(&[many]);
        assert_eq!(host.count(), "[(5003,)]");
        host.does(&[many]);
        for each in [&mut script, &mut host] {
            assert_eq!(
                [each.count(), each.ask("pragma integrity_check")],
                ["[(10003,)]", "[('ok',)]"],
                "{mode}"
            );
        }
    }
}

#[test]
#[cfg(feature = "js")]
fn a_checkpoint_leaves_a_readers_snapshot_alone() {
    let (folder, mut host) = database_in("wal");
    let mut script = Dialogue::in_the_sandbox(&folder, "--allow-write");
    let check = |reader: &mut Dialogue, writer: &mut Dialogue| {
        reader.does(&["begin"]);
        let before = reader.count();
        writer.does(&["insert into t values (1)"]);
        assert!(writer.ask("pragma wal_checkpoint(truncate)").starts_with("[(1,"), "it was not held back");
        assert_eq!(reader.count(), before);
        reader.does(&["commit"]);
        assert_eq!(writer.ask("pragma wal_checkpoint(truncate)"), "[(0, 0, 0)]");
        assert_eq!(reader.count(), writer.count());
    };
    check(&mut script, &mut host);
    check(&mut host, &mut script);
}

#[test]
fn a_run_that_is_killed_loses_only_what_it_had_not_committed() {
    for mode in journal_modes() {
        let (folder, host) = database_in(mode);
        drop(host);
        let mut script = Dialogue::in_the_sandbox(&folder, "--allow-write");
        script.does(&[
            "insert into t values (1)",
            "pragma cache_size = 1",
            "begin",
            "insert into t values (zeroblob(1000000))",
        ]);
        script.0.kill().unwrap();
        drop(script);
        let mut next = Dialogue::in_the_sandbox(&folder, "--allow-write");
        assert_eq!([next.count(), next.ask("pragma integrity_check")], ["[(2,)]", "[('ok',)]"], "{mode}");
    }
}

#[test]
fn a_read_only_database_can_be_read_and_is_never_stale() {
    for mode in journal_modes() {
        let (folder, mut host) = database_in(mode);
        let mut script = Dialogue::in_the_sandbox(&folder, "--allow-read");
        assert_eq!(script.count(), "[(1,)]", "{mode}");
        host.does(&["insert into t values (1)"]);
        assert_eq!(script.count(), "[(2,)]", "{mode}");
        assert_eq!(script.ask("insert into t values (2)"), "attempt to write a readonly database");
        drop((script, host));

        // Nobody has it open now, so in WAL mode it has no index, and the script cannot make one.
        let mut script = Dialogue::in_the_sandbox(&folder, "--allow-read");
        assert_eq!(script.count(), "[(2,)]", "{mode}");
        Dialogue::on_the_host(&folder).does(&["insert into t values (1)"]);
        assert_eq!(script.count(), "[(3,)]", "{mode}");
    }
}
