//! Utilities that select, reorder or reshape lines.

use crate::call::Call;
use crate::options::number;
use crate::shell::Outcome;
use crate::system::files;
use crate::text::{self, encode};

pub(super) async fn uniq(call: &mut Call<'_>) -> Outcome {
    let options = call.options("c|count d|repeated D u|unique i|ignore-case f|skip-fields: s|skip-chars: w|check-chars: z|zero-terminated")?;
    let (fields, skipped, width) = (
        options.number("f")?.unwrap_or(0),
        options.number("s")?.unwrap_or(0),
        options.number("w")?.unwrap_or(usize::MAX),
    );
    let [ignore_case, counts, all_repeats] = ["i", "c", "D"].map(|key| options.has(key));
    let (drops_single, drops_repeated, delimiter) =
        (options.has("d") || all_repeats, options.has("u"), options.delimiter());
    let key = |line: &[u8]| {
        let skip = |at: usize, is_blank| {
            at + line[at..].iter().take_while(|byte| b" \t".contains(byte) == is_blank).count()
        };
        let start = line.len().min((0..fields).fold(0, |at, _| skip(skip(at, true), false)) + skipped);
        start..line.len().min(start.saturating_add(width))
    };
    let finish = |first: &[u8], count: u64, out: &mut Vec<u8>| {
        if count > 0 && !all_repeats && !(if count == 1 { drops_single } else { drops_repeated }) {
            if counts {
                out.extend(format!("{count:7} ").as_bytes());
            }
            out.extend_from_slice(first);
            out.push(delimiter);
        }
    };
    let (mut first, mut count, mut out, target) = (Vec::new(), 0, Vec::new(), options.operands.get(1));
    call.for_lines(&options.inputs()[..1], delimiter, |call, line| {
        let (ours, theirs) = (&line[key(line)], &first[key(&first)]);
        if count == 0 || !(ours == theirs || ignore_case && ours.eq_ignore_ascii_case(theirs)) {
            finish(&first, std::mem::take(&mut count), &mut out);
            line.clone_into(&mut first);
        } else if all_repeats {
            for repeated in (count == 1).then_some(&*first).into_iter().chain([line]) {
                out.extend(repeated.iter().chain([&delimiter]));
            }
        }
        count += 1;
        if target.is_none() && !out.is_empty() {
            call.write(&out);
            out.clear();
        }
    })
    .await?;
    finish(&first, count, &mut out);
    call.save(target.map_or("-", String::as_str), &out)
}

pub(super) async fn cut(call: &mut Call<'_>) -> Outcome {
    let options = call.options("f|fields: c|b|characters|bytes: d|delimiter: s|only-delimited complement output-delimiter: z|zero-terminated")?;
    let list = options
        .value("f")
        .or(options.value("c"))
        .ok_or("you must specify a list of bytes, characters, or fields")?;
    let range = |item: &str| {
        let (from, to) = item.split_once('-').unwrap_or((item, item));
        let bound = |text: &str, missing| {
            if text.is_empty() {
                Ok(missing)
            } else {
                number::<std::num::NonZeroUsize>(text).map(usize::from)
            }
        };
        Ok::<_, String>(bound(from, 1)?..=bound(to, usize::MAX)?)
    };
    let ranges = list.split(',').map(range).collect::<Result<Vec<_>, _>>()?;
    let (complement, by_field, only_delimited) =
        (options.has("complement"), options.has("f"), options.has("s"));
    let chosen = |number: usize| ranges.iter().any(|range| range.contains(&number)) != complement;
    let last = ranges.iter().map(|range| *range.end()).max().filter(|_| !complement).unwrap_or(usize::MAX);
    let separator = match &*encode(options.value("d").unwrap_or("\t")) {
        [] => 0,
        [separator] => *separator,
        _ => return Err("the delimiter must be a single character".into()),
    };
    let joiner = options
        .value("output-delimiter")
        .map_or(vec![separator; by_field.into()], |joiner| encode(joiner).into());
    let delimiter = options.delimiter();
    call.for_lines(&options.inputs(), delimiter, |call, line| {
        let mut has_written = false;
        if !by_field {
            for (number, byte) in (1..=last).zip(line).filter(|(number, _)| chosen(*number)) {
                if std::mem::replace(&mut has_written, true) && !joiner.is_empty() && !chosen(number - 1) {
                    call.write(&joiner);
                }
                call.write(&[*byte]);
            }
        } else if memchr::memchr(separator, line).is_some() {
            for (_, field) in
                (1..=last).zip(line.split(|byte| *byte == separator)).filter(|(number, _)| chosen(*number))
            {
                if std::mem::replace(&mut has_written, true) {
                    call.write(&joiner);
                }
                call.write(field);
            }
        } else if only_delimited {
            return;
        } else {
            call.write(line);
        }
        call.write(&[delimiter]);
    })
    .await
}

pub(super) async fn comm(call: &mut Call<'_>) -> Outcome {
    let options = call.options("1 2 3")?;
    let [left, right] = options.operands.as_slice() else { return Err("expected two files".into()) };
    let (left, right) = (
        call.all_records(std::slice::from_ref(left), b'\n').await?,
        call.all_records(std::slice::from_ref(right), b'\n').await?,
    );
    let sorted = left.is_sorted() && right.is_sorted() || left == right;
    let shown = ["1", "2", "3"].map(|key| !options.has(key));
    let (mut left, mut right) = (left.iter().peekable(), right.iter().peekable());
    loop {
        let (column, line) = match (left.peek().copied(), right.peek().copied()) {
            (None, None) => return if sorted { Ok(()) } else { Err("input is not in sorted order".into()) },
            (Some(ours), Some(theirs)) if ours == theirs => (2, left.next().and(right.next())),
            (Some(ours), theirs) if theirs.is_none_or(|theirs| ours < theirs) => (0, left.next()),
            _ => (1, right.next()),
        };
        if let Some(line) = line.filter(|_| shown[column]) {
            call.println(&("\t".repeat(shown[..column].iter().filter(|on| **on).count()) + line));
        }
    }
}

pub(super) async fn nl(call: &mut Call<'_>) -> Outcome {
    let options = call.options(
        "b|body-numbering: n|number-format: s|number-separator: w|number-width: v|starting-line-number:",
    )?;
    let (width, separator) =
        (options.number::<u16>("w")?.map_or(6, usize::from), options.value("s").unwrap_or("\t"));
    let mut next: i64 = options.number("v")?.unwrap_or(1);
    call.for_records(&options.inputs(), b'\n', &mut |call, line, _| {
        let numbered = match options.value("b").unwrap_or("t") {
            "a" => true,
            "t" => !line.is_empty(),
            style => return Err(format!("numbering style '{style}' is not supported in this sandbox").into()),
        };
        call.println(&match options.value("n") {
            _ if !numbered => " ".repeat(width + separator.len()),
            Some("ln") => format!("{next:<width$}{separator}{line}"),
            Some("rz") => format!("{next:0width$}{separator}{line}"),
            _ => format!("{next:width$}{separator}{line}"),
        });
        next += i64::from(numbered);
        Ok(())
    })
    .await
}

pub(super) async fn tac(call: &mut Call<'_>) -> Outcome {
    for name in call.options("")?.inputs() {
        call.read(&name)
            .await?
            .split_inclusive(|byte| *byte == b'\n')
            .rev()
            .for_each(|line| call.write(line));
    }
    Ok(())
}

pub(super) async fn rev(call: &mut Call<'_>) -> Outcome {
    let inputs = call.options("")?.inputs();
    call.for_records(&inputs, b'\n', &mut |call, line, ended| {
        call.print(&line.chars().rev().chain(ended.then_some('\n')).collect::<String>());
        Ok(())
    })
    .await
}

pub(super) async fn fold(call: &mut Call<'_>) -> Outcome {
    let options = call.options("w|width: s|spaces b|bytes")?;
    let width = options.number("w")?.unwrap_or(80_usize);
    let advance = |column: usize, byte: &u8| {
        if *byte == b'\t' && !options.has("b") { column / 8 * 8 + 8 } else { column + 1 }
    };
    for name in options.inputs() {
        let Some(input) = call.try_open(&name) else { continue };
        let (mut line, mut column) = (Vec::new(), 0);
        while let Some(bytes) = call.chunk(&input, usize::MAX).await? {
            for byte in bytes {
                while byte != b'\n' && !line.is_empty() && advance(column, &byte) > width {
                    let blank = line.iter().rposition(|byte| options.has("s") && b" \t".contains(byte));
                    call.write(
                        &line
                            .drain(..blank.map_or(line.len(), |at| at + 1))
                            .chain(*b"\n")
                            .collect::<Vec<_>>(),
                    );
                    column = line.iter().fold(0, advance);
                }
                line.push(byte);
                column = advance(column, &byte);
                if byte == b'\n' {
                    call.write(&std::mem::take(&mut line));
                    column = 0;
                }
            }
        }
        call.write(&line);
    }
    Ok(())
}

pub(super) async fn shuf(call: &mut Call<'_>) -> Outcome {
    let options = call.options("e|echo i|input-range: n|head-count:")?;
    let mut lines = match options.value("i").and_then(|range| range.split_once('-')) {
        Some((from, to)) => (number::<u64>(from)?..=number(to)?).map(|value| value.to_string()).collect(),
        None if options.has("e") => options.operands.clone(),
        None => call.all_records(&options.inputs(), b'\n').await?,
    };
    for _ in 0..lines.len().min(options.number("n")?.unwrap_or(usize::MAX)) {
        call.println(&lines.swap_remove(files::random() as usize % lines.len()));
    }
    Ok(())
}

pub(super) async fn envsubst(call: &mut Call<'_>) -> Outcome {
    const REFERENCE: &str = r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})";
    let regex = crate::regex::Regex::new(REFERENCE.into(), false)?;
    let references = |text: &str| -> Outcome<Vec<_>> {
        let name = |groups: crate::regex::Groups| {
            text[groups.into_iter().flatten().last().unwrap_or_default()].to_owned()
        };
        Ok(regex.all(text, usize::MAX)?.into_iter().map(|(whole, groups)| (whole, name(groups))).collect())
    };
    let allowed = call.options("")?.operands.first().map(|list| references(list)).transpose()?;
    let mut text = text::decode(&call.read("-").await?);
    for (whole, name) in references(&text)?.into_iter().rev() {
        if allowed.as_ref().is_none_or(|allowed| allowed.iter().any(|(_, other)| *other == name)) {
            text.replace_range(whole, call.shell.exported(&name).unwrap_or_default());
        }
    }
    call.print(&text);
    Ok(())
}
