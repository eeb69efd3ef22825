//! The environment variables that a run starts with. Nothing is inherited unless the policy says so.

use super::grants::{HOME, as_text};
use crate::conventions::BIN;
use crate::error::{Error, Result};
use crate::policy::{Settings, real_path};
use crate::sandbox::Network;
use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::sync::LazyLock;

type Variables = BTreeMap<String, String>;

pub(super) fn defaults(tmp: Option<&Path>, skill: Option<&Path>, cwd: &Path) -> Result<Variables> {
    let mut variables = Variables::from([("PATH".into(), BIN.into()), ("LANG".into(), "C.UTF-8".into())]);
    for (name, path) in [("HOME", Some(&**HOME)), ("TMPDIR", tmp), ("SKILL_DIR", skill), ("PWD", Some(cwd))] {
        variables.extend(path.map(as_text).transpose()?.map(|path| (name.into(), path)));
    }
    variables.extend(HOST_ZONE.clone().map(|zone| ("TZ".into(), zone)));
    Ok(variables)
}

pub(super) fn set_by_the_operator(settings: &Settings, network: &Network) -> Result<Variables> {
    let mut variables = Variables::new();
    for variable in &settings.env {
        let value = variable.value.clone().or_else(|| env::var(&variable.name).ok());
        variables.extend(value.map(|value| (variable.name.clone(), value)));
    }
    variables.extend(network.placeholders());
    variables.iter().try_for_each(|(name, value)| require_well_formed(name, value))?;
    Ok(variables)
}

pub(super) fn require_well_formed(name: &str, value: &str) -> Result<()> {
    if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
        let reason =
            format!("the environment variable {name:?} needs a name without `=`, and no NUL character");
        return Err(Error::policy(reason));
    }
    Ok(())
}

/// A name or a rule that every engine understands, since not all of them read `/etc/localtime`.
/// `None` if the host is on UTC.
static HOST_ZONE: LazyLock<Option<String>> = LazyLock::new(|| {
    let name_of =
        |file: &str| Some(real_path(file.as_ref()).to_str()?.split_once("/zoneinfo/")?.1.to_owned());
    let system = name_of("/etc/localtime").filter(|zone| !zone.ends_with("UTC"));
    match env::var("TZ").as_deref().map(|zone| zone.trim_start_matches(':')) {
        Err(_) | Ok("/etc/localtime") => system,
        // As in C, an empty one is UTC.
        Ok("" | "UTC") => system.map(|_| "UTC".into()),
        Ok(file) if file.starts_with('/') => name_of(file).or(system),
        Ok(zone) => Some(zone.into()),
    }
});
