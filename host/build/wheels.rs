//! Embeds the compiled Python packages that `guest/wheels/build` has made, if it has been run.

use anyhow::Result;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Each comes before those that it needs.
const RUNTIME: [&str; 5] = ["emscripten", "c++-streams", "c++-demangle", "c++", "c"];

/// `scripts/cargo-js` names it. Its content never changes.
pub(crate) fn folder() -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed=SKILLCELL_WHEELS");
    env::var_os("SKILLCELL_WHEELS").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// Writes the `wheels.rs` that `compiler/artifact.rs` includes.
pub(crate) fn embed(out: &Path) -> Result<()> {
    let folder = folder();
    // For the tests.
    println!("cargo::rustc-check-cfg=cfg(wheels)");
    if folder.is_some() {
        println!("cargo::rustc-cfg=wheels");
    }
    let index = folder.as_ref().map(|folder| folder.join("index.json"));
    crate::when_changed(index.as_deref().as_slice(), &out.join("wheels.rs"), || {
        let artifact = |name: &str, packed: Vec<u8>| -> Result<String> {
            let (digest, path) =
                (crate::hex(&Sha256::digest(&packed)[..12]), out.join(format!("wheel-{name}.zst")));
            fs::write(&path, packed)?;
            Ok(format!(
                "Artifact {{ name: {name:?}, digest: {digest:?}, packed: include_bytes!({path:?}) }},"
            ))
        };
        let (mut wheels, mut runtime) = (String::new(), String::new());
        if let Some(folder) = &folder {
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".tar.zst") {
                    wheels += &artifact(name, fs::read(entry.path())?)?;
                }
            }
            for name in RUNTIME {
                runtime += &artifact(
                    name,
                    zstd::encode_all(fs::File::open(folder.join(format!("{name}.so")))?, 3)?,
                )?;
            }
        }
        let index = index.as_ref().map_or(Ok("[]".into()), fs::read_to_string)?;
        Ok(format!(
            "pub(crate) static WHEELS: &[Artifact] = &[{wheels}];
             pub(crate) static WHEELS_INDEX: &str = {index:?};
             pub(super) static RUNTIME: &[Artifact] = &[{runtime}];"
        )
        .into())
    })
}
