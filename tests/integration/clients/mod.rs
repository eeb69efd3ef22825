//! Setting up clients, and the hook that they call.

mod connect;
mod hook;

use crate::support::{Folder, skillcell};
use std::process::Command;

/// `skillcell`, started in `project` of a home that holds nothing else.
fn at_home(home: &Folder) -> Command {
    std::fs::create_dir_all(home.path("project")).unwrap();
    let mut command = skillcell();
    for moved in
        ["CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "GEMINI_PROJECT_DIR"]
    {
        command.env_remove(moved);
    }
    command.env("HOME", home.root()).current_dir(home.path("project"));
    command
}

#[test]
fn other_clients_folders_are_searched_and_a_fixture_shadows_nothing() {
    let home = Folder::new();
    for folder in
        [".agents/skills/box", ".agents/skills/box/tests/tea", ".claude/skills/tea", ".github/skills/jam"]
    {
        home.skill(&format!("project/{folder}"), &[("where", folder)]);
    }
    home.skill(".codex/skills/oat", &[("where", "home")]);
    for (name, expected) in [("tea", ".claude/skills/tea"), ("jam", ".github/skills/jam"), ("oat", "home")] {
        let shown = at_home(&home).args(["show", name, "where"]).output().unwrap();
        assert_eq!(String::from_utf8(shown.stdout).unwrap().trim(), expected);
    }
}

#[test]
fn a_client_that_starts_in_the_home_folder_does_not_hand_it_over() {
    let home = Folder::new();
    home.write("diary", "private");
    home.write("project/diary", "shared");
    for (folder, expected) in [("..", ""), (".", "shared")] {
        let line = ["exec", "--spare-home", "--workspace", folder, "cat diary"];
        assert_eq!(at_home(&home).args(line).output().unwrap().stdout, expected.as_bytes());
    }
}
