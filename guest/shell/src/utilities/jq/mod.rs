//! `jq`, on jaq's parser and interpreter.

mod deletion;
mod inputs;
mod layout;
mod math;
mod natives;
mod number;
mod parse;
mod value;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use inputs::{Inputs, Source, lossy};
use jaq_core::load::parse::Def;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Filter, ValT, Vars};
use layout::Layout;
use natives::{Data, INPUTS, MESSAGES};
use value::Json;

use crate::call::Call;
use crate::options::Options;
use crate::shell::{Outcome, Stop};

/// The version whose language this follows, for scripts that check.
const VERSION: &str = "jq-1.7";
const OPTIONS: &str = "n|null-input R|raw-input s|slurp r|raw-output j|join-output a|ascii-output c|compact-output S|sort-keys e|exit-status \
    f|from-file M|monochrome-output raw-output0 stream tab indent: args jsonargs unbuffered V|version";

/// The line of the prelude that stands for the functions of `math`.
const MATH_PLACE: &str = "# The functions of math.rs go here.";

/// The standard definitions, each with the words that its body uses.
static PRELUDE: LazyLock<Vec<(Def<&str>, BTreeSet<String>)>> = LazyLock::new(|| {
    let source = include_str!("prelude.jq").replacen(MATH_PLACE, &math::definitions(), 1).leak();
    let ours = load::parse(source, |parser| parser.defs()).expect("the prelude is valid");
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

/// Each function's name and number of arguments.
fn builtins() -> impl Iterator<Item = String> {
    let defined = PRELUDE.iter().map(|(definition, _)| (definition.name, definition.args.len()));
    let all: BTreeSet<_> =
        defined.chain(natives::natives().map(|(name, arguments, _)| (name, arguments.len()))).collect();
    all.into_iter()
        .filter(|(name, _)| !name.starts_with(['_', '@']))
        .map(|(name, count)| format!("{name}/{count}"))
}

fn words(source: &str) -> BTreeSet<String> {
    source.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').map(str::to_owned).collect()
}

/// Compiles a filter with only the definitions that it can reach, which is much quicker than with all.
fn compile(source: &str, variables: &[String]) -> Result<Filter<Data>, String> {
    if ["import ", "include ", "module "].iter().any(|directive| source.trim_start().starts_with(directive)) {
        return Err("error: modules are not supported in this sandbox".into());
    }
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
                "--argjson" => parse::parse(text)?,
                "--rawfile" => lossy(&call.read(text).await?),
                _ => {
                    let sources = [Source { name: None, stream: call.open_file(text)? }].into();
                    slurped(&mut Inputs { sources, ..Inputs::default() }).await?
                }
            },
        ));
    }
    Ok((named, others))
}

async fn slurped(inputs: &mut Inputs) -> Outcome<Json> {
    inputs.read_all().await?;
    if inputs.is_raw {
        let texts: Vec<_> = inputs
            .sources
            .drain(..)
            .map(|source| source.stream.consume(usize::MAX, <[u8]>::to_vec))
            .collect();
        return Ok(lossy(&texts.concat()));
    }
    Ok(std::iter::from_fn(|| inputs.next()).collect::<Result<_, _>>()?)
}

/// How results are printed, and how the last filter ended.
struct Printer {
    layout: Layout,
    is_raw: bool,
    ending: &'static str,
    text: String,
    /// The status that `--exit-status` gives.
    verdict: i32,
    has_failed: bool,
}

impl Printer {
    fn new(options: &Options) -> Outcome<Self> {
        let indent = match options.last_of(&["c", "tab", "indent"]) {
            Some("c") => String::new(),
            Some("tab") => "\t".into(),
            _ => " ".repeat(options.number::<u8>("indent")?.unwrap_or(2).into()),
        };
        Ok(Self {
            layout: Layout { indent, sort_keys: options.has("S"), ascii: options.has("a") },
            is_raw: options.last_of(&["r", "j", "raw-output0"]).is_some(),
            ending: if options.has("raw-output0") {
                "\0"
            } else if options.has("j") {
                ""
            } else {
                "\n"
            },
            text: String::new(),
            verdict: 4,
            has_failed: false,
        })
    }

    fn run(&mut self, call: &mut Call, filter: &Filter<Data>, context: &Ctx<Data>, input: Json) -> Outcome {
        self.has_failed = false;
        for output in filter.id.run((context.clone(), input)) {
            call.shell.print_error(&MESSAGES.take());
            match output.map_err(|exception| exception.get_err().map(jaq_core::Error::into_val)) {
                Ok(value) => self.print(call, &value),
                Err(Ok(error)) => {
                    let place = INPUTS.with_borrow(|inputs| {
                        format!("{}:{}", inputs.name.as_deref().unwrap_or("<stdin>"), inputs.line)
                    });
                    let message = error.text().map_or_else(
                        |_| format!(" (not a string): {error}"),
                        |message| format!(": {message}"),
                    );
                    call.note(&format!("error (at {place}){message}"));
                    self.has_failed = true;
                    break;
                }
                Err(Err(halt)) => return Err(Stop::Exit(halt.get_halt().unwrap_or(5))),
            }
            if call.is_full() {
                call.send()?;
            }
        }
        call.shell.print_error(&MESSAGES.take());
        Ok(())
    }

    fn print(&mut self, call: &mut Call, value: &Json) {
        self.verdict = (!value.as_bool()).into();
        self.text.clear();
        match value {
            Json::Text(raw) if self.is_raw && !self.layout.ascii => self.text.push_str(raw),
            value => self.layout.write(&mut self.text, value, 0),
        }
        self.text.push_str(self.ending);
        call.write(self.text.as_bytes());
    }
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
            .map(|text| if kind == "args" { Ok(text.into()) } else { parse::parse(&text) })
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
    let pulls_input = words(source).iter().any(|word| word == "input" || word == "inputs");
    let mut inputs = Inputs { is_raw: options.has("R"), ..Inputs::default() };
    if pulls_input || !options.has("n") {
        for name in options.inputs() {
            let stream = call.try_open(&name);
            inputs
                .sources
                .extend(stream.map(|stream| Source { name: (name != "-").then_some(name), stream }));
        }
    }
    call.failure = 5;
    if options.has("stream") {
        let (all, events) = (slurped(&mut inputs).await?, compile(".[] | tostream", &[])?);
        inputs.ready = events.id.run((Ctx::<Data>::new(&events.lut, Vars::new([])), all)).flatten().collect();
    }
    if options.has("s") {
        inputs.ready = [slurped(&mut inputs).await?].into();
    } else if pulls_input {
        inputs.read_all().await?;
    }
    let (mut printer, context) = (Printer::new(&options)?, Ctx::<Data>::new(&filter.lut, Vars::new(values)));
    loop {
        INPUTS.set(inputs);
        let mut run = |input: Result<Json, String>| printer.run(call, &filter, &context, input?);
        let outcome = match options.has("n") {
            true => run(Ok(Json::Null)),
            false => std::iter::from_fn(|| INPUTS.with_borrow_mut(Inputs::next)).try_for_each(run),
        };
        inputs = INPUTS.take();
        outcome?;
        call.flush().await?;
        if options.has("n") || !inputs.read_more().await? {
            break;
        }
    }
    // As in jq, only the last input's error counts.
    if call.status == 0 {
        call.status = if printer.has_failed {
            5
        } else if options.has("e") {
            printer.verdict
        } else {
            0
        };
    }
    Ok(())
}
