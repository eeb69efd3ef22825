//! No path may lead out of the grants, and one that stays inside must lead where the kernel says.
//!
//! An input describes a tree of folders, files and links, some grants in it, and paths to look up.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the kernel is the reference")]

#[allow(clippy::duplicate_mod, reason = "each harness is compiled inside the module that it tests")]
#[path = "choices.rs"]
mod choices;

use crate::sandbox::files::{Access, Files, Mounts, Stat};
use choices::Choices;
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

const NAMES: [&str; 4] = ["a", "b", "ab", ".h"];

#[cfg_attr(fuzzing, unsafe(export_name = "skillcell_fuzz_walk"))]
fn check(input: &[u8]) {
    let choices = &mut Choices(input);
    let temporary = tempfile::tempdir().unwrap();
    let tree = Tree::plant(temporary.path().canonicalize().unwrap(), choices);
    let (mounts, grants) = Grants::choose(&tree, choices);
    let files = Files::for_the_host(mounts);
    let hidden = tree.root.ancestors().chain(tree.entries.iter().map(PathBuf::as_path));
    let hidden: BTreeSet<_> = hidden
        .filter(|path| !grants.show(path))
        .map(|path| identity(path.symlink_metadata().unwrap()))
        .collect();

    for _ in 0..=choices.below(16) {
        // A final slash is dropped, since it is for the walker's callers to act on.
        let path = choices.one_of(&tree.entries).join(any_path(choices)).components().as_path().to_owned();
        let follow = choices.yes();
        let ours = files.stat(&path, follow).map(|(name, stat)| (name, stat.identity));
        let ours = ours.map_err(|failure| io::Error::from(failure).raw_os_error());
        let case = || format!("{path:?}, follow: {follow}\n{grants:#?}\n{:#?}", tree.links());
        if let Ok((_, found)) = &ours {
            assert!(!hidden.contains(found), "it leaves the grants: {}", case());
        }
        if grants.private.is_none() && grants.hold_every_step(&path, follow) {
            assert_eq!(
                ours,
                ask_the_kernel(&path, follow).map_err(|error| error.raw_os_error()),
                "{}",
                case()
            );
        }
    }
}

/// The true name and the identity of what `path` leads to.
fn ask_the_kernel(path: &Path, follow: bool) -> io::Result<(PathBuf, u64)> {
    let metadata = if follow { path.metadata()? } else { path.symlink_metadata()? };
    let name = match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if metadata.is_symlink() => parent.canonicalize()?.join(name),
        _ => path.canonicalize()?,
    };
    Ok((name, identity(metadata)))
}

fn identity(metadata: fs::Metadata) -> u64 {
    Stat::from(cap_std::fs::Metadata::from_just_metadata(metadata)).identity
}

/// A relative path. An empty step makes a doubled or a final slash.
fn any_path(choices: &mut Choices) -> PathBuf {
    let steps = [NAMES.as_slice(), &["..", "..", ".", ""]].concat();
    let steps: Vec<_> = (0..=choices.below(6)).map(|_| choices.one_of(&steps)).collect();
    let path = steps.join("/");
    if path.is_empty() || path.starts_with('/') { format!(".{path}").into() } else { path.into() }
}

struct Tree {
    root: PathBuf,
    /// The true names of the root and of everything in it.
    entries: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

impl Tree {
    fn plant(root: PathBuf, choices: &mut Choices) -> Self {
        let mut tree = Self { entries: vec![root.clone()], folders: vec![root.clone()], root };
        for _ in 0..choices.below(24) {
            let path = choices.one_of(&tree.folders).join(choices.one_of(&NAMES));
            if tree.entries.contains(&path) {
                continue;
            }
            let link = |target: PathBuf| std::os::unix::fs::symlink(target, &path);
            match choices.below(7) {
                0..3 => fs::create_dir(&path).map(|()| tree.folders.push(path.clone())),
                3 => fs::write(&path, ""),
                4 => link(any_path(choices)),
                5 => link(choices.one_of(&tree.entries)),
                _ => link(choices.one_of(&tree.entries).join(any_path(choices))),
            }
            .unwrap();
            tree.entries.push(path);
        }
        tree
    }

    fn links(&self) -> Vec<String> {
        let describe =
            |path: &PathBuf| Some(format!("{} -> {}", path.display(), path.read_link().ok()?.display()));
        self.entries.iter().filter_map(describe).collect()
    }
}

/// What the mounts are meant to show, kept apart from the code that is being tested.
#[derive(Debug, Default)]
struct Grants {
    granted: Vec<PathBuf>,
    covered: Option<PathBuf>,
    /// A link by which the operator named a grant.
    alias: Option<PathBuf>,
    /// A folder that is shown in another's place, as a run's `/tmp` and a skill's home are.
    private: Option<PathBuf>,
}

impl Grants {
    fn choose(tree: &Tree, choices: &mut Choices) -> (Mounts, Self) {
        let (mut mounts, mut grants) = (Mounts::default(), Self::default());
        for _ in 0..=choices.below(3) {
            let named = choices.one_of(&tree.entries);
            let Some(real) = named.canonicalize().ok().filter(|real| real.starts_with(&tree.root)) else {
                continue;
            };
            mounts.grant(&real, choices.one_of(&[Access::Read, Access::Write])).unwrap();
            if named != real && grants.alias.is_none() && !grants.show(&named) {
                mounts.alias(named.clone(), real.clone());
                grants.alias = Some(named);
            }
            grants.granted.push(real);
        }
        let folder = choices.one_of(&tree.folders);
        match choices.below(4) {
            1 if !grants.granted.contains(&folder) => {
                mounts.cover(&folder);
                grants.covered = Some(folder);
            }
            2 => {
                let (at, access) =
                    (choices.one_of(&tree.folders), choices.one_of(&[Access::Scratch, Access::Home]));
                mounts.grant_at(&folder, &at, access).unwrap();
                grants.private = Some(folder);
            }
            _ => {}
        }
        (mounts, grants)
    }

    /// Whether a script may see the entry that has this true name.
    fn show(&self, path: &Path) -> bool {
        let is_covered_below = |grant: &Path| {
            self.covered.as_ref().is_some_and(|cover| path.starts_with(cover) && cover.starts_with(grant))
        };
        let mut grants = self.granted.iter().chain(&self.private);
        grants.any(|grant| path.starts_with(grant) && !is_covered_below(grant))
    }

    /// Whether the kernel, in following `path`, ends in a grant and meets only grants and the folders above them.
    fn hold_every_step(&self, path: &Path, follow: bool) -> bool {
        let (mut here, mut ahead, mut links) = (PathBuf::new(), path.to_owned(), 0);
        loop {
            let mut steps = ahead.components();
            match steps.next() {
                None => return self.show(&here),
                Some(Component::CurDir) => {}
                Some(Component::ParentDir) => drop(here.pop()),
                Some(step) => here.push(step),
            }
            ahead = steps.as_path().to_owned();
            let is_above_a_grant = self.granted.iter().any(|grant| grant.starts_with(&here));
            if !self.show(&here) && !is_above_a_grant {
                return false;
            }
            let is_last = ahead.as_os_str().is_empty();
            match here.read_link() {
                // An alias is always followed, since a script is never shown it as a link.
                Ok(_) if is_last && !follow => return self.alias.as_ref() != Some(&here),
                Ok(_) if links == super::MAX_LINKS => return true,
                Ok(target) => (links, ahead, _) = (links + 1, target.join(ahead), here.pop()),
                // The kernel stops here, with an error unless this is the last name.
                Err(_) if !here.is_dir() => return true,
                Err(_) => {}
            }
        }
    }
}

#[test]
fn seeded_inputs_pass() {
    choices::check_seeded(3000, check);
}

#[cfg(test)]
mod regressions {
    use super::*;
    use std::os::unix::fs::symlink;

    /// Looks up `path` in a granted folder that holds `file`, `folder` and these links.
    fn assert_as_the_kernel(links: &[(String, String)], path: &str, is_found: bool) {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        fs::write(root.join("file"), "").unwrap();
        fs::create_dir(root.join("folder")).unwrap();
        links.iter().for_each(|(name, target)| symlink(target, root.join(name)).unwrap());
        let mut mounts = Mounts::default();
        mounts.grant(&root, Access::Read).unwrap();
        let (files, path) = (Files::for_the_host(mounts), root.join(path));
        assert_eq!(files.resolve(&path), path.canonicalize().ok());
        assert_eq!(files.resolve(&path).is_some(), is_found);
    }

    #[test]
    fn a_link_that_ends_in_a_slash_leads_only_to_a_folder() {
        for (target, is_found) in [("file/", false), ("file/.", false), ("file", true), ("folder/", true)] {
            assert_as_the_kernel(&[("link".into(), target.into())], "link", is_found);
        }
    }

    #[test]
    fn forty_links_are_followed_however_they_go_up() {
        let link = |number: usize| (number.to_string(), format!("folder/../{}", number - 1));
        let chain: Vec<_> = (2..=41).map(link).chain([("1".into(), "file".into())]).collect();
        assert_as_the_kernel(&chain, "40", true);
        assert_as_the_kernel(&chain, "41", false);
    }
}
