//! `run_command` and `edit_file`, and the size of replies.

use std::fs;

use serde_json::{Value, json};

use super::{Client, PNG, python, stdout, text, tides};
use crate::support::Folder;

const MAX_REPLY: usize = 30_000;

impl Client {
    /// The text of a command that must succeed.
    #[track_caller]
    fn command(&mut self, command: &str) -> String {
        let result = self.call("run_command", json!({"name": "tides", "command": command}));
        assert!(
            result["isError"] == false && result.get("structuredContent").is_none(),
            "{command}: {result}"
        );
        text(&result).into()
    }
}

fn in_workspace(skills: &Folder) -> (Client, Folder) {
    let work = Folder::new();
    (Client::start(skills, &["--workspace", work.root().to_str().unwrap()]), work)
}

fn size(result: &Value) -> usize {
    result["content"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|part| part["text"].as_str())
        .map(|text| text.chars().count())
        .sum()
}

#[test]
fn a_skills_commands_run_as_written_and_leave_nothing_behind() {
    let skills = tides(&[
        ("scripts/__init__.py", "UNIT = 'm'"),
        ("scripts/table.py", "HIGH = 4"),
        ("scripts/high.py", "from . import UNIT\nfrom .table import HIGH\nprint(HIGH, UNIT, __name__)"),
        ("scripts/deep/low.py", "def low():\n    from ..table import HIGH\n    return -HIGH\nprint(low())"),
        (
            "scripts/either.py",
            "try:\n    from .table import HIGH\nexcept ImportError:\n    from table import HIGH\nprint(HIGH, __package__)",
        ),
        ("scripts/whole.py", "from scripts.table import HIGH\nprint(HIGH * 2)"),
        ("scripts/port.sh", "echo \"port $1\""),
    ]);
    let (mut client, work) = in_workspace(&skills);
    for (command, expected) in [
        ("python scripts/high.py", "4 m __main__\n"),
        ("python3 -u ./scripts/deep/low.py", "-4\n"),
        ("uv run scripts/either.py", "4 None\n"),
        ("python -m scripts.whole", "8\n"),
        ("bash scripts/port.sh a; ./scripts/port.sh b; source scripts/port.sh c", "port a\nport b\nport c\n"),
        ("python3 - <<'END'\nfrom scripts.table import HIGH\nprint(HIGH)\nEND", "4\n"),
        ("echo out; echo error >&2; echo again", "out\nerror\nagain\n"),
        ("true", "Done, with no output."),
    ] {
        assert_eq!(client.command(command), expected, "{command}");
    }
    assert_eq!(fs::read_dir(work.root()).unwrap().count(), 0);
    // The working folder's own file comes first.
    assert_eq!(
        client.command("mkdir scripts; echo 'print(1)' > scripts/high.py; python scripts/high.py"),
        "1\n\ncreated: scripts/high.py\n"
    );
    assert_eq!(
        client.command("touch scripts/__init__.py; python -m scripts.whole; rm -r scripts"),
        "8\n\ndeleted: scripts/high.py\n"
    );

    let failed = client.refusal("run_command", json!({"command": "cat; cat /srv/x", "stdin": "given\n"}));
    let expected = "given\ncat: /srv/x: No such file or directory\n\nexit code 1\ndenied: read /srv/x; the user can allow it with --allow-read /srv/x\n";
    assert_eq!(failed, expected);
    assert!(text(&client.call("load_skill", json!({"name": "tides"}))).contains("run_command"));
}

#[test]
fn a_path_in_the_skill_that_a_command_missed_is_pointed_out() {
    let skills = tides(&[("assets/page.html", "<p>")]);
    let (mut client, _work) = in_workspace(&skills);
    let failed = client.refusal("run_command", json!({"name": "tides", "command": "cp assets/page.html ."}));
    assert!(failed.contains("$SKILL_DIR/assets/page.html"), "{failed}");
    assert!(client.command("cp $SKILL_DIR/assets/page.html .").contains("created: page.html"));
}

#[test]
fn tmp_lasts_for_one_session_and_its_files_can_be_sent_back() {
    let skills = tides(&[("count.py", "print(open('/tmp/n').read())")]);
    let (mut client, _work) = in_workspace(&skills);
    client.command(r"echo 41 > /tmp/n; printf '\x89PNG\r\n\x1a\n' > /tmp/chart.png");
    client.call("edit_file", json!({"path": "/tmp/n", "old": "41", "new": "42"}));
    assert_eq!(
        stdout(&client.call("run_skill_script", json!({"name": "tides", "script": "count.py"}))),
        "42\n\n"
    );
    assert_eq!(text(&client.call("load_skill", json!({"name": "tides", "file": "/tmp/n"}))), "42\n");
    let sent = client.call("run_command", json!({"command": "true", "outputs": ["/tmp/chart.png"]}));
    assert_eq!(sent["content"][2]["data"], base64::Engine::encode(&base64::prelude::BASE64_STANDARD, PNG));
    in_workspace(&skills).0.refusal("run_command", json!({"command": "cat /tmp/n"}));
}

#[test]
fn an_edit_changes_one_place_or_nothing() {
    let skills = tides(&[]);
    let (mut client, work) = in_workspace(&skills);
    let file = work.write("notes.txt", "\u{feff}ebb\r\nflow\r\nebb\r\naaa\r\n");
    fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o750)).unwrap();
    let edit = |old: &str, new: &str| json!({"path": "notes.txt", "old": old, "new": new});
    for (old, expected) in [
        ("ebb", "at lines 1, 3"),
        ("aa", "more than once"),
        ("slack", "not in the file"),
        ("ebb\n  flow", "spaces or line breaks"),
        ("", "is empty"),
    ] {
        let refusal = client.refusal("edit_file", edit(old, "x"));
        assert!(refusal.contains(expected), "{refusal}");
    }
    assert_eq!(
        text(&client.call("edit_file", edit("flow\nebb", "high\nlow"))),
        "Edited notes.txt at line 2."
    );
    assert_eq!(fs::read_to_string(&file).unwrap(), "\u{feff}ebb\r\nhigh\r\nlow\r\naaa\r\n");
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o750);
    assert_eq!(text(&client.call("edit_file", json!({"path": "a/b.txt", "new": "b"}))), "Created a/b.txt.");

    std::os::unix::fs::symlink("/srv/outside", work.path("link")).unwrap();
    for path in
        [".git/config", "AGENTS.md", "link", "../escaped", skills.path("tides/SKILL.md").to_str().unwrap()]
    {
        assert!(
            client
                .refusal("edit_file", json!({"path": path, "new": "x", "name": "tides"}))
                .contains("the user can allow it with --allow-write"),
            "{path}"
        );
    }
    assert!(work.path("link").is_symlink());

    assert!(client.refusal("edit_file", json!({"path": "~/.tides", "new": "x"})).contains("`name`"));
    client.call("edit_file", json!({"path": "~/.config/tides/port", "new": "Brest", "name": "tides"}));
    assert_eq!(client.command("cat ~/.config/tides/port"), "Brest");
}

#[test]
fn an_edit_past_the_disk_limit_leaves_the_old_file() {
    let (skills, work) = (tides(&[]), Folder::new());
    let file = work.write("data", "old");
    let mut client =
        Client::start(&skills, &["--workspace", work.root().to_str().unwrap(), "--max-disk", "8K"]);
    client.refusal("edit_file", json!({"path": "data", "old": "old", "new": "x".repeat(10_000)}));
    assert_eq!(
        (fs::read_to_string(file).unwrap(), fs::read_dir(work.root()).unwrap().count()),
        ("old".into(), 1)
    );
}

#[test]
fn a_sent_file_that_replaces_the_users_is_reported() {
    let skills = tides(&[]);
    let (mut client, work) = in_workspace(&skills);
    work.write("sent.py", "# the user's");
    let files = |client: &mut Client| {
        client.call("run_skill_script", python("pass"))["structuredContent"]["files"].clone()
    };
    assert_eq!(files(&mut client), json!([{"path": "sent.py", "change": "modified", "size": 4}]));
    assert_eq!(files(&mut client), json!([]));
}

#[test]
fn a_long_output_keeps_its_ends_and_can_be_read_in_pages() {
    let skills = tides(&[]);
    let (mut client, _work) = in_workspace(&skills);
    let line =
        "seq 400000; for i in $(seq 500); do : > file$i; cat /srv/$i 2>/dev/null; done; echo last; exit 3";
    let result = client.call("run_command", json!({"name": "tides", "command": line}));
    let reply = text(&result);
    assert!(size(&result) <= MAX_REPLY && reply.starts_with("1\n2\n"), "{}", size(&result));
    assert!(
        reply.contains("400000\nlast\n\nexit code 3\ndenied: read /srv/1;")
            && reply.contains("more changed files")
    );
    let saved = reply.split_once("saved in ").unwrap().1.split(']').next().unwrap();
    let page =
        client.call("load_skill", json!({"name": "tides", "file": saved, "offset": 299_999, "limit": 2}));
    assert_eq!(
        text(&page),
        "300000\n300001\n[100000 more lines of 400001; call load_skill with offset 300001 to go on]"
    );

    // Past the operator's limit too, the end is what the script wrote last.
    let mut limited = Client::start(&skills, &["--max-output", "100K"]);
    assert!(limited.command("seq 400000").contains("\n400000\n\noutput was cut at 100 KiB"));

    let report = client.call(
        "run_skill_script",
        python("import sys\nfor out in sys.stdout, sys.stderr: print('\\x01\"' * 900_000, 'end', file=out)"),
    );
    assert!(
        size(&report) <= MAX_REPLY && stdout(&report).as_str().unwrap().ends_with(" end\n"),
        "{}",
        size(&report)
    );
}

#[test]
fn pages_add_up_to_the_whole_file_even_without_line_breaks() {
    let long = "é".repeat(70_000);
    let skills = tides(&[("data/long.json", &long), ("data/deep/a.txt", "")]);
    let (mut client, work) = in_workspace(&skills);
    let (mut whole, mut offset) = (String::new(), Some(0));
    while let Some(from) = offset {
        let result =
            client.call("load_skill", json!({"name": "tides", "file": "data/long.json", "offset": from}));
        assert!(size(&result) <= MAX_REPLY);
        let (page, rest) = text(&result).split_once("\n[").unwrap_or((text(&result), ""));
        whole += page;
        offset = rest
            .split_once("offset ")
            .map(|(_, rest)| rest.split(' ').next().unwrap().parse::<usize>().unwrap());
    }
    assert!(whole == long);
    work.write("out/a/b", "");
    for (folder, listing) in [("data", "data/deep/a.txt\ndata/long.json\n"), ("out/", "a/\n")] {
        assert_eq!(text(&client.call("load_skill", json!({"name": "tides", "file": folder}))), listing);
    }
}

#[test]
fn a_stray_byte_leaves_the_rest_readable() {
    let skills = tides(&[("scripts/latin.sh", r"printf 'caf\xe9 au lait\n'")]);
    let (mut client, _work) = in_workspace(&skills);
    assert!(client.command("bash scripts/latin.sh").starts_with("caf\u{fffd} au lait\n"));
    let report = client.call("run_skill_script", json!({"name": "tides", "script": "scripts/latin.sh"}));
    assert_eq!(stdout(&report), "caf\u{fffd} au lait\n");
    assert!(
        client
            .command("head -c 5000 /dev/urandom")
            .starts_with("the output is 5000 bytes that are not text; it is saved in /tmp/")
    );
}

#[test]
fn a_loaded_skill_names_the_files_that_matter() {
    let schemas: Vec<_> =
        (0..39).map(|number| format!("office/schemas/{}/part{number}.xsd", number % 3)).collect();
    let mut files: Vec<_> = schemas.iter().map(|path| (path.as_str(), "")).collect();
    files.extend([("office/guide.md", ""), ("assets/logo.png", ""), ("zones.csv", "")]);
    let loaded = Client::start(&tides(&files), &[]).call("load_skill", json!({"name": "tides"}));
    let expected = "Files:\n- zones.csv\n- assets/logo.png\n- office/guide.md\n- office/schemas/ (39 files that are not named here)\n";
    assert!(text(&loaded).contains(expected), "{}", text(&loaded));
}

#[test]
fn a_list_that_is_sent_as_a_string_is_understood_in_every_layout() {
    let skills = tides(&[("scripts/show.py", "import sys; print(sys.argv[1:])")]);
    let list = r#"["a b", 2]"#;
    for (layout, tool, arguments) in [
        ("compact", "run_skill_script", json!({"name": "tides", "script": "scripts/show.py", "args": list})),
        ("per-script", "tides__show", json!({"args": list})),
        (
            "per-skill",
            "tides",
            json!({"task": "x", "script": "scripts/show.py", "script_payload": json!({"args": list}).to_string()}),
        ),
    ] {
        let result = Client::start(&skills, &["--tools", layout]).call(tool, arguments);
        assert!(text(&result).contains("['a b', '2']"), "{layout}: {result}");
    }
}
