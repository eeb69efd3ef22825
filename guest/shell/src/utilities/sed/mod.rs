//! `sed`.

mod script;

use std::collections::VecDeque;
use std::rc::Rc;

use script::{Action, Address, Command, Replacement, Substitution};

use crate::call::Call;
use crate::regex::{Regex, Syntax};
use crate::shell::Outcome;
use crate::system::files::{self, About};
use crate::system::replace;
use crate::system::stream::Stream;
use crate::text::{Locale, decode, encode};

#[derive(Default)]
struct Editor {
    quiet: bool,
    delimiter: u8,
    inputs: VecDeque<Rc<Stream>>,
    /// Only a script that uses `$` reads ahead, so that the others stream.
    needs_last: bool,
    last: bool,
    line: u64,
    terminated: bool,
    /// The last line written had no newline, and gets one if anything follows.
    owes_newline: bool,
    pattern: String,
    hold: String,
    appended: String,
    output: String,
    replaced: bool,
    last_regex: Option<Rc<Regex>>,
    /// For each command inside its range, the line on which the range began.
    ranges: Vec<Option<u64>>,
    quit: bool,
    in_place: bool,
}

pub(super) async fn sed(call: &mut Call<'_>) -> Outcome {
    let mut options = call.options("n|quiet|silent e|expression: f|file: E|r|regexp-extended i|in-place? s|separate z|null-data u|unbuffered")?;
    let mut pieces = Vec::new();
    for (key, value) in &options.given {
        match *key {
            "e" => pieces.push(value.clone()),
            "f" => pieces.push(call.read_code(value).await?),
            _ => {}
        }
    }
    if pieces.is_empty() {
        options.required()?;
        pieces.push(options.operands.remove(0));
    }
    call.follow_locale();
    let syntax = Syntax::Sed { is_extended: options.has("E") };
    let commands = script::parse(&call.locale.recode(&pieces.join("\n")), syntax, call.locale)?;
    for command in &commands {
        if let Action::Plain('w', name) = &command.action {
            call.shell.open(&Locale::Utf8.recode(name), ">").about(name)?;
        }
    }
    let needs_last = commands.iter().any(|command| {
        [&command.from, &command.to].iter().any(|address| matches!(address, Some(Address::Last)))
    });
    let mut editor = Editor {
        quiet: options.has("n"),
        delimiter: options.delimiter(),
        needs_last,
        in_place: options.has("i"),
        ..Editor::default()
    };
    let names = if editor.in_place { options.required()?.to_vec() } else { options.inputs() };
    call.failure = 2;
    for names in names.chunks(if editor.in_place || options.has("s") { 1 } else { usize::MAX }) {
        editor.inputs = names.iter().filter_map(|name| call.try_open(name)).collect();
        if editor.quit || editor.inputs.is_empty() {
            continue;
        }
        editor.line = 0;
        editor.ranges = commands
            .iter()
            .map(|command| matches!(command.from, Some(Address::Line(0))).then_some(0))
            .collect();
        while !editor.quit && (editor.next_line_in_hand(call) || editor.next_line(call).await?) {
            editor.cycle(call, &commands).await?;
        }
        if let Some(suffix) = options.value("i") {
            replace(call, &names[0], suffix, &encode(&std::mem::take(&mut editor.output)))?;
            editor.owes_newline = false;
        }
    }
    call.print(&editor.output);
    Ok(())
}

/// As in GNU's, a link is replaced and not followed, and `*` in the suffix stands for the name.
fn replace(call: &Call, name: &str, suffix: &str, edited: &[u8]) -> Outcome {
    let path = call.shell.path(name);
    if !std::fs::metadata(&path).about(name)?.is_file() {
        return Err(format!("couldn't edit {name}: not a regular file").into());
    }
    let mode = files::mode(&path);
    let backup = if suffix.contains('*') { suffix.replace('*', name) } else { format!("{name}{suffix}") };
    if backup != name {
        replace::Replacement::of_file(&path, mode)
            .and_then(|old| old.put(&call.shell.path(&backup)))
            .about(&backup)?;
    }
    Ok(replace::Replacement::of_bytes(edited, mode).put(&path).about(name)?)
}

impl Editor {
    async fn at_end(&mut self, call: &mut Call<'_>) -> Outcome<bool> {
        if !self.in_place {
            call.print(&self.output);
            self.output.clear();
        }
        while let Some(input) = self.inputs.front()
            && input.buffered() == 0
        {
            call.flush().await?;
            if !input.fill().await? {
                self.inputs.pop_front();
            }
        }
        Ok(self.inputs.is_empty())
    }

    /// The quick way, for a line that has been read and is not the last.
    fn next_line_in_hand(&mut self, call: &Call) -> bool {
        let Some(input) = self.inputs.front() else { return false };
        let Some(length) = input.record_length(self.delimiter, 0).filter(|length| *length < input.buffered())
        else {
            return false;
        };
        self.pattern.clear();
        input.consume(length, |bytes| self.pattern.push_str(&call.locale.decode(&bytes[..length - 1])));
        (self.last, self.terminated, self.line) = (false, true, self.line + 1);
        true
    }

    async fn next_line(&mut self, call: &mut Call<'_>) -> Outcome<bool> {
        let record = if self.at_end(call).await? {
            None
        } else {
            call.record(&self.inputs[0], self.delimiter).await?
        };
        let Some((line, terminated)) = record else { return Ok(false) };
        self.last = (self.needs_last || !terminated) && self.at_end(call).await?;
        (self.pattern, self.terminated, self.line) = (line, terminated || !self.last, self.line + 1);
        Ok(true)
    }

    fn write(&mut self, text: &str) {
        if !text.is_empty() && std::mem::take(&mut self.owes_newline) {
            self.output.push(self.delimiter.into());
        }
        self.output.push_str(text);
    }

    fn write_pattern(&mut self) {
        self.output.extend(self.owes_newline.then_some(char::from(self.delimiter)));
        self.output.push_str(&self.pattern);
        self.output.extend(self.terminated.then_some(char::from(self.delimiter)));
        self.owes_newline = !self.terminated;
    }

    fn end_cycle(&mut self, print: bool) {
        if print && !self.quiet {
            self.write_pattern();
        }
        let appended = std::mem::take(&mut self.appended);
        self.write(&appended);
    }

    fn regex(&mut self, regex: &Option<Rc<Regex>>) -> Outcome<Rc<Regex>> {
        self.last_regex = regex.clone().or(self.last_regex.take());
        Ok(self.last_regex.clone().ok_or("no previous regular expression")?)
    }

    fn matches(&mut self, address: &Address) -> Outcome<bool> {
        Ok(match address {
            Address::Line(line) | Address::Step(line, 0) => self.line == *line,
            Address::Step(first, step) => self.line >= *first && (self.line - first).is_multiple_of(*step),
            Address::Last => self.last,
            Address::Following(_) => false,
            Address::Match(regex) => self.regex(regex)?.is_match(&self.pattern)?,
        })
    }

    fn selects(&mut self, at: usize, command: &Command) -> Outcome<bool> {
        let Some(from) = &command.from else { return Ok(true) };
        let Some(to) = &command.to else { return self.matches(from) };
        let open = self.ranges[at];
        let start = match open {
            Some(start) => start,
            None if self.matches(from)? => self.line,
            None => return Ok(false),
        };
        let ended = match to {
            Address::Line(line) => self.line >= *line,
            Address::Following(count) => self.line >= start + count,
            Address::Match(_) if start == self.line => false,
            _ => self.matches(to)?,
        };
        self.ranges[at] = (!ended).then_some(start);
        Ok(true)
    }

    async fn cycle(&mut self, call: &mut Call<'_>, commands: &[Command]) -> Outcome {
        let mut next = 0;
        self.replaced = false;
        while let Some(command) = commands.get(next) {
            let at = next;
            next += 1;
            let selected = self.selects(at, command)? != command.negated;
            match &command.action {
                Action::Jump('{', end) => next = if selected { next } else { *end },
                _ if !selected => {}
                Action::Jump(letter, target) => {
                    if *letter == 'b' || std::mem::take(&mut self.replaced) == (*letter == 't') {
                        next = *target;
                    }
                }
                Action::Substitute(substitution) => self.substitute(substitution)?,
                Action::Translate(pairs) => {
                    self.pattern = self
                        .pattern
                        .chars()
                        .map(|c| pairs.iter().find(|pair| pair.0 == c).map_or(c, |pair| pair.1))
                        .collect()
                }
                Action::Plain(letter, argument) => match letter {
                    '=' => self.write(&format!("{}\n", self.line)),
                    // `$a\` adds nothing but a missing final newline.
                    'a' if argument.is_empty() => self.terminated = true,
                    'a' => self.appended.push_str(argument),
                    'i' => self.write(argument),
                    'c' => {
                        self.write(if self.ranges[at].is_none() { argument } else { "" });
                        self.end_cycle(false);
                        return Ok(());
                    }
                    'D' if let Some(newline) = self.pattern.find('\n') => {
                        self.pattern.drain(..=newline);
                        self.end_cycle(false);
                        next = 0;
                    }
                    'd' | 'D' => {
                        self.end_cycle(false);
                        return Ok(());
                    }
                    'g' => self.pattern.clone_from(&self.hold),
                    'G' => self.pattern.extend(["\n", &self.hold]),
                    'h' => self.hold.clone_from(&self.pattern),
                    'H' => self.hold.extend(["\n", &self.pattern]),
                    'x' => std::mem::swap(&mut self.pattern, &mut self.hold),
                    'z' => self.pattern.clear(),
                    'n' | 'N' => {
                        if self.at_end(call).await? {
                            break;
                        }
                        self.end_cycle(*letter == 'n');
                        let before = std::mem::take(&mut self.pattern);
                        self.next_line(call).await?;
                        if *letter == 'N' {
                            self.pattern = before + "\n" + &self.pattern;
                        }
                    }
                    'P' if let Some(newline) = self.pattern.find('\n') => {
                        let first_line = self.pattern[..=newline].to_owned();
                        self.write(&first_line);
                    }
                    'p' | 'P' => self.write_pattern(),
                    'q' | 'Q' => {
                        (self.quit, call.status) = (true, argument.parse().unwrap_or(call.status));
                        if *letter == 'q' {
                            self.end_cycle(true)
                        }
                        return Ok(());
                    }
                    'r' => self.appended.push_str(&decode(
                        &call.read(&Locale::Utf8.recode(argument)).await.unwrap_or_default(),
                    )),
                    'w' if argument == "/dev/stdout" && !self.in_place => self.write_pattern(),
                    'w' => call
                        .shell
                        .open(&Locale::Utf8.recode(argument), ">>")?
                        .write(&encode(&format!("{}\n", self.pattern)))?,
                    _ => {}
                },
            }
        }
        self.end_cycle(true);
        Ok(())
    }

    fn substitute(&mut self, substitution: &Substitution) -> Outcome {
        let limit = if substitution.global { usize::MAX } else { substitution.occurrence };
        let matches = self.regex(&substitution.regex)?.all(&self.pattern, limit)?;
        if matches.len() < substitution.occurrence {
            return Ok(());
        }
        let (mut out, mut copied) = (String::with_capacity(self.pattern.len() + 32), 0);
        for (whole, groups) in &matches[substitution.occurrence - 1..] {
            out.push_str(&self.pattern[copied..whole.start]);
            copied = whole.end;
            let (mut mode, mut once) = ('E', None);
            for piece in &substitution.replacement {
                let is_verbatim = mode == 'E' && once.is_none();
                let mut push = |character: char| match once.take().unwrap_or(mode) {
                    'U' | 'u' => out.extend(character.to_uppercase()),
                    'L' | 'l' => out.extend(character.to_lowercase()),
                    _ => out.push(character),
                };
                match piece {
                    Replacement::Text(character) => push(*character),
                    Replacement::Group(group) => {
                        let text = &self.pattern[groups.get(*group).cloned().flatten().unwrap_or_default()];
                        if is_verbatim { out.push_str(text) } else { text.chars().for_each(push) }
                    }
                    Replacement::Case(letter @ ('u' | 'l')) => once = Some(*letter),
                    Replacement::Case(letter) => mode = *letter,
                }
            }
        }
        (self.pattern, self.replaced) = (out + &self.pattern[copied..], true);
        if substitution.print {
            self.write_pattern();
        }
        Ok(())
    }
}
