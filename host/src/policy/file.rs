//! Reads and replaces a policy file.

#![expect(clippy::disallowed_methods, reason = "the operator names this file")]

use super::values::with_home;
use super::{Policy, Settings, real_path};
use crate::error::{Error, IoContext, Result};
use std::path::{Path, PathBuf};
use std::{fs, mem};

pub(super) fn text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).doing("read the policy file", path)?;
    String::from_utf8(bytes)
        .map_err(|_| Error::policy(format!("{}: it is not UTF-8; save it as UTF-8", path.display())))
}

/// `text` is that of the file at `path`.
pub(super) fn parse(text: &str, path: &Path) -> Result<Policy> {
    let invalid = |problem: String| Error::policy(format!("{}: {problem}", path.display()));
    let mut all: Settings = toml::from_str(text).map_err(|e| invalid(e.to_string().trim_end().into()))?;

    let given = std::path::absolute(path).doing("find", path)?;
    let folder = given.parent().unwrap_or(&given);
    anchor_paths(&mut all, folder);
    all.sources = vec![real_path(path), given.clone()];

    let mut skills = Vec::new();
    for (key, mut settings) in mem::take(&mut all.skill) {
        if !settings.skill.is_empty() {
            return Err(invalid(format!("[skill.{key:?}] cannot hold another `skill` section")));
        }
        let location = anchored(&key, folder).canonicalize().map_err(|cause| {
            invalid(format!(
                "[skill.{key:?}] must be the path of a skill's folder or archive, not its name, so \
                 that no other skill can take its grants ({cause})"
            ))
        })?;
        let names = fs::read_dir(&location).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let is_archive =
            location.is_file() && location.extension().is_none_or(|end| !end.eq_ignore_ascii_case("md"));
        if !is_archive && !names.into_iter().any(|name| name.eq_ignore_ascii_case("SKILL.md")) {
            return Err(invalid(format!(
                "[skill.{key:?}] is not one skill; give the folder that holds its SKILL.md"
            )));
        }
        anchor_paths(&mut settings, folder);
        skills.push((location, settings));
    }
    Ok(Policy { all, skills, ..Policy::default() })
}

fn anchor_paths(settings: &mut Settings, folder: &Path) {
    for path in settings.paths_mut() {
        // An empty path stays so, and is refused when it is granted.
        if !path.as_os_str().is_empty() {
            *path = anchored(path, folder);
        }
    }
    for program in settings.allow_run.iter_mut().filter(|program| program.contains('/')) {
        *program = anchored(Path::new(program), folder).to_string_lossy().into_owned();
    }
}

pub(super) fn anchored(path: &Path, folder: &Path) -> PathBuf {
    folder.join(with_home(path))
}

/// Writes a file of settings in one step, and through a link, as dotfile managers make.
#[cfg(feature = "mcp")]
pub(crate) fn replace(path: &Path, text: &str) -> Result<()> {
    use std::io::Write;

    let target = real_path(path);
    let folder = target.parent().unwrap_or(&target);
    let write = || {
        fs::create_dir_all(folder)?;
        let mut staged = tempfile::NamedTempFile::new_in(folder)?;
        staged.write_all(text.as_bytes())?;
        if let Ok(old) = fs::metadata(&target) {
            staged.as_file().set_permissions(old.permissions())?;
        }
        staged.as_file().sync_all()?;
        staged.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    write().doing("write", path)
}
