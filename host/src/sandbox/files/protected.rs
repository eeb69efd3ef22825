//! What stays read-only inside a writable grant, because another program would later obey it.

use super::mounts::{Access, Mount, Mounts};
use crate::policy::real_path;
use std::collections::BTreeSet;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

/// Protected at any depth: version control, agents' and editors' configuration, shells' start-up.
const NAMES: [&str; 21] = [
    ".git",
    ".gitconfig",
    ".hg",
    ".agents",
    ".claude",
    ".claude.json",
    ".codex",
    ".cursor",
    ".gemini",
    ".mcp.json",
    ".skillz",
    ".vscode",
    "claude_desktop_config.json",
    ".bash_login",
    ".bash_profile",
    ".bashrc",
    ".profile",
    ".ssh",
    ".zprofile",
    ".zshenv",
    ".zshrc",
];

/// What this process, or the user's shell, runs outside any sandbox. An active virtual environment
/// inside the workspace would otherwise take over the next package installation.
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
    let settings = [".config/pip", ".config/uv", ".pip", ".pyenv", "uv.toml"];
    paths.extend(env::home_dir().into_iter().flat_map(|home| settings.map(|name| home.join(name))));
    let real: BTreeSet<_> = paths.iter().map(|path| real_path(path)).chain(paths.iter().cloned()).collect();
    real.into_iter().collect()
});

#[derive(Default)]
pub(crate) struct Protected {
    /// No grant opens it.
    pub cache: Option<PathBuf>,
    pub skill_roots: Arc<BTreeSet<PathBuf>>,
    pub policy_files: Vec<PathBuf>,
    /// The listed paths that bear on some writable grant, worked out at the first write.
    pub relevant: OnceLock<Vec<PathBuf>>,
}

pub(super) enum Refusal {
    Cache,
    /// Only a grant of this very path would open it.
    Needs(PathBuf),
}

impl Protected {
    /// Whether `path`, inside the writable `mount`, may be created, changed, moved or removed.
    pub(super) fn check(&self, mounts: &Mounts, mount: &Mount, path: &Path) -> Result<(), Refusal> {
        if self.cache.as_ref().is_some_and(|cache| lies_in(path, cache)) {
            return Err(Refusal::Cache);
        }
        let mut inside = path.ancestors().take_while(|&ancestor| ancestor != mount.at);
        if let Some(named) = inside.find(|ancestor| ancestor.file_name().is_some_and(is_protected_name)) {
            return Err(Refusal::Needs(named.into()));
        }
        let closed = |protected: &&Path| lies_in(path, protected) && !mount.at.starts_with(protected);
        self.paths(mounts).find(closed).map_or(Ok(()), |protected| Err(Refusal::Needs(protected.into())))
    }

    /// Moving a folder from or to `path` would take along, or plant, whatever is protected below.
    pub(super) fn check_below(&self, mounts: &Mounts, path: &Path) -> Result<(), Refusal> {
        if self.cache.as_ref().is_some_and(|cache| lies_in(cache, path)) {
            return Err(Refusal::Cache);
        }
        let below = self.paths(mounts).find(|protected| lies_in(protected, path));
        below.map_or(Ok(()), |protected| Err(Refusal::Needs(protected.into())))
    }

    pub(super) fn paths<'a>(&'a self, mounts: &'a Mounts) -> impl Iterator<Item = &'a Path> {
        let relevant = self.relevant.get_or_init(|| {
            let link_target = |path: PathBuf| Some(real_path(&path.parent()?.join(path.read_link().ok()?)));
            let link_targets: Vec<_> = names_at_the_top(mounts).filter_map(link_target).collect();
            let with =
                |access| mounts.iter().filter(move |mount| mount.access == access).map(|mount| &mount.at);
            let listed = self.skill_roots.iter().chain(&self.policy_files).chain(&*HOST_PROGRAMS);
            let all = listed.chain(&link_targets).chain(with(Access::Read));
            all.filter(|path| with(Access::Write).any(|grant| lies_in(path, grant))).cloned().collect()
        });
        relevant.iter().map(PathBuf::as_path)
    }
}

pub(super) fn names_at_the_top(mounts: &Mounts) -> impl Iterator<Item = PathBuf> {
    let writable = mounts.iter().filter(|mount| mount.access == Access::Write);
    writable.flat_map(|mount| NAMES.map(|name| mount.at.join(name)))
}

fn is_protected_name(name: &OsStr) -> bool {
    NAMES.iter().any(|protected| same_name(name, protected.as_ref()))
}

fn lies_in(path: &Path, folder: &Path) -> bool {
    let mut names = path.iter();
    folder.iter().all(|wanted| names.next().is_some_and(|name| same_name(name, wanted)))
}

/// Whether some file system takes the two for one name.
fn same_name(a: &OsStr, b: &OsStr) -> bool {
    let is_plain = |name: &OsStr| name.is_ascii() && !matches!(name.as_encoded_bytes(), [.., b'.' | b' ']);
    if is_plain(a) && is_plain(b) {
        return a.eq_ignore_ascii_case(b);
    }
    // HFS+ ignores these code points, and Windows drives ignore a trailing dot or space.
    let is_ignored = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let fold = |name: &OsStr| {
        let name = name.to_string_lossy().to_uppercase().to_lowercase();
        name.trim_end_matches(['.', ' ']).chars().filter(|c| !is_ignored(c)).collect::<String>()
    };
    fold(a) == fold(b)
}
