//! Turns a policy into the files and the environment of one run.

use super::{Script, Workspace};
use crate::Runtime;
use crate::error::{Error, IoContext, Result};
use crate::policy::{Settings, real_path};
use crate::sandbox::{Access, BIN, Mounts, Network, Protected};
use crate::text::random_name;
use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The host's time zone and the zone database are public, and dates are wrong without them.
const TIME_ZONES: [&str; 2] = ["/etc/localtime", "/usr/share/zoneinfo"];

/// A run's `HOME` and `TMPDIR`. They exist on disk only from the first write until the drop.
pub(super) struct Scratch {
    pub home: PathBuf,
    pub temporary: PathBuf,
}

impl Scratch {
    pub(super) fn new() -> Self {
        static PARENT: LazyLock<PathBuf> = LazyLock::new(|| real_path(&env::temp_dir()));
        let folder = |kind| PARENT.join(format!("skillcell-{kind}-{}", random_name()));
        Self { home: folder("home"), temporary: folder("tmp") }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for folder in [&self.home, &self.temporary] {
            drop(std::fs::remove_dir_all(folder));
        }
    }
}

pub(super) fn mounts(
    script: &Script,
    settings: &Settings,
    workspace: &Workspace,
    scratch: &Scratch,
) -> Result<Mounts> {
    let runtime = &script.runtime;
    let mut mounts = Mounts::default();
    for path in TIME_ZONES {
        drop(mounts.grant_elsewhere(path.as_ref()));
    }
    mounts.grant(&script.skill.dir, Access::Read).doing("open the skill", &script.skill.dir)?;
    mounts.grant_later(scratch.home.clone(), Access::Scratch);
    mounts.grant_later(scratch.temporary.clone(), Access::Scratch);
    mount_workspace(runtime, &mut mounts, workspace)?;

    let reads = settings.allow_read.iter().map(|path| (path, Access::Read));
    for (given, access) in reads.chain(settings.allow_write.iter().map(|path| (path, Access::Write))) {
        let path = real_path(&std::path::absolute(given).doing("grant", given)?);
        refuse_what_no_grant_opens(runtime, &path, access)?;
        if access == Access::Write {
            std::fs::create_dir_all(path.parent().unwrap_or(&path)).doing("create the folder of", given)?;
        }
        let verb = if access == Access::Read { "grant reading" } else { "grant writing to" };
        mounts.grant(&path, access).doing(verb, given)?;
    }
    for given in settings.allow_read.iter().chain(&settings.allow_write).chain(&settings.workspace) {
        mounts.alias(std::path::absolute(given).doing("find", given)?, real_path(given));
    }
    Ok(mounts)
}

pub(super) fn mount_workspace(runtime: &Runtime, mounts: &mut Mounts, workspace: &Workspace) -> Result<()> {
    let path = workspace.path();
    refuse_what_no_grant_opens(runtime, path, Access::Write)?;
    if path.exists() {
        mounts.grant(path, Access::Write).doing("open the workspace", path)
    } else {
        mounts.grant_later(path.into(), Access::Write);
        Ok(())
    }
}

pub(super) fn protected(runtime: &Runtime, policy_files: Vec<PathBuf>) -> Protected {
    let cache = Some(runtime.cache_dir().into());
    Protected { cache, skill_roots: runtime.skill_roots(), policy_files, ..Default::default() }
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
    Err(Error::Policy(format!("{} {reason}; grant another folder", path.display())))
}

/// Later sources win: our defaults, the caller, the policy, and the placeholders for secrets.
pub(super) fn environment(
    script: &Script,
    settings: &Settings,
    scratch: &Scratch,
    cwd: &Path,
    network: &Network,
) -> Result<Vec<(String, String)>> {
    let paths = [
        ("HOME", &*scratch.home),
        ("TMPDIR", &scratch.temporary),
        ("SKILL_DIR", &script.skill.dir),
        ("PWD", cwd),
    ];
    let mut variables = BTreeMap::from([("PATH".into(), BIN.into()), ("LANG".into(), "C.UTF-8".into())]);
    for (name, path) in paths {
        variables.insert(name.to_owned(), as_text(path)?);
    }
    variables.extend(host_time_zone().map(|zone| ("TZ".into(), zone.into())));
    variables.extend(script.env.iter().cloned());
    for variable in &settings.env {
        let value = variable.value.clone().or_else(|| env::var(&variable.name).ok());
        variables.extend(value.map(|value| (variable.name.clone(), value)));
    }
    variables.extend(network.placeholders());
    let is_malformed = |(name, value): &(&String, &String)| {
        name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
    };
    if let Some((name, _)) = variables.iter().find(is_malformed) {
        return Err(Error::Policy(format!(
            "the environment variable {name:?} needs a name without `=`, and no NUL character"
        )));
    }
    Ok(variables.into_iter().collect())
}

/// Its name, unless it is UTC. Not every engine reads `/etc/localtime`.
fn host_time_zone() -> Option<&'static str> {
    static ZONE: LazyLock<Option<String>> = LazyLock::new(|| {
        let file = Path::new(TIME_ZONES[0]).canonicalize().ok()?;
        Some(file.to_str()?.split_once("/zoneinfo/")?.1.into())
    });
    ZONE.as_deref().filter(|zone| !zone.ends_with("UTC"))
}

pub(super) fn as_text(path: &Path) -> Result<String> {
    let text = path.to_str().map(Into::into);
    text.ok_or_else(|| {
        Error::Unsupported(format!(
            "{} is not a UTF-8 path, which WebAssembly needs; rename it",
            path.display()
        ))
    })
}
