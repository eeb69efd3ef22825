//! JavaScript and TypeScript. The engine's own resolver says which files a path can mean.

use super::command_line::{Code, Effect};
use super::{Definition, Found, Lookup};
use crate::report::Engine;
use std::path::Path;

pub(super) static DEFINITION: Definition = Definition {
    title: "JavaScript",
    reported_as: Engine::JavaScript,
    #[cfg(feature = "js")]
    engine: Ok(&crate::compiler::JAVASCRIPT),
    #[cfg(not(feature = "js"))]
    engine: Err("js"),
    library: None,
    stand_in,
    interpreters: &["node"],
    option,
    dash_ends_options: false,
    native_runners,
    search,
    search_path_variable: None,
    import_calls: &["require(", "require.resolve(", "import("],
    mentioned_extensions: &[],
};

/// These do much else, so they are stood in for only where they run a file.
const RUNNERS: [&str; 3] = ["tsx", "ts-node", "bun"];

fn stand_in<'a>(name: &'a str, argv: &mut Vec<String>) -> Option<&'a str> {
    let first_kept = match name {
        "node" | "nodejs" => 1,
        "npx" => {
            let tool = argv.iter().skip(1).position(|word| !word.starts_with('-'))? + 1;
            RUNNERS.contains(&argv[tool].as_str()).then_some(tool + 1)?
        }
        _ if RUNNERS.contains(&name) => {
            let file = 1 + usize::from(argv.get(1).is_some_and(|word| word == "run"));
            argv.get(file)
                .filter(|word| word.contains(['/', '.']) && !word.starts_with('-'))
                .and(Some(file))?
        }
        _ => return None,
    };
    argv.drain(1..first_kept);
    Some("node")
}

fn option(word: &str, operand: &str) -> Effect {
    match word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))) {
        (
            "--no-warnings" | "--no-deprecation" | "--enable-source-maps" | "--experimental-strip-types",
            None,
        )
        | ("--max-old-space-size", Some(_))
        | ("--import", Some("tsx")) => Effect::Plain,
        ("-r" | "--require" | "--import" | "--loader" | "--env-file", None) => {
            Effect::TakesOperand(operand == "tsx" && word == "--import")
        }
        ("--require" | "--import" | "--loader" | "--env-file", Some(_)) => Effect::Steers,
        (name, _) if ["--no-", "--trace-", "--experimental-"].iter().any(|start| name.starts_with(start)) => {
            Effect::Steers
        }
        _ => Effect::Ends(Code::Unknown),
    }
}

/// Only recent versions of Node run TypeScript.
fn native_runners(script: &Path) -> &'static [&'static str] {
    let is_typescript = script.extension().is_some_and(|end| end.as_encoded_bytes().ends_with(b"ts"));
    if is_typescript { &["bun", "tsx"] } else { &[] }
}

/// A bundled package is not looked into.
fn search(lookup: &Lookup, package: &str) -> Found {
    let is_bundled = lookup
        .folders()
        .chain(lookup.skill)
        .any(|folder| lookup.tree.is_folder(&folder.join("node_modules").join(package)));
    if is_bundled { Found::InSkill(Vec::new()) } else { Found::Outside }
}
