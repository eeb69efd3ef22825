//! `run_skill_script`.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::desk::{self, Desk};
use crate::catalog::{Catalog, CatalogError, Skill};
use crate::report::{Change, FileChange};
use crate::run::View;
use crate::sandbox::Kind;
use crate::tasks::blocking;
use crate::tools::arguments::{SentFile, decode_files, relative_path, word};
use crate::tools::definition::schema;
use crate::tools::reply::{self, Refusal};
use crate::tools::{Definition, Reply, Session, ToolsBuilder};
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
    let description = "Runs one Python, bash or JavaScript script in the same sandbox as run_command, with no shell, and \
        returns a JSON report of its exit code, its output, the files it changed, and any access that was denied. It can \
        first write files, binary ones too. After a denial, tell the user its hint.";
    let mut properties = json!({
        "name": {"type": "string", "description": "The skill's name."},
        "script": {"type": "string", "description": "A path relative to the skill, such as scripts/convert.py, or the path of a script sent in `files`."},
        "args": {"type": "array", "items": {"type": "string"}, "description": "The arguments, one to an item. No shell expands them."},
        "stdin": {"type": "string", "description": "Standard input."},
        "files": SentFile::schema("Files to write into the workspace first, by relative path."),
        "outputs": desk::outputs_schema(),
    });
    desk::offer_workspace(&mut properties, settings);
    Definition::reading(NAME, description, schema(properties, &["name", "script"]))
        .running(catalog.visible_skills(), settings)
}

pub(super) async fn call(session: &Session, arguments: Arguments) -> Result<Reply, Refusal> {
    let skill = session.skill(&arguments.name)?;
    let args: Vec<String> = arguments.args.into_iter().flatten().map(word).collect::<Result<_, _>>()?;
    let files = decode_files(arguments.files.unwrap_or_default(), session.disk_limit(&skill))?;
    let outputs = desk::checked_outputs(arguments.outputs)?;
    let desk = Desk::open(session, Some(&arguments.name), arguments.workspace).await?;
    let is_sent =
        relative_path(&arguments.script).is_ok_and(|script| files.iter().any(|(path, _)| *path == script));
    let script = find_script(session, &skill, &desk, &arguments.script, is_sent).await?;
    let mut replaced = Vec::new();
    if !files.is_empty() {
        let desk = desk.clone();
        replaced = blocking(move || write_all(&desk.view()?, files)).await?;
    }

    let running = desk.run(script.args(args).stdin(arguments.stdin.unwrap_or_default())).await;
    let mut report = running.map_err(|Refusal(reason)| Refusal(reason + &listed(&replaced)))?;
    reply::log(skill.name(), &arguments.script, &report);
    add_replaced(&mut report, replaced);
    let is_small = outputs.is_empty() && desk::is_small(&report);
    let finish = move || desk.finish(report, &outputs, true);
    let finished = if is_small { finish() } else { blocking(finish).await };
    let mut reply = Reply::object(json!(finished.report))
        .failed_if(!finished.report.success() || finished.lacks_an_output);
    reply.content.extend(finished.attached);
    Ok(reply)
}

/// Gives the files that were there before, with other contents.
fn write_all(view: &View, files: Vec<(String, Vec<u8>)>) -> Result<Vec<FileChange>, Refusal> {
    let mut replaced = Vec::new();
    for (path, bytes) in files {
        let file = Path::new(&path);
        let exists = view.kind(file).is_some();
        if exists && view.read(file).is_ok_and(|old| old == bytes) {
            continue;
        }
        view.write(file, &bytes).map_err(|error| Refusal(Refusal::from(error).0 + &listed(&replaced)))?;
        replaced.extend(exists.then_some(FileChange {
            path,
            change: Change::Modified,
            size: bytes.len() as u64,
        }));
    }
    Ok(replaced)
}

/// For a call that fails, and so has no report to name them in.
fn listed(replaced: &[FileChange]) -> String {
    replaced.iter().map(|file| format!("\n{}: {}", file.change, file.path)).collect()
}

fn add_replaced(report: &mut Report, mut replaced: Vec<FileChange>) {
    replaced.retain(|sent| report.files.iter().all(|file| file.path != sent.path));
    if !replaced.is_empty() {
        report.files.append(&mut replaced);
        report.files.sort_by(|a, b| Path::new(&a.path).cmp(b.path.as_ref()));
    }
}

/// A script that this call sends comes first, then the skill's, then one from an earlier call.
async fn find_script(
    session: &Session,
    skill: &Skill,
    desk: &Desk,
    path: &str,
    is_sent: bool,
) -> Result<Script, Refusal> {
    if !is_sent {
        let exists = || desk.view().is_ok_and(|view| view.kind(path.as_ref()) == Some(Kind::File));
        match session.script(skill, path).await {
            Err(Error::Catalog(CatalogError::MissingScript { .. } | CatalogError::OutsideSkill(_)))
                if exists() => {}
            found => return Ok(found?),
        }
    }
    let path = desk.workspace().path().join(path).components().collect();
    Ok(Script::of_file(&session.tools.0.runtime, skill.place()?, path))
}
