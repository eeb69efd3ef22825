//! Chooses which distributions a script gets.

use super::Requested;
use super::declared::{Requirement, refusal};
use super::npm::selection::PREFIX;
use crate::error::{Error, Result};
use crate::languages::python::known;
use crate::policy::Settings;
use crate::run::needs::Needs;
use std::collections::BTreeSet;

pub(in crate::run) struct Selection {
    /// The script cannot start without these.
    pub(super) required: BTreeSet<Requirement>,
    /// It may want these, and is run without them if they cannot be had.
    pub(super) optional: BTreeSet<Requirement>,
    /// Those of `optional` that alone could provide a module which it imports at its start.
    pub(super) likely: BTreeSet<Requirement>,
    /// Distributions that it imports and that do not run in WebAssembly.
    pub native: BTreeSet<String>,
    /// Modules that it imports at its start and that nothing is known to provide.
    pub unknown: BTreeSet<String>,
    /// A declaration that was refused, where the script may do without it.
    pub refusal: Option<String>,
}

impl Selection {
    pub(in crate::run) fn new(settings: &Settings, needs: &Needs, requested: &Requested) -> Result<Self> {
        let (declared, given) = (&needs.declared, given(settings)?);
        let runs = |requirement: &&Requirement| {
            settings.native == Some(true) || !known::is_native(&requirement.name)
        };
        let not_given = |requirement: &&Requirement| given.iter().all(|given| given.name != requirement.name);
        let fitted = |requirement: &Requirement| requirement.clone().for_engine(settings);
        let inline = declared.inline.iter().filter(not_given).filter(runs).map(fitted);
        let mut selection = Self {
            required: given.iter().cloned().chain(inline).collect(),
            optional: BTreeSet::new(),
            likely: BTreeSet::new(),
            native: needs.absent.clone(),
            unknown: BTreeSet::new(),
            refusal: declared.refusal.clone(),
        };

        let sources: [Vec<_>; 5] = [
            given.iter().cloned().collect(),
            declared.inline.iter().map(fitted).collect(),
            requested.python.values().cloned().collect(),
            declared.shared.iter().map(fitted).collect(),
            declared.mentioned.values().map(fitted).collect(),
        ];
        let named = |name: &str| -> Vec<Requirement> {
            let found = sources
                .iter()
                .map(|source| Vec::from_iter(source.iter().filter(|item| item.name == name).cloned()));
            found.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
        };
        // The names of the packages that it may want without importing them by that name.
        let mut extras = BTreeSet::new();
        let imports = needs.imports.iter().map(|module| (module, true));
        for (module, is_required) in imports.chain(needs.lazy_imports.iter().map(|module| (module, false))) {
            let top = module.split('.').next().unwrap_or_default();
            let known = known::by_module(module);
            let name =
                known.map_or_else(|| top.to_lowercase().replace('_', "-"), |known| known.distribution.into());
            let mut providers = named(&name);
            if let (Some(refusal), true) = (&declared.refusal, is_required) {
                // Another index may have been meant for it, and its name could be anyone's on this one.
                let concerns_it =
                    |line: &String| line.contains(&name) || (known.is_none() && line.starts_with('-'));
                let is_unprovided = known.is_none() && providers.is_empty() && declared.shared.is_empty();
                if is_unprovided || declared.refused.is_empty() || declared.refused.iter().any(concerns_it) {
                    return Err(Error::packages(refusal.clone()));
                }
            }
            match known {
                Some(known) if known.is_native && settings.native != Some(true) => {
                    selection.native.extend(is_required.then(|| known.distribution.into()));
                    continue;
                }
                Some(_) if providers.is_empty() => {
                    providers.push(fitted(&Requirement { name, rest: String::new() }))
                }
                None if providers.is_empty() => {
                    // Any declared distribution that the table does not explain could be the one.
                    let all = sources.iter().flatten().map(|item| &item.name);
                    let candidates: Vec<_> = all.filter(|name| !known::is_distribution(name)).collect();
                    let plain = |name: &str| name.replace('-', "");
                    let is_alike = |other: &&&String| plain(other).contains(&plain(&name));
                    let has_likeness = candidates.iter().any(|other| is_alike(&other));
                    let guesses: BTreeSet<_> =
                        candidates.iter().filter(|other| !has_likeness || is_alike(other)).copied().collect();
                    if is_required && guesses.len() == 1 {
                        selection.likely.extend(guesses.iter().flat_map(|name| named(name)));
                    }
                    extras.extend(guesses);
                    if is_required && candidates.is_empty() {
                        selection.unknown.insert(top.into());
                    }
                }
                _ => {}
            }
            if is_required { &mut selection.required } else { &mut selection.optional }.extend(providers);
        }
        // Packages load one another by name, as a parser for bs4 or an engine for pandas.
        if !needs.imports.is_empty() || needs.has_computed_imports {
            extras.extend(
                declared.shared.iter().chain(requested.python.values()).filter(runs).map(|item| &item.name),
            );
        }
        if needs.has_computed_imports {
            extras.extend(declared.mentioned.values().filter(runs).map(|item| &item.name));
        }
        // A list that names another index may not mean these packages.
        let is_steered =
            declared.refused.iter().any(|line| line.contains("index-url") || line.starts_with("-i"));
        extras.retain(|name| !is_steered || known::is_distribution(name));
        selection.optional.extend(extras.into_iter().flat_map(|name| named(name)));
        // It is about to fail on that import, and what else it declares may be gigabytes.
        if !selection.native.is_empty() {
            selection.optional.clear();
            selection.required.retain(|item| given.contains(item) || known::is_distribution(&item.name));
        }
        selection.likely.retain(|requirement| selection.optional.contains(requirement));
        selection.optional.retain(|requirement| !selection.required.contains(requirement));
        Ok(selection)
    }

    pub(in crate::run) fn requirements(&self) -> Vec<String> {
        self.required.union(&self.optional).map(ToString::to_string).collect()
    }
}

/// The Python packages that the policy names.
pub(super) fn given(settings: &Settings) -> Result<BTreeSet<Requirement>> {
    let parse =
        |text: &String| Requirement::parse(text).ok_or_else(|| Error::policy(refusal("the policy", text)));
    settings.with.iter().filter(|text| !text.starts_with(PREFIX)).map(parse).collect()
}
