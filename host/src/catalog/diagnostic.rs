//! Turns the component's diagnostics into the public ones.

use super::component::wit;
use super::{Diagnostic, Position, Rule, Severity};

impl From<wit::Diagnostic> for Diagnostic {
    fn from(diagnostic: wit::Diagnostic) -> Self {
        Self {
            path: diagnostic.path.into(),
            severity: match diagnostic.severity {
                wit::Severity::Warning => Severity::Warning,
                wit::Severity::Error => Severity::Error,
            },
            rule: rule(diagnostic.rule),
            message: diagnostic.message,
            fix: diagnostic.fix,
            position: diagnostic.position.map(|wit::Position { line, column, excerpt }| Position {
                line,
                column,
                excerpt,
            }),
        }
    }
}

fn rule(rule: wit::Rule) -> Rule {
    match rule {
        wit::Rule::Encoding => Rule::Encoding,
        wit::Rule::FileTooLarge => Rule::FileTooLarge,
        wit::Rule::FileName => Rule::FileName,
        wit::Rule::MissingFrontmatter => Rule::MissingFrontmatter,
        wit::Rule::MisplacedFrontmatter => Rule::MisplacedFrontmatter,
        wit::Rule::FrontmatterNotMapping => Rule::FrontmatterNotMapping,
        wit::Rule::InvalidYaml => Rule::InvalidYaml,
        wit::Rule::YamlLimit => Rule::YamlLimit,
        wit::Rule::DuplicateKey => Rule::DuplicateKey,
        wit::Rule::UnknownField => Rule::UnknownField,
        wit::Rule::FieldType => Rule::FieldType,
        wit::Rule::MissingName => Rule::MissingName,
        wit::Rule::InvalidName => Rule::InvalidName,
        wit::Rule::NameTooLong => Rule::NameTooLong,
        wit::Rule::FolderMismatch => Rule::FolderMismatch,
        wit::Rule::MissingDescription => Rule::MissingDescription,
        wit::Rule::DescriptionTooLong => Rule::DescriptionTooLong,
        wit::Rule::DescriptionCut => Rule::DescriptionCut,
        wit::Rule::CompatibilityTooLong => Rule::CompatibilityTooLong,
        wit::Rule::DuplicateName => Rule::DuplicateName,
        wit::Rule::UnknownSkill => Rule::UnknownSkill,
    }
}
