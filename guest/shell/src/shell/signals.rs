//! Acts on the signals that have reached a shell.

use super::{Outcome, Shell, Stop};
use crate::builtins::signal_name;
use crate::call::{Call, Command};
use crate::system::process::each_signal;

pub(crate) fn status_for(signal: u8) -> i32 {
    128 + i32::from(signal)
}

impl Shell {
    /// Ends the shell if a signal has.
    pub(super) fn check_alive(&self) -> Outcome {
        self.process.fatal_signal().map_or(Ok(()), |signal| Err(Stop::Exit(status_for(signal))))
    }

    pub(crate) fn has_traps_to_run(&self) -> bool {
        self.leads_process && !self.in_trap && self.process.signals_for_traps() != 0
    }

    pub(super) async fn run_signal_traps(&mut self) -> Outcome {
        for signal in each_signal(self.process.take_signals_for_traps()) {
            self.run_trap(signal_name(signal)).await?;
        }
        Ok(())
    }

    /// Waits for `work`, unless a signal ends the shell first.
    pub(super) async fn while_alive<T>(&self, work: impl Future<Output = T>) -> Outcome<T> {
        self.process.unless_signalled(false, work).await.map_err(|signal| Stop::Exit(status_for(signal)))
    }

    /// Runs a builtin or a utility, which a signal may cut short.
    pub(super) async fn call(
        &mut self,
        command: Command,
        words: &[String],
        is_builtin: bool,
    ) -> Outcome<i32> {
        let process = self.process.clone();
        let called = process.unless_signalled(!is_builtin, Call::run(self, command, words, is_builtin)).await;
        called.unwrap_or_else(|signal| self.check_alive().map(|()| status_for(signal)))
    }
}
