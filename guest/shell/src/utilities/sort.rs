//! `sort`, in the order of the C locale.
//!
//! Each line's keys are written out as bytes that compare as the keys should, and those are sorted.

use std::ops::Range;

use crate::call::Call;
use crate::options::{Options, number};
use crate::shell::Outcome;
use crate::system::files;
use crate::text::{self, number_prefix};

const ORDERINGS: &str = "bdfghiMnRrV";
const OPTIONS: &str = "b|ignore-leading-blanks d|dictionary-order f|ignore-case g|general-numeric-sort h|human-numeric-sort \
    i|ignore-nonprinting M|month-sort n|numeric-sort R|random-sort r|reverse V|version-sort k|key: t|field-separator: u|unique \
    s|stable o|output: z|zero-terminated c|check C m|merge S|buffer-size: T|temporary-directory: parallel:";
const MONTHS: &[u8; 36] = b"JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC";

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

fn count_while(bytes: &[u8], wanted: impl Fn(&u8) -> bool) -> usize {
    bytes.iter().position(|byte| !wanted(byte)).unwrap_or(bytes.len())
}

/// Bits that compare as the number does.
pub(super) fn ordered_bits(number: f64) -> u64 {
    let bits = (number + 0.0).to_bits();
    if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

/// One end of a key.
#[derive(Clone, Copy)]
struct Position {
    /// From zero.
    field: usize,
    /// From one, or zero for the field's own edge.
    character: usize,
    skips_blanks: bool,
}

struct Key {
    start: Position,
    end: Option<Position>,
    /// The letter of an ordering that is not by bytes.
    ordering: Option<char>,
    /// What each byte compares as, if it counts, when some are folded or left out.
    translation: Option<[Option<u8>; 256]>,
    is_reversed: bool,
    /// For a random order.
    salt: u32,
}

impl Key {
    fn parse(text: &str, global: &str) -> Result<Self, String> {
        let own: String = text.chars().filter(char::is_ascii_alphabetic).collect();
        if own.contains(|flag| !ORDERINGS.contains(flag)) {
            return Err(format!("the key '{text}' is not supported in this sandbox"));
        }
        let flags = if own.is_empty() { global } else { &own };
        let position = |text: &str| {
            let skips_blanks = if own.is_empty() { global } else { text }.contains('b');
            let text = text.trim_end_matches(char::is_alphabetic);
            let (field, character) = text.split_once('.').unwrap_or((text, "0"));
            let field = usize::from(number::<std::num::NonZeroUsize>(field)?) - 1;
            Ok::<_, String>(Position { field, character: number(character)?, skips_blanks })
        };
        let translate = |byte: u8| {
            let is_dropped = flags.contains('d') && !byte.is_ascii_alphanumeric() && !is_blank(&byte)
                || flags.contains('i') && !(b' '..=b'~').contains(&byte);
            (!is_dropped).then(|| if flags.contains('f') { byte.to_ascii_uppercase() } else { byte })
        };
        let (start, end) = text.split_once(',').map_or((text, None), |(start, end)| (start, Some(end)));
        Ok(Self {
            start: position(start)?,
            end: end.map(position).transpose()?,
            ordering: flags.chars().rfind(|flag| "ghMnRV".contains(*flag)),
            translation: flags
                .contains(['d', 'f', 'i'])
                .then(|| std::array::from_fn(|byte| translate(byte as u8))),
            is_reversed: flags.contains('r'),
            salt: files::random(),
        })
    }

    fn text<'a>(&self, line: &'a [u8], separator: Option<u8>) -> &'a [u8] {
        let blanks = |at: usize| at + count_while(&line[at..], is_blank);
        let field_end = |at: usize| match separator {
            Some(separator) => at + count_while(&line[at..], |byte| *byte != separator),
            None => blanks(at) + count_while(&line[blanks(at)..], |byte| !is_blank(byte)),
        };
        let skip_fields = |at: usize, count: usize| {
            (0..count.min(line.len()))
                .fold(at, |at, _| line.len().min(field_end(at) + usize::from(separator.is_some())))
        };
        let inside = |field: usize, position: Position, more: usize| {
            line.len().min(if position.skips_blanks { blanks(field) } else { field }.saturating_add(more))
        };
        let first = skip_fields(0, self.start.field);
        let start = inside(first, self.start, self.start.character.saturating_sub(1));
        let end = self.end.map_or(line.len(), |end| {
            let Some(further) = end.field.checked_sub(self.start.field) else { return start };
            let last = skip_fields(first, further);
            if end.character == 0 { field_end(last) } else { inside(last, end, end.character) }
        });
        &line[start..end.max(start)]
    }

    /// No key's bytes are the start of another's, so that keys can follow one another.
    fn write(&self, line: &[u8], separator: Option<u8>, out: &mut Vec<u8>) {
        let (text, start) = (self.text(line, separator), out.len());
        let trimmed = &text[count_while(text, is_blank)..];
        match self.ordering {
            Some('n') => write_decimal(trimmed, false, out),
            Some('h') => write_decimal(trimmed, true, out),
            Some('g') => {
                let text = text::decode(trimmed);
                let value = number_prefix(&text)
                    .parse()
                    .or(text.trim().parse())
                    .ok()
                    .filter(|value: &f64| !value.is_nan());
                out.extend(value.map_or(0, ordered_bits).to_be_bytes());
            }
            Some('M') => {
                let is_named =
                    |name: &[u8]| trimmed.get(..3).is_some_and(|start| start.eq_ignore_ascii_case(name));
                out.push(MONTHS.chunks(3).position(is_named).map_or(0, |month| month as u8 + 1));
            }
            Some('R') => {
                let hasher = foldhash::quality::FixedState::with_seed(self.salt.into());
                out.extend(std::hash::BuildHasher::hash_one(&hasher, text).to_be_bytes());
            }
            Some(_) => write_version(text, out),
            None => {
                match &self.translation {
                    None if text.iter().all(|byte| *byte != 0) => out.extend_from_slice(text),
                    table => {
                        let bytes = text.iter().filter_map(|byte| {
                            table.as_ref().map_or(Some(*byte), |table| table[usize::from(*byte)])
                        });
                        bytes.for_each(|byte| if byte == 0 { out.extend([0, 0xff]) } else { out.push(byte) });
                    }
                }
                out.extend([0, 0]);
            }
        }
        if self.is_reversed {
            invert(&mut out[start..]);
        }
    }
}

/// How many digits there are, less leading zeros, and then those.
fn write_whole(digits: &[u8], out: &mut Vec<u8>) {
    let digits = &digits[count_while(digits, |digit| *digit == b'0')..];
    out.push(digits.len().min(255) as u8);
    if digits.len() >= 255 {
        out.extend(digits.len().to_be_bytes());
    }
    out.extend_from_slice(digits);
}

/// Exact at any length. With `has_unit`, a letter such as `K` counts for more than the digits.
fn write_decimal(text: &[u8], has_unit: bool, out: &mut Vec<u8>) {
    let digits = |text| <[u8]>::split_at(text, count_while(text, u8::is_ascii_digit));
    let (whole, rest) = digits(text.strip_prefix(b"-").unwrap_or(text));
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), digits);
    let fraction = &fraction[..fraction.iter().rposition(|digit| *digit != b'0').map_or(0, |last| last + 1)];
    if fraction.is_empty() && whole.iter().all(|digit| *digit == b'0') {
        return out.push(0x80);
    }
    let unit = rest
        .first()
        .filter(|_| has_unit)
        .and_then(|unit| b"KMGTPEZY".iter().position(|other| other == unit || *unit == b'k'));
    let start = out.len();
    out.push(0x81 + unit.map_or(0, |at| at as u8 + 1));
    write_whole(whole, out);
    out.extend_from_slice(fraction);
    out.push(0);
    if text.starts_with(b"-") {
        invert(&mut out[start..]);
    }
}

/// Debian's order: `~` before the end of the text, then letters, then everything else. File suffixes count last.
fn write_version(text: &[u8], out: &mut Vec<u8>) {
    const END: u8 = 1;
    let mut stem = text;
    while let Some(dot) = stem.iter().rposition(|byte| *byte == b'.')
        && stem.get(dot + 1).is_some_and(u8::is_ascii_alphabetic)
        && stem[dot + 1..].iter().all(u8::is_ascii_alphanumeric)
    {
        stem = &stem[..dot];
    }
    for mut rest in [stem, text] {
        while !rest.is_empty() {
            let (letters, after) = rest.split_at(count_while(rest, |byte| !byte.is_ascii_digit()));
            for byte in letters {
                match byte {
                    b'~' => out.push(0),
                    _ if byte.is_ascii_alphabetic() => out.push(*byte),
                    _ => out.extend([0xff, *byte]),
                }
            }
            out.push(END);
            let digits;
            (digits, rest) = after.split_at(count_while(after, u8::is_ascii_digit));
            write_whole(digits, out);
        }
        out.extend([END, 0]);
    }
}

/// Runs of bytes that lie one after another.
#[derive(Default)]
struct Strings {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Strings {
    fn get(&self, index: usize) -> &[u8] {
        &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }
}

/// A line's number, and the part of its text that is being compared.
#[derive(Clone, Copy)]
struct Row {
    window: u64,
    line: usize,
}

/// Sorts by seven bytes at a time, which spares comparing long texts over and over. Gives the runs of equal rows.
fn sort_rows<'a>(rows: &mut [Row], text: impl Fn(usize) -> &'a [u8]) -> Vec<Range<usize>> {
    const GOES_ON: u8 = 8;
    let (mut pending, mut ties) = (vec![(0..rows.len(), 0)], Vec::new());
    while let Some((range, depth)) = pending.pop() {
        let (mut start, rows) = (range.start, &mut rows[range]);
        for row in &mut *rows {
            let rest = &text(row.line)[depth..];
            row.window = match rest.first_chunk() {
                Some(bytes) => u64::from_be_bytes(*bytes) & !0xff | u64::from(GOES_ON),
                None => (1..)
                    .zip(rest)
                    .fold(rest.len() as u64, |window, (at, byte)| window | u64::from(*byte) << (64 - 8 * at)),
            };
        }
        rows.sort_unstable_by_key(|row| row.window);
        for run in rows.chunk_by(|a, b| a.window == b.window) {
            let range = start..start + run.len();
            start = range.end;
            match run {
                [_] => {}
                _ if run[0].window as u8 == GOES_ON => pending.push((range, depth + 7)),
                _ => ties.push(range),
            }
        }
    }
    ties
}

struct Sorter {
    /// Each with its delimiter.
    lines: Strings,
    /// Missing if whole lines are compared as they are.
    keys: Option<Strings>,
    is_reversed: bool,
    /// Lines with equal keys stay in their order.
    is_stable: bool,
}

impl Sorter {
    fn new(lines: Strings, options: &Options) -> Outcome<Self> {
        let global: String =
            options.given.iter().map(|(key, _)| *key).filter(|key| ORDERINGS.contains(key)).collect();
        let whole_line = (!options.has("k") && global.contains(|flag| flag != 'r')).then_some("1");
        let keys = options
            .values("k")
            .chain(whole_line)
            .map(|key| Key::parse(key, &global))
            .collect::<Result<Vec<_>, _>>()?;
        let separator = match options.value("t").map(text::encode).as_deref() {
            None => None,
            Some(b"\\0") => Some(0),
            Some([separator]) => Some(*separator),
            Some(_) => return Err("the separator must be a single character".into()),
        };
        let is_stable = options.has("u") || options.has("s");
        let mut sorter = Self { lines, keys: None, is_reversed: global.contains('r'), is_stable };
        if !keys.is_empty() {
            let mut written = Strings::default();
            for index in 0..sorter.lines.ends.len() {
                keys.iter().for_each(|key| key.write(sorter.line(index), separator, &mut written.bytes));
                written.ends.push(written.bytes.len());
            }
            sorter.keys = Some(written);
        }
        Ok(sorter)
    }

    fn line(&self, index: usize) -> &[u8] {
        self.lines.get(index).split_last().map_or(&[], |(_, line)| line)
    }

    fn key(&self, index: usize) -> &[u8] {
        self.keys.as_ref().map_or_else(|| self.line(index), |keys| keys.get(index))
    }

    fn sort_by_lines(&self, rows: &mut [Row]) {
        sort_rows(rows, |index| self.line(index));
        if self.is_reversed {
            rows.reverse();
        }
    }

    fn sorted(&self, is_unique: bool) -> Vec<Row> {
        let mut rows: Vec<Row> = (0..self.lines.ends.len()).map(|line| Row { window: 0, line }).collect();
        match &self.keys {
            None => self.sort_by_lines(&mut rows),
            Some(keys) => {
                for tie in sort_rows(&mut rows, |index| keys.get(index)) {
                    if self.is_stable {
                        rows[tie].sort_unstable_by_key(|row| row.line)
                    } else {
                        self.sort_by_lines(&mut rows[tie])
                    }
                }
            }
        }
        rows.dedup_by(|a, b| is_unique && self.key(a.line) == self.key(b.line));
        rows
    }
}

pub(super) async fn sort(call: &mut Call<'_>) -> Outcome {
    call.failure = 2;
    let options = call.options(OPTIONS)?;
    let (mut lines, delimiter) = (Strings::default(), options.delimiter());
    for name in options.inputs() {
        let bytes = call.read(&name).await?;
        if lines.bytes.is_empty() {
            lines.bytes = bytes
        } else {
            lines.bytes.extend(bytes)
        }
        lines.bytes.extend(lines.bytes.last().is_some_and(|last| *last != delimiter).then_some(delimiter));
    }
    lines.ends = memchr::memchr_iter(delimiter, &lines.bytes).map(|at| at + 1).collect();
    let sorter = Sorter::new(lines, &options)?;
    let rows = sorter.sorted(options.has("u"));
    let sorted = rows.iter().map(|row| sorter.lines.get(row.line));
    if options.has("c") || options.has("C") {
        call.status = sorted.ne((0..sorter.lines.ends.len()).map(|index| sorter.lines.get(index))).into();
        if call.status != 0 && options.has("c") {
            call.note("the input is not in order");
        }
    } else if let Some(name) = options.value("o") {
        call.save(name, &sorted.collect::<Vec<_>>().concat())?;
    } else {
        for line in sorted {
            call.write(line);
            if call.is_full() {
                call.flush().await?;
            }
        }
    }
    Ok(())
}
