//! `skillcell hook`: moves a client's shell command into the sandbox if it runs a skill's code.

mod line;
mod skills;

use super::project::holds_home;
use super::{Installation, print_json};
use crate::error::IoContext;
use crate::policy::real_path;
use crate::text::shell_word;
use crate::{Error, Policy, Result};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::io::Read;
use std::path::{Path, PathBuf};

const MAX_EVENT: u64 = 16 << 20;
/// The sandbox has its own value for each.
const PROVIDED: [&str; 9] = ["HOME", "PATH", "PWD", "OLDPWD", "TMPDIR", "TZ", "LANG", "SHELL", "_"];
/// Signs that a line which cannot be followed is about a skill.
const SKILL_WORDS: [&str; 4] = ["skills/", "SKILL_", "_SKILL", "PLUGIN_ROOT"];

/// Answer a client's event before a shell command, so that skills' scripts run in the sandbox
///
/// `skillcell connect` sets it up. Any failure exits with 2, which makes the client hold the command back.
#[derive(clap::Args)]
pub(super) struct Args {
    client: Client,
    /// The policy file for the scripts
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Client {
    Claude,
    Codex,
    Gemini,
}

#[derive(Deserialize)]
struct Event {
    cwd: PathBuf,
    tool_input: Map<String, Value>,
}

enum Verdict {
    Leave,
    Rewrite(String),
    HoldBack(String),
}

pub(super) fn main(args: Args, installation: &Installation) -> Result<u8> {
    let event =
        serde_json::from_reader(std::io::stdin().lock().take(MAX_EVENT)).map_err(std::io::Error::from);
    let Event { cwd, mut tool_input } = event.doing("read the client's event from", "standard input")?;
    let field = |name: &str| tool_input.get(name).and_then(Value::as_str);
    let command = field("command").ok_or_else(|| {
        Error::unsupported("the event has no command; use the hook for the shell tool only")
    })?;
    let variable = match args.client {
        Client::Claude => std::env::var_os("CLAUDE_PROJECT_DIR"),
        Client::Gemini => std::env::var_os("GEMINI_PROJECT_DIR"),
        Client::Codex => None,
    };
    let project = real_path(variable.as_ref().map_or(&cwd, Path::new));
    let cwd = real_path(&cwd.join(field("dir_path").or(field("workdir")).unwrap_or_default()));

    let answer = match (judge(command, &cwd, &project, &args, installation)?, args.client) {
        (Verdict::Leave, _) => return Ok(0),
        (Verdict::HoldBack(reason), Client::Gemini) => json!({"decision": "deny", "reason": reason}),
        (Verdict::HoldBack(reason), _) => json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason,
        }}),
        (Verdict::Rewrite(command), client) => {
            tool_input.insert("command".into(), command.into());
            json!({"hookSpecificOutput": match client {
                // No decision, so that the user's own permission rules still apply.
                Client::Claude => json!({"hookEventName": "PreToolUse", "updatedInput": tool_input}),
                // Codex ignores a rewrite without one. None of the line is left outside the sandbox.
                Client::Codex => json!({"hookEventName": "PreToolUse", "updatedInput": tool_input, "permissionDecision": "allow"}),
                Client::Gemini => json!({"tool_input": tool_input}),
            }})
        }
    };
    print_json(&answer)
}

fn judge(
    command: &str,
    cwd: &Path,
    project: &Path,
    args: &Args,
    installation: &Installation,
) -> Result<Verdict> {
    let hold_back =
        |reason: &str| Ok(Verdict::HoldBack(format!("skillcell held this command back: {reason}")));
    let found = skills::find(command, &cwd.to_string_lossy(), project);
    let skill = match Vec::from_iter(&found.skills)[..] {
        [] if found.is_uncertain && SKILL_WORDS.iter().any(|word| command.contains(word)) => {
            return hold_back(
                "it may run a skill's script, but does not say plainly which. Write out the script's whole path.",
            );
        }
        [] => return Ok(Verdict::Leave),
        [skill] => skill,
        _ => {
            return hold_back(
                "it runs scripts of several skills. Give each skill's as a command of its own.",
            );
        }
    };
    if holds_home(project) {
        return hold_back(
            "its script would get the user's whole home folder. Ask the user to start in a project's folder.",
        );
    }

    let text = |path: &Path| path.to_string_lossy().into_owned();
    let mut words = vec![installation.program()?, "exec".into(), "--skill".into(), text(skill)];
    if !project.starts_with(skill) {
        words.extend(["--workspace".into(), text(project)]);
    }
    let policy = args.policy.as_ref().map(Policy::from_file).transpose()?.unwrap_or_default();
    words.extend(args.policy.iter().flat_map(|file| ["--policy".into(), text(&real_path(file))]));

    // Left unset, a variable would silently change what the line means.
    let granted = policy.settings_for(skill).variables().collect::<Vec<_>>();
    for name in
        found.inherited.iter().filter(|name| !PROVIDED.contains(&name.as_str()) && !granted.contains(name))
    {
        let value = PathBuf::from(std::env::var_os(name).unwrap_or_default());
        let real = real_path(&value);
        if !value.is_absolute()
            || !(skill.starts_with(&real) || real.starts_with(skill) || real.starts_with(project))
        {
            return hold_back(&format!(
                "it runs a skill's script in a sandbox, which does not have ${name}. Leave that out, or ask the user to add it to `env` or `secret` in skillcell's policy file."
            ));
        }
        words.extend(["--env".into(), name.clone()]);
    }

    let is_in_place = cwd == project && !project.starts_with(skill);
    let entering =
        if is_in_place { String::new() } else { format!("cd {} || exit\n", shell_word(&text(cwd))) };
    words.extend(["--".into(), entering + command]);
    Ok(Verdict::Rewrite(words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")))
}
