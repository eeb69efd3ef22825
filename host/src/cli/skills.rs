//! How commands find the skills that they are given.

use std::path::{Path, PathBuf};

use super::notice;
use crate::catalog::{Catalog, CatalogError, LoadOptions, Skill};
use crate::{Error, Result, Runtime};

/// Which skills make up the catalog.
#[derive(clap::Args)]
pub(super) struct Filters {
    /// Keep only these skills; `*` matches anything
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    include: Vec<String>,
    /// Leave out these skills; `*` matches anything
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Fail on anything that breaks the Agent Skills specification
    #[arg(long)]
    pub(super) strict: bool,
}

/// The roots of a command whose subject they are.
#[derive(clap::Args)]
pub(super) struct Roots {
    /// Folders or archives of skills, strongest first
    ///
    /// [default: .agents/skills, .claude/skills and other clients' folders, here and in your home]
    #[arg(value_name = "ROOT")]
    pub(super) roots: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) filters: Filters,
}

impl Filters {
    pub(super) fn options(&self, roots: &[PathBuf]) -> LoadOptions {
        LoadOptions::new(roots).include(&self.include).exclude(&self.exclude).strict(self.strict)
    }

    /// Loads the catalog, and tells the user which skills could not be loaded.
    pub(super) fn load(&self, runtime: &Runtime, roots: &[PathBuf]) -> Result<Catalog> {
        let catalog = Catalog::scan(runtime, self.options(roots))?.accepted()?;
        for error in catalog.errors() {
            notice(&format!("not loaded: {error}"));
        }
        let warnings = catalog.diagnostics().len() - catalog.errors().count();
        if warnings > 0 {
            notice(&format!("warnings about skills: {warnings}; `skillcell list` shows them"));
        }
        Ok(catalog)
    }
}

/// The skill that a user means by a name or a path. A bare word is a name first, and else a path.
pub(super) fn find(runtime: &Runtime, skill: &Path, roots: &[PathBuf]) -> Result<Skill> {
    let Some(name) = skill.to_str().filter(|name| !name.contains(['/', '.', '~'])) else {
        return Catalog::scan_skill(runtime, skill);
    };
    let catalog = Catalog::scan(runtime, LoadOptions::new(roots))?;
    if let Some(found) = catalog.find(name) {
        return Ok(found.clone());
    }
    let broken: Vec<_> = catalog
        .errors()
        .filter(|error| {
            error.path.ancestors().take(2).any(|path| path.file_stem() == Some(skill.as_os_str()))
        })
        .cloned()
        .collect();
    if !broken.is_empty() {
        return Err(CatalogError::Invalid(broken).into());
    }
    match Catalog::scan_skill(runtime, skill) {
        Err(Error::Catalog(CatalogError::MissingRoot { .. } | CatalogError::NotOneSkill { .. })) => {
            Err(catalog.unknown(name).into())
        }
        found => found,
    }
}

/// A line for each skill, with its name and the start of its description.
pub(super) fn table<'a>(skills: impl Iterator<Item = &'a Skill> + Clone) -> String {
    let width = skills.clone().map(|skill| skill.name().chars().count()).max().unwrap_or_default().min(32);
    let line = |skill: &Skill| {
        format!(
            "{:width$}  {}{}\n",
            skill.name(),
            if skill.is_hidden() { "(hidden) " } else { "" },
            crate::text::summary(skill.description(), 100)
        )
    };
    skills.map(line).collect()
}
