//! The host's side of the `process` interface.

use super::MAX_ALIVE;
use crate::sandbox::bindings::process::{self, Ending, Host, SpawnError};
use crate::sandbox::children::Admitted;
use crate::sandbox::instance::{Guest, Running};
use crate::sandbox::{Command, Stop};
use std::time::Duration;
use wasmtime::Result;

/// What the top program's parent goes by.
const INIT_ID: u32 = 1;

impl Host for Guest {
    async fn spawn(&mut self, command: process::Command) -> Result<Result<u32, SpawnError>> {
        let parent = self.running_mut();
        let sandbox = parent.sandbox.clone();
        let Some(place) = sandbox.processes.places.take() else {
            return Ok(Err(SpawnError::Busy(format!("a run may have at most {MAX_ALIVE} programs at once"))));
        };
        let descriptors = match parent.descriptors.for_child(&command.descriptors) {
            Ok(descriptors) => descriptors,
            Err(failure) => return Ok(Err(SpawnError::Refused(std::io::Error::from(failure).to_string()))),
        };
        // While the child lives, the host holds its table and a few copies of its command line.
        let words = command.argv.iter().chain(command.env.iter().flat_map(|(name, value)| [name, value]));
        let line: usize = words.chain([&command.cwd]).map(|word| word.len() + size_of::<String>()).sum();
        let held = sandbox.budget().reserve(4 * line + 64 * command.descriptors.len())?;
        let argv = command.argv.clone();
        let child = Command {
            argv: command.argv,
            env: command.env,
            cwd: command.cwd,
            descriptors: descriptors.clone(),
            depth: parent.depth + 1,
            holder: parent.holder,
            supplies: parent.supplies.clone(),
        };
        let admitted = match sandbox.admit_child(child).await? {
            Ok(admitted) => admitted,
            Err(refusal) => return Ok(Err(refusal)),
        };

        let process = sandbox.processes.enter(&argv, Some(&parent.process), command.is_tied);
        let id = process.id;
        parent.children.insert(id, process.clone());
        sandbox.clone().adopt(process.clone(), place, descriptors, async move {
            let _held = held;
            let (program, mut child) = match admitted {
                Admitted::Start(program, child) => (program, *child),
                Admitted::Ended(code) => return Ok(code),
            };
            sandbox.supply_from_input(&program, &mut child).await?;
            let _turn = sandbox.processes.turns.wait(child.depth, sandbox.budget()).await;
            sandbox.run(program, child, &process).await
        });
        Ok(Ok(id))
    }

    fn reap(&mut self, child: u32) -> Result<Option<Ending>> {
        let children = &mut self.running_mut().children;
        let ending = children.get(&child).and_then(|child| child.ending());
        Ok(ending.inspect(|_| drop(children.remove(&child))))
    }

    fn identity(&mut self) -> Result<(u32, u32)> {
        let process = &self.running().process;
        Ok((process.id, process.parent().unwrap_or(INIT_ID)))
    }

    fn send_signal(&mut self, target: u32, signal: u8, is_for_group: bool) -> Result<bool> {
        let Running { sandbox, process, children, .. } = self.running();
        let exists = sandbox.processes.signal(target, signal, is_for_group) || children.contains_key(&target);
        // A program that ends itself goes no further.
        process.fatal_signal().map_or(Ok(exists), |signal| Err(process.die_of(signal).into()))
    }

    fn handle_signals(&mut self, caught: u32, ignored: u32) -> Result<()> {
        self.running().process.handle_signals(caught, ignored);
        Ok(())
    }

    fn flag_signals_at(&mut self, address: u32, bits: u8) -> Result<()> {
        self.running().process.flag_signals_at(address as usize, bits);
        Ok(())
    }

    fn set_alarm(&mut self, nanoseconds: Option<u64>) -> Result<()> {
        self.running().process.set_alarm(nanoseconds.map(Duration::from_nanos));
        Ok(())
    }

    fn linger(&mut self, code: u8, jobs: Vec<String>) -> Result<()> {
        self.running().process.end(Ending::Exited(code), jobs);
        Ok(())
    }

    fn which(&mut self, name: String) -> Result<Option<String>> {
        Ok(self.running().sandbox.which(self.running().holder, &name))
    }

    fn starts_apart(&mut self, argv: Vec<String>, cwd: String) -> Result<bool> {
        Ok(self.running().sandbox.starts_apart(self.running().holder, argv, &cwd))
    }

    fn exit(&mut self, code: i32) -> Result<()> {
        Err(Stop::Exit(code).into())
    }
}
