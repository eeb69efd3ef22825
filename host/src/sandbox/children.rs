//! Decides how a program's child is started: which file is meant, with whose grants, and by what.

use super::bindings::process::SpawnError;
use super::shared::MAX_DEPTH;
use super::{Command, Grants, Holder, HostProgram, Kind, Program, Sandbox, Stop, Wanted};
use crate::conventions::{BIN, MAX_SHEBANG};
use crate::error::{Error, Problem, Remedy};
use crate::languages::{Code, Language, PACKAGE_PROGRAMS, code_of};
use crate::report::DenialKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

const MAX_CHILDREN: usize = 10_000;

/// What becomes of a child that is not refused.
pub(super) enum Admitted {
    Start(Program, Box<Command>),
    /// The host has done its work, and this is its exit code.
    Ended(i32),
}

/// A command line, after looking at the files that it names.
struct Reading {
    argv: Vec<String>,
    holder: Holder,
    /// The file that it runs, by its true name.
    entry: Option<PathBuf>,
    /// It named a script or module of the skill as if the skill were the working folder.
    is_relocated: bool,
    /// Its entry is the skill's module, so the skill goes first on Python's search path.
    is_skill_module: bool,
}

impl Sandbox {
    /// Where a script's path leads: to the skill's file, if the working folder has none of that name.
    pub(super) fn locate(&self, holder: Holder, cwd: &str, given: &str) -> PathBuf {
        let (files, here) = (&self.grants(holder).files, Path::new(cwd).join(given));
        let skill = self.skill.folders.first().filter(|_| !given.starts_with('/'));
        let in_skill = skill.map(|skill| skill.join(given));
        let is_meant = |path: &PathBuf| files.peek(&here).is_none() && files.peek(path).is_some();
        in_skill.filter(is_meant).unwrap_or(here)
    }

    /// Whether the shell must have us start this child, and not run it inside itself.
    pub(super) fn starts_apart(&self, parent: Holder, argv: Vec<String>, cwd: &str) -> bool {
        self.read_command_line(parent, argv, cwd).is_ok_and(|reading| {
            let is_native = reading.entry.is_some() && self.grants(reading.holder).is_native;
            reading.holder != parent || reading.is_relocated || is_native
        })
    }

    /// `command` comes with its parent's holder and supplies, and leaves with its own.
    pub(super) async fn admit_child(
        self: &Arc<Self>,
        mut command: Command,
    ) -> Result<Result<Admitted, SpawnError>, Stop> {
        if command.depth > MAX_DEPTH {
            return Ok(Err(SpawnError::Refused(format!("programs may be nested at most {MAX_DEPTH} deep"))));
        }
        if self.children.fetch_add(1, Relaxed) >= MAX_CHILDREN {
            return Ok(Err(SpawnError::Refused(format!("a run may start at most {MAX_CHILDREN} programs"))));
        }
        if let Some(admitted) = self.answer_package_command(&command).await? {
            return Ok(Ok(admitted));
        }
        let parent = command.holder;
        let chosen = self
            .read_command_line(parent, std::mem::take(&mut command.argv), &command.cwd)
            .and_then(|mut reading| Ok((self.choose(&mut reading, &command.cwd)?, reading)));
        let (program, reading) = match chosen {
            Ok(chosen) => chosen,
            Err(refusal) => return Ok(Err(refusal)),
        };
        (command.argv, command.holder) = (reading.argv, reading.holder);
        command.env = self.handed_over(parent, command.holder, command.env);
        if let (true, Some(skill)) = (reading.is_skill_module, self.skill.folders.first()) {
            let given = command.env.extract_if(.., |(name, _)| name == "PYTHONPATH").map(|(_, value)| value);
            let search: Vec<_> = [skill.to_string_lossy().into_owned()].into_iter().chain(given).collect();
            command.env.push(("PYTHONPATH".into(), search.join(":")));
        }

        if let Some((supplier, wanted)) = self.supplier.clone().zip(wanted(&program, &command, reading.entry))
        {
            let (files, holder) = (self.grants(command.holder).files.clone(), command.holder);
            let is_native = matches!(program, Program::Host(_));
            let inherited = command.supplies.clone();
            let supplying = move || supplier.supply(wanted, &files, holder, is_native, &inherited);
            match tokio::task::spawn_blocking(supplying).await.map_err(Error::engine).flatten() {
                Ok(supplies) => command.supplies = Arc::new(supplies),
                Err(Error::Packages(problem) | Error::Policy(problem) | Error::Unsupported(problem)) => {
                    return Ok(Err(self.refusal(problem)));
                }
                Err(error) => return Err(Stop::Crash(error.to_string())),
            }
        }
        Ok(Ok(Admitted::Start(program, Box::new(command))))
    }

    /// The script is told the cause, and the report also the remedy.
    fn refusal(&self, problem: Problem) -> SpawnError {
        let reason = problem.reason.clone();
        *self.refusal.lock().unwrap() = Some(problem);
        SpawnError::Refused(reason)
    }

    fn read_command_line(&self, parent: Holder, argv: Vec<String>, cwd: &str) -> Result<Reading, SpawnError> {
        let first = argv.first().ok_or(SpawnError::NotFound)?.clone();
        let mut reading =
            Reading { argv, holder: parent, entry: None, is_relocated: false, is_skill_module: false };
        if !Program::is_name(&first) && self.grants(parent).toolbox.program(&first).is_none() {
            self.follow_entry(&mut reading, 0, true, cwd);
            return Ok(reading);
        }
        let mut plain = reading.argv.clone();
        let Some(Program::Engine(language)) = Program::by_name(&mut plain) else {
            // Such as `perl scripts/report.pl`.
            if reading.argv.get(1).is_some_and(|file| self.is_script_for(parent, &first, cwd, file)) {
                self.follow_entry(&mut reading, 1, true, cwd);
            }
            return Ok(reading);
        };
        // A launcher such as `uv run` has dropped words before the program's own.
        let dropped = reading.argv.len() - plain.len();
        match code_of(language, &plain) {
            Code::File { at, has_plain_options } => {
                self.follow_entry(&mut reading, at + dropped, has_plain_options, cwd)
            }
            Code::Module { at, has_plain_options } => {
                self.follow_module(&mut reading, at + dropped, has_plain_options, cwd)
            }
            Code::Text(_) | Code::Input | Code::Unknown => {}
        }
        Ok(reading)
    }

    /// Notes that `argv[at]` is the entry file. It gains the skill's grants only if `may_gain`.
    fn follow_entry(&self, reading: &mut Reading, at: usize, may_gain: bool, cwd: &str) {
        let parent = reading.holder;
        let path = self.locate(parent, cwd, &reading.argv[at]);
        let Some(real) = self.grants(parent).files.resolve(&path) else { return };
        reading.is_relocated = path != Path::new(cwd).join(&reading.argv[at]);
        reading.holder =
            if may_gain || parent == Holder::Skill { self.skill.holder_of(&real) } else { parent };
        // By its true name, or a link in the workspace would have it look for its own files there.
        if reading.is_relocated || (parent, reading.holder) == (Holder::Anyone, Holder::Skill) {
            reading.argv[at] = real.to_string_lossy().into();
        }
        reading.entry = Some(real);
    }

    /// The same for `python -m NAME`, where the name is `argv[at]`.
    fn follow_module(&self, reading: &mut Reading, at: usize, may_gain: bool, cwd: &str) {
        let (parent, module) = (reading.holder, reading.argv[at].replace('.', "/"));
        let files = &self.grants(parent).files;
        let find = |folder: &Path| {
            let mut paths = [format!("{module}.py"), format!("{module}/__main__.py")].into_iter();
            paths.find_map(|path| files.resolve(&folder.join(path)))
        };
        let skill = self.skill.folders.first();
        let here = find(cwd.as_ref());
        let in_skill =
            skill.and_then(|skill| find(skill)).filter(|own| here.as_ref().is_none_or(|here| here == own));
        // One in the working folder keeps its parent's grants, and so is loaded only if that is safe.
        let Some(real) = in_skill.filter(|_| !module.starts_with('/')) else { return };
        reading.holder =
            if may_gain || parent == Holder::Skill { self.skill.holder_of(&real) } else { parent };
        reading.argv.insert(at - 1, "-P".into());
        (reading.entry, reading.is_skill_module) = (Some(real), true);
    }

    fn is_script_for(&self, parent: Holder, program: &str, cwd: &str, file: &str) -> bool {
        let (files, path) = (&self.grants(parent).files, self.locate(parent, cwd, file));
        let head = files
            .peek(&path)
            .filter(|stat| stat.kind == Kind::File)
            .and_then(|_| files.read(&path, MAX_SHEBANG).ok());
        let line = head.and_then(|head| Program::interpreter_line(&path, &head));
        line.is_some_and(|line| Path::new(program).ends_with(&line[0]))
    }

    /// Also rewrites the command line to the one that the program expects.
    fn choose(&self, reading: &mut Reading, cwd: &str) -> Result<Program, SpawnError> {
        let (grants, argv) = (self.grants(reading.holder), &mut reading.argv);
        if !Program::is_name(&argv[0]) && grants.toolbox.program(&argv[0]).is_none() {
            let path = Path::new(cwd).join(&argv[0]);
            if let Some(program) = Program::of_file(grants, path, argv).map_err(|problem| match problem {
                Some(problem) => self.refusal(problem),
                None => SpawnError::NotFound,
            })? {
                return Ok(program);
            }
        }
        if let Some(program) = grants.toolbox.program(&argv[0]) {
            return Ok(Program::Host(program.clone()));
        }
        let program = match Program::by_name(argv) {
            Some(Program::Engine(language))
                if grants.is_native && (language != Language::Shell || reading.entry.is_some()) =>
            {
                Some(on_the_host(grants, &argv[0]).map_or(Program::Engine(language), Program::Host))
            }
            None if grants.is_native => on_the_host(grants, &argv[0]).map(Program::Host),
            program => program,
        };
        program.ok_or_else(|| {
            let (name, denials) = (Program::name_in(&argv[0]), grants.files.denials());
            denials.record(DenialKind::Run, name, Remedy::AllowRun(name.into()));
            SpawnError::NotFound
        })
    }

    /// The path under which a program of this name would be found.
    pub(super) fn which(&self, holder: Holder, word: &str) -> Option<String> {
        let (grants, name) = (self.grants(holder), Program::name_in(word));
        let exists = grants.toolbox.program(name).is_some()
            || PACKAGE_PROGRAMS.contains(&name)
            || Program::by_name(&mut vec![name.into()]).is_some()
            || (grants.is_native && on_the_host(grants, name).is_some());
        (Program::is_name(word) && exists).then(|| format!("{BIN}/{name}"))
    }
}

/// What a native script would find under this name inside the jail.
fn on_the_host(grants: &Grants, word: &str) -> Option<HostProgram> {
    let name = Program::name_in(word);
    grants.toolbox.program(name).cloned().or_else(|| HostProgram::of_the_system(name))
}

/// The code whose packages a child needs, if it is a kind of program that has any.
fn wanted(program: &Program, command: &Command, entry: Option<PathBuf>) -> Option<Wanted> {
    let mut argv = command.argv.clone();
    let language = match (program, Program::by_name(&mut argv)?) {
        (
            Program::Engine(Language::Python | Language::JavaScript) | Program::Host(_),
            Program::Engine(language),
        ) => language,
        _ => return None,
    };
    let cwd = PathBuf::from(&command.cwd);
    let inline = |text: Vec<u8>| Some(Wanted::Inline { language, text, cwd: cwd.clone(), is_module: false });
    match (code_of(language, &argv), entry) {
        _ if language == Language::JavaScript && matches!(program, Program::Host(_)) => None,
        (Code::File { .. }, Some(entry)) => Some(Wanted::File(entry, language)),
        _ if language == Language::Shell => None,
        (Code::File { .. } | Code::Unknown, _) if language == Language::JavaScript => {
            let is_code = |pair: &&[String]| matches!(&*pair[0], "-e" | "--eval" | "-p" | "-pe" | "--print");
            inline(argv.windows(2).rfind(is_code).map(|pair| pair[1].clone().into()).unwrap_or_default())
        }
        (Code::Module { .. }, Some(entry)) => Some(Wanted::File(entry, language)),
        (Code::Module { at, .. }, None) => Some(Wanted::Inline {
            language,
            text: format!("import {}", argv[at]).into(),
            cwd,
            is_module: true,
        }),
        (Code::Text(at), _) => inline(argv[at].clone().into()),
        (Code::Input, _) => inline(command.stdio.stdin.whole()?.into()),
        _ => None,
    }
}
