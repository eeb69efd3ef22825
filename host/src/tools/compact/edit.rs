//! `edit_file`.

use std::path::Path;

use serde::Deserialize;
use serde_json::json;

use super::desk::{self, Desk};
use crate::tasks::blocking;
use crate::text::printable;
use crate::tools::definition::schema;
use crate::tools::reply::Refusal;
use crate::tools::{Content, Definition, Reply, Session, ToolsBuilder};

pub(super) const NAME: &str = "edit_file";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
    old: Option<String>,
    new: String,
    name: Option<String>,
    workspace: Option<String>,
}

pub(super) fn definition(settings: &ToolsBuilder) -> Definition {
    let description =
        "Replaces the one occurrence of `old` in a file with `new`. Without `old`, writes the whole file.";
    let mut properties = json!({
        "path": {"type": "string", "description": "Relative to the workspace, or as a command would give it."},
        "old": {"type": "string", "description": "The exact text to replace."},
        "new": {"type": "string", "description": "The text to put there."},
        "name": {"type": "string", "description": "The skill that you are following. A path under ~ needs it."},
    });
    desk::offer_workspace(&mut properties, settings);
    Definition::reading(NAME, description, schema(properties, &["path", "new"])).running([], settings)
}

pub(super) async fn call(session: &Session, arguments: Arguments) -> Result<Reply, Refusal> {
    let Arguments { path, old, new, name, workspace } = arguments;
    let desk = Desk::open(session, name.as_deref(), workspace).await?;
    let has_no_session = !session.is_lasting;
    blocking(move || {
        let (view, file, shown) = (desk.view()?, Path::new(&path), printable(&path));
        if desk.place.is_none() && view.is_in_home(file) {
            return Err(Refusal(
                "each skill has its own home folder; give `name` to say whose file this is".into(),
            ));
        }
        let mut text = match old {
            Some(old) => format!("Edited {shown} at line {}.", view.edit(file, &old, &new)?),
            None => {
                let verb = if view.kind(file).is_some() { "Replaced" } else { "Created" };
                view.write(file, new.as_bytes())?;
                format!("{verb} {shown}.")
            }
        };
        if has_no_session && desk.keep() {
            text += &format!("\nworkspace: {}", desk.workspace().path().display());
        }
        Ok(Reply::of(Content::Text(text)))
    })
    .await
}
