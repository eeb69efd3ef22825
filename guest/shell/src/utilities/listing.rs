//! Utilities that describe files.

use std::fs::{self, Metadata};

use super::system::{USER, USER_ID};
use crate::call::Call;
use crate::format::{facts, human_size};
use crate::options::Options;
use crate::shell::Outcome;
use crate::system::clock;
use crate::system::files::{self, About};
use crate::text::{Escapes, decode, unescape};

const SIX_MONTHS: i64 = 15_778_476;

struct Entry {
    name: String,
    path: String,
    metadata: Metadata,
}

/// The space that a file takes on a disk with 4 KiB blocks.
fn allocated(metadata: &Metadata) -> u64 {
    metadata.len().next_multiple_of(4096)
}

pub(super) fn ls(call: &mut Call) -> Outcome {
    call.failure = 2;
    let options = call.options(
        "1 a|all A|almost-all d|directory l h|human-readable t S r|reverse R|recursive F|classify p L color?",
    )?;
    let names = if options.operands.is_empty() { vec![".".into()] } else { options.operands.clone() };
    let mut entries = Vec::new();
    for name in &names {
        let path = call.shell.path(name);
        let metadata = if options.has("l") || options.has("d") {
            fs::symlink_metadata(&path)
        } else {
            fs::metadata(&path).or_else(|_| fs::symlink_metadata(&path))
        };
        entries.extend(
            call.checked(metadata.about(&format!("cannot access '{name}'"))).map(|metadata| Entry {
                name: name.clone(),
                path,
                metadata,
            }),
        );
    }
    order(&mut entries, &options);
    let (mut folders, plain): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|entry| entry.metadata.is_dir() && !options.has("d"));
    show(call, &plain, &options)?;
    let mut first = plain.is_empty();
    folders.reverse();
    while let Some(folder) = folders.pop() {
        if names.len() > 1 || options.has("R") {
            call.println(&format!("{}{}:", if std::mem::take(&mut first) { "" } else { "\n" }, folder.name));
        }
        let Some(mut children) = call.checked(files::list(&folder.path).about(&folder.name)) else {
            continue;
        };
        children.retain(|name| !name.starts_with('.') || options.has("a") || options.has("A"));
        children.extend([".", ".."].map(String::from).into_iter().filter(|_| options.has("a")));
        let entry = |name: String| {
            let path = files::normalize(&files::join(&folder.path, &name));
            Some(Entry { metadata: fs::symlink_metadata(&path).ok()?, name, path })
        };
        let mut entries: Vec<_> = children.into_iter().filter_map(entry).collect();
        order(&mut entries, &options);
        if options.has("l") {
            let total = entries.iter().map(|entry| allocated(&entry.metadata)).sum();
            call.println(&format!(
                "total {}",
                if options.has("h") { human_size(total) } else { (total / 1024).to_string() }
            ));
        }
        show(call, &entries, &options)?;
        let deeper = entries.into_iter().rev().filter(|entry| {
            options.has("R") && entry.metadata.is_dir() && entry.name != "." && entry.name != ".."
        });
        folders.extend(deeper.map(|entry| Entry { name: files::join(&folder.name, &entry.name), ..entry }));
    }
    Ok(())
}

fn order(entries: &mut [Entry], options: &Options) {
    let by = options.last_of(&["t", "S"]);
    entries.sort_by(|a, b| {
        match by {
            Some("t") => files::modified(&b.metadata).cmp(&files::modified(&a.metadata)),
            Some(_) => b.metadata.len().cmp(&a.metadata.len()),
            None => std::cmp::Ordering::Equal,
        }
        .then_with(|| a.name.cmp(&b.name))
    });
    if options.has("r") {
        entries.reverse();
    }
}

fn show(call: &mut Call, entries: &[Entry], options: &Options) -> Outcome {
    let size = |entry: &Entry| {
        if options.has("h") { human_size(entry.metadata.len()) } else { entry.metadata.len().to_string() }
    };
    let width = entries.iter().map(|entry| size(entry).len()).max().unwrap_or(0);
    for entry @ Entry { name, path, metadata } in entries {
        if options.has("l") {
            let second = files::modified_second(metadata);
            let recent = (0..SIX_MONTHS).contains(&(jiff::Timestamp::now().as_second() - second));
            let time = clock::format(
                &clock::at_second(second, clock::zone(call.shell.exported("TZ")))?,
                if recent { "%b %e %H:%M" } else { "%b %e  %Y" },
            )?;
            call.print(&format!(
                "{} 1 {USER} {USER} {:>width$} {time} ",
                files::describe_mode(path, metadata),
                size(entry)
            ));
        }
        let suffix = match options.last_of(&["F", "p"]) {
            _ if metadata.is_symlink() && options.has("l") => {
                &format!(" -> {}", fs::read_link(path)?.display())
            }
            Some(_) if metadata.is_dir() => "/",
            Some("F") if metadata.is_symlink() => "@",
            Some("F") if files::mode(path) & 0o111 != 0 => "*",
            _ => "",
        };
        call.println(&format!("{name}{suffix}"));
    }
    Ok(())
}

pub(super) fn stat(call: &mut Call) -> Outcome {
    let options = call.options("c|format: printf: L|dereference")?;
    let format = options.value("printf").map(|format| decode(&unescape(format, Escapes::Format).0));
    let format = format
        .or(options.value("c").map(|format| format!("{format}\n")))
        .unwrap_or("  File: %n\n  Size: %s\t%F\nAccess: (%04a/%A)\nModify: %y\n".into());
    let zone = clock::zone(call.shell.exported("TZ"));
    for name in options.required()? {
        let path = call.shell.path(name);
        let metadata = if options.has("L") { fs::metadata(&path) } else { fs::symlink_metadata(&path) };
        let Some(metadata) = call.checked(metadata.about(&format!("cannot statx '{name}'"))) else {
            continue;
        };
        let details = crate::host::permissions::last_examined();
        let text = facts(&format, &mut |letters, conversion| {
            Some(
                conversion.text(&match letters.next()? {
                    'a' => return Some(conversion.integer('o', (files::mode(&path) & 0o777).into())),
                    'A' => files::describe_mode(&path, &metadata),
                    'F' if metadata.is_dir() => "directory".into(),
                    'F' if metadata.is_symlink() => "symbolic link".into(),
                    'F' => format!("regular {}file", if metadata.len() == 0 { "empty " } else { "" }),
                    'h' => details.links.to_string(),
                    'i' => details.inode.to_string(),
                    'n' => name.clone(),
                    's' => metadata.len().to_string(),
                    'u' | 'g' => USER_ID.into(),
                    'U' | 'G' => USER.into(),
                    'Y' => files::modified_second(&metadata).to_string(),
                    'y' => clock::format(
                        &jiff::Timestamp::try_from(files::modified(&metadata))
                            .ok()?
                            .to_zoned_datetime(zone.clone()),
                        "%F %T.%N %z",
                    )
                    .ok()?,
                    _ => return None,
                }),
            )
        })?;
        call.print(&text);
    }
    Ok(())
}

pub(super) fn du(call: &mut Call) -> Outcome {
    let options = call.options("s|summarize a|all h|human-readable b|bytes k m c|total d|max-depth:")?;
    let depth = options.number("d")?.unwrap_or(if options.has("s") { 0 } else { i32::MAX });
    let mut total = 0;
    for name in if options.operands.is_empty() { vec![".".into()] } else { options.operands.clone() } {
        let usage = usage(call, &options, &name, depth, true);
        total += call.checked(usage).unwrap_or(0);
    }
    if options.has("c") {
        report(call, &options, total, "total");
    }
    Ok(())
}

fn usage(call: &mut Call, options: &Options, name: &str, depth: i32, named: bool) -> Result<u64, String> {
    let path = call.shell.path(name);
    let metadata = fs::symlink_metadata(&path).about(&format!("cannot access '{name}'"))?;
    let mut bytes = if options.has("b") { metadata.len() } else { allocated(&metadata) };
    for child in if metadata.is_dir() { files::list(&path).about(name)? } else { Vec::new() } {
        bytes += usage(call, options, &files::join(name, &child), depth - 1, false)?;
    }
    if depth >= 0 && (named || metadata.is_dir() || options.has("a")) {
        report(call, options, bytes, name);
    }
    Ok(bytes)
}

fn report(call: &mut Call, options: &Options, bytes: u64, name: &str) {
    let unit = if options.has("b") {
        1
    } else if options.has("m") {
        1 << 20
    } else {
        1024
    };
    call.println(&format!(
        "{}\t{name}",
        if options.has("h") { human_size(bytes) } else { bytes.div_ceil(unit).to_string() }
    ));
}
