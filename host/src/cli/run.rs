//! `skillcell run`.

use super::grants::GrantArgs;
use super::terminal::ScriptOutput;
use super::{notice, print_json};
use crate::error::IoContext;
use crate::report::{DenialKind, Report};
use crate::{Result, Runtime, Workspace};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::signal::unix::{SignalKind, signal};

/// Run a skill's script in the sandbox
///
/// Exits with the script's code; 124 when a limit ended it, 125 when it could not start or crashed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillcell run ./skills/unit-converter scripts/convert.py -- 26.2 mi km
  skillcell run --workspace . pdf scripts/check_fillable_fields.py -- form.pdf
  skillcell run --allow-net api.example.org --secret TOKEN@api.example.org tickets scripts/list.py")]
pub(super) struct Args {
    /// A skill's name, or the path of its folder or archive
    skill: PathBuf,
    /// The script, relative to the skill
    script: PathBuf,
    /// Arguments for the script
    #[arg(last = true, value_name = "ARG")]
    args: Vec<String>,
    /// Look for a skill's name under this root [default: the usual roots]
    #[arg(long = "skills", value_name = "ROOT")]
    roots: Vec<PathBuf>,
    /// Print one report instead of the script's output
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    grants: GrantArgs,
}

pub(super) async fn main(args: Args) -> Result<u8> {
    let policy = args.grants.policy()?;
    let runtime = Runtime::new()?;
    let skill = super::skills::find(&runtime, &args.skill, &args.roots)?;
    let has_own_workspace = policy.settings_for(skill.path()).workspace.is_some();
    let mut script = skill.script(&args.script)?.args(&args.args).policy(policy);
    if !io::stdin().is_terminal() {
        script = script.stdin_from(io::stdin());
    }
    if !args.json {
        let stdout = ScriptOutput::new(io::stdout()).doing("use", "standard output")?;
        script = script.stream_to(stdout, ScriptOutput::new(io::stderr()).doing("use", "standard error")?);
    }
    // Made here, so that it can be named even if the run is interrupted.
    let workspace = (!has_own_workspace && !args.json).then(|| Workspace::new(&runtime));
    if let Some(workspace) = &workspace {
        script = script.workspace(workspace);
    }

    let listen = |kind| signal(kind).doing("listen for", "signals");
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let mut hangup = listen(SignalKind::hangup())?;
    let ended = tokio::select! {
        report = script.run() => Ok(report?),
        _ = hangup.recv() => Err(129),
        _ = interrupt.recv() => Err(130),
        _ = terminate.recv() => Err(143),
    };
    match &ended {
        Ok(report) if args.json => drop(print_json(report)?),
        Ok(report) => explain(report, if has_own_workspace { &[] } else { &args.args }),
        // As it ends, the run's thread keeps a jail's files and removes its scratch folders.
        Err(_) => drop(tokio::time::timeout(Duration::from_secs(5), runtime.idle()).await),
    }
    if let Some(workspace) = workspace {
        workspace.remove_if_empty();
        if workspace.path().exists() {
            notice(&format!("the script's files are kept in {}", workspace.path().display()));
        }
    }
    if ended.is_ok() {
        runtime.interpreters().finish_background_work();
    }
    Ok(ended.map_or_else(|code| code, |report| report.exit_code as u8))
}

/// `args` are those that the script could not have found in a new workspace.
fn explain(report: &Report, args: &[String]) {
    // A script that carries on past a refusal may give half an answer, so only looks go unsaid.
    for denial in report.denied.iter().filter(|denial| !report.success() || denial.kind != DenialKind::Read) {
        let remedy = if denial.hint.starts_with("--") { "allow it with " } else { "" };
        notice(&format!(
            "denied: {} {}; {remedy}{}",
            denial.kind,
            denial.target.replace('\n', "\\n"),
            denial.hint.replace('\n', "\\n")
        ));
    }
    report.notes.iter().for_each(|note| notice(note));
    let is_local = |arg: &&String| Path::new(arg).is_relative() && Path::new(arg).exists();
    if let (false, Some(arg)) = (report.success(), args.iter().find(is_local)) {
        notice(&format!(
            "the script ran in a new, empty folder and could not see {arg}; use --workspace . to run it here"
        ));
    }
}
