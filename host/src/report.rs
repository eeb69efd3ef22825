//! What a run did. Serialised, a [`Report`] is what `skillcell run --json` prints.

use crate::error::{Audience, Problem, Remedy};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

/// The result of one run, however it ended.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// How the run ended.
    pub outcome: Outcome,
    /// The script's own code if it exited; 124 after a limit, 125 after a crash.
    pub exit_code: i32,
    /// What ran the script.
    pub engine: Engine,
    /// The working folder; `None` if it was a new one that stayed empty, and so was not kept.
    pub workspace: Option<PathBuf>,
    /// Standard output, unless it was streamed.
    pub stdout: Output,
    /// Standard error, unless it was streamed.
    pub stderr: Output,
    /// Changes in the workspace and in writable grants, sorted by path.
    pub files: Vec<FileChange>,
    /// What the script tried and was refused, each once, at most 100.
    pub denied: Vec<Denial>,
    /// The HTTP requests that were let through, counted by host and method.
    pub requests: Vec<Requests>,
    /// The names of the secrets that were put into them.
    pub secrets: Vec<String>,
    /// What else explains a failure: the limit that was met, a crash, a package that is missing.
    pub notes: Vec<String>,
    /// Roughly the WebAssembly instructions executed; `None` for a native run, which has no fuel.
    pub fuel_used: Option<u64>,
    /// The most memory held at once, by the script and its children together.
    pub peak_memory_bytes: u64,
    /// From the script's start to its end, without waiting and preparation.
    #[serde(rename = "duration_seconds", serialize_with = "seconds")]
    pub duration: Duration,
    /// What `notes` was worded from.
    #[serde(skip)]
    pub(crate) problems: Vec<Problem>,
}

impl Report {
    /// Whether the script ran to its end and exited with 0.
    pub fn success(&self) -> bool {
        self.outcome == Outcome::Exited && self.exit_code == 0
    }

    /// The same report, with the settings in its notes and hints spelled as this audience gives them.
    #[must_use]
    pub fn worded_for(mut self, audience: Audience) -> Self {
        self.notes = self.problems.iter().map(|problem| problem.worded_for(audience)).collect();
        for denial in &mut self.denied {
            denial.hint = denial.hint_for(audience);
        }
        self
    }
}

fn seconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_secs_f64())
}

/// Shows a variant as it is spelled in JSON.
macro_rules! display_as_json {
    ($($type:ty),+) => {$(
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )+};
}

display_as_json!(Outcome, Engine, Change, DenialKind);

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Outcome {
    /// The script ended by itself, with any exit code.
    Exited,
    /// It met the time limit.
    Timeout,
    /// It used all its fuel.
    OutOfFuel,
    /// It asked for more memory than the limit.
    OutOfMemory,
    /// It tried to write more than the limit.
    DiskLimit,
    /// The engine trapped; [`Report::notes`] says why.
    Crashed,
}

/// What runs a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Engine {
    /// CPython in WebAssembly.
    Python,
    /// A bash interpreter and utilities in WebAssembly.
    Shell,
    /// QuickJS with Node's modules in WebAssembly.
    #[serde(rename = "js")]
    JavaScript,
    /// The skill's own WASI program.
    Wasm,
    /// The host's interpreter, in the operating-system jail.
    Native,
}

/// A captured stream. It serialises as text, or as base64 if it is not UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The start of what the script wrote, up to the output limit.
    pub bytes: Vec<u8>,
    /// Whether the script wrote more than that.
    pub truncated: bool,
    /// The end of what it wrote past the limit.
    pub(crate) tail: Vec<u8>,
}

impl Output {
    /// The bytes as text, with U+FFFD for any that are not UTF-8.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }
}

impl Serialize for Output {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (encoding, content) = match str::from_utf8(&self.bytes) {
            Ok(text) => ("text", Cow::from(text)),
            Err(_) => ("base64", BASE64_STANDARD.encode(&self.bytes).into()),
        };
        let mut output = serializer.serialize_struct("Output", 3)?;
        output.serialize_field("encoding", encoding)?;
        output.serialize_field("content", &content)?;
        output.serialize_field("truncated", &self.truncated)?;
        output.end()
    }
}

/// A file that a run changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FileChange {
    /// Relative to the workspace if it lies there, else absolute.
    pub path: String,
    /// What happened to it.
    pub change: Change,
    /// Its size now; 0 if it was deleted.
    pub size: u64,
}

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// It did not exist before the run.
    Created,
    /// It was written to or replaced.
    Modified,
    /// It no longer exists.
    Deleted,
}

/// A run's requests to one host with one method.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Requests {
    /// With its port, unless that is 80 or 443.
    pub host: String,
    /// `CONNECT` for a host program's encrypted connection, and `OTHER` for one that is not standard.
    pub method: &'static str,
    /// How many were sent, whether or not they were answered.
    pub count: u64,
}

/// An access that the policy refused. `target` comes from the script, so it is untrusted text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Denial {
    /// The kind of access.
    pub kind: DenialKind,
    /// The path, host or program.
    pub target: String,
    /// The option that would allow it, or the reason that none does.
    pub hint: String,
    /// The change that would allow it, if one would.
    #[serde(skip)]
    pub remedy: Option<Remedy>,
    /// Why it was refused, where "it is not granted" would not explain it.
    #[serde(skip)]
    pub(crate) reason: Option<String>,
}

impl Denial {
    pub(crate) fn new(
        kind: DenialKind,
        target: &str,
        reason: Option<String>,
        remedy: Option<Remedy>,
    ) -> Self {
        let denial = Self { kind, target: target.into(), hint: String::new(), remedy, reason };
        Self { hint: denial.hint_for(Audience::Command), ..denial }
    }

    /// One line: what was refused, and what to do about it.
    pub fn worded_for(&self, audience: Audience) -> String {
        let advice = self.explanation(audience);
        format!("denied: {} {}; {advice}", self.kind, self.target).replace('\n', "\\n")
    }

    fn hint_for(&self, audience: Audience) -> String {
        match (&self.reason, &self.remedy) {
            (None, Some(remedy)) => remedy.setting(audience),
            _ => self.explanation(audience),
        }
    }

    fn explanation(&self, audience: Audience) -> String {
        let advice = self.remedy.as_ref().map(|remedy| remedy.advice(audience));
        self.reason.iter().cloned().chain(advice).collect::<Vec<_>>().join("; ")
    }
}

/// A kind of access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DenialKind {
    /// Reading a file or a folder.
    Read,
    /// Creating, changing or removing one.
    Write,
    /// An HTTP request.
    Net,
    /// Starting a program.
    Run,
}
