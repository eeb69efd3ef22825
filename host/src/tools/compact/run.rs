//! `run_skill_script`.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::Deserialize;
use serde_json::{Value, json};

use super::load::{MAX_REPLY_BYTES, workspace_file};
use crate::catalog::{Catalog, CatalogError, Skill, blocking};
use crate::report::Change;
use crate::tools::arguments::{MAX_FILES, SentFile, decode_files, relative_path};
use crate::tools::definition::schema;
use crate::tools::reply::{self, Refusal};
use crate::tools::workspaces::Lease;
use crate::tools::{Content, Definition, Reply, Session, ToolsBuilder};
use crate::{Error, Report, Script};

pub(super) const NAME: &str = "run_skill_script";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    name: String,
    script: String,
    args: Option<Vec<Value>>,
    stdin: Option<String>,
    files: Option<Vec<SentFile>>,
    outputs: Option<Vec<String>>,
    workspace: Option<String>,
}

pub(super) fn definition(catalog: &Catalog, settings: &ToolsBuilder) -> Definition {
    let description = "Runs a Python, bash or JavaScript script in a sandbox, and returns its exit code, its output, \
        the files it changed, and any access that was denied. Use it wherever a skill says to run one of its scripts, \
        or to write and run code. The script can read its skill, at $SKILL_DIR, and works in a workspace that lasts \
        across calls. Other files and the network are there only if the user granted them: \
        after a denial, tell the user its hint.";
    let mut properties = json!({
        "name": {"type": "string", "description": "The skill's name."},
        "script": {"type": "string", "description": "A path relative to the skill, such as scripts/convert.py, or the path of a script sent in `files`."},
        "args": {"type": "array", "items": {"type": "string"}, "description": "The arguments, one to an item. No shell expands them."},
        "stdin": {"type": "string", "description": "Standard input."},
        "files": SentFile::schema("Files to write into the workspace first, by relative path."),
        "outputs": {"type": "array", "items": {"type": "string"}, "description": "Files in the workspace to return with the result. load_skill can also read them later."},
    });
    if settings.many_clients {
        properties["workspace"] = json!({"type": "string", "description": "The `workspace` of an earlier result. Pass it whenever you need the files of that call."});
    }
    Definition::reading(NAME, description, schema(properties, &["name", "script"]))
        .running(catalog.visible_skills(), settings)
}

pub(super) async fn call(session: &Session, arguments: Arguments) -> Result<Reply, Refusal> {
    let skill = session.skill(&arguments.name)?;
    let args: Vec<String> = arguments.args.into_iter().flatten().map(word).collect::<Result<_, _>>()?;
    let files = decode_files(arguments.files.unwrap_or_default(), session.disk_limit(&skill))?;
    let outputs = arguments.outputs.unwrap_or_default();
    if outputs.len() > MAX_FILES {
        return Err(Refusal(format!(
            "`outputs` may name {MAX_FILES} files; have a script put them in an archive"
        )));
    }
    let named = arguments.workspace.filter(|path| !path.is_empty());
    let lease = match &named {
        Some(path) => named_workspace(session, path)?,
        None => session.workspace(&skill)?,
    };
    let is_sent =
        relative_path(&arguments.script).is_ok_and(|script| files.iter().any(|(path, _)| *path == script));
    let script = find_script(session, &skill, &lease, &arguments.script, is_sent).await?;
    if !files.is_empty() {
        let lease = Arc::clone(&lease);
        blocking(move || files.iter().try_for_each(|(path, bytes)| lease.workspace.write(path, bytes)))
            .await?;
    }

    let report = script
        .args(args)
        .stdin(arguments.stdin.unwrap_or_default())
        .workspace(&lease.workspace)
        .run()
        .await?;
    reply::log(skill.name(), &arguments.script, &report);
    let mut result = serde_json::to_value(&report)?;
    let (attached, complete) = if outputs.is_empty() {
        (Vec::new(), true)
    } else {
        let (lease, outputs) = (Arc::clone(&lease), outputs.clone());
        blocking(move || attach(&lease, &outputs)).await
    };
    if !session.is_lasting
        && named.is_none()
        && !settle(session, &lease, &report, if complete { &outputs } else { &[] })
    {
        result["workspace"] = Value::Null;
    }
    let mut reply = Reply::object(result).failed_if(!report.success() || !complete);
    reply.content.extend(attached);
    Ok(reply)
}

/// Models often send a number as a number.
fn word(argument: Value) -> Result<String, Refusal> {
    match argument {
        Value::String(text) => Ok(text),
        Value::Number(_) | Value::Bool(_) => Ok(argument.to_string()),
        _ => Err(Refusal("invalid arguments: each item of `args` must be a string".into())),
    }
}

fn named_workspace(session: &Session, path: &str) -> Result<Arc<Lease>, Refusal> {
    let found = session.workspace_holding(path).filter(|(_, rest)| rest.is_empty()).map(|(lease, _)| lease);
    found.ok_or_else(|| Refusal(format!("there is no workspace `{path}` here: it has expired, or is on another server. Leave `workspace` out, and send the files again")))
}

/// A script that this call sends comes first, then the skill's, then one from an earlier call.
async fn find_script(
    session: &Session,
    skill: &Skill,
    lease: &Lease,
    path: &str,
    is_sent: bool,
) -> Result<Script, Refusal> {
    let in_workspace =
        std::path::Path::new(path).strip_prefix(lease.path()).ok().and_then(|rest| rest.to_str());
    let relative = relative_path(in_workspace.unwrap_or(path));
    if !is_sent {
        let exists = || relative.as_ref().is_ok_and(|relative| lease.has_file(relative));
        match session.script(skill, path).await {
            Err(Error::Catalog(CatalogError::MissingScript { .. } | CatalogError::OutsideSkill(_)))
                if exists() => {}
            found => return Ok(found?),
        }
    }
    let owner = skill.clone();
    let home = skill.home_in(blocking(move || owner.folder()).await?);
    // What the operator granted to one skill is for that skill's own code.
    let policy = session.settings().policy.clone().without_skill_grants();
    Ok(Script::in_workspace(&session.tools.0.runtime, home, &lease.workspace, relative?).policy(policy))
}

/// A heading and the content for each output, and whether all of them could be read.
fn attach(lease: &Lease, outputs: &[String]) -> (Vec<Content>, bool) {
    let (mut attached, mut complete, mut room) = (Vec::new(), true, MAX_REPLY_BYTES);
    for path in outputs {
        let content = workspace_file(lease, path).and_then(|content| {
            let size = match &content {
                Content::Text(text) => text.len(),
                Content::Image { bytes, .. } | Content::Binary { bytes, .. } => bytes.len(),
            };
            room = room
                .checked_sub(size)
                .ok_or_else(|| Refusal("the reply is full; read it with load_skill".into()))?;
            Ok(content)
        });
        match content {
            Ok(content) => attached.extend([Content::Text(format!("{path}:")), content]),
            Err(Refusal(reason)) => {
                attached.push(Content::Text(format!("{path} was not returned: {reason}")));
                complete = false;
            }
        }
    }
    (attached, complete)
}

/// Keeps the workspace of a client with no session only if a script left something there that the
/// client has not been given. Returns whether it is kept.
fn settle(session: &Session, lease: &Arc<Lease>, report: &Report, returned: &[String]) -> bool {
    let returned: Vec<String> = returned.iter().filter_map(|path| relative_path(path).ok()).collect();
    let is_kept = if returned.is_empty() {
        report.workspace.is_some()
    } else {
        report.files.iter().any(|file| file.change != Change::Deleted && !returned.contains(&file.path))
    };
    if is_kept {
        session.tools.0.workspaces.remember(lease);
    } else {
        lease.discard.store(true, Ordering::Relaxed);
    }
    is_kept
}
