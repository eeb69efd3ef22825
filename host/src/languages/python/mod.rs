//! Python. Its packages are installed by `run::packages`.

pub(crate) mod built_in;
pub(crate) mod known;

use super::command_line::{Code, Effect};
use super::package_command::uv_run_target;
use super::{Definition, Found, Lookup};
use crate::compiler::{PYTHON, PYTHON_LIBRARY};
use crate::report::Engine;
use std::path::{Path, PathBuf};

pub(super) static DEFINITION: Definition = Definition {
    title: "Python",
    reported_as: Engine::Python,
    engine: Ok(&PYTHON),
    library: Some(&PYTHON_LIBRARY),
    stand_in,
    interpreters: &["python3"],
    option,
    dash_ends_options: false,
    native_runners: |_| &[],
    search,
    search_path_variable: Some("sys.path"),
    import_calls: &["import_module(", "__import__(", "find_spec("],
    mentioned_extensions: &["py"],
};

fn stand_in<'a>(name: &'a str, argv: &mut Vec<String>) -> Option<&'a str> {
    if name == "uv" && argv.get(1).is_some_and(|word| word == "run") {
        let target = 2 + uv_run_target(&argv[2..]);
        argv.drain(1..target + usize::from(argv.get(target).is_some_and(|word| is_python(word))));
    } else if !is_python(name) {
        return None;
    }
    Some("python3")
}

pub(super) fn is_script_or_interpreter(word: &str) -> bool {
    is_python(word) || word.ends_with(".py") || word.contains('/')
}

pub(super) fn is_python(name: &str) -> bool {
    name.strip_prefix("python")
        .is_some_and(|version| matches!(version, "" | "3") || version.starts_with("3."))
}

fn option(word: &str, operand: &str) -> Effect {
    let after_plain = word[1..].trim_start_matches(['B', 'b', 'q', 'u', 'P']);
    match after_plain.trim_start_matches(['B', 'b', 'q', 'u', 'P', 'E', 'I', 'S', 's', 'O']) {
        _ if after_plain.is_empty() => Effect::Plain,
        "" => Effect::Steers,
        "c" => Effect::StartsText,
        _ if word == "-m" => Effect::StartsModule,
        rest @ ("W" | "X") => {
            Effect::TakesOperand(rest == after_plain && matches!(operand, "ignore" | "utf8"))
        }
        rest if rest.starts_with(['W', 'X']) => Effect::Steers,
        _ => Effect::Ends(Code::Unknown),
    }
}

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
