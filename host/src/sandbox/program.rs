//! Decides what runs a command line: by the program's name, then a shebang, then an extension.

use super::{Grants, HostProgram};
use crate::conventions::{MAX_SHEBANG, interpreter_for, program_name, shebang_words};
use crate::error::{Problem, Remedy};
use crate::languages::Language;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub(crate) enum Program {
    Engine(Language),
    Wasm(PathBuf),
    Host(HostProgram),
}

impl Program {
    /// For a command line that starts with a file's path. Either the file is a program itself, or
    /// its interpreter is put in front. An error without a problem means that there is no such file.
    pub(super) fn of_file(
        grants: &Grants,
        path: PathBuf,
        argv: &mut Vec<String>,
    ) -> Result<Option<Self>, Option<Problem>> {
        let head = grants.files.read(&path, MAX_SHEBANG).map_err(|_| None)?;
        if head.starts_with(b"\0asm") {
            return Ok(Some(Self::wasm(grants.allow_wasm, path)?));
        }
        // A shell runs any other text file as a shell script.
        let fallback = || (!head.contains(&0)).then(|| vec!["bash".into()]);
        let interpreter = Self::interpreter_line(&path, &head).or_else(fallback);
        argv.splice(..0, interpreter.ok_or(Problem::from("Exec format error"))?);
        Ok(None)
    }

    pub(crate) fn wasm(is_allowed: bool, path: PathBuf) -> Result<Self, Problem> {
        let refusal =
            || Problem::new("a skill's own WebAssembly program is not allowed to run", Remedy::AllowWasm);
        is_allowed.then_some(Self::Wasm(path)).ok_or_else(refusal)
    }

    /// Whether a word names a program, as `git` and `/usr/bin/git` do, and is no other file's path.
    pub(super) fn is_name(word: &str) -> bool {
        program_name(word).is_some()
    }

    pub(super) fn name_in(word: &str) -> &str {
        program_name(word).unwrap_or(word)
    }

    /// The words that go before a script's path, from its shebang or else its extension.
    pub(crate) fn interpreter_line(path: &Path, head: &[u8]) -> Option<Vec<String>> {
        let text = String::from_utf8_lossy(&head[..head.len().min(MAX_SHEBANG)]);
        let mut words: Vec<String> = shebang_words(&text).map(Into::into).collect();
        if let Some(first) = words.first_mut() {
            // Its author's interpreter was wherever it was on their machine.
            *first = first.rsplit('/').next().unwrap_or_default().into();
            return Some(words);
        }
        Some(vec![interpreter_for(path.extension()?.to_str()?)?.into()])
    }

    /// The engine that stands in for `argv[0]`, looking through launchers such as `uv run`.
    pub(crate) fn by_name(argv: &mut Vec<String>) -> Option<Self> {
        Language::of_command(argv).map(Self::Engine)
    }
}
