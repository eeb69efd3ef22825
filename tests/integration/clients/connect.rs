use super::at_home;
use crate::support::Folder;
use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

fn connect(home: &Folder, args: &[&str]) -> String {
    let output = at_home(home)
        .arg("connect")
        .args(args)
        .env("PIP_INDEX_URL", "https://u:password@example.org")
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn connecting_keeps_the_rest_can_be_repeated_and_can_be_undone() {
    let commented = "\u{feff}{\r\n  // Mine\r\n  \"key\": \"private\"\r\n}\r\n";
    let hooked = "{\n  \"hooks\": {\n    \"PreToolUse\": [\n      {\"matcher\": \"Bash\", \"hooks\": [{\"command\": \"lint\"}]}\n    ]\n  }\n}\n";
    let toml = "# Mine\r\nkey = \"private\"\r\n\r\n[mcp_servers.other] # too\r\ncommand = \"x\"\r\n";
    for (client, files) in [
        ("claude", &[(".claude.json", commented), (".claude/settings.json", hooked)][..]),
        ("codex", &[(".codex/config.toml", toml), (".codex/hooks.json", hooked)]),
        ("gemini", &[(".gemini/settings.json", commented)]),
        ("cursor", &[("project/.cursor/mcp.json", commented)]),
        ("vscode", &[("project/.vscode/mcp.json", commented)]),
    ] {
        let home = Folder::new();
        let read =
            || Vec::from_iter(files.iter().map(|(path, _)| fs::read_to_string(home.path(path)).unwrap()));
        files.iter().for_each(|(path, text)| drop(home.write(path, text)));
        let before = read();
        assert!(connect(&home, &[client, "--print"]).contains("serve") && read() == before);

        let shown = connect(&home, &[client]);
        let after = read();
        assert!(shown.contains("--workspace") && !shown.contains("private"), "{shown}");
        assert!(
            after.iter().all(|text| text.contains("skillcell") && !text.contains("password")),
            "{after:?}"
        );
        assert_eq!(after[0].contains("PIP_INDEX_URL"), client != "claude");
        assert!(connect(&home, &[client]).starts_with("No change") && read() == after);

        connect(&home, &[client, "--remove"]);
        assert_eq!(read(), before);
    }
}

#[test]
fn new_settings_have_absolute_paths_and_replace_our_old_ones() {
    let home = Folder::new();
    home.skill("project/skills/tide", &[]);
    let policy = home.write("project/policy.toml", "env = ['REGION']");
    connect(&home, &["gemini"]);
    connect(&home, &["gemini", "skills", "--policy", "policy.toml"]);
    let file = home.path(".gemini/settings.json");
    let settings: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    let server = &settings["mcpServers"]["skillcell"];
    assert_eq!(
        server["args"],
        json!(["serve", home.path("project/skills"), "--workspace", ".", "--spare-home", "--policy", policy])
    );
    assert!(server["env"]["REGION"] == "${REGION}" && server.get("trust").is_none());
    let command = format!(
        "{} hook gemini --policy {} || exit 2",
        server["command"].as_str().unwrap(),
        policy.display()
    );
    assert_eq!(
        settings["hooks"]["BeforeTool"],
        json!([{"matcher": "run_shell_command", "hooks": [{"type": "command", "command": command}]}])
    );
    connect(&home, &["gemini", "--remove"]);
    assert!(!file.exists());
}

#[test]
fn a_linked_file_stays_a_link_with_its_permissions() {
    let home = Folder::new();
    let real = home.write("dotfiles/claude.json", "{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, home.path(".claude.json")).unwrap();
    connect(&home, &["claude"]);
    assert!(home.path(".claude.json").is_symlink() && fs::read_to_string(&real).unwrap().contains("serve"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_broken_file_or_a_missing_root_changes_nothing() {
    for (text, root, reason) in [
        ("{\"hooks\": ", ".", "settings.json"),
        ("{\"hooks\": []}", ".", "`hooks`"),
        ("{}", "nowhere", "nowhere"),
    ] {
        let home = Folder::new();
        let file = home.write(".claude/settings.json", text);
        let output = at_home(&home).args(["connect", "claude", root]).output().unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(reason),
            "{output:?}"
        );
        assert!(fs::read_to_string(file).unwrap() == text && !home.path(".claude.json").exists());
    }
}
