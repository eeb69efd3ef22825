//! Puts a program's Python packages together, from those that are built in and those that pip installs.

use super::installer::Target;
use super::{CACHE_LIMIT, Installer, MAX_SIZE, Requirement, compiled};
use crate::cache::Pack;
use crate::compiler::{CompiledFiles, WHEELS_INDEX};
use crate::error::{Error, IoContext, Problem, Remedy, Result};
use crate::languages::Language;
use crate::languages::python::built_in::{self, BuiltIn};
use crate::sandbox::PackageSet;
use crate::text::digest;
use std::path::Path;
use std::sync::Arc;
use std::{fs, thread};

/// `pip_driver.py` lists here what was asked of the built-in packages, one requirement a line.
const ASKED: &str = ".built-in.txt";
/// The [`CompiledFiles`] of an install.
const COMPILED: &str = ".compiled.json";

impl Installer<'_> {
    pub(super) fn python_pack(&self, requirements: &[Requirement]) -> Result<PackageSet> {
        let engines = self.runtime.engines();
        let (ours, others): (Vec<_>, Vec<_>) =
            requirements.iter().cloned().partition(|wanted| provider(wanted).is_some());
        // pip uses one core, so the others can begin on these. An error will come up again below.
        let while_installing = || {
            let (engines, packages) = (engines.clone(), providers(&ours));
            thread::spawn(move || packages.into_iter().for_each(|package| drop(engines.built_in(package))));
        };
        let installed = (!others.is_empty()).then(|| self.install(&others, while_installing)).transpose()?;
        let edition = installed.iter().map(|(key, pack)| format!("{key}-{}", pack.edition()));
        let name = digest(ours.iter().map(ToString::to_string).chain(edition));
        engines.package_set(&name, || self.combine(installed, ours))
    }

    /// Returns what it is cached under, too.
    fn install(&self, requirements: &[Requirement], on_start: impl FnOnce()) -> Result<(String, Pack)> {
        let (cache, requirements) =
            (self.runtime.cache(), Vec::from_iter(requirements.iter().map(ToString::to_string)));
        let allowed = compiled::allowed(self.settings);
        let names = requirements.iter().chain(&self.settings.index).chain(&allowed).map(String::as_str);
        let key = digest(names.chain([Language::Python.engine()?.code.digest, WHEELS_INDEX]));
        // Build tools are apart, or a package that needs itself to be built would wait on its own lock.
        let name = format!("packages/{key}{}", if self.may_build { "" } else { "-tools" });
        let pack = cache.entry_while(&name, Some(&|| self.caller.is_waiting()), Pack::open, |file| {
            self.announce(&requirements)?;
            on_start();
            cache.trim("packages", CACHE_LIMIT);
            let folder = cache.temporary_folder()?;
            let folder = folder.path();
            self.run_pip(&requirements, Target::Wasm, folder)?;
            let kept = compiled::adopt(folder, &allowed).doing("read", folder)?;
            let is_kept = |path: &Path| {
                kept.iter().flat_map(|files| &files.paths).any(|kept| folder.join(kept) == path)
            };
            if compiled::remove_others(folder, &is_kept).doing("clean", folder)? > MAX_SIZE {
                let (list, limit) = (requirements.join(", "), MAX_SIZE >> 20);
                let reason = format!("{list} take more than the limit of {limit} MiB");
                return Err(Error::Packages(Problem::new(reason, Remedy::Native)));
            }
            // If the caller goes, so does the folder, and the compiler has nothing left to do.
            let (engines, path) = (self.runtime.engines().clone(), folder.to_owned());
            self.caller.wait_for(move || engines.compile_packages(&path))?;
            fs::write(folder.join(COMPILED), serde_json::json!(kept).to_string())
                .doing("write to", folder)?;
            Pack::write(file, folder).doing("pack", folder)
        })?;
        Ok((key, pack))
    }

    fn combine(&self, installed: Option<(String, Pack)>, mut ours: Vec<Requirement>) -> Result<PackageSet> {
        let engines = self.runtime.engines();
        let (mut names, mut layers, mut extensions) = (Vec::new(), Vec::new(), Vec::new());
        if let Some((key, pack)) = installed {
            let pack = Arc::new(pack);
            let read = |name| pack.read(name).doing("read", name);
            ours.extend(String::from_utf8_lossy(&read(ASKED)?).lines().filter_map(Requirement::parse));
            for files in
                serde_json::from_slice::<Vec<CompiledFiles>>(&read(COMPILED)?).map_err(Error::engine)?
            {
                extensions.push(engines.compiler.strangers_extension(&files, &pack, self.caller.gone())?);
            }
            names.push(format!("{key}-{}", pack.edition()));
            layers.push(pack);
        }
        let installed = layers.first().cloned();
        for package in providers(&ours) {
            // A pin has had pip install another version of it.
            let start = format!("{}-", package.name.replace('-', "_"));
            if installed.iter().flat_map(|pack| pack.names()).any(|name| name.starts_with(&start)) {
                continue;
            }
            let engines = engines.clone();
            let unpacked = self.caller.wait_for(move || engines.built_in(package))?;
            names.push(package.wheel().digest.into());
            layers.push(unpacked.pack);
            extensions.extend(unpacked.extension);
        }
        Ok(PackageSet {
            pack: Some((digest(names), Pack::stack(layers).doing("open", "the packages")?)),
            extended: (!extensions.is_empty()).then(|| engines.python_with(&extensions)).transpose()?,
            snapshot: None,
            notes: unmet_pins(&ours).collect(),
        })
    }
}

/// Our build, if it will be used for this. pip has to judge a requirement with extras or a marker.
fn provider(Requirement { name, rest }: &Requirement) -> Option<&'static BuiltIn> {
    built_in::named(name)
        .filter(|package| package.meets(rest).is_some_and(|is_met| is_met || package.is_compiled))
}

fn providers(requirements: &[Requirement]) -> Vec<&'static BuiltIn> {
    built_in::with_dependencies(requirements.iter().map(|requirement| &*requirement.name))
}

fn unmet_pins(requirements: &[Requirement]) -> impl Iterator<Item = Problem> {
    requirements.iter().filter_map(|wanted| {
        let ours =
            built_in::named(&wanted.name).filter(|package| package.meets(&wanted.rest) == Some(false))?;
        let reason =
            format!("{wanted} was asked for, and the built-in {} {} was used", ours.name, ours.version);
        Some(Problem::new(reason, Remedy::Native))
    })
}
