//! Running a script as skillz does: in a writable copy of its skill.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::Script;
use crate::catalog::Skill;
use crate::run::{SkillPlace, View};
use crate::tasks::blocking;
use crate::tools::Session;
use crate::tools::arguments::{Encoding, SentFile, decode_files, relative_path};
use crate::tools::fit::{self, MAX_REPLY};
use crate::tools::reply::{self, Refusal};
use crate::tools::workspaces::Lease;

/// The largest public skill has 5.7 MB.
const MAX_COPY_BYTES: usize = 64 << 20;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Payload {
    args: Option<Vec<Value>>,
    env: Option<Map<String, Value>>,
    files: Option<Vec<SentFile>>,
    stdin: Option<Input>,
    workdir: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a string, or {content, encoding} with the encoding text or base64")]
enum Input {
    Text(String),
    Encoded {
        #[serde(default)]
        content: String,
        #[serde(default)]
        encoding: Encoding,
    },
}

/// The `script_execution` of a result that has `taken` characters already, and whether the script succeeded.
pub(super) async fn run(
    session: &Session,
    skill: &Skill,
    own_files: Vec<String>,
    path: String,
    payload: Payload,
    timeout: Option<Duration>,
    taken: usize,
) -> Result<(Value, bool), Refusal> {
    let sent = decode_files(payload.files.unwrap_or_default(), session.disk_limit(skill))?;
    let stdin = match payload.stdin {
        None => Vec::new(),
        Some(Input::Text(text)) => text.into_bytes(),
        Some(Input::Encoded { content, encoding }) => encoding.decode(content, "`stdin`")?,
    };
    let args: Vec<String> = payload.args.into_iter().flatten().map(as_python_text).collect();
    let env = payload.env.unwrap_or_default();
    // Sent files and variables can replace the skill's code, and its own grants are for that code.
    let is_unchanged = sent.is_empty() && env.is_empty();
    let policy = if is_unchanged { session.policy() } else { session.policy().without_skill_grants() };

    let lease = session.extra_workspace();
    let (source, target) = (skill.clone(), Arc::clone(&lease));
    let (place, relative, inner) = blocking(move || {
        drop(source.script(&path)?);
        let (_, relative) = source.locate(path.as_ref())?;
        let inner = copy(&source, &own_files, &sent, &target)?;
        Ok::<_, Refusal>((source.place()?, relative, inner))
    })
    .await?;
    let script_path = lease.path().join(&inner).join(&relative);
    let cwd = match payload.workdir.filter(|workdir| !workdir.is_empty()) {
        Some(workdir) => lease.path().join(&inner).join(relative_path(&workdir)?).components().collect(),
        None => script_path.parent().unwrap_or(lease.path()).to_owned(),
    };
    if !cwd.is_dir() {
        return Err(Refusal("`workdir` is not a folder of the skill".into()));
    }

    let place = SkillPlace { copy: Some(lease.path().join(&inner)), ..place };
    let mut script =
        Script::of_file(&session.tools.0.runtime, place, script_path.clone()).workspace(&lease.workspace);
    script = script.policy(policy.clone()).args(args.clone()).stdin(stdin).cwd(&cwd);
    for (name, value) in env {
        script = script.env(name, as_python_text(value));
    }
    if let Some(timeout) = timeout {
        script = script.shorter_timeout(timeout);
    }
    let mut report = session.run(script, Some(skill)).await?;
    reply::log(skill.name(), &relative, &report);

    let is_kept = !report.files.is_empty() && !session.settings().discard_workspaces;
    lease.discard.store(!is_kept, Ordering::Relaxed);
    let workspace = is_kept.then(|| lease.path().to_string_lossy().into_owned());
    let room = MAX_REPLY.saturating_sub(taken).max(MAX_REPLY / 4);
    fit::shorten(&mut report, room, true, || View::of_command(&lease.workspace, &policy, None));
    // The reply need not wait for the copy to be deleted.
    tokio::task::spawn_blocking(move || drop(lease));
    let command =
        [report.engine.to_string(), script_path.to_string_lossy().into_owned()].into_iter().chain(args);
    let execution = json!({
        "command": Value::from_iter(command),
        "cwd": cwd.to_string_lossy(),
        "returncode": report.exit_code,
        "stdout": report.stdout,
        "stderr": report.stderr,
        "duration_seconds": report.duration.as_secs_f64(),
        "outcome": report.outcome,
        "workspace": workspace,
        "files": report.files,
        "denied": report.denied,
        "notes": report.notes,
    });
    Ok((execution, report.success()))
}

/// Copies the skill and then the sent files into a folder of the workspace, and gives that folder.
#[expect(clippy::disallowed_methods, reason = "no script has yet run in this new workspace")]
fn copy(
    skill: &Skill,
    own_files: &[String],
    sent: &[(String, Vec<u8>)],
    lease: &Lease,
) -> Result<PathBuf, Refusal> {
    let folder_name = skill.path().file_name().filter(|_| !skill.is_archived());
    let folder = folder_name.map_or(Path::new(skill.name()), Path::new);
    let (source, mut room) = (skill.folder()?, MAX_COPY_BYTES);
    // A skill may well have an `AGENTS.md` of its own.
    let unwatched = lease.workspace.clone().in_a_project(false);
    for path in own_files {
        let bytes = skill.read(path)?;
        let too_large = || {
            Refusal(format!(
                "the skill is over the limit of {} MiB for a copy; serve it with `--tools compact`",
                MAX_COPY_BYTES >> 20
            ))
        };
        room = room.checked_sub(bytes.len()).ok_or_else(too_large)?;
        unwatched.write(folder.join(path), &bytes)?;
        if source.join(path).metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o100 != 0) {
            std::fs::set_permissions(lease.path().join(folder).join(path), Permissions::from_mode(0o755))?;
        }
    }
    for (path, bytes) in sent {
        lease.workspace.write(folder.join(path), bytes)?;
    }
    Ok(folder.to_owned())
}

/// What Python's `str` makes of a scalar; anything else stays JSON.
fn as_python_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Null => "None".into(),
        other => other.to_string(),
    }
}
