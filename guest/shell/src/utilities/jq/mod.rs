//! `jq`, on jaq's parser and interpreter.

mod json;
mod natives;
mod value;

use std::collections::{BTreeSet, VecDeque};
use std::sync::LazyLock;

use jaq_core::load::parse::Def;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Filter, ValT, Vars};
use json::Layout;
use natives::{Data, INPUTS, MESSAGES};
use value::Json;

use crate::call::Call;
use crate::options::Options;
use crate::shell::Outcome;

/// The version whose language this follows, for scripts that check.
const VERSION: &str = "jq-1.7";
const OPTIONS: &str = "n|null-input R|raw-input s|slurp r|raw-output j|join-output a|ascii-output c|compact-output S|sort-keys e|exit-status \
    f|from-file M|monochrome-output tab indent: args jsonargs unbuffered V|version";

/// The standard definitions, each with the words that its body uses.
static PRELUDE: LazyLock<Vec<(Def<&str>, BTreeSet<String>)>> = LazyLock::new(|| {
    let ours = load::parse(include_str!("prelude.jq"), |parser| parser.defs()).expect("the prelude is valid");
    let uses = |definition: &Def<&str>| words(&format!("{:?}", definition.body));
    jaq_core::defs()
        .chain(ours)
        .map(|definition| (uses(&definition), definition))
        .map(|(words, definition)| (definition, words))
        .collect()
});

pub(super) fn warm() {
    LazyLock::force(&PRELUDE);
}

fn words(source: &str) -> BTreeSet<String> {
    source.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').map(str::to_owned).collect()
}

/// Compiles a filter with only the definitions that it can reach, which is much quicker than with all.
fn compile(source: &str, variables: &[String]) -> Result<Filter<Data>, String> {
    let mut needed = words(source);
    let mut definitions = Vec::new();
    for (definition, uses) in PRELUDE.iter().rev() {
        if needed.contains(definition.name.trim_start_matches('@')) || definition.name == "empty" {
            needed.extend(uses.iter().cloned());
            definitions.push(definition.clone());
        }
    }
    let arena = Arena::default();
    let loaded = Loader::new(definitions.into_iter().rev()).load(&arena, File { code: source, path: () });
    let modules = loaded.map_err(|_| format!("error: syntax error in the filter: {source}"))?;
    Compiler::default()
        .with_funs(natives::natives())
        .with_global_vars(variables.iter().map(String::as_str))
        .compile(modules)
        .map_err(|errors| {
            let names = errors.iter().flat_map(|(_, undefined)| undefined).map(|(name, _)| *name);
            format!("error: {} is not defined", names.collect::<Vec<_>>().join(", "))
        })
}

/// Takes `--arg NAME VALUE` and its kin out of the arguments.
async fn named_arguments(call: &Call<'_>) -> Outcome<(Vec<(String, Json)>, Vec<String>)> {
    let (mut named, mut others) = (Vec::new(), Vec::new());
    let mut args = call.args.iter();
    while let Some(arg) = args.next() {
        if !matches!(arg.as_str(), "--arg" | "--argjson" | "--rawfile" | "--slurpfile") {
            others.push(arg.clone());
            continue;
        }
        let (name, text) =
            args.next().zip(args.next()).ok_or_else(|| format!("{arg} takes two parameters"))?;
        named.push((
            name.clone(),
            match arg.as_str() {
                "--arg" => lossy(&crate::text::encode(text)),
                "--argjson" => json::parse(text)?,
                "--rawfile" => lossy(&call.read(text).await?),
                _ => json::parse_all(&call.read(text).await?).collect::<Result<_, _>>()?,
            },
        ));
    }
    Ok((named, others))
}

/// JSON text is Unicode, so jq too replaces any other bytes.
fn lossy(bytes: &[u8]) -> Json {
    String::from_utf8_lossy(bytes).as_ref().into()
}

async fn read_inputs(call: &Call<'_>, options: &Options) -> Outcome<VecDeque<Result<Json, String>>> {
    let mut contents = Vec::new();
    for name in options.inputs() {
        contents.push(call.read(&name).await?);
    }
    let values = contents.iter().flat_map(|bytes| json::parse_all(bytes));
    Ok(match (options.has("R"), options.has("s")) {
        (true, true) => [Ok(lossy(&contents.concat()))].into(),
        (true, false) => contents
            .concat()
            .split_inclusive(|byte| *byte == b'\n')
            .map(|line| Ok(lossy(line.strip_suffix(b"\n").unwrap_or(line))))
            .collect(),
        (false, true) => [values.collect()].into(),
        (false, false) => values.collect(),
    })
}

pub(super) async fn jq(call: &mut Call<'_>) -> Outcome {
    call.failure = 2;
    let (mut variables, args) = named_arguments(call).await?;
    let mut options = Options::parse(&args, OPTIONS)?;
    if options.has("V") {
        call.println(VERSION);
        return Ok(());
    }
    let mut source = if options.operands.is_empty() { ".".into() } else { options.operands.remove(0) };
    if options.has("f") {
        source = call.read_code(&source).await?;
    }
    let positional = match options.last_of(&["args", "jsonargs"]) {
        Some(kind) => options
            .operands
            .drain(..)
            .map(|text| if kind == "args" { Ok(text.into()) } else { json::parse(&text) })
            .collect::<Result<_, _>>()?,
        None => Json::from_iter([]),
    };
    variables.push((
        "ARGS".into(),
        Json::object([("positional", positional), ("named", Json::object(variables.clone()))]),
    ));
    variables.push((
        "ENV".into(),
        Json::object(call.shell.environment().into_iter().map(|(name, value)| (name, value.into()))),
    ));
    let (names, values): (Vec<_>, Vec<_>) =
        variables.into_iter().map(|(name, value)| (format!("${name}"), value)).unzip();
    let source = if source.trim().is_empty() { "." } else { &source };
    let filter = compile(source, &names).inspect_err(|_| call.failure = 3)?;
    let reads = !options.has("n") || words(source).iter().any(|word| word == "input" || word == "inputs");
    let mut inputs = if reads { read_inputs(call, &options).await? } else { VecDeque::new() };
    if options.has("n") {
        inputs.push_front(Ok(Json::Null));
    }
    INPUTS.set(inputs);
    let indent = if options.has("c") {
        String::new()
    } else if options.has("tab") {
        "\t".into()
    } else {
        " ".repeat(options.number::<u8>("indent")?.unwrap_or(2).into())
    };
    let layout = Layout { indent, sort_keys: options.has("S"), ascii: options.has("a") };
    let mut verdict = 4;
    while let Some(input) = INPUTS.with_borrow_mut(VecDeque::pop_front) {
        for output in filter.id.run((Ctx::<Data>::new(&filter.lut, Vars::new(values.clone())), input?)) {
            call.shell.print_error(&MESSAGES.take());
            let mut text = String::new();
            match output.map_err(|exception| {
                exception
                    .get_err()
                    .map(jaq_core::Error::into_val)
                    .map_err(|other| other.get_halt().unwrap_or(5))
            }) {
                Ok(value) => {
                    verdict = (!value.as_bool()).into();
                    match &value {
                        Json::Text(raw) if options.has("r") || options.has("j") => text.push_str(raw),
                        value => layout.write(&mut text, value, 0),
                    }
                }
                Err(Ok(error)) => {
                    call.note(&error.text().map_or_else(
                        |_| format!("error (not a string): {error}"),
                        |message| format!("error: {message}"),
                    ));
                    call.status = 5;
                    break;
                }
                Err(Err(code)) => {
                    call.status = code;
                    return Ok(());
                }
            }
            call.write(text.as_bytes());
            call.print(if options.has("j") { "" } else { "\n" });
        }
        call.shell.print_error(&MESSAGES.take());
        if options.has("n") {
            break;
        }
    }
    if options.has("e") && call.status == 0 {
        call.status = verdict;
    }
    Ok(())
}
