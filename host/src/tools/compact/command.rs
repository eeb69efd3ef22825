//! `run_command`.

use std::fmt::Write;

use serde::Deserialize;
use serde_json::json;

use super::desk::{self, Desk};
use crate::catalog::Catalog;
use crate::tasks::blocking;
use crate::tools::definition::schema;
use crate::tools::fit::remarks;
use crate::tools::reply::{self, Refusal};
use crate::tools::{Content, Definition, Reply, Session, ToolsBuilder};
use crate::{Outcome, Script};

pub(super) const NAME: &str = "run_command";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    command: String,
    name: Option<String>,
    stdin: Option<String>,
    outputs: Option<Vec<String>>,
    workspace: Option<String>,
}

pub(super) fn definition(catalog: &Catalog, settings: &ToolsBuilder) -> Definition {
    let description = "Runs one bash command line in a sandbox that has python3, node and the usual utilities. Use it \
        for every command that a skill gives, as written, and for code of your own. It starts in a workspace that lasts \
        across calls. /tmp lasts too, but the user cannot see it. A script's path may be relative to the skill; reach \
        the skill's other files through $SKILL_DIR. Other files and the network are there only if the user granted them.";
    let mut properties = json!({
        "command": {"type": "string", "description": "The command line. It may have several lines and here-documents."},
        "name": {"type": "string", "description": "The skill that you are following, whose scripts, packages and home folder the command gets."},
        "stdin": {"type": "string", "description": "Standard input."},
        "outputs": desk::outputs_schema(),
    });
    desk::offer_workspace(&mut properties, settings);
    Definition::reading(NAME, description, schema(properties, &["command"]))
        .running(catalog.visible_skills(), settings)
}

pub(super) async fn call(session: &Session, arguments: Arguments) -> Result<Reply, Refusal> {
    let desk = Desk::open(session, arguments.name.as_deref(), arguments.workspace).await?;
    let outputs = desk::checked_outputs(arguments.outputs)?;
    let script = Script::of_line(&session.tools.0.runtime, desk.place.clone(), arguments.command);
    let report = desk.run(script.merge_output().stdin(arguments.stdin.unwrap_or_default())).await?;
    reply::log(arguments.name.as_deref().unwrap_or_default(), NAME, &report);

    let is_small = outputs.is_empty() && desk::is_small(&report);
    let (names_workspace, has_no_session) = (desk.is_in_a_new_workspace(), !session.is_lasting);
    let finish = move || desk.finish(report, &outputs, false);
    let finished = if is_small { finish() } else { blocking(finish).await };
    let report = &finished.report;

    let mut notes = match (report.outcome, report.exit_code) {
        (Outcome::Exited, 0) => String::new(),
        (_, code) => format!("exit code {code}\n"),
    };
    notes += &remarks(report);
    if let Some(workspace) =
        report.workspace.as_ref().filter(|_| has_no_session || (names_workspace && !report.files.is_empty()))
    {
        _ = writeln!(notes, "workspace: {}", workspace.display());
    }
    let output = report.stdout.text();
    let text = match (output.is_empty(), notes.is_empty()) {
        (true, true) => "Done, with no output.".into(),
        (false, false) => format!("{output}{}\n{notes}", if output.ends_with('\n') { "" } else { "\n" }),
        _ => format!("{output}{notes}"),
    };
    let mut reply = Reply::of(Content::Text(text)).failed_if(!report.success() || finished.lacks_an_output);
    reply.content.extend(finished.attached);
    Ok(reply)
}
