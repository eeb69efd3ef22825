//! Embeds the JavaScript that makes up Node's modules: ours from `node/`, and the pure ones
//! (`path`, `util`, `stream` and so on) from the sources of the `wasm-rquickjs` crate.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The name by which that crate's modules import each other, and the file.
const BORROWED: [(&str, &str); 22] = [
    ("abort_controller", "abort_controller"),
    ("assert", "assert"),
    ("buffer", "buffer"),
    ("console", "console"),
    ("encoding", "encoding"),
    ("events", "events"),
    ("http_blob", "fetch-blob-4.0.0"),
    ("http_form_data", "formdata-polyfill-4.0.10"),
    ("ieee754", "ieee754"),
    ("intl", "intl"),
    ("path", "path"),
    ("punycode", "punycode"),
    ("querystring", "querystring"),
    ("stream", "stream"),
    ("stream/consumers", "stream_consumers"),
    ("stream/promises", "stream_promises"),
    ("stream/web", "webstreams"),
    ("streams", "web-streams-polyfill-4.1.0"),
    ("string_decoder", "string_decoder"),
    ("structured_clone", "structured_clone"),
    ("url", "url"),
    ("util", "util"),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rustc-link-arg-cdylib=-zstack-size=8388608");
    // libc's own function for finding a path comes only with this one.
    println!("cargo::rustc-link-arg-cdylib=--undefined=chdir");
    for function in ["write", "__wasilibc_find_relpath_alloc", "lre_compile", "lre_exec"] {
        println!("cargo::rustc-link-arg-cdylib=--wrap={function}");
    }
    println!("cargo::rerun-if-changed=node");
    println!("cargo::rerun-if-changed=Cargo.lock");
    let borrowed = borrowed_crate()?.join("skeleton/src/builtin");
    let mut modules: Vec<_> =
        BORROWED.iter().map(|(name, file)| (name.to_string(), borrowed.join(format!("{file}.js")))).collect();
    add_scripts(&borrowed.join("internal"), "internal/", &mut modules)?;
    add_scripts(Path::new("node"), "", &mut modules)?;
    modules.sort();
    let mut table = String::new();
    for (name, path) in modules {
        // The text and not its path, since checkouts may share a target directory.
        writeln!(table, "({name:?}, {:?}),", fs::read_to_string(path)?)?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("modules.rs"), format!("&[{table}]"))?)
}

/// Has cargo download the crate, checked against `Cargo.lock`, and gives its folder.
fn borrowed_crate() -> Result<PathBuf, Box<dyn Error>> {
    let output =
        Command::new(env::var("CARGO")?).args(["metadata", "--locked", "--format-version", "1"]).output()?;
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)
        .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
    let package = metadata["packages"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|package| package["name"] == "wasm-rquickjs");
    let manifest = package
        .and_then(|package| package["manifest_path"].as_str())
        .ok_or("wasm-rquickjs is not in Cargo.lock")?;
    Ok(Path::new(manifest).with_file_name(""))
}

fn add_scripts(folder: &Path, prefix: &str, modules: &mut Vec<(String, PathBuf)>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = format!("{prefix}{}", path.file_stem().unwrap_or_default().display());
        if path.is_dir() {
            add_scripts(&path, &format!("{name}/"), modules)?;
        } else if path.extension().is_some_and(|extension| extension == "js") {
            modules.push((name, path));
        }
    }
    Ok(())
}
