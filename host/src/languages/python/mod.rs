//! Python. Its packages are installed by `run::packages`.

pub(crate) mod known;

use super::{Definition, Found, Lookup};
use std::path::{Path, PathBuf};

pub(super) static DEFINITION: Definition =
    Definition { search, search_path_variable: Some("sys.path"), mentioned_extensions: &["py"] };

/// `name` is dotted, and starts with dots if it is relative.
fn search(lookup: &Lookup, name: &str) -> Found {
    let absolute = name.trim_start_matches('.');
    let top = absolute.split('.').next().unwrap_or_default();
    let bases: Vec<&Path> = match name.len() - absolute.len() {
        0 => lookup.folders().chain(lookup.script.parent()).chain(lookup.skill).collect(),
        dots => Vec::from_iter(lookup.importer.ancestors().nth(dots)),
    };
    // A bare folder loses to an installed package of its name, as in Python.
    let provides = |base: &&Path| {
        let folder = base.join(top);
        files_of(&folder).iter().any(|file| lookup.tree.is_file(file))
            || (known::by_module(absolute).is_none() && lookup.tree.is_folder(&folder))
    };
    let anywhere =
        || (lookup.has_changed_search_path && name == absolute).then(|| folder_that_holds(lookup, top))?;
    let Some(base) = bases.into_iter().find(provides).or_else(anywhere) else {
        return if name == absolute { Found::Outside } else { Found::InSkill(Vec::new()) };
    };
    let mut module = base.to_owned();
    let files = absolute.split('.').flat_map(|part| {
        module.push(part);
        files_of(&module)
    });
    Found::InSkill(files.collect())
}

fn files_of(module: &Path) -> [PathBuf; 2] {
    [module.with_extension("py"), module.join("__init__.py")]
}

/// Scripts put all sorts of folders on `sys.path`; this finds one that would provide `name`.
fn folder_that_holds<'a>(lookup: &Lookup<'a>, name: &str) -> Option<&'a Path> {
    let [module, package] = files_of(name.as_ref());
    lookup.tree.all_files().iter().find_map(|file| match file {
        _ if file.ends_with(&module) => file.parent(),
        _ if file.ends_with(&package) => file.parent()?.parent(),
        _ => None,
    })
}

/// The well-known modules that Python code would import, if it is embedded in a text of these words.
pub(crate) fn inline_imports<'a>(words: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let starts_python = words.iter().any(|word| word.to_ascii_lowercase().starts_with("python"));
    let imported = words.windows(2).filter(move |pair| starts_python && matches!(pair[0], "import" | "from"));
    imported.map(|pair| pair[1]).filter(|name| known::by_module(name).is_some())
}
