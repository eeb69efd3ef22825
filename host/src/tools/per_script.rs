//! AIMU's layout: `activate_skill`, and a tool for each script directly inside `scripts/`.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::{parse, word};
use super::compact::search;
use super::definition::{fitted_catalog, schema};
use super::fit::{self, MAX_REPLY};
use super::reply::{self, Refusal};
use super::{Content, Definition, Reply, Session, ToolsBuilder, names};
use crate::catalog::{Catalog, Prompt, PromptFormat, Skill};
use crate::run::View;
use crate::tasks::blocking;
use crate::text::printable;
use crate::{Outcome, Report, Result};

const ACTIVATE: &str = "activate_skill";

/// The skill and the script that each tool runs.
type Scripts = HashMap<String, (Skill, String)>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Activation {
    name: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Invocation {
    #[serde(default)]
    args: Value,
}

pub(super) fn definitions(
    catalog: &Catalog,
    settings: &ToolsBuilder,
    scripts: &mut Scripts,
) -> Result<Vec<Definition>> {
    let arguments = schema(json!({"args": {"type": "string", "default": ""}}), &[]);
    let mut definitions = Vec::new();
    for skill in catalog.visible_skills() {
        let found =
            skill.scripts().inspect_err(|error| tracing::warn!("`{}` has no tools: {error}", skill.name()));
        for script in found
            .into_iter()
            .flatten()
            .filter(|path| path.strip_prefix("scripts/").is_some_and(|name| !name.contains('/')))
        {
            let name = names::of_script(skill.name(), &script, |name| scripts.contains_key(name));
            let description = format!(
                "Runs {} of the skill {} in a sandbox. `args` is its command line, quoted as for a shell.",
                printable(&script),
                skill.name()
            );
            definitions
                .push(Definition::reading(&name, description, arguments.clone()).running([skill], settings));
            scripts.insert(name, (skill.clone(), script));
        }
    }
    let mut description =
        String::from("Returns a skill's instructions. Call it before a task that matches the skill.");
    let listed = if settings.describe_catalog {
        fitted_catalog(|budget| prompt(catalog, scripts, Some(budget)))?
    } else {
        prompt(catalog, scripts, None)?
    };
    if settings.describe_catalog && !listed.text.is_empty() {
        description.extend(["\n\n", &listed.text]);
    }
    let activate =
        Definition::reading(ACTIVATE, description, schema(json!({"name": {"type": "string"}}), &["name"]));
    let search = (!listed.omitted.is_empty()).then(search::definition);
    Ok([activate].into_iter().chain(search).chain(definitions).collect())
}

/// The catalog, with each skill's script tools.
pub(super) fn prompt(catalog: &Catalog, scripts: &Scripts, budget: Option<usize>) -> Result<Prompt> {
    let mut tools: HashMap<&str, Vec<(&String, &String)>> = HashMap::new();
    for (name, (skill, script)) in scripts {
        tools.entry(skill.name()).or_default().push((script, name));
    }
    catalog.prompt_with_tools(PromptFormat::Xml, budget, |skill| {
        let mut own = tools.get(skill.name()).cloned().unwrap_or_default();
        own.sort_unstable();
        own.into_iter().map(|(_, name)| name.clone()).collect()
    })
}

/// `None` if there is no such tool.
pub(super) async fn call(session: &Session, name: &str, arguments: Value) -> Result<Option<Reply>, Refusal> {
    if name == ACTIVATE {
        let skill = session.skill(&parse::<Activation>(arguments)?.name)?;
        return Ok(Some(Reply::string(blocking(move || skill.instructions()).await?.body.trim().to_owned())));
    } else if name == search::NAME {
        return search::call(session, parse(arguments)?).await.map(Some);
    }
    let table = session.tools.table().await?;
    let Some((skill, path)) = table.scripts.get(name) else {
        return Ok(None);
    };
    let args = match parse::<Invocation>(arguments)?.args {
        Value::Null => Vec::new(),
        Value::Array(items) => items.into_iter().map(word).collect::<Result<_, _>>()?,
        Value::String(line) => split(&line)?,
        _ => return Err(Refusal("invalid arguments: `args` must be a string".into())),
    };
    let (workspace, policy) = (session.workspace(Some(skill))?.workspace.clone(), session.policy());
    let script = session.script(skill, path).await?.policy(policy.clone());
    let mut report = session.run(script.args(args).workspace(&workspace), Some(skill)).await?;
    reply::log(skill.name(), path, &report);
    if report.success() {
        // As in AIMU, it is not shown.
        report.stderr = Default::default();
    }
    let is_text = fit::as_text(&report.stdout.bytes).is_some();
    fit::shorten(&mut report, MAX_REPLY, false, || View::of_command(&workspace, &policy, None));
    let mut reply = match (report.success(), is_text) {
        (true, true) => Reply::string(report.stdout.text().into()),
        (true, false) => {
            Refusal("The script's output is not UTF-8 text. Have it write a file instead.".into()).into()
        }
        (false, _) => failure(&report).into(),
    };
    reply.content.extend(remarks(&report).map(Content::Text));
    Ok(Some(reply))
}

/// Splits by POSIX quoting and expands nothing, as Python's `shlex.split` does.
fn split(line: &str) -> Result<Vec<String>, Refusal> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let unfinished = |what: &str| Refusal(format!("`args` cannot be split: {what}"));
    let mut characters = line.chars();
    while let Some(c) = characters.next() {
        match (quote, c) {
            (None, ' ' | '\t' | '\r' | '\n') => words.extend(word.take()),
            (None, '\'' | '"') => (quote, word) = (Some(c), Some(word.unwrap_or_default())),
            (Some(open), _) if c == open => quote = None,
            (None | Some('"'), '\\') => {
                let escaped = characters.next().ok_or_else(|| unfinished("it ends in a backslash"))?;
                let stays = quote.is_some() && !matches!(escaped, '"' | '\\');
                word.get_or_insert_default().extend(stays.then_some('\\').into_iter().chain([escaped]));
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    if quote.is_some() {
        return Err(unfinished("a quotation is never closed"));
    }
    words.extend(word);
    Ok(words)
}

fn failure(report: &Report) -> Refusal {
    let ending = match report.outcome {
        Outcome::Exited => format!("exited with code {}", report.exit_code),
        outcome => format!("was stopped ({outcome})"),
    };
    Refusal(format!(
        "The script {ending}.\nstdout:\n{}\nstderr:\n{}",
        report.stdout.text(),
        report.stderr.text()
    ))
}

/// What the model should know besides the output.
fn remarks(report: &Report) -> Option<String> {
    let workspace = report.workspace.as_ref().filter(|_| !report.files.is_empty());
    let place = workspace.map(|workspace| format!("The script worked in {}.\n", workspace.display()));
    Some(place.unwrap_or_default() + &fit::remarks(report)).filter(|text| !text.is_empty())
}
