//! What a script may touch, and how much it may use. Only the operator sets it.

#[cfg(feature = "mcp")]
mod addition;
pub(crate) mod credentials;
mod file;
mod live;
mod settings;
mod values;

pub use live::LivePolicy;
pub use values::{HostGrant, Proxy, Secret, parse_size};

#[cfg(feature = "mcp")]
pub(crate) use addition::Addition;
#[cfg(feature = "cli")]
pub(crate) use file::replace as replace_file;
pub(crate) use settings::{Limits, Settings};
#[cfg(feature = "cli")]
pub(crate) use values::seconds;
pub(crate) use values::{Variable, real_path, with_home};

use crate::error::Result;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Grants and limits for running scripts.
///
/// By default a script can read its own skill and write to a new workspace. It has no other file,
/// no network, no inherited environment and no host program.
///
/// ```
/// use skillcell::Policy;
/// use std::time::Duration;
///
/// let policy = Policy::default()
///     .allow_read("./data")
///     .allow_net("api.example.org".parse()?)
///     .timeout(Duration::from_secs(5))
///     .for_skill("./skills/reports", Policy::default().allow_write("./reports"));
/// # Ok::<(), skillcell::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Policy {
    all: Settings,
    /// By where the skill lives, so that another skill of the same name gets none of it.
    skills: Vec<(PathBuf, Settings)>,
    /// The code that runs is a client's changed copy of a skill.
    pub(crate) is_for_a_changed_copy: bool,
}

impl Policy {
    /// Reads a TOML policy file. Its relative paths are relative to the file, and scripts cannot
    /// write to it.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        file::parse(&file::text(path.as_ref())?, path.as_ref())
    }

    /// Adds the grants of `extra`, and takes its limits, for the skill at this folder or archive.
    pub fn for_skill(mut self, location: impl AsRef<Path>, extra: Policy) -> Self {
        self.skills.push((real_path(location.as_ref()), extra.all));
        self
    }

    /// Adds the grants of `other`, and takes the limits that it sets, for every skill.
    pub fn overridden_by(mut self, other: Policy) -> Self {
        for (_, settings) in &mut self.skills {
            settings.take_choices(&other.all);
        }
        self.all.merge(&other.all);
        self.skills.extend(other.skills);
        self
    }

    /// The working folder, which is writable and made if it is missing. Default: a new one.
    pub fn workspace(mut self, path: impl Into<PathBuf>) -> Self {
        self.all.workspace = Some(path.into());
        self
    }

    /// Lets scripts read a file or folder, at its real path.
    pub fn allow_read(mut self, path: impl Into<PathBuf>) -> Self {
        self.all.allow_read.push(path.into());
        self
    }

    /// Lets scripts read and write a file or folder. Inside it, `.git`, skills and agent
    /// configuration stay read-only unless they are granted themselves.
    pub fn allow_write(mut self, path: impl Into<PathBuf>) -> Self {
        self.all.allow_write.push(path.into());
        self
    }

    /// Lets scripts make HTTP and HTTPS requests to a host.
    pub fn allow_net(mut self, host: HostGrant) -> Self {
        self.all.allow_net.push(host);
        self
    }

    /// Sends scripts' requests, and package downloads, through a proxy. Hosts must still be allowed.
    pub fn proxy(mut self, proxy: Proxy) -> Self {
        self.all.proxy = Some(proxy);
        self
    }

    /// Appends a line of JSON to this file for each run. No script starts if it cannot be opened.
    pub fn audit(mut self, path: impl Into<PathBuf>) -> Self {
        self.all.audit = Some(path.into());
        self
    }

    /// Sets an environment variable. Scripts can read it: use [`secret`](Self::secret) for a token.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.all.env.push(Variable { name: name.into(), value: Some(value.into()) });
        self
    }

    /// Passes on one of this process's environment variables, if it is set.
    pub fn inherit_env(mut self, name: impl Into<String>) -> Self {
        self.all.env.push(Variable { name: name.into(), value: None });
        self
    }

    /// Lets scripts use a credential with one host without ever holding it. The host must also
    /// be allowed.
    pub fn secret(mut self, secret: Secret) -> Self {
        self.all.secret.push(secret);
        self
    }

    /// Provides a Python package, such as `pypdf` or `pypdf>=5`.
    pub fn with_package(mut self, requirement: impl Into<String>) -> Self {
        self.all.with.push(requirement.into());
        self
    }

    /// Takes Python packages from this index alone, whatever pip's and uv's settings name.
    pub fn index(mut self, url: impl Into<String>) -> Self {
        self.all.index = Some(url.into());
        self
    }

    /// Takes npm packages from this registry, except in scopes that `.npmrc` gives their own.
    pub fn npm_registry(mut self, url: impl Into<String>) -> Self {
        self.all.npm_registry = Some(url.into());
        self
    }

    /// Uses only packages that are already in the cache.
    pub fn offline(mut self, offline: bool) -> Self {
        self.all.offline = Some(offline);
        self
    }

    /// Lets a Python package use its makers' wheel for WebAssembly, as a few well-known ones may anyway.
    pub fn allow_compiled(mut self, package: impl Into<String>) -> Self {
        self.all.allow_compiled.push(package.into());
        self
    }

    /// Lets scripts start a host program, in the operating-system jail.
    pub fn allow_run(mut self, program: impl Into<String>) -> Self {
        self.all.allow_run.push(program.into());
        self
    }

    /// Runs scripts on the host's interpreters, in the operating-system jail, with no fuel limit.
    pub fn native(mut self, native: bool) -> Self {
        self.all.native = Some(native);
        self
    }

    /// Lets a skill's own `.wasm` programs run.
    pub fn allow_wasm(mut self, allow: bool) -> Self {
        self.all.allow_wasm = Some(allow);
        self
    }

    /// Extends a skill's own grants, given with [`for_skill`](Self::for_skill), to command lines and
    /// to any other code that runs for that skill. Otherwise only its own files have them.
    pub fn trust_commands(mut self, trust: bool) -> Self {
        self.all.trust_commands = Some(trust);
        self
    }

    /// Limits wall-clock time, sleeping included. Default: 30 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.all.timeout = Some(timeout);
        self
    }

    /// Limits WebAssembly instructions, repeatably. Default: more than the time limit can use.
    pub fn fuel(mut self, fuel: u64) -> Self {
        self.all.fuel = Some(fuel);
        self
    }

    /// Limits the memory of a script and its children, interpreters included. Default: 512 MiB.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.all.memory = Some(bytes);
        self
    }

    /// Limits the bytes added to files. Each new file or folder counts as 4 KiB more, and deleting
    /// gives nothing back. Default: 1 GiB.
    pub fn max_disk(mut self, bytes: u64) -> Self {
        self.all.max_disk = Some(bytes);
        self
    }

    /// Limits how much of each output stream is captured; the script goes on. Default: 1 MiB.
    pub fn max_output(mut self, bytes: u64) -> Self {
        self.all.max_output = Some(bytes);
        self
    }

    /// What holds for every skill.
    pub(crate) fn settings_mut(&mut self) -> &mut Settings {
        &mut self.all
    }

    /// The names of the environment variables and secrets that any script gets.
    #[cfg(feature = "cli")]
    pub(crate) fn variables(&self) -> impl Iterator<Item = String> {
        self.skills.iter().map(|(_, own)| own).chain([&self.all]).flat_map(Settings::variables)
    }

    /// For a copy of a skill that a client has changed: skills keep only the grants that any code has.
    pub(crate) fn without_skill_grants(mut self) -> Self {
        self.is_for_a_changed_copy = true;
        for (_, own) in &mut self.skills {
            if own.trust_commands.or(self.all.trust_commands) != Some(true) {
                *own = own.without_grants();
            }
        }
        self
    }

    /// What holds for the files of the skill at this canonical location.
    pub(crate) fn settings_for(&self, location: &Path) -> Settings {
        self.merged(location, Settings::clone)
    }

    /// What holds for any code in a run for this skill, and for its own files if they get more.
    pub(crate) fn settings_by_holder(&self, location: Option<&Path>) -> (Settings, Option<Settings>) {
        let location = location.unwrap_or("".as_ref());
        let (own, common) = (self.settings_for(location), self.merged(location, Settings::without_grants));
        let is_apart = own.trust_commands != Some(true) && own.grant_more_than(&common);
        if is_apart { (common, Some(own)) } else { (own, None) }
    }

    fn merged(&self, location: &Path, adjust: fn(&Settings) -> Settings) -> Settings {
        let mut settings = self.all.clone();
        for (_, extra) in self.skills.iter().filter(|(path, _)| path == location) {
            settings.merge(&adjust(extra));
        }
        settings.paths_mut().for_each(|path| *path = values::with_home(path));
        settings
    }
}
