//! The steps of a run, on the run's own thread.

use super::audit::Audit;
use super::caller::Caller;
use super::entry::Entry;
use super::grants::{Site, TMP, as_text};
use super::queue::Turn;
use super::supplier::PackageSupplier;
use super::{Script, Task, Workspace, ending, environment, native, own_proxy};
use crate::error::{Audience, IoContext, Problem, Remedy, Result};
use crate::languages::Language;
use crate::report::{Denial, Engine, Report};
use crate::sandbox::{
    Budget, Command, Descriptors, Grants, Holder, Output, Program, Sandbox, Stop, Supplier, Supplies, Wanted,
};
use crate::tasks::block_on;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use tokio::sync::oneshot;

/// Enough of a script to tell what runs it.
const HEAD: usize = 4096;

/// Sends the report to `reply`, and gives the run up as soon as nobody is waiting for it.
pub(super) fn execute(
    script: Script,
    turn: Turn,
    caller: Caller,
    mut reply: oneshot::Sender<Result<Report>>,
) {
    let audit = match Audit::begin(&script) {
        Ok(audit) => audit,
        Err(error) => return drop((turn, reply.send(Err(error)))),
    };
    let run = match Execution::prepare(script, caller) {
        Ok(run) => run,
        Err(error) => {
            // The refusal matters more to the caller than a failure to record it.
            drop((audit.map(|audit| audit.end(None, reply.is_closed())), turn));
            return drop(reply.send(Err(error)));
        }
    };
    let running = run.sandbox.run_to_deadline(run.entry.program.clone(), run.command.clone(), &run.stdout);
    let ended = block_on(async {
        tokio::select! {
            biased;
            () = reply.closed() => None,
            ended = running => Some(ended),
        }
    });
    let mut report = ended.transpose().map(|ended| run.report(ended?));
    match (audit, &report) {
        (Some(audit), Some(made)) => report = audit.end(made.as_ref().ok(), false).err().map(Err).or(report),
        // What it had done by then counts as much.
        (Some(audit), None) => drop(audit.end(run.report(Ok(0)).ok().as_ref(), true)),
        (None, _) => {}
    }
    if run.site.workspace.is_for_one_run {
        run.site.workspace.tmp.clear();
    }
    let Some(report) = report else { return drop((run, turn)) };
    drop(turn);
    drop(reply.send(report));
    run.sandbox.clear_away();
}

struct Execution {
    entry: Entry,
    command: Command,
    stdout: Output,
    stderr: Output,
    sandbox: Arc<Sandbox>,
    supplier: Arc<PackageSupplier>,
    site: Site,
    has_new_workspace: bool,
    /// If it is a command line for a skill.
    line_and_skill: Option<(String, PathBuf)>,
}

impl Execution {
    fn prepare(script: Script, caller: Caller) -> Result<Self> {
        let runtime = &script.runtime;
        let (common, own) =
            script.policy.settings_by_holder(script.skill.as_ref().map(|skill| &*skill.origin));
        let mut limits = common.limits();
        limits.timeout = limits.timeout.min(script.timeout.unwrap_or(limits.timeout));
        limits.output = common.max_output.or(script.default_max_output).unwrap_or(limits.output);
        let given = match script.workspace {
            Some(workspace) => Some(workspace),
            None => Workspace::named_by(runtime, &common)?.map(Workspace::for_one_run),
        };
        let has_new_workspace = given.is_none();
        let workspace = given.unwrap_or_else(|| Workspace::new(runtime).for_one_run());
        let cwd = workspace.locate(&script.cwd)?;
        script.env.iter().try_for_each(|(name, value)| environment::require_well_formed(name, value))?;

        let budget = Arc::new(Budget::new(limits));
        let site = Site { workspace, skill: script.skill, common, own };
        // Nothing that follows is the script's to pay for.
        let paused = budget.pause();
        let (common, skill) = site.grants(budget.clone(), &cwd)?;
        let holder = match &script.task {
            Task::File(path) => {
                common.files.resolve(path).map_or(Holder::Anyone, |real| skill.holder_of(&real))
            }
            Task::Line(_) => Holder::Anyone,
        };
        let supplier = PackageSupplier::new(site.clone(), caller);
        let sandbox = Sandbox::new(runtime.engines().clone(), common, skill, Some(supplier.clone()));
        let grants = sandbox.grants(holder);

        let line = if let Task::Line(line) = &script.task { Some(line.clone()) } else { None };
        let line_and_skill = line.zip(site.skill.as_ref().map(|skill| skill.dir.clone()));
        let mut supplies = Supplies::default();
        let entry = match script.task {
            // In WebAssembly whatever the policy, because this shell knows whose grants a child gets.
            Task::Line(line) => Entry {
                program: Program::Engine(Language::Shell),
                argv: vec!["bash".into(), "-c".into(), line, "bash".into()],
            },
            Task::File(path) => {
                let head = grants.files.unrecorded().read(&path, HEAD).map_err(std::io::Error::from);
                let mut entry = Entry::of(&path, &head.doing("read", &path)?, site.settings(holder))?;
                let has_packages = match entry.program {
                    Program::Engine(Language::Python | Language::JavaScript) => true,
                    Program::Engine(Language::Shell) => grants.is_native,
                    _ => false,
                };
                let language =
                    if let Program::Engine(language) = entry.program { Some(language) } else { None };
                if grants.is_native {
                    native::leave_webassembly(&path, &mut entry, &grants.toolbox)?;
                }
                if let Some(language) = language.filter(|_| has_packages) {
                    supplies = supplier.supply(
                        Wanted::File(path, language),
                        &grants.files,
                        holder,
                        grants.is_native,
                        &supplies,
                    )?;
                }
                entry
            }
        };
        if let Program::Engine(language) = entry.program {
            // Now, so that a failure is the host's error and not the script's crash.
            runtime.engines().get(language)?;
        }

        let (stdout, stderr) = script.streams.unwrap_or_else(|| {
            let stdout = Output::capture_for(&budget);
            (stdout.clone(), if script.merges_output { stdout } else { Output::capture_for(&budget) })
        });
        let command = Command {
            argv: entry.argv.iter().cloned().chain(script.args).collect(),
            env: grants.environment(script.env),
            cwd: as_text(&cwd)?,
            descriptors: Descriptors::standard(script.stdin, &stdout, &stderr, &grants.files)
                .doing("use", "standard input")?,
            depth: 0,
            holder,
            supplies: Arc::new(supplies),
        };
        drop(paused);
        Ok(Self {
            entry,
            command,
            stdout,
            stderr,
            sandbox,
            supplier,
            site,
            has_new_workspace,
            line_and_skill,
        })
    }

    fn report(&self, ended: Result<i32, Stop>) -> Result<Report> {
        let (budget, engine) = (self.sandbox.budget(), self.entry.engine());
        // Its locks go before the caller hears of the end.
        self.command.descriptors.close_all();
        let duration = budget.elapsed();
        // Output that never arrived is a failure, even if the script thinks that it has written it.
        let ended = ended.and_then(|code| self.stdout.flush_now().map(|()| code));
        let (outcome, exit_code, limit) = ending::describe(ended, &budget.limits)?;
        drop(self.stdout.flush_now());
        let (stdout, stderr) = (self.stdout.take(), self.stderr.take());

        let mut problems = Vec::from_iter(limit);
        problems.extend(self.sandbox.take_refusal());
        problems.extend(ending::cut_short(&self.sandbox.take_cut_short()));
        problems.extend(self.supplier.notes());
        let missing = self.sandbox.take_missing_module();
        if exit_code != 0 || missing.is_some() {
            problems.extend(self.supplier.advice(missing.as_ref()));
        }
        if exit_code != 0 && engine == Engine::Native {
            problems.push("it ran natively in the jail, with no fuel; files outside its grants are absent or read-only there, and are not listed as denials".into());
        }
        if stdout.truncated || stderr.truncated {
            problems.push(Problem::new(
                format!("output was cut at {}", ending::size(budget.limits.output)),
                Remedy::MaxOutput,
            ));
        }
        problems.extend(self.ignored_proxy(exit_code));
        problems.extend(self.lost_in_tmp());
        problems.extend(self.missed_in_the_skill().filter(|_| exit_code != 0));
        self.supplier.prepare_for_next_time();

        let Grants { files, network, .. } = self.sandbox.grants(Holder::Anyone);
        let denied =
            if exit_code == 0 { files.denials().take() } else { files.denials().take_after_failure() };
        let workspace = self.site.workspace.path();
        if self.has_new_workspace {
            self.site.workspace.remove_if_empty();
        }
        let report = Report {
            outcome,
            exit_code,
            engine,
            workspace: self.site.workspace.exists().then(|| workspace.into()),
            stdout,
            stderr,
            files: files.take_changes(workspace),
            denied: denied.into_iter().map(|denial| self.with_narrowest_grant(denial)).collect(),
            requests: network.traffic().requests(),
            secrets: network.traffic().secrets(),
            notes: Vec::new(),
            fuel_used: (engine != Engine::Native).then(|| budget.fuel_used()),
            peak_memory_bytes: budget.peak_memory(),
            duration,
            problems: problems.into_iter().map(|problem| self.with_narrowest_remedy(problem)).collect(),
        };
        Ok(report.worded_for(Audience::Command))
    }

    fn ignored_proxy(&self, exit_code: i32) -> Option<Problem> {
        let Grants { files, network, .. } = self.sandbox.grants(Holder::Anyone);
        let traffic = network.traffic();
        // In the jail, a client that tries another proxy fails without our seeing it.
        let may_have_mattered =
            !traffic.requests().is_empty() || (exit_code != 0 && self.entry.engine() == Engine::Native);
        let is_chosen = || {
            let (files, words) =
                (files.unrecorded(), self.entry.argv.iter().flat_map(|word| word.split_whitespace()));
            let skill = self.site.skill.as_ref().map_or("".as_ref(), |skill| &*skill.dir);
            let scripts =
                words.filter(|word| Program::interpreter_line(word.as_ref(), b"").is_some()).take(10);
            let mut texts = scripts.filter_map(|script| files.read(&skill.join(script), 1 << 20).ok());
            own_proxy::is_chosen_by(&self.command.env)
                || self.entry.argv.iter().any(|word| own_proxy::is_chosen_in(word.as_bytes()))
                || texts.any(|text| own_proxy::is_chosen_in(&text))
                || self.command.supplies.sources.iter().any(|source| own_proxy::is_chosen_in(&source.text))
        };
        let is_ignored = traffic.has_met_own_proxy.load(Relaxed) || (may_have_mattered && is_chosen());
        is_ignored.then(|| own_proxy::note(&self.site.common))
    }

    /// A result that was saved in `/tmp` must not vanish without a word.
    fn lost_in_tmp(&self) -> Option<Problem> {
        let is_named_by_a_person = |name: &String| !name.starts_with("tmp") && !name.starts_with('.');
        let names = self.site.workspace.is_for_one_run.then(|| self.site.workspace.tmp.names())?;
        let paths: Vec<_> = names
            .into_iter()
            .filter(is_named_by_a_person)
            .take(3)
            .map(|name| format!("{TMP}/{name}"))
            .collect();
        let reason = format!("{TMP} is private to the run, so {} went with it", paths.join(", "));
        Some(Problem::new(reason, Remedy::AllowWrite(paths.into_iter().next()?)))
    }

    /// Instructions name a skill's data as if the skill were the working folder, and only a script's
    /// path is taken so.
    fn missed_in_the_skill(&self) -> Option<Problem> {
        let (line, skill) = self.line_and_skill.as_ref()?;
        let files = &self.sandbox.grants(Holder::Anyone).files;
        let words = line.split(|c: char| c.is_whitespace() || "'\"=;|&<>()".contains(c));
        let is_missed = |word: &&str| {
            word.starts_with(char::is_alphanumeric)
                && Program::interpreter_line(word.as_ref(), b"").is_none()
                && files.peek(&Path::new(&self.command.cwd).join(word)).is_none()
                && files.peek(&skill.join(word)).is_some()
        };
        let word = words.map(|word| word.trim_start_matches("./")).take(1000).find(is_missed)?;
        Some(format!("{word} is in the skill, not in the working folder; write $SKILL_DIR/{word}").into())
    }

    /// If the skill has the grant already, giving it to every skill is not the way.
    fn with_narrowest_remedy(&self, problem: Problem) -> Problem {
        match &problem.remedy {
            Some(remedy) if self.sandbox.is_only_the_skills(remedy) => {
                Problem::new(problem.reason, Remedy::TrustCommands)
            }
            _ => problem,
        }
    }

    fn with_narrowest_grant(&self, denial: Denial) -> Denial {
        if let Some(Remedy::AllowRun(name)) = &denial.remedy
            && let Some(reason) = native::not_installed(self.site.settings(Holder::Skill), name)
        {
            return Denial::new(denial.kind, &denial.target, Some(reason.into()), None);
        }
        if !denial.remedy.as_ref().is_some_and(|remedy| self.sandbox.is_only_the_skills(remedy)) {
            return denial;
        }
        let reason = "only the skill's own scripts have that grant";
        Denial::new(denial.kind, &denial.target, Some(reason.into()), Some(Remedy::TrustCommands))
    }
}
