//! Turns a policy into what the programs of one run can reach.

#![expect(clippy::disallowed_methods, reason = "the operator names these paths")]

use super::{Home, Runtime, SkillPlace, Workspace, environment, native};
use crate::conventions::own_path;
use crate::error::{Error, IoContext, Result};
use crate::policy::{Settings, real_path};
use crate::sandbox::{Access, Budget, Files, Grants, Holder, Mounts, Network, Protected, SkillGrants};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

/// These are public. Without them dates are wrong, and scripts quietly draw text in a fallback font.
const ZONES_AND_FONTS: [&str; 3] = ["/etc/localtime", "/usr/share/zoneinfo", "/usr/share/fonts"];
pub(super) const TMP: &str = "/tmp";
/// Where the private one goes when the real `/tmp` is granted.
const OTHER_TMP: &str = own_path!("/tmp");

/// What scripts are told that `$HOME` is: the real path, so that grants under it are found.
pub(super) static HOME: LazyLock<PathBuf> = LazyLock::new(|| {
    let is_usable = |home: &PathBuf| home.is_absolute() && home.parent().is_some() && home != Path::new(TMP);
    std::env::home_dir().filter(is_usable).map_or("/home/user".into(), |home| home.components().collect())
});

/// What a run works on.
#[derive(Clone)]
pub(super) struct Site {
    pub workspace: Workspace,
    pub skill: Option<SkillPlace>,
    /// For any code.
    pub common: Settings,
    /// For the skill's own files, if the policy gives them more.
    pub own: Option<Settings>,
}

impl Site {
    pub(super) fn runtime(&self) -> &Runtime {
        &self.workspace.runtime
    }

    pub(super) fn settings(&self, holder: Holder) -> &Settings {
        self.own.as_ref().filter(|_| holder == Holder::Skill).unwrap_or(&self.common)
    }

    /// What any code can see and change.
    pub(super) fn common_files(&self, budget: Arc<Budget>) -> Result<Arc<Files>> {
        let (mounts, protected) = (self.mounts(Holder::Anyone)?, self.protected(Holder::Anyone));
        Ok(Files::new(mounts, protected, budget, Arc::default(), self.runtime().queue().open_files_per_run))
    }

    pub(super) fn grants(&self, budget: Arc<Budget>, cwd: &Path) -> Result<(Grants, SkillGrants)> {
        let files = self.common_files(budget)?;
        let network = Network::new(&self.common, files.budget().clone(), files.denials().clone())?;
        let own = self.own.as_ref().map(|settings| {
            let files = files.with_grants(self.mounts(Holder::Skill)?, self.protected(Holder::Skill));
            self.complete(settings, files, network.with_grants(settings)?, cwd)
        });
        let own = own.transpose()?;
        let folders = self.skill.iter().flat_map(SkillPlace::folders).map(Into::into).collect();
        Ok((self.complete(&self.common, files, network, cwd)?, SkillGrants { folders, own }))
    }

    fn complete(
        &self,
        settings: &Settings,
        files: Arc<Files>,
        network: Network,
        cwd: &Path,
    ) -> Result<Grants> {
        let tmp = files.mounts.iter().find(|mount| mount.access == Access::Scratch).map(|mount| &*mount.at);
        let skill = self.skill.as_ref().map(|skill| &*skill.dir);
        Ok(Grants {
            toolbox: native::toolbox(self.runtime(), settings)?,
            allow_wasm: settings.allow_wasm == Some(true),
            is_native: settings.native == Some(true),
            default_variables: environment::defaults(tmp, skill, cwd)?,
            set_variables: environment::set_by_the_operator(settings, &network)?,
            files,
            network,
        })
    }

    fn mounts(&self, holder: Holder) -> Result<Mounts> {
        let (runtime, settings) = (self.runtime(), self.settings(holder));
        let mut mounts = Mounts::default();
        for path in ZONES_AND_FONTS {
            drop(mounts.grant_elsewhere(path.as_ref()));
        }
        runtime.engines().mount_python(&mut mounts, &Default::default());
        if let Some(skill) = &self.skill {
            mounts.grant(&skill.dir, Access::Read).doing("open the skill", &skill.dir)?;
            // The copy counts as the skill's code, so nothing with fewer grants may change it.
            if let (Some(copy), Holder::Anyone, Some(_)) = (&skill.copy, holder, &self.own) {
                mounts.grant(copy, Access::Read).doing("open", copy)?;
            }
        }
        mount_workspace(&mut mounts, &self.workspace)?;

        let reads = settings.allow_read.iter().map(|path| (path, Access::Read));
        for (given, access) in reads.chain(settings.allow_write.iter().map(|path| (path, Access::Write))) {
            let path = real_path(&std::path::absolute(given).doing("grant", given)?);
            refuse_what_no_grant_opens(runtime, &path, access)?;
            if access == Access::Write {
                std::fs::create_dir_all(path.parent().unwrap_or(&path))
                    .doing("create the folder of", given)?;
            }
            let verb = if access == Access::Read { "grant reading" } else { "grant writing to" };
            mounts.grant(&path, access).doing(verb, given)?;
        }
        for given in settings.allow_read.iter().chain(&settings.allow_write).chain(&settings.workspace) {
            mounts.alias(std::path::absolute(given).doing("find", given)?, real_path(given));
        }
        self.mount_private_folders(&mut mounts);
        Ok(mounts)
    }

    /// After the grants, because a grant of the real folder comes first.
    fn mount_private_folders(&self, mounts: &mut Mounts) {
        let is_granted = |path: &Path| mounts.iter().any(|mount| path.starts_with(&mount.at));
        let (tmp, has_real_home) =
            (if is_granted(TMP.as_ref()) { OTHER_TMP } else { TMP }, is_granted(&HOME));
        cover_private_folders(mounts, self.runtime());
        mounts.grant_later(self.workspace.tmp.clone(), tmp.as_ref(), Access::Scratch);
        if !has_real_home {
            let skill = self.skill.as_ref().map(|skill| &*skill.identity);
            mounts.grant_later(Arc::new(Home::of(&self.workspace.homes_dir(), skill)), &HOME, Access::Home);
        }
    }

    fn protected(&self, holder: Holder) -> Protected {
        let guards_home = holder == Holder::Anyone && self.own.is_some();
        let audit = self.common.audit.as_deref().map(real_path);
        let policy_files = self.common.sources.iter().cloned().chain(audit).collect();
        Protected { policy_files, guards_home, ..protected(&self.workspace) }
    }
}

pub(super) fn mount_workspace(mounts: &mut Mounts, workspace: &Workspace) -> Result<()> {
    let path = workspace.path();
    refuse_what_no_grant_opens(&workspace.runtime, path, Access::Write)?;
    if path.exists() {
        mounts.grant(path, Access::Write).doing("open the workspace", path)
    } else {
        mounts.grant_later(Arc::new(path.to_owned()), path, Access::Write);
        Ok(())
    }
}

/// A wide grant, such as of `~`, must not show one skill what another has saved.
pub(super) fn cover_private_folders(mounts: &mut Mounts, runtime: &Runtime) {
    mounts.cover(runtime.homes_dir());
    mounts.cover(runtime.scratch_root().parent());
}

pub(super) fn protected(workspace: &Workspace) -> Protected {
    Protected {
        cache: Some(workspace.runtime.cache_dir().into()),
        skill_roots: workspace.runtime.skill_roots(),
        policy_files: workspace.policy_files.clone(),
        unwatched: (!workspace.is_in_a_project).then(|| workspace.path().into()),
        ..Default::default()
    }
}

fn refuse_what_no_grant_opens(runtime: &Runtime, path: &Path, access: Access) -> Result<()> {
    let reason =
        if path.starts_with("/proc") || path.starts_with("/sys") || Path::new("/dev").starts_with(path) {
            "would show a script this process's memory and secrets, or the machine's devices"
        } else if access == Access::Write && path.starts_with(runtime.cache_dir()) {
            "is in skillcell's cache, which no script may write to"
        } else {
            return Ok(());
        };
    Err(Error::policy(format!("{} {reason}; grant another folder", path.display())))
}

pub(super) fn as_text(path: &Path) -> Result<String> {
    let text = path.to_str().map(Into::into);
    text.ok_or_else(|| {
        Error::unsupported(format!(
            "{} is not a UTF-8 path, which WebAssembly needs; rename it",
            path.display()
        ))
    })
}
