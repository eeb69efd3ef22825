//! The audit log: a line of JSON for each run. docs/policy.md describes the fields.

#![expect(clippy::disallowed_methods, reason = "the operator names this file")]

mod outline;

use super::{Script, Task};
use crate::error::{Error, IoContext, Result};
use crate::policy::Settings;
use crate::report::Report;
use crate::sandbox::{Access, Files, Kind, Mounts};
use crate::text::hex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// Past either, a skill gets no digest.
const MAX_FILES: usize = 20_000;
const MAX_BYTES: usize = 256 << 20;

/// A run that is yet to be written down.
pub(super) struct Audit {
    path: PathBuf,
    file: File,
    record: Value,
}

impl Audit {
    /// `None` if the policy asks for no log.
    pub(super) fn begin(script: &Script) -> Result<Option<Self>> {
        let skill = script.skill.as_ref();
        let settings = script.policy.settings_for(skill.map_or("".as_ref(), |skill| &skill.origin));
        let Some(path) = settings.audit.clone() else { return Ok(None) };
        let file = open_private_log(&path).doing("open the audit log", &path)?;
        let mut record = json!({
            "time": format!("{:.3}", jiff::Timestamp::now()),
            "skill": skill.map(|skill| skill.identity.to_string_lossy()),
            "digest": skill.and_then(|skill| digest(&skill.dir)),
        });
        describe_task(&mut record, script, &settings);
        Ok(Some(Self { path, file, record }))
    }

    /// `report` is `None` if the script could not start.
    pub(super) fn end(mut self, report: Option<&Report>, is_cancelled: bool) -> Result<()> {
        let outcome = match report {
            _ if is_cancelled => json!("cancelled"),
            Some(report) => json!(report.outcome),
            None => json!("refused"),
        };
        let denied = report.iter().flat_map(|report| &report.denied);
        let denied =
            denied.map(|denial| json!({"kind": denial.kind, "target": outline::without_query(denial)}));
        let list = |field: fn(&Report) -> Value| report.map_or(json!([]), field);
        for (name, value) in [
            ("outcome", outcome),
            ("exit_code", json!(report.filter(|_| !is_cancelled).map(|report| report.exit_code))),
            ("duration_seconds", json!(report.map(|report| report.duration.as_secs_f64()))),
            (
                "workspace",
                json!(report.and_then(|report| Some(report.workspace.as_ref()?.to_string_lossy()))),
            ),
            ("requests", list(|report| json!(report.requests))),
            ("secrets", list(|report| json!(report.secrets))),
            ("files", list(|report| json!(report.files))),
            ("denied", denied.collect()),
        ] {
            self.record[name] = value;
        }
        // In one write, so that the lines of runs and processes that overlap stay whole.
        let line = crate::text::json_line(&self.record.to_string());
        self.file.write_all(line.as_bytes()).map_err(|cause| Error::Io {
            action: format!("record the run, which has ended, in {}", self.path.display()),
            cause,
        })
    }
}

fn describe_task(record: &mut Value, script: &Script, settings: &Settings) {
    let skill = script.skill.as_ref();
    let outline = |words| outline::of(words, skill.map(|skill| &*skill.dir), settings);
    match &script.task {
        Task::File(path) => {
            let inside =
                skill.and_then(|skill| skill.folders().find_map(|folder| path.strip_prefix(folder).ok()));
            record["script"] = inside.unwrap_or(path).to_string_lossy().into();
            record["args"] = outline(script.args.clone()).into();
        }
        Task::Line(line) => {
            record["command"] = outline(outline::words(line)).into();
            record["command_sha256"] = hex(&Sha256::digest(line)).into();
        }
    }
}

/// Opens a file for appending that only this user can read. A link there is not followed.
pub(crate) fn open_private_log(path: &Path) -> io::Result<File> {
    let no_follow = rustix::fs::OFlags::NOFOLLOW.bits().cast_signed();
    let file = OpenOptions::new().create(true).append(true).mode(0o600).custom_flags(no_follow).open(path)?;
    if file.metadata()?.is_file() {
        file.set_permissions(Permissions::from_mode(0o600))?;
    }
    Ok(file)
}

/// Of the lines that `sha256sum` prints for the skill's regular files, in order of path.
fn digest(skill: &Path) -> Option<String> {
    let mut mounts = Mounts::default();
    mounts.grant(skill, Access::Read).ok()?;
    let files = Files::for_the_host(mounts);
    let (mut pending, mut found, mut room) = (vec![String::new()], Vec::new(), MAX_BYTES);
    while let Some(folder) = pending.pop() {
        for (name, kind) in files.list(&skill.join(&folder)).ok()? {
            let path = format!("{folder}{name}");
            match kind {
                Kind::Folder if name != ".git" => pending.push(path + "/"),
                Kind::File => {
                    let bytes = files.read(&skill.join(&path), room + 1).ok()?;
                    room = room.checked_sub(bytes.len()).filter(|_| found.len() < MAX_FILES)?;
                    found.push((path, hex(&Sha256::digest(bytes))));
                }
                _ => {}
            }
        }
    }
    found.sort();
    let listing: String = found.iter().map(|(path, sum)| format!("{sum}  ./{path}\n")).collect();
    Some(format!("sha256:{}", hex(&Sha256::digest(listing))))
}
