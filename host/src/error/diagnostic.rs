//! Problems with skills, each tied to a file and a rule.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::text::printable;

/// One problem with one skill. It displays as a line with the file, the message, the fix and the rule.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The file, folder or archive. Empty for [`Rule::UnknownSkill`].
    #[serde(serialize_with = "crate::text::serialize_path")]
    pub path: PathBuf,
    /// Whether the skill was still loaded.
    pub severity: Severity,
    /// The rule that was broken.
    pub rule: Rule,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub fix: String,
    /// Where in the file, if the problem has a place.
    #[serde(flatten)]
    pub position: Option<Position>,
}

/// A place in a SKILL.md.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Position {
    /// From 1.
    pub line: u32,
    /// From 1, in characters of `excerpt`.
    pub column: u32,
    /// The line itself; of a long one, the part around the column.
    pub excerpt: String,
}

/// What a problem means for its skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It is loaded, or shadowed by another.
    Warning,
    /// It is not loaded.
    Error,
}

/// What a diagnostic is about. It displays in kebab case, such as `folder-mismatch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    /// The file is not UTF-8, nor UTF-16 with a byte-order mark.
    Encoding,
    /// The SKILL.md is over the size limit.
    FileTooLarge,
    /// The file is called `skill.md` or the like.
    FileName,
    /// The frontmatter is absent or never closed.
    MissingFrontmatter,
    /// Blank lines or a comment come before the frontmatter.
    MisplacedFrontmatter,
    /// The frontmatter is a list or a scalar.
    FrontmatterNotMapping,
    /// The frontmatter is not valid YAML.
    InvalidYaml,
    /// The frontmatter is over the limit on size, nesting or alias expansion.
    YamlLimit,
    /// A key is set twice.
    DuplicateKey,
    /// A field is not in the specification.
    UnknownField,
    /// A field has another type than the specification gives it.
    FieldType,
    /// There is no `name`.
    MissingName,
    /// The name is not lowercase letters and digits joined by single hyphens.
    InvalidName,
    /// The name has over 64 characters.
    NameTooLong,
    /// The name is not that of the folder.
    FolderMismatch,
    /// There is no `description`.
    MissingDescription,
    /// The description has over 1,024 characters.
    DescriptionTooLong,
    /// An unquoted `#` ends the description early.
    DescriptionCut,
    /// `compatibility` has over 500 characters.
    CompatibilityTooLong,
    /// Another skill of the same name comes first.
    DuplicateName,
    /// A name that was to be included matches no skill.
    UnknownSkill,
    /// A file or folder cannot be read.
    Unreadable,
    /// A link leads nowhere.
    BrokenLink,
    /// An archive is corrupt, over a limit, or has an entry that is unsafe to unpack.
    BadArchive,
    /// An archive, or a path given to `validate`, holds no SKILL.md.
    NoSkill,
    /// Folders were left unsearched, because they lie too deep or are too many.
    SearchLimit,
    /// The catalog component trapped on the file.
    ParserFailed,
}

impl Diagnostic {
    /// The line in the file, from 1.
    pub fn line(&self) -> Option<u32> {
        self.position.as_ref().map(|position| position.line)
    }

    pub(crate) fn error(path: impl Into<PathBuf>, rule: Rule, message: impl Into<String>, fix: &str) -> Self {
        Self {
            path: path.into(),
            severity: Severity::Error,
            rule,
            message: message.into(),
            fix: fix.to_owned(),
            position: None,
        }
    }

    pub(crate) fn warning(
        path: impl Into<PathBuf>,
        rule: Rule,
        message: impl Into<String>,
        fix: &str,
    ) -> Self {
        Self { severity: Severity::Warning, ..Self::error(path, rule, message, fix) }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = match self.line() {
            _ if self.path.as_os_str().is_empty() => String::new(),
            Some(line) => format!("{}:{line}: ", self.path.display()),
            None => format!("{}: ", self.path.display()),
        };
        let line = format!("{place}{}; {} [{}]", self.message, self.fix, self.rule);
        formatter.write_str(&printable(&line.replace('\n', " ")))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
