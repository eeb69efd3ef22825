//! Utilities that copy, cut short, count or generate a stream of bytes.

use crate::call::Call;
use crate::format::{Conversion, facts};
use crate::host::descriptors::Kind;
use crate::options::{Options, number, size};
use crate::shell::{Outcome, Stop};
use crate::system::files::About;
use crate::system::stream::Stream;
use crate::text::{Locale, encode, is_raw};

/// Copies up to `limit` bytes to the output.
async fn pass(call: &mut Call<'_>, input: &Stream, mut limit: u64) -> Outcome {
    while limit > 0
        && let Some(bytes) = call.chunk(input, limit.try_into().unwrap_or(usize::MAX)).await?
    {
        limit -= bytes.len() as u64;
        call.write(&bytes);
    }
    Ok(())
}

fn show_byte(byte: u8) -> String {
    match byte {
        0x80.. => format!("M-{}", show_byte(byte & 0x7f)),
        ..0x20 | 0x7f => format!("^{}", char::from(byte ^ 0x40)),
        _ => char::from(byte).into(),
    }
}

pub(super) async fn cat(call: &mut Call<'_>) -> Outcome {
    let options = call.options("n|number b|number-nonblank s|squeeze-blank A|show-all E|show-ends T|show-tabs v|show-nonprinting e t")?;
    if options.given.is_empty() {
        for name in options.inputs() {
            call.flush().await?;
            match call.checked(call.open_contents(&name)) {
                Some(input) if call.is_output(&name) && input.buffered() > 0 => {
                    call.warn(&format!("{name}: input file is output file"))
                }
                Some(input) => pass(call, &input, u64::MAX).await?,
                None => {}
            }
        }
        return Ok(());
    }
    let [ends, tabs, controls] = [["A", "E", "e", ""], ["A", "T", "t", ""], ["A", "v", "e", "t"]]
        .map(|keys| options.last_of(&keys).is_some());
    let (mut count, mut blank) = (0, false);
    call.for_records(&options.inputs(), b'\n', &mut |call, line, ended| {
        if std::mem::replace(&mut blank, line.is_empty()) && blank && options.has("s") {
            return Ok(());
        }
        if if options.has("b") { !blank } else { options.has("n") } {
            count += 1;
            call.print(&format!("{count:6}\t"));
        }
        for &byte in encode(&line).iter() {
            let shown = if byte == b'\t' { tabs } else { controls || byte == b'\r' && ends };
            if shown { call.print(&show_byte(byte)) } else { call.write(&[byte]) }
        }
        call.print(if !ended {
            ""
        } else if ends {
            "$\n"
        } else {
            "\n"
        });
        Ok(())
    })
    .await
}

pub(super) async fn head_or_tail(call: &mut Call<'_>) -> Outcome {
    let mut args = call.args.to_vec();
    if let Some(count) =
        args.first().and_then(|first| first.strip_prefix('-')).filter(|count| count.parse::<u64>().is_ok())
    {
        args[0] = format!("-n{count}");
    }
    let options = Options::parse(&args, "n|lines: c|bytes: q|quiet|silent v|verbose z|zero-terminated")?;
    let by_bytes = options.last_of(&["n", "c"]) == Some("c");
    let amount = options.value(if by_bytes { "c" } else { "n" }).unwrap_or("10");
    let (count, delimiter) = (size(amount.trim_start_matches(['+', '-']))?, options.delimiter());
    let (head, mut first) = (call.name == "head", true);
    for name in options.inputs() {
        let Some(input) = call.try_open(&name) else { continue };
        if options.has("v") || options.operands.len() > 1 && !options.has("q") {
            call.println(&format!(
                "{}==> {} <==",
                if std::mem::take(&mut first) { "" } else { "\n" },
                if name == "-" { "standard input" } else { &name }
            ));
        }
        if head && !amount.starts_with('-') {
            if by_bytes {
                pass(call, &input, count).await?;
            }
            for _ in 0..if by_bytes { 0 } else { count } {
                let Some((line, ended)) = call.record(&input, delimiter).await? else { break };
                call.print(&line);
                call.write(&[delimiter][..ended.into()]);
            }
            continue;
        }
        let bytes = input.read_to_end().await?;
        let count = usize::try_from(count).unwrap_or(usize::MAX);
        let records = bytes.split_inclusive(|byte| by_bytes || *byte == delimiter).map(<[u8]>::len);
        let cut = if amount.starts_with('+') {
            records.take(count.saturating_sub(1)).sum()
        } else {
            bytes.len() - records.rev().take(count).sum::<usize>()
        };
        call.write(if head { &bytes[..cut] } else { &bytes[cut..] });
    }
    Ok(())
}

pub(super) async fn tee(call: &mut Call<'_>) -> Outcome {
    let options = call.options("a|append i|ignore-interrupts")?;
    let mut outputs = Vec::new();
    for name in &options.operands {
        let output = call.shell.open(name, if options.has("a") { ">>" } else { ">" }).about(name);
        outputs.extend(call.checked(output).map(|output| (name, output)));
    }
    let (input, mut prints) = (call.open("-")?, true);
    while let Some(bytes) = call.chunk(&input, usize::MAX).await? {
        // One output that fails must not cut the others short.
        outputs.retain(|(name, output)| call.checked(output.write(&bytes).about(name)).is_some());
        if prints {
            call.write(&bytes);
            match call.send() {
                Err(Stop::Error(failure)) => {
                    call.warn(&failure);
                    prints = false;
                }
                sent => sent?,
            }
        } else if outputs.is_empty() {
            break;
        }
        call.shell.descriptor(1)?.room().await;
    }
    Ok(())
}

/// Adds whole lines to the counts of lines, words, characters and bytes, and to the longest line's width.
fn count_text(
    bytes: &[u8],
    locale: Locale,
    [_, words, characters, _, width]: [bool; 5],
    counts: &mut [u64; 5],
) {
    let text = locale.decode(bytes);
    counts[0] += memchr::memchr_iter(b'\n', bytes).count() as u64;
    counts[3] += bytes.len() as u64;
    if words && bytes.is_ascii() {
        let is_space = |byte: &u8| (*byte == b' ') | (byte.wrapping_sub(b'\t') < 5);
        let starts =
            bytes.iter().zip(&bytes[1..]).map(|(before, byte)| u32::from(is_space(before) & !is_space(byte)));
        counts[1] += u64::from(starts.sum::<u32>()) + u64::from(!is_space(&bytes[0]));
    } else if words {
        counts[1] += text.split_whitespace().count() as u64;
    }
    if characters {
        counts[2] += text.chars().filter(|c| locale == Locale::Bytes || !is_raw(*c)).count() as u64;
    }
    let advance = |column: u64, c: char| {
        if c == '\t' { column / 8 * 8 + 8 } else { column + u64::from(!c.is_control() && !is_raw(c)) }
    };
    if width {
        counts[4] = text.lines().map(|line| line.chars().fold(0, advance)).fold(counts[4], u64::max);
    }
}

pub(super) async fn wc(call: &mut Call<'_>) -> Outcome {
    let options = call.options("l|lines w|words m|chars c|bytes L|max-line-length")?;
    call.follow_locale();
    let keys = ["l", "w", "m", "c", "L"];
    let chosen = keys.map(|key| options.has(key) || options.given.is_empty() && "lwc".contains(key));
    let (mut rows, mut total, mut piped) = (Vec::new(), [0_u64; 5], false);
    for name in options.inputs() {
        let Some(input) = call.try_open(&name) else { continue };
        piped |= input.describe().kind != Kind::File;
        let mut counts = [0_u64; 5];
        if chosen[1] || chosen[2] || chosen[4] {
            while let length @ 1.. = call.records_in_hand(&input, b'\n').await? {
                input.consume(length, |bytes| count_text(bytes, call.locale, chosen, &mut counts));
            }
        } else {
            while let Some(bytes) = call.chunk(&input, usize::MAX).await? {
                counts[0] += memchr::memchr_iter(b'\n', &bytes).count() as u64;
                counts[3] += bytes.len() as u64;
            }
        }
        total = std::array::from_fn(
            |at| if at == 4 { total[at].max(counts[at]) } else { total[at] + counts[at] },
        );
        rows.push((counts, name));
    }
    rows.extend((options.operands.len() > 1).then(|| (total, "total".into())));
    let single = options.operands.len() < 2 && chosen.iter().filter(|on| **on).count() == 1;
    let width = if single { 1 } else { total[3].to_string().len().max(if piped { 7 } else { 1 }) };
    for (counts, name) in rows {
        let cells =
            counts.iter().zip(chosen).filter(|(_, on)| *on).map(|(count, _)| format!("{count:width$}"));
        call.println(
            &cells.chain((!options.operands.is_empty()).then_some(name)).collect::<Vec<_>>().join(" "),
        );
    }
    Ok(())
}

pub(super) async fn yes(call: &mut Call<'_>) -> Outcome {
    let line = if call.args.is_empty() { "y".into() } else { call.args.join(" ") };
    loop {
        call.println(&line);
        call.pace().await?;
    }
}

pub(super) async fn seq(call: &mut Call<'_>) -> Outcome {
    // Negative numbers look like options.
    let numbers = call.args.iter().rev().take_while(|arg| arg.parse::<f64>().is_ok()).count();
    let (flags, operands) = call.args.split_at(call.args.len() - numbers);
    let options =
        Options::parse(&[flags, &["--".into()], operands].concat(), "+s|separator: w|equal-width f|format:")?;
    let (first, step, last) = match options
        .operands
        .iter()
        .map(String::as_str)
        .filter(|operand| *operand != "--")
        .collect::<Vec<_>>()[..]
    {
        [last] => ("1", "1", last),
        [first, last] => (first, "1", last),
        [first, step, last] => (first, step, last),
        _ => return Err("expected one to three numbers".into()),
    };
    let decimals = [first, step]
        .map(|text| text.split_once('.').map_or(0, |(_, fraction)| fraction.len()))
        .into_iter()
        .max()
        .unwrap_or(0);
    let (first, step, last): (f64, f64, f64) = (number(first)?, number(step)?, number(last)?);
    if step == 0.0 {
        return Err("invalid Zero increment value".into());
    }
    let mut usual = Conversion { flags: "0", width: 0, precision: Some(decimals) };
    usual.width =
        if options.has("w") { usual.float('f', first).len().max(usual.float('f', last).len()) } else { 0 };
    let steps = ((last - first) / step + 1e-9).floor();
    let (separator, format) = (options.value("s").unwrap_or("\n"), options.value("f"));
    for count in (0_u64..).map(|count| count as f64).take_while(|count| *count <= steps) {
        let value = first + count * step;
        call.print(&match format {
            Some(format) => facts(format, &mut |letters, conversion| {
                letters.next().filter(|c| "efgEG".contains(*c)).map(|letter| conversion.float(letter, value))
            })?,
            None if decimals == 0 && usual.width == 0 && value.abs() < 1e18 => (value as i64).to_string(),
            None => usual.float('f', value),
        });
        call.print(if count < steps { separator } else { "\n" });
        call.pace().await?;
    }
    Ok(())
}

pub(super) async fn dd(call: &mut Call<'_>) -> Outcome {
    let value = |key: &str| call.args.iter().rev().find_map(|arg| arg.strip_prefix(key)?.strip_prefix('='));
    if let Some(arg) = call.args.iter().find(|arg| {
        !["if=", "of=", "bs=", "count=", "skip=", "status="].iter().any(|key| arg.starts_with(key))
    }) {
        return Err(format!("operand '{arg}' is not supported in this sandbox").into());
    }
    let block = size(value("bs").unwrap_or("512"))?;
    let mut skip = size(value("skip").unwrap_or("0"))?.saturating_mul(block);
    let mut limit = value("count").map_or(Ok(u64::MAX), size)?.saturating_mul(block);
    let input = call.open(value("if").unwrap_or("-"))?;
    let name = value("of").unwrap_or("/dev/stdout");
    let output = call.shell.open(name, ">").about(name)?;
    while limit > 0
        && let Some(bytes) =
            call.chunk(&input, (if skip > 0 { skip } else { limit }).try_into().unwrap_or(usize::MAX)).await?
    {
        if skip > 0 {
            skip -= bytes.len() as u64;
        } else {
            limit -= bytes.len() as u64;
            output.write(&bytes)?;
            output.room().await;
        }
    }
    Ok(())
}

pub(super) async fn split(call: &mut Call<'_>) -> Outcome {
    let options = call.options("l|lines: b|bytes: d|numeric-suffixes a|suffix-length: additional-suffix:")?;
    let bytes = call.read(&options.inputs()[0]).await?;
    let count = usize::try_from(size(options.value("b").or(options.value("l")).unwrap_or("1000"))?)
        .unwrap_or(usize::MAX)
        .max(1);
    let pieces: Vec<Vec<u8>> = if options.has("b") {
        bytes.chunks(count).map(Into::into).collect()
    } else {
        bytes
            .split_inclusive(|byte| *byte == b'\n')
            .collect::<Vec<_>>()
            .chunks(count)
            .map(<[_]>::concat)
            .collect()
    };
    let (first, base, length) = if options.has("d") {
        (b'0', 10_usize, options.number("a")?)
    } else {
        (b'a', 26, options.number("a")?)
    };
    // Without -a, GNU's lengthens the suffix before it reaches the last first letter.
    if pieces.len() > length.map_or((base - 1) * base, |length| base.saturating_pow(length)) {
        return Err("too many pieces; give a longer suffix with -a".into());
    }
    for (index, piece) in pieces.iter().enumerate() {
        let suffix: String = (0..length.unwrap_or(2))
            .rev()
            .map(|place| char::from(first + (index / base.saturating_pow(place) % base) as u8))
            .collect();
        let name = [
            options.operands.get(1).map_or("x", String::as_str),
            &suffix,
            options.value("additional-suffix").unwrap_or_default(),
        ]
        .concat();
        call.save(&name, piece)?;
    }
    Ok(())
}
