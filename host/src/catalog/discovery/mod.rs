//! Walking the roots, one level at a time, so that the shallowest way to a skill is found first.

mod visit;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::component::{CatalogComponent, wit};
use super::options::Scope;
use super::{CatalogError, Diagnostic, LoadOptions, Rule, Skill, archive};
use visit::{Findings, Visitor};

/// Ends the search of a root that is, or links to, a whole disk.
const MAX_FOLDERS: usize = 500_000;
/// How many folders share one call into the component.
const BATCH: usize = 32;
const MAX_THREADS: usize = 8;

#[derive(Default)]
pub(super) struct Discovery {
    pub(super) skills: Vec<Skill>,
    /// One for each of `skills`.
    pub(super) candidates: Vec<wit::Candidate>,
    pub(super) diagnostics: Vec<Diagnostic>,
    pub(super) folders: Vec<PathBuf>,
    pub(super) fingerprint: u64,
}

/// A folder or archive that is yet to be read.
struct Place {
    real_path: PathBuf,
    /// What the user calls it: a link's own name, when it was reached by one.
    name: OsString,
    is_archive: bool,
    is_linked: bool,
    /// A skill's own links and archives are its data, and are not searched for more skills.
    is_in_skill: bool,
}

struct Walk<'a> {
    guest: &'a Arc<CatalogComponent>,
    options: &'a LoadOptions,
    /// Real paths, so that a loop ends and two ways to one skill load it once.
    seen: HashSet<OsString>,
    /// The same for each SKILL.md, which a link may lead to by itself.
    skill_files: HashSet<String>,
    discovery: Discovery,
}

pub(super) fn run(guest: &Arc<CatalogComponent>, options: &LoadOptions) -> Result<Discovery, CatalogError> {
    let mut walk = Walk {
        guest,
        options,
        seen: HashSet::new(),
        skill_files: HashSet::new(),
        discovery: Discovery::default(),
    };
    for (index, root) in (0..).zip(options.effective_roots()) {
        match starting_place(&root, &guest.conventions) {
            Ok(place) => walk.root(place, index),
            Err(cause) if !options.roots.is_empty() => {
                return Err(CatalogError::MissingRoot { path: root, cause });
            }
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {}
            Err(cause) => walk.discovery.diagnostics.push(visit::unreadable(root, &cause)),
        }
    }
    Ok(walk.discovery)
}

fn starting_place(root: &Path, conventions: &wit::Conventions) -> std::io::Result<Place> {
    let is_file = !root.metadata()?.is_dir();
    let is_skill_file =
        is_file && root.file_name().is_some_and(|name| name.eq_ignore_ascii_case(&conventions.skill_file));
    let root = root.parent().filter(|_| is_skill_file).unwrap_or(root);
    let is_archive = is_file && !is_skill_file;
    if is_archive && !archive::has_extension(root) {
        return Err(std::io::Error::other("it is not a folder, a SKILL.md, or a .zip or .skill archive"));
    }
    let real_path = root.canonicalize()?;
    let name = root.file_name().or(real_path.file_name()).unwrap_or_default().to_owned();
    Ok(Place { real_path, name, is_archive, is_linked: false, is_in_skill: false })
}

impl Walk<'_> {
    fn root(&mut self, root: Place, index: u32) {
        let path = root.real_path.clone();
        if root.is_archive {
            self.discovery.folders.extend(path.parent().map(Path::to_owned));
        }
        let mut is_empty = !self.seen.contains(path.as_os_str());
        let mut level = vec![root];
        for depth in 0.. {
            // A folder's own name is a better one than a link's.
            level.sort_by_key(|place| place.is_linked);
            level.retain(|place| self.seen.insert(place.real_path.clone().into()));
            if level.is_empty() || self.is_past_limit(&level[0], depth) {
                break;
            }
            let findings = self.visit_all(&level, index, depth);
            self.discovery
                .folders
                .extend(level.drain(..).filter(|place| !place.is_archive).map(|place| place.real_path));
            for batch in findings {
                is_empty &= batch.skills.is_empty() && batch.diagnostics.is_empty();
                level.extend(self.absorb(batch));
            }
            match self.options.scope {
                Scope::OutermostSkills if depth == 0 => level.retain(|place| !place.is_in_skill),
                Scope::OneSkill => break,
                _ => {}
            }
        }
        if is_empty && self.options.scope == Scope::OutermostSkills {
            let fix = "give a skill's folder, or a folder of skills";
            self.discovery.diagnostics.push(Diagnostic::error(
                path,
                Rule::NoSkill,
                "there is no SKILL.md here",
                fix,
            ));
        }
    }

    /// Records what a batch found, and gives the places that it leads to.
    fn absorb(&mut self, batch: Findings) -> Vec<Place> {
        let mut repeated = HashSet::new();
        for (skill, candidate) in batch.skills {
            if self.skill_files.insert(candidate.path.clone()) {
                self.discovery.skills.push(skill);
                self.discovery.candidates.push(candidate);
            } else {
                repeated.insert(PathBuf::from(candidate.path));
            }
        }
        self.discovery
            .diagnostics
            .extend(batch.diagnostics.into_iter().filter(|diagnostic| !repeated.contains(&diagnostic.path)));
        self.discovery.folders.extend(batch.linked_folders);
        self.discovery.fingerprint = self.discovery.fingerprint.wrapping_add(batch.fingerprint);
        batch.places
    }

    fn is_past_limit(&mut self, next: &Place, depth: u32) -> bool {
        let max_depth = self.guest.conventions.max_depth;
        let message = if depth > max_depth {
            format!("this folder, and any other more than {max_depth} below the root, was not searched")
        } else if self.seen.len() > MAX_FOLDERS {
            format!("the search stopped here, at the limit of {MAX_FOLDERS} folders")
        } else {
            return false;
        };
        let fix = "give a root that is nearer to the skills";
        self.discovery.diagnostics.push(Diagnostic::warning(
            &next.real_path,
            Rule::SearchLimit,
            message,
            fix,
        ));
        true
    }

    /// The findings of each batch of `places`, in order.
    fn visit_all(&self, places: &[Place], root: u32, depth: u32) -> Vec<Findings> {
        let batches: Vec<&[Place]> = places.chunks(BATCH).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            let mut visitor = Visitor::new(self.guest, self.options.strict, root, depth, batches.len() > 1);
            let mut done = Vec::new();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(batch) = batches.get(index) else { return done };
                done.push((index, visitor.visit(batch)));
            }
        };
        let threads = if batches.len() > 2 {
            thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS)
        } else {
            1
        };
        let mut done = thread::scope(|scope| {
            let helpers: Vec<_> =
                (1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
            let mut done = work();
            done.extend(
                helpers.into_iter().flat_map(|helper| {
                    helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                }),
            );
            done
        });
        done.sort_unstable_by_key(|(index, _)| *index);
        done.into_iter().map(|(_, findings)| findings).collect()
    }
}
