//! The files that a script can import, seen through the same guard as in a run.

use crate::languages::Tree;
use crate::sandbox::{Files, Kind};
use std::cell::OnceCell;
use std::path::{Path, PathBuf};

/// How many entries are searched for a file that could be anywhere.
const MAX_SEARCHED: usize = 2_000;

pub(super) struct GuardedTree<'a> {
    pub files: &'a Files,
    /// The folders that are searched for a file that could be anywhere.
    roots: Vec<PathBuf>,
    all_files: OnceCell<Vec<PathBuf>>,
}

impl<'a> GuardedTree<'a> {
    pub(super) fn new(files: &'a Files, roots: Vec<PathBuf>) -> Self {
        Self { files, roots, all_files: OnceCell::new() }
    }

    /// The true path of `path`, if it is of that kind.
    pub(super) fn find(&self, path: &Path, kind: Kind) -> Option<PathBuf> {
        self.files.stat(path, true).ok().filter(|(_, stat)| stat.kind == kind).map(|(path, _)| path)
    }
}

impl Tree for GuardedTree<'_> {
    fn is_file(&self, path: &Path) -> bool {
        self.find(path, Kind::File).is_some()
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.find(path, Kind::Folder).is_some()
    }

    fn all_files(&self) -> &[PathBuf] {
        self.all_files.get_or_init(|| {
            let (mut files, mut folders, mut next) = (Vec::new(), self.roots.clone(), 0);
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
