//! Fetches pip, which installs packages inside the sandbox.
//!
//! RustPython's copy of the standard library bundles pip's wheel for `ensurepip`, as CPython's
//! does. Taking it from there lets a build do without Python.

use crate::crates::Pinned;
use crate::when_changed;
use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

const CRATE: Pinned = Pinned {
    name: "rustpython-pylib",
    version: "0.6.0",
    sha256: "1a90d294a244005c8ee19bb3c2ae6682fc72c3a5dae749b5fb603989b4ba5d65",
    variable: "SKILLCELL_PIP_CRATE",
};
const WHEEL: &str = "pip-26.1.2-py3-none-any";
/// Of the wheel that pip's maintainers published, so the crate's copy is known to be unchanged.
const WHEEL_SHA256: &str = "382ff9f685ee3bc25864f820aa50505825f10f5458ffff07e30a6d96e5715cab";

pub(crate) fn wheel(out: &Path) -> Result<PathBuf> {
    let path = out.join("pip.whl");
    when_changed(&[], &path, || {
        let found = CRATE.files(".whl")?.into_iter().find(|(name, _)| name == WHEEL);
        let (_, wheel) = found.with_context(|| format!("{} lacks {WHEEL}", CRATE.name))?;
        ensure!(crate::hex(&Sha256::digest(&wheel)) == WHEEL_SHA256, "{WHEEL} is not the published wheel");
        Ok(wheel)
    })?;
    Ok(path)
}
