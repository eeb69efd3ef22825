//! The layers of ARCHITECTURE.md, held to by reading the host's source.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// From the top. A module may use those in later rows, and no other in its own.
const LAYERS: &[&[&str]] = &[
    &["cli"],
    &["mcp", "agent"],
    &["tools", "review"],
    &["catalog"],
    &["run"],
    &["sandbox"],
    &["languages", "policy"],
    &["compiler"],
    &["cache", "report", "tasks"],
    &["error"],
    &["conventions", "text", "tls"],
];

fn row(module: &str) -> usize {
    let found = LAYERS.iter().position(|row| row.contains(&module));
    found.unwrap_or_else(|| panic!("give `{module}` a layer, here and in ARCHITECTURE.md"))
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

/// The first name of each path in `a::b`, or in `{a::{b, c}, d}`.
fn heads(text: &str) -> Vec<&str> {
    let (mut found, mut depth) = (Vec::new(), 0);
    if !text.starts_with('{') {
        return vec![first_word(text)];
    }
    for (at, character) in text.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (0, _) => break,
            (1, '{' | ',') => found.push(first_word(&text[at + 1..])),
            _ => {}
        }
    }
    found.retain(|name| !name.is_empty());
    found
}

/// The module behind each name that the crate's root passes on, such as `run` for `Runtime`.
fn reexports(root: &str) -> BTreeMap<&str, &str> {
    let uses = root.split("pub use ").skip(1).map(|rest| rest.split_once("::").unwrap());
    uses.flat_map(|(module, names)| heads(names).into_iter().map(move |name| (name, module))).collect()
}

/// The modules that `source` uses and may not. `depth` is how many `super`s lead to the crate's root.
fn forbidden(module: &str, depth: usize, source: &str, root: &str) -> Vec<String> {
    let product = source.split("#[cfg(test)]\nmod tests").next().unwrap();
    let code: String = product.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let reexports = reexports(root);
    let paths =
        code.split("crate::").skip(1).chain(code.split(&"super::".repeat(depth)).skip(1).collect::<Vec<_>>());
    let used = paths.flat_map(heads).map(|name| *reexports.get(name).unwrap_or(&name));
    used.filter(|used| *used != module && row(used) <= row(module)).map(String::from).collect()
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

#[test]
fn no_layer_uses_one_above_it() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = fs::read_to_string(src.join("lib.rs")).unwrap();
    let (files, mut faults) = (sources(&src), Vec::new());
    assert!(files.len() > 100);
    for file in files {
        let path = file.strip_prefix(&src).unwrap().with_extension("");
        let names: Vec<_> =
            path.iter().map(|name| name.to_str().unwrap()).filter(|name| *name != "mod").collect();
        if !matches!(names[..], ["lib" | "main"]) {
            let used = forbidden(names[0], names.len(), &fs::read_to_string(&file).unwrap(), &root);
            faults.extend(used.iter().map(|used| format!("{} uses `{used}`", file.display())));
        }
    }
    assert!(faults.is_empty(), "move what is shared down a layer:\n{}", faults.join("\n"));
}

#[test]
fn every_way_to_name_a_higher_layer_is_seen() {
    let root = "pub use catalog::Skill;\npub use run::{Runtime, Script};";
    let check = |source| forbidden("sandbox", 2, source, root);
    assert_eq!(check("use crate::run::Script;"), ["run"]);
    assert_eq!(check("fn f(_: crate::Skill) {}"), ["catalog"]);
    assert_eq!(check("use crate::{\n    error::{Error, Result},\n    Runtime,\n};"), ["run"]);
    assert_eq!(check("use super::super::tools::Tools;"), ["tools"]);
    assert_eq!(forbidden("mcp", 1, "use crate::agent::Agent;", root), ["agent"]);
    assert!(
        check("/// See [`crate::Skill`].\nuse crate::{cache, sandbox::Files};\nuse super::Stop;").is_empty()
    );
}
