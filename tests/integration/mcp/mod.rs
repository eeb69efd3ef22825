//! `skillcell serve`, and the tool layer under it.

mod ask;
mod commands;
mod compact;
mod http;
mod official_client;
mod peers;
mod presentation;
mod protocol;
mod skills_extension;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Folder, skillcell};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

/// A server, and a client that speaks JSON-RPC to it over stdio.
struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
    next_id: u64,
    /// The answer to `initialize`.
    introduction: Value,
    /// Messages that came while a reply was awaited.
    notifications: Vec<Value>,
}

impl Client {
    fn start(skills: &Folder, args: &[&str]) -> Self {
        let mut client = Self::spawn(skillcell().arg("serve").arg(skills.root()).args(args));
        client.introduction = client.ask("initialize", initialize());
        client.send(json!({"method": "notifications/initialized"}));
        client
    }

    /// With no `initialize`.
    fn spawn(command: &mut Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self {
            output: BufReader::new(server.stdout.take().unwrap()),
            server,
            next_id: 0,
            introduction: Value::Null,
            notifications: Vec::new(),
        }
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.server.stdin.as_ref().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The result, or else the error.
    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.next_id += 1;
        self.send(json!({"id": self.next_id, "method": method, "params": params}));
        loop {
            let message = self.receive();
            if message["id"] == self.next_id {
                return message.get("result").unwrap_or(&message["error"]).clone();
            }
            self.notifications.push(message);
        }
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The text of a call that must fail.
    fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments);
        assert_eq!(result["isError"], true, "{result}");
        text(&result).to_owned()
    }

    fn tool_names(&mut self) -> Vec<String> {
        strings(&self.ask("tools/list", json!({}))["tools"], "name")
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

fn initialize() -> Value {
    json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}})
}

fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{result}"))
}

fn report(result: &Value) -> Value {
    serde_json::from_str(text(result)).unwrap()
}

fn stdout(result: &Value) -> &Value {
    &result["structuredContent"]["stdout"]["content"]
}

fn strings(list: &Value, key: &str) -> Vec<String> {
    list.as_array()
        .unwrap_or_else(|| panic!("{list}"))
        .iter()
        .map(|item| item[key].as_str().unwrap().to_owned())
        .collect()
}

/// The arguments of `run_skill_script` that send `code` and run it.
fn python(code: &str) -> Value {
    json!({"name": "tides", "script": "sent.py", "files": [{"path": "sent.py", "content": code}]})
}

/// One skill, `tides`, with these files.
fn tides(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    folder.skill("tides", files);
    folder
}
