//! One layer of a policy. Its fields are the keys of a policy file.

use super::values::{self, HostGrant, Proxy, Secret, Variable};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

/// Several times what the fastest machine can burn.
const FUEL_PER_SECOND: f64 = 100e9;

#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Settings {
    pub workspace: Option<PathBuf>,
    pub allow_read: Vec<PathBuf>,
    pub allow_write: Vec<PathBuf>,
    pub allow_net: Vec<HostGrant>,
    pub proxy: Option<Proxy>,
    pub audit: Option<PathBuf>,
    pub env: Vec<Variable>,
    pub secret: Vec<Secret>,
    pub with: Vec<String>,
    pub allow_compiled: Vec<String>,
    pub index: Option<String>,
    pub npm_registry: Option<String>,
    pub offline: Option<bool>,
    pub allow_run: Vec<String>,
    pub native: Option<bool>,
    pub allow_wasm: Option<bool>,
    pub trust_commands: Option<bool>,
    #[serde(deserialize_with = "values::deserialize_seconds")]
    pub timeout: Option<Duration>,
    pub fuel: Option<u64>,
    #[serde(deserialize_with = "values::deserialize_size")]
    pub memory: Option<u64>,
    #[serde(deserialize_with = "values::deserialize_size")]
    pub max_disk: Option<u64>,
    #[serde(deserialize_with = "values::deserialize_size")]
    pub max_output: Option<u64>,
    /// A file's per-skill sections, which `file::parse` moves out.
    pub(super) skill: BTreeMap<PathBuf, Settings>,
    /// The policy files that these settings came from.
    #[serde(skip)]
    pub sources: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub timeout: Duration,
    pub fuel: u64,
    pub memory: u64,
    pub disk: u64,
    pub output: u64,
}

impl Settings {
    pub(crate) fn limits(&self) -> Limits {
        let timeout = self.timeout.unwrap_or(Duration::from_secs(30));
        Limits {
            timeout,
            fuel: self.fuel.unwrap_or((timeout.as_secs_f64().max(1.0) * FUEL_PER_SECOND) as u64),
            memory: self.memory.unwrap_or(512 << 20),
            disk: self.max_disk.unwrap_or(1 << 30),
            output: self.max_output.unwrap_or(1 << 20),
        }
    }

    /// The same limits, packages and workspace, with nothing that lets code reach more.
    pub(super) fn without_grants(&self) -> Self {
        Self {
            allow_read: Vec::new(),
            allow_write: Vec::new(),
            allow_net: Vec::new(),
            allow_run: Vec::new(),
            env: Vec::new(),
            secret: Vec::new(),
            native: self.native.filter(|allowed| !allowed),
            allow_wasm: self.allow_wasm.filter(|allowed| !allowed),
            ..self.clone()
        }
    }

    /// Whether these, which were made by adding to `less`, let code reach more.
    pub(super) fn grant_more_than(&self, less: &Self) -> bool {
        fn adds<T: PartialEq>(more: &[T], less: &[T]) -> bool {
            more.iter().any(|item| !less.contains(item))
        }
        let is_on =
            |settings: &Self| [settings.native, settings.allow_wasm].map(|switch| switch == Some(true));
        adds(&self.allow_read, &less.allow_read)
            || adds(&self.allow_write, &less.allow_write)
            || adds(&self.allow_net, &less.allow_net)
            || adds(&self.allow_run, &less.allow_run)
            || adds(&self.env, &less.env)
            || self.secret.len() > less.secret.len()
            || is_on(self) != is_on(less)
    }

    /// The names of the environment variables and secrets that scripts get.
    pub(crate) fn variables(&self) -> impl Iterator<Item = String> {
        let secrets = self.secret.iter().map(|secret| &secret.name);
        self.env.iter().map(|variable| &variable.name).chain(secrets).cloned()
    }

    pub(super) fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.allow_read
            .iter_mut()
            .chain(&mut self.allow_write)
            .chain(&mut self.workspace)
            .chain(&mut self.audit)
    }

    /// Lists add up; for the rest, `other` wins where it is set.
    pub(super) fn merge(&mut self, other: &Self) {
        self.allow_read.extend_from_slice(&other.allow_read);
        self.allow_write.extend_from_slice(&other.allow_write);
        self.allow_net.extend_from_slice(&other.allow_net);
        self.env.extend_from_slice(&other.env);
        self.secret.extend_from_slice(&other.secret);
        self.with.extend_from_slice(&other.with);
        self.allow_compiled.extend_from_slice(&other.allow_compiled);
        self.allow_run.extend_from_slice(&other.allow_run);
        self.sources.extend_from_slice(&other.sources);
        self.take_choices(other);
    }

    /// Takes whatever `other` sets that can have only one value.
    pub(super) fn take_choices(&mut self, other: &Self) {
        self.env.retain(|mine| other.env.iter().all(|theirs| theirs.name != mine.name || theirs == mine));
        self.workspace = other.workspace.clone().or(self.workspace.take());
        self.proxy = other.proxy.clone().or(self.proxy.take());
        self.audit = other.audit.clone().or(self.audit.take());
        self.index = other.index.clone().or(self.index.take());
        self.npm_registry = other.npm_registry.clone().or(self.npm_registry.take());
        self.offline = other.offline.or(self.offline);
        self.native = other.native.or(self.native);
        self.allow_wasm = other.allow_wasm.or(self.allow_wasm);
        self.trust_commands = other.trust_commands.or(self.trust_commands);
        self.timeout = other.timeout.or(self.timeout);
        self.fuel = other.fuel.or(self.fuel);
        self.memory = other.memory.or(self.memory);
        self.max_disk = other.max_disk.or(self.max_disk);
        self.max_output = other.max_output.or(self.max_output);
    }
}
