//! What is particular to each language: its engine, its command lines, and where its imports lead.
//!
//! Shebangs and extensions are in `wit/conventions.rs`, because the guests need them too.

mod command_line;
mod javascript;
mod package_command;
pub(crate) mod python;
mod shell;

pub(crate) use command_line::{Code, code_of};
pub(crate) use package_command::{
    Install, Listing, NpmScript, PACKAGE_PROGRAMS, PackageCommand, Registry, Then,
};

use crate::compiler::{Artifact, EngineParts};
use crate::conventions::program_name;
use crate::error::{Error, Result};
use crate::report::Engine;
use command_line::Effect;
use std::path::{Path, PathBuf};

/// A language that has an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Language {
    Python,
    Shell,
    JavaScript,
}

/// One language's answers.
struct Definition {
    title: &'static str,
    reported_as: Engine,
    /// The error names the cargo feature that this build lacks.
    engine: Result<&'static EngineParts, &'static str>,
    /// Files that the engine reads as it warms up.
    library: Option<&'static Artifact>,
    /// If the engine stands in for the program `name`, the name that the engine knows it by. The words
    /// of a launcher, such as `uv run`, are then taken out of `argv`.
    stand_in: for<'a> fn(name: &'a str, argv: &mut Vec<String>) -> Option<&'a str>,
    /// Those of these names whose command lines hold code.
    interpreters: &'static [&'static str],
    /// What an interpreter's option means, given the word after it.
    option: fn(word: &str, operand: &str) -> Effect,
    /// Otherwise a lone `-` stands for standard input.
    dash_ends_options: bool,
    /// Host programs that run this script natively better than the interpreter that it names.
    native_runners: fn(script: &Path) -> &'static [&'static str],
    /// Where `name` leads, for an import that the engine cannot place by itself.
    search: fn(&Lookup, name: &str) -> Found,
    /// A file that holds this text may import from anywhere in the skill.
    search_path_variable: Option<&'static str>,
    /// The functions that import a module by a name that may be computed.
    import_calls: &'static [&'static str],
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
    pub(crate) const ALL: [Self; 3] = [Self::Python, Self::Shell, Self::JavaScript];

    fn definition(self) -> &'static Definition {
        match self {
            Self::Python => &python::DEFINITION,
            Self::Shell => &shell::DEFINITION,
            Self::JavaScript => &javascript::DEFINITION,
        }
    }

    pub(crate) fn title(self) -> &'static str {
        self.definition().title
    }

    pub(crate) fn reported_as(self) -> Engine {
        self.definition().reported_as
    }

    /// Fails if the engine was left out of the build.
    pub(crate) fn engine(self) -> Result<&'static EngineParts> {
        self.definition().engine.map_err(|feature| {
            Error::unsupported(format!(
                "this build of skillcell has no {} engine; build it with the `{feature}` feature, \
                 as the README's commands do",
                self.title()
            ))
        })
    }

    /// Identifies everything that goes into the engine's warm state.
    pub(crate) fn version(self) -> Result<String> {
        let library = self.definition().library.map_or("", |library| library.digest);
        Ok(format!("{}{library}", self.engine()?.code.digest))
    }

    /// The language whose engine stands in for `argv[0]`. Rewrites `argv` to what that engine expects.
    pub(crate) fn of_command(argv: &mut Vec<String>) -> Option<Self> {
        let name = program_name(argv.first()?)?.to_owned();
        Self::ALL.into_iter().find(|language| {
            (language.definition().stand_in)(&name, argv).map(|name| argv[0] = name.into()).is_some()
        })
    }

    pub(crate) fn native_runners(self, script: &Path) -> &'static [&'static str] {
        (self.definition().native_runners)(script)
    }

    pub(crate) fn search(self, lookup: &Lookup, name: &str) -> Found {
        (self.definition().search)(lookup, name)
    }

    pub(crate) fn changes_search_path(self, source: &[u8]) -> bool {
        let is_used = |name: &str| source.windows(name.len()).any(|bytes| bytes == name.as_bytes());
        self.definition().search_path_variable.is_some_and(is_used)
    }

    /// For each call that imports by name, that name, or `None` if it is computed.
    pub(crate) fn imports_by_call(self, source: &str) -> impl Iterator<Item = Option<&str>> {
        let calls = self.definition().import_calls.iter().flat_map(|call| source.split(call).skip(1));
        calls.map(|arguments| {
            let (name, rest) = arguments.trim_start().strip_prefix(['"', '\''])?.split_once(['"', '\''])?;
            rest.trim_start().starts_with([')', ',']).then_some(name)
        })
    }

    /// Whether a script that holds this word may be about to start the file of that name.
    pub(crate) fn is_mention(word: &str) -> bool {
        let is_listed =
            |end| Self::ALL.iter().any(|language| language.definition().mentioned_extensions.contains(&end));
        word.rsplit_once('.').is_some_and(|(_, end)| is_listed(end))
    }
}
