//! Runs a nested cargo for the guests.

use anyhow::{Context, Result, ensure};
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const TARGET: &str = "wasm32-wasip2";

pub(crate) fn guest(name: &str) -> PathBuf {
    Path::new("../guest").join(name)
}

/// Where the guests are built: beside the profiles' folders, so that they all share it.
pub(crate) fn guests_folder() -> Result<PathBuf> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let beside_profiles = out.ancestors().skip_while(|folder| !folder.ends_with("build")).nth(2);
    Ok(beside_profiles.context("OUT_DIR is not in a profile's folder")?.join("guests"))
}

pub(crate) fn component(name: &str) -> Result<PathBuf> {
    Ok(build(name)?.join(format!("skillcell_{name}.wasm")))
}

/// Builds one guest and returns the folder that holds the result.
pub(crate) fn build(name: &str) -> Result<PathBuf> {
    crate::watch(&guest(name));
    crate::watch(&guest("../wit"));
    add_target()?;
    let mut cargo = command()?;
    cargo
        .args(["build", "--locked", "--profile", "guest", "--target", TARGET, "--target-dir"])
        .arg(guests_folder()?)
        .current_dir(guest(name));
    run(&mut cargo)?;
    Ok(guests_folder()?.join(TARGET).join("guest"))
}

/// The cargo that is running us, without the settings that were meant for the host.
pub(crate) fn command() -> Result<Command> {
    let mut cargo = Command::new(env::var("CARGO")?);
    for name in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"] {
        cargo.env_remove(name);
    }
    Ok(cargo)
}

pub(crate) fn rustc_print(args: &[&str]) -> Result<PathBuf> {
    let printed = run(Command::new(env::var("RUSTC")?).arg("--print").args(args))?;
    Ok(printed.trim().into())
}

/// Rust's copy of the helpers that C compilers also call, such as for 128-bit arithmetic.
pub(crate) fn compiler_builtins() -> Result<Vec<PathBuf>> {
    let files = std::fs::read_dir(rustc_print(&["target-libdir", "--target", TARGET])?)?.flatten();
    let is_wanted = |name: &str| name.starts_with("libcompiler_builtins-") && name.ends_with(".rlib");
    Ok(files.filter(|file| is_wanted(&file.file_name().to_string_lossy())).map(|file| file.path()).collect())
}

/// `rust-toolchain.toml` does not install the target where rustup's auto-install is off.
fn add_target() -> Result<()> {
    if !rustc_print(&["target-libdir", "--target", TARGET])?.is_dir() {
        run(Command::new("rustup").args(["target", "add", TARGET]))
            .with_context(|| format!("Rust's {TARGET} target is missing; install it"))?;
    }
    Ok(())
}

pub(crate) fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("starting {command:?}"))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed:\n{stderr}");
    Ok(String::from_utf8(output.stdout)?)
}
