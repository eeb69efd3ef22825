//! Parses a sed script.

use std::rc::Rc;
use std::str::Chars;

use crate::regex::{Regex, Syntax, escaped_character, translate};
use crate::text::Locale;

pub(super) enum Address {
    Line(u64),
    Last,
    /// `first~step`.
    Step(u64, u64),
    /// `+count`, as the end of a range.
    Following(u64),
    /// An empty pattern means the one last used.
    Match(Option<Rc<Regex>>),
}

pub(super) enum Replacement {
    Text(char),
    Group(usize),
    /// `\U`, `\L`, `\u`, `\l` or `\E`.
    Case(char),
}

pub(super) struct Substitution {
    pub(super) regex: Option<Rc<Regex>>,
    pub(super) replacement: Vec<Replacement>,
    pub(super) global: bool,
    pub(super) occurrence: usize,
    pub(super) print: bool,
}

pub(super) enum Action {
    /// A command's letter and its argument, if any.
    Plain(char, String),
    /// `{`, `b`, `t` or `T`, with the index of the command that it leads to.
    Jump(char, usize),
    Substitute(Substitution),
    Translate(Vec<(char, char)>),
}

pub(super) struct Command {
    pub(super) from: Option<Address>,
    pub(super) to: Option<Address>,
    pub(super) negated: bool,
    pub(super) action: Action,
}

struct Parser<'a> {
    rest: Chars<'a>,
    syntax: Syntax,
    locale: Locale,
}

pub(super) fn parse(script: &str, syntax: Syntax, locale: Locale) -> Result<Vec<Command>, String> {
    let mut parser = Parser { rest: script.chars(), syntax, locale };
    let (mut commands, mut blocks) = (Vec::<Command>::new(), Vec::new());
    while {
        parser.take(|c| c.is_whitespace() || c == ';');
        !parser.rest.as_str().is_empty()
    } {
        let command = parser.command()?;
        match command.action {
            Action::Plain('{', _) => blocks.push(commands.len()),
            Action::Plain('}', _) => {
                let end = commands.len();
                commands[blocks.pop().ok_or("unexpected `}'")?].action = Action::Jump('{', end);
            }
            _ => {}
        }
        commands.push(command);
    }
    for at in 0..commands.len() {
        if let Action::Plain(letter @ ('b' | 't' | 'T'), label) = &commands[at].action {
            let labelled = commands
                .iter()
                .position(|command| matches!(&command.action, Action::Plain(':', name) if name == label));
            let target = labelled
                .or(label.is_empty().then_some(commands.len()))
                .ok_or_else(|| format!("can't find label for jump to `{label}'"))?;
            commands[at].action = Action::Jump(*letter, target);
        }
    }
    if blocks.is_empty() { Ok(commands) } else { Err("unmatched `{'".into()) }
}

impl<'a> Parser<'a> {
    fn take(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest.as_str();
        let (taken, rest) = text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()));
        self.rest = rest.chars();
        taken
    }

    fn eat(&mut self, character: char) -> bool {
        self.rest.as_str().starts_with(character) && self.rest.next().is_some()
    }

    fn blanks(&mut self) {
        self.take(|c| c == ' ' || c == '\t');
    }

    fn number(&mut self) -> Option<u64> {
        self.take(|c| c.is_ascii_digit()).parse().ok()
    }

    /// Text up to an unescaped `delimiter`. In a pattern, one inside brackets does not count.
    fn delimited(&mut self, delimiter: char, pattern: bool) -> Result<String, String> {
        let mut text = String::new();
        loop {
            match self.rest.next().ok_or("unterminated pattern or replacement")? {
                character if character == delimiter => return Ok(text),
                '\\' if delimiter != '&' && self.eat(delimiter) => text.push(delimiter),
                '\\' => text.extend(['\\'].into_iter().chain(self.rest.next())),
                '[' if pattern => {
                    let rest = self.rest.as_str();
                    let mut end = usize::from(rest.starts_with('^'));
                    end += usize::from(rest[end..].starts_with(']'));
                    while let Some(next) = rest[end..].chars().next().filter(|next| *next != ']') {
                        end += rest[end..]
                            .strip_prefix("[:")
                            .and_then(|class| class.find(":]"))
                            .map_or(next.len_utf8(), |length| length + 4);
                    }
                    text.extend(["[", &rest[..end]]);
                    self.rest = rest[end..].chars();
                    text.extend(self.rest.next());
                }
                character => text.push(character),
            }
        }
    }

    fn regex(&self, pattern: &str, flags: &str) -> Result<Option<Rc<Regex>>, String> {
        let modes: String = [('I', "(?i)"), ('M', "(?m)")]
            .into_iter()
            .filter(|(flag, _)| flags.to_uppercase().contains(*flag))
            .map(|mode| mode.1)
            .collect();
        (!pattern.is_empty())
            .then(|| Regex::new(modes + &translate(pattern, self.syntax, self.locale)?, true))
            .transpose()
    }

    fn address(&mut self) -> Result<Option<Address>, String> {
        self.blanks();
        Ok(Some(if let Some(line) = self.number() {
            if self.eat('~') { Address::Step(line, self.number().unwrap_or(0)) } else { Address::Line(line) }
        } else if self.eat('$') {
            Address::Last
        } else if self.eat('+') {
            Address::Following(self.number().ok_or("expected a number after `+'")?)
        } else if self.eat('\\') || self.rest.as_str().starts_with('/') {
            let delimiter = self.rest.next().unwrap_or('/');
            let (pattern, flags) = (self.delimited(delimiter, true)?, self.take(|c| c == 'I' || c == 'M'));
            Address::Match(self.regex(&pattern, flags)?)
        } else {
            return Ok(None);
        }))
    }

    fn command(&mut self) -> Result<Command, String> {
        let from = self.address()?;
        self.blanks();
        let to = if self.eat(',') { Some(self.address()?.ok_or("unexpected `,'")?) } else { None };
        let negated = self.take(|c| " \t!".contains(c)).contains('!');
        let letter = self.rest.next().ok_or("missing command")?;
        let action = match letter {
            's' => Action::Substitute(self.substitution()?),
            'y' => {
                let delimiter = self.rest.next().unwrap_or('/');
                let [from, to] = [self.delimited(delimiter, false)?, self.delimited(delimiter, false)?]
                    .map(|set| unescape(&set));
                if from.chars().count() != to.chars().count() {
                    return Err("strings for `y' command are different lengths".into());
                }
                Action::Translate(from.chars().zip(to.chars()).collect())
            }
            'a' | 'i' | 'c' => Action::Plain(letter, self.text()?),
            '#' | 'r' | 'w' => Action::Plain(letter, self.take(|c| c != '\n').trim_start().into()),
            ':' | 'b' | 't' | 'T' | 'q' | 'Q' => {
                Action::Plain(letter, self.take(|c| !"\n;}".contains(c)).trim().into())
            }
            _ if "{}=dDgGhHnNpPxz".contains(letter) => Action::Plain(letter, String::new()),
            _ => return Err(format!("command `{letter}' is unknown, or not supported in this sandbox")),
        };
        self.blanks();
        if !"{:aic".contains(letter) && self.rest.as_str().starts_with(|c| !"\n;}#".contains(c)) {
            return Err("extra characters after command".into());
        }
        Ok(Command { from, to, negated, action })
    }

    /// The text of `a`, `i` or `c`, in either its one-line or its traditional form.
    fn text(&mut self) -> Result<String, String> {
        self.blanks();
        if self.rest.as_str().is_empty() {
            return Err("expected \\ after `a', `c' or `i'".into());
        }
        if self.eat('\\') && !self.eat('\n') && self.rest.as_str().is_empty() {
            return Ok(String::new());
        }
        let mut text = String::new();
        while let Some(character) = self.rest.next().filter(|c| *c != '\n') {
            text.push(character);
            text.extend((character == '\\').then(|| self.rest.next()).flatten());
        }
        Ok(unescape(&text) + "\n")
    }

    fn substitution(&mut self) -> Result<Substitution, String> {
        let delimiter = self.rest.next().unwrap_or('/');
        let (pattern, written) = (self.delimited(delimiter, true)?, self.delimited(delimiter, false)?);
        let flags = &self.take(|c| c.is_ascii_digit() || "gpiImM ".contains(c)).replace(' ', "");
        let regex = self.regex(&pattern, flags)?;
        let (mut replacement, mut rest) = (Vec::new(), written.chars());
        while let Some(character) = rest.next() {
            replacement.push(match (character, (character == '\\').then(|| rest.next()).flatten()) {
                ('&', _) => Replacement::Group(0),
                (_, Some(digit @ '0'..='9')) => match digit as usize - '0' as usize {
                    group if regex.as_ref().is_some_and(|regex| group >= regex.group_names().len()) => {
                        return Err(format!("invalid reference \\{group} on `s' command's RHS"));
                    }
                    group => Replacement::Group(group),
                },
                (_, Some(mode @ ('U' | 'L' | 'u' | 'l' | 'E'))) => Replacement::Case(mode),
                (_, Some(letter)) => {
                    Replacement::Text(escaped_character(letter, &mut rest).unwrap_or(letter))
                }
                (_, None) => Replacement::Text(character),
            });
        }
        let occurrence = flags.trim_matches(char::is_alphabetic).parse().unwrap_or(1_usize).max(1);
        Ok(Substitution {
            regex,
            replacement,
            global: flags.contains('g'),
            occurrence,
            print: flags.contains('p'),
        })
    }
}

fn unescape(text: &str) -> String {
    let (mut out, mut rest) = (String::new(), text.chars());
    while let Some(character) = rest.next() {
        out.extend(if character == '\\' {
            rest.next().map(|letter| escaped_character(letter, &mut rest).unwrap_or(letter))
        } else {
            Some(character)
        });
    }
    out
}
