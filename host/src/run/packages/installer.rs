//! Has the user's own installer fetch wheels. No package's code runs here.

use crate::error::{Error, IoContext, Result};
use crate::sandbox::block_on;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use tokio::process::Command;

const TIME_LIMIT: Duration = Duration::from_secs(10 * 60);

/// The interpreter that the packages are for.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    Wasm,
    Host(&'a Path),
}

/// Unpacks `requirements` and what they depend on into `folder`, which must be ours alone: the
/// installer runs there, so that no file of a skill or workspace can configure it.
pub(super) fn install(requirements: &[String], target: Target, folder: &Path) -> Result<()> {
    let mut uv = Command::new("uv");
    uv.args(["pip", "install", "--no-python-downloads", "--link-mode", "copy"]);
    let mut pip = Command::new(if let Target::Host(python) = target { python } else { "python3".as_ref() });
    pip.args(["-m", "pip", "install", "--no-input", "--disable-pip-version-check"]);
    match target {
        Target::Wasm => {
            uv.args(["--python-version", "3.14"]);
            pip.args(["--python-version", "3.14", "--no-compile"]);
        }
        Target::Host(python) => drop(uv.arg("--compile-bytecode").arg("--python").arg(python)),
    }

    for mut installer in [uv, pip] {
        installer
            .args(["--quiet", "--only-binary", ":all:", "--target"])
            .arg(folder)
            .arg("--")
            .args(requirements);
        let empty = tempfile::tempdir_in(folder.parent().unwrap_or(folder))
            .doing("create a folder beside", folder)?;
        installer.current_dir(empty.path()).stdin(Stdio::null()).kill_on_drop(true);
        let failed =
            |reason: &str| Error::Packages(format!("cannot install {}: {reason}", requirements.join(", ")));
        match block_on(async { tokio::time::timeout(TIME_LIMIT, installer.output()).await })? {
            Ok(Err(error)) if error.kind() == ErrorKind::NotFound => {}
            Ok(Ok(output)) if output.status.success() => return Ok(()),
            Ok(Ok(output)) => return Err(failed(&summary(&String::from_utf8_lossy(&output.stderr)))),
            Ok(Err(error)) => return Err(failed(&error.to_string())),
            Err(_) => return Err(failed("the installer did not finish in 10 minutes")),
        }
    }
    Err(Error::Packages("Python packages need an installer; install uv, or Python with pip".into()))
}

/// The end of the installer's complaint. It may reach a model, and an index URL may hold a token.
fn summary(stderr: &str) -> String {
    let words = stderr.split_whitespace().map(|word| if word.contains("://") { "<index>" } else { word });
    let words: Vec<_> = words.collect();
    format!("{} (only wheels are used)", words[words.len().saturating_sub(60)..].join(" "))
}
