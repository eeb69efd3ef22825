//! Builds the WebAssembly guests and packs them for `compiler::artifact` to embed.

#![expect(clippy::disallowed_methods, reason = "no skill is near a build")]

mod cargo;
#[path = "../wit/conventions.rs"]
mod conventions;
mod cpython;
mod crates;
mod npm;
mod pip;
mod split;
mod sqlite;
mod wheels;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut engines = vec!["python", "shell"];
    if env::var_os("CARGO_FEATURE_JS").is_some() {
        engines.push("js");
    }

    let catalog = input("catalog.wasm", || cargo::component("catalog"))?;
    embed_when_changed(&catalog, &out, "catalog", |bytes| Ok(vec![("wasm", bytes)]))?;
    let vectors = input("word-vectors.txt", || Ok(cargo::guest("word-vectors").join("word-vectors.txt")))?;
    watch(&vectors);
    embed_when_changed(&vectors, &out, "word-vectors", |bytes| Ok(vec![("txt", bytes)]))?;
    for name in engines {
        let component = input(&format!("{name}.wasm"), || match name {
            "python" => cpython::component(),
            _ => cargo::component(name),
        })?;
        embed_when_changed(&component, &out, name, |bytes| {
            if name == "shell" {
                fs::write(
                    out.join("shell-programs.txt"),
                    split::custom_section(&bytes, "skillcell-programs")?,
                )?;
            }
            let (code, memory) = split::code_and_memory(&bytes)?;
            let symbols =
                split::custom_section(&bytes, skillcell_linker::SYMBOLS_SECTION).unwrap_or_default();
            Ok(vec![("wasm", code), ("memory", memory), ("symbols", symbols.into())])
        })?;
    }
    // The packaged crate has room only for our own part of it.
    let ours = Some(cargo::guest("python/lib")).filter(|folder| folder.is_dir());
    let library = cpython::library(&ours.unwrap_or("prebuilt/python-lib".into()), &out)?;
    embed_when_changed(&library, &out, "python-library", |bytes| Ok(vec![("tar", bytes)]))?;
    // The packaged crate has no room for it, so every build fetches it.
    let pip = pip::wheel(&out)?;
    embed_when_changed(&pip, &out, "pip", |bytes| Ok(vec![("whl", bytes)]))?;
    wheels::embed(&out)?;
    println!("cargo::rustc-env=SKILLCELL_PUBLIC_NPM_REGISTRY={}", npm::public_registry()?);
    Ok(())
}

/// Takes `name` from `$SKILLCELL_PREBUILT`, else builds it from the sibling guests, else takes it
/// from `prebuilt/`, which only the packaged crate has.
fn input(name: &str, build: impl FnOnce() -> Result<PathBuf>) -> Result<PathBuf> {
    println!("cargo::rerun-if-env-changed=SKILLCELL_PREBUILT");
    let given = env::var_os("SKILLCELL_PREBUILT").map(|folder| Path::new(&folder).join(name));
    let path = match given.filter(|path| path.is_file()) {
        Some(path) => path,
        None if cargo::guest("catalog").is_dir() => {
            return build().with_context(|| format!("building {name}"));
        }
        None => Path::new("prebuilt").join(name),
    };
    watch(&path);
    Ok(path)
}

/// Writes `<name>.<part>.zst` for each part, and `<name>.digest`, which keys the user's cache.
fn embed_when_changed(
    source: &Path,
    out: &Path,
    name: &str,
    parts: impl FnOnce(Vec<u8>) -> Result<Vec<(&'static str, Vec<u8>)>>,
) -> Result<()> {
    when_changed(&[source], &out.join(format!("{name}.digest")), || {
        let mut digest = Sha256::new();
        for (part, bytes) in parts(fs::read(source)?)? {
            let packed = zstd::encode_all(bytes.as_slice(), 3)?;
            digest.update(&packed);
            fs::write(out.join(format!("{name}.{part}.zst")), packed)?;
        }
        Ok(hex(&digest.finalize()[..12]).into_bytes())
    })
    .with_context(|| format!("packing {}", source.display()))
}

/// Remakes `target` if an input, or this build script, differs from the last time. Cargo reruns
/// the whole script for any one guest, and each step takes seconds.
fn when_changed(inputs: &[&Path], target: &Path, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
    let script = env::current_exe()?;
    let mut state = String::new();
    for input in inputs.iter().chain([&script.as_path()]) {
        let modified = fs::metadata(input).and_then(|metadata| metadata.modified());
        state += &format!("{input:?} {:?}\n", modified.with_context(|| format!("{input:?}"))?);
    }
    let stamp = target.with_added_extension("inputs");
    if !target.exists() || fs::read_to_string(&stamp).ok().as_ref() != Some(&state) {
        fs::write(target, make()?)?;
        fs::write(stamp, state)?;
    }
    Ok(())
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
