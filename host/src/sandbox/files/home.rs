//! The size limit of a skill's home, which outlasts runs and so cannot rely on one run's disk limit.

use super::{Access, ENTRY_COST, Files, Result};
use crate::report::DenialKind;
use cap_std::fs::Dir;
use rustix::io::Errno;
use std::path::PathBuf;

const MAX_SIZE: u64 = 256 << 20;

impl Files {
    /// Makes room for `bytes` more in the home, or fails as a full disk does.
    pub(super) fn charge_home(&self, bytes: u64) -> Result<()> {
        let mut room = self.ledger.home_room.lock().unwrap();
        if *room < bytes {
            // At the first write, and again before refusing, since deleting has given nothing back.
            let home = self.mounts.iter().find(|mount| mount.access == Access::Home).ok_or(Errno::NOENT)?;
            let used = home.folder(false)?.map_or(Ok(0), |folder| size_of_tree(&folder))?;
            *room = MAX_SIZE.saturating_sub(used);
            if *room < bytes {
                let reason = format!(
                    "a skill can keep {} MiB in its home, and `skillcell state clear` empties it",
                    MAX_SIZE >> 20
                );
                self.ledger.denials.explain(DenialKind::Write, &home.at.to_string_lossy(), &reason, None);
                return Err(Errno::NOSPC.into());
            }
        }
        *room -= bytes;
        Ok(())
    }
}

/// Counted as the disk limit counts: by length, so that a sparse file cannot be filled in later.
fn size_of_tree(top: &Dir) -> std::io::Result<u64> {
    let (mut size, mut pending) = (0, vec![PathBuf::from(".")]);
    while let Some(folder) = pending.pop() {
        for entry in top.read_dir(&folder)? {
            let entry = entry?;
            // Another run may be removing it.
            let Ok(metadata) = entry.metadata() else { continue };
            size += ENTRY_COST + if metadata.is_dir() { 0 } else { metadata.len() };
            pending.extend(metadata.is_dir().then(|| folder.join(entry.file_name())));
        }
    }
    Ok(size)
}
