//! Lists the modules, programs and URLs that a script names, from its syntax tree.

use std::collections::BTreeSet;

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{Argument, CallExpression, Expression};
use oxc_ast_visit::Visit;

use crate::bindings::{Analysis, Dependency, Origin, Timing};
use crate::typescript;

const LAUNCHERS: [&str; 6] = ["exec", "execSync", "execFile", "execFileSync", "spawn", "spawnSync"];

#[derive(Default)]
struct Survey {
    /// How many functions and `try` statements enclose the current node.
    guards: usize,
    imports: Vec<(String, Timing)>,
    programs: BTreeSet<String>,
    urls: BTreeSet<String>,
    calls_fetch: bool,
}

/// `origin` gives `None` for a module that is built in.
pub(crate) fn analyze(file_name: &str, source: &str, origin: &dyn Fn(&str) -> Option<Origin>) -> Analysis {
    let mut survey = Survey::default();
    // Stripping first also drops the imports that are only types.
    let stripped = if file_name.ends_with("ts") { typescript::strip(source) } else { Ok(source.into()) };
    let problem = stripped
        .and_then(|source| {
            typescript::parse(&Allocator::default(), &source, false)
                .map(|program| survey.visit_program(&program))
        })
        .err();
    let Survey { imports, programs, urls, calls_fetch, .. } = survey;
    let uses = |module: &str| imports.iter().any(|(name, _)| name.trim_start_matches("node:") == module);
    let dependency = |(name, timing): &(String, Timing)| {
        Some(Dependency { name: name.clone(), origin: origin(name)?, timing: *timing })
    };
    Analysis {
        imports: imports.iter().filter_map(dependency).collect(),
        first_effect: None,
        starts_programs: uses("child_process") && !programs.is_empty(),
        programs: programs.into_iter().filter(|_| uses("child_process")).collect(),
        urls: urls.into_iter().filter(|_| calls_fetch || uses("http") || uses("https")).collect(),
        problem,
        bytecode: None,
    }
}

/// A string, or the start of a template, and whether that is all of it.
fn leading_text<'a>(expression: &Expression<'a>) -> Option<(&'a str, bool)> {
    match expression {
        Expression::StringLiteral(text) => Some((text.value.as_str()?, true)),
        Expression::TemplateLiteral(template) => {
            Some((template.quasis[0].value.raw.as_str(), template.expressions.is_empty()))
        }
        _ => None,
    }
}

impl Survey {
    fn import(&mut self, name: &str) {
        self.imports.push((name.into(), if self.guards == 0 { Timing::AtStart } else { Timing::Later }));
    }

    fn call(&mut self, call: &CallExpression) {
        let argument = call.arguments.first().and_then(Argument::as_expression).and_then(leading_text);
        let bare = matches!(call.callee, Expression::Identifier(_));
        match (call.callee_name(), argument) {
            (Some("require"), Some((name, true))) if bare => self.import(name),
            (Some("fetch"), _) => self.calls_fetch = true,
            // A method `exec` is most often a regular expression's.
            (Some(name), Some((command, whole))) if LAUNCHERS.contains(&name) && (bare || name != "exec") => {
                let program =
                    command.split_once(' ').map(|(program, _)| program).or(whole.then_some(command));
                self.programs.extend(
                    program
                        .filter(|program| !program.is_empty() && !program.contains(['=', '"', '/']))
                        .map(str::to_owned),
                );
            }
            _ => {}
        }
    }

    fn text(&mut self, text: &str) {
        let address = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"));
        self.urls.extend(
            address.filter(|address| !address.is_empty() && !address.contains(' ')).map(|_| text.into()),
        );
    }
}

fn is_guard(kind: AstKind) -> bool {
    matches!(
        kind,
        AstKind::Function(_)
            | AstKind::ArrowFunctionExpression(_)
            | AstKind::TryStatement(_)
            | AstKind::IfStatement(_)
    )
}

impl<'a> Visit<'a> for Survey {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        self.guards += usize::from(is_guard(kind));
        match kind {
            AstKind::ImportDeclaration(import) => {
                self.import(import.source.value.as_str().unwrap_or_default())
            }
            AstKind::ExportFromDeclaration(export) => {
                self.import(export.source.value.as_str().unwrap_or_default())
            }
            AstKind::ExportAllDeclaration(export) => {
                self.import(export.source.value.as_str().unwrap_or_default())
            }
            AstKind::ImportExpression(import) if let Some((name, true)) = leading_text(&import.source) => {
                self.import(name)
            }
            AstKind::CallExpression(call) => self.call(call),
            AstKind::StringLiteral(text) => self.text(text.value.as_str().unwrap_or_default()),
            AstKind::TemplateLiteral(template) => self.text(&template.quasis[0].value.raw),
            _ => {}
        }
    }

    fn leave_node(&mut self, kind: AstKind<'a>) {
        self.guards -= usize::from(is_guard(kind));
    }
}
