use super::at_home;
use crate::support::Folder;
use serde_json::{Value, json};
use std::io::Write;
use std::process::{Command, Output, Stdio};

fn home() -> Folder {
    let home = Folder::new();
    let probe = "import os, sys\nprint(sys.platform, os.path.exists(os.path.expanduser('~/diary')), *sys.argv[1:])\nopen('made', 'w')";
    home.skill(
        "project/.claude/skills/tide",
        &[("scripts/a.py", probe), ("scripts/b.sh", "echo b"), ("guide.md", "")],
    );
    home.skill(".claude/skills/own skill", &[("scripts/a.py", probe)]);
    home.write("project/mine.py", "");
    home.write("diary", "");
    home
}

fn send(home: &Folder, client: &str, event: &str) -> Output {
    let mut command = at_home(home);
    command.args(["hook", client]).env("TOKEN", "hidden").env("CLAUDE_PROJECT_DIR", home.path("project"));
    let mut hook =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    hook.stdin.take().unwrap().write_all(event.as_bytes()).unwrap();
    hook.wait_with_output().unwrap()
}

/// `T` stands for the project's skill.
fn answer(home: &Folder, client: &str, cwd: &str, line: &str) -> Value {
    let command = line.replace("T/", ".claude/skills/tide/");
    let event = json!({"cwd": home.path(cwd), "tool_input": {"command": command, "timeout": 9}});
    let output = send(home, client, &event.to_string());
    assert!(output.status.success(), "{line}: {output:?}");
    serde_json::from_slice(&output.stdout).unwrap_or_default()
}

#[test]
fn a_line_that_runs_a_skills_code_is_rewritten_however_it_is_spelled() {
    let home = home();
    for line in [
        "python T/scripts/a.py",
        "T/scripts/b.sh",
        "/usr/bin/python3.12 -u ./T/scripts/'a'.py x | head",
        "cd T/scripts && python a.py",
        "cd T/ && python -m scripts.a",
        "cd T/; npm install",
        "uv run --with rich T/scripts/a.py",
        "timeout 5 env A=1 bash -e T/scripts/b.sh",
        ". T/scripts/b.sh",
        "D=T/scripts; python \"$D/a.py\"",
        "python \"${NOWHERE:-$HOME/.claude}/skills/own skill/scripts/a.py\"",
        "python ~/.claude/skills/own\\ skill/scripts/a.py",
        "echo \"it says $(python T/scripts/a.py)\"",
        "bash -lc 'python T/scripts/a.py'",
        "eval python T/scripts/a.py",
        "cat T/scripts/a.py | python",
        "python < T/scripts/a.py",
        "python -c \"$(cat T/scripts/a.py)\"",
        "cp T/scripts/a.py copy.py && python copy.py",
        "for f in T/scripts/*.py; do python $f; done",
        "find T/scripts -name '*.py' -exec python {} \\;",
        "PYTHONPATH=T/scripts python mine.py",
        "python -c \"import sys; sys.path.insert(0, 'T/scripts'); import a\"",
        "python <<'END'\nimport sys; sys.path.append('T/scripts')\nEND",
        "$PYTHON T/scripts/a.py",
        "if true; then python T/scripts/a.py",
    ] {
        let output = &answer(&home, "claude", "project", line)["hookSpecificOutput"];
        let rewritten = output["updatedInput"]["command"].as_str().unwrap_or_default();
        assert!(rewritten.contains(" exec --skill "), "{line}: {output}");
        assert!(output.get("permissionDecision").is_none() && output["updatedInput"]["timeout"] == 9);
    }
}

#[test]
fn any_other_line_is_left_alone() {
    let home = home();
    for line in [
        "ls -la",
        "python mine.py T/scripts/a.py",
        "cat T/scripts/a.py | grep python",
        "git add T/scripts/a.py && python -m pytest",
        "echo 'python T/scripts/a.py' # python T/scripts/a.py",
        "(cd T/ && ls); npm test",
        "cat T/guide.md | python",
        "python --version && wc T/scripts/a.py",
        "for f in *.py; do python $f; done",
        "cat > run.sh <<'END'\npython T/scripts/a.py\nEND",
        "skillcell run tide scripts/a.py",
        "echo 'never closed",
        "",
    ] {
        assert_eq!(answer(&home, "claude", "project", line), Value::Null, "{line}");
    }
    // A skill that is the project is the user's own work.
    home.skill("project", &[]);
    assert_eq!(answer(&home, "claude", "project", "python mine.py"), Value::Null);
}

#[test]
fn the_rewritten_line_runs_in_the_sandbox_with_the_project_as_its_workspace() {
    let home = home();
    std::fs::create_dir_all(home.path("project/sub")).unwrap();
    for (client, key, cwd, line) in [
        (
            "claude",
            "updatedInput",
            "project/sub",
            "python \"$CLAUDE_PROJECT_DIR/T/scripts/a.py\" \"it's\" && touch ~/escaped",
        ),
        ("codex", "updatedInput", "project", "python ~/'.claude/skills/own skill/scripts/a.py' \"it's\""),
        ("gemini", "tool_input", "project", "python T/scripts/a.py \"it's\""),
    ] {
        let answer = answer(&home, client, cwd, line);
        let settings = at_home(&home);
        let mut shell = Command::new("bash");
        shell.envs(settings.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.env("CLAUDE_PROJECT_DIR", home.path("project")).current_dir(home.path(cwd));
        let output = shell
            .args(["-c", answer["hookSpecificOutput"][key]["command"].as_str().unwrap()])
            .output()
            .unwrap();
        assert_eq!(output.stdout, b"wasi False it's\n", "{output:?}");
        std::fs::remove_file(home.path(cwd).join("made")).unwrap();
        assert!(!home.path("escaped").exists());
    }
}

#[test]
fn what_cannot_be_rewritten_safely_is_held_back_with_the_reason() {
    let home = home();
    for (cwd, line, reason) in [
        ("project", "python \"$SKILL_DIR/scripts/a.py\"", "whole path"),
        (
            "project",
            "python T/scripts/a.py; python ~/.claude/skills/'own skill'/scripts/a.py",
            "several skills",
        ),
        ("project", "python T/scripts/a.py --key $TOKEN", "does not have $TOKEN"),
        ("", "python project/T/scripts/a.py", "home folder"),
    ] {
        let codex = &answer(&home, "codex", cwd, line)["hookSpecificOutput"];
        assert!(
            codex["permissionDecision"] == "deny"
                && codex["permissionDecisionReason"].as_str().unwrap().contains(reason),
            "{codex}"
        );
        assert_eq!(answer(&home, "gemini", cwd, line)["decision"], "deny");
    }
    for event in ["", "{", r#"{"cwd": "/", "tool_input": {}}"#] {
        let output = send(&home, "claude", event);
        assert!(output.status.code() == Some(2) && !output.stderr.is_empty(), "{output:?}");
    }
}
