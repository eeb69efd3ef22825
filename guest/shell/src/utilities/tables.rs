//! Utilities that join and lay out columns.

use crate::call::Call;
use crate::format::{Conversion, scaled};
use crate::options::{number, size};
use crate::shell::Outcome;
use crate::text::{self, Escapes};

pub(super) async fn column(call: &mut Call<'_>) -> Outcome {
    let options = call.options("t|table s|separator: o|output-separator:")?;
    if !options.has("t") {
        return Err("only -t is supported in this sandbox".into());
    }
    let lines = call.all_records(&options.inputs(), b'\n').await?;
    let rows = lines.iter().filter(|line| !line.trim().is_empty()).map(|line| match options.value("s") {
        Some(separators) => line.split(|c| separators.contains(c)).collect(),
        None => line.split_whitespace().collect(),
    });
    let rows: Vec<Vec<&str>> = rows.collect();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns)
        .map(|at| {
            rows.iter()
                .filter_map(|row| row.get(at))
                .map(|cell| cell.chars().count())
                .max()
                .filter(|_| at + 1 < columns)
                .unwrap_or(0)
        })
        .collect();
    for row in &rows {
        let cells = widths.iter().enumerate().map(|(at, width)| {
            Conversion { flags: "-", width: *width, precision: None }.text(row.get(at).unwrap_or(&""))
        });
        call.println(&cells.collect::<Vec<_>>().join(options.value("o").unwrap_or("  ")));
    }
    Ok(())
}

pub(super) async fn paste(call: &mut Call<'_>) -> Outcome {
    let options = call.options("d|delimiters: s|serial")?;
    let separators = text::decode(&text::unescape(options.value("d").unwrap_or("\t"), Escapes::Format).0);
    let joined = |cells: Vec<String>| {
        let mut separators = separators.chars().cycle().map(|c| Some(c).filter(|c| *c != '\0'));
        cells
            .into_iter()
            .reduce(|mut line, cell| (line.extend(separators.next().flatten()), line + &cell).1)
            .unwrap_or_default()
    };
    if options.has("s") {
        for name in options.inputs() {
            let line = joined(call.all_records(&[name], b'\n').await?);
            call.println(&line);
        }
        return Ok(());
    }
    let inputs = options.inputs().iter().map(|name| call.open(name)).collect::<Result<Vec<_>, _>>()?;
    loop {
        let mut cells = Vec::new();
        for input in &inputs {
            cells.push(call.record(input, b'\n').await?.map(|(line, _)| line));
        }
        if cells.iter().all(Option::is_none) {
            return Ok(());
        }
        call.println(&joined(cells.into_iter().map(Option::unwrap_or_default).collect()));
    }
}

pub(super) async fn expand(call: &mut Call<'_>) -> Outcome {
    let options = call.options("t|tabs:")?;
    let width = options.number::<std::num::NonZeroUsize>("t")?.map_or(8, usize::from);
    call.for_records(&options.inputs(), b'\n', &mut |call, line, ended| {
        let pad =
            |done: String, next: String| format!("{done}{}{next}", " ".repeat(width - done.len() % width));
        call.print(&line.split('\t').map(str::to_owned).reduce(pad).unwrap_or_default());
        call.print(if ended { "\n" } else { "" });
        Ok(())
    })
    .await
}

pub(super) async fn join(call: &mut Call<'_>) -> Outcome {
    let options = call.options("t: 1: 2: j: a: v:")?;
    let [_, _] = options.operands[..] else { return Err("expected two files".into()) };
    let mut sides = Vec::new();
    for (name, key) in options.operands.iter().zip(["1", "2"]) {
        let field = options
            .number::<std::num::NonZeroUsize>(key)?
            .or(options.number("j")?)
            .map_or(0, |field| field.get() - 1);
        let row = |line: &String| {
            let mut cells: Vec<String> = options.value("t").map_or_else(
                || line.split_whitespace().map(Into::into).collect(),
                |separator| line.split(separator).map(Into::into).collect(),
            );
            (if field < cells.len() { cells.remove(field) } else { String::new() }, cells)
        };
        let rows: Vec<_> =
            call.all_records(std::slice::from_ref(name), b'\n').await?.iter().map(row).collect();
        if !rows.is_sorted_by_key(|(key, _)| key) {
            return Err(format!("{name} is not sorted").into());
        }
        sides.push(rows);
    }
    let mut groups = [0, 1].map(|side| sides[side].chunk_by(|a, b| a.0 == b.0).peekable());
    while let Some(key) = groups.iter_mut().filter_map(|groups| groups.peek().map(|group| &group[0].0)).min()
    {
        let rows: Vec<Vec<&Vec<String>>> = match groups
            .each_mut()
            .map(|groups| groups.next_if(|group| group[0].0 == *key))
        {
            [Some(_), Some(_)] if options.has("v") => continue,
            [Some(left), Some(right)] => {
                left.iter().flat_map(|ours| right.iter().map(|theirs| vec![&ours.1, &theirs.1])).collect()
            }
            [left, right] => {
                let wanted = options
                    .values("a")
                    .chain(options.values("v"))
                    .any(|side| (side == "1") == left.is_some());
                left.or(right).filter(|_| wanted).unwrap_or_default().iter().map(|row| vec![&row.1]).collect()
            }
        };
        for row in rows {
            call.println(
                &[key]
                    .into_iter()
                    .chain(row.into_iter().flatten())
                    .cloned()
                    .collect::<Vec<_>>()
                    .join(options.value("t").unwrap_or(" ")),
            );
        }
    }
    Ok(())
}

pub(super) async fn numfmt(call: &mut Call<'_>) -> Outcome {
    call.failure = 2;
    let options = call.options("to: from: suffix:")?;
    let numbers = if options.operands.is_empty() {
        call.all_records(&options.inputs(), b'\n').await?
    } else {
        options.operands.clone()
    };
    for text in numbers {
        let value = match options.value("from") {
            Some("iec") if !text.ends_with(['B', 'i']) => size(&text)?,
            None => number(&text)?,
            Some(unit) => return Err(format!("--from={unit} is not supported in this sandbox").into()),
        };
        let shown = match options.value("to") {
            None => value.to_string(),
            Some("si") => scaled(value, 1000),
            Some(unit @ ("iec" | "iec-i")) => {
                scaled(value, 1024) + if unit == "iec-i" && value >= 1024 { "i" } else { "" }
            }
            Some(unit) => return Err(format!("invalid unit '{unit}'").into()),
        };
        call.println(&(shown + options.value("suffix").unwrap_or_default()));
    }
    Ok(())
}
