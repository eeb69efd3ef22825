//! `load_skill`: a skill's instructions, one of its files, or a file that a script wrote.

use serde::Deserialize;
use serde_json::json;

use super::desk::{self, Desk};
use crate::catalog::{Catalog, CatalogError, Skill};
use crate::sandbox::Kind;
use crate::tasks::blocking;
use crate::tools::arguments::relative_path;
use crate::tools::definition::schema;
use crate::tools::fit::{self, MAX_REPLY};
use crate::tools::reply::Refusal;
use crate::tools::roster::{Roster, roster};
use crate::tools::{Content, Definition, Reply, Session, ToolsBuilder, uri};
use crate::{Error, Result};

/// Claude Code cuts a longer description.
const MAX_DESCRIPTION: usize = 16_384;

pub(super) const NAME: &str = "load_skill";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    /// A model that has used no skill yet may still have an output to read.
    name: Option<String>,
    file: Option<String>,
    offset: Option<usize>,
    limit: Option<usize>,
    workspace: Option<String>,
}

pub(super) fn definition(catalog: &Catalog, settings: &ToolsBuilder) -> Result<Definition> {
    let mut description = String::from(
        "Returns a skill's instructions and the names of its files. With `file`, returns that file or lists that folder \
         instead: one of the skill's, or one that a command wrote. If no skill that you know of fits a task, try search_skills.",
    );
    if settings.describe_catalog {
        let Roster { text, undescribed, unnamed } = roster(catalog, MAX_DESCRIPTION - description.len())?;
        if undescribed > 0 {
            tracing::warn!(
                "the tool list has no room for the descriptions of {undescribed} skills and the names of {unnamed}; models reach those through search_skills, or choose skills with --include"
            );
        }
        description += &text;
    }
    let mut properties = json!({
        "name": {"type": "string", "description": "The skill's name."},
        "file": {"type": "string", "description": "A path relative to the skill, or a path in the workspace or /tmp."},
        "offset": {"type": "integer", "minimum": 0, "description": "How many lines to skip."},
        "limit": {"type": "integer", "minimum": 1, "description": "The most lines to return."},
    });
    desk::offer_workspace(&mut properties, settings);
    Ok(Definition::reading(NAME, description, schema(properties, &["name"])))
}

pub(super) async fn call(session: &Session, arguments: Arguments) -> Result<Reply, Refusal> {
    let Arguments { name, file, offset, limit, workspace } = arguments;
    let paged = move |mut content: Content| {
        if let Content::Text(text) = &mut content {
            *text = fit::page(text, offset.unwrap_or(0), limit, MAX_REPLY).0;
        }
        Reply::of(content)
    };
    let Some(file) = file.filter(|file| !file.is_empty()) else {
        let skill =
            session.skill(&name.ok_or_else(|| Refusal("invalid arguments: missing field `name`".into()))?)?;
        let tools = session.tools.clone();
        return blocking(move || Ok(paged(Content::Text(tools.instructions(&skill)?)))).await;
    };
    let desk = Desk::open(session, name.as_deref(), workspace).await?.moved_to(&file);
    let has_session = session.is_lasting;
    blocking(move || {
        let (content, remark) = read(&desk, &file, has_session)?;
        let mut reply = paged(content);
        reply.content.extend(remark.map(Content::Text));
        Ok(reply)
    })
    .await
}

/// The skill's file comes first. If it hides one in the workspace, a remark says so.
fn read(desk: &Desk, path: &str, has_session: bool) -> Result<(Content, Option<String>), Refusal> {
    let view = desk.view();
    let written = view.as_ref().ok().and_then(|view| view.kind(path.as_ref()));
    let in_skill = desk.skill.as_ref().map(|skill| (skill, skill.read(path)));
    let hidden = || {
        let whole = desk.workspace().path().join(relative_path(path).ok().filter(|_| written.is_some())?);
        Some(format!(
            "That is the skill's own. For the workspace's of the same name, ask for {}.",
            whole.display()
        ))
    };
    match (in_skill, written) {
        (Some((skill, Ok(bytes))), _) => {
            Ok((desk::content(uri::of_skill_file(uri::SKILL, skill.name(), path), path, bytes)?, hidden()))
        }
        (Some((skill, _)), _) if let Some(listing) = list(skill, path) => {
            Ok((Content::Text(listing), hidden()))
        }
        (Some((_, Err(error @ Error::Catalog(CatalogError::MissingFile { .. })))), None) if !has_session => {
            let Refusal(reason) = error.into();
            Err(Refusal(format!(
                "{reason}\nFor a file that a script wrote, give its whole path, starting with the workspace's."
            )))
        }
        (Some((_, Err(error))), None) => Err(error.into()),
        (_, Some(Kind::Folder)) => {
            let names = view?.list(path.as_ref())?;
            Ok((
                Content::Text(if names.is_empty() {
                    "The folder is empty.".into()
                } else {
                    names.join("\n") + "\n"
                }),
                None,
            ))
        }
        _ => Ok((desk::read(&view?, path)?, None)),
    }
}

/// Every file below a folder of the skill, if it has such a folder.
fn list(skill: &Skill, path: &str) -> Option<String> {
    let folder = relative_path(path).ok()?;
    let files =
        skill.files().ok()?.into_iter().filter(|file| std::path::Path::new(file).starts_with(&folder));
    Some(files.map(|file| file + "\n").collect::<String>()).filter(|listing| !listing.is_empty())
}
