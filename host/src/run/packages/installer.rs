//! Has the user's own installer fetch wheels. No package's code runs here.

use crate::cache::{Cache, disk_usage};
use crate::error::{Error, IoContext, Result};
use crate::sandbox::block_on;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Output, Stdio};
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
pub(super) fn install(cache: &Cache, requirements: &[String], target: Target, folder: &Path) -> Result<()> {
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

    let scratch = cache.temporary_folder()?;
    for mut installer in [uv, pip] {
        installer
            .args(["--quiet", "--no-cache-dir", "--only-binary", ":all:", "--target"])
            .arg(folder)
            .arg("--")
            .args(requirements);
        let reason = match supervise(&mut installer, folder, scratch.path(), target.disk_limit())? {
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
fn supervise(installer: &mut Command, folder: &Path, scratch: &Path, disk_limit: u64) -> Result<Ending> {
    let group = ProcessGroup::new().doing("start", "/bin/sh")?;
    installer.process_group(group.0.id().cast_signed());
    installer.current_dir(scratch).env("TMPDIR", scratch).stdin(Stdio::null());
    let overflow = async {
        while disk_usage(folder) + disk_usage(scratch) <= disk_limit {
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

/// Killed whole when it is dropped, and when this process dies in any way. `python3` is often a wrapper
/// script, so killing the child alone would leave the installer downloading with no limit.
struct ProcessGroup(Child);

impl ProcessGroup {
    fn new() -> io::Result<Self> {
        let mut leader = std::process::Command::new("/bin/sh");
        leader.args(["-c", "read _; kill -KILL 0"]).env_clear().process_group(0);
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(mut stdin) = self.0.stdin.take() {
            // A line, because a process that another thread has forked may hold the pipe open too.
            drop(stdin.write_all(b"\n"));
        }
        drop(self.0.wait());
    }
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

    /// Runs `then` after writing 600 KB to each of the two folders.
    fn install_with(then: &str, limit: u64) -> (Ending, tempfile::TempDir) {
        let [folder, root] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let cache = Cache::open(Some(root.path()), &|_| ()).unwrap();
        let script = format!("head -c 600000 /dev/urandom | tee \"$TMPDIR/wheel\" > \"$0/module\"; {then}");
        let mut installer = Command::new("sh");
        installer.args(["-c", &script]).arg(folder.path());
        let ending =
            supervise(&mut installer, folder.path(), cache.temporary_folder().unwrap().path(), limit);
        let left = cache.folder("partial").unwrap().read_dir().unwrap().count();
        assert_eq!(left, 0, "the downloads are removed");
        (ending.unwrap(), folder)
    }

    #[test]
    fn an_installer_is_stopped_once_its_downloads_and_packages_pass_the_limit() {
        assert!(
            matches!(install_with("sleep 1", 2 << 20).0, Ending::Exited(Ok(output)) if output.status.success())
        );
        assert!(matches!(install_with("sleep 60", 1 << 20).0, Ending::TooLarge));
    }

    #[test]
    fn what_an_installer_started_is_stopped_with_it() {
        let (ending, folder) = install_with("(sleep 1; touch \"$0/late\") >/dev/null 2>&1 &", 2 << 20);
        assert!(matches!(ending, Ending::Exited(Ok(_))));
        std::thread::sleep(Duration::from_secs(2));
        assert!(!folder.path().join("late").exists());
    }
}
