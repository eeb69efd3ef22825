//! Runs a simple command: its assignments, and the function, builtin or program that it names.

use std::rc::Rc;

use super::{Definition, Frame, Outcome, Shell, Stop, Value, Variable};
use crate::builtins::{self, ARRAY_MARK};
use crate::syntax::{Argument, Assignment, Parser, Part, Redirect};
use crate::system::tasks::Boxed;
use crate::text::{name_length, quote_if_needed, single_quote};

/// In POSIX mode, an assignment in front of one of these outlasts it.
const SPECIAL_BUILTINS: [&str; 12] =
    [":", ".", "source", "eval", "exec", "export", "readonly", "set", "shift", "trap", "unset", "return"];

impl Shell {
    pub(super) async fn run_simple(
        &mut self,
        assignments: &[Assignment],
        arguments: &[Argument],
        redirects: &[Redirect],
    ) -> Outcome<i32> {
        self.run_trap("DEBUG").await?;
        self.substitution_status = None;
        let mut words = Vec::with_capacity(arguments.len());
        for argument in arguments {
            match argument {
                Argument::Word(word) => self.expand_fields(word, &mut words).await?,
                Argument::Declaration(assignment) => {
                    words.push(Box::pin(self.declaration(assignment)).await?)
                }
            }
        }
        let Some(last) = words.last().cloned() else {
            for assignment in assignments {
                Box::pin(self.perform(assignment)).await?;
            }
            self.last_argument.clear();
            let status = self.substitution_status.unwrap_or(0);
            return self.redirected(redirects, async |_| Ok(status)).await;
        };
        if words == ["exec"] || words == ["exec", "--"] {
            let outcome = Box::pin(self.redirect(redirects)).await.map(|()| 0);
            return self.recover(outcome, 1);
        }
        let scopes = self.scopes.len();
        let mut outcome =
            if assignments.is_empty() { Ok(0) } else { Box::pin(self.export_for_command(assignments)).await };
        if outcome.is_ok() {
            if self.settings.xtrace {
                let quoted = words.iter().map(|word| quote_if_needed(&word.replace(ARRAY_MARK, "")));
                Box::pin(self.trace(&quoted.collect::<Vec<_>>().join(" "))).await?;
            }
            outcome = self.redirected(redirects, async |shell| shell.dispatch(&words, true).await).await;
        }
        let is_lasting =
            !assignments.is_empty() && self.settings.posix && SPECIAL_BUILTINS.contains(&words[0].as_str());
        let lasting = |Assignment { name, .. }: &Assignment| Some((name.clone(), self.get(name)?.to_owned()));
        let lasting: Vec<_> = assignments.iter().filter(|_| is_lasting).filter_map(lasting).collect();
        self.scopes.truncate(scopes);
        lasting.into_iter().try_for_each(|(name, value)| self.set(&name, value))?;
        self.last_argument = if last.contains(ARRAY_MARK) { last[..name_length(&last)].into() } else { last };
        outcome
    }

    async fn export_for_command(&mut self, assignments: &[Assignment]) -> Outcome<i32> {
        self.push_scope(false);
        for assignment in assignments {
            let old = self.get(&assignment.name).filter(|_| assignment.append).unwrap_or_default().to_owned();
            let value = old + &self.expand_value(&assignment.value).await?;
            self.trace(&format!("{}={}", assignment.name, quote_if_needed(&value))).await?;
            *self.slot_in(self.scopes.len() - 1, &assignment.name) =
                Variable { value: Value::Text(value), attributes: "x".into() };
        }
        Ok(0)
    }

    async fn perform(&mut self, Assignment { name, index, append, value }: &Assignment) -> Outcome {
        if let ([Part::Array(elements)], None) = (value.as_slice(), index) {
            let elements = self.expand_elements(elements).await?;
            return self.assign_array(name, elements, *append);
        }
        let subscript = if let Some(index) = index { Some(self.expand_text(index).await?) } else { None };
        let value = self.expand_value(value).await?;
        if self.settings.xtrace {
            self.trace(&format!(
                "{name}{}={}",
                if *append { "+" } else { "" },
                if value.is_empty() { String::new() } else { quote_if_needed(&value) }
            ))
            .await?;
        }
        self.assign(name, subscript.as_deref(), value, *append)
    }

    /// An assignment as an argument of `declare`. An array is written out again, fully quoted.
    async fn declaration(
        &mut self,
        Assignment { name, index, append, value }: &Assignment,
    ) -> Outcome<String> {
        let operator = |append| if append { "+=" } else { "=" };
        let subscript = if let Some(index) = index {
            format!("[{}]", self.expand_text(index).await?)
        } else {
            String::new()
        };
        let value = if let [Part::Array(elements)] = value.as_slice() {
            let written = self.expand_elements(elements).await?.into_iter().map(|element| {
                let key =
                    element.key.map(|key| format!("[{}]{}", single_quote(&key), operator(element.append)));
                key.unwrap_or_default() + &single_quote(&element.value)
            });
            format!("{ARRAY_MARK}({})", written.collect::<Vec<_>>().join(" "))
        } else {
            self.expand_value(value).await?
        };
        Ok(format!("{name}{subscript}{}{value}", operator(*append)))
    }

    async fn trace(&mut self, text: &str) -> Outcome {
        if !self.settings.xtrace {
            return Ok(());
        }
        let word = Parser::new(self.get("PS4").unwrap_or_default(), self.line).document()?;
        self.settings.xtrace = false;
        let prompt = self.expand_text(&word).await;
        self.settings.xtrace = true;
        let prompt = prompt?;
        let levels: String = prompt.chars().take(1).cycle().take(self.trace_depth).collect();
        self.print_error(&format!("{levels}{prompt}{text}\n"));
        Ok(())
    }

    /// Runs expanded words. `command` turns `functions` off.
    pub(crate) fn dispatch<'a>(
        &'a mut self,
        words: &'a [String],
        functions: bool,
    ) -> Boxed<'a, Outcome<i32>> {
        Box::pin(async move {
            let name = &words[0];
            self.check_alive()?;
            if self.is_only_a_launcher()
                && (self.functions.contains_key(name) || builtins::find(name).is_some())
            {
                self.process.is_only_a_launcher.set(false);
            }
            if functions
                && self.settings.expand_aliases
                && let Some(alias) = self.aliases.remove(name)
            {
                // After an alias that ends in a blank, the next word may be one too.
                let line = words[1..].iter().fold(alias.clone(), |line, word| match self.aliases.get(word) {
                    Some(next) if line.ends_with(' ') => line + next,
                    _ => format!("{line} {}", single_quote(word)),
                });
                let outcome = self.run_source(&line, self.line).await;
                self.aliases.insert(name.clone(), alias);
                return outcome;
            }
            if functions && let Some(definition) = self.functions.get(name).cloned() {
                return self.call_function(definition, &words[1..]).await;
            }
            match builtins::find(name) {
                Some(builtin) => self.call(builtin, words, true).await,
                None => Ok(self.run_program(words).await),
            }
        })
    }

    async fn call_function(&mut self, definition: Definition, arguments: &[String]) -> Outcome<i32> {
        self.descend()?;
        let arguments = std::mem::replace(&mut self.arguments, Rc::new(arguments.to_vec()));
        let loop_depth = std::mem::take(&mut self.loop_depth);
        let inherited = [
            ("ERR", self.settings.errtrace),
            ("RETURN", self.settings.functrace),
            ("DEBUG", self.settings.functrace),
        ];
        let hidden: Vec<_> = inherited
            .iter()
            .filter(|trap| !trap.1)
            .filter_map(|trap| self.traps.remove_entry(trap.0))
            .collect();
        let scopes = self.scopes.len();
        self.push_scope(true);
        self.frames.push(Frame {
            name: definition.function.name.clone(),
            source: definition.source,
            call_line: self.line,
        });
        let mut outcome = match self.run_command(&definition.function.body).await {
            Err(Stop::Return(status)) => Ok(status),
            // The exit trap still sees the function's variables.
            Err(Stop::Exit(status)) if self.traps.contains_key("EXIT") && self.leaving_with.is_none() => {
                let last = Box::pin(self.clone().finish(Ok(status))).await;
                self.traps.remove("EXIT");
                Err(Stop::Exit(last))
            }
            outcome => outcome,
        };
        if outcome.is_ok() {
            outcome = self.run_trap("RETURN").await.and(outcome);
        }
        self.line = self.frames.pop().map_or(self.line, |frame| frame.call_line);
        self.scopes.truncate(scopes);
        for (name, action) in hidden {
            self.traps.entry(name).or_insert(action);
        }
        (self.arguments, self.loop_depth, self.depth) = (arguments, loop_depth, self.depth - 1);
        outcome
    }
}
