//! Finds and starts programs: our own utilities, child shells, and whatever the host provides.

use std::fs;
use std::rc::Rc;
use std::time::Instant;

use super::{Outcome, Shell, Stop};
use crate::call::Call;
use crate::conventions::{MAX_SHEBANG, SHELLS, USUAL_FOLDERS, interpreter_for, program_name, shebang_words};
use crate::host::process::{self, Command, Input, Output, SpawnError};
use crate::system::files;
use crate::system::stream::Kind;
use crate::system::tasks::{self, Boxed};
use crate::{builtins, text, utilities};

/// What a command name stands for.
pub(crate) enum Found {
    Alias(String),
    Keyword,
    Function,
    Builtin,
    Program(String),
}

fn is_shell(name: &str) -> bool {
    SHELLS.contains(&name)
}

impl Shell {
    pub(crate) fn identify(&self, name: &str) -> Option<Found> {
        Some(match self.aliases.get(name).filter(|_| self.settings.expand_aliases) {
            Some(alias) => Found::Alias(alias.clone()),
            None if crate::syntax::KEYWORDS.contains(&name) => Found::Keyword,
            None if self.functions.contains_key(name) => Found::Function,
            None if builtins::find(name).is_some() => Found::Builtin,
            None => Found::Program(self.which(name)?),
        })
    }

    pub(crate) fn which(&self, name: &str) -> Option<String> {
        if name.contains('/') {
            return (self.is_program_path(name) || self.is_file(name)).then(|| name.into());
        }
        let ours = || (is_shell(name) || utilities::find(name).is_some()).then(|| format!("/usr/bin/{name}"));
        self.search_path(name).or_else(ours).or_else(|| process::which(name))
    }

    /// Whether this is a path such as `/usr/bin/env`, which exists only as something to run.
    pub(super) fn is_program_path(&self, path: &str) -> bool {
        let name = files::base_name(path);
        name != path && self.which(name).is_some_and(|found| found == path || program_name(path).is_some())
    }

    fn is_file(&self, name: &str) -> bool {
        fs::metadata(self.path(name)).is_ok_and(|metadata| metadata.is_file())
    }

    /// Looks in the folders that the script has added to `PATH`.
    pub(crate) fn search_path(&self, name: &str) -> Option<String> {
        let folders = self
            .get("PATH")?
            .split(':')
            .filter(|folder| !USUAL_FOLDERS.contains(folder) && !folder.ends_with("/sbin"));
        folders
            .map(|folder| files::join(if folder.is_empty() { "." } else { folder }, name))
            .find(|path| !name.is_empty() && self.is_file(path))
    }

    /// Runs a program as `execvp` would: functions and builtins do not count.
    pub(crate) fn run_program<'a>(&'a mut self, words: &'a [String]) -> Boxed<'a, i32> {
        Box::pin(async move {
            let Some(name) = words.first() else { return 0 };
            let script = if name.contains('/') {
                program_name(name).is_none().then(|| name.clone())
            } else {
                self.search_path(name)
            };
            let program = if script.is_some() { "" } else { program_name(name).unwrap_or(name) };
            let outcome = if let Some(utility) = utilities::find(program) {
                Call::run(self, utility, words, false).await
            } else if let Some(argv) =
                self.apart(script.as_deref().or(is_shell(program).then_some(program)), words)
            {
                Box::pin(self.spawn(argv)).await
            } else if is_shell(program) {
                Ok(Box::pin(self.run_shell(words)).await)
            } else if let Some(script) = script {
                Box::pin(self.run_file(script, &words[1..])).await
            } else {
                Box::pin(self.spawn([&[program.to_owned()], &words[1..]].concat())).await
            };
            match self.recover(outcome, 126) {
                Ok(status) => status,
                Err(Stop::BrokenPipe) => 141,
                Err(_) => 1,
            }
        })
    }

    /// The command line for the host, if a script that could run in here must not, as when it has
    /// other grants than we do.
    fn apart(&self, program: Option<&str>, words: &[String]) -> Option<Vec<String>> {
        let argv = [&[program?.to_owned()], &words[1..]].concat();
        process::starts_apart(&argv, &self.cwd).then_some(argv)
    }

    async fn run_file(&mut self, name: String, arguments: &[String]) -> Outcome<i32> {
        if files::is_folder(&self.path(&name)) {
            return Err(format!("{name}: Is a directory").into());
        }
        let mut interpreter = Vec::new();
        if let Ok(file) = self.open(&name, "<") {
            file.fill().await?;
            let head = file.consume(MAX_SHEBANG, text::decode);
            interpreter.extend(shebang_words(&head).map(str::to_owned));
            let extension = files::base_name(&name).rsplit_once('.').map(|(_, extension)| extension);
            let is_ours = extension.is_none_or(|extension| interpreter_for(extension).is_some_and(is_shell));
            if interpreter.is_empty() && is_ours && !head.contains('\0') {
                interpreter.push("bash".into());
            }
        }
        let command = [&[name], arguments].concat();
        match interpreter.first().map(|program| files::base_name(program)) {
            Some(program) if is_shell(program) => Ok(self.run_shell(&[interpreter, command].concat()).await),
            Some(program) if utilities::find(program).is_some() => {
                Ok(self.run_program(&[interpreter, command].concat()).await)
            }
            _ => self.spawn(command).await,
        }
    }

    /// Has the host run a program. It cannot see our pipes, so they are passed as whole contents.
    async fn spawn(&mut self, mut argv: Vec<String>) -> Outcome<i32> {
        let name = argv[0].clone();
        if argv.iter().any(|word| word.contains(text::is_raw)) {
            return Err(format!("{name}: an argument is not UTF-8, which this sandbox cannot pass on").into());
        }
        // A program that does not exist must not wait for its input.
        let input = self.descriptor(0).ok().filter(|_| name.contains('/') || process::which(&name).is_some());
        let stdin = match &input {
            Some(input) if matches!(input.kind, Kind::HostInput) && input.buffered() == 0 => Input::Inherit,
            Some(input) if !matches!(input.kind, Kind::Zero | Kind::Random) => {
                Input::Bytes(input.peek_to_end().await?)
            }
            _ => Input::Bytes(Vec::new()),
        };
        let mut substitutions = Vec::new();
        for word in argv.iter_mut().filter(|word| word.starts_with("/dev/fd/")) {
            let Some(stream) = self.stream_named(word) else { continue };
            *word = files::join(self.get("TMPDIR").unwrap_or("/tmp"), &files::random_name(12));
            let reading = !matches!(stream.kind, Kind::PipeWriter(_));
            fs::write(&*word, if reading { stream.read_to_end().await? } else { Vec::new() })?;
            substitutions.push((word.clone(), (!reading).then_some(stream)));
        }
        let (out, err) = (self.descriptor(1).ok(), self.descriptor(2).ok());
        let merged = out.as_ref().map(Rc::as_ptr) == err.as_ref().map(Rc::as_ptr);
        let [stdout, stderr] = [(&out, true), (&err, merged)].map(|(stream, first)| {
            match stream.as_ref().map(|stream| &stream.kind) {
                Some(Kind::HostOutput) => Output::ParentStdout,
                Some(Kind::HostError) => Output::ParentStderr,
                Some(Kind::Null) | None => Output::Discard,
                Some(_) if first => Output::CaptureStdout,
                Some(_) => Output::CaptureStderr,
            }
        });
        // The child stops every task, so output that is under way goes out first.
        tasks::take_turns().await;
        let timeout_ms = self
            .deadline
            .map(|deadline| deadline.saturating_duration_since(Instant::now()).as_millis() as u64 + 1);
        let completion = match process::spawn(&Command {
            argv,
            env: self.environment(),
            cwd: self.cwd.clone(),
            stdin,
            stdout,
            stderr,
            timeout_ms,
        }) {
            Ok(completion) => completion,
            Err(SpawnError::Refused(reason)) => return Err(format!("{name}: {reason}").into()),
            Err(SpawnError::NotFound) => {
                self.warn(&format!(
                    "{name}: {}",
                    if name.contains('/') { "No such file or directory" } else { "command not found" }
                ));
                return Ok(127);
            }
        };
        input.inspect(|input| input.consume(completion.stdin_read as usize, |_| ()));
        for (path, stream) in substitutions {
            stream.map_or(Ok(()), |stream| stream.write(&fs::read(&path)?))?;
            fs::remove_file(path)?;
        }
        for (stream, bytes) in [(err, completion.stderr), (out, completion.stdout)] {
            stream.filter(|_| !bytes.is_empty()).map_or(Ok(()), |stream| stream.write(&bytes))?;
        }
        if completion.timed_out {
            // `timeout` ends this task.
            std::future::pending::<()>().await;
        }
        Ok(completion.exit_code)
    }
}
