//! Where skills' homes are kept. This layout is a stored format, described in docs/running.md.

#![expect(clippy::disallowed_methods, reason = "these folders are skillcell's own")]

use super::Runtime;
use crate::cache::{create_private, disk_usage};
use crate::error::{IoContext, Result};
use crate::sandbox::LateFolder;
use crate::text::hex;
use sha2::{Digest, Sha256};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// What a script sees as the dot-names in `~`.
const FILES: &str = "home";
/// A file that holds the skill's path.
const LABEL: &str = "skill";
/// In place of a key, for commands that name no skill.
const NO_SKILL: &str = "commands";

/// What one skill has saved under `~`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Home {
    /// The skill's real path, which for one in an archive is followed by its name. `None` for the
    /// home of commands that name no skill.
    pub skill: Option<PathBuf>,
    /// The folder that holds the files. It is made by the first write.
    pub folder: PathBuf,
}

impl Home {
    pub(crate) fn of(homes: &Path, skill: Option<&Path>) -> Self {
        let key = |skill: &Path| hex(&Sha256::digest(skill.as_os_str().as_bytes())[..16]);
        Self {
            folder: homes.join(skill.map_or(NO_SKILL.into(), key)).join(FILES),
            skill: skill.map(Into::into),
        }
    }

    /// The bytes that it takes on disk.
    pub fn size(&self) -> u64 {
        disk_usage(&self.folder)
    }

    /// Deletes it.
    pub fn clear(&self) -> Result<()> {
        let entry = self.folder.parent().unwrap_or(&self.folder);
        match fs::remove_dir_all(entry) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.doing("delete", entry),
        }
    }
}

impl LateFolder for Home {
    fn path(&self) -> &Path {
        &self.folder
    }

    fn make(&self) -> io::Result<()> {
        let label = self.folder.with_file_name(LABEL);
        if let (Some(skill), Some(entry), false) = (&self.skill, self.folder.parent(), self.folder.is_dir()) {
            create_private(entry)?;
            fs::write(label, skill.as_os_str().as_bytes())?;
        }
        create_private(&self.folder)
    }
}

impl Runtime {
    /// The homes that have been written to, in order of skill. Blocks.
    pub fn homes(&self) -> Vec<Home> {
        let entries = fs::read_dir(self.homes_dir()).into_iter().flatten().flatten();
        let home = |entry: fs::DirEntry| {
            let skill = fs::read(entry.path().join(LABEL)).ok().map(|path| OsStr::from_bytes(&path).into());
            Home { skill, folder: entry.path().join(FILES) }
        };
        let mut homes: Vec<_> = entries.map(home).filter(|home| home.folder.is_dir()).collect();
        homes.sort_by(|a, b| a.skill.cmp(&b.skill));
        homes
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_key_is_the_start_of_the_sha256_of_the_path() {
        let home = super::Home::of("/state".as_ref(), Some("/skills/pdf".as_ref()));
        assert_eq!(home.folder.to_str(), Some("/state/c351f5bc39bf8ac396ebbb4e022bc1e4/home"));
    }
}
