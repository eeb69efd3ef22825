//! skillz's layout: a tool for each skill, and `fetch_resource`.

mod script;

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::parse;
use super::definition::schema;
use super::fit::{MAX_REPLY, MAX_REPLY_BYTES};
use super::reply::{Refusal, text_or_base64};
use super::{Content, Definition, Reply, Session, ToolsBuilder, names, uri};
use crate::Result;
use crate::catalog::{Catalog, Skill};
use crate::tasks::blocking;
use crate::text::printable;

const FETCH: &str = "fetch_resource";
/// Frontmatter that has a key of its own in a result's `metadata`.
const NAMED_FIELDS: [&str; 5] = ["name", "description", "license", "allowed-tools", "allowed_tools"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Invocation {
    task: String,
    script: Option<String>,
    script_payload: Option<script::Payload>,
    script_timeout: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fetch {
    resource_uri: String,
}

pub(super) fn definitions(catalog: &Catalog, settings: &ToolsBuilder) -> Vec<Definition> {
    let optional = |kind: &str| json!({"anyOf": [{"type": kind}, {"type": "null"}], "default": null});
    let mut payload = optional("object");
    payload["anyOf"][0]["additionalProperties"] = json!(true);
    let properties = json!({"task": {"type": "string"}, "script": optional("string"), "script_payload": payload, "script_timeout": optional("number")});
    let arguments = schema(properties, &["task"]);
    let definition = |skill: &Skill| {
        Definition::reading(names::of_skill(skill.name()), printable(skill.listing()), arguments.clone())
            .running([skill], settings)
    };
    let description = "Returns a file of a skill, given a URI from the `resources` of that skill's result.";
    let fetch = Definition::reading(
        FETCH,
        description,
        schema(json!({"resource_uri": {"type": "string"}}), &["resource_uri"]),
    );
    [fetch].into_iter().chain(catalog.visible_skills().map(definition)).collect()
}

/// `None` if there is no such tool.
pub(super) async fn call(session: &Session, name: &str, arguments: Value) -> Result<Option<Reply>, Refusal> {
    if name == FETCH {
        let (session, Fetch { resource_uri }) = (session.clone(), parse(arguments)?);
        return Ok(Some(blocking(move || fetch(&session, &resource_uri)).await));
    }
    let catalog = session.tools.catalog().current();
    let skill = catalog
        .find(name)
        .or_else(|| catalog.skills().iter().find(|skill| names::of_skill(skill.name()) == name));
    let Some(skill) = skill.and_then(|skill| session.skill(skill.name()).ok()) else {
        return Ok(None);
    };
    let Invocation { task, script, script_payload, script_timeout } = parse(arguments)?;
    if task.trim().is_empty() {
        return Err(Refusal("`task` must say what the skill is wanted for".into()));
    }
    let timeout = script_timeout.map(|seconds| match seconds > 0.0 {
        true => Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
        false => Err(Refusal("`script_timeout` must be more than 0 seconds".into())),
    });
    let timeout = timeout.transpose()?;
    let (described, runs_script) = (skill.clone(), script.is_some());
    let (mut result, files) = blocking(move || describe(&described, &task, runs_script)).await?;
    let Some(script) = script else {
        return Ok(Some(Reply::object(result)));
    };
    let (execution, succeeded) = script::run(
        session,
        &skill,
        files,
        script,
        script_payload.unwrap_or_default(),
        timeout,
        result.to_string().len(),
    )
    .await?;
    result["script_execution"] = execution;
    Ok(Some(Reply::object(result).failed_if(!succeeded)))
}

/// The result without its `script_execution`, and the skill's files.
fn describe(skill: &Skill, task: &str, runs_script: bool) -> Result<(Value, Vec<String>)> {
    let (instructions, folder, mut files) = (skill.instructions()?.body, skill.folder()?, skill.files()?);
    let instructions = instructions.trim_start();
    files.sort_by_key(|path| !skill.is_skill_file(path));
    let paths = Value::from_iter(files.iter().map(|path| folder.join(path).to_string_lossy().into_owned()));
    let resource = |path: &String| json!({"uri": uri::of_skill_file(uri::SKILLZ, skill.name(), path), "name": format!("{}/{path}", skill.name()), "mime_type": uri::mime_type(path)});
    // The two versions of skillz disagree here, and only the older one runs scripts.
    let resources = if runs_script {
        paths.clone()
    } else {
        files.iter().filter(|path| !skill.is_skill_file(path)).map(resource).collect()
    };

    let mut extra = skill.frontmatter();
    let name = extra.get("name").and_then(Value::as_str).unwrap_or(skill.name()).trim().to_owned();
    let license = extra.get("license").cloned();
    extra.retain(|key, _| !NAMED_FIELDS.contains(&key.as_str()));
    let result = json!({
        "skill": skill.name(),
        "task": task,
        "metadata": {"name": name, "description": skill.description(), "license": license, "allowed_tools": skill.allowed_tools(), "extra": extra},
        "resources": resources,
        "instructions": instructions,
        "usage": {
            "suggested_prompt": format!("Do this task with the skill {name}.\n\nTask:\n{task}\n\nInstructions:\n{}", instructions.trim_end()),
            "guidance": "Do the task by following `instructions`. To read a file that they mention, call fetch_resource with its URI or its path.",
            "script_execution": {
                "call_instructions": "To run a script, call this tool again with `script` set to its path in the skill, and with `script_payload` if it needs input.",
                "payload_fields": {
                    "args": "A list of command-line arguments.",
                    "env": "An object of environment variables.",
                    "files": "A list of {path, content, encoding}, written into a copy of the skill. The encoding is text or base64.",
                    "stdin": "A string, or {content, encoding}.",
                    "workdir": "A folder in the copy. The default is the script's own.",
                },
                "available_resources": paths,
            },
        },
    });
    Ok((result, files))
}

/// A failure has the same shape as a success.
fn fetch(session: &Session, address: &str) -> Reply {
    let read = || {
        let by_path = || {
            let catalog = session.tools.catalog().current();
            let holders = catalog.skills().iter().filter_map(|skill| {
                Some((skill, std::path::Path::new(address).strip_prefix(skill.known_folder()?).ok()?))
            });
            let (skill, path) = holders.min_by_key(|(_, path)| path.as_os_str().len())?;
            Some((skill.name().to_owned(), path.to_str()?.to_owned()))
        };
        let (name, path) = uri::split(uri::SKILLZ, address)
            .or_else(by_path)
            .ok_or_else(|| Refusal(format!("the URI must have the form {}SKILL/PATH", uri::SKILLZ)))?;
        Ok((format!("{name}/{path}"), uri::mime_type(&path), session.skill(&name)?.read(&path)?))
    };
    let outcome: Result<_, Refusal> = read();
    let failed = outcome.is_err();
    let (name, mime_type, bytes) = outcome.unwrap_or_else(|Refusal(reason)| {
        let name = address.strip_prefix(uri::SKILLZ).unwrap_or("invalid resource").to_owned();
        (name, Some("text/plain"), format!("Error: {reason}").into())
    });
    let picture = Content::of_picture(&bytes).filter(|_| bytes.len() <= MAX_REPLY_BYTES);
    let (content, is_base64) = text_or_base64(bytes);
    let encoding = if is_base64 { "base64" } else { "utf-8" };
    let is_long = content.len() > MAX_REPLY;
    let result = json!({"uri": address, "name": name, "mime_type": mime_type, "content": content, "encoding": encoding});
    let Some(picture) = picture else { return Reply::object(result).failed_if(failed) };
    // skillz's programs read the data, and a model needs the picture itself.
    let mut shown = result.clone();
    if is_long {
        (shown["content"], shown["encoding"]) = (json!("The picture follows."), json!("utf-8"));
    }
    let content = vec![Content::Text(shown.to_string()), picture];
    Reply { content, structured: Some(result), is_error: false, is_all_data: true }
}
