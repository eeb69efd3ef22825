//! `skillcell check`.

use super::grants::GrantArgs;
use super::{print, print_json};
use crate::run::{Check, Verdict};
use crate::text::printable;
use crate::{Result, Runtime};
use std::fmt::Write;
use std::path::PathBuf;

/// Say which of a skill's scripts will run, and what they need; runs nothing
///
/// Give the options that you would run them with, to see what is still missing. The exit code is 0
/// whatever the verdicts.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillcell check ./skills/unit-converter
  skillcell check pdf docx --policy policy.toml --json")]
pub(super) struct Args {
    /// A skill's name, or the path of its folder or archive
    #[arg(required = true)]
    skill: Vec<PathBuf>,
    /// Look for a skill's name under this root [default: the usual roots]
    #[arg(long = "skills", value_name = "ROOT")]
    roots: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    grants: GrantArgs,
}

#[derive(serde::Serialize)]
struct Row {
    skill: String,
    script: String,
    #[serde(flatten)]
    check: Check,
}

pub(super) async fn main(args: Args) -> Result<u8> {
    let policy = args.grants.policy()?;
    let runtime = Runtime::new()?;
    let (mut rows, mut text) = (Vec::new(), String::new());
    for skill in &args.skill {
        let skill = super::skills::find(&runtime, skill, &args.roots)?;
        let scripts = skill.scripts()?;
        text += &format!("{}{}\n", skill.name(), if scripts.is_empty() { ": no scripts" } else { "" });
        for script in scripts {
            let check = match skill.script(&script) {
                Ok(found) => found.policy(policy.clone()).check().await?,
                Err(error) => {
                    Check { verdict: Verdict::Fails, problems: vec![error.to_string()], ..Check::default() }
                }
            };
            describe(&mut text, &script, &check);
            rows.push(Row { skill: skill.name().into(), script, check });
        }
    }
    if args.json {
        print_json(&serde_json::json!({ "scripts": rows }))
    } else {
        print(printable(&text).as_bytes())
    }
}

fn describe(text: &mut String, script: &str, check: &Check) {
    let verdict = match check.verdict {
        Verdict::Runs => "runs",
        Verdict::NeedsGrants => "starts, and may need grants",
        Verdict::NeedsNative => "needs --native",
        Verdict::Fails => "will not start",
    };
    let engine = check.engine.map(|engine| format!(" ({engine})")).unwrap_or_default();
    let _ = writeln!(text, "  {}{engine}: {verdict}", script.escape_debug());
    let details = [
        ("packages", &check.packages, ", "),
        ("hosts", &check.hosts, ", "),
        ("programs", &check.programs, ", "),
        ("problems", &check.problems, "; "),
        ("options", &check.options, " "),
    ];
    for (label, items, separator) in details.into_iter().filter(|(_, items, _)| !items.is_empty()) {
        let _ = writeln!(text, "    {label}: {}", items.join(separator).replace('\n', " "));
    }
}
