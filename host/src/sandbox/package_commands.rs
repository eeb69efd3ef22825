//! Hands a child such as `pip install` to the supplier, since no package manager runs for a script.

use super::children::Admitted;
use super::{Answer, Command, Holder, Program, Sandbox, Stop, Supplier};
use crate::languages::{Language, PackageCommand, Registry};
use std::sync::Arc;

impl Sandbox {
    /// Where the program comes from, if it is an installed package's. Those come after every other kind.
    pub(super) fn source_of(&self, holder: Holder, word: &str) -> Option<Registry> {
        let name = Program::name_in(word);
        let is_free = Program::is_name(word)
            && self.grants(holder).toolbox.program(name).is_none()
            && Program::by_name(&mut vec![name.into()]).is_none();
        self.supplier.as_ref().filter(|_| is_free)?.source_of(name, holder)
    }

    /// `None` if the command, which may have been changed, is to be started like any other.
    pub(super) async fn answer_package_command(
        &self,
        command: &mut Command,
    ) -> Result<Option<Admitted>, Stop> {
        let installed = || {
            let (first, args) = command.argv.split_first()?;
            let argv = [&[Program::name_in(first).into()], args].concat();
            Some(PackageCommand::of_installed(self.source_of(command.holder, first)?, &argv))
        };
        let Some(asked) = PackageCommand::of(&command.argv).or_else(installed) else { return Ok(None) };
        let (grants, name) = (self.grants(command.holder), Program::name_in(&command.argv[0]));
        let is_the_hosts = match name {
            // The host's Node cannot see what we install.
            "npm" | "npx" if grants.is_native => true,
            "pip" | "pip3" | "pipx" | "uv" | "uvx" | "npm" | "npx" => grants.toolbox.program(name).is_some(),
            _ => false,
        };
        if is_the_hosts {
            return Ok(None);
        }
        let (cwd, files, holder) = (command.cwd.clone(), grants.files.clone(), command.holder);
        let answering = move |supplier: &dyn Supplier| supplier.answer(asked, cwd.as_ref(), &files, holder);
        match self.ask_supplier(answering).await?.unwrap_or(Ok(Answer::Proceed)) {
            Ok(Answer::Proceed) => Ok(None),
            Ok(Answer::Become(argv)) => {
                command.argv = argv;
                Ok(None)
            }
            Ok(Answer::Printed(text)) => {
                command.descriptors.print(1, &text)?;
                Ok(Some(Admitted::Ended(0)))
            }
            Ok(Answer::Run(argv, supplies)) => {
                let command = Command { argv, supplies: Arc::new(supplies), ..command.clone() };
                Ok(Some(Admitted::Start(Program::Engine(Language::JavaScript), Box::new(command))))
            }
            Err(problem) => {
                command.descriptors.print(2, &format!("{name}: {}\n", problem.reason))?;
                if problem.remedy.is_some() {
                    *self.refusal.lock().unwrap() = Some(problem);
                }
                Ok(Some(Admitted::Ended(1)))
            }
        }
    }
}
