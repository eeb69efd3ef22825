//! Which skills' code a command line would run. Reading or editing a skill's files does not count.

use super::line::{Call, Line, UNKNOWN};
use crate::conventions::{SHELLS, interpreter_for};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Programs that run the code that they are given. A version may follow the name.
const RUNNERS: &str = "python pypy node nodejs bun bunx deno tsx ts-node npx npm pnpm yarn uv uvx pipx poetry \
    pytest bash sh dash zsh ksh source ruby perl php pwsh Rscript osascript";
/// Programs that start the rest of their arguments.
const WRAPPERS: &str = "builtin command doas env exec nice nohup setsid stdbuf sudo time timeout watch xargs";
/// After these comes code, or a module's name, in place of a file.
const CODE_OPTIONS: [&str; 5] = ["-c", "-m", "-e", "-p", "--eval"];
const SKILL_FILES: [&str; 4] = ["SKILL.md", "skill.md", "Skill.md", "SKILL.MD"];
/// How deep `bash -c` and `eval` are followed.
const MAX_NESTING: usize = 8;

#[derive(Default)]
pub(super) struct Findings {
    pub skills: BTreeSet<PathBuf>,
    /// Some code would run whose file is known only then.
    pub is_uncertain: bool,
    /// The variables that the line reads from our environment.
    pub inherited: BTreeSet<String>,
}

struct Finder<'a> {
    project: &'a Path,
    found: Findings,
}

pub(super) fn find(source: &str, cwd: &str, project: &Path) -> Findings {
    let mut finder = Finder { project, found: Findings::default() };
    finder.line(source, cwd, 0);
    finder.found
}

fn is_one_of(names: &str, word: &str) -> bool {
    let name =
        word.rsplit('/').next().unwrap_or(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    names.split_whitespace().any(|known| known == name)
}

fn is_open(word: &str) -> bool {
    word.contains([UNKNOWN, '*', '?', '{'])
}

fn has_script_extension(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(_, extension)| interpreter_for(extension).is_some())
}

/// From the program that is started in the end: `python x.py` for `timeout 5 python x.py`.
fn unwrapped(mut words: &[String]) -> &[String] {
    while let Some((program, rest)) = words.split_first() {
        let is_setting =
            |word: &String| word.contains('=') || word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        let start = if program == "find" {
            rest.iter().position(|word| word.starts_with("-exec")).map(|at| at + 1)
        } else if is_one_of(WRAPPERS, program) {
            let runner = rest.iter().position(|word| is_one_of(RUNNERS, word));
            runner.or_else(|| rest.iter().position(|word| !is_setting(word)))
        } else {
            break;
        };
        words = &rest[start.unwrap_or(rest.len())..];
    }
    words
}

/// The command line that `eval` or `bash -c` is given.
fn nested_line(program: &str, args: &[String]) -> Option<String> {
    if program == "eval" {
        return Some(args.join(" "));
    }
    let is_shell = SHELLS.iter().chain(&["zsh"]).any(|shell| is_one_of(shell, program));
    let mut options = args.iter().take_while(|arg| is_shell && arg.starts_with('-'));
    args.get(options.position(|option| !option.starts_with("--") && option.ends_with('c'))? + 1).cloned()
}

impl Finder<'_> {
    fn line(&mut self, source: &str, cwd: &str, depth: usize) {
        let line = Line::parse(source, cwd);
        let mut has_unseen_code = line.has_syntax_error || depth == MAX_NESTING;
        for call in line.calls.iter().filter(|_| depth < MAX_NESTING) {
            has_unseen_code |= self.call(call, depth);
        }
        // As in `cat x.py | python`, the code may come from any file that the line names.
        if has_unseen_code {
            self.found.is_uncertain |= line.has_syntax_error
                || depth == MAX_NESTING
                || line.texts.iter().any(|(text, _)| text.contains(UNKNOWN));
            line.texts.iter().for_each(|(text, cwd)| self.add_named_in(text, cwd));
        }
        self.found.inherited.extend(line.inherited);
    }

    /// Whether it runs code that its own words do not lead to.
    fn call(&mut self, call: &Call, depth: usize) -> bool {
        let Some((program, args)) = unwrapped(&call.words).split_first() else { return false };
        if program.contains('/') {
            self.add(program, &call.cwd);
        }
        if let Some(source) = nested_line(program, args) {
            self.line(&source.replace(UNKNOWN, "$(:)"), &call.cwd, depth + 1);
            return source.contains(UNKNOWN);
        }
        if program != "." && !is_one_of(RUNNERS, program) {
            return program.contains([UNKNOWN, '{']);
        }
        call.module_paths
            .split(':')
            .filter(|path| !path.is_empty())
            .for_each(|path| self.add(path, &call.cwd));
        let is_file = |arg: &str| Path::new(&call.cwd).join(arg).is_file();
        let is_code = |arg: &str| is_file(arg) || is_open(arg) || has_script_extension(arg);
        let is_option = |arg: &&String| CODE_OPTIONS.contains(&arg.as_str()) && !program.ends_with("sh");
        let code = args.iter().find(|arg| is_option(arg) || is_code(arg));
        if let Some(file) = code.filter(|arg| is_file(arg)) {
            self.add(file, &call.cwd);
            return false;
        }
        if args.iter().any(|arg| arg == "--version") {
            return false;
        }
        self.add(".", &call.cwd);
        call.words.iter().for_each(|word| self.add_named_in(word, &call.cwd));
        match code {
            Some(option) if is_option(&option) => {
                args.iter().skip_while(|arg| *arg != option).nth(1).is_none_or(|code| code.contains(UNKNOWN))
            }
            Some(_) => true,
            None => {
                args.iter().all(|arg| arg.starts_with('-'))
                    || args.iter().any(|arg| arg == "-" || arg == "-s")
            }
        }
    }

    /// Adds each skill whose code or folder `text` names. It may be a word or a piece of a program.
    fn add_named_in(&mut self, text: &str, cwd: &str) {
        let pieces = text.split(|c: char| c.is_whitespace() || "'\"`(),;=:".contains(c)).chain([text]);
        for path in pieces.filter(|piece| piece.contains('/') && piece.len() < 4096).collect::<BTreeSet<_>>()
        {
            let whole = Path::new(cwd).join(path);
            if is_open(path) || has_script_extension(path) || whole.extension().is_none() || whole.is_dir() {
                self.add(path, cwd);
            }
        }
    }

    fn add(&mut self, path: &str, cwd: &str) {
        // The project may be a skill that the user is writing, which no client loads from there.
        let is_the_users = |folder: &Path| {
            self.project.starts_with(folder)
                && folder.parent().is_none_or(|parent| !parent.ends_with("skills"))
        };
        let whole = Path::new(cwd).join(path);
        let Some(real) = whole.ancestors().find_map(|known| known.canonicalize().ok()) else { return };
        let is_skill = |folder: &&Path| SKILL_FILES.iter().any(|name| folder.join(name).is_file());
        let skill = real.ancestors().find(is_skill).filter(|folder| !is_the_users(folder));
        self.found.skills.extend(skill.map(Path::to_owned));
    }
}
