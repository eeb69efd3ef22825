//! Command-line options, parsed as GNU `getopt_long` does.
//!
//! A specification lists options with spaces between them. Each has names joined by `|`, the first
//! of which is the one to ask for, then `:` if it takes a value or `?` if one may be attached.
//! A leading `+` ends the options at the first operand. An option that is not listed is an error.

use std::str::FromStr;

use crate::call::Call;
use crate::shell::{Outcome, Stop};

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) given: Vec<(&'static str, String)>,
    pub(crate) operands: Vec<String>,
}

impl Options {
    pub(crate) fn parse(args: &[String], specification: &'static str) -> Result<Self, String> {
        let find = |name: &str, long: bool| {
            let named = |entry: &&str| {
                entry
                    .trim_end_matches([':', '?'])
                    .split('|')
                    .any(|other| other == name && long == (name.len() > 1))
            };
            let entry = specification.trim_start_matches('+').split_whitespace().find(named);
            let entry = entry.ok_or_else(|| {
                format!(
                    "option -{}{name} is unknown, or not supported in this sandbox",
                    if long { "-" } else { "" }
                )
            })?;
            Ok::<_, String>((
                entry.split(['|', ':', '?']).next().unwrap_or(entry),
                entry.ends_with(':'),
                entry.ends_with('?'),
            ))
        };
        let mut options = Self::default();
        let mut rest = args.iter().cloned();
        while let Some(arg) = rest.next() {
            let mut next_value = || rest.next().ok_or_else(|| format!("option {arg} requires an argument"));
            if arg == "--" {
                break;
            } else if let Some(long) = arg.strip_prefix("--") {
                let (name, attached) =
                    long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
                let (key, required, _) = find(name, true)?;
                options.given.push((
                    key,
                    if required && attached.is_none() {
                        next_value()?
                    } else {
                        attached.unwrap_or_default().into()
                    },
                ));
            } else if arg.starts_with('-') && arg.len() > 1 {
                let mut letters = arg[1..].chars();
                while let Some(letter) = letters.next() {
                    let (key, required, optional) = find(&letter.to_string(), false)?;
                    let attached: String =
                        if required || optional { letters.by_ref().collect() } else { String::new() };
                    options
                        .given
                        .push((key, if required && attached.is_empty() { next_value()? } else { attached }));
                }
            } else {
                options.operands.push(arg);
                if specification.starts_with('+') {
                    break;
                }
            }
        }
        options.operands.extend(rest);
        Ok(options)
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.value(key).is_some()
    }

    pub(crate) fn values<'a>(&'a self, key: &str) -> impl DoubleEndedIterator<Item = &'a str> {
        self.given.iter().filter(move |(other, _)| *other == key).map(|(_, value)| value.as_str())
    }

    pub(crate) fn value(&self, key: &str) -> Option<&str> {
        self.values(key).next_back()
    }

    /// Which of these options came last.
    pub(crate) fn last_of(&self, keys: &[&str]) -> Option<&'static str> {
        self.given.iter().rev().map(|(key, _)| *key).find(|key| keys.contains(key))
    }

    pub(crate) fn number<T: FromStr>(&self, key: &str) -> Result<Option<T>, String> {
        self.value(key).map(number).transpose()
    }

    /// The operands, or `-` when there are none.
    pub(crate) fn inputs(&self) -> Vec<String> {
        if self.operands.is_empty() { vec!["-".into()] } else { self.operands.clone() }
    }

    /// The record delimiter, which `-z` makes NUL.
    pub(crate) fn delimiter(&self) -> u8 {
        if self.has("z") { 0 } else { b'\n' }
    }

    pub(crate) fn required(&self) -> Result<&[String], &'static str> {
        if self.operands.is_empty() { Err("missing operand") } else { Ok(&self.operands) }
    }
}

pub(crate) fn number<T: FromStr>(text: &str) -> Result<T, String> {
    text.trim().parse().map_err(|_| format!("invalid number: '{text}'"))
}

/// A count with an optional unit, such as `10K` or `2MB`.
pub(crate) fn size(text: &str) -> Result<u64, String> {
    let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = unit.chars().next().map_or(Some(0), |letter| "CKMGT".find(letter.to_ascii_uppercase()));
    let base: u64 = if unit.len() == 2 { 1000 } else { 1024 };
    let scale = if unit == "b" { Some(512) } else { power.map(|power| base.pow(power as u32)) };
    scale
        .zip(digits.trim().parse::<u64>().ok())
        .map(|(scale, count)| count.saturating_mul(scale))
        .ok_or_else(|| format!("invalid number: '{text}'"))
}

impl Call<'_> {
    /// Parses the arguments, answering `--help` and `--version` on the way.
    pub(crate) fn options(&mut self, specification: &'static str) -> Outcome<Options> {
        Options::parse(self.args, specification).map_err(|message| {
            match self
                .args
                .iter()
                .map(String::as_str)
                .find(|arg| !self.builtin && ["--help", "--version"].contains(arg))
            {
                Some("--version") => self.println(&format!(
                    "{} (skillcell, GNU compatible) {}",
                    self.name,
                    env!("CARGO_PKG_VERSION")
                )),
                Some("--help") => {
                    let names =
                        specification.split([' ', '|', ':', '?', '+']).filter(|name| !name.is_empty());
                    let names: Vec<_> = names
                        .map(|name| format!("-{}{name}", if name.len() > 1 { "-" } else { "" }))
                        .collect();
                    self.println(&format!(
                        "Usage: {} [OPTION]... [OPERAND]...\nOptions: {}",
                        self.name,
                        names.join(" ")
                    ));
                }
                _ => return message.into(),
            }
            Stop::Exit(0)
        })
    }
}
