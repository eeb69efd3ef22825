//! The layouts of AIMU and skillz. `tests/interop` compares them with the real programs.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{Client, strings, text, tides};
use crate::catalog::skill;
use crate::support::{Folder, skillcell};

#[test]
fn generated_names_are_valid_unique_and_independent_of_other_skills() {
    let skills = tides(&[
        ("scripts/a-b.py", ""),
        ("scripts/a_b.py", ""),
        ("scripts/a-b.sh", ""),
        ("scripts/lib/c.py", ""),
    ]);
    let names = |layout| Client::start(&skills, &["--tools", layout]).tool_names();
    let before = names("per-script");
    assert_eq!((before.len(), &*before[0], &*before[1]), (4, "activate_skill", "tides__a_b"));
    for name in ["x".repeat(64), "x".repeat(63), "潮汐".into(), "港口".into()] {
        skills.skill(&name, &[("scripts/one.py", "print(1)"), ("scripts/two.py", "")]);
    }
    for (layout, count) in [("per-script", 12), ("per-skill", 6)] {
        let all = names(layout);
        assert_eq!(all.iter().collect::<std::collections::HashSet<_>>().len(), count);
        assert!(
            all.iter().all(|name| name.len() <= 48
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))),
            "{all:?}"
        );
        let arguments = if layout == "per-skill" { json!({"task": "x"}) } else { json!({}) };
        assert_eq!(
            Client::start(&skills, &["--tools", layout]).call(&all[count - 1], arguments)["isError"],
            false
        );
    }
    assert!(names("per-script").starts_with(&before));
}

#[test]
fn a_script_tool_takes_one_string_and_returns_standard_output() {
    let echo = "import os, sys; print(sys.argv[1:], os.environ['USER_ID']); print('noise', file=sys.stderr)";
    let skills =
        tides(&[("scripts/echo.py", echo), ("scripts/fail.py", "open('left', 'w'); exit('aground')")]);
    let mut client = Client::start(&skills, &["--tools", "per-script", "--env", "USER_ID=7"]);
    assert_eq!(
        client.call("activate_skill", json!({"name": "tides"}))["structuredContent"],
        json!({"result": "Do the thing."})
    );
    let echoed = client.call("tides__echo", json!({"args": r#"'a b' $HOME *.py #c "d\"e" ''"#}));
    assert_eq!(
        echoed["content"],
        json!([{"type": "text", "text": "['a b', '$HOME', '*.py', '#c', 'd\"e', ''] 7\n"}])
    );
    assert!(client.refusal("tides__echo", json!({"args": "'open"})).contains("never closed"));
    let failed = client.call("tides__fail", json!({}));
    assert!(
        failed["isError"] == true
            && text(&failed).contains("code 1")
            && text(&failed).contains("stderr:\naground"),
        "{failed}"
    );
    assert!(failed["content"][1]["text"].as_str().unwrap().contains("created: left"));
}

#[test]
fn a_skill_tool_runs_its_script_in_a_copy_and_keeps_what_it_wrote() {
    let script = "import os, sys\nprint(sys.argv[1:], os.environ['N'], sys.stdin.read(), open('../in.txt').read())\nopen('../data.txt', 'w').write('new')";
    let skills = tides(&[("scripts/go.py", script), ("data.txt", "old")]);
    let mut client = Client::start(&skills, &["--tools", "per-skill"]);
    let payload = json!({"args": [1, true], "env": {"N": 2}, "stdin": {"content": "aGk=", "encoding": "base64"}, "files": [{"path": "in.txt", "content": "sent"}]});
    let result =
        client.call("tides", json!({"task": "go", "script": "scripts/go.py", "script_payload": payload}));
    let execution = &result["structuredContent"]["script_execution"];
    assert_eq!(execution["stdout"]["content"], "['1', 'True'] 2 hi sent\n", "{result}");
    let copy = std::path::Path::new(execution["cwd"].as_str().unwrap()).parent().unwrap();
    assert_eq!(
        [copy.join("data.txt"), skills.path("tides/data.txt")]
            .map(|path| std::fs::read_to_string(path).unwrap()),
        ["new", "old"]
    );
    for payload in [
        json!({"workdir": ".."}),
        json!({"workdir": "none"}),
        json!({"args": "a b"}),
        json!({"files": [{"path": "../x", "content": ""}]}),
    ] {
        client.refusal("tides", json!({"task": "go", "script": "scripts/go.py", "script_payload": payload}));
    }
}

#[test]
fn script_timeout_can_shorten_the_operators_limit_and_cannot_raise_it() {
    let skills = tides(&[("wait.py", "import time; print('so far', flush=True); time.sleep(3600)")]);
    for (flags, asked, limit) in [(&[][..], 0.2, "0.2 s"), (&["--timeout", "0.3"], 1e300, "0.3 s")] {
        let mut client = Client::start(&skills, &[&["--tools", "per-skill"], flags].concat());
        let refusal =
            client.refusal("tides", json!({"task": "wait", "script": "wait.py", "script_timeout": asked}));
        assert!(refusal.contains(&format!("time limit of {limit}")), "{refusal}");
    }
}

#[test]
fn a_fetched_picture_is_both_data_and_a_picture() {
    let skills = tides(&[]);
    skills.write("tides/large.png", [super::PNG, &[0; 60_000]].concat());
    let mut client = Client::start(&skills, &["--tools", "per-skill"]);
    let result = client.call("fetch_resource", json!({"resource_uri": "resource://skillz/tides/large.png"}));
    assert_eq!(result["content"][1]["type"], "image");
    assert_eq!(result["content"][1]["data"], result["structuredContent"]["content"]);
    assert_eq!(super::report(&result)["content"], "The picture follows.");
}

#[test]
fn a_skills_files_are_resources_and_can_be_fetched() {
    let skills = tides(&[("my notes/v1..2.txt", "ebb")]);
    let mut client = Client::start(&skills, &["--tools", "per-skill"]);
    let uri = "resource://skillz/tides/my%20notes/v1..2.txt";
    let result = client.call("tides", json!({"task": "read"}))["structuredContent"].clone();
    assert_eq!(
        result["resources"],
        json!([{"uri": uri, "name": "tides/my notes/v1..2.txt", "mime_type": "text/plain"}])
    );
    assert!(strings(&client.ask("resources/list", json!({}))["resources"], "uri").contains(&uri.to_owned()));
    assert_eq!(client.ask("resources/read", json!({"uri": uri}))["contents"][0]["text"], "ebb");
    for address in [&json!(uri), &result["usage"]["script_execution"]["available_resources"][1]] {
        assert_eq!(
            client.call("fetch_resource", json!({"resource_uri": address}))["structuredContent"]["content"],
            "ebb"
        );
    }
    assert!(
        client
            .refusal("fetch_resource", json!({"resource_uri": "resource://skillz/tides/%2E%2E/x"}))
            .contains("Error: ")
    );
}

#[test]
fn skillz_flags_list_the_skills_and_log_privately() {
    let (skills, state) = (Folder::new(), Folder::new());
    skills.write("tides/SKILL.md", skill("Tide Tables", "x", ""));
    let serve = |flag| {
        skillcell()
            .args(["serve", flag])
            .arg(skills.root())
            .env("XDG_STATE_HOME", state.root())
            .output()
            .unwrap()
    };
    let listed = String::from_utf8(serve("--list-skills").stdout).unwrap();
    assert_eq!(listed, format!("- Tide Tables (slug: tide-tables) -> {}\n", skills.path("tides").display()));
    assert!(serve("--log").status.success());
    assert_eq!(state.path("skillcell/serve.log").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
