//! `grep`.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use crate::call::Call;
use crate::options::Options;
use crate::pattern::Pattern;
use crate::regex::{Regex, Syntax, translate};
use crate::shell::{Outcome, Stop};
use crate::system::files;
use crate::system::files::About;
use crate::system::stream::Stream;
use crate::text::{self, Locale};

const OPTIONS: &str = "E|extended-regexp F|fixed-strings G|basic-regexp P|perl-regexp e|regexp: f|file: i|y|ignore-case v|invert-match \
    w|word-regexp x|line-regexp c|count l|files-with-matches L|files-without-match m|max-count: o|only-matching q|quiet|silent s|no-messages \
    n|line-number b|byte-offset label: binary-files: H|with-filename h|no-filename r|R|recursive|dereference-recursive include: exclude: exclude-dir: A|after-context: \
    B|before-context: C|context: a|text I U|binary z|null-data Z|null color|colour? line-buffered no-group-separator \
    0 1 2 3 4 5 6 7 8 9";

struct Search {
    options: Options,
    regexes: Vec<Rc<Regex>>,
    with_names: bool,
    with_numbers: bool,
    with_offsets: bool,
    only_matches: bool,
    is_inverted: bool,
    /// The option by which lines are only counted: `q`, `l`, `L` or `c`.
    summary: Option<&'static str>,
    delimiter: u8,
    before: usize,
    after: usize,
    limit: u64,
    /// Groups of lines have `--` between them.
    is_separated: bool,
    /// What is done with a binary file: `binary`, `text` or `without-match`.
    binary_files: String,
    found: bool,
    /// Some context has been printed, so the next group needs a separator.
    printed: bool,
}

/// A line's number, and how many bytes come before it.
#[derive(Clone, Copy, Default)]
struct Position {
    number: u64,
    offset: u64,
}

/// How far the search of one file has got.
#[derive(Default)]
struct Progress<'a> {
    name: &'a str,
    has_nul: bool,
    /// The number of the last line passed, and the offset after it.
    position: Position,
    count: u64,
    /// How many more lines to show after a selected one, and those to show before the next.
    trailing: usize,
    leading: VecDeque<(Position, String)>,
    last_shown: Option<u64>,
    is_over: bool,
}

pub(super) async fn grep(call: &mut Call<'_>) -> Outcome {
    call.failure = 2;
    call.follow_locale();
    let mut options = call.options(OPTIONS)?;
    // `-12` stands for `-C 12`.
    let digits: String =
        options.given.iter().map(|(key, _)| *key).filter(|key| key.parse::<u8>().is_ok()).collect();
    options.given.extend((!digits.is_empty()).then_some(("C", digits)));
    if options.value("color") == Some("always") {
        return Err("--color=always is not supported in this sandbox".into());
    }
    let mut patterns: Vec<String> = options.values("e").map(str::to_owned).collect();
    for name in options.values("f") {
        patterns.extend(text::decode(&call.read(name).await?).split_terminator('\n').map(str::to_owned));
    }
    if options.last_of(&["e", "f"]).is_none() {
        options.required()?;
        patterns.push(options.operands.remove(0));
    }
    let regexes = compile(&patterns, &options, call.name, call.locale)?;
    let names = operands(call, &options);
    let several = options.operands.len() > 1 || options.has("r") && names != options.operands;
    let with_names = options.last_of(&["H", "h"]).map_or(several, |key| key == "H");
    let mut search = Search::new(options, regexes, with_names)?;
    for name in names {
        if search.summary.is_none() && call.is_output(&name) {
            call.warn(&format!("{name}: input file is also the output"));
            continue;
        }
        let shown =
            if name == "-" { search.options.value("label").unwrap_or("(standard input)") } else { &name }
                .to_owned();
        match call.open_contents(&name) {
            Ok(input) => search.file(call, &input, &shown).await?,
            Err(_) if search.options.has("s") => call.status = 2,
            Err(problem) => call.warn(&problem),
        }
    }
    call.status = call.status.max((!search.found).into());
    Ok(())
}

fn compile(patterns: &[String], options: &Options, program: &str, locale: Locale) -> Outcome<Vec<Rc<Regex>>> {
    let syntax = match (options.last_of(&["E", "F", "G", "P"]), program) {
        (Some("E"), _) | (None, "egrep") => Syntax::Extended,
        (Some("F"), _) | (None, "fgrep") => Syntax::Fixed,
        (Some("P"), _) => Syntax::Perl,
        _ => Syntax::Basic,
    };
    let mut sources = patterns
        .iter()
        .flat_map(|pattern| pattern.split('\n'))
        .map(|pattern| translate(pattern, syntax, locale))
        .collect::<Result<Vec<_>, _>>()?;
    // Joining patterns would renumber their back-references.
    if !sources.is_empty() && (options.has("o") || !sources.iter().any(|source| source.contains("\\1"))) {
        sources = vec![sources.join("|")];
    }
    let compile = |source: String| {
        let source = match options.last_of(&["x"]).or(options.last_of(&["w"])) {
            Some("x") => format!("^(?:{source})$"),
            // Look-around needs the slower engine, so it is kept for when the match itself is shown.
            Some(_) if !options.has("o") => format!(r"(?:^|\W)(?:{source})(?:\W|$)"),
            Some(_) => format!(r"(?<!\w)(?:{source})(?!\w)"),
            None => source,
        };
        Regex::new(if options.has("i") { format!("(?i){source}") } else { source }, syntax != Syntax::Perl)
    };
    Ok(sources.into_iter().map(compile).collect::<Result<_, _>>()?)
}

/// The files to search, with folders opened up and filters applied.
fn operands(call: &mut Call, options: &Options) -> Vec<String> {
    let patterns = |key| -> Vec<Pattern> {
        options.values(key).map(|pattern| Pattern::new(pattern.trim_end_matches('/'), false)).collect()
    };
    let [included, excluded, excluded_folders] = ["include", "exclude", "exclude-dir"].map(patterns);
    let listed = |patterns: &[Pattern], name: &str| {
        patterns.iter().any(|pattern| pattern.matches(files::base_name(name)))
    };
    let wanted = |name: &str| !listed(&excluded, name) && (included.is_empty() || listed(&included, name));
    let roots =
        if options.operands.is_empty() && options.has("r") { vec![String::new()] } else { options.inputs() };
    let is_folder =
        |name: &str| options.has("r") && name != "-" && files::is_folder(&files::join(&call.shell.cwd, name));
    let mut pending: Vec<(bool, String)> =
        roots.into_iter().rev().map(|root| (is_folder(&root), root)).collect();
    let mut names = Vec::new();
    while let Some((is_folder, name)) = pending.pop() {
        if !is_folder {
            names.extend((name == "-" || wanted(&name)).then_some(name));
            continue;
        }
        let listing = files::list_with_types(&files::join(&call.shell.cwd, &name)).about(&name);
        for (child, kind) in call.checked(listing).unwrap_or_default().into_iter().rev() {
            if kind.is_file() || kind.is_dir() && !listed(&excluded_folders, &child) {
                pending.push((kind.is_dir(), files::join(&name, &child)));
            }
        }
    }
    names
}

impl Search {
    fn new(options: Options, regexes: Vec<Rc<Regex>>, with_names: bool) -> Outcome<Self> {
        let context =
            |key| Ok::<_, String>(options.number::<usize>(key)?.or(options.number("C")?).unwrap_or(0));
        let binary_files = match options.last_of(&["a", "I", "binary-files"]) {
            Some("a") => "text",
            Some("I") => "without-match",
            _ => options.value("binary-files").unwrap_or("binary"),
        };
        Ok(Self {
            regexes,
            with_names,
            with_numbers: options.has("n"),
            with_offsets: options.has("b"),
            only_matches: options.has("o"),
            is_inverted: options.has("v"),
            summary: options.last_of(&["q"]).or(options.last_of(&["l", "L"])).or(options.last_of(&["c"])),
            delimiter: options.delimiter(),
            before: context("B")?,
            after: context("A")?,
            limit: options.number("m")?.unwrap_or(u64::MAX),
            is_separated: options.last_of(&["A", "B", "C"]).is_some() && !options.has("no-group-separator"),
            binary_files: binary_files.into(),
            found: false,
            printed: false,
            options,
        })
    }

    fn show(&self, call: &mut Call, name: &str, position: Position, mark: u8, line: &str) {
        if self.with_names {
            call.print(name);
            call.write(&[if self.options.has("Z") { 0 } else { mark }]);
        }
        for (is_shown, number) in [(self.with_numbers, position.number), (self.with_offsets, position.offset)]
        {
            if is_shown {
                call.print(&number.to_string());
                call.write(&[mark]);
            }
        }
        call.print(line);
        call.write(&[self.delimiter]);
    }

    async fn file(&mut self, call: &mut Call<'_>, input: &Stream, name: &str) -> Outcome {
        let mut progress = Progress { name, is_over: self.limit == 0, ..Progress::default() };
        while !progress.is_over
            && let length @ 1.. = call.records_in_hand(input, self.delimiter).await?
        {
            let unread = input.consume(length, |bytes| {
                progress.has_nul |=
                    self.delimiter != 0 && self.binary_files != "text" && memchr::memchr(0, bytes).is_some();
                progress.is_over = progress.has_nul && self.binary_files == "without-match";
                self.search(call, &mut progress, &call.locale.decode(bytes))
            });
            input.give_back(unread?);
        }
        let Progress { count, .. } = progress;
        match self.summary {
            Some("c") if self.with_names => call.println(&format!("{name}:{count}")),
            Some("c") => call.println(&count.to_string()),
            Some(list @ ("l" | "L")) if (count > 0) == (list == "l") => {
                call.print(&format!("{name}{}", if self.options.has("Z") { '\0' } else { '\n' }))
            }
            _ => {}
        }
        Ok(())
    }

    /// Goes through whole lines, and gives how many bytes of them it had no need of.
    fn search(&mut self, call: &mut Call, progress: &mut Progress, lines: &str) -> Outcome<usize> {
        let mut from = 0;
        // Each pattern's next line is kept, so that a rare one is not sought again for every match of another.
        let mut next: Vec<Option<Range<usize>>> = self
            .regexes
            .iter()
            .map(|regex| regex.find_line(lines, 0, self.delimiter))
            .collect::<Result<_, _>>()?;
        while from < lines.len() && !progress.is_over {
            for (regex, line) in self.regexes.iter().zip(&mut next) {
                if line.as_ref().is_some_and(|line| line.start < from) {
                    *line = regex.find_line(lines, from, self.delimiter)?;
                }
            }
            let matched = next.iter().flatten().min_by_key(|line| line.start).cloned();
            let others_end = matched.as_ref().map_or(lines.len(), |line| line.start);
            if !self.is_inverted && self.before == 0 && progress.trailing == 0 {
                self.skip(progress, &lines[std::mem::replace(&mut from, others_end)..others_end]);
            }
            while from < others_end && !progress.is_over {
                let end = memchr::memchr(self.delimiter, &lines.as_bytes()[from..])
                    .map_or(lines.len(), |length| from + length);
                self.take(
                    call,
                    progress,
                    &lines[std::mem::replace(&mut from, end + 1)..end],
                    self.is_inverted,
                )?;
            }
            if let Some(line) = matched.filter(|_| !progress.is_over) {
                from = line.end + 1;
                self.take(call, progress, &lines[line], !self.is_inverted)?;
            }
        }
        Ok(text::encode(lines.get(from..).unwrap_or_default()).len())
    }

    fn skip(&self, progress: &mut Progress, lines: &str) {
        if self.with_numbers || self.with_offsets || self.is_separated {
            progress.position.number += memchr::memchr_iter(self.delimiter, lines.as_bytes()).count() as u64;
            progress.position.offset += text::encode(lines).len() as u64;
        }
    }

    fn take(&mut self, call: &mut Call, progress: &mut Progress, line: &str, is_selected: bool) -> Outcome {
        progress.position.number += 1;
        let position = progress.position;
        if self.with_offsets {
            progress.position.offset += text::encode(line).len() as u64 + 1;
        }
        if is_selected && progress.count < self.limit {
            (progress.count, self.found) = (progress.count + 1, true);
            match self.summary {
                Some("q") => return Err(Stop::Exit(0)),
                Some("c") => {}
                Some(_) => progress.is_over = true,
                None => self.show_selected(call, progress, position, line)?,
            }
        } else if progress.trailing > 0 {
            (progress.trailing, progress.last_shown) = (progress.trailing - 1, Some(position.number));
            self.show(call, progress.name, position, b'-', line);
        } else if self.before > 0 {
            progress.leading.push_back((position, line.into()));
            progress.leading.drain(..progress.leading.len().saturating_sub(self.before));
        }
        progress.is_over |= progress.count == self.limit && progress.trailing == 0;
        Ok(())
    }

    fn show_selected(
        &mut self,
        call: &mut Call,
        progress: &mut Progress,
        position: Position,
        line: &str,
    ) -> Outcome {
        let name = progress.name;
        let is_garbled = || {
            call.locale == Locale::Utf8
                && !self.only_matches
                && self.delimiter != 0
                && self.binary_files != "text"
                && line.contains(text::is_raw)
        };
        if progress.has_nul || !line.is_ascii() && is_garbled() {
            call.note(&format!("{name}: binary file matches"));
            progress.is_over = true;
            return Ok(());
        }
        let follows_on = progress.last_shown == Some(position.number - progress.leading.len() as u64 - 1);
        if self.is_separated && std::mem::replace(&mut self.printed, true) && !follows_on {
            call.println("--");
        }
        while let Some((position, line)) = progress.leading.pop_front() {
            self.show(call, name, position, b'-', &line);
        }
        (progress.trailing, progress.last_shown) = (self.after, Some(position.number));
        match self.regexes.first().filter(|_| self.only_matches) {
            None => self.show(call, name, position, b':', line),
            Some(regex) => {
                for span in regex.spans(line, usize::MAX)?.into_iter().filter(|span| !span.is_empty()) {
                    let before = if self.with_offsets { text::encode(&line[..span.start]).len() } else { 0 };
                    self.show(
                        call,
                        name,
                        Position { offset: position.offset + before as u64, ..position },
                        b':',
                        &line[span],
                    );
                }
            }
        }
        Ok(())
    }
}
