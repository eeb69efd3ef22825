//! Finding skills, and reading what they hold.
//!
//! The host only walks folders and reads bytes. Parsing, validation, precedence, search and
//! rendering happen in the catalog component, the same one that browsers run.

mod archive;
mod component;
mod diagnostic;
mod discovery;
mod files;
mod live;
mod options;
mod prompt;
mod search;
mod skill;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use crate::error::{CatalogError, Diagnostic, Position, Rule, Severity};
pub use live::LiveCatalog;
pub use options::LoadOptions;
pub use prompt::{Prompt, PromptFormat};
pub use search::Match;
pub use skill::{Instructions, Skill};

use crate::tasks::blocking;
use crate::{Result, Runtime};
use component::{CatalogComponent, wit};
use options::Scope;

/// The skills that were found under some roots at one moment. Cloning it is cheap.
#[derive(Clone)]
pub struct Catalog(Arc<Snapshot>);

struct Snapshot {
    guest: Arc<CatalogComponent>,
    options: LoadOptions,
    /// In order of name.
    skills: Vec<Skill>,
    diagnostics: Vec<Diagnostic>,
    index: search::Index,
    /// Every folder in which a change could alter the catalog.
    folders: Vec<PathBuf>,
    /// Changes when a SKILL.md does, or when any file is added, renamed or removed.
    fingerprint: u64,
}

impl Runtime {
    /// Loads the skills under `roots`, strongest first, or under the default roots if there are none.
    ///
    /// A bad skill never stops the others: see [`Catalog::diagnostics`].
    ///
    /// # Errors
    ///
    /// [`CatalogError::MissingRoot`] if one of `roots` does not exist.
    pub async fn load(&self, roots: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Catalog> {
        self.load_with(LoadOptions::new(roots)).await
    }

    /// Like [`Runtime::load`], with filters or strict validation.
    ///
    /// # Errors
    ///
    /// Also [`CatalogError::Invalid`] if an included name matches nothing, or if a strict load
    /// finds any error.
    pub async fn load_with(&self, options: LoadOptions) -> Result<Catalog> {
        let runtime = self.clone();
        blocking(move || Catalog::scan(&runtime, options)?.accepted()).await
    }

    /// Loads the one skill whose folder, SKILL.md or archive is at `path`.
    ///
    /// # Errors
    ///
    /// [`CatalogError::Invalid`] if it cannot be loaded, and [`CatalogError::NotOneSkill`] if `path`
    /// holds no skill or several.
    pub async fn load_skill(&self, path: impl AsRef<Path>) -> Result<Skill> {
        let (runtime, path) = (self.clone(), path.as_ref().to_owned());
        blocking(move || Catalog::scan_skill(&runtime, &path)).await
    }
}

impl Catalog {
    /// Every loaded skill, hidden ones included, in order of name.
    pub fn skills(&self) -> &[Skill] {
        &self.0.skills
    }

    /// The skills that a model may choose from.
    pub fn visible_skills(&self) -> impl Iterator<Item = &Skill> {
        self.skills().iter().filter(|skill| !skill.is_hidden())
    }

    /// Every problem that was found, in order of path.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0.diagnostics
    }

    /// The skill of this name.
    ///
    /// # Errors
    ///
    /// [`CatalogError::UnknownSkill`], with the nearest name.
    pub fn get(&self, name: &str) -> Result<&Skill> {
        self.find(name).ok_or_else(|| self.unknown(name).into())
    }

    /// Reads the same roots again. This catalog, and runs that were started from it, are unchanged.
    ///
    /// # Errors
    ///
    /// As for [`Runtime::load_with`].
    pub async fn reload(&self) -> Result<Catalog> {
        let catalog = self.clone();
        blocking(move || catalog.rescan()).await
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Skill> {
        let index = self.skills().binary_search_by(|skill| skill.name().cmp(name)).ok()?;
        Some(&self.skills()[index])
    }

    pub(crate) fn unknown(&self, name: &str) -> CatalogError {
        let names: Vec<String> = self.visible_skills().map(|skill| skill.name().to_owned()).collect();
        CatalogError::UnknownSkill {
            name: name.to_owned(),
            nearest: self.nearest(name, &names),
            known: names,
        }
    }

    pub(crate) fn nearest(&self, wanted: &str, choices: &[String]) -> Option<String> {
        self.0.guest.nearest(wanted, choices)
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        &self.0.guest.runtime
    }

    /// Whether both are clones of one load.
    pub(crate) fn is_same(&self, other: &Catalog) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Blocks, and leaves it to the caller to judge the diagnostics.
    pub(crate) fn scan(runtime: &Runtime, options: LoadOptions) -> Result<Catalog> {
        Self::scan_with(Arc::new(CatalogComponent::new(runtime)?), options)
    }

    /// Blocks.
    pub(crate) fn scan_skill(runtime: &Runtime, path: &Path) -> Result<Skill> {
        let catalog = Self::scan(runtime, LoadOptions::new([path]).scope(Scope::OneSkill))?;
        match catalog.skills() {
            [skill] => Ok(skill.clone()),
            [] if catalog.errors().next().is_some() => {
                Err(CatalogError::Invalid(catalog.errors().cloned().collect()).into())
            }
            skills => Err(CatalogError::NotOneSkill { path: path.to_owned(), count: skills.len() }.into()),
        }
    }

    /// Strictly checks each path, which is one skill or a folder of them. Blocks.
    #[cfg(feature = "cli")]
    pub(crate) fn validate(runtime: &Runtime, paths: &[PathBuf]) -> Result<Catalog> {
        Self::scan(runtime, LoadOptions::new(paths).strict(true).scope(Scope::OutermostSkills))
    }

    pub(crate) fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics().iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
    }

    fn rescan(&self) -> Result<Catalog> {
        let catalog = Self::scan_with(Arc::clone(&self.0.guest), self.0.options.clone())?;
        // An included skill that has since been removed should go, and not hold up other changes.
        if self.0.options.strict { catalog.accepted() } else { Ok(catalog) }
    }

    /// Fails if a diagnostic is one that the options do not tolerate.
    pub(crate) fn accepted(self) -> Result<Catalog> {
        let is_fatal = |error: &&Diagnostic| self.0.options.strict || error.rule == Rule::UnknownSkill;
        let errors: Vec<Diagnostic> = self.errors().filter(is_fatal).cloned().collect();
        if errors.is_empty() { Ok(self) } else { Err(CatalogError::Invalid(errors).into()) }
    }

    fn scan_with(guest: Arc<CatalogComponent>, options: LoadOptions) -> Result<Catalog> {
        let discovery::Discovery { skills: found, candidates, mut diagnostics, folders, fingerprint } =
            discovery::run(&guest, &options)?;
        let selection = wit::Selection {
            only: options.include.clone(),
            except: options.exclude.clone(),
            // Among the default roots, one skill overriding another is the point.
            unique: options.strict && !options.roots.is_empty(),
        };
        let resolution = guest.call(|steps, store| steps.call_resolve(store, &candidates, &selection))?;
        let skills =
            resolution.winners.iter().filter_map(|&winner| found.get(winner as usize).cloned()).collect();
        diagnostics.extend(resolution.diagnostics.into_iter().map(Diagnostic::from));
        diagnostics.sort_by(|a, b| (a.path.as_os_str(), a.line()).cmp(&(b.path.as_os_str(), b.line())));
        protect(&guest.runtime, &options, &found);
        let index = search::Index::default();
        Ok(Catalog(Arc::new(Snapshot { guest, options, skills, diagnostics, index, folders, fingerprint })))
    }
}

impl std::fmt::Debug for Catalog {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Catalog")
            .field("skills", &self.0.skills)
            .field("diagnostics", &self.0.diagnostics)
            .finish()
    }
}

/// Keeps scripts from planting or changing a skill: in a root, or where a link in one leads.
fn protect(runtime: &Runtime, options: &LoadOptions, skills: &[Skill]) {
    let roots: Vec<PathBuf> =
        options.effective_roots().iter().map(|root| crate::policy::real_path(root)).collect();
    let linked =
        skills.iter().map(Skill::path).filter(|path| !roots.iter().any(|root| path.starts_with(root)));
    runtime.protect(linked.map(Path::to_owned).chain(roots.iter().cloned()).chain(options.effective_roots()));
}
