//! The manual's samples do what it says.

use crate::support::{Folder, repository, skillcell};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let files = ["", "docs"].into_iter().flat_map(|folder| fs::read_dir(repository(folder)).unwrap());
    let pages =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

/// Each fenced block's language and text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// A line of three dots stands for any lines.
fn matches(expected: &str, actual: &str) -> bool {
    match expected.split_once("...\n") {
        Some((start, end)) => actual.starts_with(start) && actual.trim_end().ends_with(end.trim_end()),
        None => expected.trim_end() == actual.trim_end(),
    }
}

#[test]
fn console_sessions_print_what_they_show() {
    let bin = Path::new(env!("CARGO_BIN_EXE_skillcell")).parent().unwrap();
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    let mut commands = 0;
    for (name, page) in pages().filter(|(name, _)| !name.ends_with("skills.md")) {
        let folder = Folder::new();
        std::os::unix::fs::symlink(repository("skills"), folder.path("skills")).unwrap();
        for (language, text) in blocks(&page) {
            if let ("toml", Some(file)) =
                (language, text.lines().next().and_then(|line| line.strip_prefix("# ")))
            {
                folder.write(file, text);
            }
            for step in format!("\n{text}\n").split("\n$ ").skip(1).filter(|_| language == "console") {
                let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
                let mut bash = Command::new("bash");
                bash.envs(skillcell().get_envs().filter_map(|(name, value)| Some((name, value?))))
                    .env("PATH", &path);
                let output = bash
                    .args(["-c", &format!("exec 2>&1; {command}")])
                    .current_dir(folder.root())
                    .output()
                    .unwrap();
                let output = String::from_utf8(output.stdout).unwrap();
                let is_progress = |line: &&str| {
                    line.starts_with("skillcell: preparing") || line.starts_with("skillcell: compiling")
                };
                let actual: String = output.split_inclusive('\n').filter(|line| !is_progress(line)).collect();
                assert!(matches(expected, &actual), "{}: {command}\n{actual}", name.display());
                commands += 1;
            }
        }
    }
    assert!(commands > 5);
}

#[test]
fn rust_samples_are_taken_from_the_examples() {
    let examples = fs::read_dir(repository("host/examples"))
        .unwrap()
        .filter_map(|file| fs::read_to_string(file.unwrap().path()).ok());
    let code: String = examples.collect::<String>().split_whitespace().collect();
    for (name, page) in pages() {
        for (_, sample) in blocks(&page).filter(|(language, _)| *language == "rust") {
            assert!(
                code.contains(&sample.split_whitespace().collect::<String>()),
                "{}:\n{sample}",
                name.display()
            );
        }
    }
}

#[test]
fn relative_links_lead_somewhere() {
    for (name, page) in pages() {
        let targets = page.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(name.parent().unwrap().join(target).exists(), "{}: {target}", name.display());
        }
    }
}
