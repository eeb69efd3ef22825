//! Utilities that work on path names.

use std::fs;

use crate::call::Call;
use crate::shell::Outcome;
use crate::system::files::{self, About};

pub(super) fn basename(call: &mut Call) -> Outcome {
    let options = call.options("+a|multiple s|suffix:")?;
    let (names, suffix) = match options.required()? {
        names if options.has("a") || options.has("s") => (names, options.value("s")),
        [_, _, extra, ..] => return Err(format!("extra operand '{extra}'").into()),
        names => (&names[..1], names.get(1).map(String::as_str)),
    };
    for name in names.iter().map(|name| files::base_name(name)) {
        call.println(
            suffix
                .and_then(|suffix| name.strip_suffix(suffix))
                .filter(|stem| !stem.is_empty())
                .unwrap_or(name),
        );
    }
    Ok(())
}

pub(super) fn dirname(call: &mut Call) -> Outcome {
    call.options("")?.required()?.iter().for_each(|name| call.println(files::folder_name(name)));
    Ok(())
}

fn relative(path: &str, base: &str) -> String {
    let [path, base]: [Vec<&str>; 2] =
        [path, base].map(|path| path.split('/').filter(|part| !part.is_empty()).collect());
    let shared = path.iter().zip(&base).take_while(|(ours, theirs)| ours == theirs).count();
    let parts = [&vec![".."; base.len() - shared], &path[shared..]].concat();
    if parts.is_empty() { ".".into() } else { parts.join("/") }
}

/// `realpath` and `readlink`.
pub(super) fn realpath(call: &mut Call) -> Outcome {
    let options = call.options("f|canonicalize e|canonicalize-existing m|canonicalize-missing s|no-symlinks|strip n q|quiet P relative-to:")?;
    let resolve =
        if options.has("s") && call.name == "realpath" { files::normalize } else { files::resolve_links };
    let base = options.value("relative-to").map(|base| resolve(&call.shell.path(base)));
    for name in options.required()? {
        let path = call.shell.path(name);
        let found = if call.name == "readlink" && options.last_of(&["f", "e", "m"]).is_none() {
            fs::read_link(&path).map(|target| target.to_string_lossy().into_owned())
        } else {
            let real = resolve(&path);
            let needed = if name.is_empty() {
                ""
            } else if options.has("e") {
                &real
            } else if options.has("m") {
                "/"
            } else {
                files::folder_name(&real)
            };
            fs::metadata(needed).map(|_| base.as_ref().map_or(real.clone(), |base| relative(&real, base)))
        };
        match found.about(name) {
            Ok(path) if options.has("n") => call.print(&path),
            Ok(path) => call.println(&path),
            Err(_) if call.name == "readlink" || options.has("q") => call.status = 1,
            Err(message) => call.warn(&message),
        }
    }
    Ok(())
}
