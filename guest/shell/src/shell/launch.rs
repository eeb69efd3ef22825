//! Finds and starts programs: our own utilities, child shells, and whatever the host provides.

use std::fs;

use super::{Outcome, Shell, Stop};
use crate::conventions::{MAX_SHEBANG, SHELLS, USUAL_FOLDERS, interpreter_for, program_name, shebang_words};
use crate::host::process;
use crate::system::files;
use crate::system::tasks::Boxed;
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
                if !utilities::LAUNCHERS.contains(&program) {
                    self.process.is_only_a_launcher.set(false);
                }
                self.call(utility, words, false).await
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
                Err(Stop::Exit(status)) => status,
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
}
