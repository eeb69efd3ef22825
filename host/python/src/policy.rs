//! A policy from Python's keyword arguments.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use pyo3::prelude::*;
use skillcell::policy::{LivePolicy, parse_size};

use crate::errors::{Failure, settings};

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Grants {
    file: Option<PathBuf>,
    workspace: Option<PathBuf>,
    allow_read: Vec<PathBuf>,
    allow_write: Vec<PathBuf>,
    allow_net: Vec<String>,
    proxy: Option<String>,
    audit: Option<PathBuf>,
    allow_run: Vec<String>,
    env: BTreeMap<String, String>,
    secrets: Vec<String>,
    packages: Vec<String>,
    allow_compiled: Vec<String>,
    index: Option<String>,
    npm_registry: Option<String>,
    offline: Option<bool>,
    native: Option<bool>,
    allow_wasm: Option<bool>,
    timeout: Option<f64>,
    fuel: Option<u64>,
    memory: Option<String>,
    max_disk: Option<String>,
    max_output: Option<String>,
}

#[pyclass(frozen)]
pub(crate) struct Policy(pub(crate) LivePolicy);

#[pymethods]
impl Policy {
    #[new]
    fn new(grants: &str) -> Result<Self, Failure> {
        use skillcell::Policy as Host;

        fn apply<T>(policy: &mut Host, values: impl IntoIterator<Item = T>, add: fn(Host, T) -> Host) {
            *policy = values.into_iter().fold(std::mem::take(policy), add);
        }

        let grants: Grants = settings("PolicyError", grants)?;
        let size = |text: Option<String>| text.as_deref().map(parse_size).transpose();
        let seconds = |seconds: f64| {
            let duration = Duration::try_from_secs_f64(seconds).ok().filter(|duration| !duration.is_zero());
            duration.ok_or_else(|| {
                Failure::new("PolicyError", "policy", "timeout must be a positive number of seconds")
            })
        };
        let mut policy = Host::default();
        apply(&mut policy, grants.workspace, Host::workspace);
        apply(&mut policy, grants.allow_read, Host::allow_read);
        apply(&mut policy, grants.allow_write, Host::allow_write);
        apply(
            &mut policy,
            grants.allow_net.iter().map(|host| host.parse()).collect::<skillcell::Result<Vec<_>>>()?,
            Host::allow_net,
        );
        apply(&mut policy, grants.proxy.map(|url| url.parse()).transpose()?, Host::proxy);
        apply(&mut policy, grants.audit, Host::audit);
        apply(&mut policy, grants.allow_compiled, Host::allow_compiled);
        apply(&mut policy, grants.allow_run, Host::allow_run);
        apply(&mut policy, grants.env, |policy, (name, value)| policy.env(name, value));
        apply(
            &mut policy,
            grants.secrets.iter().map(|secret| secret.parse()).collect::<skillcell::Result<Vec<_>>>()?,
            Host::secret,
        );
        apply(&mut policy, grants.packages, Host::with_package);
        apply(&mut policy, grants.index, Host::index);
        apply(&mut policy, grants.npm_registry, Host::npm_registry);
        apply(&mut policy, grants.offline, Host::offline);
        apply(&mut policy, grants.native, Host::native);
        apply(&mut policy, grants.allow_wasm, Host::allow_wasm);
        apply(&mut policy, grants.timeout.map(seconds).transpose()?, Host::timeout);
        apply(&mut policy, grants.fuel, Host::fuel);
        apply(&mut policy, size(grants.memory)?, Host::memory);
        apply(&mut policy, size(grants.max_disk)?, Host::max_disk);
        apply(&mut policy, size(grants.max_output)?, Host::max_output);
        Ok(Self(match grants.file {
            Some(file) => LivePolicy::from_file(file, policy)?,
            None => policy.into(),
        }))
    }
}
