//! Predicts whether a script will run, without running it.

use super::Script;
use super::needs::Needs;
use super::packages::Selection;
use crate::error::{Error, Result};
use crate::policy::HostGrant;
use crate::report::Engine;
use crate::sandbox::Program;
use crate::text::shell_word;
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
    /// The Python packages that would be installed for it.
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
    /// installed.
    pub async fn check(self) -> Result<Check> {
        tokio::task::spawn_blocking(move || check(&self)).await.map_err(Error::engine)?
    }
}

fn check(script: &Script) -> Result<Check> {
    let mut settings = script.policy.settings_for(&script.skill.origin);
    let is_native = settings.native.take() == Some(true);
    let mut check = Check::default();
    let planned = Needs::of(script, &settings).and_then(|(entry, needs)| {
        check.engine = Some(entry.engine());
        Ok((Selection::new(&settings, &needs)?, needs))
    });
    let (selection, needs) = match planned {
        Ok(planned) => planned,
        Err(Error::Unsupported(reason) | Error::Packages(reason)) => {
            check.options.extend(
                ["--native", "--allow-wasm"]
                    .into_iter()
                    .filter(|option| reason.ends_with(option))
                    .map(Into::into),
            );
            check.problems.push(reason);
            return Ok(check.with_verdict(is_native, false));
        }
        Err(error) => return Err(error),
    };

    check.packages = selection.requirements();
    check.native_packages = selection.native.iter().cloned().collect();
    if !selection.native.is_empty() {
        check.options.push("--native".into());
    }
    check.problems.extend(needs.problem);
    check.problems.extend(selection.native.iter().map(|name| format!("{name} needs native code")));
    let fatal = check.problems.len();
    let unknown = selection.unknown.iter();
    check.problems.extend(
        unknown.map(|name| format!("nothing provides the module {name}; name its distribution with --with")),
    );
    let unbundled = needs.node_packages.iter();
    check.problems.extend(
        unbundled
            .map(|name| format!("the skill does not bundle {name}; install it in the skill's node_modules")),
    );
    let is_lost = check.problems.len() > fatal;

    let targets = needs.urls.iter().filter_map(|url| HostGrant::target(&Url::parse(url).ok()?));
    let targets: BTreeSet<_> =
        targets.filter(|(host, _)| !host.to_string().contains(['$', '{', '*'])).collect();
    for (host, port) in targets {
        let name = HostGrant::spell(&host, port);
        if !check.hosts.contains(&name) {
            if !settings.allow_net.iter().any(|grant| grant.covers(&host, port)) {
                check.options.push(format!("--allow-net {}", shell_word(&name)));
            }
            check.hosts.push(name);
        }
    }
    let on_the_host = |program: &String| {
        !program.contains(['/', '$']) && Program::by_name(&mut vec![program.clone()]).is_none()
    };
    check.programs = needs.programs.into_iter().filter(on_the_host).collect();
    let refused = check.programs.iter().filter(|program| !is_native && !settings.allow_run.contains(program));
    check.options.extend(refused.map(|program| format!("--allow-run {}", shell_word(program))));
    Ok(check.with_verdict(is_native, is_lost))
}

impl Check {
    /// `is_lost` means that not even `--native` would start it.
    fn with_verdict(mut self, is_native: bool, is_lost: bool) -> Self {
        let wants_native = self.options.iter().any(|option| option == "--native");
        if is_native && wants_native && !is_lost {
            self.options.retain(|option| option != "--native");
            self.problems.clear();
        }
        self.engine = if is_native { Some(Engine::Native) } else { self.engine };
        self.verdict = match (self.problems.is_empty(), self.options.is_empty()) {
            (true, true) => Verdict::Runs,
            (true, false) => Verdict::NeedsGrants,
            (false, _) if wants_native && !is_lost => Verdict::NeedsNative,
            (false, _) => Verdict::Fails,
        };
        self
    }
}
