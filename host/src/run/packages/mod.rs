//! Provides a script's packages, just before it starts.

#![expect(
    clippy::disallowed_methods,
    reason = "installs go to the cache, and index settings are the operator's"
)]

pub(super) mod browsers;
mod commands;
mod compiled;
mod declared;
mod distributions;
mod fallback;
mod index;
mod installer;
mod mentions;
mod npm;
mod outlook;
mod pip;
mod python_set;
mod selection;
mod source_build;

pub(super) use commands::{Desk, Requested};
pub(super) use declared::Declared;
pub(super) use npm::selection::{NpmSelection, PREFIX as NPM_PREFIX};
pub(super) use selection::Selection;

use super::caller::Caller;
use super::needs::Needs;
use crate::Runtime;
use crate::cache::{Pack, mark_used};
use crate::error::{Error, Problem, Remedy, Result};
use crate::languages::python::known;
use crate::policy::Settings;
use crate::sandbox::{Engines, HostPython, MissingModule, PackageSet};
use crate::text::{digest, shell_word};
use declared::Requirement;
use installer::Target;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_mins(10);
const CACHE_LIMIT: u64 = 2 << 30;
const NATIVE_CACHE_LIMIT: u64 = 8 << 30;
/// For what is installed for one run.
const MAX_SIZE: u64 = 256 << 20;

/// The packages of one run, and what to say if it fails.
#[derive(Default)]
pub(super) struct Provision {
    pub packages: PackageSet,
    pub node_modules: Option<Arc<Pack>>,
    preload: Vec<String>,
    /// Native distributions that the script imports, which were left out.
    native: Vec<String>,
    notes: Vec<Problem>,
}

impl Provision {
    pub(super) fn for_run(installer: &Installer, selection: Selection, needs: &Needs) -> Result<Self> {
        let mut notes: Vec<_> =
            selection.refusal.iter().chain(&needs.unread).cloned().map(Problem::from).collect();
        let Selection { required, optional, native, .. } = selection;
        notes.extend(browsers::obstacle(
            needs.imports.iter().filter_map(|module| module.split('.').next()),
            installer.settings,
        ));
        let install = |requirements: &[_]| installer.python_pack(requirements);
        let installed = installer.as_many_as_possible("wasm", &required, &optional, &mut notes, install)?;
        let (mut packages, preload) = (installed.unwrap_or_default(), needs.preload.clone());
        if !preload.is_empty() {
            packages.snapshot = installer.runtime.engines().snapshot_with(&packages, &preload)?;
        }
        Ok(Self { packages, node_modules: None, preload, native: native.into_iter().collect(), notes })
    }

    /// Sets `folder` to packages for the host's interpreter, native wheels included.
    pub(super) fn for_native_run(
        installer: &Installer,
        selection: &Selection,
        needs: &Needs,
        python: &HostPython,
        folder: &mut Option<PathBuf>,
    ) -> Result<Self> {
        let mut notes: Vec<_> =
            selection.refusal.iter().chain(&needs.unread).cloned().map(Problem::from).collect();
        let Selection { required, optional, .. } = selection;
        notes.extend(browsers::obstacle(required.iter().map(|item| &*item.name), installer.settings));
        let install = |requirements: &[_]| installer.native_folder(requirements, python);
        *folder = installer.as_many_as_possible("native", required, optional, &mut notes, install)?;
        Ok(Self { notes, ..Self::default() })
    }

    /// For the host's Node, the packages go to `native_folder`.
    pub(super) fn for_javascript(
        installer: &Installer,
        selection: NpmSelection,
        needs: &Needs,
        native_folder: Option<&mut Option<PathBuf>>,
    ) -> Result<Self> {
        let (mut notes, lock) =
            (Vec::from_iter(needs.unread.clone().map(Problem::from)), &needs.declared.lock);
        let mut node_modules = None;
        match native_folder {
            Some(folder) => *folder = installer.native_npm_selection(&selection, lock, &mut notes)?,
            None => node_modules = installer.npm_selection(&selection, lock, &mut notes)?,
        }
        notes.extend(browsers::obstacle(selection.all().map(|spec| &*spec.package), installer.settings));
        notes.extend(selection.unknown);
        Ok(Self { node_modules, notes, ..Self::default() })
    }

    /// Has a script that is run repeatedly start with its imports done.
    pub(super) fn prepare_for_next_time(&self, engines: &Arc<Engines>) {
        if self.packages.snapshot.is_none() && !self.preload.is_empty() && self.native.is_empty() {
            engines.want_snapshot(&self.packages, &self.preload);
        }
    }

    /// Why a run may have failed. `missing` is the module that ended it, if one did.
    pub(super) fn advice(&self, missing: Option<&MissingModule>) -> Vec<Problem> {
        let needs_native = |what: &str| {
            if let Some(advice) = what.split(", ").find_map(known::how_to_get) {
                return Problem::new(advice, Remedy::Native);
            }
            Problem::new(
                format!("native code is needed for {what}, and cannot run in WebAssembly"),
                Remedy::Native,
            )
        };
        let is_installed = |top| self.packages.pack.as_ref().is_some_and(|(_, pack)| pack.get(top).is_some());
        let could_be_allowed = |module| {
            compiled::remedy(&self.packages.pack.as_ref()?.1.read(compiled::NOT_ALLOWED).ok()?, Some(module))
        };
        let (absent, not_found) = match missing {
            Some(MissingModule::Absent(module)) => (Some(module), None),
            Some(MissingModule::NotFound(module)) => (None, Some(module.as_str())),
            None => (None, None),
        };
        let advice = match not_found.map(|module| (module, known::by_module(module), module.split_once('.')))
        {
            _ if !self.native.is_empty() => Some(needs_native(&self.native.join(", "))),
            Some((module, ..)) if let Some(remedy) = could_be_allowed(module) => Some(Problem::new(
                format!("{module} is compiled, and its package has a wheel for WebAssembly"),
                remedy,
            )),
            Some((_, Some(known), _)) if known.is_native => Some(needs_native(known.distribution)),
            Some((module, _, Some((top, _)))) if is_installed(top) => Some(Problem::new(
                format!("if {module} is a compiled module, it cannot load in WebAssembly"),
                Remedy::Native,
            )),
            Some((_, Some(known), _)) => {
                Some(Problem::new("a module is missing", Remedy::With(Some(known.distribution.into()))))
            }
            Some((module, ..)) => Some(Problem::new(
                format!(
                    "{} is not in the skill, declared by it, or a well-known package",
                    shell_word(module)
                ),
                Remedy::With(None),
            )),
            None => absent.map(|module| needs_native(module)),
        };
        self.notes.iter().cloned().chain(advice).collect()
    }
}

/// Installs for one run, or finds in the cache what an earlier one installed.
#[derive(Clone, Copy)]
pub(super) struct Installer<'a> {
    runtime: &'a Runtime,
    settings: &'a Settings,
    caller: &'a Caller,
    /// Not for the tools of a build, so that building comes to an end.
    may_build: bool,
    /// It only finds out whether pip would succeed.
    is_dry_run: bool,
}

impl<'a> Installer<'a> {
    pub(super) fn new(runtime: &'a Runtime, settings: &'a Settings, caller: &'a Caller) -> Self {
        Self { runtime, settings, caller, may_build: true, is_dry_run: false }
    }

    fn native_folder(&self, requirements: &[Requirement], python: &HostPython) -> Result<PathBuf> {
        let (cache, requirements) =
            (self.runtime.cache(), Vec::from_iter(requirements.iter().map(ToString::to_string)));
        let names = requirements.iter().chain(&self.settings.index).map(String::as_bytes);
        let key = digest(names.chain([python.program.path.as_os_str().as_encoded_bytes()]));
        let folder = cache.root().join("native-packages").join(key);
        cache.publish_dir_while(&folder, Some(&|| self.caller.is_waiting()), |partial| {
            self.announce(&requirements)?;
            cache.trim("native-packages", NATIVE_CACHE_LIMIT);
            self.run_pip(&requirements, Target::Host(&python.program), partial)
        })?;
        mark_used(&folder);
        Ok(folder)
    }

    fn announce(&self, packages: &[String]) -> Result<()> {
        let list = packages.join(", ");
        if self.settings.offline == Some(true) {
            return Err(Error::Packages(Problem::new(format!("{list} is not in the cache"), Remedy::Online)));
        }
        (self.runtime.compiler().progress)(&format!("installing {list}"));
        Ok(())
    }
}
