//! Has pip install wheels where it can do no harm: in WebAssembly, or in the jail for a native run.
//!
//! It can write only to the target, read only the folders that are configured as indexes, and reach
//! only the [`Gateway`]. Nothing of the user's Python, environment or working folder is in sight.

use super::declared::Requirement;
use super::index::{Gateway, Indexes};
use super::source_build::SourcePackage;
use super::{Installer, TIME_LIMIT, compiled, pip};
use crate::compiler::WHEELS_INDEX;
use crate::error::{Error, IoContext, Problem, Remedy, Result};
use crate::languages::Language;
use crate::languages::python::known;
use crate::run::grants::as_text;
use crate::sandbox::{Access, Allowance, HostProgram, Job, Mounts, Program, Stop};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use url::Url;

/// For one set of packages.
const MAX_BUILDS: usize = 12;
/// The exit code by which `pip_driver.py` says that it has unpacked a source package.
const NEEDS_BUILD: i32 = 75;
/// And that a dry run has met a package with only compiled wheels.
const ONLY_COMPILED: i32 = 76;
const MEMORY_LIMIT: u64 = 2 << 30;

/// The interpreter that the packages are for. pip runs on it, so that markers describe it.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    Wasm,
    Host(&'a HostProgram),
}

impl Target<'_> {
    /// pip holds each package twice while it works, and PyTorch with CUDA is several GiB.
    fn disk_limit(self) -> u64 {
        match self {
            Self::Wasm => 2 << 30,
            Self::Host(_) => 20 << 30,
        }
    }
}

impl Installer<'_> {
    /// Unpacks `requirements` and what they depend on into the empty `folder`.
    pub(super) fn run_pip(&self, requirements: &[String], target: Target, folder: &Path) -> Result<()> {
        let (builds, mut built) = (self.runtime.cache().temporary_folder()?, Vec::new());
        loop {
            let next = builds.path().join(built.len().to_string());
            fs::create_dir(&next).doing("create", &next)?;
            let may_build = self.may_build && built.len() < MAX_BUILDS;
            let Some(package) =
                self.try_wheels(requirements, target, folder, &built, may_build.then_some(&next))?
            else {
                return Ok(());
            };
            self.build(&package, &next)?;
            built.push((package.name, next.join("wheel")));
        }
    }

    /// `built` has each package that was built, with its wheel's folder. If another is needed, it is
    /// unpacked below `next_build` and returned.
    pub(super) fn try_wheels(
        &self,
        requirements: &[String],
        target: Target,
        folder: &Path,
        built: &[(String, PathBuf)],
        next_build: Option<&Path>,
    ) -> Result<Option<SourcePackage>> {
        let runtime = self.runtime;
        let indexes = Indexes::configured(pip::public_index()?, self.settings)?;
        let mut allowance = Allowance::within(TIME_LIMIT);
        allowance.settings.memory = Some(MEMORY_LIMIT);
        allowance.settings.max_disk = Some(target.disk_limit());
        allowance.mounts.grant(folder, Access::Scratch).doing("open", folder)?;
        let downloads = folder.join(".downloads");
        fs::create_dir_all(&downloads).doing("create", &downloads)?;
        let wheels = built.iter().map(|(_, wheels)| (&**wheels, Access::Read));
        for (path, access) in wheels.chain(next_build.map(|path| (path, Access::Scratch))) {
            allowance.mounts.grant(path, access).doing("open", path)?;
        }

        let mut show = |urls: &[Url]| {
            urls.iter().map(|url| as_seen_by_pip(url, &mut allowance.mounts)).collect::<Vec<_>>()
        };
        let names = requirements.iter().filter_map(|text| Some(Requirement::parse(text)?.name));
        let request = serde_json::json!({
            "requirements": requirements,
            "target": as_text(folder)?,
            "downloads": as_text(&downloads)?,
            "indexes": show(&indexes.urls),
            "find_links": show(&indexes.find_links),
            "built": built,
            "next_build": next_build,
            "built_in": serde_json::from_str::<serde_json::Value>(WHEELS_INDEX).map_err(Error::engine)?,
            "compiled": compiled::allowed(self.settings),
            "native": Vec::from_iter(known::native()),
            "dry_run": self.is_dry_run,
            "unvouched": Vec::from_iter(names.filter(|name| !known::is_distribution(name))),
            "first_match": indexes.is_first_match,
        });
        let gateway = Arc::new(Gateway::new(indexes, runtime)?);
        allowance.relay = Some(gateway.clone());

        let host_copy = runtime.cache().temporary_folder()?;
        let program = match target {
            Target::Wasm => {
                allowance.packages = pip::in_webassembly(runtime)?;
                Program::Engine(Language::Python)
            }
            Target::Host(python) => {
                pip::unpack(host_copy.path())?;
                allowance.native_packages = Some(host_copy.path().into());
                allowance.toolbox.programs.push(python.clone());
                Program::Host(python.clone())
            }
        };
        // `-S` keeps out the interpreter's own site-packages, and their `.pth` files.
        let argv =
            ["python3", "-S", "-c", &format!("import {0}; {0}.main()", pip::DRIVER), &request.to_string()];
        let job = Job::new(runtime.engines(), allowance)?;
        let mut remedy = None;
        let reason = match job.execute(program, argv.map(Into::into).into(), self.caller.gone())? {
            Ok(0) => return fs::remove_dir_all(&downloads).doing("delete", &downloads).map(|()| None),
            Ok(NEEDS_BUILD) => {
                let package = serde_json::from_str(job.take_log().lines().last().unwrap_or_default());
                return package
                    .map(Some)
                    .map_err(|_| Error::packages("a source package's build settings are malformed"));
            }
            Ok(code) => {
                remedy =
                    compiled::remedy(&fs::read(folder.join(compiled::NOT_ALLOWED)).unwrap_or_default(), None)
                        .or((code == ONLY_COMPILED).then_some(Remedy::Native));
                gateway.failure().unwrap_or_else(|| summary(&job.take_log()))
            }
            Err(refusal @ Stop::NoJail(_)) => return Err(Error::unsupported(refusal.to_string())),
            Err(Stop::Timeout) => "the installer did not finish in 10 minutes".into(),
            Err(Stop::DiskLimit) => {
                remedy = matches!(target, Target::Wasm).then_some(Remedy::Native);
                format!("the installer passed its limit of {} GiB of disk", target.disk_limit() >> 30)
            }
            Err(stop) => format!("the installer was stopped: {stop}"),
        };
        Err(Error::Packages(Problem {
            reason: format!("cannot install {}: {reason}", requirements.join(", ")),
            remedy,
        }))
    }
}

/// A remote location without its password, or a local one once it is readable.
fn as_seen_by_pip(url: &Url, mounts: &mut Mounts) -> String {
    let mut url = url.clone();
    let Some(path) = url.to_file_path().ok().filter(|_| url.scheme() == "file") else {
        let _ = (url.set_username(""), url.set_password(None));
        return url.into();
    };
    // If it is missing, pip says so.
    let Ok(real) = path.canonicalize() else { return url.into() };
    // A page links to files beside it, and a mirror keeps them beside `simple`.
    let readable = real.parent().filter(|_| real.is_file() || real.ends_with("simple")).unwrap_or(&real);
    drop(mounts.grant(readable, Access::Read));
    Url::from_file_path(&real).unwrap_or(url).into()
}

/// The end of pip's complaint. It may reach a model, and an index's path may hold a token.
pub(super) fn summary(log: &str) -> String {
    let words = log.split_whitespace().map(|word| if word.contains("://") { "<index>" } else { word });
    let words: Vec<_> = words.collect();
    words[words.len().saturating_sub(60)..].join(" ")
}
