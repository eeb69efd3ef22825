//! Which of a run's denials the user may be asked about. The script chose each target, so only what
//! is safe to grant with one click is offered.

use super::grants::{self, HOME};
use super::{Script, Task, Workspace};
use crate::error::{Remedy, Result};
use crate::policy::{Addition, HostGrant, credentials, real_path};
use crate::report::{Denial, DenialKind, Report};
use crate::sandbox::{Program, Protected};
use rustix::fs::{Access, access};
use std::net::IpAddr;
use std::path::{Path, PathBuf};

const MAX_OFFERS: usize = 5;
/// No grant of these, or of anything in them, can be had.
const OF_THE_KERNEL: [&str; 3] = ["/proc", "/sys", "/dev"];
/// What is written in these is run by the system.
const OF_THE_SYSTEM: [&str; 9] =
    ["/bin", "/boot", "/etc", "/lib", "/lib64", "/run", "/sbin", "/usr", "/var/spool"];

/// A grant that would lift a denial.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Offer {
    pub addition: Addition,
    /// What it really opens, if that is spelled differently: a link's target, or a host's name.
    pub behind_it: Option<String>,
}

struct Rules {
    /// Whose section a grant goes in, if it is the skill's own code that runs.
    skill: Option<PathBuf>,
    protected: Protected,
    /// A write that is refused in one of these is refused because its target is protected.
    writable: Vec<PathBuf>,
    /// Neither these nor the folders that hold them are offered.
    private: Vec<PathBuf>,
}

impl Script {
    /// As [`run`](Self::run), with what could be granted to get past its denials.
    pub(crate) async fn run_and_offer(self) -> Result<(Report, Vec<Offer>)> {
        let rules = Rules::of(&self);
        let report = self.run().await?;
        let mut offers = Vec::new();
        for offer in report.denied.iter().filter_map(|denial| rules.offer(denial)) {
            if offers.len() < MAX_OFFERS && !offers.contains(&offer) {
                offers.push(offer);
            }
        }
        Ok((report, offers))
    }

    /// For a command line this is a guess. A wrong one grants less than is needed, never more.
    fn starts_the_skills_code(&self) -> bool {
        let Some(skill) = self.skill.as_ref().filter(|_| !self.policy.is_for_a_changed_copy) else {
            return false;
        };
        let is_the_skills = |file: &Path| skill.folders().any(|folder| real_path(file).starts_with(folder));
        match &self.task {
            Task::File(path) => is_the_skills(path),
            Task::Line(line) => {
                let words = line.split(|c: char| c.is_whitespace() || ";|&<>()".contains(c)).take(1000);
                words.map(|word| word.replace(['"', '\''], "")).any(|word| {
                    let word = word.trim_start_matches("$SKILL_DIR/").trim_start_matches("${SKILL_DIR}/");
                    let module = format!("{}.py", word.replace('.', "/"));
                    [word, &module].map(|name| skill.dir.join(name)).iter().any(|file| {
                        let is_code =
                            file.extension().is_none() || Program::interpreter_line(file, b"").is_some();
                        is_code && file.is_file() && is_the_skills(file)
                    })
                })
            }
        }
    }
}

impl Rules {
    fn of(script: &Script) -> Self {
        let (runtime, origin) = (&script.runtime, script.skill.as_ref().map(|skill| &skill.origin));
        let settings = script.policy.settings_for(origin.map_or("".as_ref(), PathBuf::as_path));
        let workspace = script.workspace.clone().unwrap_or_else(|| Workspace::new(runtime));
        let mut protected = grants::protected(&workspace);
        protected
            .policy_files
            .extend(settings.sources.iter().chain(&settings.audit).map(|file| real_path(file)));
        let ours = [runtime.homes_dir(), runtime.workspaces_dir(), runtime.cache_dir()];
        let private = ours
            .into_iter()
            .chain(credentials::OF_THE_SYSTEM.into_iter().chain(OF_THE_KERNEL).map(Path::new));
        Self {
            skill: origin.filter(|_| script.starts_the_skills_code()).cloned(),
            protected,
            writable: settings
                .allow_write
                .iter()
                .map(|path| real_path(path))
                .chain([workspace.path().into()])
                .collect(),
            private: private.map(Into::into).collect(),
        }
    }

    fn offer(&self, denial: &Denial) -> Option<Offer> {
        let (value, skill) = match denial.remedy.as_ref()? {
            Remedy::AllowNet(value) | Remedy::AllowRead(value) | Remedy::AllowWrite(value) => {
                (value, self.skill.clone())
            }
            // The skill's own files have it already.
            Remedy::TrustCommands => (&denial.target, None),
            _ => return None,
        };
        let real = || real_path(value.as_ref()).to_str().map(str::to_owned);
        let (key, behind_it) = match denial.kind {
            DenialKind::Net if is_one_ordinary_host(value) => ("allow-net", denial.target.clone()),
            DenialKind::Read if self.may_open(value.as_ref(), false) => ("allow-read", real()?),
            DenialKind::Write if self.may_open(value.as_ref(), true) => ("allow-write", real()?),
            _ => return None,
        };
        let addition = Addition { key, value: value.clone(), skill };
        Some(Offer { addition, behind_it: (behind_it != *value).then_some(behind_it) })
    }

    fn may_open(&self, path: &Path, for_writing: bool) -> bool {
        let real = real_path(path);
        // A grant that cannot be honoured would keep every later script from starting.
        let can_be_honoured = match for_writing {
            true => real
                .ancestors()
                .find(|path| path.exists())
                .is_some_and(|path| access(path, Access::WRITE_OK).is_ok()),
            false => access(&real, Access::READ_OK).is_ok(),
        };
        let is_special = real.exists() && !real.is_file() && !real.is_dir();
        path.is_absolute()
            && can_be_honoured
            && !is_special
            && [path, &real].iter().all(|path| !self.is_closed(path, for_writing))
    }

    fn is_closed(&self, path: &Path, for_writing: bool) -> bool {
        let closed_to_writing =
            self.writable.iter().map(PathBuf::as_path).chain(OF_THE_SYSTEM.map(Path::new));
        self.protected.covers(path)
            || touches_credentials(path)
            || self.private.iter().any(|private| path.starts_with(private) || private.starts_with(path))
            || (for_writing && closed_to_writing.into_iter().any(|folder| path.starts_with(folder)))
    }
}

/// In any user's home, and in any letter case, since some file systems ignore that.
fn touches_credentials(path: &Path) -> bool {
    let is_in_some_home =
        |path: &Path| path.ancestors().any(|home| path.strip_prefix(home).is_ok_and(credentials::are_at));
    let holds_them =
        |home: &Path| home.starts_with(path) || path.strip_prefix(home).is_ok_and(credentials::lie_below);
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    is_in_some_home(path)
        || is_in_some_home(path.to_string_lossy().to_lowercase().as_ref())
        || holds_them(&HOME)
        || holds_them(&real_path(&HOME))
        || credentials::lie_in(path)
        || name == ".env"
        || name.starts_with(".env.")
}

/// Not a pattern, which a script can spell in a URL, and not where clouds hand out their credentials.
fn is_one_ordinary_host(grant: &str) -> bool {
    let is_for_metadata = |address: IpAddr| match address.to_canonical() {
        IpAddr::V4(address) => {
            address.is_link_local() || matches!(address.octets(), [100, 100, 100, 200] | [168, 63, 129, 16])
        }
        IpAddr::V6(address) => {
            address.is_unicast_link_local() || matches!(address.segments(), [0xfd00, 0xec2, ..])
        }
    };
    !grant.contains('*')
        && grant.parse::<HostGrant>().is_ok_and(|grant| !grant.address().is_some_and(is_for_metadata))
}

#[cfg(test)]
mod tests {
    #[test]
    fn patterns_and_metadata_addresses_are_not_offered() {
        for host in ["api.example.org", "127.0.0.1:8080", "[::1]:81", "10.0.0.7"] {
            assert!(super::is_one_ordinary_host(host), "{host}");
        }
        for host in ["*.example.org", "169.254.0.1", "[::ffff:169.254.0.1]", "[fe80::1]:81", "a b"] {
            assert!(!super::is_one_ordinary_host(host), "{host}");
        }
    }
}
