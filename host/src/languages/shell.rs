//! bash and its utilities.

use super::command_line::{Code, Effect};
use super::{Definition, Found};
use crate::compiler::{SHELL, SHELL_PROGRAMS};
use crate::conventions::SHELLS;
use crate::report::Engine;

pub(super) static DEFINITION: Definition = Definition {
    title: "shell",
    reported_as: Engine::Shell,
    engine: Ok(&SHELL),
    library: None,
    stand_in,
    interpreters: &SHELLS,
    option,
    dash_ends_options: true,
    native_runners: |_| &[],
    search: |_, _| Found::InSkill(Vec::new()),
    search_path_variable: None,
    import_calls: &[],
    mentioned_extensions: &["sh"],
};

fn stand_in<'a>(name: &'a str, _: &mut Vec<String>) -> Option<&'a str> {
    let is_ours = SHELLS.into_iter().chain(SHELL_PROGRAMS.lines()).any(|program| program == name);
    is_ours.then_some(if name == "dash" { "sh" } else { name })
}

fn option(word: &str, operand: &str) -> Effect {
    let letters = &word[1..];
    let only = |letters: &str| letters.chars().all(|letter| "eu".contains(letter));
    match letters.strip_suffix('o') {
        _ if matches!(word, "--norc" | "--noprofile") => Effect::Plain,
        _ if letters.contains(['-', 'c', 'O']) => Effect::Ends(Code::Unknown),
        _ if letters.contains('s') => Effect::Ends(Code::Input),
        Some(before) if !before.contains('o') => {
            Effect::TakesOperand(only(before) && matches!(operand, "pipefail" | "errexit" | "nounset"))
        }
        _ if letters.contains('o') => Effect::Ends(Code::Unknown),
        _ if only(letters) => Effect::Plain,
        _ => Effect::Steers,
    }
}
