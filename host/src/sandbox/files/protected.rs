//! What stays read-only inside a writable grant, because another program would later obey it.

use super::mounts::{Access, Mount, Mounts};
use super::names::{self, lies_in};
use crate::policy::real_path;
use std::collections::BTreeSet;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

/// Folders of a Python environment that hold code, and the files that mark their parent as one.
const ENVIRONMENT_FOLDERS: [&str; 4] = ["bin", "lib", "lib64", "Scripts"];
const ENVIRONMENT_MARKS: [&str; 2] = ["pyvenv.cfg", "conda-meta"];
/// The same for a git repository that is not called `.git`.
const REPOSITORY_PARTS: [&str; 2] = ["hooks", "config"];
const REPOSITORY_MARKS: [&str; 3] = ["HEAD", "objects", "refs"];

/// What this process, or the user's shell, runs outside any sandbox, and the settings in the home
/// folder whose names are too common to protect everywhere.
static HOST_PROGRAMS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let mut paths: Vec<_> = env::current_exe().into_iter().collect();
    for folder in
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute())
    {
        let prefix = folder.parent().filter(|_| folder.ends_with("bin"));
        paths.extend(
            prefix.into_iter().flat_map(|prefix| ["lib", "pyvenv.cfg"].map(|name| prefix.join(name))),
        );
        paths.push(folder);
    }
    let settings = ".config/autostart .config/direnv .config/environment.d .config/fish .config/git .config/mise \
        .config/nvim .config/opencode .config/pip .config/systemd .config/uv .local/bin .local/lib \
        .local/share/applications .pyenv .nvm .rustup .oh-my-zsh Library/LaunchAgents";
    if let Some(home) = env::home_dir() {
        paths.extend(settings.split(' ').map(|name| home.join(name)));
    }
    let real: BTreeSet<_> = paths.iter().map(|path| real_path(path)).chain(paths.iter().cloned()).collect();
    real.into_iter().collect()
});

#[derive(Default)]
pub(crate) struct Protected {
    /// No grant opens it.
    pub cache: Option<PathBuf>,
    pub skill_roots: Arc<BTreeSet<PathBuf>>,
    pub policy_files: Vec<PathBuf>,
    /// A workspace of ours that lies in no project. No tool works there, so a skill may write a
    /// CI workflow or an `AGENTS.md` in it for the user to take.
    pub unwatched: Option<PathBuf>,
    /// The home is written by code with fewer grants than the programs that later read it.
    pub guards_home: bool,
    /// The listed paths that bear on some writable grant, worked out at the first write.
    pub relevant: OnceLock<Vec<PathBuf>>,
}

pub(super) enum Closed {
    /// It is skillcell's own.
    ForGood,
    /// Only a grant of this very path would open it.
    UntilGranted(PathBuf),
}

impl Protected {
    /// Whether `path` is protected or lies in what is, whichever grant might come to hold it.
    #[cfg(feature = "mcp")]
    pub(crate) fn covers(&self, path: &Path) -> bool {
        let is_obeyed = |path: &Path| {
            path.file_name().is_some_and(is_protected) || is_marked_by_its_neighbours(path, Path::exists)
        };
        let mut listed =
            self.skill_roots.iter().chain(&self.policy_files).chain(&*HOST_PROGRAMS).chain(&self.cache);
        path.ancestors().any(is_obeyed) || listed.any(|protected| lies_in(path, protected))
    }

    /// Whether `path`, inside the writable `mount`, may be created, changed, moved or removed.
    pub(super) fn check(&self, mounts: &Mounts, mount: &Mount, path: &Path) -> Result<(), Closed> {
        if self.cache.as_ref().is_some_and(|cache| lies_in(path, cache)) {
            return Err(Closed::ForGood);
        }
        self.check_names(mounts, mount, path)?;
        let closed = |protected: &&Path| lies_in(path, protected) && !mount.at.starts_with(protected);
        self.paths(mounts)
            .find(closed)
            .map_or(Ok(()), |protected| Err(Closed::UntilGranted(protected.into())))
    }

    pub(super) fn check_names(&self, mounts: &Mounts, mount: &Mount, path: &Path) -> Result<(), Closed> {
        let exists = |path: &Path| mounts.peek(path).is_some();
        let is_watched = self.unwatched.as_ref() != Some(&mount.at);
        let is_obeyed = |path: &&Path| {
            let name = path.file_name().unwrap_or_default();
            names::is_always_protected(name)
                || (is_watched && (names::is_obeyed(name) || is_marked_by_its_neighbours(path, exists)))
        };
        // A grant of `.git`, `.venv` or `node_modules` opens what such a folder is made of.
        let is_open = mount.at.file_name().is_some_and(is_protected);
        let mut inside = path.ancestors().take_while(|&ancestor| ancestor != mount.at);
        let named = inside.find(|path| match is_open {
            true => path.file_name().is_some_and(names::is_always_protected),
            false => is_obeyed(path),
        });
        named.map_or(Ok(()), |named| Err(Closed::UntilGranted(named.into())))
    }

    /// Moving a folder from or to `path` would take along, or plant, whatever is protected below.
    pub(super) fn check_below(&self, mounts: &Mounts, path: &Path) -> Result<(), Closed> {
        if self.cache.as_ref().is_some_and(|cache| lies_in(cache, path)) {
            return Err(Closed::ForGood);
        }
        let below = self.paths(mounts).find(|protected| lies_in(protected, path));
        below.map_or(Ok(()), |protected| Err(Closed::UntilGranted(protected.into())))
    }

    pub(super) fn paths<'a>(&'a self, mounts: &'a Mounts) -> impl Iterator<Item = &'a Path> {
        let relevant = self.relevant.get_or_init(|| {
            let with =
                |access| mounts.iter().filter(move |mount| mount.access == access).map(|mount| &mount.at);
            let link_target = |path: PathBuf| Some(real_path(&path.parent()?.join(mounts.link_at(&path)?)));
            let mut found: Vec<_> = names_at_the_top(mounts).filter_map(link_target).collect();
            found.extend(with(Access::Write).filter_map(|grant| git_hooks_folder(mounts, grant)));
            let listed = self.skill_roots.iter().chain(&self.policy_files).chain(&*HOST_PROGRAMS);
            let all = listed.chain(&found).chain(with(Access::Read));
            all.filter(|path| with(Access::Write).any(|grant| lies_in(path, grant))).cloned().collect()
        });
        relevant.iter().map(PathBuf::as_path)
    }
}

/// The protected names that each writable grant holds directly.
pub(super) fn names_at_the_top(mounts: &Mounts) -> impl Iterator<Item = PathBuf> {
    mounts.iter().filter(|mount| mount.access == Access::Write).flat_map(|mount| {
        let entries = mount.folder(false).ok().flatten().and_then(|folder| folder.entries().ok());
        let names = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
        let protected = names.filter(|name| is_protected(name));
        protected.map(|name| mount.at.join(name))
    })
}

fn is_protected(name: &OsStr) -> bool {
    names::is_always_protected(name) || names::is_obeyed(name)
}

/// Environments and bare repositories can have any name, and are known by what they hold.
fn is_marked_by_its_neighbours(path: &Path, exists: impl Fn(&Path) -> bool) -> bool {
    let is_one_of = |parts: &[&str]| {
        path.file_name().is_some_and(|name| parts.iter().any(|part| names::same(name, part.as_ref())))
    };
    let exists = |mark: &&str| exists(&path.with_file_name(mark));
    (is_one_of(&ENVIRONMENT_FOLDERS) && ENVIRONMENT_MARKS.iter().any(exists))
        || (is_one_of(&REPOSITORY_PARTS) && REPOSITORY_MARKS.iter().all(exists))
}

/// Where `core.hooksPath` sends git, for a repository at the top of a grant.
fn git_hooks_folder(mounts: &Mounts, grant: &Path) -> Option<PathBuf> {
    let settings = mounts.text_at(&grant.join(".git/config"))?;
    let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
    let (_, value) = pairs.rfind(|(key, _)| key.trim().eq_ignore_ascii_case("hooksPath"))?;
    Some(real_path(&grant.join(value.trim().trim_matches('"'))))
}
