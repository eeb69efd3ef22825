//! `load_skill`: a skill's instructions, one of its files, or a file that a script wrote.

use serde::Deserialize;
use serde_json::json;

use crate::catalog::{Catalog, CatalogError, PromptFormat, Skill, blocking};
use crate::tools::arguments::relative_path;
use crate::tools::definition::{fitted_catalog, schema};
use crate::tools::reply::Refusal;
use crate::tools::workspaces::Lease;
use crate::tools::{Content, Definition, Reply, Session, ToolsBuilder, uri};
use crate::{Error, Result};

pub(super) const NAME: &str = "load_skill";
/// The most that one reply carries of files.
pub(super) const MAX_REPLY_BYTES: usize = 8 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    name: String,
    file: Option<String>,
}

pub(super) fn definition(catalog: &Catalog, settings: &ToolsBuilder) -> Result<Definition> {
    let mut description = String::from(
        "Returns a skill's instructions and the names of its files. With `file`, returns that file instead: \
         one of the skill's, or one that a script wrote. If no skill that you know of fits a task, try search_skills.",
    );
    if settings.describe_catalog {
        description += &fitted_catalog(|budget| catalog.prompt_with(PromptFormat::List, Some(budget)))?.text;
    }
    let properties = json!({
        "name": {"type": "string", "description": "The skill's name."},
        "file": {"type": "string", "description": "A path relative to the skill, or the path of a file in the workspace."},
    });
    Ok(Definition::reading(NAME, description, schema(properties, &["name"])))
}

pub(super) async fn call(session: &Session, arguments: Arguments) -> Result<Reply, Refusal> {
    let skill = session.skill(&arguments.name)?;
    let session = session.clone();
    blocking(move || match arguments.file.filter(|file| !file.is_empty()) {
        Some(file) => read(&session, &skill, &file),
        None => Ok(Reply::of(Content::Text(skill.instructions()?.text))),
    })
    .await
}

fn read(session: &Session, skill: &Skill, path: &str) -> Result<Reply, Refusal> {
    let workspace = session.workspace(skill).ok();
    let in_skill = skill.read(path);
    if in_skill.is_err()
        && let Some((lease, relative)) = session.workspace_holding(path)
    {
        return Ok(Reply::of(workspace_file(&lease, &relative)?));
    }
    let written =
        workspace.zip(relative_path(path).ok()).filter(|(lease, relative)| lease.has_file(relative));
    match (in_skill, written) {
        (Err(Error::Catalog(CatalogError::MissingFile { .. })), Some((lease, relative))) => {
            Ok(Reply::of(workspace_file(&lease, &relative)?))
        }
        (Err(error @ Error::Catalog(CatalogError::MissingFile { .. })), None) if !session.is_lasting => {
            Err(Refusal(format!(
                "{error}\nFor a file that a script wrote, give its whole path, starting with the workspace's."
            )))
        }
        (in_skill, written) => {
            let mut reply =
                Reply::of(file(uri::of_skill_file(uri::SKILL, skill.name(), path), path, in_skill?)?);
            reply.content.extend(written.map(|(lease, relative)| {
                let path = lease.path().join(relative);
                Content::Text(format!(
                    "That is the skill's own file. For the workspace's of the same name, ask for {}.",
                    path.display()
                ))
            }));
            Ok(reply)
        }
    }
}

pub(super) fn workspace_file(lease: &Lease, path: &str) -> Result<Content, Refusal> {
    let bytes = lease.workspace.read(relative_path(path)?)?;
    file(uri::of_path(&lease.path().join(path)), path, bytes)
}

fn file(uri: String, path: &str, bytes: Vec<u8>) -> Result<Content, Refusal> {
    if bytes.len() > MAX_REPLY_BYTES {
        return Err(Refusal(format!(
            "`{path}` is over the limit of {} MiB for a reply; have a script read it",
            MAX_REPLY_BYTES >> 20
        )));
    }
    Ok(Content::of_file(uri, bytes))
}
