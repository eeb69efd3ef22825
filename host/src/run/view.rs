//! Reads and writes files for a client, through the same guards as a script's.

use super::grants::{self, HOME, Site};
use super::{SkillPlace, Workspace, edit};
use crate::error::{Error, IoContext, Problem, Remedy, Result};
use crate::policy::{Policy, Settings};
use crate::sandbox::{Access, Budget, Files, Kind, Mounts};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

const MAX_READ: usize = 32 << 20;

/// Two edits of one file at the same time would each undo the other.
static EDITING: Mutex<()> = Mutex::new(());

/// Its methods take absolute paths, paths under `~`, and paths relative to the workspace. They block.
pub(crate) struct View {
    files: Arc<Files>,
    cwd: PathBuf,
}

impl View {
    /// The workspace and nothing else.
    pub(super) fn of_workspace(workspace: &Workspace) -> Result<Self> {
        let mut mounts = Mounts::default();
        grants::mount_workspace(&mut mounts, workspace)?;
        grants::cover_private_folders(&mut mounts, &workspace.runtime);
        let files =
            Files::new(mounts, grants::protected(workspace), budget(&Settings::default()), Arc::default(), 1);
        Ok(Self { files, cwd: workspace.path().into() })
    }

    /// What a command for this skill would see.
    pub(crate) fn of_command(
        workspace: &Workspace,
        policy: &Policy,
        skill: Option<SkillPlace>,
    ) -> Result<Self> {
        let (common, own) = policy.settings_by_holder(skill.as_ref().map(|skill| &*skill.origin));
        let budget = budget(&common);
        let files = Site { workspace: workspace.clone(), skill, common, own }.common_files(budget)?;
        Ok(Self { files, cwd: workspace.path().into() })
    }

    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        path.strip_prefix("~").map_or_else(|_| self.cwd.join(path), |rest| HOME.join(rest))
    }

    /// Where the private temporary folder is seen.
    pub(crate) fn tmp(&self) -> &Path {
        self.files
            .mounts
            .iter()
            .find(|mount| mount.access == Access::Scratch)
            .map_or(&self.cwd, |mount| &mount.at)
    }

    /// What is there, if anything is. Nothing is recorded.
    pub(crate) fn kind(&self, path: &Path) -> Option<Kind> {
        Some(self.files.peek(&self.files.resolve(&self.locate(path))?)?.kind)
    }

    /// Whether the path leads to a skill's own home.
    pub(crate) fn is_in_home(&self, path: &Path) -> bool {
        self.files.is_in_home(&self.locate(path))
    }

    /// The bytes of a regular file of at most 32 MiB.
    pub(crate) fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let path = self.locate(path);
        let bytes = self.explained("read", &path, self.files.read(&path, MAX_READ + 1))?;
        if bytes.len() > MAX_READ {
            let cause = format!("it is over the limit of {} MiB; have a script read it", MAX_READ >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause)).doing("read", &path);
        }
        Ok(bytes)
    }

    /// The names in a folder, in order. A folder's ends in a slash.
    pub(crate) fn list(&self, path: &Path) -> Result<Vec<String>> {
        let path = self.locate(path);
        let entries = self.explained("list", &path, self.files.list(&path))?.into_iter();
        Ok(entries.map(|(name, kind)| if kind == Kind::Folder { name + "/" } else { name }).collect())
    }

    /// Creates or replaces a file in one step, and makes the folders that lead to it.
    pub(crate) fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let path = self.locate(path);
        // Above a workspace in `/tmp` lies the private one, where the file would be lost.
        if path.components().any(|part| part == Component::ParentDir)
            && !self.files.mounts.shows_host_at(&without_parent_steps(&path))
        {
            let grant = Remedy::AllowWrite(without_parent_steps(&path).to_string_lossy().into());
            return Err(Error::Policy(Problem::new(
                format!("{} leaves the workspace", path.display()),
                grant,
            )));
        }
        self.files.create_parents(&path);
        self.explained("write", &path, self.files.replace(&path, bytes))
    }

    /// Replaces the one occurrence of `old`, and gives the line where it began.
    pub(crate) fn edit(&self, path: &Path, old: &str, new: &str) -> Result<usize> {
        let _one_at_a_time = EDITING.lock().unwrap_or_else(PoisonError::into_inner);
        let edited = edit::replace_once(self.read(path)?, old, new);
        let (text, line) = edited
            .map_err(|reason| io::Error::new(io::ErrorKind::InvalidInput, reason))
            .doing("edit", path)?;
        self.write(path, text.as_bytes()).map(|()| line)
    }

    /// A refusal is reported as that, and not as the error that a script would get.
    fn explained<T>(&self, verb: &str, path: &Path, result: Result<T, impl Into<io::Error>>) -> Result<T> {
        let denial = self.files.denials().take().pop();
        match (result.map_err(Into::into), denial) {
            (Err(_), Some(denial)) => {
                let reason = denial.reason.as_deref().unwrap_or("it is protected, or not granted");
                Err(Error::Policy(Problem {
                    reason: format!("cannot {verb} {}: {reason}", path.display()),
                    remedy: denial.remedy,
                }))
            }
            (result, _) => result.doing(verb, path),
        }
    }
}

fn budget(settings: &Settings) -> Arc<Budget> {
    let mut limits = settings.limits();
    limits.timeout = Duration::MAX;
    Arc::new(Budget::new(limits))
}

/// Going by the spelling alone, since a look at the host would show what is there.
fn without_parent_steps(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
        plain
    })
}
