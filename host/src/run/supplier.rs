//! Finds and installs a program's packages, just before that program starts.

use super::caller::Caller;
use super::grants::Site;
use super::needs::{Needs, Subject};
use super::packages::{Desk, Installer, NpmSelection, Provision, Requested, Selection};
use crate::error::{Error, Problem, Result};
use crate::languages::{Language, PackageCommand, Registry};
use crate::sandbox::{
    Answer, Files, Holder, HostPython, MissingModule, PackageSet, Supplier, Supplies, Wanted,
};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, Mutex};

/// Installing is not on a run's clock, so there has to be an end to it.
const MAX_PACKAGE_SETS: usize = 16;

pub(super) struct PackageSupplier {
    site: Site,
    caller: Caller,
    sets: Mutex<BTreeSet<Vec<String>>>,
    /// Of the program that started last, which is most likely the one that a failure is about.
    latest: Mutex<Provision>,
    /// Of all its programs, by their text.
    notes: Mutex<BTreeMap<String, Problem>>,
}

impl PackageSupplier {
    pub(super) fn new(site: Site, caller: Caller) -> Arc<Self> {
        Arc::new(Self {
            site,
            caller,
            sets: Mutex::default(),
            latest: Mutex::default(),
            notes: Mutex::default(),
        })
    }

    /// Has the last program start with its imports done, if it is run often.
    pub(super) fn prepare_for_next_time(&self) {
        self.latest.lock().unwrap().prepare_for_next_time(self.site.runtime().engines());
    }

    /// What is worth knowing even if the run succeeds.
    pub(super) fn notes(&self) -> Vec<Problem> {
        self.notes.lock().unwrap().values().cloned().collect()
    }

    pub(super) fn advice(&self, missing: Option<&MissingModule>) -> Vec<Problem> {
        self.latest.lock().unwrap().advice(missing)
    }

    fn installer(&self, holder: Holder) -> Installer<'_> {
        Installer::new(self.site.runtime(), self.site.settings(holder), &self.caller)
    }

    fn with_requested<T>(&self, holder: Holder, work: impl FnOnce(&mut Requested) -> T) -> T {
        let skill = self.site.skill.as_ref().map(|skill| skill.identity.clone());
        work(self.site.workspace.requested.lock().unwrap().entry((skill, holder)).or_default())
    }

    fn count(&self, set: Vec<String>) -> Result<()> {
        let mut sets = self.sets.lock().unwrap();
        if sets.len() >= MAX_PACKAGE_SETS && !sets.contains(&set) {
            return Err(Error::packages(format!(
                "a run may use {MAX_PACKAGE_SETS} different sets of packages"
            )));
        }
        sets.insert(set);
        Ok(())
    }

    fn needs(&self, wanted: Wanted, files: &Files, is_native: bool) -> Result<Needs> {
        let Site { workspace, skill, .. } = &self.site;
        let mut subject = Subject::new(self.site.runtime(), files, skill.as_ref(), Some(workspace.path()));
        subject.follows_children = is_native;
        match wanted {
            Wanted::Inline { language, text, cwd, is_module } => {
                let name = if language == Language::Python { "-c.py" } else { "-e.js" };
                let mut needs = subject.needs(language, &cwd.join(name), text)?;
                // Python warns if a module that it is to run has been imported already.
                needs.preload.retain(|_| !is_module);
                Ok(needs)
            }
            Wanted::File(path, language) => {
                // The interpreter itself says what is wrong with a folder, or a file that it cannot read.
                let Ok(text) = subject.read(&path) else { return Ok(Needs::default()) };
                subject.needs(language, &path, text)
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
        let (Wanted::File(_, language) | Wanted::Inline { language, .. }) = wanted;
        if is_native && language.engine().is_err() {
            // Nothing could read its imports.
            return Ok(Supplies::default());
        }
        if !is_native {
            let _paused = files.budget().pause();
            runtime.engines().get(language)?;
        }
        let needs = self.needs(wanted, files, is_native)?;
        let (installer, requested) = (self.installer(holder), self.with_requested(holder, |all| all.clone()));
        let mut native_packages = None;
        let _paused = files.budget().pause();
        let provision = if language == Language::JavaScript {
            let selection = NpmSelection::new(settings, &needs, &requested)?;
            self.count(selection.all().map(ToString::to_string).collect())?;
            Provision::for_javascript(
                &installer,
                selection,
                &needs,
                is_native.then_some(&mut native_packages),
            )?
        } else {
            let selection = Selection::new(settings, &needs, &requested)?;
            self.count(selection.requirements())?;
            match is_native.then(|| HostPython::find(runtime.cache())) {
                None => Provision::for_run(&installer, selection, &needs)?,
                Some(Ok(python)) => {
                    Provision::for_native_run(&installer, &selection, &needs, &python, &mut native_packages)?
                }
                Some(Err(_)) => Provision::default(),
            }
        };
        let node_modules = provision.node_modules.clone().or_else(|| inherited.node_modules.clone());
        let mut packages = provision.packages.clone();
        // A child that names no package may still compute the name of one of its parent's.
        if packages.pack.is_none() {
            let PackageSet { pack, extended, .. } = inherited.packages.clone();
            let snapshot = packages.snapshot.filter(|_| extended.is_none());
            packages = PackageSet { pack, extended, snapshot, notes: Vec::new() };
        }
        self.notes
            .lock()
            .unwrap()
            .extend(packages.notes.iter().map(|note| (note.reason.clone(), note.clone())));
        let native_packages = native_packages.or_else(|| inherited.native_packages.clone());
        self.prepare_for_next_time();
        *self.latest.lock().unwrap() = provision;
        Ok(Supplies { sources: needs.sources, packages, native_packages, node_modules })
    }

    fn source_of(&self, program: &str, holder: Holder) -> Option<Registry> {
        self.with_requested(holder, |all| all.source_of(program, self.site.settings(holder)))
    }

    fn answer(
        &self,
        command: PackageCommand,
        cwd: &Path,
        files: &Arc<Files>,
        holder: Holder,
    ) -> Result<Answer> {
        let skill = self.site.skill.as_ref();
        let declared = Subject::new(self.site.runtime(), files, skill, None).all_declarations();
        let _paused = match &command {
            PackageCommand::Install(install) => {
                self.count(vec![format!("{:?}{:?}", install.packages, install.lists)])?;
                Some(files.budget().pause())
            }
            PackageCommand::Describe(_) => Some(files.budget().pause()),
            _ => None,
        };
        let (installer, earlier) = (self.installer(holder), self.with_requested(holder, |all| all.clone()));
        let desk =
            Desk { installer, files, cwd, holder, skill: skill.map(|skill| &*skill.dir), declared, earlier };
        let (answer, installed) = desk.answer(command)?;
        self.with_requested(holder, |all| all.extend(installed));
        Ok(answer)
    }
}
