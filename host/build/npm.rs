//! Takes the public npm registry's address from a client of that registry, as PyPI's comes from pip.

use crate::crates::Pinned;
use anyhow::{Context, Result};

const CRATE: Pinned = Pinned {
    name: "deno_npmrc",
    version: "0.21.0",
    sha256: "fcbf554bf30bd94922cd3ad049076d1bee7bb26321d417af3f25a9da573fba47",
    variable: "SKILLCELL_NPMRC_CRATE",
};

pub(crate) fn public_registry() -> Result<String> {
    let address = CRATE.files(".rs")?.into_iter().find_map(|(_, source)| {
        let source = String::from_utf8(source).ok()?;
        Some(source.split_once("pub static NPM_DEFAULT_REGISTRY")?.1.split('"').nth(1)?.to_owned())
    });
    address.with_context(|| format!("{} names no default registry", CRATE.name))
}
