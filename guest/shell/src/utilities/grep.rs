//! `grep`.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::call::Call;
use crate::options::Options;
use crate::pattern::Pattern;
use crate::regex::{Regex, Syntax, translate};
use crate::shell::{Outcome, Stop};
use crate::system::files;
use crate::system::stream::Stream;
use crate::text;

const OPTIONS: &str = "E|extended-regexp F|fixed-strings G|basic-regexp P|perl-regexp e|regexp: f|file: i|y|ignore-case v|invert-match \
    w|word-regexp x|line-regexp c|count l|files-with-matches L|files-without-match m|max-count: o|only-matching q|quiet|silent s|no-messages \
    n|line-number H|with-filename h|no-filename r|R|recursive|dereference-recursive include: exclude: exclude-dir: A|after-context: \
    B|before-context: C|context: a|text I U z|null-data Z|null color|colour? line-buffered no-group-separator";

struct Search {
    options: Options,
    regexes: Vec<Rc<Regex>>,
    with_names: bool,
    found: bool,
    /// Some context has been printed, so the next group needs a separator.
    printed: bool,
}

pub(super) async fn grep(call: &mut Call<'_>) -> Outcome {
    call.failure = 2;
    let mut options = call.options(OPTIONS)?;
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
    let regexes = compile(&patterns, &options, call.name)?;
    let names = operands(call, &options);
    let several = options.operands.len() > 1 || options.has("r") && names != options.operands;
    let with_names = options.last_of(&["H", "h"]).map_or(several, |key| key == "H");
    let mut search = Search { options, regexes, with_names, found: false, printed: false };
    for name in names {
        if search.options.last_of(&["q", "l", "L", "c"]).is_none() && call.is_output(&name) {
            call.warn(&format!("{name}: input file is also the output"));
            continue;
        }
        match if search.options.has("s") {
            call.open(&name).inspect_err(|_| call.status = 2).ok()
        } else {
            call.try_open(&name)
        } {
            Some(input) => {
                search.file(call, &input, if name == "-" { "(standard input)" } else { &name }).await?
            }
            None => continue,
        }
    }
    call.status = call.status.max((!search.found).into());
    Ok(())
}

fn compile(patterns: &[String], options: &Options, program: &str) -> Outcome<Vec<Rc<Regex>>> {
    let syntax = match (options.last_of(&["E", "F", "G", "P"]), program) {
        (Some("E"), _) | (None, "egrep") => Syntax::Extended,
        (Some("F"), _) | (None, "fgrep") => Syntax::Fixed,
        (Some("P"), _) => Syntax::Perl,
        _ => Syntax::Basic,
    };
    let mut sources = patterns
        .iter()
        .flat_map(|pattern| pattern.split('\n'))
        .map(|pattern| translate(pattern, syntax, false))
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
    let listed = |key, name: &str| {
        options
            .values(key)
            .any(|pattern| Pattern::new(pattern.trim_end_matches('/'), false).matches(files::base_name(name)))
    };
    let wanted =
        |name: &str| !listed("exclude", name) && (!options.has("include") || listed("include", name));
    let mut names = Vec::new();
    for root in
        if options.operands.is_empty() && options.has("r") { vec![String::new()] } else { options.inputs() }
    {
        let path = files::join(&call.shell.cwd, &root);
        if !options.has("r") || !files::is_folder(&path) {
            names.extend((root == "-" || wanted(&root)).then_some(root));
            continue;
        }
        let walked = files::walk(&root, &files::resolve_links(&path), &mut |name, _, metadata| {
            names.extend((metadata.is_file() && wanted(name)).then(|| name.to_owned()));
            Ok(name == root || !listed("exclude-dir", name))
        });
        call.checked(walked);
    }
    names
}

impl Search {
    fn show(&self, call: &mut Call, name: &str, number: u64, mark: char, line: &str) {
        if self.with_names {
            call.print(&format!("{name}{}", if self.options.has("Z") { '\0' } else { mark }));
        }
        if self.options.has("n") {
            call.print(&format!("{number}{mark}"));
        }
        call.print(line);
        call.write(&[self.options.delimiter()]);
    }

    async fn file(&mut self, call: &mut Call<'_>, input: &Stream, name: &str) -> Outcome {
        let options = &self.options;
        let context =
            |key| Ok::<_, String>(options.number::<usize>(key)?.or(options.number("C")?).unwrap_or(0));
        let (before, after, limit) = (context("B")?, context("A")?, options.number("m")?.unwrap_or(u64::MAX));
        let separated = options.last_of(&["A", "B", "C"]).is_some() && !options.has("no-group-separator");
        let (summary, invert, delimiter) = (
            options.last_of(&["q"]).or(options.last_of(&["l", "L"])).or(options.last_of(&["c"])),
            options.has("v"),
            options.delimiter(),
        );
        let guarded = !options.has("a") && delimiter != 0;
        if input.buffered() == 0 {
            input.fill().await?;
        }
        let has_nul = guarded && input.record_length(0, 0).is_some();
        let (mut number, mut count, mut trailing, mut last_shown) = (0, 0, 0, None);
        let mut leading = VecDeque::new();
        while (count < limit || trailing > 0)
            && !(has_nul && options.has("I"))
            && let Some((line, _)) = call.record(input, delimiter).await?
        {
            number += 1;
            let matched = self
                .regexes
                .iter()
                .try_fold(false, |found, regex| if found { Ok(true) } else { regex.is_match(&line) })?;
            if matched == invert || count == limit {
                if trailing > 0 {
                    (trailing, last_shown) = (trailing - 1, Some(number));
                    self.show(call, name, number, '-', &line);
                } else if before > 0 {
                    leading.push_back((number, line));
                    leading.drain(..leading.len().saturating_sub(before));
                }
                continue;
            }
            (count, self.found) = (count + 1, true);
            match summary {
                Some("q") => return Err(Stop::Exit(0)),
                Some("c") => continue,
                Some(_) => break,
                None if has_nul
                    || guarded && !line.is_ascii() && !options.has("o") && line.contains(text::is_raw) =>
                {
                    call.note(&format!("{name}: binary file matches"));
                    break;
                }
                None => {}
            }
            if separated
                && std::mem::replace(&mut self.printed, true)
                && last_shown != Some(number - leading.len() as u64 - 1)
            {
                call.println("--");
            }
            leading.drain(..).for_each(|(number, line)| self.show(call, name, number, '-', &line));
            (trailing, last_shown) = (after, Some(number));
            if !options.has("o") {
                self.show(call, name, number, ':', &line);
            } else if let Some(regex) = self.regexes.first() {
                for (whole, _) in
                    regex.all(&line, usize::MAX)?.into_iter().filter(|(whole, _)| !whole.is_empty())
                {
                    self.show(call, name, number, ':', &line[whole]);
                }
            }
        }
        match summary {
            Some("c") if self.with_names => call.println(&format!("{name}:{count}")),
            Some("c") => call.println(&count.to_string()),
            Some(list @ ("l" | "L")) if (count > 0) == (list == "l") => {
                call.print(&format!("{name}{}", if options.has("Z") { '\0' } else { '\n' }))
            }
            _ => {}
        }
        Ok(())
    }
}
