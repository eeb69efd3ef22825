mod sharing;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use skillcell::mcp::{HttpOptions, Server};
use skillcell::tools::Tools;

use super::{initialize, python, report, stdout, text, tides};
use crate::support::{Folder, block_on, runtime, skillcell};

struct Http {
    server: Child,
    address: String,
}

struct Response {
    status: u16,
    head: String,
    body: String,
}

/// Sends a request as HTTP/1.0, whose reply has no chunks and ends with the connection.
fn send(address: &str, request: &str, headers: &[(&str, &str)], body: &str) -> TcpStream {
    let defaults = [
        ("Host", address),
        ("Content-Type", "application/json"),
        ("Accept", "application/json, text/event-stream"),
    ];
    let kept = defaults.iter().filter(|(name, _)| headers.iter().all(|(given, _)| given != name));
    let lines: String = kept.chain(headers).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let mut stream = TcpStream::connect(address).unwrap();
    stream
        .write_all(
            format!("{request} HTTP/1.0\r\n{lines}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
        )
        .unwrap();
    stream
}

fn receive(mut stream: TcpStream) -> Response {
    let mut reply = String::new();
    // A server that refuses a body unread may reset the connection after its reply.
    _ = stream.read_to_string(&mut reply);
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    Response { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
}

fn message(method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
}

impl Response {
    fn result(&self) -> Value {
        let json = self.body.lines().rev().find_map(|line| line.strip_prefix("data: ")).unwrap_or(&self.body);
        serde_json::from_str::<Value>(json).unwrap_or_else(|_| panic!("{}", self.body))["result"].clone()
    }
}

impl Http {
    fn start(skills: &Folder, transport: &str, args: &[&str]) -> Self {
        Self::start_as(skillcell(), skills, transport, args)
    }

    fn start_as(mut command: Command, skills: &Folder, transport: &str, args: &[&str]) -> Self {
        command.arg("serve").arg(skills.root()).args(["--transport", transport, "--port", "0"]).args(args);
        let mut server = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(server.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address =
            lines.find_map(|line| Some(line.split_once("http://")?.1.split_once('/')?.0.to_owned())).unwrap();
        std::thread::spawn(move || lines.for_each(drop));
        Self { server, address }
    }

    fn request(&self, request: &str, headers: &[(&str, &str)], body: &str) -> Response {
        receive(send(&self.address, request, headers, body))
    }

    /// Starts a call as a client of 2026-07-28 does, with no session.
    fn start_call(&self, tool: &str, arguments: Value) -> TcpStream {
        let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
        let headers =
            [("MCP-Protocol-Version", "2026-07-28"), ("Mcp-Method", "tools/call"), ("Mcp-Name", tool)];
        send(
            &self.address,
            "POST /mcp",
            &headers,
            &message("tools/call", json!({"name": tool, "arguments": arguments, "_meta": meta})),
        )
    }

    fn run(&self, arguments: Value) -> Value {
        receive(self.start_call("run_skill_script", arguments)).result()
    }

    fn new_session(&self) -> String {
        let opened = self.request("POST /mcp", &[], &message("initialize", initialize()));
        let id =
            opened.head.lines().find_map(|line| line.strip_prefix("mcp-session-id: ")).unwrap().to_owned();
        self.request(
            "POST /mcp",
            &[("Mcp-Session-Id", &id)],
            r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#,
        );
        id
    }

    fn open_session(&self) -> impl Fn(Value) -> Value {
        let id = self.new_session();
        move |arguments| {
            self.request(
                "POST /mcp",
                &[("Mcp-Session-Id", &id)],
                &message("tools/call", json!({"name": "run_skill_script", "arguments": arguments})),
            )
            .result()
        }
    }

    fn wait_for_metric(&self, line: &str) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !self.request("GET /metrics", &[], "").body.lines().any(|found| found == line) {
            assert!(Instant::now() < deadline, "never saw {line}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Http {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

#[test]
fn host_origin_and_token_are_checked_on_both_transports() {
    let (skills, secrets) = (tides(&[]), Folder::new());
    let token = secrets.write("token", "s3cret\r\n");
    let flags = [
        "--token-file",
        token.to_str().unwrap(),
        "--allow-host",
        "skills.example",
        "--allow-origin",
        "https://app.example",
    ];
    for (transport, request, admitted) in
        [("http", "POST /mcp", 200), ("sse", "POST /messages/?session_id=0", 404)]
    {
        let http = Http::start(&skills, transport, &flags);
        let (bearer, own) = (("Authorization", "Bearer s3cret"), format!("http://{}", http.address));
        for (headers, status) in [
            (&[bearer][..], admitted),
            (&[bearer, ("Origin", &own)], admitted),
            (&[bearer, ("Origin", "https://app.example"), ("Host", "skills.example:443")], admitted),
            (&[], 401),
            (&[("Authorization", "Bearer s3cre")], 401),
            (&[bearer, ("Origin", "https://other.example")], 403),
            (&[bearer, ("Origin", "http://localhost:1")], 403),
            (&[bearer, ("Origin", "null")], 403),
            (&[bearer, ("Host", "other.example")], 403),
        ] {
            assert_eq!(
                http.request(request, headers, &message("initialize", initialize())).status,
                status,
                "{transport} {headers:?}"
            );
        }
        assert_eq!(
            ["GET /healthz", "GET /metrics"].map(|request| http.request(request, &[], "").status),
            [200, 401]
        );
    }
}

#[test]
fn serving_beyond_loopback_needs_a_token() {
    let skills = tides(&[]);
    let server = Server::new(Tools::builder(block_on(runtime().load([skills.root()])).unwrap()).build());
    // The refusal comes before anything is bound.
    let everywhere = block_on(server.listen(([0, 0, 0, 0], 0).into(), HttpOptions::default()));
    assert!(everywhere.is_err_and(|error| error.to_string().contains("needs a bearer token")));
    assert!(server.router(HttpOptions::default().allow_host("skills.example")).is_err());
    assert!(server.router(HttpOptions::default().token("")).is_err());
}

#[test]
fn an_oversized_body_is_refused() {
    let skills = tides(&[]);
    for (transport, request) in [("http", "POST /mcp"), ("sse", "POST /messages/?session_id=0")] {
        assert_eq!(
            Http::start(&skills, transport, &["--max-body", "1K"])
                .request(request, &[], &" ".repeat(2000))
                .status,
            413
        );
    }
}

#[test]
fn no_client_sees_anothers_workspace() {
    let (skills, parent) = (tides(&[]), Folder::new());
    let http = Http::start(&skills, "http", &["--workspace", parent.root().to_str().unwrap()]);
    let (first, second) = (http.open_session(), http.open_session());
    let workspace =
        first(python("open('mine', 'w').write('secret')"))["structuredContent"]["workspace"].clone();
    assert!(std::path::Path::new(workspace.as_str().unwrap()).starts_with(parent.root()));
    let look = format!("import os; print(os.path.exists('mine'), os.path.exists({workspace} + '/mine'))");
    assert_eq!(stdout(&first(python(&look))), "True True\n");
    assert_eq!(stdout(&second(python(&look))), "False False\n");
    assert_eq!(stdout(&http.run(python(&look))), "False False\n");
    assert!(
        text(&second(json!({"name": "tides", "script": "sent.py", "workspace": workspace})))
            .contains("no workspace")
    );
}

#[test]
fn no_client_sees_anothers_home_or_tmp() {
    let skills = tides(&[]);
    let http = Http::start(&skills, "http", &[]);
    let (first, second) = (http.open_session(), http.open_session());
    let paths = "import os; paths = ['/tmp/mine', os.path.expanduser('~/.mine')]\n";
    stdout(&first(python(&format!("{paths}for path in paths: open(path, 'w').write('secret')"))));
    let look = format!("{paths}print(*map(os.path.exists, paths))");
    assert_eq!(stdout(&first(python(&look))), "True True\n");
    assert_eq!(stdout(&second(python(&look))), "False False\n");
    assert_eq!(stdout(&http.run(python(&look))), "False False\n");
}

#[test]
fn a_client_with_no_session_names_its_workspace_or_takes_its_files_along() {
    let (skills, parent) = (tides(&[("add.py", "open('log', 'a').write('x')")]), Folder::new());
    let http = Http::start(&skills, "http", &["--workspace", parent.root().to_str().unwrap()]);
    let carried = http.run(json!({"name": "tides", "script": "add.py", "files": [{"path": "log", "content": "in "}], "outputs": ["log"]}));
    assert_eq!(json!([carried["content"][2]["text"], report(&carried)["workspace"]]), json!(["in x", null]));
    assert_eq!(std::fs::read_dir(parent.root()).unwrap().count(), 0);

    // A client may drop a file that is not text, so it stays on disk too.
    let mut binary = python("open('a.bin', 'wb').write(b'\\xff\\0')");
    binary["outputs"] = json!(["a.bin"]);
    let kept = report(&http.run(binary))["workspace"].as_str().unwrap().to_owned();
    assert_eq!(std::fs::read(kept + "/a.bin").unwrap(), b"\xff\0");

    let workspace =
        http.run(json!({"name": "tides", "script": "add.py"}))["structuredContent"]["workspace"].clone();
    http.run(json!({"name": "tides", "script": "add.py", "workspace": workspace}));
    let file = format!("{}/log", workspace.as_str().unwrap());
    assert_eq!(
        text(&receive(http.start_call("load_skill", json!({"name": "tides", "file": file}))).result()),
        "xx"
    );
}

#[test]
fn a_full_queue_answers_busy_and_disconnecting_frees_the_slot() {
    let skills = tides(&[("spin.py", "while True: pass"), ("ok.py", "")]);
    let http =
        Http::start(&skills, "http", &["--max-running", "1", "--max-waiting", "0", "--timeout", "3600"]);
    let spinning = http.start_call("run_skill_script", json!({"name": "tides", "script": "spin.py"}));
    http.wait_for_metric("skillcell_tool_calls_in_progress 1");
    let quick = || http.run(json!({"name": "tides", "script": "ok.py"}));
    assert!(text(&quick()).contains("too many scripts"));
    drop(spinning);
    http.wait_for_metric("skillcell_tool_calls_total{result=\"cancelled\"} 1");
    let deadline = Instant::now() + Duration::from_secs(120);
    while quick()["isError"] == true {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_signal_lets_a_call_finish_and_then_discards_workspaces() {
    let (skills, parent) = (tides(&[]), Folder::new());
    let mut http = Http::start(
        &skills,
        "http",
        &["--discard-workspaces", "--workspace", parent.root().to_str().unwrap()],
    );
    let call = http.start_call("run_skill_script", python("import time; time.sleep(1); print('finished')"));
    http.wait_for_metric("skillcell_tool_calls_in_progress 1");
    kill_process(Pid::from_child(&http.server), Signal::TERM).unwrap();
    assert_eq!(stdout(&receive(call).result()), "finished\n");
    assert!(http.server.wait().unwrap().success());
    assert_eq!(std::fs::read_dir(parent.root()).unwrap().count(), 0);
}

#[test]
fn the_router_can_be_mounted_in_an_app() {
    let skills = tides(&[]);
    let endpoint = block_on(async {
        let server = Server::new(Tools::builder(runtime().load([skills.root()]).await.unwrap()).build());
        let options = HttpOptions::default().transport(skillcell::mcp::HttpTransport::Sse);
        let app = axum::Router::new().nest("/skills", server.router(options).unwrap());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        tokio::spawn(axum::serve(listener, app).into_future());
        let first_event = move || {
            BufReader::new(send(&address, "GET /skills/sse", &[], ""))
                .lines()
                .map_while(Result::ok)
                .find(|line| line.starts_with("data:"))
        };
        tokio::task::spawn_blocking(first_event).await.unwrap().unwrap()
    });
    assert!(endpoint.starts_with("data: /skills/messages/?session_id="), "{endpoint}");
}
