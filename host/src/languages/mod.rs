//! What is particular to each language: its programs' names, its files, and where its imports lead.
//!
//! The rest of the host asks a [`Language`], and so needs no change for a new one.

mod javascript;
pub(crate) mod python;
mod shell;

use std::path::{Path, PathBuf};

pub(crate) use crate::engines::Language;

/// One language's answers.
struct Definition {
    /// Where `name` leads, for an import that the engine cannot place by itself.
    search: fn(&Lookup, name: &str) -> Found,
    /// A file that holds this text may import from anywhere in the skill.
    search_path_variable: Option<&'static str>,
    /// Files with these extensions are looked into when a script that starts programs names them.
    mentioned_extensions: &'static [&'static str],
}

/// The files that a script can import.
pub(crate) trait Tree {
    fn is_file(&self, path: &Path) -> bool;
    fn is_folder(&self, path: &Path) -> bool;
    /// Up to a limit, and outside hidden folders.
    fn all_files(&self) -> &[PathBuf];
}

/// Where an import is written.
pub(crate) struct Lookup<'a> {
    pub tree: &'a dyn Tree,
    /// The skill's folder, or the workspace for a script that lies there.
    pub root: &'a Path,
    /// Any program can import from the skill that its run is for.
    pub skill: Option<&'a Path>,
    /// The script that the run starts with.
    pub script: &'a Path,
    pub importer: &'a Path,
    pub has_changed_search_path: bool,
}

impl Lookup<'_> {
    /// From the importing file's folder up to the root.
    fn folders(&self) -> impl Iterator<Item = &Path> {
        self.importer.ancestors().skip(1).take_while(|folder| folder.starts_with(self.root))
    }
}

pub(crate) enum Found {
    /// The skill provides it. Those of these files that exist are loaded, in this order.
    InSkill(Vec<PathBuf>),
    /// Only a package could.
    Outside,
}

impl Language {
    fn definition(self) -> &'static Definition {
        match self {
            Self::Python => &python::DEFINITION,
            Self::Shell => &shell::DEFINITION,
            Self::JavaScript => &javascript::DEFINITION,
        }
    }

    pub(crate) fn search(self, lookup: &Lookup, name: &str) -> Found {
        (self.definition().search)(lookup, name)
    }

    pub(crate) fn changes_search_path(self, source: &[u8]) -> bool {
        let is_used = |name: &str| source.windows(name.len()).any(|bytes| bytes == name.as_bytes());
        self.definition().search_path_variable.is_some_and(is_used)
    }

    /// Whether a script that holds this word may be about to start the file of that name.
    pub(crate) fn is_mention(word: &str) -> bool {
        let is_listed =
            |end| Self::ALL.iter().any(|language| language.definition().mentioned_extensions.contains(&end));
        word.rsplit_once('.').is_some_and(|(_, end)| is_listed(end))
    }
}
