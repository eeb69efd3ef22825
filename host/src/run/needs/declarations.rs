//! Reads what a skill declares anywhere in its files. Most scripts need little of that, and are spared the search.

use super::tree::GuardedTree;
use super::{Finder, Subject};
use crate::languages::python::known;
use crate::languages::{Language, Tree};
use crate::run::packages::Declared;
use std::path::{Path, PathBuf};

/// Of files that may hold install lines.
const MAX_TEXTS: usize = 400;
const TEXT_EXTENSIONS: [&str; 8] = ["md", "py", "sh", "bash", "js", "mjs", "cjs", "ts"];

impl Subject<'_> {
    /// Everything that a command may install.
    pub(in crate::run) fn all_declarations(&self) -> Declared {
        let mut declared = Declared::default();
        let Some(skill) = self.skill else { return declared };
        let files = self.skill_files(&skill.dir, &skill.dir);
        for file in &files {
            declared.read(&self.files, &skill.dir, file, None, true);
            declared.read_manifest(&self.files, file);
        }
        for file in texts(&files) {
            declared.lend(&self.files, file);
            declared.read_mentions(&self.files, file);
        }
        declared
    }

    /// `SKILL.md` and what lies on the way to `script` come first, since the first declaration counts.
    fn skill_files(&self, skill: &Path, script: &Path) -> Vec<PathBuf> {
        let mut files = GuardedTree::new(&self.files, vec![skill.into()]).all_files().to_vec();
        files.sort_by_key(|file| {
            let on_the_way = script.ancestors().position(|folder| file.parent() == Some(folder));
            (!file.ends_with("SKILL.md"), on_the_way.unwrap_or(usize::MAX))
        });
        files
    }
}

impl Finder<'_> {
    pub(super) fn read_the_skills_text(&mut self, language: Language) {
        let (subject, needs) = (self.subject, &mut self.needs);
        let Some(skill) = subject.skill else { return };
        let is_unexplained = |module: &String| known::by_module(module).is_none();
        let has_node_packages = !(needs.node_packages.is_empty() && needs.lazy_node_packages.is_empty());
        if needs.has_computed_imports || has_node_packages || needs.python_imports().any(is_unexplained) {
            let files = subject.skill_files(&skill.dir, self.script);
            if language == Language::JavaScript {
                files.iter().for_each(|file| needs.declared.read_manifest(&subject.files, file));
            }
            texts(&files).for_each(|file| needs.declared.read_mentions(&subject.files, file));
        } else if needs.python_imports().next().is_some() {
            needs.declared.read_mentions(&subject.files, &skill.dir.join("SKILL.md"));
        }
    }
}

fn texts(files: &[PathBuf]) -> impl Iterator<Item = &PathBuf> {
    let is_text =
        |file: &&PathBuf| file.extension().is_some_and(|end| TEXT_EXTENSIONS.iter().any(|text| end == *text));
    files.iter().filter(is_text).take(MAX_TEXTS)
}
