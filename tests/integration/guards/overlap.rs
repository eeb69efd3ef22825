//! Programs and requests that overlap share one budget, and each kind has a limit.

use super::{Tier, has_jail, summary};
use crate::support::Server;
use skillcell::{Outcome, Policy, Report};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

fn python(policy: &Policy, source: &str) -> Report {
    Tier::Direct("sh").run(policy, &["spawn", "python3", "-c", source])
}

#[track_caller]
fn prints(policy: &Policy, source: &str) -> String {
    let report = python(policy, source);
    assert!(report.success(), "{}", summary(&report));
    report.stdout.text().into()
}

fn patient() -> Policy {
    Policy::default().timeout(Duration::from_secs(300))
}

#[test]
fn a_burst_of_children_waits_its_turn_and_a_flood_is_refused() {
    let burst = "for i in {1..100}; do python3 -c 'import time; time.sleep(0.05); print(1)' & done | wc -l";
    assert_eq!(
        Tier::Direct("sh").succeeds(&patient(), &["spawn", "bash", "-c", burst]).stdout.text(),
        "100\n"
    );

    let flood = "import subprocess\nheld = []\n\
        try:\n while True: held.append(subprocess.Popen(['sleep', '999']))\n\
        except BlockingIOError as error: print(len(held), error.strerror)";
    // The script itself is a child too.
    assert_eq!(prints(&patient(), flood), "1023 a run may have at most 1024 programs at once\n");
}

#[test]
fn only_so_many_children_run_at_once() {
    let source = "import subprocess, time\n\
        held = [subprocess.Popen(['sh', '-c', f'touch {n}; sleep 999']) for n in range(100)]\n\
        import os\n\
        while len(os.listdir()) < 50: time.sleep(0.01)\n\
        time.sleep(0.5); print(50 <= len(os.listdir()) <= 64)";
    assert_eq!(prints(&patient().memory(4 << 30), source), "True\n");
}

#[test]
fn a_fork_bomb_meets_a_limit() {
    let across_programs = "import subprocess, sys\n\
        children = [subprocess.Popen(sys.orig_argv) for _ in range(50)]\n\
        sys.exit(any([child.wait() for child in children]))";
    let policy = patient().memory(200 << 20);
    let report = python(&policy, across_programs);
    let was_refused = report.exit_code == 1 && report.stderr.text().contains("at most");
    assert!(was_refused || report.outcome == Outcome::OutOfMemory, "{}", summary(&report));
    assert!(report.peak_memory_bytes <= 200 << 20);

    let report = Tier::Direct("sh").fails(&policy, &["spawn", "bash", "-c", "f() { f & f & wait; }; f"]);
    assert_eq!(report.outcome, Outcome::OutOfMemory, "{}", summary(&report));
}

#[test]
fn pipes_are_counted_across_programs_and_their_contents_are_charged() {
    // It keeps one end of each, since a program's own descriptors have a lower limit.
    let hoard = "import _host, os, subprocess, sys\ncount = 0\n\
        try:\n for count in range(1, 1501): os.close(os.pipe()[0])\n\
        except OSError as error: sys.exit(print(len(sys.argv), error.strerror))\n\
        subprocess.run([*sys.orig_argv, 'deeper'])";
    assert_eq!(prints(&patient(), hoard), "3 No file descriptors available\n");

    let fill = |count| format!("import os\nfor _ in range({count}): os.write(os.pipe()[1], bytes(1 << 16))");
    let needed = python(&patient(), &fill(1)).peak_memory_bytes;
    let policy = patient().memory(needed + (20 << 20));
    assert_eq!(
        [100, 1000].map(|count| python(&policy, &fill(count)).outcome),
        [Outcome::Exited, Outcome::OutOfMemory]
    );
}

#[test]
fn a_pipe_holds_its_writer_back() {
    let writers = [
        Some("python3 -c 'for _ in range(SIZE): print(\"x\" * 999)'"),
        Some("yes $(printf %999s) | head -SIZE"),
        cfg!(feature = "js")
            .then_some("node -e 'for (let i = 0; i < SIZE; i++) console.log(\"x\".repeat(999))'"),
    ];
    for writer in writers.into_iter().flatten() {
        let [small, large] = [1000, 40_000].map(|lines: u32| {
            let reader = "python3 -c 'import sys, time; time.sleep(0.3); print(sum(1 for _ in sys.stdin))'";
            let line = format!("{} | {reader}", writer.replace("SIZE", &lines.to_string()));
            let report = Tier::Direct("sh").succeeds(&patient(), &["spawn", "bash", "-c", &line]);
            assert_eq!(report.stdout.text(), format!("{lines}\n"));
            report.peak_memory_bytes
        });
        assert!(large < small + (4 << 20), "{writer}: {small} and {large}");
    }
}

#[test]
fn requests_wait_their_turn_and_a_flood_is_refused() {
    let (now, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    let server = Server::start(move |_| {
        seen.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(200));
        now.fetch_sub(1, SeqCst);
        Server::response("200 OK", "", vec![b'x'; 600 << 10])
    });
    let policy = patient().allow_net(server.address.to_string().parse().unwrap());
    let start = format!(
        "from _skillcell.compat.exchange import Exchange\nstart = lambda: Exchange('GET', '{}', [], b'')\n",
        server.url("/")
    );
    // No body is read, and those that were answered first must still make way.
    let burst =
        "print(sum(each.wait_for(each.take_head)[0] == 200 for each in [start() for _ in range(150)]))";
    assert_eq!(prints(&policy, &(start.clone() + burst)), "150\n");
    assert!((2..=64).contains(&most.load(SeqCst)), "{most:?}");

    let flood = "held = []\ntry:\n while True: held.append(start())\nexcept OSError as error: print(len(held), error.strerror)";
    assert_eq!(prints(&policy, &(start + flood)), "4096 a run may have at most 4096 requests open at once\n");
}

#[test]
fn fuel_is_counted_in_full_across_children_that_overlap() {
    let run = |policy: &Policy, work: &str, separator: &str| {
        let line = format!("for i in 1 2 3 4; do python3 -c '{work}' {separator} done; wait");
        Tier::Direct("sh").run(policy, &["spawn", "bash", "-c", &line])
    };
    let work = "sum(range(2_000_000))";
    let [in_turn, at_once] = [";", "&"].map(|separator| run(&patient(), work, separator).fuel_used.unwrap());
    assert!(in_turn.abs_diff(at_once) < in_turn / 20, "{in_turn} and {at_once}");
    assert!(run(&patient().fuel(in_turn / 10 * 11), work, "&").success());
    assert_eq!(run(&patient().fuel(in_turn / 2), work, "&").outcome, Outcome::OutOfFuel);

    // None of these ever ends or calls the host, and together they still get the limit only once.
    let count = "for n in range(10**9): n % 100_000 or print(n)";
    let policy = patient().fuel(in_turn);
    let [alone, together] =
        [";", "&"].map(|separator| run(&policy, count, separator).stdout.text().lines().count());
    assert!(together <= alone + 4, "{alone} and {together}");
}

#[test]
fn a_host_program_streams_and_gets_signals() {
    if !has_jail() {
        return;
    }
    let child = "import signal, sys\n\
        signal.signal(signal.SIGTERM, lambda *_: (open('kept', 'w').close(), sys.exit(5)))\n\
        for line in sys.stdin: print(line.upper(), end='')";
    let source = format!(
        "import os, subprocess as s\n\
         for end in (s.Popen.terminate, s.Popen.kill):\n \
          child = s.Popen(['perl', '-e', 'exec @ARGV', 'python3', '-c', {child:?}], stdin=s.PIPE, stdout=s.PIPE, bufsize=0)\n \
          child.stdin.write(b'a\\n'); print(child.stdout.readline(), end(child), child.wait(), os.listdir())"
    );
    assert_eq!(
        prints(&patient().allow_run("perl"), &source),
        "b'A\\n' None 5 ['kept']\nb'A\\n' None -9 ['kept']\n"
    );
}
