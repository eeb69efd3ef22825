//! What the files of a tree are: skills, scripts, or clutter.

use alloc::{string::String, vec::Vec};

use crate::conventions::interpreter_for;
use crate::document::MAX_FILE_BYTES;
use crate::order::sorted;
use crate::steps::{BundledFile, Conventions};

pub(crate) const SKILL_FILE: &str = "SKILL.md";
/// Ends the name of a folder that stands for an archive.
pub(crate) const ARCHIVE_MARK: char = '!';
/// The deepest public skill lies 6 folders down.
const MAX_DEPTH: usize = 12;
const IGNORED: [&str; 11] = [
    ".git",
    ".hg",
    ".svn",
    "node_modules",
    ".venv",
    "venv",
    "site-packages",
    "__pycache__",
    ".tox",
    "__MACOSX",
    ".DS_Store",
];
const ENVIRONMENT_MARKERS: [&str; 2] = ["pyvenv.cfg", "conda-meta"];
/// Code in these folders is material for the skill's output.
const MATERIAL_FOLDERS: [&str; 2] = ["assets/", "templates/"];

pub(crate) fn conventions() -> Conventions {
    Conventions {
        skill_file: SKILL_FILE.into(),
        ignored: IGNORED.map(String::from).into(),
        environment_markers: ENVIRONMENT_MARKERS.map(String::from).into(),
        max_depth: MAX_DEPTH as u32,
        max_skill_file_bytes: MAX_FILE_BYTES as u32,
    }
}

/// A path's folder, with its final `/` if it has one, and its file name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

pub(crate) fn depth(path: &str) -> usize {
    path.bytes().filter(|&byte| byte == b'/').count()
}

/// The depths by which these SKILL.md files rank. An archive's shallowest come just after the
/// folders beside it, so that an unpacked copy wins.
pub(crate) fn depths(paths: &[&str]) -> Vec<u32> {
    let archived: Vec<(&str, &str)> = paths.iter().filter_map(|path| split_archive(path)).collect();
    let rank = |path: &&str| match split_archive(path) {
        Some((archive, inner)) => {
            let siblings = archived.iter().filter(|(other, _)| *other == archive);
            let shallowest = siblings.map(|(_, inner)| depth(inner)).min().unwrap_or_default();
            depth(archive) * 2 + 1 + depth(inner) - shallowest
        }
        None => depth(path) * 2,
    };
    paths.iter().map(|path| rank(path) as u32).collect()
}

fn split_archive(path: &str) -> Option<(&str, &str)> {
    let (slash, _) = path.match_indices('/').find(|(slash, _)| path[..*slash].ends_with(ARCHIVE_MARK))?;
    Some(path.split_at(slash + 1))
}

pub(crate) fn is_skill_file(name: &str) -> bool {
    name.eq_ignore_ascii_case(SKILL_FILE)
}

pub(crate) fn is_ignored(path: &str) -> bool {
    path.split('/').any(|part| IGNORED.contains(&part))
}

pub(crate) fn find_skill_files(paths: &[&str]) -> Vec<u32> {
    let mut environments = Vec::new();
    for path in paths {
        let mut start = 0;
        for part in path.split('/') {
            if ENVIRONMENT_MARKERS.contains(&part)
                && start > 0
                && environments.last() != Some(&&path[..start])
            {
                environments.push(&path[..start]);
            }
            start += part.len() + 1;
        }
    }
    let is_wanted = |&index: &usize| {
        let path = paths[index];
        is_skill_file(split(path).1)
            && depth(path) <= MAX_DEPTH
            && !is_ignored(path)
            && !environments.iter().any(|folder| path.starts_with(folder))
    };
    let found: Vec<usize> = (0..paths.len()).filter(is_wanted).collect();
    // `SKILL.md` sorts before its other spellings, so it is the one that a folder keeps.
    let mut order = sorted(found.len(), &|a, b| split(paths[found[a]]).cmp(&split(paths[found[b]])));
    order.dedup_by_key(|index| split(paths[found[*index]]).0);
    order.into_iter().map(|index| found[index] as u32).collect()
}

pub(crate) fn is_script(file: &BundledFile) -> bool {
    let name = split(&file.path).1;
    let runs = match name.rsplit_once('.') {
        Some((_, extension)) => interpreter_for(extension).is_some(),
        None => file.shebang,
    };
    runs && name != "__init__.py"
        && !name.ends_with(".d.ts")
        && !MATERIAL_FOLDERS.iter().any(|folder| file.path.starts_with(folder))
}

pub(crate) fn find_scripts(files: Vec<BundledFile>) -> Vec<String> {
    files.into_iter().filter(is_script).map(|file| file.path).collect()
}
