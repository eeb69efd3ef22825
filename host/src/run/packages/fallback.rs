//! Keeps one package that cannot be installed from taking the others with it.

use super::Installer;
use crate::cache::is_older_than;
use crate::error::{Error, Problem, Result};
use crate::text::digest;
use std::collections::BTreeSet;
use std::fs;

/// For how many seconds optional packages that failed to install are not tried again.
const RETRY_AFTER: u64 = 10 * 60;
/// Each try is an install.
const MAX_TRIED_ALONE: usize = 24;

impl Installer<'_> {
    /// Installs what is required, and those optional packages that can be had. `notes` says why the
    /// others cannot. `kind` tells installers apart. `None` if nothing was installed.
    pub(super) fn as_many_as_possible<P: Clone + Ord + ToString, T>(
        &self,
        kind: &str,
        required: &BTreeSet<P>,
        optional: &BTreeSet<P>,
        notes: &mut Vec<Problem>,
        install: impl Fn(&[P]) -> Result<T>,
    ) -> Result<Option<T>> {
        let attempt = |packages: Vec<P>| self.unless_it_just_failed(kind, &packages, &install);
        let beside_required = |more: &BTreeSet<P>| attempt(required.union(more).cloned().collect());
        let failure = match (!optional.is_empty()).then(|| beside_required(optional)).transpose()? {
            Some(Ok(installed)) => return Ok(Some(installed)),
            Some(Err(failure)) => Some(failure),
            None => None,
        };
        let least = (!required.is_empty()).then(|| install(&Vec::from_iter(required.clone()))).transpose()?;
        if optional.len() < 2 {
            notes.extend(failure);
            return Ok(least);
        }
        let mut usable = BTreeSet::new();
        for package in optional.iter().take(MAX_TRIED_ALONE) {
            match attempt(vec![package.clone()])? {
                Ok(_) => drop(usable.insert(package.clone())),
                Err(failure) => notes.push(failure),
            }
        }
        if usable.is_empty() {
            return Ok(least);
        }
        Ok(beside_required(&usable)?.map_err(|failure| notes.push(failure)).ok().or(least))
    }

    /// The inner error is the packages' own, and is remembered.
    fn unless_it_just_failed<P: ToString, T>(
        &self,
        kind: &str,
        packages: &[P],
        install: impl Fn(&[P]) -> Result<T>,
    ) -> Result<Result<T, Problem>> {
        let sources = self.settings.index.iter().chain(&self.settings.npm_registry).cloned();
        let name = digest(packages.iter().map(P::to_string).chain([kind.into()]).chain(sources));
        let marker = self.runtime.cache().root().join("packages").join(name).with_extension("failed");
        if let Some(reason) =
            fs::read_to_string(&marker).ok().filter(|_| !is_older_than(&marker, RETRY_AFTER))
        {
            return Ok(Err(reason.into()));
        }
        match install(packages) {
            Err(Error::Packages(problem)) => {
                if self.settings.offline != Some(true) {
                    drop(fs::write(marker, &problem.reason));
                }
                Ok(Err(problem))
            }
            installed => installed.map(Ok),
        }
    }
}
