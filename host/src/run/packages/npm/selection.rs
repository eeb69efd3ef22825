//! Chooses which npm packages a program gets.

use super::super::Requested;
use super::super::declared::Declared;
use super::spec::{self, Spec};
use crate::error::{Error, Problem, Remedy, Result};
use crate::policy::Settings;
use crate::run::needs::Needs;
use std::collections::BTreeSet;

/// Marks an npm package among the policy's packages.
pub(in crate::run) const PREFIX: &str = "npm:";

#[derive(Default)]
pub(in crate::run) struct NpmSelection {
    pub(in crate::run::packages) required: BTreeSet<Spec>,
    pub(in crate::run::packages) optional: BTreeSet<Spec>,
    /// About what it imports at its start and may not be given.
    pub unknown: Vec<Problem>,
}

impl NpmSelection {
    pub(in crate::run) fn new(settings: &Settings, needs: &Needs, requested: &Requested) -> Result<Self> {
        let (given, declared) = (given(settings)?, &needs.declared);
        let mut selection = Self::default();
        let asked_for =
            requested.npm.values().filter(|spec| given.iter().all(|given| given.name != spec.name));
        selection.optional.extend(asked_for.cloned());
        selection.required.extend(given.iter().cloned());

        let computed =
            declared.npm.values().filter(|item| needs.has_computed_imports && !item.is_for_development);
        let lazy = needs.lazy_node_packages.iter().chain(computed.map(|item| &item.name));
        let imports = needs.node_packages.iter().map(|name| (name, true));
        for (name, is_required) in imports.chain(lazy.map(|name| (name, false))) {
            if selection.all().any(|spec| spec.name == *name) {
                continue;
            }
            match (offer(&given, declared, name), is_required) {
                (Ok(spec), true) => drop(selection.required.insert(spec)),
                (Ok(spec), false) => drop(selection.optional.insert(spec)),
                (Err(problem), true) => selection.unknown.push(problem),
                (Err(_), false) => {}
            }
        }
        Ok(selection)
    }

    /// The packages that it imports at its start.
    pub(in crate::run) fn required(&self) -> impl Iterator<Item = &str> {
        self.required.iter().map(|spec| &*spec.package)
    }

    pub(in crate::run) fn all(&self) -> impl Iterator<Item = &Spec> {
        self.required.union(&self.optional)
    }
}

pub(in crate::run::packages) fn given(settings: &Settings) -> Result<Vec<Spec>> {
    let parse = |text| Spec::parse(text).ok_or_else(|| Error::policy(spec::refusal("the policy", text)));
    settings.with.iter().filter_map(|text| text.strip_prefix(PREFIX)).map(parse).collect()
}

/// What may be installed under this name.
pub(in crate::run::packages) fn offer(
    given: &[Spec],
    declared: &Declared,
    name: &str,
) -> Result<Spec, Problem> {
    if let Some(spec) = given.iter().find(|spec| spec.name == name) {
        return Ok(spec.clone());
    }
    let remedy = Remedy::With(Some(format!("{PREFIX}{name}")));
    // It may have pinned this package, and that must not be passed over in silence.
    if let Some(fault) = &declared.npm_fault {
        return Err(Problem::new(fault.clone(), remedy));
    }
    if let Some(dependency) = declared.npm.get(name) {
        return dependency.spec.clone().map_err(|reason| Problem::new(reason, remedy));
    }
    let known = || Spec::parse(name).filter(|_| include_str!("known.txt").lines().any(|line| line == name));
    declared.mentioned_npm.get(name).cloned().or_else(known).ok_or_else(|| {
        Problem::new(format!("{name} is not in the skill, declared by it, or a well-known package"), remedy)
    })
}
