//! Finds and installs a program's packages, just before that program starts.

use super::entry::Entry;
use super::grants::Site;
use super::needs::{Needs, Subject};
use super::packages::Provision;
use crate::error::{Error, Problem, Result};
use crate::languages::Language;
use crate::sandbox::{Files, Holder, HostPython, MissingModule, Program, Supplier, Supplies, Wanted};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

/// Installing is not on a run's clock, so there has to be an end to it.
const MAX_PACKAGE_SETS: usize = 16;

pub(super) struct PackageSupplier {
    site: Site,
    sets: Mutex<BTreeSet<Vec<String>>>,
    /// Of the program that started last, which is most likely the one that a failure is about.
    latest: Mutex<Provision>,
}

impl PackageSupplier {
    pub(super) fn new(site: Site) -> Arc<Self> {
        Arc::new(Self { site, sets: Mutex::default(), latest: Mutex::default() })
    }

    /// Has the last program start with its imports done, if it is run often.
    pub(super) fn prepare_for_next_time(&self) {
        self.latest.lock().unwrap().prepare_for_next_time(self.site.runtime().engines());
    }

    pub(super) fn advice(&self, missing: Option<&MissingModule>) -> Vec<Problem> {
        self.latest.lock().unwrap().advice(missing)
    }

    fn needs(&self, wanted: Wanted, files: &Files, is_native: bool) -> Result<Needs> {
        let Site { workspace, skill, common, .. } = &self.site;
        let mut subject = Subject::new(self.site.runtime(), files, skill.as_ref(), Some(workspace.path()));
        subject.follows_children = is_native;
        match wanted {
            Wanted::Inline { text, cwd, is_module } => {
                let mut needs = subject.needs(Language::Python, &cwd.join("-c.py"), text)?;
                // Python warns if a module that it is to run has been imported already.
                needs.preload.retain(|_| !is_module);
                Ok(needs)
            }
            Wanted::File(path, language) => {
                // The interpreter itself says what is wrong with a folder, or a file that it cannot read.
                let Ok(text) = subject.read(&path) else { return Ok(Needs::default()) };
                let by_its_name = || match Entry::of(&path, &text, common).ok()?.program {
                    Program::Engine(language) => Some(language),
                    _ => None,
                };
                let language = language.or_else(by_its_name);
                language.map_or_else(|| Ok(Needs::default()), |language| subject.needs(language, &path, text))
            }
        }
    }
}

impl Supplier for PackageSupplier {
    fn supply(
        &self,
        wanted: Wanted,
        files: &Arc<Files>,
        holder: Holder,
        is_native: bool,
        inherited: &Supplies,
    ) -> Result<Supplies> {
        let (runtime, settings) = (self.site.runtime(), self.site.settings(holder));
        if is_native && settings.native != Some(true) {
            // A program that is merely allowed to run brings its own packages.
            return Ok(Supplies::default());
        }
        if !is_native {
            let _paused = files.budget().pause();
            runtime.engines().get(Language::Python)?;
        }
        let needs = self.needs(wanted, files, is_native)?;
        let selection = super::packages::Selection::new(settings, &needs)?;
        let mut sets = self.sets.lock().unwrap();
        if sets.insert(selection.requirements()) && sets.len() > MAX_PACKAGE_SETS {
            sets.remove(&selection.requirements());
            return Err(Error::packages(format!(
                "a run may use {MAX_PACKAGE_SETS} different sets of packages"
            )));
        }
        drop(sets);

        let _paused = files.budget().pause();
        let mut native_packages = None;
        let provision = match is_native.then(|| HostPython::find(runtime.cache())) {
            None => Provision::for_run(runtime, selection, &needs)?,
            Some(Ok(python)) => {
                Provision::for_native_run(runtime, &selection, &needs, &python, &mut native_packages)?
            }
            Some(Err(_)) => Provision::default(),
        };
        let mut packages = provision.packages.clone();
        // A child that names no package may still compute the name of one of its parent's.
        packages.pack = packages.pack.or_else(|| inherited.packages.pack.clone());
        let native_packages = native_packages.or_else(|| inherited.native_packages.clone());
        self.prepare_for_next_time();
        *self.latest.lock().unwrap() = provision;
        Ok(Supplies { sources: needs.sources, packages, native_packages })
    }
}
