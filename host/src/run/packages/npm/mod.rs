//! Installs npm packages: from the registry alone, with their hashes checked, and running none of their code.

pub(super) mod manifest;
mod npmrc;
mod registry;
mod resolve;
pub(super) mod scripts;
pub(super) mod selection;
pub(super) mod spec;
mod tarball;

use super::{CACHE_LIMIT, Installer, NATIVE_CACHE_LIMIT, TIME_LIMIT};
use crate::cache::{Cache, Pack, mark_used};
use crate::error::{Error, IoContext, Problem, Result};
use crate::tasks::block_on;
use crate::text::digest;
use futures::{StreamExt, stream};
use manifest::Lock;
use npmrc::Npmrc;
use registry::Registry;
use resolve::{Chosen, PARALLEL_REQUESTS};
use selection::NpmSelection;
use spec::Spec;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

impl Installer<'_> {
    /// The content of a `node_modules` folder. `None` if there is nothing to install.
    pub(super) fn npm_selection(
        &self,
        selection: &NpmSelection,
        lock: &Lock,
        notes: &mut Vec<Problem>,
    ) -> Result<Option<Arc<Pack>>> {
        self.as_many_as_possible("npm", &selection.required, &selection.optional, notes, |specs| {
            self.npm_pack(specs, lock)
        })
    }

    /// The same on disk, for the host's Node: a folder that holds `node_modules`.
    pub(super) fn native_npm_selection(
        &self,
        selection: &NpmSelection,
        lock: &Lock,
        notes: &mut Vec<Problem>,
    ) -> Result<Option<PathBuf>> {
        self.as_many_as_possible("npm", &selection.required, &selection.optional, notes, |specs| {
            let cache = self.runtime.cache();
            let folder = cache.root().join("native-packages").join(self.npm_key(specs, lock));
            cache.publish_dir_while(&folder, Some(&|| self.caller.is_waiting()), |partial| {
                cache.trim("native-packages", NATIVE_CACHE_LIMIT);
                self.run_npm(specs, lock, &partial.join("node_modules"))
            })?;
            mark_used(&folder);
            Ok(folder)
        })
    }

    fn npm_pack(&self, specs: &[Spec], lock: &Lock) -> Result<Arc<Pack>> {
        let (cache, name) = (self.runtime.cache(), format!("packages/{}", self.npm_key(specs, lock)));
        let pack = cache.entry_while(&name, Some(&|| self.caller.is_waiting()), Pack::open, |file| {
            cache.trim("packages", CACHE_LIMIT);
            let folder = cache.temporary_folder()?;
            self.run_npm(specs, lock, folder.path())?;
            Pack::write(file, folder.path()).doing("pack", folder.path())
        })?;
        Ok(pack.into())
    }

    fn npm_key(&self, specs: &[Spec], lock: &Lock) -> String {
        let source = [format!("{lock:?}"), self.settings.npm_registry.clone().unwrap_or_default()];
        format!("npm-{}", digest(specs.iter().map(Spec::to_string).chain(source)))
    }

    fn npm_registry(&self) -> Result<Registry> {
        Registry::new(Npmrc::read(self.settings.npm_registry.as_deref())?, self.settings.proxy.as_ref())
    }

    /// Chooses every version, and fetches no package.
    pub(super) fn resolve_npm(&self, specs: &[Spec], lock: &Lock) -> Result<()> {
        self.with_registry(specs, async |registry| resolve::resolve(registry, specs, lock).await.map(drop))
    }

    fn run_npm(&self, specs: &[Spec], lock: &Lock, folder: &Path) -> Result<()> {
        self.announce(&Vec::from_iter(specs.iter().map(Spec::to_string)))?;
        self.with_registry(specs, async |registry| {
            install(registry, self.runtime.cache(), specs, lock, folder).await
        })
    }

    fn with_registry(&self, specs: &[Spec], work: impl AsyncFnOnce(&Registry) -> Result<()>) -> Result<()> {
        let names: Vec<_> = specs.iter().map(Spec::to_string).collect();
        let registry = self.npm_registry()?;
        let installed = block_on(async {
            tokio::select! {
                installed = work(&registry) => installed,
                () = tokio::time::sleep(TIME_LIMIT) => Err(Error::packages("it did not finish in 10 minutes")),
                error = self.caller.gone() => Err(error),
            }
        })?;
        installed.map_err(|error| match error {
            Error::Packages(problem) => {
                Error::packages(format!("cannot install {}: {}", names.join(", "), problem.reason))
            }
            other => other,
        })
    }
}

async fn install(
    registry: &Registry,
    cache: &Cache,
    specs: &[Spec],
    lock: &Lock,
    folder: &Path,
) -> Result<()> {
    let tree = resolve::resolve(registry, specs, lock).await?;
    let downloads =
        tree.iter().map(async |(place, chosen)| (place, chosen, fetch(registry, cache, chosen, lock).await));
    let (mut downloads, mut room) =
        (stream::iter(downloads).buffered(PARALLEL_REQUESTS), tarball::Room::new());
    while let Some((place, chosen, tarball)) = downloads.next().await {
        room.unpack(&tarball?, &folder.join(place.join("/node_modules/")))
            .map_err(|error| Error::packages(format!("cannot unpack {}: {error}", chosen.package)))?;
        // Unpacking blocks, and the caller may have gone meanwhile.
        tokio::task::yield_now().await;
    }
    Ok(())
}

/// A tarball is kept under its hash, so that every later set shares it.
async fn fetch(registry: &Registry, cache: &Cache, chosen: &Chosen, lock: &Lock) -> Result<Vec<u8>> {
    let Chosen { package, version, release } = chosen;
    let published = release["dist"]["integrity"].as_str().or(release["dist"]["shasum"].as_str());
    let published =
        published.ok_or_else(|| Error::packages(format!("the registry gives no hash for {package}")))?;
    let key = format!("packages/tarball-{}", digest([published]));
    let kept = cache.find(&key).and_then(|file| file.bytes());
    let is_new = kept.is_none();
    let bytes = match kept {
        Some(bytes) => bytes,
        None => registry.tarball(package, release).await?,
    };
    let locked = lock.get(package).and_then(|versions| versions.get(version)).filter(|hash| !hash.is_empty());
    for (hash, source) in [(Some(published), "registry"), (locked.map(String::as_str), "lock file")] {
        if hash.is_some_and(|hash| !tarball::matches(&bytes, hash)) {
            return Err(Error::packages(format!(
                "{package}@{version} does not match the hash in the {source}"
            )));
        }
    }
    if is_new {
        let mut draft = cache.draft()?;
        draft.file().write_all(&bytes).doing("write", &key)?;
        cache.publish(&key, draft)?;
    }
    Ok(bytes)
}
