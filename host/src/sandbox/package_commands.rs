//! Hands a child such as `pip install` to the supplier, since no package manager runs for a script.

use super::children::Admitted;
use super::{Answer, Command, Program, Sandbox, Stop, Supplier};
use crate::languages::{Language, PackageCommand};
use std::sync::Arc;

impl Sandbox {
    /// `None` if the command is to be started like any other.
    pub(super) async fn answer_package_command(&self, command: &Command) -> Result<Option<Admitted>, Stop> {
        let Some(asked) = PackageCommand::of(&command.argv) else { return Ok(None) };
        let (grants, name) = (self.grants(command.holder), Program::name_in(&command.argv[0]));
        let is_the_hosts = match name {
            // The host's Node cannot see what we install.
            "npm" | "npx" if grants.is_native => true,
            "pip" | "pip3" | "uv" | "npm" | "npx" => grants.toolbox.program(name).is_some(),
            _ => false,
        };
        if is_the_hosts {
            return Ok(None);
        }
        let (cwd, files, holder) = (command.cwd.clone(), grants.files.clone(), command.holder);
        let answering = move |supplier: &dyn Supplier| supplier.answer(asked, cwd.as_ref(), &files, holder);
        match self.ask_supplier(answering).await?.unwrap_or(Ok(Answer::Proceed)) {
            Ok(Answer::Proceed) => Ok(None),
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
