use serde_json::json;

use super::{Client, PNG, python, stdout, text, tides};
use crate::catalog::skill;
use crate::support::Folder;

const RUN: &str = "run_skill_script";

#[test]
fn the_tool_list_stays_small_and_search_reaches_what_it_leaves_out() {
    let skills = Folder::new();
    for n in 0..600 {
        skills.write(
            &format!("s{n}/SKILL.md"),
            skill(&format!("s{n}"), &format!("'Port p{n} {}'", "\"\\".repeat(200)), ""),
        );
    }
    let mut client = Client::start(&skills, &[]);
    let list = client.ask("tools/list", json!({})).to_string();
    assert!(
        list.len() < 32_000
            && list.contains("- s0: Port p0")
            && list.contains("left out")
            && !list.contains("p99"),
        "{}",
        list.len()
    );
    assert_eq!(
        client.call("search_skills", json!({"query": "p99"}))["structuredContent"]["skills"][0]["name"],
        "s99"
    );
}

#[test]
fn one_workspace_lasts_across_calls_and_its_files_can_be_read_back() {
    let draw = "import sys\nopen('plot.png', 'wb').write(b'\\x89PNG\\r\\n\\x1a\\n')\nopen('notes.txt', 'w').write(sys.stdin.read() + sys.argv[1])";
    let skills = tides(&[("draw.py", draw), ("notes.txt", "the skill's")]);
    let mut client = Client::start(&skills, &[]);
    let report = client.call(RUN, json!({"name": "tides", "script": "draw.py", "args": [7], "stdin": "high "}))["structuredContent"].clone();
    assert_eq!(report["files"][1], json!({"path": "plot.png", "change": "created", "size": PNG.len()}));
    assert_eq!(stdout(&client.call(RUN, python("print(open('notes.txt').read())"))), "high 7\n");
    assert_eq!(stdout(&client.call(RUN, json!({"name": "tides", "script": "sent.py"}))), "high 7\n");

    let image = client.call("load_skill", json!({"name": "tides", "file": "plot.png"}));
    assert_eq!(image["content"], json!([{"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}]));
    let written = format!("{}/notes.txt", report["workspace"].as_str().unwrap());
    assert_eq!(text(&client.call("load_skill", json!({"name": "tides", "file": written}))), "high 7");
    let ambiguous = client.call("load_skill", json!({"name": "tides", "file": "notes.txt"}));
    assert_eq!(text(&ambiguous), "the skill's");
    assert!(ambiguous["content"][1]["text"].as_str().unwrap().contains(&written));
}

#[test]
fn a_call_can_carry_binary_files_in_and_out() {
    let skills = tides(&[("flip.py", "open('out.bin', 'wb').write(open('in/a.bin', 'rb').read()[::-1])")]);
    let files = json!([{"path": "in/a.bin", "content": "/wA=", "encoding": "base64"}]);
    let result = Client::start(&skills, &[])
        .call(RUN, json!({"name": "tides", "script": "flip.py", "files": files, "outputs": ["out.bin"]}));
    assert_eq!(result["content"][2]["resource"]["blob"], "AP8=");
}

#[test]
fn limits_and_denials_are_errors_and_the_server_goes_on() {
    let (skills, private) = (tides(&[]), Folder::new());
    let secret = private.write("secret", "key");
    let mut client = Client::start(&skills, &["--timeout", "1", "--memory", "128M"]);
    for (code, outcome) in [
        ("while True: pass", "timeout"),
        ("import time; time.sleep(3600)", "timeout"),
        ("x = bytearray(1 << 30)", "out-of-memory"),
        ("exit(3)", "exited"),
    ] {
        let result = client.call(RUN, python(code));
        assert_eq!(
            (&result["isError"], &result["structuredContent"]["outcome"]),
            (&json!(true), &json!(outcome)),
            "{result}"
        );
    }
    let denied = client.call(RUN, python(&format!("print(open({secret:?}).read())")));
    assert_eq!(denied["structuredContent"]["denied"][0]["target"], secret.to_str().unwrap(), "{denied}");
    assert_eq!(stdout(&client.call(RUN, python("print('still here')"))), "still here\n");
}

#[test]
fn bad_arguments_are_tool_errors_that_name_the_cause() {
    let (skills, private) = (tides(&[("scripts/plot.py", "")]), Folder::new());
    let secret = private.write("secret", "key");
    let mut client = Client::start(&skills, &[]);
    let sending = |path: &str| json!({"name": "tides", "script": "scripts/plot.py", "files": [{"path": path, "content": ""}]});
    for (tool, arguments, cause) in [
        ("load_skill", json!({}), "missing field `name`"),
        ("load_skill", json!({"name": 1}), "name: invalid type"),
        ("load_skill", json!({"name": "tide"}), "did you mean `tides`?"),
        ("load_skill", json!({"name": "tides", "file": secret}), "outside the skill"),
        (RUN, json!({"name": "tides", "script": "plot.py"}), "did you mean `scripts/plot.py`?"),
        (RUN, json!({"name": "tides", "script": "../x.py"}), "leaves the skill"),
        (
            RUN,
            json!({"name": "tides", "script": "scripts/plot.py", "timeout": 999}),
            "unknown field `timeout`",
        ),
        (
            RUN,
            json!({"name": "tides", "script": "scripts/plot.py", "workspace": private.root()}),
            "no workspace",
        ),
        (RUN, sending("../x"), "leaves the working folder"),
        (RUN, sending(secret.to_str().unwrap()), "leaves the working folder"),
    ] {
        let refusal = client.refusal(tool, arguments);
        assert!(refusal.contains(cause), "{refusal}");
    }
    let outputs =
        client.call(RUN, json!({"name": "tides", "script": "scripts/plot.py", "outputs": [secret]}));
    assert!(
        outputs["isError"] == true
            && outputs["content"][1]["text"].as_str().unwrap().contains("was not returned")
    );
}

#[test]
fn code_from_a_client_does_not_get_one_skills_grants() {
    let reads = "import os; print(os.environ.get('OWN'), os.environ.get('ALL'))";
    let (skills, settings) = (tides(&[("env.py", reads)]), Folder::new());
    let policy = settings.write(
        "policy.toml",
        format!("env = ['ALL=1']\n[skill.{:?}]\nenv = ['OWN=2']\n", skills.path("tides")),
    );
    let mut client = Client::start(&skills, &["--policy", policy.to_str().unwrap()]);
    assert_eq!(stdout(&client.call(RUN, json!({"name": "tides", "script": "env.py"}))), "2 1\n");
    assert_eq!(stdout(&client.call(RUN, python(reads))), "None 1\n");
}

#[test]
fn the_operators_workspace_is_used_and_annotations_follow_the_grants() {
    let (skills, workspace) = (tides(&[]), Folder::new());
    workspace.write("input.txt", "mine");
    let hints = |client: &mut Client| client.ask("tools/list", json!({}))["tools"][1]["annotations"].clone();
    let mut client = Client::start(&skills, &["--workspace", workspace.root().to_str().unwrap()]);
    assert_eq!(text(&client.call("load_skill", json!({"name": "tides", "file": "input.txt"}))), "mine");
    assert_eq!(
        hints(&mut client),
        json!({"readOnlyHint": false, "destructiveHint": true, "idempotentHint": false, "openWorldHint": false})
    );
    assert_eq!(hints(&mut Client::start(&skills, &["--allow-net", "example.org"]))["openWorldHint"], true);
}
