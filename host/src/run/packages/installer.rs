//! Has the user's own installer fetch wheels. No package's code runs here.

use crate::cache::disk_usage;
use crate::error::{Error, IoContext, Result};
use crate::sandbox::block_on;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;
use tokio::process::Command;
use tokio::time::sleep;

const TIME_LIMIT: Duration = Duration::from_secs(10 * 60);
const DISK_CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// The interpreter that the packages are for.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    Wasm,
    Host(&'a Path),
}

impl Target<'_> {
    /// An installer holds each package twice while it works, and PyTorch with CUDA is several GiB.
    fn disk_limit(self) -> u64 {
        match self {
            Self::Wasm => 2 << 30,
            Self::Host(_) => 20 << 30,
        }
    }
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
            .args(["--quiet", "--no-cache-dir", "--only-binary", ":all:", "--target"])
            .arg(folder)
            .arg("--")
            .args(requirements);
        let reason = match supervise(&mut installer, folder, target.disk_limit())? {
            Ending::Exited(Err(error)) if error.kind() == ErrorKind::NotFound => continue,
            Ending::Exited(Ok(output)) if output.status.success() => return Ok(()),
            Ending::Exited(Ok(output)) => summary(&String::from_utf8_lossy(&output.stderr)),
            Ending::Exited(Err(error)) => error.to_string(),
            Ending::TooSlow => "the installer did not finish in 10 minutes".into(),
            Ending::TooLarge => format!(
                "the installer passed its limit of {} GiB of disk; {}",
                target.disk_limit() >> 30,
                if let Target::Wasm = target { "use --native" } else { "declare fewer packages" }
            ),
        };
        return Err(Error::Packages(format!("cannot install {}: {reason}", requirements.join(", "))));
    }
    Err(Error::Packages("Python packages need an installer; install uv, or Python with pip".into()))
}

enum Ending {
    Exited(io::Result<Output>),
    TooSlow,
    TooLarge,
}

/// A skill chooses what is downloaded, so the downloads go where they can be counted and removed.
fn supervise(installer: &mut Command, folder: &Path, disk_limit: u64) -> Result<Ending> {
    let scratch =
        tempfile::tempdir_in(folder.parent().unwrap_or(folder)).doing("create a folder beside", folder)?;
    installer.current_dir(&scratch).env("TMPDIR", scratch.path()).stdin(Stdio::null()).kill_on_drop(true);
    let overflow = async {
        while disk_usage(folder) + disk_usage(scratch.path()) <= disk_limit {
            sleep(DISK_CHECK_INTERVAL).await;
        }
    };
    block_on(async {
        tokio::select! {
            output = installer.output() => Ending::Exited(output),
            () = sleep(TIME_LIMIT) => Ending::TooSlow,
            () = overflow => Ending::TooLarge,
        }
    })
}

/// The end of the installer's complaint. It may reach a model, and an index URL may hold a token.
fn summary(stderr: &str) -> String {
    let words = stderr.split_whitespace().map(|word| if word.contains("://") { "<index>" } else { word });
    let words: Vec<_> = words.collect();
    format!("{} (only wheels are used)", words[words.len().saturating_sub(60)..].join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_installer_is_stopped_once_its_downloads_and_packages_pass_the_limit() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("packages");
        std::fs::create_dir(&folder).unwrap();
        let end = |then: &str, limit| {
            let script =
                format!("head -c 600000 /dev/urandom | tee \"$TMPDIR/wheel\" > \"$0/module\"; {then}");
            supervise(Command::new("sh").args(["-c", &script]).arg(&folder), &folder, limit).unwrap()
        };
        assert!(
            matches!(end("exec sleep 1", 2 << 20), Ending::Exited(Ok(output)) if output.status.success())
        );
        assert!(matches!(end("exec sleep 60", 1 << 20), Ending::TooLarge));
        assert_eq!(root.path().read_dir().unwrap().count(), 1, "the downloads are removed");
    }
}
