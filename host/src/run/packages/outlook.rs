//! Asks the index whether packages could be installed, for `check`. None of their code is run.

use super::installer::Target;
use super::{Declared, Installer, NpmSelection, Selection};
use crate::cache::is_older_than;
use crate::error::{Error, Problem, Result};
use crate::languages::python::known;
use crate::text::digest;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// For how many seconds packages that were found are not sought again.
const TRUSTED_FOR: u64 = 24 * 60 * 60;
/// A skill's scripts often share their packages, and the index may be mended before the next check.
const REMEMBERED_FOR: Duration = Duration::from_secs(30);

static FAILURES: Mutex<BTreeMap<String, (Instant, Problem)>> = Mutex::new(BTreeMap::new());

impl Installer<'_> {
    /// What would keep a script from getting the Python packages that it cannot start without.
    pub(in crate::run) fn foresee_python(self, selection: &Selection) -> Result<Option<Problem>> {
        let needed = || selection.required.iter().chain(&selection.likely);
        let is_vouched_for = needed()
            .all(|item| known::is_distribution(&item.name) && item.rest == known::wasm_versions(&item.name));
        if !selection.native.is_empty() || (is_vouched_for && self.settings.index.is_none()) {
            return Ok(None);
        }
        let requirements: Vec<_> = needed().map(ToString::to_string).collect();
        self.foresee("python", &requirements, || {
            let (cache, installer) = (self.runtime.cache(), Self { is_dry_run: true, ..self });
            let (folder, source) = (cache.temporary_folder()?, cache.temporary_folder()?);
            // Only a build would tell whether a source package can be built.
            installer
                .try_wheels(&requirements, Target::Wasm, folder.path(), &[], Some(source.path()))
                .map(drop)
        })
    }

    pub(in crate::run) fn foresee_npm(
        self,
        selection: &NpmSelection,
        declared: &Declared,
    ) -> Result<Option<Problem>> {
        let specs = Vec::from_iter(selection.required.iter().cloned());
        let names: Vec<_> = specs.iter().map(ToString::to_string).collect();
        self.foresee("npm", &names, || self.resolve_npm(&specs, &declared.lock))
    }

    fn foresee(
        &self,
        kind: &str,
        packages: &[String],
        seek: impl FnOnce() -> Result<()>,
    ) -> Result<Option<Problem>> {
        if packages.is_empty() || self.settings.offline == Some(true) {
            return Ok(None);
        }
        let sources = self.settings.index.iter().chain(&self.settings.npm_registry);
        let key = digest(packages.iter().chain(sources).map(String::as_str).chain([kind]));
        let marker = self.runtime.cache().root().join("packages").join(&key).with_extension("found");
        let failures = || FAILURES.lock().unwrap_or_else(PoisonError::into_inner);
        failures().retain(|_, (when, _)| when.elapsed() < REMEMBERED_FOR);
        if let Some((_, problem)) = failures().get(&key) {
            return Ok(Some(problem.clone()));
        }
        if marker.exists() && !is_older_than(&marker, TRUSTED_FOR) {
            return Ok(None);
        }
        (self.runtime.compiler().progress)(&format!("looking up {}", packages.join(", ")));
        match seek() {
            Ok(()) => {
                drop(marker.parent().map(std::fs::create_dir_all));
                drop(std::fs::write(marker, ""));
                Ok(None)
            }
            Err(Error::Packages(problem)) => {
                failures().insert(key, (Instant::now(), problem.clone()));
                Ok(Some(problem))
            }
            Err(error) => Err(error),
        }
    }
}
