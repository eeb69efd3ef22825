//! Runs compound commands: groups, conditionals and loops.

use std::rc::Rc;

use super::{Definition, Outcome, Shell, Stop, Value};
use crate::syntax::{Arm, Kind, List, Part, Word, literal};
use crate::system::tasks;

impl Shell {
    async fn test(&mut self, list: &List) -> Outcome<bool> {
        let outer = std::mem::replace(&mut self.testing, true);
        let outcome = self.run_list(list).await;
        self.testing = outer;
        Ok(outcome? == 0)
    }

    pub(super) async fn run_compound(&mut self, kind: &Kind) -> Outcome<i32> {
        match kind {
            Kind::Group(list) => self.run_list(list).await,
            Kind::Subshell(list) => {
                let (mut child, line) = (Box::new(self.fork()), self.line);
                let outcome = child.run_list(list).await;
                self.line = line;
                Ok(Box::pin(child.finish(outcome)).await)
            }
            Kind::If { branches, otherwise } => {
                for (condition, body) in branches {
                    if self.test(condition).await? {
                        return self.run_list(body).await;
                    }
                }
                self.run_list(otherwise).await
            }
            Kind::Case { subject, arms } => self.run_case(subject, arms).await,
            Kind::Arithmetic(word) => {
                let outcome = self.expand_number(word).await.map(|value| (value == 0).into());
                self.recover(outcome, 1)
            }
            Kind::Test(condition) => {
                let outcome = self.check(condition).await.map(|passed| (!passed).into());
                let bad_regex =
                    matches!(&outcome, Err(Stop::Error(message)) if message.starts_with("invalid regular"));
                self.recover(outcome, if bad_regex { 2 } else { 1 })
            }
            Kind::Function(function) => {
                let exported = self.functions.get(&function.name).is_some_and(|old| old.exported);
                let definition = Definition { function: function.clone(), source: self.source(), exported };
                Rc::make_mut(&mut self.functions).insert(function.name.clone(), definition);
                Ok(0)
            }
            _ => {
                self.loop_depth += 1;
                let outcome = Box::pin(self.run_loop(kind)).await;
                self.loop_depth -= 1;
                match outcome {
                    Err(Stop::Break(1)) => Ok(0),
                    Err(Stop::Break(levels)) => Err(Stop::Break(levels - 1)),
                    Err(Stop::Continue(levels @ 2..)) => Err(Stop::Continue(levels - 1)),
                    outcome => outcome,
                }
            }
        }
    }

    async fn run_iteration(&mut self, body: &List) -> Outcome<i32> {
        tasks::take_turns().await;
        match self.run_list(body).await {
            Err(Stop::Continue(1)) => Ok(0),
            outcome => outcome,
        }
    }

    async fn run_loop(&mut self, kind: &Kind) -> Outcome<i32> {
        let mut status = 0;
        match kind {
            Kind::While { until, condition, body } => loop {
                match self.test(condition).await {
                    Ok(passed) if passed == *until => break,
                    Ok(_) => status = self.run_iteration(body).await?,
                    Err(Stop::Continue(1)) => {}
                    Err(stop) => return Err(stop),
                }
            },
            Kind::Count { start, condition, step, body } => {
                let endless = literal(condition).is_some_and(|text| text.trim().is_empty());
                self.expand_number(start).await?;
                while endless || self.expand_number(condition).await? != 0 {
                    status = self.run_iteration(body).await?;
                    self.expand_number(step).await?;
                }
            }
            Kind::For { select, name, words, body } => {
                let mut items = if words.is_some() { Vec::new() } else { self.arguments.to_vec() };
                for word in words.iter().flatten() {
                    self.expand_fields(word, &mut items).await?;
                }
                if *select {
                    return self.run_select(name, &items, body).await;
                }
                for item in items {
                    match self.declared(name).filter(|variable| variable.has('n')) {
                        Some(_) => self.slot(name).value = Value::Text(item),
                        None => self.set(name, item)?,
                    }
                    status = self.run_iteration(body).await?;
                }
            }
            _ => {}
        }
        Ok(status)
    }

    async fn run_select(&mut self, name: &str, items: &[String], body: &List) -> Outcome<i32> {
        self.print_error(
            &items.iter().zip(1..).map(|(item, number)| format!("{number}) {item}\n")).collect::<String>(),
        );
        loop {
            self.print_error(self.get("PS3").unwrap_or("#? "));
            if self.dispatch(&["read".into()], false).await? != 0 {
                return Ok(self.descriptor(1)?.write(b"\n").map(|()| 1)?);
            }
            let chosen = self
                .get("REPLY")
                .and_then(|reply| items.get(reply.trim().parse::<usize>().ok()?.checked_sub(1)?));
            self.set(name, chosen.cloned().unwrap_or_default())?;
            self.run_iteration(body).await?;
        }
    }

    async fn run_case(&mut self, subject: &[Part], arms: &[Arm]) -> Outcome<i32> {
        let subject = self.expand_text(subject).await?;
        let (mut status, mut falling) = (0, false);
        for arm in arms {
            if falling || self.any_matches(&arm.patterns, &subject).await? {
                status = self.run_list(&arm.body).await?;
                falling = arm.ending == ";&";
                if arm.ending == ";;" {
                    break;
                }
            }
        }
        Ok(status)
    }

    async fn any_matches(&mut self, patterns: &[Word], subject: &str) -> Outcome<bool> {
        for pattern in patterns {
            if self.expand_pattern(pattern, self.settings.nocasematch).await?.matches(subject) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
