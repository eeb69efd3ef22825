//! Works out which modules can be imported ahead of a script, in the order that it would import them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// One thing that a file does as it is loaded.
pub(super) enum Step {
    /// Imports a module of the language's own library.
    Standard(String),
    /// Imports a module of a package.
    Package(String),
    /// Loads another of the skill's files.
    File(PathBuf),
    /// Does something that a package might notice as it loads, so no later one may be loaded early.
    Effect,
}

/// `steps` lacks a file that does not exist.
pub(super) fn preload(script: &Path, mut steps: HashMap<PathBuf, Vec<Step>>) -> Vec<String> {
    let (mut modules, mut has_had_effect) = (Vec::new(), false);
    let mut pending = vec![Step::File(script.into())];
    while let Some(step) = pending.pop() {
        match step {
            Step::Package(_) if has_had_effect => {}
            Step::Standard(name) | Step::Package(name) if !modules.contains(&name) => modules.push(name),
            Step::Standard(_) | Step::Package(_) => {}
            // Removing them makes a second import of the file do nothing.
            Step::File(path) => pending.extend(steps.remove(&path).into_iter().flatten().rev()),
            Step::Effect => has_had_effect = true,
        }
    }
    modules
}
