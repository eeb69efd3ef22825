//! Decides how a program's child is started: which file is meant, with whose grants, and by what.

use super::bindings::process::SpawnError;
use super::shared::MAX_DEPTH;
use super::{Command, Grants, Holder, HostProgram, Kind, Program, Sandbox, Stop, Supplier, Wanted};
use crate::conventions::{BIN, MAX_SHEBANG};
use crate::error::{Error, Problem, Remedy};
use crate::languages::{Code, Language, PACKAGE_PROGRAMS, code_of};
use crate::report::DenialKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

const MAX_CHILDREN: usize = 10_000;
/// Longer code is not searched for imports.
const MAX_CODE_FROM_INPUT: usize = 4 << 20;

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
        if let Some(admitted) = self.answer_package_command(&mut command).await? {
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

        if let Some(wanted) = wanted(&program, &command, reading.entry)
            && let Err(problem) = self.supply(wanted, &program, &mut command).await?
        {
            return Ok(Err(self.refusal(problem)));
        }
        if let Program::Engine(language) = program {
            // Now, so that the parent's timers do not count one-time work.
            self.engine(language, &command.supplies).await?;
        }
        Ok(Ok(Admitted::Start(program, Box::new(command))))
    }

    /// Finds packages for a child that reads its code from standard input. That has to wait until the
    /// child has started, since its parent may be the one to write the code.
    pub(super) async fn supply_from_input(
        &self,
        program: &Program,
        command: &mut Command,
    ) -> Result<(), Stop> {
        let Some((language, argv)) = interpreter_of(program, command) else { return Ok(()) };
        let reads_code = language != Language::Shell && matches!(code_of(language, &argv), Code::Input);
        let Some(input) = command.descriptors.get(0).ok().filter(|_| reads_code) else { return Ok(()) };
        let Some(text) = input.peek_to_end(MAX_CODE_FROM_INPUT).await else { return Ok(()) };
        let _held = self.budget().reserve(text.len())?;
        let wanted = Wanted::Inline { language, text, cwd: command.cwd.clone().into(), is_module: false };
        let Err(problem) = self.supply(wanted, program, command).await? else { return Ok(()) };
        command.descriptors.print(2, &format!("{}: {}\n", argv[0], problem.reason))?;
        self.refusal(problem);
        Err(Stop::Exit(126))
    }

    async fn supply(
        &self,
        wanted: Wanted,
        program: &Program,
        command: &mut Command,
    ) -> Result<Result<(), Problem>, Stop> {
        let (files, holder) = (self.grants(command.holder).files.clone(), command.holder);
        let (is_native, inherited) = (matches!(program, Program::Host(_)), command.supplies.clone());
        let supplying =
            move |supplier: &dyn Supplier| supplier.supply(wanted, &files, holder, is_native, &inherited);
        let supplied = self.ask_supplier(supplying).await?.transpose();
        Ok(supplied
            .map(|supplies| supplies.into_iter().for_each(|supplies| command.supplies = supplies.into())))
    }

    /// `None` if the run has no supplier. It serves one program at a time, on another thread.
    pub(super) async fn ask_supplier<T: Send + 'static>(
        &self,
        question: impl FnOnce(&dyn Supplier) -> crate::Result<T> + Send + 'static,
    ) -> Result<Option<Result<T, Problem>>, Stop> {
        let Some(supplier) = self.supplier.clone() else { return Ok(None) };
        let place = self.supplying.wait_for_place().await;
        let asking = move || (question(&*supplier), place).0;
        match tokio::task::spawn_blocking(asking).await.map_err(Error::engine).flatten() {
            Ok(answer) => Ok(Some(Ok(answer))),
            Err(Error::Packages(problem) | Error::Policy(problem) | Error::Unsupported(problem)) => {
                Ok(Some(Err(problem)))
            }
            Err(error) => Err(Stop::Crash(error.to_string())),
        }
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
            || self.source_of(holder, word).is_some()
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

/// The language and plain command line of a child, if it is a kind of program that has packages.
fn interpreter_of(program: &Program, command: &Command) -> Option<(Language, Vec<String>)> {
    let mut argv = command.argv.clone();
    match (program, Program::by_name(&mut argv)?) {
        (Program::Host(_), Program::Engine(Language::JavaScript)) => None,
        (
            Program::Engine(Language::Python | Language::JavaScript) | Program::Host(_),
            Program::Engine(language),
        ) => Some((language, argv)),
        _ => None,
    }
}

/// The code whose packages a child needs, as far as its command line shows it.
fn wanted(program: &Program, command: &Command, entry: Option<PathBuf>) -> Option<Wanted> {
    let (language, argv) = interpreter_of(program, command)?;
    let cwd = PathBuf::from(&command.cwd);
    let inline = |text: Vec<u8>| Some(Wanted::Inline { language, text, cwd: cwd.clone(), is_module: false });
    match (code_of(language, &argv), entry) {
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
        _ => None,
    }
}
