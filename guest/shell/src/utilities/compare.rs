//! `diff` and `cmp`.

use std::collections::BTreeSet;
use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag};

use crate::call::Call;
use crate::options::Options;
use crate::shell::Outcome;
use crate::system::clock;
use crate::system::files::{self, About};
use crate::text::decode;

pub(super) async fn cmp(call: &mut Call<'_>) -> Outcome {
    call.failure = 2;
    let options = call.options("s|quiet|silent")?;
    let [left_name, right_name] = options.operands.as_slice() else {
        return Err("expected two files".into());
    };
    let (left, right) = (call.read(left_name).await?, call.read(right_name).await?);
    call.status = (left != right).into();
    match left.iter().zip(&right).position(|(ours, theirs)| ours != theirs) {
        _ if left == right || options.has("s") => {}
        Some(at) => call.println(&format!(
            "{left_name} {right_name} differ: byte {}, line {}",
            at + 1,
            memchr::memchr_iter(b'\n', &left[..at]).count() + 1
        )),
        None => {
            call.note(&format!("EOF on {}", if left.len() < right.len() { left_name } else { right_name }))
        }
    }
    Ok(())
}

pub(super) async fn diff(call: &mut Call<'_>) -> Outcome {
    call.failure = 2;
    let options = call.options("u|unified U: q|brief r|recursive N|new-file i|ignore-case w|ignore-all-space b|ignore-space-change L|label: x|exclude:")?;
    let [left, right] = options.operands.as_slice() else { return Err("expected two files".into()) };
    let inside = |folder: &str, file: &str| {
        let descend = files::is_folder(&call.shell.path(folder)) && !files::is_folder(&call.shell.path(file));
        if descend { files::join(folder, files::base_name(file)) } else { folder.into() }
    };
    let names = [inside(left, right), inside(right, left)];
    if compare(call, &options, names, false).await? {
        call.status = call.status.max(1);
    }
    Ok(())
}

/// Whether two files or folders differ.
async fn compare(call: &mut Call<'_>, options: &Options, names: [String; 2], nested: bool) -> Outcome<bool> {
    let paths = [&names[0], &names[1]].map(|name| call.shell.path(name));
    let absent =
        [0, 1].map(|side| options.has("N") && names[side] != "-" && call.open(&names[side]).is_err());
    let [left, right] = &names;
    if paths.iter().any(|path| files::is_folder(path)) {
        if nested && !options.has("r") {
            call.println(&format!("Common subdirectories: {left} and {right}"));
            return Ok(false);
        }
        let list = |side: usize| {
            if absent[side] { Ok(Vec::new()) } else { files::list(&paths[side]).about(&names[side]) }
        };
        let listed = [list(0)?, list(1)?].map(BTreeSet::from_iter);
        let mut differ = false;
        for name in listed[0].union(&listed[1]).filter(|name| {
            !options.values("x").any(|pattern| crate::pattern::Pattern::new(pattern, false).matches(name))
        }) {
            differ |= match listed.iter().position(|side| !side.contains(name)).filter(|_| !options.has("N"))
            {
                Some(lacking) => (call.println(&format!("Only in {}: {name}", names[1 - lacking])), true).1,
                None => {
                    Box::pin(compare(
                        call,
                        options,
                        [left, right].map(|folder| files::join(folder, name)),
                        true,
                    ))
                    .await?
                }
            };
        }
        return Ok(differ);
    }
    let mut texts = [String::new(), String::new()];
    for side in (0..2).filter(|side| !absent[*side]) {
        texts[side] = decode(&call.read(&names[side]).await?);
    }
    let lines = [&texts[0], &texts[1]].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let key = |line: &&str| {
        let line = if options.has("i") { line.to_lowercase() } else { (*line).into() };
        let indent = if line.trim_end().starts_with(char::is_whitespace) { " " } else { "" };
        match options.last_of(&["w", "b"]) {
            Some("w") => line.split_whitespace().collect(),
            Some(_) => format!("{indent}{}", line.split_whitespace().collect::<Vec<_>>().join(" ")),
            None => line,
        }
    };
    let keys = [&lines[0], &lines[1]].map(|lines| lines.iter().map(key).collect::<Vec<_>>());
    if keys[0] == keys[1] {
        return Ok(false);
    }
    if options.has("q") || texts.iter().any(|text| text.contains('\0')) {
        call.println(&format!(
            "{} {left} and {right} differ",
            if options.has("q") { "Files" } else { "Binary files" }
        ));
        return Ok(true);
    }
    if nested {
        call.println(
            &call
                .args
                .iter()
                .filter(|arg| !options.operands.contains(arg))
                .chain(&names)
                .fold("diff".to_owned(), |line, arg| line + " " + arg),
        );
    }
    let operations = similar::capture_diff_slices(Algorithm::Myers, &keys[0], &keys[1]);
    match options.number("U")?.or(options.has("u").then_some(3)) {
        Some(context) => {
            for (side, mark) in ["---", "+++"].into_iter().enumerate() {
                let time = std::fs::metadata(&paths[side])
                    .ok()
                    .and_then(|metadata| files::modified(&metadata).try_into().ok())
                    .unwrap_or(jiff::Timestamp::UNIX_EPOCH);
                let time = clock::format(
                    &time.to_zoned_datetime(clock::zone(call.shell.exported("TZ"))),
                    "%F %T.%N %z",
                )?;
                call.println(&format!(
                    "{mark} {}",
                    options.values("L").nth(side).unwrap_or(&format!("{}\t{time}", names[side]))
                ));
            }
            similar::group_diff_ops(operations, context).iter().for_each(|hunk| unified(call, hunk, &lines));
        }
        None => normal(call, &operations, &lines),
    }
    Ok(true)
}

fn show(call: &mut Call, mark: &str, lines: &[&str]) {
    for line in lines {
        call.print(&format!(
            "{mark}{line}{}",
            if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" }
        ));
    }
}

/// Runs of operations that are all changes, or all not, as a range of each side.
fn runs(
    operations: &[DiffOp],
    mut old: usize,
    mut new: usize,
) -> impl Iterator<Item = (bool, Range<usize>, Range<usize>)> {
    let changed = |operation: &DiffOp| operation.tag() != DiffTag::Equal;
    operations.chunk_by(move |a, b| changed(a) == changed(b)).map(move |run| {
        let (old_start, new_start) = (old, new);
        old += run.iter().map(|operation| operation.old_range().len()).sum::<usize>();
        new += run.iter().map(|operation| operation.new_range().len()).sum::<usize>();
        (changed(&run[0]), old_start..old, new_start..new)
    })
}

fn unified(call: &mut Call, hunk: &[DiffOp], lines: &[Vec<&str>; 2]) {
    let start = (hunk[0].old_range().start, hunk[0].new_range().start);
    let end = runs(hunk, start.0, start.1).last().map_or(start, |(_, old, new)| (old.end, new.end));
    let span = |range: Range<usize>| {
        if range.len() == 1 {
            range.end.to_string()
        } else {
            format!("{},{}", range.start + usize::from(!range.is_empty()), range.len())
        }
    };
    call.println(&format!("@@ -{} +{} @@", span(start.0..end.0), span(start.1..end.1)));
    for (changed, old, new) in runs(hunk, start.0, start.1) {
        show(call, if changed { "-" } else { " " }, &lines[0][old]);
        show(call, "+", if changed { &lines[1][new] } else { &[] });
    }
}

fn normal(call: &mut Call, operations: &[DiffOp], lines: &[Vec<&str>; 2]) {
    let span = |range: &Range<usize>| {
        if range.len() > 1 { format!("{},{}", range.start + 1, range.end) } else { range.end.to_string() }
    };
    for (_, old, new) in runs(operations, 0, 0).filter(|run| run.0) {
        let action = if old.is_empty() {
            'a'
        } else if new.is_empty() {
            'd'
        } else {
            'c'
        };
        call.println(&format!("{}{action}{}", span(&old), span(&new)));
        show(call, "< ", &lines[0][old]);
        call.print(if action == 'c' { "---\n" } else { "" });
        show(call, "> ", &lines[1][new]);
    }
}
