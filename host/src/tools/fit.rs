//! Cuts replies down to a size that clients pass on whole, and that a model can use.

use std::borrow::Cow;
use std::fmt::Write;

use crate::report::Output;
use crate::run::View;
use crate::text::{printable, random_name};
use crate::{Audience, Report};

/// Clients cut or hide a result of more than about 40,000 characters.
pub(super) const MAX_REPLY: usize = 29_000;
/// The most that one reply carries of pictures and other files that are not text.
pub(super) const MAX_REPLY_BYTES: usize = 8 << 20;
/// How much a tool captures, to save for later pages, if the operator has set no limit.
pub(super) const MAX_CAPTURED: u64 = 16 << 20;
/// For each of a report's lists, so that the output cannot crowd them out, nor they the output.
const MAX_LIST: usize = 2_500;

/// Bytes as text, if all but a few stray ones are.
pub(super) fn as_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let stray: usize = bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    (stray == 0 || (stray * 4 <= bytes.len() && !bytes.contains(&0))).then(|| String::from_utf8_lossy(bytes))
}

/// Shortens a report so that it takes about `room` characters. What it cuts from the output is saved
/// through `view`. With `is_json`, there is room for the escapes that this will need.
pub(super) fn shorten(
    report: &mut Report,
    room: usize,
    is_json: bool,
    view: impl Fn() -> crate::Result<View>,
) {
    let mut notes = Vec::new();
    let mut room = room.saturating_sub(1_000);
    room = room.saturating_sub(keep_first(&mut report.denied, "denials", &mut notes, |denial| {
        denial.target.len() + denial.hint.len()
    }));
    room = room
        .saturating_sub(keep_first(&mut report.files, "changed files", &mut notes, |file| file.path.len()));
    room = room.saturating_sub(keep_first(&mut report.requests, "hosts", &mut notes, |sent| sent.host.len()));
    room = room.saturating_sub(keep_first(&mut report.notes, "notes", &mut notes, String::len));

    // Standard error gets half of the room if it needs that much, and the output all that is left.
    let for_errors = (room / 2).max(room.saturating_sub(2 * report.stdout.bytes.len()));
    let taken = shorten_output(&mut report.stderr, for_errors, is_json, &view, &mut notes);
    shorten_output(&mut report.stdout, room.saturating_sub(taken), is_json, &view, &mut notes);
    report.notes.extend(notes);
}

/// Returns how many characters are kept.
fn keep_first<T>(
    list: &mut Vec<T>,
    what: &str,
    notes: &mut Vec<String>,
    size: impl Fn(&T) -> usize,
) -> usize {
    let totals = list.iter().scan(0, |total, item| {
        *total += size(item) + 40;
        Some(*total)
    });
    let kept: Vec<usize> = totals.take_while(|&total| total <= MAX_LIST).collect();
    notes.extend(
        (kept.len() < list.len()).then(|| format!("{} more {what} are not listed", list.len() - kept.len())),
    );
    list.truncate(kept.len());
    kept.last().copied().unwrap_or(0)
}

/// Returns how many characters are kept.
fn shorten_output(
    output: &mut Output,
    room: usize,
    is_json: bool,
    view: impl Fn() -> crate::Result<View>,
    notes: &mut Vec<String>,
) -> usize {
    let save = |bytes: &[u8]| {
        let saved = view().and_then(|view| {
            let path = view.tmp().join(format!("output-{}.txt", &random_name()[..6]));
            view.write(&path, bytes).map(|()| path)
        });
        saved.map_or_else(
            |error| format!("it could not be saved: {error}"),
            |path| format!("it is saved in {}", path.display()),
        )
    };
    let Some(text) = as_text(&output.bytes) else {
        // JSON has it as base64.
        let size = output.bytes.len() * 4 / 3;
        if is_json && size <= room {
            return size;
        }
        notes.push(format!(
            "the output is {} bytes that are not text; {}",
            output.bytes.len(),
            save(&output.bytes)
        ));
        (output.bytes, output.truncated) = (Vec::new(), true);
        return 0;
    };
    if let Cow::Owned(_) = text {
        notes.push("bytes of the output that are not UTF-8 are shown as \u{fffd}".into());
    }
    let width = |c: char| match c {
        '"' | '\\' | '\n' | '\r' | '\t' if is_json => 2,
        ..'\u{20}' if is_json => 6,
        _ => 1,
    };
    let size = text.chars().map(width).sum();
    if size <= room {
        output.bytes = text.into_owned().into_bytes();
        return size;
    }
    // Past the operator's limit, only the very end was captured.
    let end = if output.truncated { String::from_utf8_lossy(&output.tail) } else { Cow::from(&*text) };
    let (head, tail) = (start_of(&text, room / 2, width), end_of(&end, room / 2, width));
    let (shown, whole) =
        (head.matches('\n').count(), if output.truncated { "up to the limit, " } else { "in full, " });
    let gap =
        format!("[cut here, after line {shown} of {}; {whole}{}]", text.lines().count(), save(&output.bytes));
    let shortened = format!("{head}{}{gap}\n{tail}", if head.ends_with('\n') { "" } else { "\n" });
    (output.bytes, output.truncated) = (shortened.into_bytes(), true);
    room
}

/// Whole lines where there are any.
fn start_of(text: &str, room: usize, width: impl Fn(char) -> usize) -> &str {
    let mut used = 0;
    let end = text
        .char_indices()
        .find(|&(_, c)| {
            used += width(c);
            used > room
        })
        .map_or(text.len(), |(at, _)| at);
    &text[..text[..end].rfind('\n').map(|at| at + 1).filter(|&at| at > end / 2).unwrap_or(end)]
}

fn end_of(text: &str, room: usize, width: impl Fn(char) -> usize) -> &str {
    let mut used = 0;
    let cut = text.char_indices().rfind(|&(_, c)| {
        used += width(c);
        used > room
    });
    let rest = &text[cut.map_or(0, |(at, c)| at + c.len_utf8())..];
    &rest[rest.find('\n').map(|at| at + 1).filter(|&at| at < rest.len() / 2).unwrap_or(0)..]
}

/// What a model should know of a run besides its output and its exit code, a line each.
pub(super) fn remarks(report: &Report) -> String {
    let mut text = String::new();
    for denial in &report.denied {
        _ = writeln!(text, "{}", printable(&denial.worded_for(Audience::Model)));
    }
    for file in &report.files {
        _ = writeln!(text, "{}: {}", file.change, printable(&file.path.replace('\n', "\\n")));
    }
    report.notes.iter().for_each(|note| _ = writeln!(text, "{}", printable(note)));
    text
}

/// The lines of `text` after the first `offset`: at most `limit`, and as many as fit in `room`.
/// If more follow, a last line says how to go on. Returns whether the page is the whole text.
pub(super) fn page(text: &str, offset: usize, limit: Option<usize>, room: usize) -> (String, bool) {
    // A line that could never fit counts as several.
    let lines: Vec<&str> = text.split_inclusive('\n').flat_map(pieces).collect();
    let (mut page, mut used) = (String::new(), 0);
    let wanted = lines.iter().skip(offset).take(limit.unwrap_or(usize::MAX));
    let fitting = wanted.take_while(|line| {
        used += line.chars().count();
        used <= room
    });
    let end = offset + fitting.map(|line| page.push_str(line)).count();
    if offset > 0 && offset >= lines.len() {
        page = format!("[there are only {} lines]", lines.len());
    } else if end < lines.len() {
        let gap = if page.is_empty() || page.ends_with('\n') { "" } else { "\n" };
        _ = write!(
            page,
            "{gap}[{} more lines of {}; call load_skill with offset {end} to go on]",
            lines.len() - end,
            lines.len()
        );
    }
    (page, offset == 0 && end == lines.len())
}

fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece;
        (piece, line) = line.split_at(line.floor_char_boundary(MAX_REPLY / 2));
        Some(piece).filter(|piece| !piece.is_empty())
    })
}
