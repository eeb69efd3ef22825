//! `skillcell run` and `skillcell exec`.

use super::grants::GrantArgs;
use super::terminal::ScriptOutput;
use super::{notice, print_json};
use crate::error::IoContext;
use crate::report::{Denial, DenialKind, Report};
use crate::{Audience, Policy, Result, Runtime, Script, Skill, Workspace};
use std::io;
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
    #[command(flatten)]
    options: Options,
}

/// Run a bash command line in the sandbox
///
/// Exits with the line's code; 124 when a limit ended it, 125 when it could not start or crashed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillcell exec --skill ./skills/unit-converter 'python scripts/convert.py 26.2 mi km'
  skillcell exec --workspace . 'grep -c TODO *.md'")]
pub(super) struct ExecArgs {
    /// The command line, as one argument
    command: String,
    /// The skill whose scripts, packages and home it gets: a name, or the path of a folder or archive
    #[arg(long)]
    skill: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    /// Look for a skill's name under this root [default: the usual roots]
    #[arg(long = "skills", value_name = "ROOT")]
    roots: Vec<PathBuf>,
    /// Print one report instead of the output
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    grants: GrantArgs,
}

pub(super) async fn main(args: Args) -> Result<u8> {
    let (policy, runtime) = (args.options.grants.policy()?, Runtime::new()?);
    let skill = super::skills::find(&runtime, &args.skill, &args.options.roots)?;
    let script = skill.script(&args.script)?.args(&args.args);
    start(&runtime, script, policy, skill.path(), args.options.json, &args.args).await
}

pub(super) async fn exec(args: ExecArgs) -> Result<u8> {
    let (policy, runtime) = (args.options.grants.policy()?, Runtime::new()?);
    let skill =
        args.skill.map(|skill| super::skills::find(&runtime, &skill, &args.options.roots)).transpose()?;
    let script = skill
        .as_ref()
        .map_or_else(|| Ok(runtime.command(&args.command)), |skill| skill.command(&args.command))?;
    let words = shlex::split(&args.command).unwrap_or_default();
    start(
        &runtime,
        script,
        policy,
        skill.as_ref().map_or("".as_ref(), Skill::path),
        args.options.json,
        &words,
    )
    .await
}

/// `words` are what the user typed for the script, which may name files.
async fn start(
    runtime: &Runtime,
    script: Script,
    policy: Policy,
    skill: &Path,
    json: bool,
    words: &[String],
) -> Result<u8> {
    let has_own_workspace = policy.settings_for(skill).workspace.is_some();
    let mut script = script.policy(policy).stdin_inherited();
    if !json {
        let stdout = ScriptOutput::new(io::stdout()).doing("use", "standard output")?;
        script = script.stream_to(stdout, ScriptOutput::new(io::stderr()).doing("use", "standard error")?);
    }
    // Made here, so that it can be named even if the run is interrupted.
    let workspace = (!has_own_workspace && !json).then(|| Workspace::new(runtime).for_one_run());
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
        Ok(report) if json => drop(print_json(report)?),
        Ok(report) => explain(report, if has_own_workspace { &[] } else { words }),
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
        runtime.engines().finish_background_work();
    }
    Ok(ended.map_or_else(|code| code, |report| report.exit_code as u8))
}

/// `args` are those that the script could not have found in a new workspace.
fn explain(report: &Report, args: &[String]) {
    // A script that carries on past a refusal may give half an answer, so only looks go unsaid.
    let is_a_look = |denial: &&Denial| denial.kind == DenialKind::Read && denial.reason.is_none();
    for denial in report.denied.iter().filter(|denial| !report.success() || !is_a_look(denial)) {
        notice(&denial.worded_for(Audience::Command));
    }
    report.notes.iter().for_each(|note| notice(note));
    let is_local = |arg: &&String| Path::new(arg).is_relative() && Path::new(arg).exists();
    if let (false, Some(arg)) = (report.success(), args.iter().find(is_local)) {
        notice(&format!(
            "the script ran in a new, empty folder and could not see {arg}; use --workspace . to run it here"
        ));
    }
}
