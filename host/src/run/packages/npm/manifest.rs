//! Reads a skill's `package.json` and its lock file.

use super::spec::{self, Spec};
use serde_json::Value;
use std::collections::BTreeMap;

/// By package and version, the hash that a lock file gives, which may be empty.
pub(in crate::run) type Lock = BTreeMap<String, BTreeMap<String, String>>;

pub(in crate::run) struct Dependency {
    pub name: String,
    /// The error says why it is not accepted.
    pub spec: Result<Spec, String>,
    pub is_for_development: bool,
}

pub(in crate::run) fn dependencies(origin: &str, text: &[u8]) -> Result<Vec<Dependency>, String> {
    let manifest = json(origin, text)?;
    let mut found = Vec::new();
    for list in ["dependencies", "optionalDependencies", "peerDependencies", "devDependencies"] {
        for (name, wanted) in manifest[list].as_object().into_iter().flatten() {
            let spec = wanted.as_str().and_then(|wanted| Spec::new(name, wanted));
            let spec = spec.ok_or_else(|| spec::refusal(origin, name));
            found.push(Dependency {
                name: name.clone(),
                spec,
                is_for_development: list == "devDependencies",
            });
        }
    }
    Ok(found)
}

/// Its URLs are not read: a skill does not choose where packages come from.
pub(in crate::run) fn read_lock(origin: &str, text: &[u8], lock: &mut Lock) -> Result<(), String> {
    let file = json(origin, text)?;
    let mut tables = vec![file.get("packages").unwrap_or(&file["dependencies"])];
    while let Some(table) = tables.pop() {
        for (path, entry) in table.as_object().into_iter().flatten().filter(|(path, _)| !path.is_empty()) {
            let Some(version) = entry["version"].as_str() else { continue };
            let name = entry["name"].as_str().or(path.rsplit("node_modules/").next()).unwrap_or(path);
            let integrity = entry["integrity"].as_str().unwrap_or_default();
            lock.entry(name.into()).or_default().insert(version.into(), integrity.into());
            // The first format nests them.
            tables.push(&entry["dependencies"]);
        }
    }
    Ok(())
}

fn json(origin: &str, text: &[u8]) -> Result<Value, String> {
    serde_json::from_slice(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text))
        .map_err(|error| format!("{origin} has invalid JSON: {error}"))
}
