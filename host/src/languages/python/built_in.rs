//! The Python packages that are embedded in skillcell. `guest/wheels` builds them.

use crate::compiler::{Artifact, WHEELS, WHEELS_INDEX};
use pep440_rs::{Version, VersionSpecifiers};
use std::sync::LazyLock;

#[derive(serde::Deserialize)]
pub(crate) struct BuiltIn {
    pub name: String,
    pub version: Version,
    /// The others are only what these depend on, and any version of them can be installed.
    pub is_compiled: bool,
    needs: Vec<String>,
}

/// Each after those that it needs. There are none in a build that was made without them.
pub(crate) fn all() -> &'static [BuiltIn] {
    static ALL: LazyLock<Vec<BuiltIn>> =
        LazyLock::new(|| serde_json::from_str(WHEELS_INDEX).expect("the build wrote it"));
    &ALL
}

pub(crate) fn are_included() -> bool {
    !WHEELS.is_empty()
}

pub(crate) fn named(name: &str) -> Option<&'static BuiltIn> {
    WHEELS
        .iter()
        .any(|wheel| wheel.name == name)
        .then(|| all().iter().find(|package| package.name == name))?
}

/// These and all that they need.
pub(crate) fn with_dependencies<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'static BuiltIn> {
    let mut wanted = Vec::from_iter(names);
    if wanted.is_empty() {
        return Vec::new();
    }
    for package in all().iter().rev() {
        if wanted.contains(&&*package.name) {
            wanted.extend(package.needs.iter().map(String::as_str));
        }
    }
    all().iter().filter(|package| wanted.contains(&&*package.name)).collect()
}

impl BuiltIn {
    pub(crate) fn wheel(&self) -> &'static Artifact {
        WHEELS.iter().find(|wheel| wheel.name == self.name).expect("the build embeds all that it lists")
    }

    /// `None` unless the text is only versions, such as `>=2,<3`.
    pub(crate) fn meets(&self, versions: &str) -> Option<bool> {
        Some(versions.parse::<VersionSpecifiers>().ok()?.contains(&self.version))
    }
}
