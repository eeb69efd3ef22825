//! Turns words into text: substitution, then field splitting and pathname expansion.

use super::{Element, Outcome, Shell, braces};
use crate::pattern::{self, Glob, Pattern};
use crate::syntax::{Assignment, Kind, List, Part};
use crate::system::stream::Stream;
use crate::system::tasks::{self, Boxed};
use crate::text;

pub(super) enum Piece {
    /// Unquoted text of the script: a pattern, but never split.
    Literal(String),
    Quoted(String),
    /// The unquoted result of a substitution.
    Split(String),
    /// The gap between two items of `$@`, and what joins them where there are no fields.
    Gap(Option<char>),
}

impl Piece {
    pub(super) fn result(text: String, quoted: bool) -> Self {
        if quoted { Self::Quoted(text) } else { Self::Split(text) }
    }
}

pub(super) fn join(pieces: Vec<Piece>, quote: impl Fn(String) -> String) -> String {
    let texts = pieces.into_iter().map(|piece| match piece {
        Piece::Literal(text) | Piece::Split(text) => text,
        Piece::Quoted(text) => quote(text),
        Piece::Gap(joiner) => joiner.map(String::from).unwrap_or_default(),
    });
    texts.reduce(|all, text| all + &text).unwrap_or_default()
}

/// A field in the making, as runs of text that are quoted or not.
type Field<'a> = Vec<(&'a str, bool)>;

fn split<'a>(pieces: &'a [Piece], separators: &str) -> Vec<Field<'a>> {
    let (mut fields, mut field) = (Vec::new(), Field::new());
    // White space has just ended a field, so one other separator belongs to the same gap.
    let mut after_space = false;
    for piece in pieces {
        match piece {
            Piece::Literal(text) => field.push((text, false)),
            Piece::Quoted(text) => field.push((text, true)),
            Piece::Gap(_) => fields.extend((!field.is_empty()).then(|| std::mem::take(&mut field))),
            Piece::Split(text) => {
                for run in text.split_inclusive(|character| separators.contains(character)) {
                    let separator = run.chars().next_back().filter(|last| separators.contains(*last));
                    let body = &run[..run.len() - separator.map_or(0, char::len_utf8)];
                    field.extend((!body.is_empty()).then_some((body, false)));
                    let Some(separator) = separator else { continue };
                    let space = " \t\n".contains(separator);
                    let ends = !field.is_empty() || !space && !after_space;
                    fields.extend(ends.then(|| std::mem::take(&mut field)));
                    after_space = space && (ends || after_space);
                }
            }
        }
    }
    fields.extend((!field.is_empty()).then_some(field));
    fields
}

impl Shell {
    pub(crate) fn separators(&self) -> &str {
        self.get("IFS").unwrap_or(" \t\n")
    }

    /// Expands a word to one text, with no splitting or globbing.
    pub(crate) async fn expand_text(&mut self, word: &[Part]) -> Outcome<String> {
        Ok(join(self.pieces(word, false).await?, |text| text))
    }

    /// As `expand_text`, and `~` also counts after a colon.
    pub(super) async fn expand_value(&mut self, word: &[Part]) -> Outcome<String> {
        let mut pieces = self.pieces(word, false).await?;
        for piece in &mut pieces {
            if let Piece::Literal(text) = piece
                && text.contains(":~")
            {
                let home = |part: &str| {
                    part.strip_prefix('~')
                        .filter(|rest| rest.is_empty() || rest.starts_with('/'))
                        .zip(self.get("HOME"))
                        .map(|(rest, home)| format!("{home}{rest}"))
                };
                *text = text
                    .split(':')
                    .enumerate()
                    .map(|(at, part)| home(part).filter(|_| at > 0).unwrap_or(part.into()))
                    .collect::<Vec<_>>()
                    .join(":");
            }
        }
        Ok(join(pieces, |text| text))
    }

    pub(super) async fn expand_pattern(&mut self, word: &[Part], ignore_case: bool) -> Outcome<Pattern> {
        let pattern = join(self.pieces(word, false).await?, |text| pattern::escape(&text));
        Ok(Pattern::in_locale(&pattern, ignore_case, self.locale()))
    }

    pub(super) async fn expand_number(&mut self, word: &[Part]) -> Outcome<i64> {
        let mut pieces = Vec::new();
        self.add_pieces(word, true, &mut pieces).await?;
        self.evaluate(&join(pieces, |text| text))
    }

    pub(crate) async fn expand_fields(&mut self, word: &[Part], fields: &mut Vec<String>) -> Outcome {
        let Some(words) = braces::expand(word).filter(|_| self.settings.braceexpand) else {
            return self.add_fields(word, fields).await;
        };
        for word in &words {
            self.add_fields(word, fields).await?;
        }
        Ok(())
    }

    async fn add_fields(&mut self, word: &[Part], fields: &mut Vec<String>) -> Outcome {
        const WILD: [char; 4] = ['*', '?', '[', '('];
        if let [Part::Literal(text)] = word
            && !text.contains('~')
            && (text == "[" || !text.contains(WILD))
        {
            fields.push(text.clone());
            return Ok(());
        }
        let mut pieces = self.pieces(word, false).await?;
        // As in an assignment, in a word such as `PREFIX=~/tools`.
        if let (Some(Part::Literal(_)), Some(Piece::Literal(text))) = (word.first(), pieces.first_mut())
            && let Some((name, rest)) = text.split_once("=~").filter(|(name, _)| text::is_name(name))
            && (rest.starts_with(['/', ':']) || rest.is_empty() && word.len() == 1)
            && let Some(home) = self.get("HOME")
        {
            let start = Piece::Quoted(format!("{name}={home}"));
            *text = rest.into();
            pieces.insert(0, start);
        }
        let settings = &self.settings;
        for field in split(&pieces, self.separators()) {
            let text: String = field.iter().map(|(text, _)| *text).collect();
            if !settings.noglob && field.iter().any(|(text, quoted)| !quoted && text.contains(WILD)) {
                let pattern: String = field
                    .iter()
                    .map(|&(text, quoted)| if quoted { pattern::escape(text) } else { text.into() })
                    .collect();
                if Pattern::new(&pattern, false).literal().is_none() {
                    let paths = self.glob(&pattern);
                    if paths.is_empty() && settings.failglob {
                        return Err(format!("no match: {text}").into());
                    }
                    if !paths.is_empty() || settings.nullglob {
                        fields.extend(paths);
                        continue;
                    }
                }
            }
            fields.push(text);
        }
        Ok(())
    }

    /// The paths that match, less those that `GLOBIGNORE` names.
    pub(crate) fn glob(&self, pattern: &str) -> Vec<String> {
        let (settings, ignored) = (&self.settings, self.get("GLOBIGNORE").unwrap_or_default());
        let dot_files = settings.dotglob || !ignored.is_empty();
        let glob = Glob {
            cwd: &self.cwd,
            dot_files,
            ignore_case: settings.nocaseglob,
            recursive: settings.globstar,
        };
        let mut paths = glob.expand(pattern);
        // A colon in a class such as `[:alpha:]` separates nothing, and a wildcard matches no slash.
        let mut brackets = 0;
        for unwanted in ignored.split_terminator(|c| {
            brackets += i32::from(c == '[') - i32::from(c == ']');
            c == ':' && brackets <= 0
        }) {
            let (depth, unwanted) =
                (unwanted.matches('/').count(), Pattern::new(unwanted, settings.nocaseglob));
            paths.retain(|path| path.matches('/').count() != depth || !unwanted.matches(path));
        }
        paths
    }

    pub(crate) async fn expand_elements(&mut self, written: &[Assignment]) -> Outcome<Vec<Element>> {
        let mut elements = Vec::new();
        for Assignment { index, append, value, .. } in written {
            if let Some(index) = index {
                let key = Some(self.expand_text(index).await?);
                elements.push(Element { key, append: *append, value: self.expand_value(value).await? });
            } else {
                let mut fields = Vec::new();
                self.expand_fields(value, &mut fields).await?;
                elements.extend(fields.into_iter().map(|value| Element { key: None, append: false, value }));
            }
        }
        Ok(elements)
    }

    /// Substitutes in a whole word, which may start with a tilde.
    pub(super) async fn pieces(&mut self, word: &[Part], quoted: bool) -> Outcome<Vec<Piece>> {
        let mut pieces = Vec::new();
        self.add_pieces(word, quoted, &mut pieces).await?;
        if let (Some(Part::Literal(_)), Some(Piece::Literal(text))) = (word.first(), pieces.first_mut()) {
            let end = text.find(['/', ':']).or((word.len() == 1).then_some(text.len())).unwrap_or(0);
            let variable = [("~", "HOME"), ("~+", "PWD"), ("~-", "OLDPWD")]
                .into_iter()
                .find(|(prefix, _)| *prefix == &text[..end]);
            if let Some(folder) = variable.and_then(|(_, name)| self.get(name)) {
                text.drain(..end);
                pieces.insert(0, Piece::Quoted(folder.into()));
            }
        }
        Ok(pieces)
    }

    fn add_pieces<'a>(
        &'a mut self,
        word: &'a [Part],
        quoted: bool,
        pieces: &'a mut Vec<Piece>,
    ) -> Boxed<'a, Outcome> {
        Box::pin(async move {
            for part in word {
                match part {
                    Part::Literal(text) => pieces.push(Piece::Literal(text.clone())),
                    Part::Quoted(text) => pieces.push(Piece::Quoted(text.clone())),
                    Part::DoubleQuoted(parts) if parts.is_empty() => {
                        pieces.push(Piece::Quoted(String::new()))
                    }
                    Part::DoubleQuoted(parts) => self.add_pieces(parts, true, pieces).await?,
                    Part::Parameter(parameter) => self.substitute(parameter, quoted, pieces).await?,
                    Part::Command(list) => {
                        pieces.push(Piece::result(Box::pin(self.command_output(list)).await, quoted))
                    }
                    Part::Arithmetic(word) => {
                        pieces.push(Piece::result(self.expand_number(word).await?.to_string(), quoted))
                    }
                    Part::Process { list, output } => {
                        pieces.push(Piece::Quoted(self.start_substitution(list.clone(), *output)))
                    }
                    Part::Array(_) => return Err("cannot assign list to array member".into()),
                    Part::Invalid(message) => return Err(message.as_str().into()),
                }
            }
            Ok(())
        })
    }

    async fn command_output(&mut self, list: &List) -> String {
        let (output, capture) = Stream::capture();
        let mut child = self.fork();
        child.settings.errexit &= self.settings.inherit_errexit || self.settings.posix;
        child.trace_depth += 1;
        child.descriptors.insert(1, capture);
        // A launcher waits for this, and is not replaced by it.
        let was_only_a_launcher = self.process.is_only_a_launcher.replace(false);
        // `$(<file)` stands for `$(cat <file)`.
        let outcome = if let [statement] = list.as_slice()
            && let [pipeline] = statement.pipelines.as_slice()
            && let [command] = pipeline.commands.as_slice()
            && matches!(&command.kind, Kind::Simple { assignments, arguments, .. } if assignments.is_empty() && arguments.is_empty())
            && matches!(command.redirects.as_slice(), [redirect] if redirect.operator == "<")
        {
            match child.redirect(&command.redirects).await {
                Ok(()) => Ok(child.run_program(&["cat".into()]).await),
                Err(stop) => Err(stop),
            }
        } else {
            child.run_list(list).await
        };
        self.status = child.finish(outcome).await;
        self.substitution_status = Some(self.status);
        let mut bytes =
            self.while_alive(output.read_to_end()).await.ok().and_then(Result::ok).unwrap_or_default();
        self.process.is_only_a_launcher.set(was_only_a_launcher);
        if bytes.contains(&0) {
            self.warn("warning: command substitution: ignored null byte in input");
            bytes.retain(|byte| *byte != 0);
        }
        bytes.truncate(bytes.iter().rposition(|byte| *byte != b'\n').map_or(0, |last| last + 1));
        text::decode(&bytes)
    }

    fn start_substitution(&mut self, list: List, output: bool) -> String {
        let (reader, writer) = Stream::pipe();
        let (ours, theirs) = if output { (writer, (0, reader)) } else { (reader, (1, writer)) };
        let mut child = self.fork_process();
        child.descriptors.insert(theirs.0, theirs.1);
        let title = format!("the process substitution on line {}", self.line);
        self.add_job(tasks::spawn(
            child.process.clone(),
            Some(title.into()),
            Box::pin(async move {
                let outcome = child.run_list(&list).await;
                child.finish(outcome).await
            }),
        ));
        let number = (10..64)
            .rev()
            .chain(64..)
            .find(|number| !self.descriptors.contains_key(number))
            .unwrap_or_default();
        self.descriptors.insert(number, ours);
        self.substitutions.push(number);
        format!("/dev/fd/{number}")
    }
}
