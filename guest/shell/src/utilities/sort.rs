//! `sort`, in the order of the C locale.

use std::cmp::Ordering;

use crate::call::Call;
use crate::options::number;
use crate::shell::Outcome;
use crate::text::{encode, number_prefix};

const ORDERINGS: &str = "bdfghnrV";
const BLANKS: [char; 2] = [' ', '\t'];

struct Key {
    /// Field and character, both from zero.
    start: (usize, usize),
    /// Field from zero, and how many of its characters count; zero is all.
    end: Option<(usize, usize)>,
    flags: String,
}

#[derive(PartialEq, PartialOrd)]
enum Extracted {
    Number(i8, f64),
    /// The whole part is kept apart, since a float would blur long ones.
    Decimal(i128, f64),
    Bytes(Vec<u8>),
    /// Runs of text, by rank, each with the number after it.
    Version(Vec<(Vec<i32>, u128)>),
}

impl Key {
    fn parse(text: &str, global: &str) -> Result<Self, String> {
        let flags: String = text.chars().filter(char::is_ascii_alphabetic).collect();
        if flags.contains(|flag| !ORDERINGS.contains(flag)) {
            return Err(format!("the key '{text}' is not supported in this sandbox"));
        }
        let position = |text: &str| {
            let text = text.trim_end_matches(char::is_alphabetic);
            let (field, character) = text.split_once('.').unwrap_or((text, "0"));
            Ok::<_, String>((
                usize::from(number::<std::num::NonZeroUsize>(field)?) - 1,
                number::<usize>(character)?,
            ))
        };
        let (start, end) = text.split_once(',').map_or((text, None), |(start, end)| (start, Some(end)));
        let start = position(start)?;
        Ok(Self {
            start: (start.0, start.1.saturating_sub(1)),
            end: end.map(position).transpose()?,
            flags: if flags.is_empty() { global.into() } else { flags },
        })
    }

    fn text<'a>(&self, line: &'a str, separator: Option<&str>) -> &'a str {
        let after_field = |rest: &'a str| match separator {
            Some(separator) => &rest[rest.find(separator).unwrap_or(rest.len())..],
            None => rest.trim_start_matches(BLANKS).trim_start_matches(|c| !BLANKS.contains(&c)),
        };
        let field = |index: usize| {
            let rest = (0..index.min(line.len()))
                .fold(line, |rest, _| after_field(rest).get(separator.map_or(0, str::len)..).unwrap_or(""));
            if self.flags.contains('b') { rest.trim_start_matches(BLANKS) } else { rest }
        };
        let offset =
            |rest: &str, more: usize| line.ceil_char_boundary((line.len() - rest.len()).saturating_add(more));
        let start = offset(field(self.start.0), self.start.1);
        let end = self.end.map_or(line.len(), |(index, count)| {
            if count == 0 { offset(after_field(field(index)), 0) } else { offset(field(index), count) }
        });
        &line[start..end.max(start)]
    }

    fn extract(&self, line: &str, separator: Option<&str>) -> Extracted {
        let text = self.text(line, separator);
        let numeric = text.trim_start();
        let plain = || number_prefix(numeric).split(['e', 'E', '+']).next().unwrap_or_default();
        match self.flags.chars().rfind(|flag| "ghnV".contains(*flag)) {
            Some('n') => Extracted::Decimal(
                plain().split('.').next().and_then(|whole| whole.parse().ok()).unwrap_or(0),
                plain().parse().unwrap_or(0.0),
            ),
            Some('g') => number_prefix(numeric)
                .parse()
                .map_or(Extracted::Number(-1, 0.0), |value| Extracted::Number(0, value)),
            Some('h') => {
                let value: f64 = plain().parse().unwrap_or(0.0);
                let unit = numeric[plain().len()..]
                    .chars()
                    .next()
                    .and_then(|unit| "KMGTPE".find(unit.to_ascii_uppercase()));
                Extracted::Number(
                    unit.filter(|_| value != 0.0).map_or(0, |at| (at as i8 + 1) * value.signum() as i8),
                    value,
                )
            }
            Some(_) => Extracted::Version(version(text)),
            None => {
                let mut bytes = encode(text).into_owned();
                if self.flags.contains('d') {
                    bytes.retain(|byte| byte.is_ascii_alphanumeric() || b" \t".contains(byte));
                }
                if self.flags.contains('f') {
                    bytes.make_ascii_uppercase();
                }
                Extracted::Bytes(bytes)
            }
        }
    }
}

/// Debian's order: `~` before the end of the text, then letters, then everything else.
fn version(text: &str) -> Vec<(Vec<i32>, u128)> {
    let is_suffix = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphabetic())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    let stem = std::iter::successors(Some(text), |text| {
        text.rsplit_once('.').filter(|(_, part)| is_suffix(part)).map(|(stem, _)| stem)
    })
    .last();
    let mut runs = Vec::new();
    for mut rest in [stem.unwrap_or(text), text] {
        while !rest.is_empty() {
            let (letters, after) =
                rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len()));
            let digits;
            (digits, rest) = after.split_at(after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len()));
            let rank = |byte: u8| {
                if byte == b'~' {
                    -1
                } else {
                    i32::from(byte) + if byte.is_ascii_alphabetic() { 0 } else { 256 }
                }
            };
            runs.push((letters.bytes().map(rank).chain([0]).collect(), digits.parse().unwrap_or(0)));
        }
        runs.push((vec![0], 0));
    }
    runs
}

pub(super) async fn sort(call: &mut Call<'_>) -> Outcome {
    call.failure = 2;
    let options = call.options(
        "b|ignore-leading-blanks d|dictionary-order f|ignore-case g|general-numeric-sort h|human-numeric-sort n|numeric-sort r|reverse \
         V|version-sort k|key: t|field-separator: u|unique s|stable o|output: z|zero-terminated c|check C",
    )?;
    let global: String =
        options.given.iter().map(|(key, _)| *key).filter(|key| ORDERINGS.contains(key)).collect();
    let keys = options
        .values("k")
        .chain((!options.has("k")).then_some("1"))
        .map(|key| Key::parse(key, &global))
        .collect::<Result<Vec<_>, _>>()?;
    let separator = options.value("t").map(|text| if text == "\\0" { "\0" } else { text });
    if separator.is_some_and(|separator| separator.len() != 1) {
        return Err("the separator must be a single character".into());
    }
    let lines = call.all_records(&options.inputs(), options.delimiter()).await?;
    let mut rows: Vec<(Vec<Extracted>, &str)> = lines
        .iter()
        .map(|line| (keys.iter().map(|key| key.extract(line, separator)).collect(), line.as_str()))
        .collect();
    let directed = |order: Ordering, flags: &str| if flags.contains('r') { order.reverse() } else { order };
    let keys_only = options.has("u") || options.has("s");
    let compare = |a: &(Vec<Extracted>, &str), b: &(Vec<Extracted>, &str)| {
        let orders = keys
            .iter()
            .zip(a.0.iter().zip(&b.0))
            .map(|(key, (a, b))| directed(a.partial_cmp(b).unwrap_or(Ordering::Equal), &key.flags));
        orders
            .into_iter()
            .find(|order| order.is_ne())
            .unwrap_or_else(|| if keys_only { Ordering::Equal } else { directed(a.1.cmp(b.1), &global) })
    };
    if options.has("c") || options.has("C") {
        call.status = (!rows.is_sorted_by(|a, b| compare(a, b).is_le())).into();
        return Ok(());
    }
    rows.sort_by(compare);
    rows.dedup_by(|a, b| options.has("u") && a.0 == b.0);
    let end = char::from(options.delimiter()).to_string();
    let out: String = rows.iter().flat_map(|(_, line)| [*line, &end]).collect();
    match options.value("o") {
        Some(name) => call.save(name, &encode(&out)),
        None => {
            call.print(&out);
            Ok(())
        }
    }
}
