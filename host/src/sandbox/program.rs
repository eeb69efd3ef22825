//! Decides what runs a command line: by the program's name, then a shebang, then an extension.

use super::bindings::process::SpawnError;
use super::denials::grant_hint;
use super::{HostProgram, Session};
use crate::engines::{Language, SHELL_PROGRAMS};
use crate::report::DenialKind;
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
    /// Also rewrites `argv` to the command line that the program expects.
    pub(super) fn select(session: &Session, argv: &mut Vec<String>, cwd: &str) -> Result<Self, SpawnError> {
        let first = argv.first().ok_or(SpawnError::NotFound)?.clone();
        if program_name(&first).is_none() && Self::granted(session, &first).is_none() {
            let path = Path::new(cwd).join(&first);
            let head = session.files.read(&path, MAX_SHEBANG).map_err(|_| SpawnError::NotFound)?;
            if head.starts_with(b"\0asm") {
                return Self::wasm(session.settings.allow_wasm, path).map_err(SpawnError::Refused);
            }
            // A shell runs any other text file as a shell script.
            let fallback = || (!head.contains(&0)).then(|| vec!["bash".into()]);
            let interpreter = Self::interpreter_line(&path, &head).or_else(fallback);
            argv.splice(..0, interpreter.ok_or_else(|| SpawnError::Refused("Exec format error".into()))?);
        }
        Self::granted(session, &argv[0]).or_else(|| Self::by_name(argv)).ok_or_else(|| {
            let name = program_name(&argv[0]).unwrap_or(&argv[0]);
            session.denials.record(DenialKind::Run, name, || match name {
                "pip" | "pip3" => "packages are installed before a run; name them with --with".into(),
                _ => grant_hint("run", name),
            });
            SpawnError::NotFound
        })
    }

    pub(crate) fn wasm(allowed: Option<bool>, path: PathBuf) -> Result<Self, String> {
        match allowed {
            Some(true) => Ok(Self::Wasm(path)),
            _ => Err("a skill's own WebAssembly program runs only with --allow-wasm".into()),
        }
    }

    pub(super) fn which(session: &Session, word: &str) -> Option<String> {
        let name = program_name(word)?;
        Self::granted(session, name)
            .or_else(|| Self::by_name(&mut vec![name.into()]))
            .map(|_| format!("{BIN}/{name}"))
    }

    fn granted(session: &Session, word: &str) -> Option<Self> {
        let is_meant = |program: &&HostProgram| {
            program_name(word) == Some(&program.name) || program.path == Path::new(word)
        };
        session.toolbox.programs.iter().find(is_meant).cloned().map(Self::Host)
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
