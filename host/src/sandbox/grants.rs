//! Which of a run's programs has which grants.
//!
//! A policy can grant things to one skill. They belong to that skill's own files: a program has them
//! if its entry file lies in the skill, and it may then load no code from anywhere else.

use super::{Access, Files, Network, Sandbox, Toolbox};
use crate::error::Remedy;
use crate::report::DenialKind;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Variables that make an interpreter or a common program run or fetch something else. A name that
/// ends in `*` stands for all that start so.
const STEERING_VARIABLES: &str = "\
    PATH HOME TMPDIR SKILL_DIR SKILLCELL* XDG_* ENV BASH* SHELL SHELLOPTS IFS CDPATH GLOBIGNORE EXECIGNORE PS4 \
    PROMPT_COMMAND ZDOTDIR PYTHON* _PYTHON* __PYVENV* VIRTUAL_ENV PIP_* UV_* NODE_* NPM_* BUN_* DENO_* TS_NODE* TSX_* \
    ESBUILD_* PERL* RUBY* GEM_* BUNDLE_* LUA_* PHP* JAVA_* _JAVA* JDK_* CLASSPATH LD_* DYLD_* GCONV_PATH LOCPATH \
    GLIBC_* AWK* TAR_OPTIONS ZIPOPT UNZIP* GZIP GIT_* SSH_* EDITOR VISUAL PAGER BROWSER LESS* MAKE* SSL* OPENSSL_* \
    CURL_* WGETRC NETRC REQUESTS_CA_BUNDLE HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY";

/// Whose grants a program has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Holder {
    /// Those that every skill has.
    #[default]
    Anyone,
    /// Also those that the policy gives to this one skill.
    Skill,
}

/// Everything that one holder may reach.
pub(crate) struct Grants {
    pub files: Arc<Files>,
    pub network: Network,
    pub toolbox: Toolbox,
    pub allow_wasm: bool,
    /// Scripts run on the host's interpreters.
    pub is_native: bool,
    /// What a program starts with.
    pub default_variables: BTreeMap<String, String>,
    /// What the operator set. No caller can override these for the skill.
    pub set_variables: BTreeMap<String, String>,
}

impl Grants {
    /// With no host program and no variable.
    pub(crate) fn new(files: Arc<Files>, network: Network) -> Self {
        let (toolbox, allow_wasm, is_native, default_variables, set_variables) = Default::default();
        Self { files, network, toolbox, allow_wasm, is_native, default_variables, set_variables }
    }

    /// Later sources win: our defaults, the caller's variables, the operator's.
    pub(crate) fn environment(
        &self,
        given: impl IntoIterator<Item = (String, String)>,
    ) -> Vec<(String, String)> {
        let mut variables = self.default_variables.clone();
        variables.extend(given);
        variables.extend(self.set_variables.clone());
        variables.into_iter().collect()
    }

    /// Whether this change has, in effect, been made already.
    fn include(&self, remedy: &Remedy) -> bool {
        match remedy {
            Remedy::AllowRead(path) => self.files.is_granted(path.as_ref(), Access::Read),
            Remedy::AllowWrite(path) => self.files.is_granted(path.as_ref(), Access::Write),
            Remedy::AllowNet(host) => self.network.covers(host),
            Remedy::AllowRun(name) => self.toolbox.programs.iter().any(|program| program.name == *name),
            Remedy::AllowWasm => self.allow_wasm,
            Remedy::Native => self.is_native,
            _ => false,
        }
    }
}

/// The skill that a run is for.
#[derive(Default)]
pub(crate) struct SkillGrants {
    /// Where its code is, canonically. The first is the skill's own folder; a copy may follow.
    pub folders: Vec<PathBuf>,
    /// `None` if the policy gives it nothing that other code lacks.
    pub own: Option<Grants>,
}

impl SkillGrants {
    /// Who runs the file that has this true name.
    pub(crate) fn holder_of(&self, file: &Path) -> Holder {
        let is_the_skills = self.folders.iter().any(|folder| file.starts_with(folder));
        if is_the_skills && self.own.is_some() { Holder::Skill } else { Holder::Anyone }
    }
}

impl Sandbox {
    pub(crate) fn grants(&self, holder: Holder) -> &Grants {
        self.skill.own.as_ref().filter(|_| holder == Holder::Skill).unwrap_or(&self.common)
    }

    /// Whether the skill's own files have what this remedy would grant, and other code does not.
    pub(crate) fn is_only_the_skills(&self, remedy: &Remedy) -> bool {
        self.skill.own.as_ref().is_some_and(|own| own.include(remedy)) && !self.common.include(remedy)
    }

    /// Whether a program may run the code in this file or folder. Nothing is recorded.
    pub(super) fn may_load(&self, holder: Holder, files: &Files, path: &Path) -> bool {
        if holder == Holder::Anyone {
            return true;
        }
        // What does not exist cannot be loaded, and `/dev/stdin` holds inline code.
        let Some(real) = files.resolve(path) else { return true };
        self.skill.holder_of(&real) == Holder::Skill || files.is_built_in(&real)
    }

    pub(super) fn refuse_to_load(&self, path: &Path) -> String {
        let reason = "a program that has a skill's own grants can load only that skill's code";
        let target = path.to_string_lossy();
        self.common.files.denials().explain(DenialKind::Run, &target, reason, Some(Remedy::TrustCommands));
        format!("{target}: {reason}")
    }

    /// The variables that a child gets, of those that its parent passes on.
    pub(super) fn handed_over(
        &self,
        from: Holder,
        to: Holder,
        env: Vec<(String, String)>,
    ) -> Vec<(String, String)> {
        let (parent, child) = (self.grants(from), self.grants(to));
        match (from, to) {
            (Holder::Anyone, Holder::Skill) => {
                child.environment(env.into_iter().filter(|(name, _)| is_plain(name)))
            }
            (Holder::Skill, Holder::Anyone) => {
                let is_private =
                    |name: &String| parent.set_variables.get(name) != child.set_variables.get(name);
                let public = |name: &String| {
                    child.set_variables.get(name).or(child.default_variables.get(name)).cloned()
                };
                let kept = |(name, value)| {
                    if is_private(&name) {
                        public(&name).map(|value| (name, value))
                    } else {
                        Some((name, value))
                    }
                };
                env.into_iter().filter_map(kept).collect()
            }
            _ => env,
        }
    }
}

/// Whether a variable is only data to the program that gets it.
fn is_plain(name: &str) -> bool {
    let upper = name.to_ascii_uppercase();
    let matches =
        |listed: &str| listed.strip_suffix('*').map_or(upper == listed, |start| upper.starts_with(start));
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !STEERING_VARIABLES.split(' ').any(matches)
}
