//! Lists the programs and URLs that a script names, from its syntax tree.

use std::collections::BTreeSet;

use crate::bindings::Analysis;
use crate::syntax::{Argument, Assignment, Command, Condition, Kind, List, Operation, Parser, Part, literal};
use crate::system::files::base_name;
use crate::{builtins, shell, utilities};

/// Commands that run the command in their arguments.
const WRAPPERS: [&str; 6] = ["exec", "env", "nohup", "nice", "timeout", "command"];

#[derive(Default)]
struct Survey {
    commands: BTreeSet<String>,
    functions: BTreeSet<String>,
    urls: BTreeSet<String>,
}

pub(crate) fn analyze(source: &str) -> Analysis {
    let source = shell::clean_script(source.into());
    let (mut parser, mut survey) = (Parser::new(&source, 1), Survey::default());
    let problem = parser
        .program()
        .map(|list| survey.list(&list))
        .err()
        .map(|message| format!("line {}: {message}", parser.line()));
    let Survey { commands, functions, urls } = survey;
    let fetches = commands.contains("curl") || commands.contains("wget");
    // Functions from a sourced file are out of sight, and are rarely named as programs are.
    let sources = commands.contains("source") || commands.contains(".");
    let ours = |name: &str| {
        builtins::find(name).is_some()
            || utilities::find(name).is_some()
            || functions.contains(name)
            || sources && name.contains(['_', ':'])
    };
    Analysis {
        imports: Vec::new(),
        first_effect: None,
        starts_programs: true,
        programs: commands.iter().filter(|name| !ours(name)).cloned().collect(),
        urls: urls.into_iter().filter(|_| fetches).collect(),
        problem,
        bytecode: None,
    }
}

impl Survey {
    fn list(&mut self, list: &List) {
        let pipelines = list.iter().flat_map(|statement| &statement.pipelines);
        pipelines.flat_map(|pipeline| &pipeline.commands).for_each(|command| self.command(command));
    }

    fn command(&mut self, command: &Command) {
        command
            .redirects
            .iter()
            .filter_map(|redirect| redirect.target.get())
            .for_each(|word| self.word(word, false));
        match &command.kind {
            Kind::Simple { assignments, arguments, .. } => self.simple(assignments, arguments),
            Kind::Group(list) | Kind::Subshell(list) | Kind::Count { body: list, .. } => self.list(list),
            Kind::If { branches, otherwise } => branches
                .iter()
                .flat_map(|(test, body)| [test, body])
                .chain([otherwise])
                .for_each(|list| self.list(list)),
            Kind::While { condition, body, .. } => {
                [condition, body].into_iter().for_each(|list| self.list(list))
            }
            Kind::For { words, body, .. } => {
                words.iter().flatten().for_each(|word| self.word(word, true));
                self.list(body);
            }
            Kind::Case { subject, arms } => {
                self.word(subject, false);
                arms.iter().for_each(|arm| self.list(&arm.body));
            }
            Kind::Arithmetic(word) => self.word(word, false),
            Kind::Test(condition) => self.condition(condition),
            Kind::Function(function) => {
                self.functions.insert(function.name.clone());
                self.command(&function.body);
            }
        }
    }

    fn simple(&mut self, assignments: &[Assignment], arguments: &[Argument]) {
        assignments.iter().for_each(|assignment| self.word(&assignment.value, true));
        let words = arguments.iter().map(|argument| match argument {
            Argument::Word(word) => word,
            Argument::Declaration(assignment) => &assignment.value,
        });
        let texts: Vec<_> = words.clone().map(|word| literal(word)).collect();
        let first = texts.first().cloned().flatten().unwrap_or_default();
        words.for_each(|word| self.word(word, !matches!(first.as_str(), "echo" | "printf")));
        let mut names = texts.iter().map_while(Option::as_deref);
        while let Some(name) = names.find(|name| {
            *name == "-v"
                || !name.contains('=') && !name.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        }) {
            let name = if name.contains("bin/") && name.starts_with('/') { base_name(name) } else { name };
            if !WRAPPERS.contains(&name) {
                self.commands.extend(
                    (name != "-v" && !name.is_empty() && !name.contains('/')).then(|| name.to_owned()),
                );
                break;
            }
        }
    }

    fn condition(&mut self, condition: &Condition) {
        match condition {
            Condition::Unary(_, word) => self.word(word, false),
            Condition::Binary(left, _, right) => {
                [left, right].into_iter().for_each(|word| self.word(word, false))
            }
            Condition::Not(inner) => self.condition(inner),
            Condition::And(left, right) | Condition::Or(left, right) => {
                [left, right].into_iter().for_each(|inner| self.condition(inner))
            }
        }
    }

    /// `fetchable` is off for text that is only shown, such as a usage message.
    fn word(&mut self, word: &[Part], fetchable: bool) {
        for part in word {
            match part {
                Part::Literal(text) | Part::Quoted(text) => {
                    let host = text
                        .strip_prefix("https://")
                        .or_else(|| text.strip_prefix("http://"))
                        .filter(|host| fetchable && !host.is_empty());
                    self.urls.extend(host.and_then(|_| text.split_whitespace().next()).map(str::to_owned));
                }
                Part::DoubleQuoted(word) | Part::Arithmetic(word) => self.word(word, fetchable),
                Part::Command(list) | Part::Process { list, .. } => self.list(list),
                Part::Array(elements) => {
                    elements.iter().for_each(|element| self.word(&element.value, fetchable))
                }
                Part::Parameter(parameter) => {
                    if let Operation::Default { word, .. } = &parameter.operation {
                        self.word(word, fetchable);
                    }
                }
                Part::Invalid(_) => {}
            }
        }
    }
}
