//! Reading one batch of folders and archives.

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Place;
use crate::catalog::archive::{self, Archive, Packed};
use crate::catalog::component::{CatalogComponent, CatalogInstance, Store, wit};
use crate::catalog::files::{self, Kind, Listing};
use crate::catalog::skill::Location;
use crate::catalog::{CatalogError, Diagnostic, Rule, Skill};

/// Files are parsed as soon as this much is waiting.
const MAX_PENDING_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Findings {
    pub(super) places: Vec<Place>,
    pub(super) skills: Vec<(Skill, wit::Candidate)>,
    pub(super) diagnostics: Vec<Diagnostic>,
    /// Where linked files really are, so that a change to one is noticed.
    pub(super) linked_folders: Vec<PathBuf>,
    pub(super) fingerprint: u64,
}

pub(super) struct Visitor<'a> {
    guest: &'a Arc<CatalogComponent>,
    /// Present when visitors work side by side, each with an instance of its own.
    own_instance: Option<Option<CatalogInstance>>,
    strict: bool,
    root: u32,
    depth: u32,
    sources: Vec<wit::Source>,
    /// For each of `sources`, where it lies and how deep.
    locations: Vec<(Location, u32)>,
    pending_bytes: usize,
    findings: Findings,
}

impl<'a> Visitor<'a> {
    pub(super) fn new(
        guest: &'a Arc<CatalogComponent>,
        strict: bool,
        root: u32,
        depth: u32,
        side_by_side: bool,
    ) -> Self {
        let own_instance = side_by_side.then_some(None);
        Self {
            guest,
            own_instance,
            strict,
            root,
            depth,
            sources: Vec::new(),
            locations: Vec::new(),
            pending_bytes: 0,
            findings: Findings::default(),
        }
    }

    pub(super) fn visit(&mut self, places: &[Place]) -> Findings {
        for place in places {
            let path = &place.real_path;
            let outcome = if place.is_archive {
                let fix = "pack the skill's folder again as an ordinary zip file";
                self.archive(place).map_err(|cause| {
                    Diagnostic::error(
                        path,
                        Rule::BadArchive,
                        format!("the archive cannot be used: {cause}"),
                        fix,
                    )
                })
            } else {
                self.folder(place).map_err(|cause| unreadable(path, &cause))
            };
            self.findings.diagnostics.extend(outcome.err());
        }
        self.parse_pending();
        std::mem::take(&mut self.findings)
    }

    fn folder(&mut self, place: &Place) -> io::Result<()> {
        let conventions = &self.guest.conventions;
        let mut folder = Listing::new(files::open_folder(&place.real_path)?)?;
        let mut entries = std::mem::take(&mut folder.entries);
        if self.depth > 0 && conventions.is_environment(&entries) {
            return Ok(());
        }
        entries.retain(|(name, _)| !conventions.ignores(name));
        self.note((place.real_path.as_os_str(), &entries));
        // `SKILL.md` sorts before its other spellings.
        let skill_file = entries
            .iter()
            .find(|(name, kind)| *kind != Kind::Folder && name.eq_ignore_ascii_case(&conventions.skill_file));
        if let Some((name, kind)) = skill_file {
            let read = if *kind == Kind::Link {
                self.linked_skill_file(place, name, &entries)
            } else {
                self.skill_file(place, &folder, name)
            };
            self.findings
                .diagnostics
                .extend(read.err().map(|cause| link_or_read_failure(place.real_path.join(name), &cause)));
        }
        let is_in_skill = place.is_in_skill || skill_file.is_some();
        for (name, kind) in entries {
            let is_archive = kind == Kind::File && !is_in_skill && archive::has_extension(name.as_ref());
            if kind == Kind::Folder || is_archive {
                self.findings.places.push(Place {
                    real_path: place.real_path.join(&name),
                    name,
                    is_archive,
                    is_linked: false,
                    is_in_skill,
                });
            } else if kind == Kind::Link && !is_in_skill {
                self.follow(&place.real_path, name);
            }
        }
        Ok(())
    }

    fn follow(&mut self, folder: &Path, name: OsString) {
        let link = folder.join(&name);
        match link.canonicalize() {
            // A link back up is a loop, and above the root lie things that are not skills.
            Ok(real_path) if folder.starts_with(&real_path) => {}
            Ok(real_path) => {
                let is_archive = !real_path.is_dir();
                if !is_archive || archive::has_extension(&link) {
                    self.findings
                        .linked_folders
                        .extend(real_path.parent().filter(|_| is_archive).map(Path::to_owned));
                    self.findings.places.push(Place {
                        real_path,
                        name,
                        is_archive,
                        is_linked: true,
                        is_in_skill: false,
                    });
                }
            }
            // It was a document, and not a skill.
            Err(_) if link.extension().is_some_and(|extension| extension == "md") => {}
            Err(cause) => self.findings.diagnostics.push(link_or_read_failure(link, &cause)),
        }
    }

    fn skill_file(&mut self, place: &Place, folder: &Listing, name: &OsStr) -> io::Result<()> {
        let content = files::read_up_to(folder.open_file(name)?, self.guest.skill_file_limit())?;
        let location = Location::Folder {
            folder: place.real_path.clone(),
            file_name: name.to_owned(),
            linked_file: None,
        };
        self.add(&place.real_path.join(name), Some(&place.name), content, location, 0);
        Ok(())
    }

    /// A folder of nothing but links stands for the skill that its SKILL.md is in. Any other keeps
    /// its own files, so that a link to some document does not expose the folder around it.
    fn linked_skill_file(
        &mut self,
        place: &Place,
        name: &OsStr,
        entries: &[(OsString, Kind)],
    ) -> io::Result<()> {
        let link = place.real_path.join(name);
        let target = link.canonicalize()?;
        let content = files::read_up_to(files::open_path(&target)?, self.guest.skill_file_limit())?;
        let target_folder = target.parent().unwrap_or(&target).to_owned();
        self.findings.linked_folders.push(target_folder.clone());
        let is_alias =
            target.file_name() == Some(name) && entries.iter().all(|(_, kind)| *kind == Kind::Link);
        let (path, folder, linked_file) = if is_alias {
            (target, target_folder, None)
        } else {
            (link, place.real_path.clone(), Some(target))
        };
        self.add(
            &path,
            Some(&place.name),
            content,
            Location::Folder { folder, file_name: name.to_owned(), linked_file },
            0,
        );
        Ok(())
    }

    fn archive(&mut self, place: &Place) -> io::Result<()> {
        let path = &place.real_path;
        let metadata = path.metadata()?;
        self.note((path, metadata.len(), metadata.modified().ok()));
        let mut archive = Archive::open(path)?;
        let names: Vec<String> = archive.files.iter().map(|(_, name)| name.clone()).collect();
        let found =
            self.call(|steps, store| steps.call_find_skill_files(store, &names)).map_err(io::Error::other)?;
        if found.is_empty() {
            let fix = "pack a skill's folder, or move the archive out of the root";
            self.findings.diagnostics.push(Diagnostic::error(
                path,
                Rule::NoSkill,
                "the archive holds no SKILL.md",
                fix,
            ));
        } else if let Some(link) = archive.links.first() {
            let message = format!(
                "links in an archive are left out, and it has {}, such as `{link}`",
                archive.links.len()
            );
            self.findings.diagnostics.push(Diagnostic::warning(
                path,
                Rule::BadArchive,
                message,
                "pack the files themselves",
            ));
        }
        let levels = |&index: &u32| names[index as usize].matches('/').count() as u32;
        let shallowest = found.iter().map(levels).min().unwrap_or_default();
        let packed = Packed::new(path);
        for index in &found {
            let inner = Path::new(&names[*index as usize]);
            let content = archive.read(archive.files[*index as usize].0, self.guest.skill_file_limit())?;
            let location = Location::Archive { archive: Arc::clone(&packed), file: inner.to_owned() };
            // An archive ranks just after the folders beside it, so that an unpacked copy wins.
            self.add(
                &path.join(inner),
                inner.parent().and_then(Path::file_name),
                content,
                location,
                1 + levels(index) - shallowest,
            );
        }
        Ok(())
    }

    fn add(
        &mut self,
        path: &Path,
        folder_name: Option<&OsStr>,
        content: Vec<u8>,
        location: Location,
        extra_depth: u32,
    ) {
        self.note((path.as_os_str(), &content));
        self.pending_bytes += content.len();
        let folder_name = folder_name.map(|name| name.to_string_lossy().into_owned());
        self.sources.push(wit::Source { path: path.to_string_lossy().into_owned(), folder_name, content });
        self.locations.push((location, self.depth * 2 + extra_depth));
        if self.pending_bytes > MAX_PENDING_BYTES {
            self.parse_pending();
        }
    }

    fn parse_pending(&mut self) {
        let sources = std::mem::take(&mut self.sources);
        self.pending_bytes = 0;
        if sources.is_empty() {
            return;
        }
        let results: Vec<_> = match self.parse(&sources) {
            Ok(parsed) => parsed.into_iter().map(Ok).collect(),
            // One at a time, so that a trap costs only the skill that caused it.
            Err(_) => {
                sources.chunks(1).map(|source| Ok::<_, CatalogError>(self.parse(source)?.remove(0))).collect()
            }
        };
        for ((source, (location, depth)), result) in
            sources.into_iter().zip(self.locations.drain(..)).zip(results)
        {
            match result {
                Ok(parsed) => {
                    self.findings.diagnostics.extend(parsed.diagnostics.into_iter().map(Diagnostic::from));
                    self.findings.skills.extend(parsed.skill.map(|skill| {
                        let candidate = wit::Candidate {
                            name: skill.name.clone(),
                            path: source.path,
                            root: self.root,
                            depth,
                        };
                        (Skill::new(self.guest, skill, location, self.root), candidate)
                    }));
                }
                Err(error) => {
                    let fix = "report this as a bug, with the file";
                    self.findings.diagnostics.push(Diagnostic::error(
                        source.path,
                        Rule::ParserFailed,
                        error.to_string(),
                        fix,
                    ));
                }
            }
        }
    }

    fn parse(&mut self, sources: &[wit::Source]) -> Result<Vec<wit::Parsed>, CatalogError> {
        let strict = self.strict;
        self.call(|steps, store| steps.call_parse(store, sources, strict))
    }

    fn call<T>(
        &mut self,
        call: impl FnOnce(&wit::Guest, &mut Store) -> wasmtime::Result<T>,
    ) -> Result<T, CatalogError> {
        match &mut self.own_instance {
            Some(slot) => self.guest.call_in(slot, call),
            None => self.guest.call(call),
        }
    }

    fn note(&mut self, fact: impl Hash) {
        let mut hasher = DefaultHasher::new();
        fact.hash(&mut hasher);
        self.findings.fingerprint = self.findings.fingerprint.wrapping_add(hasher.finish());
    }
}

pub(super) fn unreadable(path: impl Into<PathBuf>, cause: &io::Error) -> Diagnostic {
    Diagnostic::error(
        path,
        Rule::Unreadable,
        format!("it cannot be read: {cause}"),
        "check its type and permissions",
    )
}

fn link_or_read_failure(path: PathBuf, cause: &io::Error) -> Diagnostic {
    match path.read_link() {
        Ok(target) if !path.exists() => {
            let message = format!("the link to {} leads nowhere", target.display());
            Diagnostic::error(path, Rule::BrokenLink, message, "point it at the skill, or remove it")
        }
        _ => unreadable(path, cause),
    }
}
