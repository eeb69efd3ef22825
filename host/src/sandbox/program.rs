//! Decides what runs a command line: by the program's name, then a shebang, then an extension.

use super::{Grants, HostProgram};
use crate::engines::{Language, SHELL_PROGRAMS};
use crate::error::{Problem, Remedy};
use std::path::{Path, PathBuf};

/// Where scripts are told that programs are.
pub(crate) const BIN: &str = "/.skillcell/bin";
/// Where shebangs and hard-coded paths look for them.
const USUAL_FOLDERS: [&str; 5] = [BIN, "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];
/// As on Linux.
const MAX_SHEBANG: usize = 256;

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
        let shebang =
            text.trim_start_matches('\u{feff}').strip_prefix("#!").and_then(|rest| rest.lines().next());
        let mut words: Vec<String> = shebang.unwrap_or_default().split_whitespace().map(Into::into).collect();
        if words.first().is_some_and(|first| first.ends_with("/env")) {
            let skipped =
                words[1..].iter().take_while(|word| word.starts_with('-') || word.contains('=')).count();
            words.drain(..=skipped);
        }
        if let Some(first) = words.first_mut() {
            // Its author's interpreter was wherever it was on their machine.
            *first = first.rsplit('/').next().unwrap_or_default().into();
            return Some(words);
        }
        let interpreter = match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "py" => "python3",
            "sh" | "bash" => "bash",
            "js" | "mjs" | "cjs" | "ts" | "mts" | "cts" => "node",
            "ps1" => "pwsh",
            "rb" => "ruby",
            "pl" => "perl",
            _ => return None,
        };
        Some(vec![interpreter.into()])
    }

    /// The engine that stands in for `argv[0]`, looking through launchers such as `uv run`.
    pub(crate) fn by_name(argv: &mut Vec<String>) -> Option<Self> {
        let name = program_name(argv.first()?)?.to_owned();
        let is_python = |name: &str| {
            name.strip_prefix("python")
                .is_some_and(|version| matches!(version, "" | "3") || version.starts_with("3."))
        };
        let (language, name) = match name.as_str() {
            name if is_python(name) => (Language::Python, "python3"),
            "uv" if argv.get(1).is_some_and(|word| word == "run") => {
                let is_target =
                    |word: &String| is_python(word) || word.ends_with(".py") || word.contains('/');
                let target = argv.iter().skip(2).position(is_target).map_or(argv.len(), |at| at + 2);
                argv.drain(1..target + usize::from(argv.get(target).is_some_and(|word| is_python(word))));
                (Language::Python, "python3")
            }
            "node" | "nodejs" => (Language::JavaScript, "node"),
            // These do much else, so they are stood in for only where they run a file.
            "tsx" | "ts-node" | "bun" => {
                let file = 1 + usize::from(argv.get(1).is_some_and(|word| word == "run"));
                argv.get(file).filter(|word| word.contains(['/', '.']) && !word.starts_with('-'))?;
                argv.drain(1..file);
                (Language::JavaScript, "node")
            }
            "npx" => {
                let tool = argv.iter().skip(1).position(|word| !word.starts_with('-'))? + 1;
                matches!(argv[tool].as_str(), "tsx" | "ts-node" | "bun").then(|| argv.drain(1..=tool))?;
                (Language::JavaScript, "node")
            }
            "dash" => (Language::Shell, "sh"),
            name if matches!(name, "bash" | "sh") || SHELL_PROGRAMS.lines().any(|line| line == name) => {
                (Language::Shell, name)
            }
            _ => return None,
        };
        argv[0] = name.into();
        Some(Self::Engine(language))
    }
}

/// The name in `git` or `/usr/bin/git`; `None` for the path of some other file.
fn program_name(word: &str) -> Option<&str> {
    match word.rsplit_once('/') {
        None => Some(word),
        Some((folder, name)) => USUAL_FOLDERS.contains(&folder).then_some(name),
    }
}
