//! Predicts whether a script will run, without running it.

use super::caller::Caller;
use super::entry::Entry;
use super::needs::{Needs, Subject};
use super::packages::{Installer, NPM_PREFIX, NpmSelection, Requested, Selection, browsers};
use super::{Script, Task};
use crate::error::{Audience, Error, IoContext, Problem, Remedy, Result};
use crate::languages::{Language, PACKAGE_PROGRAMS};
use crate::policy::{HostGrant, Settings};
use crate::report::Engine;
use crate::sandbox::{Access, Files, Mounts, Program};
use serde::Serialize;
use std::collections::BTreeSet;
use url::Url;

/// What a script appears to need. It comes from the script's text, so it is untrusted, and it
/// cannot see a name that the script computes.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// `None` if no WebAssembly engine takes it.
    pub engine: Option<Engine>,
    /// Whether it will run under the policy that was given.
    pub verdict: Verdict,
    /// The packages that would be installed for it. Those from npm start with `npm:`.
    pub packages: Vec<String>,
    /// Packages that it imports and that need native code.
    pub native_packages: Vec<String>,
    /// The hosts that it names, if it makes requests.
    pub hosts: Vec<String>,
    /// The host programs that it starts.
    pub programs: Vec<String>,
    /// The options that would give it what it lacks.
    pub options: Vec<String>,
    /// What keeps it from starting.
    pub problems: Vec<String>,
    /// What `options` was worded from.
    #[serde(skip)]
    pub(crate) remedies: Vec<Remedy>,
}

/// Whether a script will run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// It needs nothing more.
    #[default]
    Runs,
    /// It starts, but some of its work needs a host or a program: see [`Check::options`].
    NeedsGrants,
    /// It starts only with `--native`.
    NeedsNative,
    /// It will not start: see [`Check::problems`].
    Fails,
}

impl Script {
    /// Parses the script and the files that it loads, inside WebAssembly. Nothing is run or
    /// installed, but unless the policy is offline the index is asked about packages that are not well known.
    pub async fn check(self) -> Result<Check> {
        let (caller, _waiting) = Caller::new();
        tokio::task::spawn_blocking(move || check(&self, &caller)).await.map_err(Error::engine)?
    }
}

/// What stands between a script and a good run.
#[derive(Default)]
struct Obstacles {
    /// They keep it from starting.
    problems: Vec<Problem>,
    /// It starts without these.
    grants: Vec<Remedy>,
    /// It lacks a package that a native run would lack too.
    lacks_package: bool,
}

fn check(script: &Script, caller: &Caller) -> Result<Check> {
    let mut settings =
        script.policy.settings_for(script.skill.as_ref().map_or("".as_ref(), |skill| &skill.origin));
    let is_native = settings.native.take() == Some(true);
    let (mut check, mut obstacles) = (Check::default(), Obstacles::default());
    let planned = look_into(script, &settings).and_then(|(engine, needs)| {
        check.engine = Some(engine);
        let requested = Requested::default();
        let npm = (engine == Engine::JavaScript).then(|| NpmSelection::new(&settings, &needs, &requested));
        Ok((Selection::new(&settings, &needs, &requested)?, npm.transpose()?.unwrap_or_default(), needs))
    });
    let (selection, npm, needs) = match planned {
        Ok(planned) => planned,
        Err(Error::Unsupported(problem) | Error::Packages(problem)) => {
            obstacles.grants.extend(problem.remedy.clone());
            obstacles.problems.push(problem);
            return Ok(check.with_verdict(obstacles, is_native));
        }
        Err(error) => return Err(error),
    };

    check.packages = selection.requirements();
    check.packages.extend(npm.all().map(|spec| format!("{NPM_PREFIX}{spec}")));
    check.native_packages = selection.native.iter().cloned().collect();
    obstacles.grants.extend((!selection.native.is_empty()).then_some(Remedy::Native));
    obstacles.problems.extend(needs.problem.map(Problem::from));
    obstacles.problems.extend(selection.native.iter().map(|name| format!("{name} needs native code").into()));
    let unknown = |name| Problem::new(format!("nothing provides the module {name}"), Remedy::With(None));
    obstacles.problems.extend(selection.unknown.iter().map(unknown));
    obstacles.lacks_package = !(selection.unknown.is_empty() && npm.unknown.is_empty());
    let installer = Installer::new(&script.runtime, &settings, caller);
    let foreseen = [
        installer.foresee_python(&selection)?,
        installer.foresee_npm(&npm, &needs.declared)?,
        browsers::obstacle(npm.required(), &settings),
    ];
    for mut problem in foreseen.into_iter().flatten() {
        if is_native && matches!(problem.remedy, Some(Remedy::AllowCompiled(_))) {
            problem.remedy = Some(Remedy::Native);
        }
        match &problem.remedy {
            Some(Remedy::Native) if obstacles.grants.contains(&Remedy::Native) => {}
            Some(Remedy::Native) => obstacles.grants.push(Remedy::Native),
            remedy => {
                obstacles.grants.extend(remedy.clone());
                obstacles.lacks_package = true;
            }
        }
        obstacles.problems.push(problem.reason.into());
    }
    obstacles.problems.extend(npm.unknown);

    let targets = needs.urls.iter().filter_map(|url| HostGrant::target(&Url::parse(url).ok()?));
    // An option that does not parse would keep every script from starting.
    let is_a_name = |host: String| !host.contains(['$', '{', '*']) && host.parse::<HostGrant>().is_ok();
    let targets: BTreeSet<_> = targets.filter(|(host, _)| is_a_name(host.to_string())).collect();
    for (host, port) in targets {
        let name = HostGrant::spell(&host, port);
        if !check.hosts.contains(&name) {
            if !settings.allow_net.iter().any(|grant| grant.covers(&host, port)) {
                obstacles.grants.push(Remedy::AllowNet(name.clone()));
            }
            check.hosts.push(name);
        }
    }
    let on_the_host = |program: &String| {
        !program.contains(['/', '$'])
            && program != "uv"
            && !PACKAGE_PROGRAMS.contains(&program.as_str())
            && Program::by_name(&mut vec![program.clone()]).is_none()
    };
    check.programs = needs.programs.into_iter().filter(on_the_host).collect();
    let refused = check.programs.iter().filter(|program| !is_native && !settings.allow_run.contains(program));
    obstacles.grants.extend(refused.cloned().map(Remedy::AllowRun));
    Ok(check.with_verdict(obstacles, is_native))
}

fn look_into(script: &Script, settings: &Settings) -> Result<(Engine, Needs)> {
    let mut mounts = Mounts::default();
    if let Some(skill) = &script.skill {
        mounts.grant(&skill.dir, Access::Read).doing("open the skill", &skill.dir)?;
    }
    let subject = Subject::new(&script.runtime, &Files::for_the_host(mounts), script.skill.as_ref(), None);
    let path = match &script.task {
        Task::File(path) => path,
        Task::Line(line) => {
            return Ok((
                Engine::Shell,
                subject.needs(Language::Shell, "/command.sh".as_ref(), line.clone().into())?,
            ));
        }
    };
    let text = subject.read(path)?;
    let entry = Entry::of(path, &text, settings)?;
    let needs = match entry.program {
        Program::Engine(language) => subject.needs(language, path, text)?,
        _ => Needs::default(),
    };
    Ok((entry.engine(), needs))
}

impl Check {
    fn with_verdict(mut self, mut obstacles: Obstacles, is_native: bool) -> Self {
        let native_would_do = obstacles.grants.contains(&Remedy::Native) && !obstacles.lacks_package;
        if is_native && native_would_do {
            obstacles.grants.retain(|remedy| *remedy != Remedy::Native);
            obstacles.problems.clear();
        }
        self.engine = if is_native { Some(Engine::Native) } else { self.engine };
        self.verdict = match (obstacles.problems.is_empty(), obstacles.grants.is_empty()) {
            (true, true) => Verdict::Runs,
            (true, false) => Verdict::NeedsGrants,
            (false, _) if native_would_do => Verdict::NeedsNative,
            (false, _) => Verdict::Fails,
        };
        self.options = obstacles.grants.iter().map(|remedy| remedy.setting(Audience::Command)).collect();
        self.problems = obstacles.problems.iter().map(Problem::to_string).collect();
        self.remedies = obstacles.grants;
        self
    }
}
