//! What the tests share: a runtime, the command, temporary skills and a loopback server.

mod server;

pub(crate) use server::Server;

use skillcell::Runtime;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;

/// Lasts between test runs, so that the engines are prepared once.
pub(crate) fn cache_dir() -> PathBuf {
    given("SKILLCELL_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"))
}

pub(crate) fn workspaces_dir() -> PathBuf {
    given("SKILLCELL_WORKSPACES_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("workspaces"))
}

/// The tests' skills lie in temporary folders, so their homes must not collect among the user's.
fn state_dir() -> PathBuf {
    workspaces_dir().with_file_name("state")
}

/// Variables move these paths, so that a user who cannot see the build can run a copy of the tests.
pub(crate) fn given(variable: &str, default: PathBuf) -> PathBuf {
    std::env::var_os(variable).map_or(default, Into::into)
}

pub(crate) fn runtime_builder() -> skillcell::RuntimeBuilder {
    Runtime::builder()
        .cache_dir(cache_dir())
        .workspaces_dir(workspaces_dir())
        .homes_dir(state_dir().join("skillcell/homes"))
}

pub(crate) fn runtime() -> Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| runtime_builder().build().unwrap());
    RUNTIME.clone()
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

/// The `skillcell` command, on the tests' cache.
pub(crate) fn skillcell() -> Command {
    let mut command = Command::new(given("SKILLCELL", env!("CARGO_BIN_EXE_skillcell").into()));
    command.env("SKILLCELL_CACHE_DIR", cache_dir()).env("SKILLCELL_WORKSPACES_DIR", workspaces_dir());
    command.env("XDG_STATE_HOME", state_dir());
    command
}

/// A path in the repository.
pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// A temporary folder, by its real path.
pub(crate) struct Folder {
    root: PathBuf,
    _guard: TempDir,
}

impl Folder {
    pub(crate) fn new() -> Self {
        let guard = tempfile::Builder::new().prefix("skillcell-test").tempdir().unwrap();
        Self { root: guard.path().canonicalize().unwrap(), _guard: guard }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// Writes a file and the folders that lead to it.
    pub(crate) fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes a valid skill with these files into the folder `relative`, and returns that.
    pub(crate) fn skill(&self, relative: &str, files: &[(&str, &str)]) -> PathBuf {
        let name = relative.rsplit('/').next().unwrap();
        let text = format!("---\nname: {name}\ndescription: A skill for a test.\n---\nDo the thing.\n");
        self.write(&format!("{relative}/SKILL.md"), text);
        for (path, content) in files {
            self.write(&format!("{relative}/{path}"), content);
        }
        self.path(relative)
    }
}
