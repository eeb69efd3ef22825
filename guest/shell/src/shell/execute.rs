//! Runs lists, pipelines and traps.

use std::rc::Rc;
use std::time::Instant;

use super::{Outcome, Shell, Stop};
use crate::format;
use crate::syntax::{Command, Kind, List, Parser, Pipeline, Statement};
use crate::system::stream::{self, Stream};
use crate::system::tasks::{self, Boxed, Job};

/// A loop or a group only passes on the status of a command inside it.
fn has_own_status(command: &Command) -> bool {
    matches!(command.kind, Kind::Simple { .. } | Kind::Subshell(_) | Kind::Arithmetic(_) | Kind::Test(_))
}

impl Shell {
    /// Parses and runs source text a line at a time, so that a late syntax error spares the start.
    pub(crate) fn run_source<'a>(
        &'a mut self,
        source: &'a str,
        first_line: usize,
    ) -> Boxed<'a, Outcome<i32>> {
        Box::pin(async move {
            self.descend()?;
            let mut parser = Parser::new(source, first_line);
            let mut outcome = Ok(0);
            while outcome.is_ok() {
                let before = parser.rest();
                let list = match parser.next_line() {
                    Ok(Some(list)) => list,
                    Ok(None) => break,
                    Err(message) => {
                        self.line = parser.line();
                        outcome = self.recover(Err(message.into()), 2);
                        break;
                    }
                };
                if self.settings.verbose {
                    self.print_error(&before[..before.len() - parser.rest().len()]);
                }
                outcome = self.run_list(&list).await;
                if matches!(outcome, Err(Stop::Error(_))) {
                    self.status = 1;
                    outcome = self.recover(outcome, 1).and_then(|status| {
                        if self.settings.errexit { Err(Stop::Exit(status)) } else { Ok(status) }
                    });
                }
            }
            self.depth -= 1;
            outcome
        })
    }

    /// Reports an error and gives `status` in its place.
    pub(super) fn recover(&self, outcome: Outcome<i32>, status: i32) -> Outcome<i32> {
        let Err(Stop::Error(message)) = &outcome else { return outcome };
        self.warn(message);
        Ok(status)
    }

    /// Ends a shell or subshell: runs its exit trap, closes its descriptors, and gives its status.
    pub(crate) async fn finish(mut self, outcome: Outcome<i32>) -> i32 {
        let status = match self.recover(outcome, 1) {
            Ok(status) | Err(Stop::Exit(status) | Stop::Return(status)) => status,
            Err(Stop::BrokenPipe) => 141,
            Err(_) => 0,
        };
        (self.status, self.in_trap, self.testing) = (status & 0xff, false, false);
        if !self.traps.contains_key("EXIT") || self.leaving_with.is_some() || self.process.is_killed() {
            return self.status;
        }
        self.leaving_with = Some(self.status);
        match self.process.clone().cleaning_up(self.run_trap("EXIT")).await {
            Err(Stop::Exit(status)) => status & 0xff,
            _ => status & 0xff,
        }
    }

    pub(crate) async fn run_trap(&mut self, name: &str) -> Outcome {
        let Some(action) = self.traps.get(name).filter(|_| !self.in_trap).cloned() else { return Ok(()) };
        let saved = (self.status, self.line, self.pipe_status.clone());
        self.in_trap = true;
        let outcome = self.run_source(&action, if name == "EXIT" { 1 } else { self.line }).await;
        self.in_trap = false;
        (self.status, self.line, self.pipe_status) = saved;
        outcome.map(drop)
    }

    pub(super) fn add_job(&mut self, job: Rc<Job>) {
        self.last_job = Some(job.process.id());
        self.jobs.push(job);
    }

    pub(super) fn run_list<'a>(&'a mut self, list: &'a List) -> Boxed<'a, Outcome<i32>> {
        Box::pin(async move {
            for statement in list {
                if self.settings.noexec {
                    break;
                } else if statement.background {
                    Box::pin(self.start_job(statement.clone())).await;
                } else {
                    self.run_statement(statement).await?;
                }
            }
            Ok(if list.is_empty() { 0 } else { self.status })
        })
    }

    async fn start_job(&mut self, statement: Rc<Statement>) {
        let mut child = self.fork_process();
        if child.descriptor(0).is_ok_and(|input| matches!(input.kind, stream::Kind::Inherited)) {
            child.descriptors.insert(0, Stream::new(stream::Kind::Null));
        }
        let commands = &statement.pipelines[0].commands;
        let is_one_command = statement.pipelines.len() == 1 && commands.len() == 1;
        let title = match &commands[0].kind {
            Kind::Simple { text, .. } => {
                child.process.is_only_a_launcher.set(is_one_command);
                text.clone()
            }
            _ => format!("the job on line {}", commands[0].line).into(),
        };
        let job = tasks::spawn(
            child.process.clone(),
            Some(title),
            Box::pin(async move {
                let outcome = match &statement.pipelines[0].commands[0] {
                    // The job is that subshell, so its traps get the job's signals.
                    command
                        if is_one_command
                            && !statement.pipelines[0].negated
                            && let Kind::Subshell(list) = &command.kind =>
                    {
                        match child.redirect(&command.redirects).await {
                            Ok(()) => child.run_list(list).await,
                            Err(stop) => Err(stop),
                        }
                    }
                    _ => child.run_statement(&statement).await,
                };
                child.finish(outcome).await
            }),
        );
        tasks::take_turns().await;
        job.process.take_programs_id();
        self.add_job(job);
        self.status = 0;
    }

    async fn run_statement(&mut self, statement: &Statement) -> Outcome<i32> {
        for (at, pipeline) in statement.pipelines.iter().enumerate() {
            if pipeline.after_success.is_some_and(|success| success != (self.status == 0)) {
                continue;
            }
            let outer = self.testing;
            let testing = outer || pipeline.negated || at + 1 < statement.pipelines.len();
            self.testing = testing;
            let outcome = self.run_pipeline(pipeline).await;
            self.testing = outer;
            self.status = if pipeline.negated { (outcome? == 0).into() } else { outcome? };
            self.check_alive()?;
            if self.has_traps_to_run() {
                Box::pin(self.run_signal_traps()).await?;
            }
            if self.status != 0
                && !testing
                && (pipeline.commands.len() > 1 || has_own_status(&pipeline.commands[0]))
            {
                self.fail().await?;
            }
        }
        Ok(self.status)
    }

    /// What an untested failure sets off.
    async fn fail(&mut self) -> Outcome {
        self.run_trap("ERR").await?;
        if self.settings.errexit { Err(Stop::Exit(self.status)) } else { Ok(()) }
    }

    async fn run_pipeline(&mut self, pipeline: &Pipeline) -> Outcome<i32> {
        let started = pipeline.timed.then(Instant::now);
        let status = if let [command] = pipeline.commands.as_slice() {
            let status = self.run_command(command).await?;
            if has_own_status(command) {
                self.pipe_status.clear();
                self.pipe_status.push(status);
            }
            status
        } else {
            self.pipe_status = Box::pin(self.run_stages(&pipeline.commands)).await?;
            self.pipe_status
                .iter()
                .rev()
                .copied()
                .find(|status| *status != 0 || !self.settings.pipefail)
                .unwrap_or(0)
        };
        if let Some(started) = started {
            self.report_time(started.elapsed().as_secs_f64());
        }
        Ok(status)
    }

    /// Processor time is not counted for each command, so only `%R` can be shown.
    fn report_time(&self, seconds: f64) {
        let format = self.get("TIMEFORMAT").unwrap_or("\nreal\t%3lR");
        let report = format::facts(format, &mut |letters, conversion| {
            let places = if conversion.width == 0 && conversion.flags.is_empty() {
                3
            } else {
                conversion.width.min(3)
            };
            match letters.next()? {
                'R' => Some(format!("{seconds:.places$}")),
                'l' => letters
                    .next()
                    .filter(|letter| *letter == 'R')
                    .map(|_| format!("{}m{:.places$}s", (seconds / 60.0).floor(), seconds % 60.0)),
                _ => None,
            }
        });
        match report {
            Ok(report) if report.is_empty() => {}
            Ok(report) => self.print_error(&(report + "\n")),
            Err(problem) => self.warn(&format!("TIMEFORMAT: {problem}")),
        }
    }

    async fn run_stages(&mut self, commands: &[Rc<Command>]) -> Outcome<Vec<i32>> {
        let (mut jobs, mut input, mut own_status) = (Vec::new(), None, None);
        self.line = commands[0].line;
        for (at, command) in commands.iter().cloned().enumerate() {
            let last = at + 1 == commands.len();
            if last && self.settings.lastpipe {
                let outer = input.take().and_then(|input| self.descriptors.insert(0, input));
                let outcome = self.run_command(&command).await;
                self.descriptors.extend(outer.map(|outer| (0, outer)));
                own_status = Some(outcome?);
                break;
            }
            let mut child = self.fork();
            child.descriptors.extend(input.take().map(|input| (0, input)));
            if !last {
                let (reader, writer) = Stream::pipe();
                child.descriptors.insert(1, writer);
                input = Some(reader);
            }
            jobs.push(tasks::spawn(
                self.process.clone(),
                None,
                Box::pin(async move {
                    let outcome = child.run_command(&command).await;
                    child.finish(outcome).await
                }),
            ));
        }
        let mut statuses = Vec::new();
        for job in jobs {
            statuses.push(job.wait().await);
        }
        statuses.extend(own_status);
        Ok(statuses)
    }

    pub(super) fn run_command<'a>(&'a mut self, command: &'a Command) -> Boxed<'a, Outcome<i32>> {
        Box::pin(async move {
            self.line = command.line;
            let substitutions = self.substitutions.len();
            let mut entered = true;
            let outcome = if let Kind::Simple { assignments, arguments, text } = &command.kind {
                if !self.in_trap {
                    self.command_text = text.clone();
                }
                self.run_simple(assignments, arguments, &command.redirects).await
            } else {
                entered = false;
                let action = async |shell: &mut Self| {
                    entered = true;
                    Box::pin(shell.run_compound(&command.kind)).await
                };
                self.redirected(&command.redirects, action).await
            };
            for number in self.substitutions.split_off(substitutions) {
                self.descriptors.remove(&number);
                tasks::take_turns().await;
            }
            if !entered && !self.testing {
                self.status = 1;
                self.fail().await?;
            }
            outcome
        })
    }
}
