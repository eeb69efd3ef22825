//! Trees of files as plain data, and what overlayfs shows of one laid over another.

use rustix::fs::{AtFlags, CWD, FileType, Mode, Timespec, Timestamps, XattrFlags};
use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// By relative path, so a folder comes before what it holds.
pub(super) type Tree = BTreeMap<PathBuf, Entry>;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Entry {
    File {
        text: String,
        mode: u32,
    },
    Link(PathBuf),
    /// Among changes, it is merged with the folder that lies under it.
    Folder,
    /// A folder that hides all that lies under it.
    OpaqueFolder,
    /// The record of a deletion.
    Whiteout,
}

/// What a program sees when `upper` lies over `lower`.
pub(super) fn view(lower: &Tree, upper: &Tree) -> Tree {
    let mut view = lower.clone();
    for (path, entry) in upper {
        if (entry, view.get(path)) != (&Entry::Folder, Some(&Entry::Folder)) {
            view.retain(|old, _| !old.starts_with(path));
        }
        match entry {
            Entry::Whiteout => None,
            Entry::OpaqueFolder => view.insert(path.clone(), Entry::Folder),
            _ => view.insert(path.clone(), entry.clone()),
        };
    }
    view
}

/// Files and links get the same old date, so that none seems to have changed during the run.
pub(super) fn write(root: &Path, tree: &Tree) {
    fs::create_dir_all(root).unwrap();
    for (path, entry) in tree {
        let path = root.join(path);
        match entry {
            Entry::File { text, mode } => {
                let mut file = File::create_new(&path).unwrap();
                file.write_all(text.as_bytes()).unwrap();
                file.set_permissions(Permissions::from_mode(*mode)).unwrap();
            }
            Entry::Link(target) => std::os::unix::fs::symlink(target, &path).unwrap(),
            Entry::Folder => fs::create_dir(&path).unwrap(),
            Entry::OpaqueFolder => {
                fs::create_dir(&path).unwrap();
                rustix::fs::setxattr(&path, "user.overlay.opaque", b"y", XattrFlags::empty()).unwrap();
            }
            Entry::Whiteout => {
                rustix::fs::mknodat(CWD, &path, FileType::CharacterDevice, Mode::empty(), 0).unwrap()
            }
        }
        let long_ago =
            Timestamps { last_access: Timespec::default(), last_modification: Timespec::default() };
        rustix::fs::utimensat(CWD, path, &long_ago, AtFlags::SYMLINK_NOFOLLOW).unwrap();
    }
}

pub(super) fn read(root: &Path) -> Tree {
    let (mut tree, mut folders) = (Tree::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let entry = if metadata.is_dir() {
                folders.push(path.clone());
                Entry::Folder
            } else if metadata.is_symlink() {
                Entry::Link(path.read_link().unwrap())
            } else {
                Entry::File {
                    text: fs::read_to_string(&path).unwrap(),
                    mode: metadata.permissions().mode() & 0o7777,
                }
            };
            tree.insert(path.strip_prefix(root).unwrap().into(), entry);
        }
    }
    tree
}
