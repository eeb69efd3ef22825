//! The protected names, and comparing names as the most lenient file system would.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

/// Protected even in a new workspace: repositories, agents' and editors' settings, shells' start-up.
const ALWAYS: [&str; 21] = [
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

struct Obeyed {
    exact: HashSet<&'static str>,
    /// What comes before and after the `*`.
    patterns: Vec<(&'static str, &'static str)>,
}

static OBEYED: LazyLock<Obeyed> = LazyLock::new(|| {
    let lines = include_str!("obeyed.txt").lines().filter(|line| !line.starts_with('#'));
    let names = lines.flat_map(str::split_whitespace);
    Obeyed {
        patterns: names.clone().filter_map(|name| name.split_once('*')).collect(),
        exact: names.collect(),
    }
});

pub(super) fn is_always_protected(name: &OsStr) -> bool {
    ALWAYS.contains(&folded(name).as_str())
}

/// Whether some tool that works in a project would obey a file or folder of this name.
pub(super) fn is_obeyed(name: &OsStr) -> bool {
    let name = folded(name);
    let matches =
        |(start, end): &(&str, &str)| name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end));
    OBEYED.exact.contains(name.as_str()) || OBEYED.patterns.iter().any(matches)
}

pub(super) fn lies_in(path: &Path, folder: &Path) -> bool {
    let mut names = path.iter();
    folder.iter().all(|wanted| names.next().is_some_and(|name| same(name, wanted)))
}

/// Whether some file system takes the two for one name.
pub(super) fn same(a: &OsStr, b: &OsStr) -> bool {
    if is_plain(a) && is_plain(b) { a.eq_ignore_ascii_case(b) } else { folded(a) == folded(b) }
}

fn is_plain(name: &OsStr) -> bool {
    name.is_ascii() && !matches!(name.as_encoded_bytes(), [.., b'.' | b' '])
}

fn folded(name: &OsStr) -> String {
    if is_plain(name) {
        return name.to_string_lossy().to_ascii_lowercase();
    }
    // HFS+ ignores these code points, and Windows drives ignore a trailing dot or space.
    let is_ignored = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let name = name.to_string_lossy().to_uppercase().to_lowercase();
    name.trim_end_matches(['.', ' ']).chars().filter(|c| !is_ignored(c)).collect()
}
