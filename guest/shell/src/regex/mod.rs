//! Regular expressions. Most run on `regex-automata`, in linear time; back-references and look-around
//! take `fancy-regex`, which backtracks.

mod translate;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use memchr::memmem::Finder;
use regex_automata::{Anchored, Input, MatchKind, meta};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look, Repetition};
pub(crate) use translate::{Syntax, escape, escaped_character, translate};

use crate::text::Locale;

const MAX_CACHED: usize = 256;
const MAX_AUTOMATON_BYTES: usize = 100 << 20;

/// The offsets of a match (group 0) and of its groups.
pub(crate) type Groups = Vec<Option<Range<usize>>>;

enum Engine {
    /// Plain text, which needs no compiling.
    Literal(Box<Finder<'static>>),
    Automaton(Hir, meta::Regex),
    Backtracking(fancy_regex::Regex),
}

pub(crate) struct Regex {
    source: String,
    engine: Engine,
    /// POSIX wants the longest of the alternatives, where both engines take the first.
    wants_longest: bool,
    /// Each of these is made when it is first needed.
    longest_end: OnceCell<Option<meta::Regex>>,
    longest: OnceCell<Option<fancy_regex::Regex>>,
    within_lines: OnceCell<Option<meta::Regex>>,
    caseless: OnceCell<Result<Rc<Self>, String>>,
}

thread_local!(static CACHE: RefCell<BTreeMap<String, Rc<Regex>>> = const { RefCell::new(BTreeMap::new()) });

fn automaton(tree: &Hir, kind: MatchKind) -> Option<meta::Regex> {
    let settings = meta::Config::new().match_kind(kind).dfa(false).nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
    meta::Builder::new().configure(settings).build_from_hir(tree).ok()
}

fn backtracking(source: &str, longest: bool) -> Result<fancy_regex::Regex, String> {
    let built =
        fancy_regex::RegexBuilder::new(source).leftmost_longest(longest).backtrack_limit(usize::MAX).build();
    built.map_err(|error| format!("invalid regular expression: {error}"))
}

/// What matches within any one line of a text, as `tree` would match that line alone.
fn within_lines(tree: &Hir) -> Hir {
    match tree.kind() {
        HirKind::Literal(literal) if literal.0.contains(&b'\n') => Hir::fail(),
        HirKind::Class(Class::Unicode(class)) => {
            let mut class = class.clone();
            class.difference(&ClassUnicode::new([ClassUnicodeRange::new('\n', '\n')]));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Look(Look::Start) => Hir::look(Look::StartLF),
        HirKind::Look(Look::End) => Hir::look(Look::EndLF),
        HirKind::Repetition(repetition) => {
            Hir::repetition(Repetition { sub: within_lines(&repetition.sub).into(), ..*repetition })
        }
        HirKind::Capture(capture) => within_lines(&capture.sub),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(within_lines).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(within_lines).collect()),
        _ => tree.clone(),
    }
}

impl Engine {
    fn new(source: &str) -> Result<Self, String> {
        let plain = source.replace("\\.", ".");
        if escape(&plain) == source {
            return Ok(Self::Literal(Finder::new(&plain).into_owned().into()));
        }
        // `regex-syntax` would take these for a repetition of a repetition.
        let may_be_possessive = ["*+", "++", "?+", "}+"].iter().any(|pair| source.contains(pair));
        if !may_be_possessive
            && let Ok(tree) = regex_syntax::parse(source)
            && let Some(regex) = automaton(&tree, MatchKind::LeftmostFirst)
        {
            return Ok(Self::Automaton(tree, regex));
        }
        backtracking(source, false).map(Self::Backtracking)
    }
}

impl Regex {
    pub(crate) fn in_locale(pattern: &str, syntax: Syntax, locale: Locale) -> Result<Rc<Self>, String> {
        Self::new(translate(pattern, syntax, locale)?, true)
    }

    pub(crate) fn posix(pattern: &str, syntax: Syntax, ignore_case: bool) -> Result<Rc<Self>, String> {
        let regex = Self::in_locale(pattern, syntax, Locale::Utf8)?;
        if ignore_case { regex.ignoring_case() } else { Ok(regex) }
    }

    /// Compiles Perl syntax. `longest` asks for POSIX's choice among alternatives.
    pub(crate) fn new(source: String, longest: bool) -> Result<Rc<Self>, String> {
        let key = format!("{longest}{source}");
        if let Some(regex) = CACHE.with_borrow(|cache| cache.get(&key).cloned()) {
            return Ok(regex);
        }
        let (engine, wants_longest) = (Engine::new(&source)?, longest && source.contains('|'));
        let (longest_end, longest, within_lines, caseless) = Default::default();
        let regex =
            Rc::new(Self { source, engine, wants_longest, longest_end, longest, within_lines, caseless });
        CACHE.with_borrow_mut(|cache| {
            if cache.len() >= MAX_CACHED {
                cache.clear();
            }
            cache.insert(key, regex.clone());
        });
        Ok(regex)
    }

    pub(crate) fn ignoring_case(&self) -> Result<Rc<Self>, String> {
        self.caseless.get_or_init(|| Self::new(format!("(?i){}", self.source), self.wants_longest)).clone()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.source.is_empty()
    }

    pub(crate) fn is_match(&self, text: &str) -> Result<bool, String> {
        match &self.engine {
            Engine::Literal(finder) => Ok(finder.find(text.as_bytes()).is_some()),
            Engine::Automaton(_, regex) => Ok(regex.is_match(text)),
            Engine::Backtracking(regex) => regex.is_match(text).map_err(|error| error.to_string()),
        }
    }

    /// The first line of `lines` that matches, without its `delimiter`. `from` is the start of a line.
    pub(crate) fn find_line(
        &self,
        lines: &str,
        mut from: usize,
        delimiter: u8,
    ) -> Result<Option<Range<usize>>, String> {
        let bytes = lines.as_bytes();
        let end_after =
            |at: usize| memchr::memchr(delimiter, &bytes[at..]).map_or(bytes.len(), |length| at + length);
        let inside = match &self.engine {
            Engine::Literal(finder) if !finder.needle().contains(&delimiter) => {
                finder.find(&bytes[from..]).map(|at| from + at)
            }
            Engine::Automaton(tree, _)
                if delimiter == b'\n'
                    && let Some(regex) = self
                        .within_lines
                        .get_or_init(|| automaton(&within_lines(tree), MatchKind::LeftmostFirst)) =>
            {
                regex.search_half(&Input::new(lines).range(from..)).map(|found| found.offset())
            }
            _ => {
                while from < bytes.len() && !self.is_match(&lines[from..end_after(from)])? {
                    from = end_after(from) + 1;
                }
                (from < bytes.len()).then_some(from)
            }
        };
        let line_at = |at| {
            memchr::memrchr(delimiter, &bytes[from..at]).map_or(from, |before| from + before + 1)
                ..end_after(at)
        };
        Ok(inside.map(line_at).filter(|line| line.start < bytes.len()))
    }

    /// If a longer match starts where `found` does, gives its groups.
    fn longer(&self, text: &str, found: &Range<usize>) -> Result<Option<Groups>, String> {
        if !self.wants_longest || found.end == text.len() {
            return Ok(None);
        }
        if let Engine::Automaton(tree, _) = &self.engine
            && let Some(regex) = self.longest_end.get_or_init(|| automaton(tree, MatchKind::All))
            && let Some(end) =
                regex.search_half(&Input::new(text).range(found.start..).anchored(Anchored::Yes))
            && end.offset() == found.end
        {
            return Ok(None);
        }
        let longest = self.longest.get_or_init(|| backtracking(&self.source, true).ok());
        longest.as_ref().map_or(Ok(None), |regex| backtracked_groups(regex, text, found.start))
    }

    pub(crate) fn find(&self, text: &str, from: usize) -> Result<Option<Range<usize>>, String> {
        let found = match &self.engine {
            Engine::Literal(finder) => {
                finder.find(&text.as_bytes()[from..]).map(|at| from + at..from + at + finder.needle().len())
            }
            Engine::Automaton(_, regex) => {
                regex.search(&Input::new(text).range(from..)).map(|found| found.range())
            }
            Engine::Backtracking(regex) => {
                regex.find_from_pos(text, from).map_err(|error| error.to_string())?.map(|found| found.range())
            }
        };
        let Some(found) = found else { return Ok(None) };
        Ok(self.longer(text, &found)?.map_or(Some(found), |groups| groups[0].clone()))
    }

    pub(crate) fn find_nonempty(&self, text: &str, mut from: usize) -> Result<Option<Range<usize>>, String> {
        while let Some(found) = self.find(text, from)? {
            match text[found.end..].chars().next() {
                _ if !found.is_empty() => return Ok(Some(found)),
                Some(next) => from = found.end + next.len_utf8(),
                None => break,
            }
        }
        Ok(None)
    }

    pub(crate) fn groups(&self, text: &str, from: usize) -> Result<Option<Groups>, String> {
        let groups: Option<Groups> = match &self.engine {
            Engine::Automaton(_, regex) if regex.captures_len() > 1 => {
                let mut slots = vec![None; regex.group_info().slot_len()];
                let found = regex.search_slots(&Input::new(text).range(from..), &mut slots);
                found.map(|_| slots.chunks(2).map(|pair| Some(pair[0]?.get()..pair[1]?.get())).collect())
            }
            Engine::Backtracking(regex) => backtracked_groups(regex, text, from)?,
            _ => return Ok(self.find(text, from)?.map(|found| vec![Some(found)])),
        };
        let Some(whole) = groups.as_ref().and_then(|groups| groups[0].clone()) else { return Ok(None) };
        Ok(self.longer(text, &whole)?.or(groups))
    }

    /// Every match that does not overlap an earlier one, up to `limit` of them.
    pub(crate) fn spans(&self, text: &str, limit: usize) -> Result<Vec<Range<usize>>, String> {
        successive(text, limit, |from| self.find(text, from), |whole| whole)
    }

    /// As `spans`, with their groups.
    pub(crate) fn all(&self, text: &str, limit: usize) -> Result<Vec<(Range<usize>, Groups)>, String> {
        let with_whole = |groups: Groups| (groups[0].clone().unwrap_or_default(), groups);
        successive(text, limit, |from| Ok(self.groups(text, from)?.map(with_whole)), |(whole, _)| whole)
    }

    pub(crate) fn group_names(&self) -> Vec<Option<&str>> {
        match &self.engine {
            Engine::Literal(_) => vec![None],
            Engine::Automaton(_, regex) => regex.group_info().all_names().map(|(_, _, name)| name).collect(),
            Engine::Backtracking(regex) => regex.capture_names().collect(),
        }
    }
}

fn backtracked_groups(regex: &fancy_regex::Regex, text: &str, from: usize) -> Result<Option<Groups>, String> {
    let captures = regex.captures_from_pos(text, from).map_err(|error| error.to_string())?;
    Ok(captures.map(|captures| captures.iter().map(|group| group.map(|group| group.range())).collect()))
}

/// An empty match right after another does not count.
fn successive<T>(
    text: &str,
    limit: usize,
    find: impl Fn(usize) -> Result<Option<T>, String>,
    span: impl Fn(&T) -> &Range<usize>,
) -> Result<Vec<T>, String> {
    let (mut all, mut from) = (Vec::new(), 0);
    while all.len() < limit
        && from <= text.len()
        && let Some(found) = find(from)?
    {
        let whole = span(&found);
        from = whole.end;
        if whole.is_empty() {
            from += text[from..].chars().next().map_or(1, char::len_utf8);
        }
        if !whole.is_empty() || all.last().is_none_or(|last| span(last).end != whole.start) {
            all.push(found);
        }
    }
    Ok(all)
}
