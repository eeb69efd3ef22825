//! Takes files out of published crates, so that cargo is the only client that a build needs.

use crate::cargo;
use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use std::io::Read;
use std::path::PathBuf;
use std::{env, fs};

/// A crate that is fetched for its files, and never compiled.
pub(crate) struct Pinned {
    pub name: &'static str,
    pub version: &'static str,
    pub sha256: &'static str,
    /// Names a copy of the `.crate` file, for a build with no network.
    pub variable: &'static str,
}

impl Pinned {
    /// The files whose names end in `suffix`, each with its name less that suffix.
    pub(crate) fn files(&self, suffix: &str) -> Result<Vec<(String, Vec<u8>)>> {
        self.files_in("", suffix)
    }

    /// The same, for those directly in a folder of this name.
    pub(crate) fn files_in(&self, folder: &str, suffix: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let path = self.archive()?;
        let bytes = fs::read(&path).with_context(|| format!("reading {}", path.display()))?;
        let digest = crate::hex(&Sha256::digest(&bytes));
        ensure!(digest == self.sha256, "{} has SHA-256 {digest}, not {}", path.display(), self.sha256);

        let mut files = Vec::new();
        for entry in tar::Archive::new(flate2::read::GzDecoder::new(bytes.as_slice())).entries()? {
            let mut entry = entry?;
            let name = entry.path()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let is_in_folder = entry.path()?.parent().is_some_and(|parent| parent.ends_with(folder));
            if let Some(name) = name.strip_suffix(suffix).filter(|_| is_in_folder) {
                let mut content = Vec::new();
                entry.read_to_end(&mut content)?;
                files.push((name.to_owned(), content));
            }
        }
        Ok(files)
    }

    fn archive(&self) -> Result<PathBuf> {
        let Self { name, version, variable, .. } = self;
        println!("cargo::rerun-if-env-changed={variable}");
        if let Some(path) = env::var_os(variable) {
            return Ok(path.into());
        }
        let home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(env::home_dir()?.join(".cargo"))).context("no cargo home")?;
        let downloaded = || {
            let registries = fs::read_dir(home.join("registry/cache")).ok()?.flatten();
            registries
                .map(|registry| registry.path().join(format!("{name}-{version}.crate")))
                .find(|path| path.is_file())
        };
        let advice = || format!("cannot fetch {name} {version}; set {variable} to its .crate file");
        if downloaded().is_none() {
            // `cargo info` downloads that one crate, through the user's own mirror settings.
            let spec = format!("{name}@{version}");
            cargo::run(cargo::command()?.args(["info", "--registry", "crates-io", &spec]))
                .with_context(advice)?;
        }
        downloaded().with_context(advice)
    }
}
