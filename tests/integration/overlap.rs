//! Requests that overlap, and what becomes of programs when a run ends. `differential.rs` has the rest.

use crate::shell::{report, stdout};
use crate::support::{Server, skillcell};
use serde_json::Value;
use std::process::Stdio;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

/// Answers "met" once `count` requests are waiting, and "alone" if they never are.
fn meeting_of(count: usize) -> Server {
    let (arrived, change) = (Mutex::new(0), Condvar::new());
    Server::start(move |_| {
        let mut arrived = arrived.lock().unwrap();
        *arrived += 1;
        change.notify_all();
        let waited = change.wait_timeout_while(arrived, Duration::from_secs(20), |arrived| *arrived < count);
        Server::response("200 OK", "", if waited.unwrap().1.timed_out() { "alone" } else { "met" })
    })
}

fn against(server: &Server, name: &str, source: &str) -> Value {
    report(&[(name, &source.replace("URL", &server.url("/")))], &["--allow-net", &server.address.to_string()])
}

fn is_available(case: &(&str, &str)) -> bool {
    cfg!(feature = "js") || !case.0.ends_with("js")
}

#[test]
fn requests_are_in_flight_together() {
    let python = "import asyncio, threading, urllib.request\nfrom concurrent.futures import *\n\
        def get(_=0): return urllib.request.urlopen('URL').read().decode()\n";
    let cases = [
        ("a.sh", "for i in {1..20}; do curl -s URL & done; wait"),
        ("a.sh", "seq 20 | xargs -P20 -I{} curl -s URL"),
        ("a.py", &format!("{python}print(*ThreadPoolExecutor(20).map(get, range(20)), sep='', end='')")),
        (
            "a.py",
            &format!(
                "{python}for _ in range(20): threading.Thread(target=lambda: print(get(), end='')).start()"
            ),
        ),
        (
            "a.py",
            &format!(
                "{python}async def main(): return await asyncio.gather(*map(asyncio.to_thread, [get] * 20))\n\
                 print(*asyncio.run(main()), sep='', end='')"
            ),
        ),
        (
            "a.js",
            "for (let i = 0; i < 20; i++) fetch('URL').then((reply) => reply.text()).then((text) => process.stdout.write(text))",
        ),
        (
            "a.js",
            "for (let i = 0; i < 20; i++) require('http').get('URL', (reply) => reply.pipe(process.stdout, { end: false }))",
        ),
    ];
    for (name, source) in cases.into_iter().filter(is_available) {
        let server = meeting_of(20);
        assert_eq!(stdout(&against(&server, name, source)), "met".repeat(20), "{source}");
        assert_eq!(server.requests().len(), 20, "{source}");
    }
}

#[test]
fn a_request_in_flight_can_be_given_up_and_is_sent_once() {
    let cases = [
        ("a.sh", "curl -s -m 0.5 -d x URL; echo $(($? == 28))"),
        ("a.sh", "curl -s URL & sleep 0.5; kill $!; wait $!; echo $(($? == 143))"),
        (
            "a.py",
            "import signal, urllib.request\nsignal.signal(signal.SIGALRM, lambda *_: exit(print(1)))\n\
             signal.setitimer(signal.ITIMER_REAL, 0.5); urllib.request.urlopen('URL')",
        ),
        (
            "a.js",
            "setInterval(() => {}, 20).unref();
             fetch('URL', { method: 'POST', signal: AbortSignal.timeout(500) }).catch((e) => console.log(+(e.name === 'TimeoutError')))",
        ),
        (
            "a.js",
            "const request = require('http').get('URL', { timeout: 500 }).on('timeout', () => request.destroy());
             request.on('error', (error) => console.log(+(error.code === 'ECONNRESET')))",
        ),
    ];
    for (name, source) in cases.into_iter().filter(is_available) {
        let server = meeting_of(2);
        assert_eq!(stdout(&against(&server, name, source)), "1\n", "{source}");
        assert_eq!(server.requests().len(), 1, "{source}");
    }
}

#[test]
fn the_run_ends_with_its_top_program_and_names_what_was_cut_short() {
    let cases = [
        ("a.sh", "sleep 999 & echo done"),
        ("a.sh", "bash -c 'sleep 999 &'; echo done"),
        ("a.py", "import subprocess; subprocess.Popen(['sleep', '999']); print('done')"),
        ("a.py", "import os; os.system('sleep 999 &'); print('done')"),
        (
            "a.js",
            "require('child_process').spawn('sleep', ['999'], { stdio: 'ignore' }).unref(); console.log('done')",
        ),
    ];
    for case in cases.into_iter().filter(is_available) {
        let report = report(&[case], &[]);
        assert_eq!(stdout(&report), "done\n");
        let note = report["notes"][0].as_str().unwrap_or_default();
        assert!(note.starts_with("cut short when the script ended: `sleep 999`;"), "{report:#}");
    }
    let report = report(&[("a.sh", "sleep 0.01 & python3 -c pass & wait")], &[]);
    assert_eq!(report["notes"], serde_json::json!([]));
}

#[test]
fn standard_input_is_the_kind_of_thing_that_the_caller_gave() {
    let line = "for test in -p -f -c; do [ $test /dev/stdin ] && echo $test; done; true";
    let file = std::fs::File::open(crate::support::repository("LICENSE")).unwrap();
    for (input, expected) in [(Stdio::piped(), "-p\n"), (file.into(), "-f\n"), (Stdio::null(), "-c\n")] {
        let output = skillcell().args(["exec", line]).stdin(input).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
    }
}

#[test]
fn a_daemon_that_cannot_be_parked_is_stopped_aloud() {
    let source = "import threading, time\n\
        threading.Thread(target=lambda: [time.sleep(0.01) for _ in iter(int, 1)], daemon=True).start()\n\
        time.sleep(0.05); print('done')";
    let report = report(&[("a.py", source)], &[]);
    assert_eq!(stdout(&report), "done\n");
    assert!(report["stderr"]["content"].as_str().unwrap().contains("was stopped"), "{report:#}");
}
