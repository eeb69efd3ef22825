//! What git lacks in the jail: the user's name, and leave to write to the repository.

use crate::error::Remedy;
use crate::report::DenialKind;
use crate::sandbox::jail::HostProgram;
use crate::sandbox::{Access, Files, Kind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

/// These write nothing to the repository, and fail for reasons of their own.
const READING: &str = "blame cat-file check-ignore describe diff diff-files diff-index diff-tree for-each-ref grep \
    help log ls-files ls-remote ls-tree merge-base name-rev rev-list rev-parse shortlog show show-ref status var \
    version clone init";

/// A file of git's settings with the user's name and address, and nothing else of theirs.
pub(super) fn identity(git: &HostProgram, cwd: &Path) -> String {
    let mut command = Command::new(&git.path);
    command.args(["config", "--global", "--includes", "--null", "--get-regexp", r"^user\.(name|email)$"]);
    // The folder decides among `includeIf` sections. None of its own settings is read.
    command.current_dir(if cwd.is_dir() { cwd } else { "/".as_ref() }).stdin(Stdio::null());
    let listed = command.output().map(|output| output.stdout).unwrap_or_default();
    let listed = String::from_utf8_lossy(&listed);
    let line = |(key, value): (&str, &str)| {
        let value = value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', " ");
        format!("{} = \"{value}\"\n", key.trim_start_matches("user."))
    };
    let lines = listed.split('\0').filter_map(|entry| entry.split_once('\n')).map(line);
    ["[user]\n".into()].into_iter().chain(lines).collect()
}

/// The kernel refuses a write to a read-only `.git` without our seeing it. So when git has failed at
/// something that writes there, this records the denial.
pub(super) fn note_failure(files: &Arc<Files>, argv: &[String], cwd: &Path) {
    let (mut words, mut folder) = (argv.iter().skip(1), cwd.to_owned());
    let subcommand = loop {
        match words.next().map(String::as_str) {
            Some("-C") => folder.extend(words.next()),
            Some("-c" | "--git-dir" | "--work-tree") => drop(words.next()),
            Some(option) if option.starts_with('-') => {}
            Some(subcommand) => break subcommand,
            None => return,
        }
    };
    let is_a_query = words.any(|word| word.starts_with("--get") || word == "get-url" || word == "--list");
    if !is_a_query
        && !READING.split_whitespace().any(|reading| reading == subcommand)
        && let Some(repository) = repository_of(&files.unrecorded(), &folder)
        && !files.is_granted(&repository, Access::Write)
    {
        let target = repository.to_string_lossy();
        files.denials().record(DenialKind::Write, &target, Remedy::AllowWrite(target.clone().into()));
    }
}

fn repository_of(files: &Arc<Files>, folder: &Path) -> Option<PathBuf> {
    let marker = files.resolve(folder)?.ancestors().find_map(|folder| files.resolve(&folder.join(".git")))?;
    if files.peek(&marker)?.kind == Kind::Folder {
        return Some(marker);
    }
    // A linked worktree or a submodule, whose repository lies inside the main one.
    let text = String::from_utf8(files.read(&marker, 4096).ok()?).ok()?;
    let linked = crate::policy::real_path(&marker.with_file_name(text.strip_prefix("gitdir:")?.trim()));
    linked.ancestors().find(|folder| folder.ends_with(".git")).map(Into::into)
}
