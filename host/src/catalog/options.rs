//! Where to look for skills, and which to keep.

use std::path::{Path, PathBuf};

/// Strongest first.
const DEFAULT_ROOTS: [&str; 13] = [
    ".agents/skills",
    ".claude/skills",
    "~/.agents/skills",
    "~/.claude/skills",
    "~/.skillz",
    ".codex/skills",
    ".cursor/skills",
    ".gemini/skills",
    ".github/skills",
    "~/.codex/skills",
    "~/.copilot/skills",
    "~/.cursor/skills",
    "~/.gemini/skills",
];

/// What [`Runtime::load_with`](crate::Runtime::load_with) loads. The default is the default roots.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    pub(super) roots: Vec<PathBuf>,
    pub(super) strict: bool,
    pub(super) include: Vec<String>,
    pub(super) exclude: Vec<String>,
    pub(super) scope: Scope,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Scope {
    #[default]
    Everything,
    /// A root that is a skill stands for that skill alone, and one that holds none is an error.
    OutermostSkills,
    /// The root is a skill.
    OneSkill,
}

impl LoadOptions {
    /// Looks under `roots`, strongest first. A root is a folder or an archive, and may start with `~`.
    ///
    /// With no roots it looks in `.agents/skills`, `.claude/skills`, `~/.agents/skills`,
    /// `~/.claude/skills`, `~/.skillz` and then other clients' folders, none of which need exist.
    pub fn new(roots: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self { roots: roots.into_iter().map(|root| absolute(root.as_ref())).collect(), ..Self::default() }
    }

    /// Fails on anything that breaks the Agent Skills specification, and on one name used twice
    /// in the given roots.
    #[must_use]
    pub fn strict(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// Keeps only the skills with these names, in which `*` matches anything.
    #[must_use]
    pub fn include(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.include.extend(names.into_iter().map(Into::into));
        self
    }

    /// Leaves out the skills with these names, in which `*` matches anything.
    #[must_use]
    pub fn exclude(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.exclude.extend(names.into_iter().map(Into::into));
        self
    }

    pub(super) fn scope(mut self, scope: Scope) -> Self {
        self.scope = scope;
        self
    }

    pub(super) fn effective_roots(&self) -> Vec<PathBuf> {
        if self.roots.is_empty() {
            DEFAULT_ROOTS.iter().map(|root| absolute(Path::new(root))).collect()
        } else {
            self.roots.clone()
        }
    }
}

/// MCP clients start a server without a shell, so `~` reaches us unexpanded.
fn absolute(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
    }
}
