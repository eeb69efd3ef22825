//! Finds out what a script needs without running it, following it into the files that it loads.

mod declarations;
mod order;
mod tree;

use super::entry::Entry;
use super::{Runtime, SkillPlace, packages};
use crate::error::{IoContext, Result};
use crate::languages::{Found, Language, Lookup, Tree, python};
use crate::policy::Settings;
use crate::sandbox::{Dependency, Files, Kind, Origin, Program, Source, Timing};
use order::Step;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tree::GuardedTree;

/// Larger files still run; they are only not looked into.
const MAX_SOURCE: usize = 4 << 20;
/// Past any of these, the search stops with what it has found.
const MAX_SOURCES: usize = 200;
const MAX_BYTES: usize = 16 << 20;
const MAX_TIME: Duration = Duration::from_secs(30);
const MAX_TIME_FOR_A_FILE: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(super) struct Needs {
    pub sources: Vec<Arc<Source>>,
    /// Python modules from outside the skill and the standard library, by dotted name, that are
    /// loaded when the script starts.
    pub imports: BTreeSet<String>,
    /// Those that it may load later, or can do without.
    pub lazy_imports: BTreeSet<String>,
    /// What a Python script loads at its start that the base snapshot lacks, in its own order.
    pub preload: Vec<String>,
    /// Standard modules that it loads at its start and that WebAssembly lacks.
    pub absent: BTreeSet<String>,
    /// npm packages that the skill does not bundle.
    pub node_packages: BTreeSet<String>,
    pub lazy_node_packages: BTreeSet<String>,
    /// Whether it imports something by a name that is not in its text.
    pub has_computed_imports: bool,
    pub programs: BTreeSet<String>,
    pub urls: BTreeSet<String>,
    pub problem: Option<String>,
    /// Why a file could not be looked into this time, so that the rest may be incomplete.
    pub unread: Option<String>,
    /// What the skill declares; read only as far as its imports make that matter.
    pub declared: packages::Declared,
}

/// Where the code that is looked into lies.
pub(super) struct Subject<'a> {
    runtime: &'a Runtime,
    files: Arc<Files>,
    skill: Option<&'a SkillPlace>,
    workspace: Option<&'a Path>,
    /// Whether the programs that it may start count too. In WebAssembly each is supplied as it starts.
    pub follows_children: bool,
}

struct Finder<'a> {
    subject: &'a Subject<'a>,
    /// The file that the program starts with.
    script: &'a Path,
    tree: GuardedTree<'a>,
    seen: HashSet<PathBuf>,
    /// A file, and whether it is loaded as soon as the script starts.
    pending: Vec<(PathBuf, bool)>,
    has_changed_search_path: bool,
    steps: HashMap<PathBuf, Vec<Step>>,
    needs: Needs,
}

impl<'a> Subject<'a> {
    pub(super) fn new(
        runtime: &'a Runtime,
        files: &Files,
        skill: Option<&'a SkillPlace>,
        workspace: Option<&'a Path>,
    ) -> Self {
        Self { runtime, files: files.unrecorded(), skill, workspace, follows_children: true }
    }

    /// As much of a file as is ever looked into, and one byte more.
    pub(super) fn read(&self, path: &Path) -> Result<Vec<u8>> {
        self.files.read(path, MAX_SOURCE + 1).map_err(io::Error::from).doing("read", path)
    }

    /// What the program with this text needs. It need not be a file at `path`.
    pub(super) fn needs(&self, language: Language, path: &Path, text: Vec<u8>) -> Result<Needs> {
        let mut roots = vec![self.root_of(path).to_owned()];
        roots.splice(
            ..0,
            self.skill.filter(|_| self.skill_folder_of(path).is_none()).map(|skill| skill.dir.clone()),
        );
        let mut finder = Finder {
            subject: self,
            script: path,
            tree: GuardedTree::new(&self.files, roots),
            seen: HashSet::from([path.to_owned()]),
            pending: Vec::new(),
            has_changed_search_path: false,
            steps: HashMap::new(),
            needs: Needs::default(),
        };
        finder.inspect(language, path, text, true)?;
        finder.follow()?;
        let engines = finder.add_engines();
        finder.read_the_skills_text(language);
        if self.skill_folder_of(path).is_none() {
            finder.lend_inline_declarations();
        }
        if language == Language::Python {
            let preload = &mut finder.needs.preload;
            *preload = order::preload(path, finder.steps);
            // It takes longer to load than most workbooks take to read, and has no settings to wait for.
            if engines.contains("openpyxl") && preload.iter().any(|module| module == "pandas") {
                preload.push("openpyxl".into());
            }
        }
        Ok(finder.needs)
    }

    fn skill_folder_of(&self, path: &Path) -> Option<&'a Path> {
        self.skill?.folders().find(|folder| path.starts_with(folder))
    }

    /// The highest folder in which a file's imports are looked for.
    fn root_of(&self, path: &'a Path) -> &'a Path {
        let workspace = || self.workspace.filter(|workspace| path.starts_with(workspace));
        self.skill_folder_of(path).or_else(workspace).or(path.parent()).unwrap_or(path)
    }
}

impl Needs {
    fn python_imports(&self) -> impl Iterator<Item = &String> {
        self.imports.iter().chain(&self.lazy_imports)
    }

    fn add_package(&mut self, language: Language, name: &str, eager: bool) {
        let list = match (language, eager) {
            (Language::Python, true) => &mut self.imports,
            (Language::Python, false) => &mut self.lazy_imports,
            (Language::JavaScript, true) => &mut self.node_packages,
            (Language::JavaScript, false) => &mut self.lazy_node_packages,
            (Language::Shell, _) => return,
        };
        list.insert(name.into());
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
            let Ok(text) = self.subject.read(&path) else { continue };
            bytes += text.len();
            if let Ok(Entry { program: Program::Engine(language), .. }) =
                Entry::of(&path, &text, &Settings::default())
                && language.engine().is_ok()
            {
                self.inspect(language, &path, text, eager)?;
            }
        }
        Ok(())
    }

    fn inspect(&mut self, language: Language, path: &Path, text: Vec<u8>, eager: bool) -> Result<()> {
        // What a file does is taken for an effect until it has been read.
        self.steps.insert(path.into(), vec![Step::Effect]);
        if text.len() > MAX_SOURCE {
            return Ok(());
        }
        let name = path.file_name().unwrap_or_default().display();
        let source =
            match self.subject.runtime.engines().inspect(language, path, text, MAX_TIME_FOR_A_FILE)? {
                Ok(source) => source,
                Err(reason) => {
                    let unread =
                        format!("{name} could not be looked into, so its packages are unknown: {reason}");
                    self.needs.problem.get_or_insert_with(|| unread.clone());
                    self.needs.unread.get_or_insert(unread);
                    return Ok(());
                }
            };
        let analysis = &source.analysis;
        self.has_changed_search_path |= language.changes_search_path(&source.text);
        let (before, after) = analysis
            .imports
            .split_at(analysis.first_effect.unwrap_or(usize::MAX).min(analysis.imports.len()));
        let mut steps: Vec<_> =
            before.iter().flat_map(|import| self.import(language, path, import, eager)).collect();
        steps.extend(analysis.first_effect.map(|_| Step::Effect));
        steps.extend(after.iter().flat_map(|import| self.import(language, path, import, eager)));
        self.steps.insert(path.into(), steps);
        if analysis.starts_programs && self.subject.follows_children {
            self.programs(path, &source);
        }
        self.imports_by_call(language, path, &source);
        let needs = &mut self.needs;
        if let Some(skill) =
            self.subject.skill.filter(|_| language == Language::Python || !needs.lazy_imports.is_empty())
        {
            let has_imports = needs.has_computed_imports || needs.python_imports().next().is_some();
            // Other code gets what the skill declares for its scripts.
            let in_skill = match self.subject.skill_folder_of(path) {
                Some(folder) => skill.dir.join(path.strip_prefix(folder).unwrap_or(path)),
                None => skill.dir.join("scripts").join(path.file_name().unwrap_or_default()),
            };
            // Package names reach the index, so only the skill's own text may choose them: a
            // script that was written during a run could spell out data with them.
            let is_the_skills =
                in_skill == path || self.subject.read(&in_skill).is_ok_and(|text| text == source.text);
            needs.declared.read(
                &self.subject.files,
                &skill.dir,
                &in_skill,
                is_the_skills.then_some(&source.text),
                has_imports,
            );
        }
        needs.urls.extend(analysis.urls.iter().cloned());
        if eager && needs.problem.is_none() {
            needs.problem = analysis.problem.as_ref().map(|problem| format!("{name}: {problem}"));
        }
        needs.sources.push(source);
        Ok(())
    }

    /// Notes what calls such as `import_module` load, as far as the text says.
    fn imports_by_call(&mut self, language: Language, path: &Path, source: &Source) {
        for name in language.imports_by_call(&String::from_utf8_lossy(&source.text)) {
            // A name that the table lacks may be a standard module's, so it is as good as computed.
            match name.filter(|name| language != Language::Python || python::known::by_module(name).is_some())
            {
                Some(name) if language == Language::Python || !name.contains(['/', '.', ':']) => {
                    let origin = Origin::Search(name.into());
                    self.import(
                        language,
                        path,
                        &Dependency { name: name.into(), origin, timing: Timing::Later },
                        false,
                    );
                }
                Some(_) => {}
                None => self.needs.has_computed_imports = true,
            }
        }
    }

    /// Adds what the imported packages load on demand, as pandas does openpyxl.
    fn add_engines(&mut self) -> BTreeSet<&'static str> {
        let mut engines = BTreeSet::new();
        for source in &self.needs.sources {
            let text = String::from_utf8_lossy(&source.text);
            engines.extend(
                self.needs.python_imports().flat_map(|module| python::known::engines_of(module, &text)),
            );
        }
        self.needs.lazy_imports.extend(engines.iter().map(|&engine| engine.into()));
        engines
    }

    /// Lets code that is not the skill's import a package that only one of its scripts declares.
    fn lend_inline_declarations(&mut self) {
        if self.needs.python_imports().any(|module| python::known::by_module(module).is_none()) {
            let is_the_skills =
                |file: &&PathBuf| self.subject.skill.is_some_and(|skill| file.starts_with(&skill.dir));
            let scripts =
                self.tree.all_files().iter().filter(|file| file.extension().is_some_and(|end| end == "py"));
            scripts
                .filter(is_the_skills)
                .take(MAX_SOURCES)
                .for_each(|script| self.needs.declared.lend(&self.subject.files, script));
        }
    }

    /// Notes what one import needs. `eager` says whether the importing file is loaded at the start.
    fn import(&mut self, language: Language, importer: &Path, import: &Dependency, eager: bool) -> Vec<Step> {
        let (name, eager) = (import.name.clone(), eager && import.timing == Timing::AtStart);
        let mut steps = Vec::new();
        let mut files = Vec::new();
        match &import.origin {
            Origin::Standard => steps.push(Step::Standard(name)),
            Origin::Absent => self.needs.absent.extend(eager.then_some(name)),
            Origin::File(paths) => {
                files.extend(
                    paths.iter().find_map(|path| self.tree.find(&importer.with_file_name(path), Kind::File)),
                );
            }
            Origin::Search(sought) => {
                let Self { tree, script, subject, has_changed_search_path, .. } = &*self;
                let has_changed_search_path = *has_changed_search_path;
                let (root, skill) = (subject.root_of(importer), subject.skill.map(|skill| &*skill.dir));
                let lookup = Lookup { tree, root, skill, script, importer, has_changed_search_path };
                match language.search(&lookup, sought) {
                    Found::InSkill(found) => files = found,
                    Found::Outside => {
                        self.needs.add_package(language, sought, eager);
                        steps.push(Step::Package(name));
                    }
                }
            }
        }
        self.pending.extend(files.iter().map(|file| (file.clone(), eager)));
        steps.extend(files.into_iter().map(Step::File));
        if import.timing == Timing::Later { Vec::new() } else { steps }
    }

    /// A script that starts programs may start the skill's other scripts, or Python on inline
    /// code. In the jail their packages must be there before it begins, so any mention counts.
    fn programs(&mut self, path: &Path, source: &Source) {
        let text = String::from_utf8_lossy(&source.text);
        let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
        let words: Vec<&str> = text.split(|c| !is_word(c)).filter(|word| !word.is_empty()).collect();
        self.needs.lazy_imports.extend(python::inline_imports(&words).map(Into::into));
        let scripts: HashSet<&str> = words.into_iter().filter(|word| Language::is_mention(word)).collect();
        if scripts.iter().any(|name| !path.ends_with(name)) {
            let is_mentioned = |file: &&PathBuf| {
                file.file_name().and_then(|name| name.to_str()).is_some_and(|name| scripts.contains(name))
            };
            self.pending
                .extend(self.tree.all_files().iter().filter(is_mentioned).map(|file| (file.clone(), false)));
        }
        self.needs.programs.extend(source.analysis.programs.iter().cloned());
    }
}
