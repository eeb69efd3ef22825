//! Every guard, obeyed and violated, by the same probe in each place that a script can run.

#[cfg(wheels)]
mod compiled;
mod files;
mod host_memory;
mod jail;
mod limits;
mod losses;
mod network;
mod overlap;
mod own_grants;
mod policy;
mod private_folders;
mod protected;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod soak;
mod wasm_programs;

use crate::support::{Folder, block_on, given, repository, runtime};
use skillcell::report::DenialKind;
use skillcell::{Policy, Report, Script};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// A way to run the probe.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Tier {
    Direct(&'static str),
    /// The first probe has the second do the work.
    Spawned(&'static str, &'static str),
    Native,
    /// Python in WebAssembly has the host's Python do the work.
    HostProgram,
}

impl Tier {
    fn all() -> impl Iterator<Item = Self> {
        let jailed = [Self::Native, Self::HostProgram].into_iter().filter(|_| has_jail());
        Self::webassembly().chain(jailed)
    }

    fn webassembly() -> impl Iterator<Item = Self> {
        let always =
            [Self::Direct("py"), Self::Direct("sh"), Self::Spawned("sh", "py"), Self::Spawned("py", "sh")];
        let javascript = [Self::Direct("js"), Self::Spawned("js", "py"), Self::Spawned("py", "js")];
        always.into_iter().chain(javascript.into_iter().filter(|_| cfg!(feature = "js")))
    }

    fn is_jailed(self) -> bool {
        matches!(self, Self::Native | Self::HostProgram)
    }

    fn script(self, policy: &Policy, args: &[&str]) -> Script {
        self.script_of(&probe(), policy, args)
    }

    fn script_of(self, skill: &Path, policy: &Policy, args: &[&str]) -> Script {
        let spawn = |child: &str| {
            let program = [("py", "python3"), ("sh", "bash"), ("js", "node")]
                .into_iter()
                .find(|pair| pair.0 == child)
                .unwrap()
                .1;
            vec!["spawn".into(), program.into(), text(&skill.join(format!("probe.{child}"))).to_owned()]
        };
        let policy = policy.clone();
        let (language, before, policy) = match self {
            Self::Direct(language) => (language, Vec::new(), policy),
            Self::Spawned(parent, child) => (parent, spawn(child), policy),
            Self::Native => ("py", Vec::new(), policy.native(true)),
            Self::HostProgram => ("py", spawn("py"), policy.allow_run("python3")),
        };
        let skill = block_on(runtime().load_skill(skill)).unwrap();
        skill
            .script(format!("probe.{language}"))
            .unwrap()
            .args(before)
            .args(args.iter().copied())
            .policy(policy)
    }

    fn run(self, policy: &Policy, args: &[&str]) -> Report {
        block_on(self.script(policy, args).run()).unwrap()
    }

    #[track_caller]
    fn succeeds(self, policy: &Policy, args: &[&str]) -> Report {
        let report = self.run(policy, args);
        assert!(report.success(), "{self:?} {args:?}: {}", summary(&report));
        report
    }

    #[track_caller]
    fn fails(self, policy: &Policy, args: &[&str]) -> Report {
        let report = self.run(policy, args);
        assert!(!report.success(), "{self:?} {args:?}: {}", summary(&report));
        report
    }
}

/// Where the jail cannot be had it must refuse, and CI insists that it can.
pub(crate) fn has_jail() -> bool {
    static HAS_JAIL: LazyLock<bool> =
        LazyLock::new(|| match block_on(Tier::Native.script(&Policy::default(), &["exit", "0"]).run()) {
            Err(skillcell::Error::Unsupported(reason)) if std::env::var_os("CI").is_none() => {
                eprintln!("the jail is not tested: {reason}");
                false
            }
            ran => ran.unwrap().success() || panic!("the jail cannot run Python"),
        });
    *HAS_JAIL
}

fn probe() -> PathBuf {
    given("SKILLCELL_TEST_PROBE", repository("tests/fixtures/probe"))
}

/// Copies the probe, for a test that attacks the skill itself.
fn copy_probe(folder: &Folder, to: &str) -> PathBuf {
    for name in ["SKILL.md", "probe.py", "probe.sh", "probe.js"] {
        folder.write(&format!("{to}/{name}"), std::fs::read(probe().join(name)).unwrap());
    }
    folder.path(to)
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

fn summary(report: &Report) -> String {
    format!(
        "{} {} {:?} {:?} {:.600}",
        report.outcome,
        report.exit_code,
        report.notes,
        report.denied,
        report.stderr.text()
    )
}

fn hints(report: &Report, kind: DenialKind) -> Vec<&str> {
    report.denied.iter().filter(|denial| denial.kind == kind).map(|denial| denial.hint.as_str()).collect()
}
