//! `serve --ask`, and the policy file that it edits. tests/interop has the same with the official client.

use std::fs;

use serde_json::{Value, json};

use super::{Client, text};
use crate::support::{Folder, Server, skillcell};

/// Speaks the stateless revision, in which the question is a call's result.
struct User {
    client: Client,
    folder: Folder,
    api: Server,
}

impl User {
    fn new(policy: &str) -> Self {
        let (folder, api) = (Folder::new(), Server::echo());
        folder.skill("tides", &[("get.sh", &format!("echo ran >> runs; curl -sf {}", api.url("/")))]);
        let (policy, project) = (folder.write("policy.toml", policy), folder.path("project"));
        let mut command = skillcell();
        command
            .arg("serve")
            .arg(folder.path("tides"))
            .arg("--ask")
            .arg("--policy")
            .arg(policy)
            .arg("--workspace")
            .arg(project);
        Self { client: Client::spawn(command.env("HOME", folder.path("home"))), folder, api }
    }

    fn call(&mut self, line: &str, mut more: Value) -> Value {
        more["name"] = json!("run_command");
        more["arguments"] = json!({"name": "tides", "command": line});
        more["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
        });
        self.client.ask("tools/call", more)
    }

    /// The question, and the call's result once it has this answer.
    fn answer(&mut self, line: &str, answer: Value) -> (String, Value) {
        let asked = self.call(line, json!({}));
        let question = asked["inputRequests"]["grants"]["params"]["message"]
            .as_str()
            .unwrap_or_else(|| panic!("{asked}"));
        (
            question.into(),
            self.call(
                line,
                json!({"requestState": asked["requestState"], "inputResponses": {"grants": answer}}),
            ),
        )
    }

    fn succeeds(&mut self, line: &str) -> bool {
        self.call(line, json!({}))["isError"] == false
    }

    fn policy(&self) -> String {
        fs::read_to_string(self.folder.path("policy.toml"))
            .unwrap()
            .replace(&self.api.address.to_string(), "API")
    }
}

fn choose(choice: &str) -> Value {
    json!({"action": "accept", "content": {"choice": choice}})
}

#[test]
fn only_a_choice_grants_and_nothing_is_run_again() {
    let mut user = User::new("");
    let refusals = [
        json!({"action": "accept"}),
        json!({"action": "accept", "content": {"choice": true}}),
        json!({"action": "decline", "content": {"choice": "always"}}),
        choose("not now"),
    ];
    for answer in refusals {
        let (question, result) = user.answer("bash get.sh", answer);
        assert!(
            question.contains("skill \"tides\"")
                && question.contains(&format!("allow-net \"{}\"", user.api.address))
        );
        assert!(text(&result).contains("denied: net") && result["content"][1].is_null(), "{result}");
    }
    let forged = user.call(
        "bash get.sh",
        json!({"requestState": "made up", "inputResponses": {"grants": choose("always")}}),
    );
    assert_eq!(forged["code"], -32602);
    let (_, result) = user.answer("bash get.sh", choose("this session"));
    assert!(result["content"][1]["text"].as_str().unwrap().contains("The user has granted"));
    let runs = fs::read_to_string(user.folder.path("project/runs")).unwrap();
    assert_eq!((runs.lines().count(), user.api.requests().len()), (5, 0));

    assert!(user.succeeds("bash get.sh"));
    let line = format!("curl -sf {}", user.api.url("/"));
    assert!(user.answer(&line, choose("this session")).0.contains("all code that the model writes"));
    assert!(user.succeeds(&line));
    assert_eq!(user.policy(), "");
}

#[test]
fn always_adds_to_the_file_and_keeps_the_rest_as_it_was() {
    for (before, after) in [
        ("", "[skill.tides]\nallow-net = [\"API\"]\n"),
        ("# Mine\n", "# Mine\n[skill.tides]\nallow-net = [\"API\"]\n"),
        (
            "\u{feff}timeout = 9 # s\r\n",
            "\u{feff}timeout = 9 # s\r\n\r\n[skill.tides]\r\nallow-net = [\"API\"]\r\n",
        ),
        (
            "[skill.'./tides/']\nallow-net = ['a.example']\n",
            "[skill.'./tides/']\nallow-net = ['a.example', \"API\"]\n",
        ),
        (
            "skill = { tides = { timeout = 9 } }\n",
            "skill = { tides = { timeout = 9, allow-net = [\"API\"] } }\n",
        ),
        (
            "[skill.tides]\nallow-net = [\n  # \"a.example\",\n]\n",
            "[skill.tides]\nallow-net = [\n  # \"a.example\",\n  \"API\",\n]\n",
        ),
        (
            "skill.tides.allow-net = [\n  'a.example' # why\n]\n",
            "skill.tides.allow-net = [\n  'a.example', # why\n  \"API\",\n]\n",
        ),
    ] {
        let mut user = User::new(before);
        user.answer("bash $SKILL_DIR/get.sh", choose("always"));
        assert_eq!(user.policy().replace("9 ,", "9,"), after);
        assert!(user.succeeds("bash get.sh"), "{before}");
        user.folder.write("policy.toml", before);
        assert!(!user.succeeds("bash get.sh"), "{before}");
    }
}

#[test]
fn a_bad_edit_keeps_the_old_policy_and_says_so() {
    let mut user = User::new("env = ['TIDE=low']");
    assert!(user.succeeds("true"));
    user.folder.write("policy.toml", "env = ['TIDE=high'");
    let result = user.call("echo $TIDE", json!({}));
    assert!(text(&result).starts_with("low\n") && text(&result).contains("last good version"), "{result}");
    let (_, result) = user.answer("bash get.sh", choose("always"));
    assert!(result["content"][1]["text"].as_str().unwrap().contains("only for this session"), "{result}");
    assert_eq!(user.policy(), "env = ['TIDE=high'");
    user.folder.write("policy.toml", "env = ['TIDE=high']");
    assert_eq!(text(&user.call("echo $TIDE", json!({}))), "high\n");
}

#[test]
fn a_path_is_shown_as_text_and_the_dangerous_ones_are_never_offered() {
    let mut user = User::new("");
    for file in [
        "home/.ssh/key",
        "home/.config/x",
        "home/.bashrc",
        "other/.aws/config",
        "other/.env",
        "project/.git/HEAD",
        "data/a\n\u{202e}b",
    ] {
        user.folder.write(file, "text");
    }
    std::os::unix::fs::symlink(user.folder.path("home/.ssh"), user.folder.path("link")).unwrap();
    let root = user.folder.root().to_str().unwrap().to_owned();
    for line in [
        "cat ~/.ssh/key",
        "cat ROOT/link/key",
        "ls ~/.config",
        "cat ~/.bashrc",
        "cat ROOT/other/.aws/config",
        "ls ROOT/other",
        "cat ROOT/other/.env",
        "cat ROOT/missing",
        "echo > .git/HEAD",
        "echo > $SKILL_DIR/new",
        "echo > ROOT/policy.toml",
        "echo > ROOT/data/AGENTS.md",
        "git status",
        "python3 -c 'import ctypes'",
    ] {
        let result = user.call(&line.replace("ROOT", &root), json!({}));
        assert_eq!(result["isError"], true, "{line}: {result}");
    }
    let line = format!("cat '{root}/data/a\n\u{202e}b'");
    let (question, _) = user.answer(&line, choose("always"));
    assert!(
        question.contains(&format!("allow-read \"{root}/data/a\\U0000000A\\U0000202Eb\"\n")),
        "{question}"
    );
    assert!(user.succeeds(&line));
    let line = format!("echo x > {root}/data/new");
    user.answer(&line, choose("this session"));
    assert!(user.succeeds(&line) && user.folder.path("data/new").exists());
}

#[test]
fn nobody_is_asked_over_http_or_through_a_client_that_cannot_ask() {
    let skills = super::tides(&[]);
    let output = skillcell()
        .args(["serve", "--ask", "--transport", "http", "--port", "0"])
        .arg(skills.root())
        .output()
        .unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("only on stdio"));
    let (mut client, api) = (Client::start(&skills, &["--ask"]), Server::echo());
    assert!(
        client
            .refusal("run_command", json!({"command": format!("curl {}", api.url("/"))}))
            .contains("--allow-net")
    );
    assert_eq!(
        client.notifications.iter().filter(|message| message["method"] == "elicitation/create").count(),
        0
    );
}
