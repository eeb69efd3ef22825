//! One client must not be able to shut out the rest.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};

use super::{Http, initialize, message, python, receive, send, stdout, text, tides};
use crate::support::{Folder, skillcell};

/// Only so that a failure is not a hang.
const PATIENCE: Option<Duration> = Some(Duration::from_secs(120));
const SCRIPTS: [(&str, &str); 2] = [("hold.sh", "sleep 3600"), ("ok.sh", "echo ok")];

fn script(name: &str) -> Value {
    json!({"name": "tides", "script": name})
}

impl Http {
    fn connect(&self, sent: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(PATIENCE).unwrap();
        stream.set_write_timeout(PATIENCE).unwrap();
        stream.write_all(sent.as_bytes()).unwrap();
        stream
    }

    fn promise_body(&self, target: &str, length: usize) -> TcpStream {
        self.connect(&format!(
            "POST {target} HTTP/1.0\r\nHost: localhost\r\nContent-Type: application/json\r\n\
            Accept: application/json, text/event-stream\r\nContent-Length: {length}\r\n\r\n"
        ))
    }

    fn start_script(&self, headers: &[(&str, &str)], id: usize, arguments: Value) -> TcpStream {
        let params = json!({"name": "run_skill_script", "arguments": arguments});
        let call = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        let stream = send(&self.address, "POST /mcp", headers, &call.to_string());
        stream.set_read_timeout(PATIENCE).unwrap();
        stream
    }

    fn ping(&self, session: &str) -> u16 {
        self.request("POST /mcp", &[("Mcp-Session-Id", session)], &message("ping", json!({}))).status
    }

    /// An SSE session, as a function that asks and waits for the reply.
    fn open_stream(&self) -> impl FnMut(&str, Value) -> Value {
        let stream = send(&self.address, "GET /sse", &[], "");
        stream.set_read_timeout(PATIENCE).unwrap();
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        let mut events = lines.filter_map(|line| Some(line.strip_prefix("data: ")?.to_owned()));
        let post = format!("POST {}", events.next().unwrap());
        move |method, params| {
            assert_eq!(self.request(&post, &[], &message(method, params)).status, 202);
            serde_json::from_str::<Value>(&events.next().unwrap()).unwrap()["result"].take()
        }
    }
}

#[test]
fn abandoned_sessions_make_room_and_a_working_one_stays() {
    let skills = tides(&SCRIPTS);
    let http = Http::start(&skills, "http", &["--max-sessions", "20", "--discard-workspaces"]);
    let working = http.open_session();
    working(python("open('mine', 'w').write('kept')"));
    let within: Vec<_> = (0..19).map(|_| http.new_session()).collect();
    assert!(within.iter().all(|session| http.ping(session) == 200));

    let beyond: Vec<_> = (0..60).map(|_| http.new_session()).collect();
    assert_eq!(stdout(&http.open_session()(script("ok.sh"))), "ok\n");
    http.wait_for_metric("skillcell_connections 20");
    assert_eq!(http.ping(&beyond[10]), 404);
    assert_eq!(stdout(&working(python("print(open('mine').read())"))), "kept\n");
}

#[test]
fn only_the_address_that_holds_most_loses_sessions() {
    let skills = tides(&[]);
    let http = Http::start(&skills, "http", &["--max-sessions", "10", "--client-header", "X-Real-IP"]);
    let flood = |from: usize| {
        // These are all one network's.
        let address = format!("2001:db8::{from}");
        assert_eq!(
            http.request("POST /mcp", &[("X-Real-IP", &address)], &message("initialize", initialize()))
                .status,
            200
        );
    };
    let modest: Vec<_> = (0..4)
        .map(|round| {
            (0..20).for_each(|from| flood(round * 20 + from));
            http.new_session()
        })
        .collect();
    (80..100).for_each(flood);
    http.wait_for_metric("skillcell_connections 10");
    assert!(modest.iter().all(|session| http.ping(session) == 200));
}

#[test]
fn the_files_of_an_evicted_session_can_still_be_named() {
    let skills = tides(&[]);
    let http = Http::start(&skills, "http", &["--max-sessions", "1", "--discard-workspaces"]);
    let written = http.open_session()(python("open('mine', 'w').write('kept')"));
    let next = http.open_session();
    http.wait_for_metric("skillcell_connections 1");
    let mut read = python("print(open('mine').read())");
    read["workspace"] = written["structuredContent"]["workspace"].clone();
    assert_eq!(stdout(&next(read)), "kept\n");
}

#[test]
fn idle_event_streams_make_room_and_a_working_one_stays() {
    let skills = tides(&SCRIPTS);
    let http = Http::start(&skills, "sse", &["--max-sessions", "10"]);
    let run = |arguments| json!({"name": "run_skill_script", "arguments": arguments});
    let mut working = http.open_stream();
    working("initialize", initialize());
    working("tools/call", run(python("open('mine', 'w').write('kept')")));
    let _idle: Vec<_> = (0..40).map(|_| http.open_stream()).collect();
    let mut newcomer = http.open_stream();
    newcomer("initialize", initialize());
    assert_eq!(stdout(&newcomer("tools/call", run(script("ok.sh")))), "ok\n");
    http.wait_for_metric("skillcell_connections 10");
    assert_eq!(stdout(&working("tools/call", run(python("print(open('mine').read())")))), "kept\n");
}

#[test]
fn a_session_cannot_be_made_to_keep_much() {
    let skills = tides(&[]);
    let http = Http::start(&skills, "http", &[]);
    for (length, is_refused) in [(60_000, false), (70_000, true)] {
        let mut params = initialize();
        params["clientInfo"]["name"] = "x".repeat(length).into();
        let reply = http.request("POST /mcp", &[], &message("initialize", params));
        assert_eq!(reply.body.contains("over 64 KiB"), is_refused, "{}", reply.body);
    }
}

#[test]
fn a_client_that_stalls_is_timed_out() {
    let skills = tides(&[]);
    for (transport, target) in [("http", "/mcp"), ("sse", "/messages/?session_id=0")] {
        let http = Http::start(&skills, transport, &["--client-timeout", "0.5"]);
        for head in ["", "POST /mcp HTTP/1.1\r\nHo"] {
            assert_eq!(http.connect(head).read(&mut [0]).unwrap(), 0);
        }
        assert_eq!(receive(http.promise_body(target, 100)).status, 408);

        let mut dripping = http.promise_body(target, 1200);
        let sent = (0..1200).take_while(|_| {
            std::thread::sleep(Duration::from_millis(50));
            dripping.write_all(b" ").is_ok()
        });
        assert!(sent.count() < 1200);

        let mut deaf = http.connect("");
        let requests = "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(100);
        let failure = (0..1_000_000).find_map(|_| deaf.write_all(requests.as_bytes()).err()).unwrap();
        assert!(matches!(failure.kind(), ErrorKind::ConnectionReset | ErrorKind::BrokenPipe), "{failure}");
    }
}

#[test]
fn a_steady_upload_and_a_long_call_outlast_the_timeout() {
    let skills = tides(&[("slow.sh", "sleep 4; echo ok")]);
    let http = Http::start(&skills, "http", &["--client-timeout", "3"]);
    let call = http.start_call("run_skill_script", script("slow.sh"));
    let body = " ".repeat(80_000) + &message("initialize", initialize());
    let mut upload = http.promise_body("/mcp", body.len());
    for piece in body.as_bytes().chunks(2000) {
        upload.write_all(piece).unwrap();
        std::thread::sleep(Duration::from_millis(100));
    }
    assert_eq!(receive(upload).status, 200);
    assert_eq!(stdout(&receive(call).result()), "ok\n");
}

#[test]
fn stalled_bodies_make_room_before_they_time_out() {
    let most = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most.map(|most| most.min(8192)), maximum: most }).unwrap();
    let skills = tides(&SCRIPTS);
    let http = Http::start(&skills, "http", &["--client-timeout", "3600"]);
    let _stalled: Vec<_> = (0..1100).map(|_| http.promise_body("/mcp", 100)).collect();
    assert_eq!(stdout(&http.run(script("ok.sh"))), "ok\n");
    assert!(!http.request("GET /metrics", &[], "").body.contains("refused_requests_total 0"));
}

#[test]
fn idle_connections_cannot_use_up_the_descriptors() {
    let skills = tides(&SCRIPTS);
    let mut command = skillcell();
    let limit = Rlimit { current: Some(200), maximum: Some(200) };
    // SAFETY: it makes one system call, and allocates nothing.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, limit)?)) };
    let http = Http::start_as(command, &skills, "http", &["--client-timeout", "3600", "--timeout", "3600"]);
    let _working = http.start_call("run_skill_script", script("hold.sh"));
    http.wait_for_metric("skillcell_tool_calls_in_progress 1");
    let _idle: Vec<_> = (0..300).map(|_| http.connect("")).collect();
    assert_eq!(stdout(&http.run(script("ok.sh"))), "ok\n");
    http.wait_for_metric("skillcell_tool_calls_in_progress 1");
}

#[test]
fn a_client_that_fills_the_queue_is_the_one_refused() {
    let skills = tides(&[("hold.sh", "[ \"$1\" ] || sleep 3600; echo ok"), ("ok.sh", "echo ok")]);
    let limits =
        ["--max-running", "16", "--max-waiting", "4", "--timeout", "3600", "--client-header", "X-Real-IP"];
    let same_script = json!({"name": "tides", "script": "hold.sh", "args": ["now"]});
    for told_apart_by in ["session", "address", "script", "script, in a session for each call"] {
        let has_sessions = told_apart_by.contains("session");
        let http = Http::start(
            &skills,
            "http",
            &[&limits[..], &["--stateless"][..usize::from(!has_sessions)]].concat(),
        );
        let identity = |address: &str| match has_sessions {
            true => ("Mcp-Session-Id", http.new_session()),
            false => ("X-Real-IP", format!("forged, {address}")),
        };
        let greedy = identity("192.0.2.1");
        let _held: Vec<_> = (0..25)
            .map(|id| {
                let (name, value) =
                    if told_apart_by.ends_with("call") { identity("") } else { greedy.clone() };
                http.start_script(&[(name, &value)], id, script("hold.sh"))
            })
            .collect();
        // Calls that share three groups leave three slots free, and those that share two leave two.
        let refused = if told_apart_by.ends_with("call") { 7 } else { 8 };
        http.wait_for_metric(&format!("skillcell_tool_calls_total{{result=\"error\"}} {refused}"));

        let (name, value) = identity(if told_apart_by == "address" { "192.0.2.2" } else { "192.0.2.1" });
        let asked = if told_apart_by.starts_with("script") { script("ok.sh") } else { same_script.clone() };
        let call = http.start_script(&[(name, &value)], 0, asked);
        assert_eq!(stdout(&receive(call).result()), "ok\n", "{told_apart_by}");
    }
}

#[test]
fn clients_take_turns_and_the_greedy_one_loses_its_latest_call() {
    let shared = Folder::new();
    let folder = shared.root().to_str().unwrap();
    let note = format!("cd {folder}; printf $1 >>order; until [ -e go ]; do sleep 0.02; done");
    let skills = tides(&[("note.sh", &note)]);
    let limits = ["--max-running", "1", "--max-waiting", "5", "--timeout", "3600", "--allow-write", folder];
    let http = Http::start(&skills, "http", &limits);
    let (greedy, other) = (http.new_session(), http.new_session());
    let start = |session: &str, id, mark: &str| {
        let arguments = json!({"name": "tides", "script": "note.sh", "args": [mark]});
        http.start_script(&[("Mcp-Session-Id", session)], id, arguments)
    };
    let mut calls = Vec::new();
    for id in 1..=6 {
        calls.push(start(&greedy, id, &id.to_string()));
        http.wait_for_metric(&format!("skillcell_tool_calls_in_progress {id}"));
    }
    let latest = calls.pop().unwrap();
    calls.push(start(&other, 1, "x"));
    assert!(text(&receive(latest).result()).contains("too many scripts"));
    shared.write("go", "");
    calls.into_iter().for_each(|call| assert_eq!(receive(call).result()["isError"], false));
    assert_eq!(std::fs::read_to_string(shared.path("order")).unwrap(), "12x345");
}
