use serde_json::json;

use super::{Client, python, stdout, strings, text, tides};
use crate::catalog::skill;

#[test]
fn a_long_call_reports_progress_and_cancelling_it_frees_its_slot() {
    let skills = tides(&[]);
    let mut client = Client::start(&skills, &["--max-running", "1", "--timeout", "3600"]);
    let params = json!({"name": "run_skill_script", "arguments": python("while True: pass"), "_meta": {"progressToken": "p"}});
    client.send(json!({"id": "slow", "method": "tools/call", "params": params}));
    let [first, second] = [client.receive(), client.receive()].map(|message| message["params"].clone());
    assert!(first["progressToken"] == "p" && first["progress"].as_f64() < second["progress"].as_f64());
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": "slow"}}));
    assert_eq!(stdout(&client.call("run_skill_script", python("print('next')"))), "next\n");
}

#[test]
fn a_new_skill_is_announced_and_usable_without_a_restart() {
    let skills = tides(&[]);
    let mut client = Client::start(&skills, &["--tools", "per-skill"]);
    assert_eq!(client.tool_names(), ["fetch_resource", "tides"]);
    skills.skill("waves", &[]);
    let mut notices = strings(&json!([client.receive(), client.receive(), client.receive()]), "method");
    notices.sort();
    assert_eq!(
        notices,
        ["prompts", "resources", "tools"].map(|kind| format!("notifications/{kind}/list_changed"))
    );
    // The first notice may be for the folder alone.
    while client.tool_names().len() < 3 {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    assert_eq!(client.call("waves", json!({"task": "x"}))["isError"], false);
}

#[test]
fn a_hidden_skill_reaches_the_model_only_through_the_users_prompt() {
    let skills = tides(&[]);
    skills.write("deploy/SKILL.md", skill("deploy", "Ships it.", "disable-model-invocation: true\n"));
    let mut client = Client::start(&skills, &[]);
    for method in ["tools/list", "resources/list", "skills/list"] {
        assert!(!client.ask(method, json!({})).to_string().contains("deploy"), "{method}");
    }
    assert!(client.refusal("load_skill", json!({"name": "deploy"})).contains("no skill is called"));
    assert_eq!(strings(&client.ask("prompts/list", json!({}))["prompts"], "name"), ["deploy", "tides"]);
    let prompt = client.ask("prompts/get", json!({"name": "deploy", "arguments": {"task": "to staging"}}));
    let message = prompt["messages"][0]["content"]["text"].as_str().unwrap();
    assert!(message.contains("Look up the harbour.") && message.ends_with("to staging"));
    assert!(text(&client.call("load_skill", json!({"name": "deploy"}))).contains("harbour"));
}
