//! `read` and `mapfile`.

use crate::call::Call;
use crate::options::Options;
use crate::shell::Outcome;
use crate::system::stream::Stream;
use crate::system::tasks;
use crate::text;

/// A character, and whether a backslash protects it from splitting.
type Input = Vec<(char, bool)>;

fn delimiter(options: &Options) -> u8 {
    options.value("d").map_or(b'\n', |text| text::encode(text).first().copied().unwrap_or(0))
}

async fn next_character(input: &Stream) -> Outcome<Option<char>> {
    let mut bytes = Vec::new();
    while (input.buffered() > 0 || input.fill().await?) && {
        input.consume(1, |byte| bytes.extend(byte));
        str::from_utf8(&bytes).is_err_and(|error| error.error_len().is_none())
    } {}
    Ok(text::decode(&bytes).chars().next())
}

/// Reads up to the delimiter or the count; false if the input ended first.
async fn gather(input: &Stream, options: &Options, line: &mut Input) -> Outcome<bool> {
    let (delimiter, raw) = (delimiter(options), options.has("r"));
    let limit: Option<usize> = options.number("N")?.or(options.number("n")?);
    let mut escaped = false;
    while limit.is_none_or(|limit| line.len() < limit) {
        let piece = match limit {
            Some(_) => next_character(input).await?.map(String::from).unwrap_or_default(),
            None => input.consume(input.fill_record(delimiter).await?, text::decode),
        };
        if piece.is_empty() {
            return Ok(false);
        }
        for character in piece.chars() {
            match character {
                '\n' if escaped => {}
                _ if escaped => line.push((character, true)),
                '\\' if !raw => {}
                _ if character == char::from(delimiter) && !options.has("N") => return Ok(true),
                '\0' => {}
                _ => line.push((character, false)),
            }
            escaped = !raw && !escaped && character == '\\';
        }
    }
    Ok(true)
}

/// Splits into at most `most` fields, the last of which takes what is left.
fn split(line: &[(char, bool)], separators: &str, most: usize) -> Vec<String> {
    let separates = |&(character, escaped): &(char, bool)| !escaped && separators.contains(character);
    let space = |item: &(char, bool)| separates(item) && " \t\n".contains(item.0);
    let skip_space = |at: usize| at + line[at..].iter().take_while(|item| space(item)).count();
    let text = |items: &[(char, bool)]| items.iter().map(|item| item.0).collect();
    let (mut fields, mut start) = (Vec::new(), skip_space(0));
    while start < line.len() {
        let end = start + line[start..].iter().take_while(|item| !separates(item)).count();
        let mut next = skip_space(end);
        if line.get(next).is_some_and(separates) {
            next = skip_space(next + 1);
        }
        if fields.len() + 1 == most && next < line.len() {
            fields.push(text(
                &line[start..line.len() - line.iter().rev().take_while(|item| space(item)).count()],
            ));
            break;
        }
        fields.push(text(&line[start..end]));
        start = next;
    }
    fields
}

pub(super) async fn read(call: &mut Call<'_>) -> Outcome {
    let options = call.options("+r s e a: d: i: n: N: p: t: u:")?;
    let input = call.shell.descriptor(options.number("u")?.unwrap_or(0))?;
    let seconds: Option<f64> = options.number("t")?;
    if seconds == Some(0.0) {
        call.status = (!input.is_readable()).into();
        return Ok(());
    }
    let deadline = seconds.map(tasks::deadline);
    let mut line = Input::new();
    let gathered = tasks::before(deadline, gather(&input, &options, &mut line)).await.transpose()?;
    call.status = gathered.map_or(142, |is_complete| i32::from(!is_complete));
    let shell = &mut *call.shell;
    if let Some(name) = options.value("a") {
        return shell.set_list(name, split(&line, shell.separators(), usize::MAX));
    }
    let whole = options.operands.is_empty() || options.has("N");
    let names = if options.operands.is_empty() { vec!["REPLY".into()] } else { options.operands };
    let mut fields = split(&line, if whole { "" } else { shell.separators() }, names.len()).into_iter();
    names.iter().try_for_each(|name| shell.set(name, fields.next().unwrap_or_default()))
}

pub(super) async fn mapfile(call: &mut Call<'_>) -> Outcome {
    let options = call.options("+t d: n: s: O: u:")?;
    let name = options.operands.first().map_or("MAPFILE", String::as_str);
    let (input, delimiter) = (call.shell.descriptor(options.number("u")?.unwrap_or(0))?, delimiter(&options));
    let skipped = options.number("s")?.unwrap_or(0);
    let limit = options
        .number::<usize>("n")?
        .filter(|limit| *limit > 0)
        .map_or(usize::MAX, |limit| limit.saturating_add(skipped));
    let mut records = Vec::new();
    while records.len() < limit
        && let Some((mut record, ended)) = call.record(&input, delimiter).await?
    {
        record.extend((ended && delimiter != 0 && !options.has("t")).then_some(char::from(delimiter)));
        records.push(record);
    }
    let records = records.into_iter().skip(skipped);
    match options.number::<i64>("O")? {
        Some(origin) => (origin..)
            .zip(records)
            .try_for_each(|(index, record)| call.shell.assign(name, Some(&index.to_string()), record, false)),
        None => call.shell.set_list(name, records.collect()),
    }
}
