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
use crate::catalog::{Skill, blocking};
use crate::tools::Session;
use crate::tools::arguments::{Encoding, SentFile, decode_files, relative_path};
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

/// The `script_execution` of a result, and whether the script succeeded.
pub(super) async fn run(
    session: &Session,
    skill: &Skill,
    own_files: Vec<String>,
    path: String,
    payload: Payload,
    timeout: Option<Duration>,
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
    let policy = session.settings().policy.clone();
    let policy = if sent.is_empty() && env.is_empty() { policy } else { policy.without_skill_grants() };

    let lease = session.new_workspace();
    lease.discard.store(true, Ordering::Relaxed);
    let (source, target) = (skill.clone(), Arc::clone(&lease));
    let (folder, relative, inner) = blocking(move || {
        drop(source.script(&path)?);
        let (folder, relative) = source.locate(path.as_ref())?;
        let inner = copy(&source, &own_files, &sent, &target)?;
        Ok::<_, Refusal>((folder, relative, inner))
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

    let mut script = Script::in_workspace(
        &session.tools.0.runtime,
        skill.home_in(folder),
        &lease.workspace,
        inner.join(&relative),
    );
    script = script.policy(policy).args(args.clone()).stdin(stdin).cwd(&cwd);
    for (name, value) in env {
        script = script.env(name, as_python_text(value));
    }
    if let Some(timeout) = timeout {
        script = script.shorter_timeout(timeout);
    }
    let report = script.run().await?;
    reply::log(skill.name(), &relative, &report);

    let is_kept = !report.files.is_empty() && !session.settings().discard_workspaces;
    lease.discard.store(!is_kept, Ordering::Relaxed);
    let workspace = is_kept.then(|| lease.path().to_string_lossy().into_owned());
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
fn copy(
    skill: &Skill,
    own_files: &[String],
    sent: &[(String, Vec<u8>)],
    lease: &Lease,
) -> Result<PathBuf, Refusal> {
    let folder_name = skill.path().file_name().filter(|_| !skill.is_archived());
    let folder = folder_name.map_or(Path::new(skill.name()), Path::new);
    let (source, mut room) = (skill.folder()?, MAX_COPY_BYTES);
    for path in own_files {
        let bytes = skill.read(path)?;
        let too_large = || {
            Refusal(format!(
                "the skill is over the limit of {} MiB for a copy; serve it with `--tools compact`",
                MAX_COPY_BYTES >> 20
            ))
        };
        room = room.checked_sub(bytes.len()).ok_or_else(too_large)?;
        lease.workspace.write(folder.join(path), &bytes)?;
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
