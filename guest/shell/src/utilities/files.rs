//! Utilities that create, copy and remove files.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::time::SystemTime;

use crate::call::Call;
use crate::options::{Options, size};
use crate::shell::Outcome;
use crate::system::files::{self, About};
use crate::system::replace::{Replacement, staging_path};
use crate::system::{clock, modes};

// WASI's numbers for the errors to which std gives no kind there.
const NOT_EMPTY: i32 = 55;
const CROSS_DEVICE: i32 = 75;

/// Calls `action` with the name and path of each operand, and reports its failures.
fn each(
    call: &mut Call,
    names: &[String],
    action: &dyn Fn(&mut Call, &str, &str) -> Result<(), String>,
) -> Outcome {
    for name in names {
        let result = action(call, name, &call.shell.path(name));
        call.checked(result);
    }
    Ok(())
}

pub(super) fn chmod(call: &mut Call) -> Outcome {
    let recursive = call.args.iter().any(|arg| arg == "-R");
    let args: Vec<String> =
        call.args.iter().filter(|arg| !matches!(arg.as_str(), "-R" | "-f" | "--")).cloned().collect();
    let (change, names) =
        args.split_first().filter(|(_, names)| !names.is_empty()).ok_or("missing operand")?;
    each(call, names, &|call, name, path| {
        files::walk(name, path, &mut |name, path, metadata| {
            files::set_mode(
                path,
                modes::changed(files::mode(path), change, metadata.is_dir(), !call.shell.umask & 0o777)?,
            )
            .about(name)
            .map(|()| recursive)
        })
    })
}

pub(super) fn mkdir(call: &mut Call) -> Outcome {
    let options = call.options("p|parents m|mode: v|verbose")?;
    each(call, options.required()?, &|call, name, path| {
        if options.has("p") && files::is_folder(path) {
            return Ok(());
        }
        let is_missing =
            |folder: &&str| options.has("p") && call.shell.umask != 0o022 && !files::is_folder(folder);
        let parents =
            std::iter::successors(Some(files::folder_name(path)), |folder| Some(files::folder_name(folder)));
        let new_parents: Vec<_> = parents.take_while(is_missing).collect();
        if options.has("p") && !path.is_empty() { fs::create_dir_all(path) } else { fs::create_dir(path) }
            .and_then(|()| {
                new_parents.iter().try_for_each(|folder| files::set_mode(folder, 0o777 & !call.shell.umask))
            })
            .about(&format!("cannot create directory '{name}'"))?;
        if options.has("v") {
            call.println(&format!("mkdir: created directory '{name}'"));
        }
        let mode = options.value("m").map(|mode| modes::changed(0o777, mode, true, 0o777)).transpose()?;
        mode.or((call.shell.umask != 0o022).then_some(0o777 & !call.shell.umask))
            .map_or(Ok(()), |mode| files::set_mode(path, mode).about(name))
    })
}

pub(super) fn rm(call: &mut Call) -> Outcome {
    let options = call.options("f|force r|R|recursive d|dir v|verbose")?;
    each(call, if options.has("f") { &options.operands } else { options.required()? }, &|call, name, path| {
        if matches!(files::base_name(name), "." | ".." | "/") {
            return Err(format!("refusing to remove '{name}'"));
        }
        let folder = fs::symlink_metadata(path).map(|metadata| metadata.is_dir());
        let removed = folder.and_then(|folder| match folder {
            true if options.has("r") => fs::remove_dir_all(path),
            true if options.has("d") => fs::remove_dir(path),
            true => Err(std::io::Error::other("Is a directory")),
            false => fs::remove_file(path),
        });
        match removed {
            Err(error) if options.has("f") && (error.kind() == ErrorKind::NotFound || name.is_empty()) => {
                Ok(())
            }
            Ok(()) if options.has("v") => {
                call.println(&format!("removed '{name}'"));
                Ok(())
            }
            removed => removed.about(&format!("cannot remove '{name}'")),
        }
    })
}

pub(super) fn rmdir(call: &mut Call) -> Outcome {
    let options = call.options("p|parents ignore-fail-on-non-empty")?;
    each(call, options.required()?, &|call, name, _| {
        let names = std::iter::successors(Some(name), |name| {
            Some(files::folder_name(name)).filter(|parent| options.has("p") && !matches!(*parent, "." | "/"))
        });
        match names.into_iter().try_for_each(|name| fs::remove_dir(call.shell.path(name))) {
            Err(error)
                if error.raw_os_error() == Some(NOT_EMPTY) && options.has("ignore-fail-on-non-empty") =>
            {
                Ok(())
            }
            removed => removed.about(&format!("failed to remove '{name}'")),
        }
    })
}

/// Calls `action` with each source and the destination that `cp` or `mv` gives it.
fn transfer(
    call: &mut Call,
    options: &Options,
    action: &dyn Fn(&mut Call, &str, &str) -> Result<(), String>,
) -> Outcome {
    let (target, sources) = match (options.value("t"), options.operands.split_last()) {
        (Some(target), _) => (target, options.required()?),
        (None, Some((target, sources))) if !sources.is_empty() => (target.as_str(), sources),
        _ => return Err("missing destination file operand".into()),
    };
    let into = !options.has("T") && files::is_folder(&call.shell.path(target));
    if sources.len() > 1 && !into {
        return Err(format!("target '{target}' is not a directory").into());
    }
    each(call, sources, &|call, source, path| {
        let destination = if into { files::join(target, files::base_name(source)) } else { target.into() };
        let (real_source, real_destination) =
            (files::resolve_links(path), files::resolve_links(&call.shell.path(&destination)));
        if format!("{real_destination}/").starts_with(&format!("{real_source}/")) {
            return Err(format!("'{destination}' is '{source}' itself, or inside it"));
        }
        fs::symlink_metadata(path).about(&format!("cannot stat '{source}'"))?;
        action(call, source, &destination)
    })
}

fn copy(call: &mut Call, options: &Options, source: &str, destination: &str) -> Result<(), String> {
    let (from, to) = (call.shell.path(source), call.shell.path(destination));
    let preserve = options.has("p") || options.has("a") || call.name == "mv";
    let (metadata, existing) = (fs::metadata(&from).about(source)?, fs::metadata(&to).ok());
    if metadata.is_dir() && options.last_of(&["r", "a"]).is_none() && call.name != "mv" {
        return Err(format!("-r not specified; omitting directory '{source}'"));
    }
    let up_to_date = |old: &fs::Metadata| {
        options.has("n") || options.has("u") && files::modified(old) >= files::modified(&metadata)
    };
    if !existing.as_ref().is_some_and(|old| metadata.is_dir() || up_to_date(old)) {
        let mask = if preserve { 0 } else { call.shell.umask };
        let copy_mode = || files::set_mode(&to, files::mode_for_copy(&from) & !mask).about(destination);
        if metadata.is_dir() {
            fs::create_dir(&to).about(&format!("cannot create directory '{destination}'"))?;
            copy_mode()?;
        } else {
            let mut input = File::open(&from).about(source)?;
            // A file of the same length may be another name of the source, which emptying it would destroy.
            let empties =
                existing.as_ref().is_none_or(|old| old.len() != metadata.len() || !metadata.is_file());
            let mut output = File::options()
                .write(true)
                .create(true)
                .truncate(empties)
                .open(&to)
                .about(&format!("cannot create regular file '{destination}'"))?;
            if (preserve || existing.is_none()) && metadata.is_file() {
                copy_mode()?;
            }
            std::io::copy(&mut input, &mut output).about(destination)?;
            if preserve {
                output.set_modified(files::modified(&metadata)).about(destination)?;
            }
        }
        if options.has("v") {
            call.println(&format!("'{source}' -> '{destination}'"));
        }
    }
    for name in if metadata.is_dir() { files::list(&from).about(source)? } else { Vec::new() } {
        copy(call, options, &files::join(source, &name), &files::join(destination, &name))?;
    }
    if preserve && metadata.is_dir() {
        files::date_folder(&to, files::modified(&metadata)).about(destination)?;
    }
    Ok(())
}

pub(super) fn cp(call: &mut Call) -> Outcome {
    let options = call.options("r|R|recursive a|archive p|preserve f|force n|no-clobber u|update v|verbose L|dereference T|no-target-directory t|target-directory:")?;
    transfer(call, &options, &|call, source, destination| copy(call, &options, source, destination))
}

/// Nothing appears at `destination` unless all does, and a folder that holds files is not merged into.
fn copy_whole_folder(call: &mut Call, source: &str, destination: &str) -> Result<(), String> {
    let to = call.shell.path(destination);
    let staged = staging_path(&to);
    // The destination may be granted though the folder around it is not.
    if fs::create_dir(&staged).and_then(|()| fs::remove_dir(&staged)).is_err() {
        return copy(call, &Options::default(), source, destination);
    }
    copy(call, &Options::default(), source, &staged)
        .and_then(|()| fs::rename(&staged, &to).about(&format!("cannot move '{source}' to '{destination}'")))
        .inspect_err(|_| drop(fs::remove_dir_all(&staged)))
}

pub(super) fn mv(call: &mut Call) -> Outcome {
    let options = call.options("f|force n|no-clobber v|verbose T|no-target-directory t|target-directory:")?;
    transfer(call, &options, &|call, source, destination| {
        let (from, to) = (call.shell.path(source), call.shell.path(destination));
        if options.has("n") && fs::metadata(&to).is_ok() {
            return Ok(());
        }
        match fs::rename(&from, &to) {
            Err(error) if error.raw_os_error() == Some(CROSS_DEVICE) && files::is_folder(&from) => {
                copy_whole_folder(call, source, destination)?;
                fs::remove_dir_all(&from)
            }
            Err(error) if error.raw_os_error() == Some(CROSS_DEVICE) => {
                Replacement::of_file(&from, files::mode(&from))
                    .and_then(|file| file.put(&to))
                    .and_then(|()| fs::remove_file(&from))
            }
            renamed => renamed,
        }
        .about(&format!("cannot move '{source}' to '{destination}'"))?;
        if options.has("v") {
            call.println(&format!("renamed '{source}' -> '{destination}'"));
        }
        Ok(())
    })
}

pub(super) fn install(call: &mut Call) -> Outcome {
    let options = call.options("d|directory D m|mode: p|preserve-timestamps c T t|target-directory:")?;
    let mode = modes::changed(0, options.value("m").unwrap_or("755"), false, 0o777)?;
    if options.has("d") {
        return each(call, options.required()?, &|_, name, path| {
            fs::create_dir_all(path).and_then(|()| files::set_mode(path, mode)).about(name)
        });
    }
    transfer(call, &options, &|call, source, destination| {
        let path = call.shell.path(destination);
        if options.has("D") {
            fs::create_dir_all(files::folder_name(&path)).about(destination)?;
        }
        let copy = Replacement::of_file(&call.shell.path(source), mode).about(source)?;
        Replacement { modified: copy.modified.filter(|_| options.has("p")), ..copy }
            .put(&path)
            .about(destination)
    })
}

pub(super) fn ln(_: &mut Call) -> Outcome {
    Err("links cannot be created in this sandbox".into())
}

pub(super) fn touch(call: &mut Call) -> Outcome {
    let options = call.options("a m c|no-create d|date: r|reference: t:")?;
    let zone = clock::zone(call.shell.exported("TZ"));
    let time = if let Some(name) = options.value("r") {
        files::modified(&fs::metadata(call.shell.path(name)).about(name)?)
    } else if let Some(date) = options.value("d") {
        clock::system_time(&clock::parse(date, zone)?)
    } else if let Some(stamp) = options.value("t") {
        let time = jiff::civil::DateTime::strptime(
            if stamp.contains('.') { "%Y%m%d%H%M.%S" } else { "%Y%m%d%H%M" },
            stamp,
        );
        clock::system_time(
            &time
                .and_then(|time| time.to_zoned_datetime(zone))
                .map_err(|_| format!("invalid date format '{stamp}'"))?,
        )
    } else {
        SystemTime::now()
    };
    each(call, options.required()?, &|call, name, path| {
        if fs::metadata(path).is_err() {
            if options.has("c") {
                return Ok(());
            }
            call.shell.open(name, ">>").about(&format!("cannot touch '{name}'"))?;
        }
        File::options()
            .read(files::is_folder(path))
            .append(!files::is_folder(path))
            .open(path)
            .and_then(|file| file.set_modified(time))
            .about(&format!("cannot touch '{name}'"))
    })
}

pub(super) fn truncate(call: &mut Call) -> Outcome {
    let options = call.options("s|size:")?;
    let length = size(
        options
            .value("s")
            .filter(|size| !size.starts_with('+'))
            .ok_or("needs an absolute size, given with -s")?,
    )?;
    each(call, options.required()?, &|_, name, path| {
        File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)
            .and_then(|file| file.set_len(length))
            .about(name)
    })
}

pub(super) fn mktemp(call: &mut Call) -> Outcome {
    let options = call.options("d|directory u|dry-run q|quiet t p: tmpdir? suffix:")?;
    let template = options.operands.first().map_or("tmp.XXXXXXXXXX", String::as_str);
    let end = template.rfind("XXX").ok_or_else(|| format!("too few X's in template '{template}'"))? + 3;
    let stem = template[..end].trim_end_matches('X');
    let mut name = format!(
        "{stem}{}{}{}",
        files::random_name(end - stem.len()),
        &template[end..],
        options.value("suffix").unwrap_or_default()
    );
    if options.operands.is_empty() || options.last_of(&["t", "p", "tmpdir"]).is_some() {
        let folders = [options.value("p"), options.value("tmpdir"), call.shell.exported("TMPDIR")];
        name = files::join(
            folders.into_iter().flatten().find(|folder| !folder.is_empty()).unwrap_or("/tmp"),
            &name,
        );
    }
    if !options.has("u") {
        let path = call.shell.path(&name);
        let created = if options.has("d") {
            fs::create_dir(&path).map(|()| 0o700)
        } else {
            File::create_new(&path).map(|_| 0o600)
        };
        created.and_then(|mode| files::set_mode(&path, mode)).about(&format!("failed to create '{name}'"))?;
    }
    call.println(&name);
    Ok(())
}
