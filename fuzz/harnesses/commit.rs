//! After a commit the user's folder must be what the jailed program saw. Failing that, the commit
//! must say so, and must not have replaced or removed anything.
//!
//! An input describes the user's folder and a program's changes, which are written as overlayfs
//! records them. That needs no jail, but it does need Linux 5.8, or 6.6 if temporary files lie on a tmpfs.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "it plays the user and the kernel")]

#[allow(clippy::duplicate_mod, reason = "each harness is compiled inside the module that it tests")]
#[path = "choices.rs"]
mod choices;
#[path = "overlay.rs"]
mod overlay;

use super::{Dropped, ENTRY_COST, JailLayout, commit};
use crate::policy::{Limits, Settings};
use crate::sandbox::{Access, Budget, Files, Mounts, Protected};
use cap_std::fs::Dir;
use choices::Choices;
use overlay::{Entry, Tree};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

/// The last is a protected name, so a change to it is refused.
const NAMES: [&str; 10] = ["a", "b", "c", "a", "b", "c", "a", "b", "ab", "AGENTS.md"];
const LINK_TARGETS: [&str; 8] = ["a", "b", "a/b", ".", "..", "../a", "../outside", "../outside/a"];
const PLENTY: u64 = 1 << 30;

#[cfg_attr(fuzzing, unsafe(export_name = "skillcell_fuzz_commit"))]
fn check(input: &[u8]) {
    let choices = &mut Choices(input);
    let disk = if choices.below(4) == 1 {
        choices.below(8) as u64 * ENTRY_COST + choices.below(16) as u64
    } else {
        PLENTY
    };
    let had = any_tree(choices, |choices, _| match choices.below(6) {
        0..3 => Entry::Folder,
        3 => Entry::Link(choices.one_of(&LINK_TARGETS).into()),
        _ => any_file(choices),
    });
    let changes = any_tree(choices, |choices, path| match (choices.below(16), had.get(path)) {
        (0..5, _) => Entry::Folder,
        (5..7, _) => Entry::OpaqueFolder,
        (7..10, Some(_)) => Entry::Whiteout,
        // Opening a file for writing copies it up as it is.
        (10, Some(file @ Entry::File { .. })) => file.clone(),
        (11, _) if choices.yes() => Entry::Link(choices.one_of(&LINK_TARGETS).into()),
        _ => any_file(choices),
    });
    let edited_meanwhile = (choices.below(8) == 1).then(|| had.keys().nth(choices.below(8))).flatten();
    commit_and_check(&had, changes, disk, edited_meanwhile);
}

fn any_tree(choices: &mut Choices, any_entry: impl Fn(&mut Choices, &Path) -> Entry) -> Tree {
    let (mut tree, mut folders) = (Tree::new(), vec![PathBuf::new()]);
    for _ in 0..choices.below(14) {
        let path = choices.one_of(&folders).join(choices.one_of(&NAMES));
        tree.entry(path).or_insert_with_key(|path| {
            let entry = any_entry(choices, path);
            folders.extend(matches!(entry, Entry::Folder | Entry::OpaqueFolder).then(|| path.clone()));
            entry
        });
    }
    tree
}

fn any_file(choices: &mut Choices) -> Entry {
    let text = choices.one_of(&["", "one", "two", "longer"]).into();
    Entry::File { text, mode: choices.one_of(&[0o644, 0o755, 0o600, 0o444]) }
}

/// Returns whether every change was kept.
fn commit_and_check(had: &Tree, mut changes: Tree, disk: u64, edited_meanwhile: Option<&PathBuf>) -> bool {
    let temporary = tempfile::tempdir().unwrap();
    let root = temporary.path().canonicalize().unwrap();
    let (granted, outside, tmpfs) = (root.join("granted"), root.join("outside"), root.join("tmpfs"));
    let not_granted = Tree::from([("a".into(), Entry::File { text: "private".into(), mode: 0o644 })]);
    overlay::write(&outside, &not_granted);
    overlay::write(&granted, had);
    let started = SystemTime::now() - Duration::from_secs(1);
    let edited = edited_meanwhile.filter(|path| matches!(had[*path], Entry::File { .. }));
    if let Some(path) = edited {
        std::fs::File::open(granted.join(path)).unwrap().set_modified(started).unwrap();
    }

    let mut mounts = Mounts::default();
    mounts.grant(&granted, Access::Write).unwrap();
    let budget =
        Arc::new(Budget::new(Limits { disk, timeout: Duration::MAX, ..Settings::default().limits() }));
    let files = Files::new(mounts, Protected::default(), budget, Arc::default(), 8);
    let layout = JailLayout::new(&files, &[], None, "/");
    // A program can neither change what is mounted read-only, nor remove the folders that hold it.
    for read_only in layout.items.keys().filter_map(|at| at.strip_prefix(&granted).ok()) {
        changes.retain(|path, _| path.iter().next() != read_only.iter().next());
    }
    let (_, layer) = layout.layers().find(|(at, _)| *at == granted).unwrap();
    overlay::write(&tmpfs.join(layer.folder("upper")), &changes);
    let tmpfs = Dir::open_ambient_dir(tmpfs, cap_std::ambient_authority()).unwrap();

    let Dropped { complaints, limit } = commit(&files, &layout, &tmpfs, started);

    let (has, seen) = (overlay::read(&granted), overlay::view(had, &changes));
    let case =
        || format!("had {had:?}\nchanges {changes:?}\nhas {has:?}\ndisk {disk}, {complaints:?}, {limit:?}");
    assert_eq!(overlay::read(&outside), not_granted, "{}", case());
    assert!(edited.is_none_or(|path| has.get(path) == had.get(path)), "an edit was lost\n{}", case());
    let is_whole = complaints.is_empty() && limit.is_none();
    if is_whole {
        assert_eq!(has, seen, "{}", case());
    } else {
        assert!(
            had.iter().all(|(path, entry)| has.get(path) == Some(entry)),
            "something was lost\n{}",
            case()
        );
        let was_asked_for = |(path, entry)| had.contains_key(path) || seen.get(path) == Some(entry);
        assert!(has.iter().all(was_asked_for), "something was left behind\n{}", case());
    }
    is_whole
}

#[test]
fn seeded_inputs_pass() {
    choices::check_seeded(3000, check);
}

#[cfg(test)]
mod regressions {
    use super::*;

    fn tree<const N: usize>(entries: [(&str, Entry); N]) -> Tree {
        entries.into_iter().map(|(path, entry)| (path.into(), entry)).collect()
    }

    fn file(text: &str) -> Entry {
        Entry::File { text: text.into(), mode: 0o644 }
    }

    /// `rm -r a; mkdir -p a/b`
    #[test]
    fn a_folder_that_is_made_again_is_empty_at_every_depth() {
        let had = tree([("a", Entry::Folder), ("a/b", Entry::Folder), ("a/b/old", file("old"))]);
        let changes = tree([("a", Entry::OpaqueFolder), ("a/b", Entry::Folder)]);
        assert!(commit_and_check(&had, changes, PLENTY, None));
    }

    /// `rm link; mkdir link`, and files in that.
    #[test]
    fn a_folder_in_place_of_a_link_leaves_what_the_link_led_to() {
        let had = tree([
            ("a", Entry::Folder),
            ("a/b", Entry::Folder),
            ("a/b/f", file("kept")),
            ("a/g", file("same")),
            ("link", Entry::Link("a".into())),
        ]);
        let changes =
            tree([("link", Entry::OpaqueFolder), ("link/b", file("new")), ("link/g", file("same"))]);
        assert!(commit_and_check(&had, changes.clone(), PLENTY, None));
        assert!(commit_and_check(&tree([("link", Entry::Link("../outside".into()))]), changes, PLENTY, None));
    }

    /// `rm a b; echo new | tee a c`
    #[test]
    fn nothing_is_removed_when_one_link_leads_to_something_protected() {
        let (protected, link) = (Entry::Link("a/notes".into()), Entry::Link("absent".into()));
        let had = tree([("AGENTS.md", protected), ("a", link), ("b", file("old")), ("c", file("old"))]);
        let changes = tree([("a", file("new")), ("b", Entry::Whiteout), ("c", file("new"))]);
        assert!(!commit_and_check(&had, changes, PLENTY, None));
    }

    /// `rm a; mkdir a`
    #[test]
    fn a_file_stays_when_there_is_no_room_for_the_folder_that_replaces_it() {
        let (had, changes) = (tree([("a", file("old"))]), tree([("a", Entry::OpaqueFolder)]));
        assert!(!commit_and_check(&had, changes.clone(), ENTRY_COST - 1, None));
        assert!(commit_and_check(&had, changes, ENTRY_COST, None));
    }
}
