//! The paths outside a skill that its text names.

use std::path::{Path, PathBuf};

use super::pattern;
use super::texts::{Role, Text};
use crate::sandbox::Program;

/// Each relative to the home folder, with the offset at which it is named.
pub(super) fn in_home(text: &str) -> Vec<(usize, String)> {
    let spelled = pattern!(
        r#"(?:(?:^|[^\w/.~-])~|\$HOME|\$\{HOME(?::[^}\n]*)?\}|[{.]home(?:dir)?\(\)\}|%USERPROFILE%)["']?[/\\]((?:Library/Application Support|[\w.@+-]+)(?:/[\w.@+-]+)*)"#
    );
    let joined = pattern!(
        r#"(?:(?-u:\b)home(?:dir)?\(\)|expanduser\(["']~/?["']\)|env\.HOME|["']HOME["'][\])])\)?((?:(?:\s*[,/+]|\.joinpath\()\s*["'][\w ./@+-]+["'])+)"#
    );
    let spelled = spelled.captures_iter(text).filter_map(|found| found.get(1));
    // In a JavaScript import, `~` is the project's own folder.
    let is_imported = |at: usize| {
        ["from '~/", "from \"~/", "import '~/", "import \"~/"].iter().any(|start| text[..at].ends_with(start))
    };
    let spelled = spelled
        .filter(|path| !is_imported(path.start()))
        .map(|path| (path.start(), path.as_str().trim_end_matches('.').to_owned()));
    let joined = joined.captures_iter(text).filter_map(|found| found.get(1)).map(|parts| {
        let names = parts.as_str().split(['"', '\'']).skip(1).step_by(2).map(|name| name.trim_matches('/'));
        (parts.start(), names.collect::<Vec<_>>().join("/"))
    });
    let is_inside = |path: &str| path.split('/').all(|name| !matches!(name, "" | "." | ".."));
    spelled.chain(joined).filter(|(_, path)| is_inside(path)).collect()
}

/// A folder beside the skill's own.
pub(super) struct Sibling {
    pub offset: usize,
    pub folder: PathBuf,
    /// Code there runs with the grants that all code has, so it must be readable with those.
    pub may_be_run: bool,
}

pub(super) fn siblings(text: &Text, skill: &Path) -> Vec<Sibling> {
    let Some(parent) = skill.parent() else { return Vec::new() };
    let spelled = pattern!(r"(?:\.\.|skills)/([\w][\w.-]*)((?:/[\w.-]+)*)");
    let joined = pattern!(
        r#"(?:["']\.\.["']|\.parent|\.parents\[\d\]|\)|(?i:root|dir))\s*[,/]\s*["'](\w[\w.-]*)((?:/[\w.-]+)*)["']"#
    );
    let candidates = spelled.captures_iter(&text.content).chain(joined.captures_iter(&text.content));
    let sibling = |found: regex::Captures<'_>| {
        let (offset, (whole, [name, rest])) = (found.get(1)?.start(), found.extract());
        let (folder, rest) = (parent.join(name), Path::new(rest.trim_end_matches('.')));
        let is_code = Program::interpreter_line(rest, b"").is_some();
        // A model reads another skill's files with load_skill, which takes no grant.
        let is_wanted = if text.role == Role::Code { !text.is_comment(offset) } else { is_code };
        // `../lib` may as well be the skill's own folder, seen from `scripts`.
        let is_shared = whole.starts_with("..") && !skill.join(name).exists() && folder.is_dir();
        let is_there = is_wanted && (folder.join("SKILL.md").is_file() || is_shared);
        let folder =
            is_there.then(|| folder.canonicalize().ok())?.filter(|folder| !skill.starts_with(folder))?;
        Some(Sibling { offset, folder, may_be_run: is_code || rest.extension().is_none() })
    };
    candidates.take(10_000).filter_map(sibling).collect()
}
