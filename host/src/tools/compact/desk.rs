//! What the tools that run or touch files share: a workspace, the skill, and the files to send back.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use crate::catalog::Skill;
use crate::report::Change;
use crate::run::{SkillPlace, View};
use crate::tasks::blocking;
use crate::tools::arguments::{MAX_FILES, relative_path};
use crate::tools::fit::{self, MAX_REPLY, MAX_REPLY_BYTES};
use crate::tools::reply::Refusal;
use crate::tools::workspaces::Lease;
use crate::tools::{Content, Session, ToolsBuilder, uri};
use crate::{Audience, Report, Script, Workspace};

/// Where one call works.
#[derive(Clone)]
pub(super) struct Desk {
    session: Session,
    lease: Arc<Lease>,
    pub skill: Option<Skill>,
    pub place: Option<SkillPlace>,
    /// A client with no session has named the workspace of an earlier call.
    is_named: bool,
}

pub(super) struct Finished {
    pub report: Report,
    /// A heading and the content for each output.
    pub attached: Vec<Content>,
    pub lacks_an_output: bool,
}

impl Desk {
    pub(super) async fn open(
        session: &Session,
        name: Option<&str>,
        workspace: Option<String>,
    ) -> Result<Self, Refusal> {
        let skill = name.filter(|name| !name.is_empty()).map(|name| session.skill(name)).transpose()?;
        let place = match skill.clone() {
            Some(skill) if skill.is_archived() => Some(blocking(move || skill.place()).await?),
            skill => skill.map(|skill| skill.place()).transpose()?,
        };
        let named = workspace.filter(|path| !path.is_empty());
        let lease = match &named {
            Some(path) => named_workspace(session, path)?,
            None => session.workspace(skill.as_ref())?,
        };
        Ok(Self { session: session.clone(), lease, skill, place, is_named: named.is_some() })
    }

    /// The same in another of the client's workspaces, if `path` lies in one.
    pub(super) fn moved_to(self, path: &str) -> Self {
        Self { lease: self.session.workspace_holding(path).map_or(self.lease, |(lease, _)| lease), ..self }
    }

    pub(super) fn workspace(&self) -> &Workspace {
        &self.lease.workspace
    }

    /// Whether skillcell chose the folder, so that the user has to be told where it is.
    pub(super) fn is_in_a_new_workspace(&self) -> bool {
        self.workspace().path().parent() == Some(self.session.tools.0.runtime.workspaces_dir())
    }

    pub(super) fn view(&self) -> crate::Result<View> {
        View::of_command(self.workspace(), &self.session.policy(), self.place.clone())
    }

    pub(super) async fn run(&self, script: Script) -> Result<Report, Refusal> {
        let script = script.policy(self.session.policy()).workspace(self.workspace());
        Ok(self.session.run(script, self.skill.as_ref()).await?)
    }

    /// Fits a report and its `outputs` into one reply. It blocks unless the report [`is_small`] and
    /// there are no outputs.
    pub(super) fn finish(&self, mut report: Report, outputs: &[String], is_json: bool) -> Finished {
        let (attached, returned, lacks_an_output) = self.attach(outputs);
        let is_returned = |path: &String| returned.contains(path);
        let has_more = match returned.is_empty() {
            true => report.workspace.is_some(),
            false => {
                report.files.iter().any(|file| file.change != Change::Deleted && !is_returned(&file.path))
            }
        };
        let size =
            |content: &Content| if let Content::Text(text) = content { text.chars().count() } else { 0 };
        let room = MAX_REPLY.saturating_sub(attached.iter().map(size).sum());
        fit::shorten(&mut report, room, is_json, || self.view());

        // A client with no session keeps a workspace only if it holds something that was not sent back.
        if !self.session.is_lasting && !self.is_named {
            let is_kept = (has_more || self.workspace().has_private_files()) && self.keep();
            self.lease.discard.fetch_or(!is_kept, Ordering::Relaxed);
            report.workspace = is_kept.then(|| self.workspace().path().into());
        }
        Finished { report, attached, lacks_an_output }
    }

    /// Lets a client with no session name this workspace again. False if nothing was written.
    pub(super) fn keep(&self) -> bool {
        let is_kept = self.workspace().keep_for_private_files() || self.workspace().exists();
        if is_kept {
            self.session.tools.0.workspaces.remember(&self.lease);
        }
        is_kept
    }

    /// Also gives the workspace's text files that were sent whole, and whether any output could not be read.
    fn attach(&self, outputs: &[String]) -> (Vec<Content>, Vec<String>, bool) {
        let (mut attached, mut returned, mut has_failed) = (Vec::new(), Vec::new(), false);
        let (mut bytes_left, mut text_left) = (MAX_REPLY_BYTES, MAX_REPLY * 3 / 4);
        let view = (!outputs.is_empty()).then(|| self.view());
        for (path, view) in outputs.iter().zip(view.iter().cycle()) {
            let view = view.as_ref().map_err(|error| Refusal(error.worded_for(Audience::Model)));
            let content = view.and_then(|view| read(view, path)).and_then(|mut content| {
                // Some clients drop files that are not text, so those do not count as delivered.
                let mut is_whole = false;
                match &mut content {
                    Content::Text(text) => {
                        (*text, is_whole) = fit::page(text, 0, None, text_left);
                        text_left = text_left.saturating_sub(text.chars().count() + path.len());
                    }
                    Content::Image { bytes, .. } | Content::Binary { bytes, .. } => {
                        let full = || Refusal("the reply is full; read it with load_skill".into());
                        bytes_left = bytes_left.checked_sub(bytes.len()).ok_or_else(full)?;
                    }
                }
                returned.extend(relative_path(path).ok().filter(|_| is_whole));
                Ok(content)
            });
            has_failed |= content.is_err();
            match content {
                Ok(content) => attached.extend([Content::Text(format!("{path}:")), content]),
                Err(Refusal(reason)) => {
                    attached.push(Content::Text(format!("{path} was not returned: {reason}")))
                }
            }
        }
        if has_failed {
            returned.clear();
        }
        (attached, returned, has_failed)
    }
}

/// Whether a report fits in a reply as it is, even as JSON.
pub(super) fn is_small(report: &Report) -> bool {
    let is_small_text = |bytes: &[u8]| bytes.len() < MAX_REPLY / 16 && str::from_utf8(bytes).is_ok();
    is_small_text(&report.stdout.bytes) && is_small_text(&report.stderr.bytes)
}

pub(super) fn read(view: &View, path: &str) -> Result<Content, Refusal> {
    content(uri::of_path(&view.locate(Path::new(path))), path, view.read(Path::new(path))?)
}

pub(super) fn content(uri: String, path: &str, bytes: Vec<u8>) -> Result<Content, Refusal> {
    let size = bytes.len();
    match Content::of_file(uri, bytes) {
        Content::Image { .. } | Content::Binary { .. } if size > MAX_REPLY_BYTES => Err(Refusal(format!(
            "`{path}` is over the limit of {} MiB for a reply; have a script read it",
            MAX_REPLY_BYTES >> 20
        ))),
        content => Ok(content),
    }
}

pub(super) fn checked_outputs(outputs: Option<Vec<String>>) -> Result<Vec<String>, Refusal> {
    let too_many =
        || Refusal(format!("`outputs` may name {MAX_FILES} files; have a script put them in an archive"));
    Some(outputs.unwrap_or_default()).filter(|outputs| outputs.len() <= MAX_FILES).ok_or_else(too_many)
}

pub(super) fn outputs_schema() -> Value {
    json!({"type": "array", "items": {"type": "string"}, "description": "Files to return with the result, such as a picture. load_skill can also read them later."})
}

pub(super) fn offer_workspace(properties: &mut Value, settings: &ToolsBuilder) {
    if settings.many_clients {
        properties["workspace"] = json!({"type": "string", "description": "The `workspace` of an earlier result. Pass it whenever you need the files of that call."});
    }
}

fn named_workspace(session: &Session, path: &str) -> Result<Arc<Lease>, Refusal> {
    let found = session.workspace_holding(path).filter(|(_, rest)| rest.is_empty()).map(|(lease, _)| lease);
    found.ok_or_else(|| Refusal(format!("there is no workspace `{path}` here: it has expired, or is on another server. Leave `workspace` out, and send the files again")))
}
