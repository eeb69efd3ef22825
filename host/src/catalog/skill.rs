//! One skill, and its files.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::archive::Packed;
use super::component::{CatalogComponent, wit};
use super::{CatalogError, files};
use crate::Result;
use crate::run::{Home, Script, SkillPlace};
use crate::text::printable;

/// A loaded skill. Cloning it is cheap, and it outlives a reload of its catalog.
///
/// Its frontmatter is as it was at the load. Its instructions and files are read when they are
/// asked for, by methods that block briefly.
#[derive(Clone)]
pub struct Skill(Arc<Inner>);

struct Inner {
    guest: Arc<CatalogComponent>,
    parsed: wit::Skill,
    location: Location,
    /// The index of the root that it was found under.
    root: u32,
}

/// Every path in it is real, but for `file`, which lies in the archive.
pub(super) enum Location {
    Folder {
        folder: PathBuf,
        file_name: OsString,
        /// The target of a SKILL.md that is a link out of `folder`.
        linked_file: Option<PathBuf>,
    },
    Archive {
        archive: Arc<Packed>,
        file: PathBuf,
    },
}

/// What a skill tells a model to do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instructions {
    /// What follows the frontmatter, with placeholders such as `{baseDir}` filled in.
    pub body: String,
    /// What to give a model: the body, the skill's folder, and a capped list of its scripts and files.
    pub text: String,
}

impl Skill {
    pub(super) fn new(
        guest: &Arc<CatalogComponent>,
        parsed: wit::Skill,
        location: Location,
        root: u32,
    ) -> Self {
        Self(Arc::new(Inner { guest: Arc::clone(guest), parsed, location, root }))
    }

    /// What it is addressed by: the frontmatter's name, its slug where that is not a valid name,
    /// else the folder's.
    pub fn name(&self) -> &str {
        &self.0.parsed.name
    }

    /// What it does and when to use it, as its author wrote that.
    pub fn description(&self) -> &str {
        &self.0.parsed.description
    }

    /// What a model chooses it by: the description, and then `when_to_use` if it has that.
    pub fn listing(&self) -> &str {
        self.0.parsed.listing.as_deref().unwrap_or(self.description())
    }

    /// The real path of its folder or archive.
    pub fn path(&self) -> &Path {
        match &self.0.location {
            Location::Folder { folder, .. } => folder,
            Location::Archive { archive, .. } => &archive.path,
        }
    }

    /// Every field of its frontmatter.
    pub fn frontmatter(&self) -> Map<String, Value> {
        serde_json::from_str(&self.0.parsed.frontmatter).unwrap_or_default()
    }

    /// The tools that it asks a client to approve in advance. They grant nothing in the sandbox.
    pub fn allowed_tools(&self) -> &[String] {
        &self.0.parsed.allowed_tools
    }

    /// Whether `disable-model-invocation` keeps it out of prompts, search and tools.
    pub fn is_hidden(&self) -> bool {
        self.0.parsed.hidden
    }

    /// The real folder that holds its files. For an archive that is in the cache, unpacked on first use.
    ///
    /// # Errors
    ///
    /// If the archive cannot be unpacked.
    pub fn folder(&self) -> Result<PathBuf> {
        let Location::Archive { archive, file } = &self.0.location else {
            return Ok(self.path().to_owned());
        };
        let mut folder = archive.unpack(&self.0.guest)?.join(file);
        folder.pop();
        Ok(folder)
    }

    /// Its instructions, as they are on disk now.
    ///
    /// # Errors
    ///
    /// If its SKILL.md has since been removed, or has lost its frontmatter.
    pub fn instructions(&self) -> Result<Instructions> {
        let (content, folder, files) = (self.source()?, self.folder()?, self.bundled()?);
        let rendered = self.0.guest.call(|steps, store| {
            steps.call_render_instructions(store, &content, &folder.to_string_lossy(), &files)
        })?;
        let wit::Instructions { body, text } =
            rendered.map_err(|reason| self.unreadable(self.file_name(), io::Error::other(reason)))?;
        Ok(Instructions { body, text })
    }

    /// The relative path of each of its files, in order, without clutter such as `.git`.
    ///
    /// # Errors
    ///
    /// If its folder or archive cannot be read.
    pub fn files(&self) -> Result<Vec<String>> {
        Ok(self.bundled()?.into_iter().map(|file| file.path).collect())
    }

    /// Those of its [`files`](Self::files) that are scripts.
    ///
    /// # Errors
    ///
    /// If its folder or archive cannot be read.
    pub fn scripts(&self) -> Result<Vec<String>> {
        let files = self.bundled()?;
        Ok(self.0.guest.call(|steps, store| steps.call_find_scripts(store, &files))?)
    }

    /// The bytes of one of its files, of at most 32 MiB.
    ///
    /// # Errors
    ///
    /// [`CatalogError::OutsideSkill`] if `path` or a link on it leaves the skill, and
    /// [`CatalogError::MissingFile`] if it is not a regular file.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        let (folder, relative) = self.locate(path.as_ref())?;
        if self.is_skill_file(&relative) {
            return self.source();
        }
        let Some(file) = self.open(&folder, &relative)? else {
            let known = self.files()?;
            let nearest = self.0.guest.nearest(&relative, &known);
            return Err(CatalogError::MissingFile {
                skill: self.name().to_owned(),
                path: relative,
                nearest,
                known,
            }
            .into());
        };
        if file.1 > files::MAX_FILE_BYTES {
            let reason =
                format!("it is over the limit of {} MiB; have a script read it", files::MAX_FILE_BYTES >> 20);
            return Err(self
                .unreadable(&relative, io::Error::new(io::ErrorKind::FileTooLarge, reason))
                .into());
        }
        Ok(files::read_up_to(file, files::MAX_FILE_BYTES)
            .map_err(|cause| self.unreadable(&relative, cause))?)
    }

    /// Prepares to run one of its files.
    ///
    /// # Errors
    ///
    /// [`CatalogError::OutsideSkill`] if `path` or a link on it leaves the skill, and
    /// [`CatalogError::MissingScript`] if it is not a regular file.
    pub fn script(&self, path: impl AsRef<Path>) -> Result<Script> {
        let (folder, relative) = self.locate(path.as_ref())?;
        if self.open(&folder, &relative)?.is_none() {
            let known = self.scripts()?;
            let nearest = self.0.guest.nearest(&relative, &known);
            return Err(CatalogError::MissingScript {
                skill: self.name().to_owned(),
                path: relative,
                nearest,
                known,
            }
            .into());
        }
        Ok(Script::of_file(&self.0.guest.runtime, self.place_in(folder.clone()), folder.join(relative)))
    }

    /// Prepares to run a bash command line as its instructions write one: with its packages and its
    /// home, and with `scripts/x.py` meaning its file if the working folder has none.
    ///
    /// The line has only the grants that every skill has. A script of the skill that it starts has
    /// the skill's own too.
    ///
    /// # Errors
    ///
    /// If its archive cannot be unpacked.
    pub fn command(&self, line: impl Into<String>) -> Result<Script> {
        Ok(Script::of_line(&self.0.guest.runtime, Some(self.place()?), line.into()))
    }

    /// Where it keeps what it saves under `~`.
    pub fn home(&self) -> Home {
        Home::of(self.0.guest.runtime.homes_dir(), Some(&self.identity()))
    }

    pub(crate) fn place(&self) -> Result<SkillPlace> {
        self.folder().map(|folder| self.place_in(folder))
    }

    fn place_in(&self, dir: PathBuf) -> SkillPlace {
        SkillPlace { origin: self.path().to_owned(), identity: self.identity(), dir, copy: None }
    }

    fn identity(&self) -> PathBuf {
        if self.is_archived() { self.path().join(self.name()) } else { self.path().to_owned() }
    }

    /// Its [`folder`](Self::folder), unless that would take unpacking.
    pub(crate) fn known_folder(&self) -> Option<PathBuf> {
        match &self.0.location {
            Location::Archive { archive, .. } if !archive.is_unpacked() => None,
            _ => self.folder().ok(),
        }
    }

    pub(crate) fn is_archived(&self) -> bool {
        matches!(self.0.location, Location::Archive { .. })
    }

    /// Whether a relative path is that of its SKILL.md.
    pub(crate) fn is_skill_file(&self, path: &str) -> bool {
        path == self.0.guest.conventions.skill_file || self.file_name() == Path::new(path)
    }

    /// Its folder, and `path` made relative to that.
    pub(crate) fn locate(&self, path: &Path) -> Result<(PathBuf, String)> {
        let folder = self.folder()?;
        let located = self.0.guest.call(|steps, store| {
            steps.call_locate(store, &folder.to_string_lossy(), &path.to_string_lossy())
        })?;
        Ok((folder, located.map_err(CatalogError::OutsideSkill)?))
    }

    /// Its SKILL.md in a form that a strict reader accepts, and exactly the frontmatter of that.
    #[cfg(feature = "mcp")]
    pub(crate) fn normalized(&self) -> Result<(Vec<u8>, Map<String, Value>)> {
        let source = wit::Source {
            path: String::new(),
            folder_name: Some(self.name().to_owned()),
            content: self.source()?,
        };
        let normalized = self.0.guest.call(|steps, store| steps.call_normalize(store, &source))?;
        let normalized = normalized.ok_or_else(|| {
            self.unreadable(self.file_name(), io::Error::other("it is no longer a valid skill"))
        })?;
        Ok((
            normalized.content.map_or(source.content, String::into_bytes),
            serde_json::from_str(&normalized.frontmatter).unwrap_or_default(),
        ))
    }

    pub(crate) fn root(&self) -> u32 {
        self.0.root
    }

    fn file_name(&self) -> &Path {
        match &self.0.location {
            Location::Folder { file_name, .. } => file_name.as_ref(),
            Location::Archive { file, .. } => file.file_name().map_or(file, Path::new),
        }
    }

    pub(super) fn source(&self) -> Result<Vec<u8>> {
        let path = match &self.0.location {
            Location::Folder { linked_file: Some(target), .. } => target.clone(),
            _ => self.folder()?.join(self.file_name()),
        };
        let content =
            files::open_path(&path).and_then(|file| files::read_up_to(file, self.0.guest.skill_file_limit()));
        Ok(content.map_err(|cause| self.unreadable(self.file_name(), cause))?)
    }

    fn bundled(&self) -> Result<Vec<wit::BundledFile>> {
        let listed = files::open_folder(&self.folder()?)
            .and_then(|folder| files::list(&folder, &self.0.guest.conventions));
        Ok(listed.map_err(|cause| self.unreadable("", cause))?)
    }

    /// None if there is no regular file at `relative`.
    fn open(&self, folder: &Path, relative: &str) -> Result<Option<(cap_std::fs::File, u64)>, CatalogError> {
        use io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
        let folder = files::open_folder(folder).map_err(|cause| self.unreadable("", cause))?;
        match files::open_file(&folder, relative.as_ref()) {
            Ok(file) => Ok(Some(file)),
            Err(cause)
                if matches!(cause.kind(), NotFound | NotADirectory | InvalidInput | InvalidFilename) =>
            {
                Ok(None)
            }
            Err(cause) if files::is_escape(&cause) => Err(CatalogError::OutsideSkill(format!(
                "`{}` is a link that leaves the skill; only the skill's own files can be used",
                printable(relative)
            ))),
            Err(cause) => Err(self.unreadable(relative, cause)),
        }
    }

    fn unreadable(&self, relative: impl AsRef<Path>, cause: io::Error) -> CatalogError {
        CatalogError::Unreadable { path: self.path().join(relative), cause }
    }
}

impl std::fmt::Debug for Skill {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Skill").field("name", &self.name()).field("path", &self.path()).finish()
    }
}
