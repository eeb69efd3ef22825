//! One conversation with the tools.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::Value;

use super::fit::MAX_CAPTURED;
use super::reply::Refusal;
use super::workspaces::Lease;
use super::{Layout, Reply, Tools, ToolsBuilder, compact, per_script, per_skill};
use crate::catalog::Skill;
use crate::tasks::blocking;
use crate::{Audience, Policy, Report, Result, Script, Workspace};

const SKILLZ_TIMEOUT: Duration = Duration::from_secs(60);

/// Calls tools. Its scripts share one workspace, which is kept if they wrote to it.
///
/// Cloning it is cheap, and clones are the same session. Calls may overlap.
#[derive(Clone)]
pub struct Session {
    pub(super) tools: Tools,
    /// False for a client that will not come back to this session.
    pub(super) is_lasting: bool,
    #[cfg(feature = "mcp")]
    pub(super) refused: Option<Arc<Mutex<super::Refused>>>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    /// What the user has added to the policy, for this session alone.
    pub granted: Policy,
    /// Each by the folder that the policy names, or by none if it is this session's own.
    workspaces: HashMap<Option<PathBuf>, Arc<Lease>>,
    /// Hidden skills that the user has asked for.
    revealed: HashSet<String>,
}

impl Session {
    pub(super) fn new(tools: Tools) -> Self {
        Self {
            tools,
            is_lasting: true,
            #[cfg(feature = "mcp")]
            refused: None,
            state: Arc::default(),
        }
    }

    /// Calls a tool with a JSON object of arguments. Dropping the future ends its script.
    pub async fn call(&self, name: &str, arguments: Value) -> Reply {
        self.try_call(name, arguments).await.unwrap_or_else(Reply::from)
    }

    /// Fails only if there is no such tool.
    pub(crate) async fn try_call(&self, name: &str, arguments: Value) -> Result<Reply, Refusal> {
        self.settings().policy.refresh();
        let reply = match self.tools.layout() {
            Layout::Compact => compact::call(self, name, arguments).await,
            Layout::PerScript => per_script::call(self, name, arguments).await,
            Layout::PerSkill => per_skill::call(self, name, arguments).await,
        };
        match reply.transpose() {
            Some(reply) => Ok(reply.unwrap_or_else(Reply::from)),
            None => Err(self.unknown_tool(name).await),
        }
    }

    /// Lets the model use a skill that sets `disable-model-invocation`, once the user has chosen it.
    pub fn reveal(&self, skill: &str) {
        self.state().revealed.insert(skill.to_owned());
    }

    /// A session for a single request, whose workspace later requests may name.
    #[cfg(feature = "mcp")]
    pub(crate) fn for_one_request(&self) -> Self {
        Self { is_lasting: false, ..Self::new(self.tools.clone()) }
    }

    /// Whether a script or the client has written to its workspace.
    #[cfg(feature = "mcp")]
    pub(crate) fn has_files(&self) -> bool {
        self.state()
            .workspaces
            .values()
            .any(|lease| lease.workspace.exists() || lease.workspace.has_private_files())
    }

    /// For a session that its client did not end: the client can still name its workspace.
    #[cfg(feature = "mcp")]
    pub(crate) fn leave_workspaces_behind(&self, address: u64) {
        let state = self.state();
        let written = state
            .workspaces
            .values()
            .filter(|lease| lease.workspace.keep_for_private_files() || lease.workspace.exists());
        written.for_each(|lease| self.tools.0.workspaces.remember_for(address, lease));
    }

    pub(super) fn settings(&self) -> &ToolsBuilder {
        &self.tools.0.settings
    }

    pub(super) fn policy(&self) -> Policy {
        let mut policy =
            Policy::clone(&self.settings().policy.latest()).overridden_by(self.state().granted.clone());
        if self.tools.layout() == Layout::PerSkill {
            policy.settings_mut().timeout.get_or_insert(SKILLZ_TIMEOUT);
        }
        policy
    }

    /// Runs a script that has its policy, and words its report for a model.
    #[cfg_attr(not(feature = "mcp"), expect(unused_variables))]
    pub(super) async fn run(&self, script: Script, skill: Option<&Skill>) -> Result<Report> {
        let script = script.default_max_output(MAX_CAPTURED);
        let mut report = match self {
            #[cfg(feature = "mcp")]
            Self { refused: Some(refused), .. } => {
                let (report, offers) = script.run_and_offer().await?;
                let skill = skill.map(|skill| skill.name().into());
                *refused.lock().unwrap_or_else(PoisonError::into_inner) = super::Refused { skill, offers };
                report
            }
            _ => script.run().await?,
        };
        report.problems.extend(self.settings().policy.fault().map(Into::into));
        Ok(report.worded_for(Audience::Model))
    }

    /// The skill, if the model may use it.
    pub(crate) fn skill(&self, name: &str) -> Result<Skill> {
        let catalog = self.tools.catalog().current();
        let skill =
            catalog.find(name).filter(|skill| !skill.is_hidden() || self.state().revealed.contains(name));
        Ok(skill.ok_or_else(|| catalog.unknown(name))?.clone())
    }

    /// Where work for `skill` is done. A new workspace is not on disk until something is written to it.
    pub(super) fn workspace(&self, skill: Option<&Skill>) -> Result<Arc<Lease>> {
        let (settings, own) = (self.settings(), self.own_workspace());
        let named = if settings.many_clients {
            None
        } else {
            let granted = settings.policy.latest().settings_for(skill.map_or("".as_ref(), Skill::path));
            Workspace::named_by(&self.tools.0.runtime, &granted)?
        };
        let Some(named) = named else { return Ok(own) };
        let mut state = self.state();
        let lease = state.workspaces.entry(Some(named.path().to_owned()));
        Ok(Arc::clone(lease.or_insert_with(|| Lease::new(named.beside(&own.workspace), false))))
    }

    /// One for a single call. It shares the session's `/tmp` and homes.
    pub(super) fn extra_workspace(&self) -> Arc<Lease> {
        Lease::new(self.unused_workspace().beside(&self.own_workspace().workspace), true)
    }

    fn own_workspace(&self) -> Arc<Lease> {
        let mut state = self.state();
        Arc::clone(state.workspaces.entry(None).or_insert_with(|| {
            let (workspace, settings) = (self.unused_workspace(), self.settings());
            let workspace = if settings.many_clients { workspace.with_own_homes() } else { workspace };
            Lease::new(workspace, settings.discard_workspaces)
        }))
    }

    fn unused_workspace(&self) -> Workspace {
        // A server puts its clients' workspaces inside the one that the operator has named.
        let is_inside_a_named_one =
            self.settings().policy.latest().settings_for("".as_ref()).workspace.is_some();
        Workspace::new(&self.tools.0.runtime).in_a_project(is_inside_a_named_one)
    }

    /// The workspace in which an absolute path lies, if this client may use it, and the rest of the path.
    pub(super) fn workspace_holding(&self, path: &str) -> Option<(Arc<Lease>, String)> {
        let path = Some(Path::new(path)).filter(|path| path.is_absolute())?;
        let own = self.state().workspaces.values().find(|lease| path.starts_with(lease.path())).cloned();
        let lease = own.or_else(|| self.tools.0.workspaces.find(path))?;
        let rest = path.strip_prefix(lease.path()).ok()?.to_str()?.to_owned();
        Some((lease, rest))
    }

    /// Finding a script is one look at a folder, unless an archive has to be unpacked first.
    pub(super) async fn script(&self, skill: &Skill, path: &str) -> Result<Script> {
        if skill.is_archived() {
            let (skill, path) = (skill.clone(), path.to_owned());
            blocking(move || skill.script(path)).await
        } else {
            skill.script(path)
        }
    }

    /// The most that a call may write on `skill`'s behalf.
    pub(super) fn disk_limit(&self, skill: &Skill) -> u64 {
        self.settings().policy.latest().settings_for(skill.path()).limits().disk
    }

    async fn unknown_tool(&self, name: &str) -> Refusal {
        let definitions = self.tools.definitions().await.unwrap_or_default();
        let names: Vec<String> = definitions.iter().map(|definition| definition.name.clone()).collect();
        let advice = match self.tools.catalog().current().nearest(name, &names) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => "list the tools again, since the skills may have changed".to_owned(),
        };
        Refusal(format!("no tool is called `{name}`; {advice}"))
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Session").field("tools", &self.tools).finish_non_exhaustive()
    }
}
