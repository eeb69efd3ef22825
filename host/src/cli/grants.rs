//! The options that make a policy, shared by every command that runs scripts.

use super::project::holds_home;
use crate::policy::{HostGrant, LivePolicy, Secret, Variable, parse_size, seconds};
use crate::{Error, Policy, Result};
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
#[command(next_help_heading = "What a script gets")]
pub(super) struct GrantArgs {
    /// Read these settings from a TOML file; options add to it
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The writable working folder [default: a new one, kept if the script writes to it]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Use a new workspace if --workspace is your home folder or one above it
    #[arg(long, requires = "workspace")]
    spare_home: bool,
    /// Let scripts read a file or folder
    #[arg(long, value_name = "PATH")]
    allow_read: Vec<PathBuf>,
    /// Let scripts read and write a file or folder
    #[arg(long, value_name = "PATH")]
    allow_write: Vec<PathBuf>,
    /// Let scripts make HTTP requests to a host [default ports: 80 and 443]
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_net: Vec<HostGrant>,
    /// Send scripts' requests and package downloads through this HTTP proxy
    // Parsed later, because clap would repeat its password in a message.
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// Append a line of JSON to this file for each run
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
    /// Set an environment variable, or pass on ours
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<Variable>,
    /// Send our $NAME to one host in request headers; the script sees only a placeholder
    // Parsed later, because clap would repeat a mistyped value in its message.
    #[arg(long, value_name = "NAME@HOST[:PORT]")]
    secret: Vec<String>,
    /// Provide a Python package, or npm:NAME
    #[arg(long, value_name = "PACKAGE")]
    with: Vec<String>,
    /// Take Python packages from this index alone [default: as pip or uv is set]
    #[arg(long, value_name = "URL")]
    index: Option<String>,
    /// Take npm packages from this registry [default: as npm is set]
    #[arg(long, value_name = "URL")]
    npm_registry: Option<String>,
    /// Use only packages that are already cached
    #[arg(long)]
    offline: bool,
    /// Let scripts start a host program, in the operating-system jail
    #[arg(long, value_name = "PROGRAM")]
    allow_run: Vec<String>,
    /// Run scripts on the host's interpreters, in the operating-system jail
    #[arg(long)]
    native: bool,
    /// Let a Python package use its makers' wheel for WebAssembly
    #[arg(long, value_name = "PACKAGE")]
    allow_compiled: Vec<String>,
    /// Let a skill's own WASI .wasm programs run
    #[arg(long)]
    allow_wasm: bool,
    /// Time limit [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// Limit on WebAssembly instructions [default: more than the time limit can use]
    #[arg(long, value_name = "N")]
    fuel: Option<u64>,
    /// Memory limit [default: 512M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    /// Limit on bytes written to files [default: 1G]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_disk: Option<u64>,
    /// Limit on each captured output stream [default: 1M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_output: Option<u64>,
}

pub(super) fn parse_seconds(text: &str) -> Result<Duration> {
    seconds(text.parse().map_err(|_| Error::policy("give a number of seconds, as in 30 or 0.5"))?)
}

impl GrantArgs {
    pub(super) fn policy(self) -> Result<Policy> {
        Ok(self.live_policy()?.current())
    }

    pub(super) fn live_policy(self) -> Result<LivePolicy> {
        let mut options = Policy::default();
        let settings = options.settings_mut();
        settings.workspace = self.workspace.filter(|folder| !(self.spare_home && holds_home(folder)));
        settings.allow_read = self.allow_read;
        settings.allow_write = self.allow_write;
        settings.allow_net = self.allow_net;
        settings.proxy = self.proxy.map(|url| url.parse()).transpose()?;
        settings.audit = self.audit;
        settings.env = self.env;
        settings.secret = self.secret.iter().map(|text| text.parse()).collect::<Result<Vec<Secret>>>()?;
        settings.with = self.with;
        settings.index = self.index;
        settings.npm_registry = self.npm_registry;
        settings.offline = self.offline.then_some(true);
        settings.allow_compiled = self.allow_compiled;
        settings.allow_run = self.allow_run;
        settings.native = self.native.then_some(true);
        settings.allow_wasm = self.allow_wasm.then_some(true);
        settings.timeout = self.timeout;
        settings.fuel = self.fuel;
        settings.memory = self.memory;
        settings.max_disk = self.max_disk;
        settings.max_output = self.max_output;
        match self.policy {
            Some(file) => LivePolicy::from_file(file, options),
            None => Ok(options.into()),
        }
    }
}
