//! The steps of a run, on the run's own thread.

use super::entry::Entry;
use super::grants::{self, Scratch};
use super::native;
use super::needs::Needs;
use super::packages::Provision;
use super::queue::Turn;
use super::{Script, Workspace};
use crate::error::{Error, Result};
use crate::policy::Limits;
use crate::report::{Engine, Outcome, Report};
use crate::sandbox::{
    Budget, Command, Denials, Files, Network, Output, Program, Session, Stdio, Stop, block_on,
};
use std::sync::Arc;
use tokio::sync::oneshot;

/// Sends the report to `reply`, and gives the run up as soon as nobody is waiting for it.
pub(super) fn execute(script: Script, turn: Turn, mut reply: oneshot::Sender<Result<Report>>) {
    let mut run = match Run::prepare(script) {
        Ok(run) => run,
        Err(error) => {
            drop(turn);
            return drop(reply.send(Err(error)));
        }
    };
    let session = run.session.clone();
    let running = session.run_to_deadline(run.entry.program.clone(), run.command.clone());
    let ended = block_on(async {
        tokio::select! {
            biased;
            () = reply.closed() => None,
            ended = running => Some(ended),
        }
    });
    let Some(report) = ended.transpose().map(|ended| run.report(ended?)) else {
        return drop((run, turn));
    };
    drop((run.scratch, turn));
    drop(reply.send(report));

    drop(run.session.spent.lock().unwrap().take());
}

struct Run {
    entry: Entry,
    command: Command,
    session: Arc<Session>,
    provision: Provision,
    workspace: Workspace,
    has_new_workspace: bool,
    scratch: Scratch,
}

impl Run {
    fn prepare(script: Script) -> Result<Self> {
        let runtime = &script.runtime;
        let settings = script.policy.settings_for(&script.skill.origin);
        let mut limits = settings.limits();
        limits.timeout = limits.timeout.min(script.timeout.unwrap_or(limits.timeout));
        let given = match &script.workspace {
            Some(workspace) => Some(workspace.clone()),
            None => Workspace::named_by(runtime, &settings)?,
        };
        let has_new_workspace = given.is_none();
        let workspace = given.unwrap_or_else(|| Workspace::new(runtime));
        let cwd = workspace.locate(&script.cwd)?;
        let denials = Arc::<Denials>::default();
        let network = Network::new(&settings, denials.clone())?;
        let scratch = Scratch::new();
        let env = grants::environment(&script, &settings, &scratch, &cwd, &network)?;
        let mut mounts = grants::mounts(&script, &settings, &workspace, &scratch)?;

        let (mut entry, needs) = Needs::of(&script, &settings)?;
        let mut toolbox = native::allowed_programs(&script, &settings)?;
        let provision = match settings.native {
            Some(true) => native::leave_webassembly(&script, &settings, &needs, &mut entry, &mut toolbox)?,
            _ => Provision::for_run(&script, &settings, &needs)?,
        };
        let interpreters = runtime.interpreters().clone();
        if let Program::Engine(language) = entry.program {
            // Now, so that a failure is the host's error and not the script's crash.
            interpreters.get(language)?;
        }
        interpreters.mount_python(&mut mounts, &provision.packages);

        let (stdout, stderr) = script
            .streams
            .unwrap_or_else(|| (Output::capture(limits.output), Output::capture(limits.output)));
        let command = Command {
            argv: entry.argv.iter().cloned().chain(script.args).collect(),
            env,
            cwd: grants::as_text(&cwd)?,
            stdio: Stdio { stdin: script.stdin, stdout, stderr },
            depth: 0,
        };
        let budget = Arc::new(Budget::new(limits));
        let protected = grants::protected(runtime, settings.sources.clone());
        let files = Files::new(
            mounts,
            protected,
            budget.clone(),
            denials.clone(),
            runtime.queue().open_files_per_run,
        );
        let session = Session {
            sources: needs.sources,
            packages: provision.packages.clone(),
            toolbox,
            ..Session::new(interpreters, settings, budget, denials, files, network)
        };
        Ok(Self {
            entry,
            command,
            session: Arc::new(session),
            provision,
            workspace,
            has_new_workspace,
            scratch,
        })
    }

    fn report(&mut self, ended: Result<i32, Stop>) -> Result<Report> {
        let session = &self.session;
        let duration = session.budget.elapsed();
        let (outcome, exit_code, note) = describe(ended, &session.budget.limits)?;
        let engine = self.entry.engine();
        let mut notes = Vec::from_iter(note);
        if exit_code != 0 {
            notes.extend(self.provision.advice(session.missing_module.lock().unwrap().as_ref()));
        }
        if exit_code != 0 && engine == Engine::Native {
            notes.push("it ran natively in the jail, with no fuel; files outside its grants are absent or read-only there, and are not listed as denials".into());
        }
        self.provision.prepare_for_next_time(&session.interpreters);

        let stdio = &self.command.stdio;
        stdio.stdout.flush_now();
        let (stdout, stderr) = (stdio.stdout.take(), stdio.stderr.take());
        if stdout.truncated || stderr.truncated {
            notes.push(format!(
                "output was cut at {}; raise it with --max-output",
                size(session.budget.limits.output)
            ));
        }
        let workspace = self.workspace.path();
        if self.has_new_workspace {
            self.workspace.remove_if_empty();
        }
        Ok(Report {
            outcome,
            exit_code,
            engine,
            workspace: workspace.exists().then(|| workspace.into()),
            stdout,
            stderr,
            files: session.files.take_changes(workspace),
            denied: session.denials.take(),
            notes,
            fuel_used: (engine != Engine::Native).then(|| session.budget.fuel_used()),
            peak_memory_bytes: session.budget.peak_memory(),
            duration,
        })
    }
}

fn describe(ended: Result<i32, Stop>, limits: &Limits) -> Result<(Outcome, i32, Option<String>)> {
    let (outcome, limit, option) = match ended {
        Ok(code) | Err(Stop::Exit(code)) => return Ok((Outcome::Exited, code, None)),
        Err(refusal @ Stop::NoJail(_)) => return Err(Error::Unsupported(refusal.to_string())),
        Err(Stop::Crash(reason)) => {
            return Ok((Outcome::Crashed, 125, Some(format!("the script crashed: {reason}"))));
        }
        Err(Stop::Timeout) => {
            (Outcome::Timeout, format!("time limit of {} s", limits.timeout.as_secs_f64()), "--timeout")
        }
        Err(Stop::OutOfFuel) => (Outcome::OutOfFuel, format!("fuel limit of {}", limits.fuel), "--fuel"),
        Err(Stop::OutOfMemory) => {
            (Outcome::OutOfMemory, format!("memory limit of {}", size(limits.memory)), "--memory")
        }
        Err(Stop::DiskLimit) => {
            (Outcome::DiskLimit, format!("disk limit of {}", size(limits.disk)), "--max-disk")
        }
    };
    Ok((outcome, 124, Some(format!("the script was stopped at its {limit}; raise it with {option}"))))
}

fn size(bytes: u64) -> String {
    let units = [("GiB", 30), ("MiB", 20), ("KiB", 10)];
    let whole = units.into_iter().find(|(_, shift)| bytes > 0 && bytes.trailing_zeros() >= *shift);
    whole.map_or_else(|| format!("{bytes} bytes"), |(unit, shift)| format!("{} {unit}", bytes >> shift))
}
