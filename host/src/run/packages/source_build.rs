//! Turns a source package into a wheel. Its code runs in WebAssembly, with no network and only its own folder.

use super::declared::{Requirement, refusal};
use super::installer::summary;
use super::{Installer, TIME_LIMIT};
use crate::error::{Error, IoContext, Result};
use crate::languages::Language;
use crate::run::grants::as_text;
use crate::sandbox::{Access, Allowance, Job, Program};
use std::path::Path;

const BUILDER: &str = include_str!("build_wheel.py");

/// What `pip_driver.py` reports of a source package that it has unpacked.
#[derive(serde::Deserialize)]
pub(super) struct SourcePackage {
    pub name: String,
    requires: Vec<String>,
    backend: String,
    backend_path: Vec<String>,
}

impl Installer<'_> {
    /// `folder` holds the package in `source`, and gets the wheel in `wheel`.
    pub(super) fn build(&self, package: &SourcePackage, folder: &Path) -> Result<()> {
        let SourcePackage { name, requires, backend, backend_path } = package;
        let parse =
            |text: &String| Requirement::parse(text).ok_or_else(|| Error::packages(refusal(name, text)));
        let tools = requires.iter().map(parse).collect::<Result<Vec<_>>>()?;
        let mut allowance = Allowance::within(TIME_LIMIT);
        allowance.settings.memory = Some(1 << 30);
        if !tools.is_empty() {
            allowance.packages = Self { may_build: false, ..*self }.python_pack(&tools)?;
        }
        allowance.mounts.grant(folder, Access::Scratch).doing("open", folder)?;
        (self.runtime.compiler().progress)(&format!("building {name}"));
        let argv = ["python3", "-c", BUILDER, &as_text(folder)?, backend].map(String::from);
        let argv = argv.into_iter().chain(backend_path.iter().cloned()).collect();
        let job = Job::new(self.runtime.engines(), allowance)?;
        let reason = match job.execute(Program::Engine(Language::Python), argv, self.caller.gone())? {
            Ok(0) => return Ok(()),
            Ok(_) => summary(&job.take_log()),
            Err(stop) => stop.to_string(),
        };
        Err(Error::packages(format!("{name} has no wheel, and building one in WebAssembly failed: {reason}")))
    }
}
