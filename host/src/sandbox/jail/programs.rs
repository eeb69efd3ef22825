//! Finds host programs, and the files that they need to start.

use crate::cache::Cache;
use crate::error::{Error, IoContext, Result};
use crate::text::digest;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
#[cfg(target_os = "linux")]
use std::path::Path;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

#[derive(Clone, Debug)]
pub(crate) struct HostProgram {
    pub name: String,
    /// Canonical.
    pub path: PathBuf,
}

impl HostProgram {
    /// By path, or by name on this process's `PATH`.
    pub(crate) fn find(program: &str) -> Option<Self> {
        let name = program.rsplit('/').next()?.to_owned();
        Some(Self { name, path: on_path(program)?.canonicalize().ok()? })
    }

    /// One that every jail can see, whatever this process's `PATH` is.
    pub(in crate::sandbox) fn of_the_system(name: &str) -> Option<Self> {
        let folders = ["/usr/local/bin", "/usr/bin", "/bin"].into_iter().filter(|_| !name.contains('/'));
        folders.filter_map(|folder| Self::find(&format!("{folder}/{name}"))).next()
    }

    /// The program and its installation's libraries. Its `share` and `etc` are left out, because
    /// for a prefix such as `~/.local` they hold the user's data.
    #[cfg(target_os = "linux")]
    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        // A virtual environment's interpreter must be at the very path that the shebang gives.
        let interpreter = self.shebang().filter(|word| word.starts_with('/')).map(PathBuf::from);
        let environment =
            interpreter.iter().filter_map(|path| Some(path.parent()?.with_file_name("pyvenv.cfg")));
        let in_node_modules =
            |folder: &&Path| folder.parent().is_some_and(|parent| parent.ends_with("node_modules"));
        let package = self.path.ancestors().filter(in_node_modules).last().map(Into::into);
        let programs = [&self.path].into_iter().chain(&interpreter);
        let libraries = programs.clone().flat_map(|path| libraries_beside(path));
        // A package comes first, so that what lies in it is seen to be there already.
        let files = package.into_iter().chain(libraries).chain(environment).chain(programs.cloned());
        Vec::from_iter(files).into_iter()
    }

    /// What runs it, if it is a script. A version manager's shim would not work in the jail.
    #[cfg(target_os = "linux")]
    pub(super) fn interpreter(&self) -> Option<Self> {
        Self::find(&self.shebang()?).filter(|interpreter| interpreter.shebang().is_none())
    }

    /// The interpreter's path, or its name if `env` is to find it.
    #[cfg(target_os = "linux")]
    fn shebang(&self) -> Option<String> {
        use crate::conventions::{MAX_SHEBANG, shebang_words};
        use std::io::Read;

        let mut head = Vec::new();
        fs::File::open(&self.path).ok()?.take(MAX_SHEBANG as u64).read_to_end(&mut head).ok()?;
        shebang_words(&String::from_utf8_lossy(&head)).next().map(Into::into)
    }
}

#[cfg(target_os = "linux")]
fn libraries_beside(program: &Path) -> impl Iterator<Item = PathBuf> {
    let prefix = program.parent().filter(|folder| folder.ends_with("bin")).and_then(Path::parent);
    prefix.into_iter().flat_map(|prefix| ["lib", "lib64", "libexec"].map(|name| prefix.join(name)))
}

/// Relative entries of `PATH` would find a project's own files, so they are skipped.
fn on_path(program: &str) -> Option<PathBuf> {
    let is_program =
        |path: &PathBuf| fs::metadata(path).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0);
    if program.contains('/') {
        return Some(program.into()).filter(is_program);
    }
    env::split_paths(&env::var_os("PATH")?)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(program))
        .find(is_program)
}

/// The real interpreter behind `python3`, which may be a version manager's shim or a virtual
/// environment's link.
pub(crate) struct HostPython {
    pub program: HostProgram,
}

impl HostPython {
    /// Asking a shim takes longer than most scripts, so the answer is cached.
    pub(crate) fn find(cache: &Cache) -> Result<Self> {
        let missing = || Error::unsupported("a native run needs python3 on PATH; install Python");
        let launcher = on_path("python3").ok_or_else(missing)?;
        let modified = fs::metadata(&launcher).doing("read", &launcher)?.mtime().to_string();
        let pinned = env::var("PYENV_VERSION").unwrap_or_default();
        let key = digest([launcher.as_os_str().as_encoded_bytes(), modified.as_bytes(), pinned.as_bytes()]);
        let program = cache.entry(
            &format!("native-packages/python-{key}"),
            |answer| HostProgram::find(str::from_utf8(&answer.bytes()?).ok()?.strip_suffix('\n')?),
            |file| {
                let mut python = Command::new(&launcher);
                python.args(["-I", "-c", "import sys; print(sys._base_executable)"]).current_dir("/");
                let answer = python.stdin(Stdio::null()).output().doing("run", &launcher)?;
                if !answer.status.success() {
                    return Err(missing());
                }
                file.write_all(&answer.stdout).doing("write", cache.root())
            },
        )?;
        Ok(Self { program: HostProgram { name: "python3".into(), ..program } })
    }
}
