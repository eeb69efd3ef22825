//! The command lines that a skill's instructions tell a model to run.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::pattern;
use super::texts::{Role, Text};
use crate::Result;
use crate::catalog::Skill;

const MAX_COMMANDS: usize = 200;
const SHELLS: [&str; 5] = ["bash", "sh", "shell", "zsh", "console"];
/// These set a machine up, which no grant makes possible.
const ADMINISTRATIVE: [&str; 12] =
    ["apk", "apt", "apt-get", "brew", "choco", "dnf", "pacman", "snap", "sudo", "systemctl", "winget", "yum"];

pub(super) struct Command {
    /// Where it is in SKILL.md.
    pub place: Range<usize>,
    pub hosts: Vec<String>,
    pub programs: Vec<String>,
}

/// The shell's own parser reads each one.
pub(super) async fn check(skill: &Skill, texts: &[Text]) -> Result<Vec<Command>> {
    let Some(instructions) = texts.iter().find(|text| text.role == Role::Instructions) else {
        return Ok(Vec::new());
    };
    let mut commands = Vec::new();
    for (place, line) in find(&instructions.content) {
        let mut check = skill.command(line)?.check().await?;
        let is_a_program = |name: &String| {
            pattern!(r"^[a-z][a-z0-9+-]*$").is_match(name) && !ADMINISTRATIVE.contains(&name.as_str())
        };
        check.programs.retain(is_a_program);
        commands.push(Command { place, hosts: check.hosts, programs: check.programs });
    }
    Ok(commands)
}

fn find(markdown: &str) -> Vec<(Range<usize>, String)> {
    let command = |(event, place): (Event<'_>, Range<usize>)| match event {
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) if SHELLS.contains(&&*language) => {
            let line = as_typed(&markdown[place.clone()]);
            Some((place, line))
        }
        // Other spans are as often a file's name or a piece of prose.
        Event::Code(span) if pattern!(r"^(git|gh|curl) ").is_match(&span) => Some((place, as_typed(&span))),
        _ => None,
    };
    Parser::new(markdown).into_offset_iter().filter_map(command).take(MAX_COMMANDS).collect()
}

/// Without fences, prompts and the output that follows a prompt, and with a word for each `<placeholder>`.
fn as_typed(block: &str) -> String {
    let lines = block
        .lines()
        .map(str::trim_start)
        .filter(|line| !line.starts_with("```") && !line.starts_with("~~~"));
    let prompted: Vec<_> = lines.clone().filter_map(|line| line.strip_prefix("$ ")).collect();
    let typed = if prompted.is_empty() { lines.collect() } else { prompted };
    pattern!(r"<[A-Za-z][^<>\n]*>").replace_all(&typed.join("\n"), "X").into_owned()
}
