//! Chooses a version of each package, and its place in `node_modules`.

use super::manifest::Lock;
use super::registry::{Registry, Releases};
use super::spec::{self, Spec};
use crate::error::{Error, Result};
use futures::{StreamExt, TryStreamExt, stream};
use nodejs_semver::{Range, Version};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

const MAX_PACKAGES: usize = 1_000;
const MAX_NESTING: usize = 12;
pub(super) const PARALLEL_REQUESTS: usize = 8;

/// The names of the packages that one is nested in, and then its own.
pub(super) type Place = Vec<String>;

pub(super) struct Chosen {
    pub package: String,
    pub version: String,
    /// The registry's record of this version.
    pub release: Value,
}

struct Wish {
    from: Place,
    spec: Spec,
    /// It must share whichever version is already there.
    is_peer: bool,
}

/// Goes level by level and puts each package as high as it can, so that none hides one that is in use.
pub(super) async fn resolve(
    registry: &Registry,
    specs: &[Spec],
    lock: &Lock,
) -> Result<BTreeMap<Place, Chosen>> {
    let (mut tree, mut releases) = (BTreeMap::<Place, Chosen>::new(), BTreeMap::new());
    let mut level: Vec<_> =
        specs.iter().map(|spec| Wish { from: Vec::new(), spec: spec.clone(), is_peer: false }).collect();
    let too_many =
        || Error::packages(format!("it needs over {MAX_PACKAGES} packages, or nests them too deep"));
    while !level.is_empty() {
        let packages = level.iter().map(|wish| wish.spec.package.clone());
        let new: BTreeSet<_> = packages.filter(|package| !releases.contains_key(package)).collect();
        if releases.len() + new.len() > MAX_PACKAGES {
            return Err(too_many());
        }
        let fetch = async |package: String| registry.releases(&package).await.map(|found| (package, found));
        let fetched: Vec<_> = stream::iter(new).map(fetch).buffered(PARALLEL_REQUESTS).try_collect().await?;
        releases.extend(fetched);

        for Wish { from, spec, is_peer } in std::mem::take(&mut level) {
            let below = |depth: usize| [&from[..depth], std::slice::from_ref(&spec.name)].concat();
            let place = match (0..=from.len()).rev().find_map(|depth| tree.get(&below(depth))) {
                None => below(0),
                Some(seen) if is_peer || from.is_empty() || seen.satisfies(&spec) => continue,
                Some(_) => below(from.len()),
            };
            if tree.len() >= MAX_PACKAGES || place.len() > MAX_NESTING {
                return Err(too_many());
            }
            let chosen = choose(&spec, &releases[&spec.package], lock)?;
            level.extend(chosen.wishes(&place)?);
            tree.insert(place, chosen);
        }
    }
    Ok(tree)
}

/// A locked version if one fits, else the one tagged `latest` if it does, else the highest.
fn choose(spec: &Spec, releases: &Releases, lock: &Lock) -> Result<Chosen> {
    let range = range_of(spec);
    let best = |versions: &mut dyn Iterator<Item = &String>| {
        let parsed = versions.filter_map(|text| Some((Version::parse(text).ok()?, text)));
        let fitting =
            parsed.filter(|(version, _)| range.as_ref().is_some_and(|range| range.satisfies(version)));
        fitting.max().map(|(_, text)| text.clone())
    };
    let version = best(&mut lock.get(&spec.package).into_iter().flat_map(BTreeMap::keys))
        .or_else(|| releases.tags.get(&spec.versions).cloned())
        .or_else(|| best(&mut releases.tags.get("latest").into_iter()))
        .or_else(|| best(&mut releases.versions.keys()));
    let chosen = version.and_then(|version| {
        let release = serde_json::from_str(releases.versions.get(&version)?.get()).ok()?;
        Some(Chosen { package: spec.package.clone(), version, release })
    });
    chosen.ok_or_else(|| Error::packages(format!("the registry has no version that fits {spec}")))
}

/// `None` for a tag.
fn range_of(spec: &Spec) -> Option<Range> {
    Range::parse(if spec.versions.is_empty() { "*" } else { &spec.versions }).ok()
}

impl Chosen {
    fn satisfies(&self, spec: &Spec) -> bool {
        let fits =
            |range: Range| Version::parse(&self.version).is_ok_and(|version| range.satisfies(&version));
        self.package == spec.package && range_of(spec).is_none_or(fits)
    }

    /// Optional dependencies are left out: nearly all are builds for one platform.
    fn wishes(&self, place: &Place) -> Result<Vec<Wish>> {
        let (release, mut wishes) = (&self.release, Vec::new());
        for (list, is_peer) in [("dependencies", false), ("peerDependencies", true)] {
            for (name, wanted) in release[list].as_object().into_iter().flatten() {
                let is_bundled = ["bundleDependencies", "bundledDependencies"].iter().any(|key| {
                    release[key] == true
                        || release[key].as_array().is_some_and(|all| all.iter().any(|one| one == name))
                });
                let is_optional = release["optionalDependencies"].get(name).is_some()
                    || (is_peer && release["peerDependenciesMeta"][name]["optional"] == true);
                if is_optional || (is_bundled && !is_peer) {
                    continue;
                }
                let spec = wanted.as_str().and_then(|wanted| Spec::new(name, wanted));
                let spec = spec.ok_or_else(|| Error::packages(spec::refusal(&self.package, name)))?;
                wishes.push(Wish { from: place.clone(), spec, is_peer });
            }
        }
        if wishes.len() > MAX_PACKAGES {
            return Err(Error::packages(format!("{} has over {MAX_PACKAGES} dependencies", self.package)));
        }
        Ok(wishes)
    }
}
