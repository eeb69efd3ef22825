//! What can go wrong in finding or reading a skill.

use std::io;
use std::path::PathBuf;

use super::Diagnostic;
use crate::text::printable;

/// How many valid choices, or diagnostics, a message names.
const MAX_NAMED: usize = 20;

/// Why a catalog, a skill or one of its files could not be had.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CatalogError {
    /// A root that was named cannot be opened.
    #[error("cannot look for skills in {}: {cause}", path.display())]
    MissingRoot {
        /// The root.
        path: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// Skills broke rules that they were required to keep. Each diagnostic names its [`Rule`](super::Rule).
    #[error("{}", summary(.0))]
    Invalid(Vec<Diagnostic>),
    /// A path that should be one skill is not.
    #[error("{} {}", path.display(), match count {
        0 => "is not a skill: it has no SKILL.md".to_owned(),
        _ => format!("holds {count} skills; give it as a root, and name the one you want"),
    })]
    NotOneSkill {
        /// The path.
        path: PathBuf,
        /// How many skills it holds.
        count: usize,
    },
    /// No skill has this name.
    #[error("no skill is called `{}`; {}", printable(name), choices(nearest.as_deref(), known, "skills"))]
    UnknownSkill {
        /// The name that was asked for.
        name: String,
        /// The name that was probably meant.
        nearest: Option<String>,
        /// The names that a model may use.
        known: Vec<String>,
    },
    /// The skill has no regular file at this path.
    #[error("`{skill}` has no file `{}`; {}", printable(path), choices(nearest.as_deref(), known, "files"))]
    MissingFile {
        /// The skill's name.
        skill: String,
        /// The path that was asked for.
        path: String,
        /// The path that was probably meant.
        nearest: Option<String>,
        /// The skill's files.
        known: Vec<String>,
    },
    /// The skill has no script at this path.
    #[error("`{skill}` has no script `{}`; {}", printable(path), choices(nearest.as_deref(), known, "scripts"))]
    MissingScript {
        /// The skill's name.
        skill: String,
        /// The path that was asked for.
        path: String,
        /// The path that was probably meant.
        nearest: Option<String>,
        /// The skill's scripts.
        known: Vec<String>,
    },
    /// A path, or a link on it, leads out of the skill. The text says which, and what to do.
    #[error("{0}")]
    OutsideSkill(String),
    /// A file or archive of a skill that was found cannot be read now.
    #[error("cannot read {}: {}", printable(&path.to_string_lossy()), printable(&cause.to_string()))]
    Unreadable {
        /// The file or archive.
        path: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// The catalog component could not be started, or met one of its limits.
    #[error("the catalog component failed: {0}")]
    Component(String),
}

fn choices(nearest: Option<&str>, known: &[String], kind: &str) -> String {
    let named = || printable(&known[..known.len().min(MAX_NAMED)].join(", ")).to_string();
    match (nearest, known.len()) {
        (Some(nearest), _) => format!("did you mean `{}`?", printable(nearest)),
        (None, 0) => format!("there are no {kind}"),
        (None, ..=MAX_NAMED) => format!("the {kind} are: {}", named()),
        (None, count) => format!("the {count} {kind} include: {}", named()),
    }
}

fn summary(diagnostics: &[Diagnostic]) -> String {
    let mut lines: Vec<String> = diagnostics.iter().take(MAX_NAMED).map(Diagnostic::to_string).collect();
    if diagnostics.len() > MAX_NAMED {
        lines.push(format!("and {} more", diagnostics.len() - MAX_NAMED));
    }
    lines.join("\n")
}
