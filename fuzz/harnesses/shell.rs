//! The shell's parser must end on any text, give true line numbers, and read back what the shell quotes.

use crate::syntax::{Argument, Kind, Parser, literal};
use crate::text::{backslash_quote, decode, double_quote, single_quote};

pub(crate) fn check(input: &[u8]) {
    let source = decode(input);
    check_script(&source);
    // The shell also parses the values of variables in these ways.
    drop(Parser::new(&source, 1).document());
    drop(Parser::new(&source, 1).array());
    drop(Parser::new(&source, 1).reference());
    // As in bash, a word cannot hold a NUL.
    if !source.contains('\0') {
        for quote in [single_quote, double_quote, backslash_quote] {
            assert_eq!(only_argument(&quote(&source)).as_ref(), Some(&source));
        }
    }
}

fn check_script(source: &str) {
    let mut parser = Parser::new(source, 1);
    loop {
        let (first_line, unread) = (parser.line(), parser.rest().len());
        let parsed = parser.next_line();
        let read = &source[..source.len() - parser.rest().len()];
        assert_eq!(parser.line(), 1 + read.matches('\n').count());
        let statements = match parsed {
            Ok(Some(statements)) => statements,
            Ok(None) => return assert_eq!(parser.rest(), "", "the end of the script was dropped"),
            Err(message) => return assert!(!message.is_empty()),
        };
        assert!(parser.rest().len() < unread, "the shell would run this line for ever");
        let pipelines = statements.iter().flat_map(|statement| &statement.pipelines);
        for command in pipelines.flat_map(|pipeline| &pipeline.commands) {
            assert!((first_line..=parser.line()).contains(&command.line));
        }
    }
}

/// What `echo` is given in `echo WORD`, if that is one piece of plain text.
fn only_argument(word: &str) -> Option<String> {
    let statements = Parser::new(&format!("echo {word}"), 1).program().ok()?;
    let [statement] = statements.as_slice() else { return None };
    let Kind::Simple { arguments, .. } = &statement.pipelines[0].commands[0].kind else { return None };
    let [_, Argument::Word(argument)] = arguments.as_slice() else { return None };
    literal(argument)
}

#[cfg(test)]
#[path = "seeded.rs"]
mod seeded;

#[test]
fn seeded_inputs_pass() {
    seeded::texts(include_str!("../dictionaries/shell.txt"), "", 50_000).for_each(|input| check(&input));
}

#[test]
fn wrong_guesses_inside_one_another_end_in_an_error() {
    let documents: String = (0..60).map(|level| format!("$(($(cat <<E{level}\n")).collect();
    for source in ["$((".repeat(60), "a[$(".repeat(60), documents] {
        let error = Parser::new(&source, 1).program().err().unwrap();
        assert!(error.starts_with("syntax error: too many nested"), "{source}: {error}");
    }
    assert!(Parser::new(&"echo $((echo $((echo a) ) ) )\n".repeat(50_000), 1).program().is_ok());
}

#[test]
fn here_documents_count_towards_the_limit_on_nesting() {
    let source: String = (0..600).map(|level| format!("$(cat <<E{level}\n")).collect();
    let parse = move || Parser::new(&source, 1).program().err().unwrap();
    // As much stack as the engine has.
    let error = std::thread::Builder::new().stack_size(8 << 20).spawn(parse).unwrap().join().unwrap();
    assert!(error.contains("nested more than"), "{error}");
}
