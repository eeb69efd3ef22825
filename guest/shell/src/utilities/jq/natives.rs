//! The jq functions that are not written in jq. `prelude.jq` builds the others on them.

use std::cell::RefCell;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use jaq_core::data::JustLut;
use jaq_core::native::{Filter, Fun, bome, run, v};
use jaq_core::{Exn, RunPtr, ValR, ValT};
use jiff::tz::TimeZone;

use super::inputs::Inputs;
use super::value::{Json, fail};
use super::{deletion, math, parse};
use crate::regex::Regex;
use crate::system::clock;

pub(super) type Data = JustLut<Json>;

thread_local! {
    /// Lent to a filter while it runs, which it does without yielding.
    pub(super) static INPUTS: RefCell<Inputs> = RefCell::default();
    pub(super) static MESSAGES: RefCell<String> = const { RefCell::new(String::new()) };
}

pub(super) fn natives() -> impl Iterator<Item = Fun<Data>> {
    let natives: [Filter<RunPtr<Data>>; 3] = [
        ("_native", v(2), |(mut context, value)| {
            let (argument, name) = (context.pop_var(), context.pop_var());
            bome(name.text().and_then(|name| apply(name, value, &argument)))
        }),
        ("inputs", v(0), |_| {
            Box::new(
                std::iter::from_fn(|| INPUTS.with_borrow_mut(Inputs::next))
                    .map(|input| Ok(input.or_else(fail)?)),
            )
        }),
        ("_halt", v(0), |(_, code)| {
            Box::new(std::iter::once(Err(Exn::halt(code.number().unwrap_or(5.0) as i32))))
        }),
    ];
    jaq_core::funs::<Data>().chain(natives.map(run::<Data>))
}

fn contains(whole: &Json, part: &Json) -> bool {
    match (whole, part) {
        (Json::Text(whole), Json::Text(part)) => whole.contains(&**part),
        (Json::Array(whole), Json::Array(parts)) => {
            parts.iter().all(|part| whole.iter().any(|item| contains(item, part)))
        }
        (Json::Object(whole), Json::Object(parts)) => {
            parts.iter().all(|(key, part)| whole.get(key).is_some_and(|item| contains(item, part)))
        }
        _ => whole == part,
    }
}

fn apply(name: &str, value: Json, argument: &Json) -> ValR<Json> {
    Ok(match (name, &value) {
        ("type", _) => value.kind().into(),
        ("input_filename", _) => {
            INPUTS.with_borrow(|inputs| inputs.name.as_deref().unwrap_or("<stdin>").into())
        }
        ("input_line_number", _) => INPUTS.with_borrow(|inputs| inputs.line.into()),
        ("delete", _) => deletion::delete(value, argument.items()?)?,
        ("builtins", _) => super::builtins().map(Json::from).collect(),
        ("add", Json::Array(items))
            if let Ok(texts) = items.iter().map(Json::text).collect::<Result<Vec<_>, _>>()
                && !texts.is_empty() =>
        {
            texts.concat().into()
        }
        ("add", _) => value.values().try_fold(Json::Null, |sum, item| sum + item?)?,
        ("min" | "max", _) => {
            let pairs = argument.items()?.iter().zip(value.items()?);
            let chosen = if name == "min" {
                pairs.min_by_key(|(key, _)| *key)
            } else {
                pairs.max_by_key(|(key, _)| *key)
            };
            chosen.map(|(_, item)| item.clone()).unwrap_or_default()
        }
        ("length", Json::Null) => 0_usize.into(),
        ("length", Json::Text(text)) => text.chars().count().into(),
        ("length", Json::Array(items)) => items.len().into(),
        ("length", Json::Object(entries)) => entries.len().into(),
        ("length", Json::Bool(_)) => return fail(format!("{} has no length", value.described())),
        ("has", Json::Object(entries)) => entries.contains_key(argument.text()?).into(),
        ("has", Json::Array(items)) => (0.0..items.len() as f64).contains(&argument.number()?).into(),
        ("has", _) => return fail(format!("Cannot check whether {} has a key", value.kind())),
        ("contains", _) if value.kind() == argument.kind() => contains(&value, argument).into(),
        ("contains", _) => {
            return fail(format!(
                "{} and {} cannot have their containment checked",
                value.described(),
                argument.described()
            ));
        }
        ("tojson", _) => value.to_string().into(),
        ("stderr", _) => MESSAGES
            .with_borrow_mut(|messages| argument.text().map(|text| messages.push_str(text)))
            .map(|()| value)?,
        ("now", _) => (jiff::Timestamp::now().as_microsecond() as f64 / 1e6).into(),
        ("sort" | "group", _) => {
            let mut pairs: Vec<(&Json, &Json)> = argument.items()?.iter().zip(value.items()?).collect();
            pairs.sort_by_key(|(key, _)| *key);
            let values =
                |pairs: &[(&Json, &Json)]| pairs.iter().map(|(_, value)| (*value).clone()).collect::<Json>();
            if name == "sort" {
                values(&pairs)
            } else {
                pairs.chunk_by(|a, b| a.0 == b.0).map(values).collect()
            }
        }
        ("join", _) => value
            .items()?
            .iter()
            .map(Json::text)
            .collect::<Result<Vec<_>, _>>()?
            .join(argument.text()?)
            .into(),
        ("implode", _) => value
            .items()?
            .iter()
            .map(|code| Ok(char::from_u32(code.number()? as i64 as u32).unwrap_or('\u{fffd}')))
            .collect::<ValR<String, Json>>()?
            .into(),
        ("mktime", _) => {
            let parts: Vec<_> = value
                .items()
                .into_iter()
                .flatten()
                .map_while(|part| Some(part.number().ok()? as i64))
                .collect();
            let second = parts.first_chunk().and_then(|&[year, month, day, hour, minute, second]| {
                clock::second_of([year, month.saturating_add(1), day, hour, minute, second], TimeZone::UTC)
            });
            second.map_or_else(
                || fail("mktime requires parsed datetime inputs"),
                |second| Ok((second as f64).into()),
            )?
        }
        ("strftime", _) => {
            let (format, zone) =
                (argument.items()?[0].text()?, clock::zone(argument.items()?[1].text().ok()));
            clock::at_second(value.number()? as i64, zone)
                .and_then(|time| clock::format(&time, format))
                .or_else(fail)?
                .into()
        }
        ("length", _) => value.number()?.abs().into(),
        ("math", Json::Array(pair))
            if let [left, right] = &pair[..]
                && let Some(function) = math::binary(argument.text()?) =>
        {
            function(left.number()?, right.number()?).into()
        }
        ("math", _) if let Some(function) = math::unary(argument.text()?) => function(value.number()?).into(),
        ("test" | "match", _) if value.text().is_err() => {
            return fail(format!("{} cannot be matched, as it is not a string", value.described()));
        }
        _ => of_text(name, value.text()?, argument)?,
    })
}

fn of_text(name: &str, text: &str, argument: &Json) -> ValR<Json> {
    Ok(match name {
        "fromjson" => parse::parse(text).or_else(fail)?,
        "tonumber" if crate::text::number_prefix(text.trim()) == text.trim() => Json::from_num(text.trim())?,
        "explode" => text.chars().map(|character| (character as usize).into()).collect(),
        "bytes" => text.len().into(),
        "lower" => text.to_ascii_lowercase().into(),
        "upper" => text.to_ascii_uppercase().into(),
        "startswith" => text.starts_with(argument.text()?).into(),
        "endswith" => text.ends_with(argument.text()?).into(),
        "base64" => BASE64_STANDARD.encode(text).into(),
        "base64d" => {
            String::from_utf8_lossy(&BASE64_STANDARD_NO_PAD.decode(text.trim_end_matches('=')).or_else(fail)?)
                .into_owned()
                .into()
        }
        "uri" => text
            .bytes()
            .map(|byte| {
                if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) {
                    char::from(byte).into()
                } else {
                    format!("%{byte:02X}")
                }
            })
            .collect::<String>()
            .into(),
        "strptime" => {
            let parsed = jiff::fmt::strtime::parse(argument.text()?, text)
                .and_then(|parsed| parsed.to_datetime().or_else(|_| parsed.to_date().map(Into::into)));
            let time = parsed
                .and_then(|time| time.to_zoned_datetime(TimeZone::UTC))
                .or_else(|_| fail(format!("date \"{text}\" does not match format {argument}")))?;
            (time.timestamp().as_second() as f64).into()
        }
        "trim" => match argument.text()? {
            "left" => text.trim_start().into(),
            _ => text.trim_end().into(),
        },
        "test" | "match" => {
            let (pattern, flags) =
                (argument.items()?[0].text()?, argument.items()?[1].text().unwrap_or_default());
            let regex = regex(&with_final_newline(pattern, text), flags)?;
            if name == "test" {
                regex.is_match(text).or_else(fail)?.into()
            } else {
                matches(text, &regex, flags)?
            }
        }
        _ => return fail(format!("Cannot parse '{text}' as a number")),
    })
}

/// In jq, `$` also matches before a newline that ends the text. That takes the slower engine, so it waits for such a text.
fn with_final_newline<'a>(pattern: &'a str, text: &str) -> std::borrow::Cow<'a, str> {
    if !text.ends_with('\n') || pattern.contains("(?m") {
        return pattern.into();
    }
    let (mut is_escaped, mut in_brackets) = (false, false);
    let piece = |(at, character): (usize, char)| {
        let is_plain = std::mem::take(&mut is_escaped);
        match character {
            _ if is_plain => {}
            '\\' => is_escaped = true,
            '[' | ']' => in_brackets = character == '[',
            '$' if !in_brackets => return r"(?=\n?\z)",
            _ => {}
        }
        &pattern[at..at + character.len_utf8()]
    };
    pattern.char_indices().map(piece).collect()
}

fn regex(pattern: &str, flags: &str) -> ValR<std::rc::Rc<Regex>, Json> {
    if flags.contains(|flag| !"gixnspl".contains(flag)) {
        return fail(format!("{flags} is not a valid modifier string"));
    }
    let mode = |flag| match flag {
        'i' => "(?i)",
        'x' => "(?x)",
        'p' => "(?s)",
        _ => "",
    };
    Regex::new(flags.chars().map(mode).chain([pattern]).collect(), flags.contains('l')).or_else(fail)
}

fn matches(text: &str, regex: &Regex, flags: &str) -> ValR<Json> {
    let describe = |group: Option<std::ops::Range<usize>>, last: (&str, Json)| {
        let offset = group.clone().map_or((-1.0).into(), |group| text[..group.start].chars().count().into());
        let found = group.map(|group| &text[group]);
        Json::object([
            ("offset", offset),
            ("length", found.map_or(0, |found| found.chars().count()).into()),
            ("string", found.map_or(Json::Null, Json::from)),
            last,
        ])
    };
    let all = regex.all(text, if flags.contains('g') { usize::MAX } else { 1 }).or_else(fail)?;
    let found = all.into_iter().filter(|(whole, _)| !whole.is_empty() || !flags.contains('n')).map(
        |(whole, groups)| {
            let captures = groups
                .into_iter()
                .zip(regex.group_names())
                .skip(1)
                .map(|(group, name)| describe(group, ("name", name.map_or(Json::Null, Json::from))));
            describe(Some(whole), ("captures", captures.collect()))
        },
    );
    Ok(found.collect())
}
