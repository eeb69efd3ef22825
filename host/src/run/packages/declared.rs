//! Reads what a skill declares: PEP 723 blocks, requirements.txt, pyproject.toml, package.json and install lines.

use super::mentions;
use super::npm::manifest::{self, Dependency, Lock};
use super::npm::spec::Spec;
use crate::languages::Registry;
use crate::languages::python::known;
use crate::policy::Settings;
use crate::sandbox::Files;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) const MAX_FILE: usize = 256 << 10;
const MAX_LOCK_FILE: usize = 16 << 20;

/// A package by name from the user's index, and nothing that could mean anything else to an
/// installer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Requirement {
    /// Normalised as PEP 503 says.
    pub name: String,
    /// Extras, versions and markers.
    pub rest: String,
}

impl Requirement {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let in_name = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let (name, rest) = text.split_at(text.find(|c| !in_name(c)).unwrap_or(text.len()));
        let (versions, marker) = rest.split_once(';').unwrap_or((rest, ""));
        let versions: String = versions.split_whitespace().collect();
        // Installers take anything that ends like an archive for a file.
        let is_archive = |word: &str| {
            let word = word.to_ascii_lowercase();
            [
                ".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".tbz", ".xz", ".txz", ".lz", ".tlz", ".lzma",
                ".zst",
            ]
            .iter()
            .any(|end| word.ends_with(end))
        };
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.ends_with(|c: char| c.is_ascii_alphanumeric())
            && (versions.is_empty() || versions.starts_with(['[', '(', '<', '>', '=', '!', '~']))
            && versions.chars().all(|c| in_name(c) || "[](),<>=!~*+".contains(c))
            && marker.chars().all(|c| in_name(c) || " ()<>=!~'\"".contains(c))
            && !rest.contains("--")
            && !is_archive(name)
            && !is_archive(&versions)
            && text.len() <= 256;
        let words: Vec<_> = name.split(['.', '_', '-']).filter(|word| !word.is_empty()).collect();
        let rest = if marker.is_empty() { versions } else { format!("{versions}; {}", marker.trim()) };
        is_plain.then(|| Self { name: words.join("-").to_ascii_lowercase(), rest })
    }

    /// If it names no versions, it is limited to those that run in WebAssembly.
    pub(super) fn for_engine(self, settings: &Settings) -> Self {
        if !self.rest.is_empty() || settings.native == Some(true) {
            return self;
        }
        Self { rest: known::wasm_versions(&self.name).into(), ..self }
    }
}

impl std::fmt::Display for Requirement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.name, self.rest)
    }
}

#[derive(Default)]
pub(in crate::run) struct Declared {
    /// By the scripts themselves, so all of these are meant.
    pub(super) inline: BTreeSet<Requirement>,
    /// For the whole skill, so any one script may need few of them.
    pub(super) shared: BTreeSet<Requirement>,
    /// On install lines, by name. A skill's text also names packages that none of its scripts uses.
    pub(super) mentioned: BTreeMap<String, Requirement>,
    /// Why some declaration was not accepted.
    pub(super) refusal: Option<String>,
    /// The lines that were not, spelled as normalised names are.
    pub(super) refused: Vec<String>,
    /// From `package.json`, by name.
    pub(super) npm: BTreeMap<String, Dependency>,
    pub(super) mentioned_npm: BTreeMap<String, Spec>,
    pub(super) lock: Lock,
    /// Why a `package.json` or a lock file could not be read.
    pub(super) npm_fault: Option<String>,
    folders_read: HashSet<PathBuf>,
}

impl Declared {
    /// Reads the block in `source`; without one, and if `look_around`, the files from the script's
    /// folder up to the skill's.
    pub(in crate::run) fn read(
        &mut self,
        files: &Arc<Files>,
        skill: &Path,
        script: &Path,
        source: Option<&Vec<u8>>,
        look_around: bool,
    ) {
        if let Some(block) = source.and_then(|source| inline_block(&String::from_utf8_lossy(source))) {
            let requirements = self.toml_list(script, &block, &["dependencies"]);
            return self.inline.extend(requirements);
        }
        for folder in script.ancestors().skip(1).take_while(|folder| look_around && folder.starts_with(skill))
        {
            if !self.folders_read.insert(folder.into()) {
                continue;
            }
            let (list, project) = (folder.join("requirements.txt"), folder.join("pyproject.toml"));
            let text = |path| {
                files.read(path, MAX_FILE).ok().map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned())
            };
            if let Some(text) = text(&list) {
                let requirements = self.accept(&list, lines_of_requirements(&text));
                self.shared.extend(requirements);
            }
            if let Some(text) = text(&project) {
                let requirements = self.toml_list(&project, &text, &["project", "dependencies"]);
                self.shared.extend(requirements);
            }
        }
    }

    /// Offers what a script's own block names to code that has no block.
    pub(in crate::run) fn lend(&mut self, files: &Arc<Files>, script: &Path) {
        let source = files.read(script, MAX_FILE).unwrap_or_default();
        if let Some(block) = inline_block(&String::from_utf8_lossy(&source)) {
            // A fault in it is that script's, and should not stop other code.
            self.shared.extend(Self::default().toml_list(script, &block, &["dependencies"]));
        }
    }

    /// Notes the packages on the file's install lines. The first line to give versions counts.
    pub(in crate::run) fn read_mentions(&mut self, files: &Arc<Files>, file: &Path) {
        let (bytes, is_markdown) =
            (files.read(file, MAX_FILE), file.extension().is_some_and(|end| end == "md"));
        for (registry, text) in
            mentions::in_text(&String::from_utf8_lossy(&bytes.unwrap_or_default()), is_markdown)
        {
            match registry {
                Registry::Python => {
                    let Some(new) = Requirement::parse(&text).filter(|new| new.name != "pip") else {
                        continue;
                    };
                    if self.mentioned.get(&new.name).is_none_or(|old| old.rest.is_empty()) {
                        self.mentioned.insert(new.name.clone(), new);
                    }
                }
                Registry::Npm => {
                    let Some(new) = Spec::parse(&text) else { continue };
                    if self.mentioned_npm.get(&new.name).is_none_or(|old| old.versions.is_empty()) {
                        self.mentioned_npm.insert(new.name.clone(), new);
                    }
                }
            }
        }
    }

    /// Reads the file if it is a `package.json` or a lock file.
    pub(in crate::run) fn read_manifest(&mut self, files: &Arc<Files>, file: &Path) {
        let (origin, bytes) =
            (file.display().to_string(), |limit| files.read(file, limit).unwrap_or_default());
        let read = match file.file_name().and_then(|name| name.to_str()) {
            Some("package.json") => manifest::dependencies(&origin, &bytes(MAX_FILE)).map(|listed| {
                for dependency in listed {
                    self.npm.entry(dependency.name.clone()).or_insert(dependency);
                }
            }),
            Some("package-lock.json" | "npm-shrinkwrap.json") => {
                manifest::read_lock(&origin, &bytes(MAX_LOCK_FILE), &mut self.lock)
            }
            _ => Ok(()),
        };
        self.npm_fault = read.err().or(self.npm_fault.take());
    }

    /// The dependencies in a `pyproject.toml`, or why one of them is not accepted.
    pub(super) fn of_project(file: &Path, text: &str) -> Result<Vec<Requirement>, String> {
        let mut declared = Self::default();
        let requirements = declared.toml_list(file, text, &["project", "dependencies"]);
        declared.refusal.map_or(Ok(requirements), Err)
    }

    /// Every Python package that is declared, the most binding first.
    pub(super) fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.inline.iter().chain(&self.shared).chain(self.mentioned.values())
    }

    fn toml_list(&mut self, file: &Path, text: &str, keys: &[&str]) -> Vec<Requirement> {
        match toml::from_str::<toml::Value>(text) {
            Ok(table) => {
                let list =
                    keys.iter().try_fold(&table, |table, key| table.get(key)).and_then(toml::Value::as_array);
                self.accept(
                    file,
                    list.into_iter()
                        .flatten()
                        .map(|item| item.as_str().unwrap_or("a value that is not text")),
                )
            }
            Err(error) => {
                self.refusal.get_or_insert(format!(
                    "{} has invalid TOML: {}",
                    file.display(),
                    error.message()
                ));
                Vec::new()
            }
        }
    }

    fn accept<'a>(&mut self, file: &Path, texts: impl Iterator<Item = &'a str>) -> Vec<Requirement> {
        let mut accepted = Vec::new();
        for text in texts {
            match Requirement::parse(text) {
                Some(requirement) => accepted.push(requirement),
                None => {
                    self.refusal.get_or_insert_with(|| refusal(&file.display().to_string(), text));
                    self.refused.push(text.to_lowercase().replace(['_', '.'], "-"));
                }
            }
        }
        accepted
    }
}

pub(super) fn lines_of_requirements(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(|line| line.split(" #").next().unwrap_or_default().trim());
    lines.filter(|line| !line.is_empty() && !line.starts_with('#'))
}

pub(super) fn refusal(origin: &str, text: &str) -> String {
    format!(
        "{origin} asks for {text:?}, but only a package's name, extras, versions and markers are \
         accepted: no URL, path or installer option"
    )
}

/// The TOML of a `# /// script` block.
fn inline_block(source: &str) -> Option<String> {
    let mut lines = source.trim_start_matches('\u{feff}').lines().map(str::trim_end);
    lines.find(|&line| line == "# /// script")?;
    let comments: Vec<_> = lines.map_while(|line| line.strip_prefix('#')).collect();
    Some(comments[..comments.iter().position(|&line| line == " ///")?].join("\n"))
}

#[cfg(test)]
mod tests {
    use super::Requirement;

    #[test]
    fn plain_requirements_are_normalised() {
        for (text, expected) in [
            ("PyYAML", "pyyaml"),
            (" ruamel.yaml >= 0.17 , <1 ", "ruamel-yaml>=0.17,<1"),
            ("httpx[socks]==0.28.*", "httpx[socks]==0.28.*"),
            ("tomli ; python_version < '3.11'", "tomli; python_version < '3.11'"),
        ] {
            assert_eq!(Requirement::parse(text).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn urls_paths_and_options_are_refused() {
        let refused = "-r other.txt|--index-url http://x|-e .|.|./x|/x|../x|x @ https://x/x.whl|x@file:x|git+https://x|\
                       x-1-py3-none-any.whl|x.tar.gz|x==1 --hash=sha256:0|x y|x;a\n--pre|${TOKEN}|x==${TOKEN}|";
        for text in refused.split('|') {
            assert_eq!(Requirement::parse(text), None, "{text}");
        }
    }
}
