//! Many runs at once, some of them hostile, must leave the host as they found it.
//!
//! It measures the whole process, so it runs alone, from `.ci/checks/sandbox`.

use super::probe;
use crate::support::{Server, block_on, runtime};
use futures::StreamExt;
use skillcell::catalog::Skill;
use skillcell::{Outcome, Policy};
use std::fs;
use std::time::{Duration, Instant};

const RUNS: usize = 10_000;
const BATCH: usize = 1_000;

/// A fork bomb, floods of pipes and of requests, and an endless pipeline that holds a lock.
const FLOODS: [&str; 4] = [
    "python3 -c 'import subprocess, sys; [child.wait() for child in [subprocess.Popen(sys.orig_argv) for _ in range(9)]]'",
    "python3 -c 'import os\nwhile True: os.write(os.pipe()[1], bytes(9999))'",
    "for i in {1..5}; do curl -s \"$0\" & done; wait",
    "flock /tmp/lock yes | python3 -c 'while True: input()'",
];

async fn flood(skill: &Skill, server: &Server, line: &str) {
    let policy = Policy::default().timeout(Duration::from_millis(100)).memory(128 << 20);
    let script = skill.script("probe.sh").unwrap().args(["spawn", "bash", "-c", line, &server.url("/")]);
    let report =
        script.policy(policy.allow_net(server.address.to_string().parse().unwrap())).run().await.unwrap();
    assert!(!report.success(), "{line}: {report:?}");
}

async fn one(skill: &Skill, server: &Server, number: usize) {
    if number % 40 == 5 {
        return flood(skill, server, FLOODS[number / 40 % FLOODS.len()]).await;
    }
    let languages: &[_] = if cfg!(feature = "js") { &["py", "sh", "js"] } else { &["py", "sh"] };
    let script = skill.script(format!("probe.{}", languages[number / 40 % languages.len()])).unwrap();
    let brief = Policy::default().timeout(Duration::from_millis(50)).max_output(64 << 10);
    let hostile: &[&str] = match number % 40 {
        0 => &["loop"],
        10 => &["sleep", "3600"],
        20 => &["flood"],
        30 => {
            return assert!(
                tokio::time::timeout(Duration::from_millis(30), script.args(["loop"]).run()).await.is_err()
            );
        }
        _ => {
            let report = script.args(["env"]).env("NUMBER", format!("<{number}>")).run().await.unwrap();
            return assert!(
                report.success() && report.stdout.text().contains(&format!("NUMBER=<{number}>")),
                "{report:?}"
            );
        }
    };
    assert_eq!(
        script.args(hostile.iter().copied()).policy(brief).run().await.unwrap().outcome,
        Outcome::Timeout
    );
}

#[derive(Clone, Copy, Debug)]
struct Usage {
    /// It shows a leak exactly, which resident memory does not: that includes the allocator's slack.
    heap_kib: usize,
    resident_kib: usize,
    descriptors: usize,
}

fn usage() -> Usage {
    // SAFETY: neither takes a pointer.
    let heap = unsafe {
        libc::malloc_trim(0);
        libc::mallinfo2()
    };
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let resident = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next()?.parse().ok());
    Usage {
        heap_kib: (heap.uordblks + heap.hblkhd) >> 10,
        resident_kib: resident.unwrap(),
        descriptors: fs::read_dir("/proc/self/fd").unwrap().count(),
    }
}

#[test]
#[ignore = "measures the whole process"]
fn soak() {
    block_on(async {
        let skill = runtime().load_skill(probe()).await.unwrap();
        let server = Server::start(|_| {
            std::thread::sleep(Duration::from_millis(150));
            Vec::new()
        });
        let (started, mut samples) = (Instant::now(), Vec::new());
        for first in (0..RUNS).step_by(BATCH) {
            futures::stream::iter(first..first + BATCH)
                .for_each_concurrent(32, |number| one(&skill, &server, number))
                .await;
            tokio::time::sleep(Duration::from_millis(300)).await;
            samples.push(usage());
        }
        println!("{RUNS} runs in {:.1?}; after each {BATCH}: {samples:?}", started.elapsed());
        let (early, last) = (samples[1], samples[samples.len() - 1]);
        assert_eq!(last.descriptors, early.descriptors);
        assert!(last.heap_kib < early.heap_kib + (2 << 10));
        // Up to eight idle memories keep 4 MiB each, and each thread keeps some stack.
        assert!(last.resident_kib < early.resident_kib + (48 << 10));

        for args in [&["loop"][..], &["sleep", "3600"], &["flood"]] {
            let limit = Duration::from_millis(300);
            let script = skill
                .script("probe.py")
                .unwrap()
                .args(args.iter().copied())
                .policy(Policy::default().timeout(limit));
            let started = Instant::now();
            assert_eq!(script.run().await.unwrap().outcome, Outcome::Timeout);
            println!("{args:?} was reported {:.1?} after its deadline", started.elapsed() - limit);
        }
    });
}
