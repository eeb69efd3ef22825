//! Finds the code in an interpreter's command line.
//!
//! A mistake here must not hand out a grant, so a script gains the skill's only behind options that
//! are known to change nothing else. The engine still asks before it loads any file.

use super::Language;

/// Positions count from the interpreter's name.
#[derive(Debug, PartialEq)]
pub(crate) enum Code {
    File {
        at: usize,
        has_plain_options: bool,
    },
    /// Python's `-m`.
    Module {
        at: usize,
        has_plain_options: bool,
    },
    /// The code itself, as after `-c`.
    Text(usize),
    /// It comes on standard input.
    Input,
    Unknown,
}

/// What one option means for the words after it.
pub(super) enum Effect {
    Plain,
    /// It may load code, or show what the script does.
    Steers,
    /// The next word belongs to it, and it is plain if this is true.
    TakesOperand(bool),
    StartsText,
    StartsModule,
    Ends(Code),
}

pub(crate) fn code_of(language: Language, argv: &[String]) -> Code {
    let definition = language.definition();
    if !definition.interpreters.contains(&argv[0].as_str()) {
        return Code::Unknown;
    }
    let (mut at, mut has_plain_options) = (1, true);
    while let Some(word) = argv.get(at).filter(|word| word.starts_with(['-', '+'])) {
        at += 1;
        let operand = argv.get(at).map(String::as_str);
        match word.as_str() {
            "-" if definition.dash_ends_options => break,
            "-" => return Code::Input,
            "--" => break,
            _ => {}
        }
        match (definition.option)(word, operand.unwrap_or_default()) {
            Effect::Plain => {}
            Effect::Steers => has_plain_options = false,
            Effect::Ends(code) => return code,
            _ if operand.is_none() => return Code::Unknown,
            Effect::TakesOperand(is_plain) => {
                (at, has_plain_options) = (at + 1, has_plain_options && is_plain)
            }
            Effect::StartsText => return Code::Text(at),
            Effect::StartsModule => return Code::Module { at, has_plain_options },
        }
    }
    if at < argv.len() { Code::File { at, has_plain_options } } else { Code::Input }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_options_may_come_before_a_script_that_gains_grants() {
        let file = |at, has_plain_options| Code::File { at, has_plain_options };
        for (language, line, expected) in [
            (Language::Python, "python3 -uB a.py -c x", file(2, true)),
            (Language::Python, "python3 -W a.py b.py", file(3, false)),
            (Language::Python, "python3 -I a.py", file(2, false)),
            (Language::Python, "python3 -uc x a.py", Code::Text(2)),
            (Language::Python, "python3 -cx a.py", Code::Unknown),
            (Language::Python, "python3 -i a.py", Code::Unknown),
            (Language::Python, "python3 -u -m a.b", Code::Module { at: 3, has_plain_options: true }),
            (Language::Python, "python3 - a.py", Code::Input),
            (Language::Shell, "bash -euo pipefail a.sh", file(3, true)),
            (Language::Shell, "bash -x a.sh", file(2, false)),
            (Language::Shell, "bash -o xtrace a.sh", file(3, false)),
            (Language::Shell, "bash -ec a.sh", Code::Unknown),
            (Language::Shell, "bash -s a.sh", Code::Input),
            (Language::Shell, "bash --rcfile a.sh b.sh", Code::Unknown),
            (Language::Shell, "cat a.sh", Code::Unknown),
            (Language::JavaScript, "node --no-warnings a.js", file(2, true)),
            (Language::JavaScript, "node -r ./b.js a.js", file(3, false)),
            (Language::JavaScript, "node -e x a.js", Code::Unknown),
        ] {
            let argv: Vec<_> = line.split(' ').map(String::from).collect();
            assert_eq!(code_of(language, &argv), expected, "{line}");
        }
    }
}
