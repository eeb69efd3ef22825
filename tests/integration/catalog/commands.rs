//! `list`, `validate`, `prompt`, `search` and `show`.

use serde_json::{Value, json};

use super::{TIDES, skill, zipped};
use crate::support::{Folder, repository, skillcell};

/// The exit code, standard output and standard error of a command that is run in `folder`.
fn run(folder: &Folder, args: &[&str]) -> (i32, String, String) {
    let output =
        skillcell().args(args).current_dir(folder.root()).env("HOME", folder.path("home")).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn json(folder: &Folder, args: &[&str]) -> Value {
    serde_json::from_str(&run(folder, args).1).unwrap()
}

#[test]
fn the_default_roots_override_each_other_in_order() {
    let folder = Folder::new();
    for root in
        ["home/.skillz", "home/.claude/skills", "home/.agents/skills", ".claude/skills", ".agents/skills"]
    {
        let path = folder.skill(&format!("{root}/tides"), &[]);
        assert_eq!(json(&folder, &["list", "--json"])["skills"][0]["path"], path.to_str().unwrap());
    }
    assert_eq!(run(&folder, &["list", "--strict"]).0, 0);
    assert_eq!(json(&folder, &["list", "--json", "~/.skillz"])["diagnostics"], json!([]));
}

#[test]
fn list_reports_problems_and_fails_only_when_strict() {
    let folder = Folder::new();
    let home = folder.skill("tides", &[("scripts/a.py", "")]);
    folder.write("tides/SKILL.md", skill("tides", "When: \x1b[2Jsailing", "allowed-tools: Read\n"));
    let listing = json(&folder, &["list", ".", "--json"]);
    let expected = json!([{
        "name": "tides", "description": "When: \x1b[2Jsailing", "path": home, "allowed_tools": ["Read"], "scripts": ["scripts/a.py"], "hidden": false,
        "frontmatter": {"name": "tides", "description": "When: \x1b[2Jsailing", "allowed-tools": "Read"},
    }]);
    assert_eq!(listing["skills"], expected);
    let problem = &listing["diagnostics"][0];
    assert_eq!(
        json!([problem["path"], problem["severity"], problem["rule"], problem["line"]]),
        json!([home.join("SKILL.md"), "warning", "invalid-yaml", 3])
    );

    let (code, stdout, stderr) = run(&folder, &["list", "."]);
    assert!(code == 0 && stdout.starts_with("tides  When:") && !stdout.contains('\x1b'), "{stdout}");
    assert!(stderr.contains("SKILL.md:3:") && stderr.contains("[invalid-yaml]"), "{stderr}");
    assert_eq!(run(&folder, &["list", ".", "--strict"]).0, 1);
    assert!(run(&folder, &["list", "missing"]).2.contains("cannot look for skills in"));
}

#[test]
fn validate_prints_what_the_manual_shows() {
    let folder = Folder::new();
    folder.write("tides/SKILL.md", skill("Tides", TIDES, ""));
    let (code, stdout, _) = run(&folder, &["validate", "tides"]);
    assert_eq!(code, 1);
    let manual = std::fs::read_to_string(repository("docs/skills.md")).unwrap();
    assert!(manual.contains(&format!("$ skillcell validate tides\n{}\n```", stdout.trim_end())), "{stdout}");
    assert_eq!(json(&folder, &["validate", "tides/SKILL.md", "--json"])["valid"], false);
}

#[test]
fn validate_takes_one_skill_or_a_folder_of_them() {
    let folder = Folder::new();
    folder.skill("all/tides", &[("fixtures/broken/SKILL.md", "")]);
    folder.write("empty/README.md", "");
    let codes = ["all/tides", "all", "empty", "missing", repository("skills").to_str().unwrap()]
        .map(|path| run(&folder, &["validate", path]).0);
    assert_eq!(codes, [0, 1, 1, 1, 0]);
}

#[test]
fn show_takes_a_name_a_folder_or_an_archive() {
    let folder = Folder::new();
    folder.skill("root/tides", &[("ports.csv", "Dover\r\n")]);
    folder.write("root/broken/SKILL.md", "---\nname: broken\n---\n");
    folder.write("waves.zip", zipped(&[("SKILL.md", skill("waves", TIDES, "").as_bytes())]));
    assert_eq!(run(&folder, &["show", "tides", "ports.csv", "--skills", "root"]).1, "Dover\r\n");
    assert!(run(&folder, &["show", "root/tides"]).1.starts_with("Do the thing."));
    assert!(run(&folder, &["show", "waves.zip"]).1.starts_with("# Tides"));
    assert!(run(&folder, &["show", "tide", "--skills", "root"]).2.contains("did you mean `tides`?"));
    assert!(run(&folder, &["show", "broken", "--skills", "root"]).2.contains("[missing-description]"));
}

#[test]
fn the_example_skills_can_be_listed_searched_and_run() {
    let (folder, skills) = (Folder::new(), repository("skills"));
    let skills = skills.to_str().unwrap();
    assert!(run(&folder, &["prompt", skills, "--format", "list"]).1.contains("\n- haiku-poet: Writes"));
    let (_, prompt, notices) = run(&folder, &["prompt", skills, "--budget", "400"]);
    assert!(
        prompt.len() <= 400 && notices.contains("left out: 2 (release-notes, unit-converter)"),
        "{notices}"
    );
    assert_eq!(
        json(&folder, &["search", "write a changelog", "--skills", skills, "--json"])["skills"][0]["name"],
        "release-notes"
    );
    let convert = |args: &[&str]| {
        run(
            &folder,
            &[&["run", "--skills", skills, "unit-converter", "scripts/convert.py", "--"], args].concat(),
        )
    };
    assert_eq!(convert(&["26.2", "mi", "km"]).1, "26.2 mi = 42.1648 km\n");
    assert_eq!(convert(&["212", "Fahrenheit", "C"]).1, "212 F = 100 C\n");
    assert_eq!(convert(&["1", "kg", "m"]).0, 1);
}
