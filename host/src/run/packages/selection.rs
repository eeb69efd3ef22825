//! Chooses which distributions a script gets.

use super::declared::{Requirement, refusal};
use crate::cache::{Cache, is_older_than};
use crate::error::{Error, Problem, Result};
use crate::languages::python::known;
use crate::policy::Settings;
use crate::run::needs::Needs;
use crate::text::digest;
use std::collections::BTreeSet;
use std::fs;

/// For how many seconds optional packages that failed to install are not tried again.
const RETRY_AFTER: u64 = 10 * 60;

pub(in crate::run) struct Selection {
    /// The script cannot start without these.
    required: BTreeSet<Requirement>,
    /// It may want these, and is run without them if they cannot be had.
    optional: BTreeSet<Requirement>,
    /// Distributions that it imports and that do not run in WebAssembly.
    pub native: BTreeSet<String>,
    /// Modules that it imports at its start and that nothing is known to provide.
    pub unknown: BTreeSet<String>,
    /// A declaration that was refused, where the script may do without it.
    pub refusal: Option<String>,
    pub is_offline: bool,
}

impl Selection {
    pub(in crate::run) fn new(settings: &Settings, needs: &Needs) -> Result<Self> {
        let declared = &needs.declared;
        if let (Some(refusal), false) = (&declared.refusal, needs.imports.is_empty()) {
            return Err(Error::packages(refusal.clone()));
        }
        let parse = |text: &String| {
            Requirement::parse(text).ok_or_else(|| Error::policy(refusal("the policy", text)))
        };
        let given = settings.with.iter().map(parse).collect::<Result<BTreeSet<_>>>()?;
        let runs = |requirement: &&Requirement| {
            settings.native == Some(true) || !known::is_native(&requirement.name)
        };
        let not_given = |requirement: &&Requirement| given.iter().all(|given| given.name != requirement.name);
        let inline = declared.inline.iter().filter(not_given);
        let mut selection = Self {
            required: given.iter().chain(inline.filter(runs)).cloned().collect(),
            optional: BTreeSet::new(),
            native: needs.absent.clone(),
            unknown: BTreeSet::new(),
            refusal: declared.refusal.clone(),
            is_offline: settings.offline == Some(true),
        };

        let named = |name: &str| -> Vec<Requirement> {
            let sources = [&given, &declared.inline, &declared.shared].into_iter();
            let found = sources
                .map(|source| source.iter().filter(|item| item.name == name).cloned().collect::<Vec<_>>());
            found.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
        };
        let imports = needs.imports.iter().map(|module| (module, true));
        for (module, is_required) in imports.chain(needs.lazy_imports.iter().map(|module| (module, false))) {
            let top = module.split('.').next().unwrap_or_default();
            let known = known::by_module(module);
            let mut providers = named(
                &known
                    .map_or_else(|| top.to_lowercase().replace('_', "-"), |known| known.distribution.into()),
            );
            match known {
                Some(known) if known.is_native && settings.native != Some(true) => {
                    selection.native.extend(is_required.then(|| known.distribution.into()));
                    continue;
                }
                Some(known) if providers.is_empty() => {
                    let versions = if settings.native == Some(true) { "" } else { known.wasm_versions };
                    providers.push(Requirement { name: known.distribution.into(), rest: versions.into() });
                }
                None if providers.is_empty() => {
                    // Any declared distribution that the table does not explain could be the one.
                    let candidates = declared
                        .shared
                        .iter()
                        .filter(not_given)
                        .filter(|item| !known::is_distribution(&item.name));
                    selection.optional.extend(candidates.cloned());
                    let mut all = given.iter().chain(&declared.inline).chain(&declared.shared);
                    if is_required && all.all(|item| known::is_distribution(&item.name)) {
                        selection.unknown.insert(top.into());
                    }
                }
                _ => {}
            }
            if is_required { &mut selection.required } else { &mut selection.optional }.extend(providers);
        }
        // Packages load one another by name, as a parser for bs4 or an engine for pandas.
        if !needs.imports.is_empty() {
            selection.optional.extend(declared.shared.iter().filter(not_given).filter(runs).cloned());
        }
        // It is about to fail on that import, and what else it declares may be gigabytes.
        if !selection.native.is_empty() {
            selection.optional.clear();
            selection.required.retain(|item| given.contains(item) || known::is_distribution(&item.name));
        }
        selection.optional.retain(|requirement| !selection.required.contains(requirement));
        Ok(selection)
    }

    pub(in crate::run) fn requirements(&self) -> Vec<String> {
        self.required.union(&self.optional).map(ToString::to_string).collect()
    }

    /// Installs everything, or failing that what is required. `None` if there is nothing to install.
    pub(super) fn install<T>(
        &self,
        cache: &Cache,
        notes: &mut Vec<Problem>,
        install: impl Fn(&[String]) -> Result<T>,
    ) -> Result<Option<T>> {
        if !self.optional.is_empty() {
            let all = self.requirements();
            let marker = cache.root().join("packages").join(digest(&all)).with_extension("failed");
            let earlier = fs::read_to_string(&marker).ok().filter(|_| !is_older_than(&marker, RETRY_AFTER));
            match earlier.ok_or_else(|| install(&all)) {
                Ok(reason) => notes.push(reason.into()),
                Err(Ok(installed)) => return Ok(Some(installed)),
                Err(Err(Error::Packages(reason))) => {
                    if !self.is_offline {
                        drop(fs::write(marker, &reason.reason));
                    }
                    notes.push(reason);
                }
                Err(Err(error)) => return Err(error),
            }
        }
        let required: Vec<_> = self.required.iter().map(ToString::to_string).collect();
        (!required.is_empty()).then(|| install(&required)).transpose()
    }
}
