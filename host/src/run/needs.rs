//! Finds out what a script needs without running it, following it into the files that it loads.

use super::entry::Entry;
use super::{Script, packages};
use crate::engines::Language;
use crate::error::{IoContext, Result};
use crate::policy::Settings;
use crate::report::Engine;
use crate::sandbox::{Access, Budget, Files, Kind, Mounts, Program, Source};
use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Larger files still run; they are only not looked into.
const MAX_SOURCE: usize = 4 << 20;
/// Past any of these, the search stops with what it has found.
const MAX_SOURCES: usize = 200;
const MAX_BYTES: usize = 16 << 20;
const MAX_TIME: Duration = Duration::from_secs(30);
/// How many of a skill's entries are searched for a module that is not where imports look.
const MAX_SEARCHED: usize = 2_000;
/// Marks a module of Python's standard library in an analysis.
const STANDARD: &str = "std:";
/// Marks one that WebAssembly lacks.
pub(super) const ABSENT: &str = "absent:";

#[derive(Default)]
pub(super) struct Needs {
    pub sources: Vec<Arc<Source>>,
    /// Python modules from outside the skill and the standard library, by dotted name, that are
    /// loaded when the script starts.
    pub imports: BTreeSet<String>,
    /// Those that it may load later, or can do without.
    pub lazy_imports: BTreeSet<String>,
    /// What a Python script loads at its start that the base snapshot lacks.
    pub preload: BTreeSet<String>,
    /// Standard modules that it loads at its start and that WebAssembly lacks.
    pub absent: BTreeSet<String>,
    /// npm packages that the skill does not bundle.
    pub node_packages: BTreeSet<String>,
    pub programs: BTreeSet<String>,
    pub urls: BTreeSet<String>,
    pub problem: Option<String>,
    /// What the skill declares; read only if some Python is involved.
    pub declared: packages::Declared,
}

struct Finder<'a> {
    script: &'a Script,
    files: Arc<Files>,
    /// Where the skill's modules are looked for, after the importing file's own folders.
    root: &'a Path,
    seen: HashSet<PathBuf>,
    /// A file, and whether it is loaded as soon as the script starts.
    pending: Vec<(PathBuf, bool)>,
    all_files: Option<Vec<PathBuf>>,
    /// If so, a module may lie anywhere in the skill.
    edits_search_path: bool,
    needs: Needs,
}

impl Needs {
    pub(super) fn of(script: &Script, settings: &Settings) -> Result<(Entry, Self)> {
        let outside = script.workspace.as_ref().filter(|_| !script.path.starts_with(&script.skill.dir));
        let root = outside.map_or(script.skill.dir.as_path(), |workspace| workspace.path());
        let mut mounts = Mounts::default();
        for folder in [root, &script.skill.dir] {
            mounts.grant(folder, Access::Read).doing("open", folder)?;
        }
        let mut limits = Settings::default().limits();
        limits.timeout = Duration::MAX;
        let files =
            Files::new(mounts, Default::default(), Arc::new(Budget::new(limits)), Default::default(), 1);

        let text =
            files.read(&script.path, MAX_SOURCE + 1).map_err(io::Error::from).doing("read", &script.path)?;
        let entry = Entry::of(&script.path, &text, settings)?;
        let seen = HashSet::from([script.path.clone()]);
        let mut finder = Finder {
            script,
            files,
            root,
            seen,
            pending: Vec::new(),
            all_files: None,
            edits_search_path: false,
            needs: Self::default(),
        };
        if let Program::Engine(language) = entry.program
            && (settings.native != Some(true) || language != Language::JavaScript)
        {
            finder.inspect(language, &script.path, text, true)?;
            finder.follow()?;
        }
        if entry.engine() != Engine::Python {
            finder.needs.preload.clear();
        }
        Ok((entry, finder.needs))
    }
}

impl Finder<'_> {
    fn follow(&mut self) -> Result<()> {
        let (started, mut bytes) = (Instant::now(), 0);
        // What is loaded at the start goes first, so that it is not mistaken for optional.
        while let Some(next) =
            self.pending.iter().position(|&(_, eager)| eager).or(self.pending.len().checked_sub(1))
        {
            let (path, eager) = self.pending.swap_remove(next);
            if self.needs.sources.len() >= MAX_SOURCES || bytes > MAX_BYTES || started.elapsed() > MAX_TIME {
                break;
            }
            if !self.seen.insert(path.clone()) {
                continue;
            }
            let Ok(text) = self.files.read(&path, MAX_SOURCE + 1) else { continue };
            bytes += text.len();
            if let Ok(Entry { program: Program::Engine(language), .. }) =
                Entry::of(&path, &text, &Settings::default())
                && language.digest().is_ok()
            {
                self.inspect(language, &path, text, eager)?;
            }
        }
        Ok(())
    }

    fn inspect(&mut self, language: Language, path: &Path, text: Vec<u8>, eager: bool) -> Result<()> {
        if text.len() > MAX_SOURCE {
            return Ok(());
        }
        let source = self.script.runtime.interpreters().inspect(language, path, text)?;
        let analysis = &source.analysis;
        self.edits_search_path |= source.text.windows(8).any(|bytes| bytes == b"sys.path");
        let imports = analysis.imports.iter().map(|name| (name, eager));
        for (name, eager) in imports.chain(analysis.lazy_imports.iter().map(|name| (name, false))) {
            match language {
                Language::Python => self.python_import(path, name, eager),
                Language::JavaScript => self.node_import(path, name, eager),
                Language::Shell => {}
            }
        }
        if language == Language::Shell || !analysis.programs.is_empty() {
            self.programs(path, &source);
        }
        let needs = &mut self.needs;
        if language == Language::Python || !needs.lazy_imports.is_empty() {
            let has_imports = !(needs.imports.is_empty() && needs.lazy_imports.is_empty());
            let in_skill = self.script.skill.dir.join(path.strip_prefix(self.root).unwrap_or(path));
            // Package names reach the index, so only the skill's own text may choose them: a
            // script that was written during a run could spell out data with them.
            let is_the_skills = in_skill == path
                || self.files.read(&in_skill, MAX_SOURCE).is_ok_and(|text| text == source.text);
            needs.declared.read(
                &self.files,
                &self.script.skill.dir,
                &in_skill,
                is_the_skills.then_some(&source.text),
                has_imports,
            );
        }
        needs.urls.extend(analysis.urls.iter().cloned());
        if eager && needs.problem.is_none() {
            needs.problem = analysis
                .problem
                .as_ref()
                .map(|problem| format!("{}: {problem}", path.file_name().unwrap_or_default().display()));
        }
        needs.sources.push(source);
        Ok(())
    }

    fn python_import(&mut self, importer: &Path, name: &str, eager: bool) {
        if let Some(name) = name.strip_prefix(STANDARD) {
            self.needs.preload.extend(eager.then(|| name.to_owned()));
            return;
        }
        if let Some(name) = name.strip_prefix(ABSENT) {
            self.needs.absent.extend(eager.then(|| name.to_owned()));
            return;
        }
        let absolute = name.trim_start_matches('.');
        let top = absolute.split('.').next().unwrap_or_default();
        let is_known = packages::is_known(absolute);
        let bases: Vec<&Path> = match name.len() - absolute.len() {
            0 => importer
                .ancestors()
                .skip(1)
                .take_while(|folder| folder.starts_with(self.root))
                .chain(self.script.path.parent())
                .collect(),
            dots => Vec::from_iter(importer.ancestors().nth(dots)),
        };
        // A bare folder loses to an installed package of its name, as in Python.
        let provides = |base: &&Path| {
            let folder = base.join(top);
            self.is(&folder.with_extension("py"), Kind::File)
                || self.is(&folder.join("__init__.py"), Kind::File)
                || (!is_known && self.is(&folder, Kind::Folder))
        };
        let base = bases.into_iter().find(provides).map(Path::to_owned);
        if let Some(mut module) = base.or_else(|| {
            if !self.edits_search_path || name != absolute { None } else { self.search_for_module(top) }
        }) {
            for part in absolute.split('.') {
                module.push(part);
                self.pending
                    .extend([(module.with_extension("py"), eager), (module.join("__init__.py"), eager)]);
            }
        } else if name == absolute && eager {
            self.needs.preload.insert(name.into());
            self.needs.imports.insert(name.into());
        } else if name == absolute {
            self.needs.lazy_imports.insert(name.into());
        }
    }

    /// Scripts put all sorts of folders on `sys.path`; this finds one that would provide `name`.
    fn search_for_module(&mut self, name: &str) -> Option<PathBuf> {
        let (module, package) = (Path::new(name).with_extension("py"), Path::new(name).join("__init__.py"));
        self.all_files().iter().find_map(|file| match file {
            _ if file.ends_with(&module) => file.parent().map(Into::into),
            _ if file.ends_with(&package) => file.parent()?.parent().map(Into::into),
            _ => None,
        })
    }

    fn node_import(&mut self, importer: &Path, specifier: &str, eager: bool) {
        let mut folders = importer.ancestors().skip(1).take_while(|folder| folder.starts_with(self.root));
        if specifier.starts_with('.') {
            let target = importer.with_file_name(specifier);
            let guesses = ["js", "ts", "mjs", "cjs"].into_iter().flat_map(|extension| {
                [
                    target.with_added_extension(extension),
                    target.with_extension(extension),
                    target.join("index").with_extension(extension),
                ]
            });
            let found = [target.clone()].into_iter().chain(guesses).find_map(|guess| {
                self.files.stat(&guess, true).ok().filter(|(_, stat)| stat.kind == Kind::File)
            });
            self.pending.extend(found.map(|(path, _)| (path, eager)));
        } else if eager {
            let parts = if specifier.starts_with('@') { 2 } else { 1 };
            let package = specifier.split('/').take(parts).collect::<Vec<_>>().join("/");
            if !folders.any(|folder| self.is(&folder.join("node_modules").join(&package), Kind::Folder)) {
                self.needs.node_packages.insert(package);
            }
        }
    }

    /// A script that starts programs may start the skill's other scripts, or Python on inline
    /// code. Their packages must be there before it begins, so any mention counts.
    fn programs(&mut self, path: &Path, source: &Source) {
        let text = String::from_utf8_lossy(&source.text);
        let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
        let words: Vec<&str> = text.split(|c| !is_word(c)).filter(|word| !word.is_empty()).collect();
        if words.iter().any(|word| word.to_ascii_lowercase().starts_with("python")) {
            let imported =
                words.windows(2).filter(|pair| matches!(pair[0], "import" | "from")).map(|pair| pair[1]);
            self.needs.lazy_imports.extend(imported.filter(|name| packages::is_known(name)).map(Into::into));
        }
        let scripts: HashSet<&str> =
            words.into_iter().filter(|word| word.ends_with(".py") || word.ends_with(".sh")).collect();
        if scripts.iter().any(|name| !path.ends_with(name)) {
            let is_mentioned = |file: &&PathBuf| {
                file.file_name().and_then(|name| name.to_str()).is_some_and(|name| scripts.contains(name))
            };
            let mentioned: Vec<_> =
                self.all_files().iter().filter(is_mentioned).map(|file| (file.clone(), false)).collect();
            self.pending.extend(mentioned);
        }
        self.needs.programs.extend(source.analysis.programs.iter().cloned());
    }

    fn is(&self, path: &Path, kind: Kind) -> bool {
        self.files.stat(path, true).is_ok_and(|(_, stat)| stat.kind == kind)
    }

    fn all_files(&mut self) -> &[PathBuf] {
        self.all_files.get_or_insert_with(|| {
            let (mut files, mut folders, mut next) = (Vec::new(), vec![self.root.to_owned()], 0);
            while let Some(folder) =
                folders.get(next).cloned().filter(|_| files.len() + folders.len() < MAX_SEARCHED)
            {
                next += 1;
                for (name, kind) in self.files.list(&folder).unwrap_or_default() {
                    match kind {
                        Kind::Folder if name.starts_with('.') || name == "node_modules" => {}
                        Kind::Folder => folders.push(folder.join(name)),
                        _ => files.push(folder.join(name)),
                    }
                }
            }
            files
        })
    }
}
