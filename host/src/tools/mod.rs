//! The tools that let a model use skills. MCP, the agent and the Python package all present these.
//!
//! ```no_run
//! # async fn demo() -> skillcell::Result<()> {
//! use skillcell::{Runtime, tools::Tools};
//!
//! let catalog = Runtime::new()?.load(["./skills"]).await?;
//! let tools = Tools::builder(catalog).build();
//! for tool in tools.definitions().await?.iter() {
//!     println!("{}", tool.name);
//! }
//! let session = tools.session();
//! let reply = session.call("load_skill", serde_json::json!({"name": "haiku-poet"})).await;
//! println!("{}", reply.text());
//! # Ok(()) }
//! ```

mod arguments;
#[cfg(feature = "mcp")]
mod asking;
mod compact;
mod definition;
mod fit;
mod names;
mod per_script;
mod per_skill;
mod reply;
mod roster;
mod session;
pub(crate) mod uri;
mod workspaces;

use std::collections::HashMap;
use std::sync::Arc;

pub use definition::Definition;
pub use reply::{Content, Reply};
pub use session::Session;

#[cfg(feature = "mcp")]
pub(crate) use asking::Refused;
#[cfg(feature = "mcp")]
pub(crate) use reply::text_or_base64;

use crate::catalog::{Catalog, LiveCatalog, Skill};
use crate::policy::LivePolicy;
use crate::tasks::blocking;
use crate::{Policy, Result, Runtime};
use workspaces::Registry;

/// Which tools are offered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Layout {
    /// `load_skill`, `run_command`, `edit_file`, `run_skill_script` and `search_skills`, however many
    /// skills there are.
    #[default]
    Compact,
    /// `activate_skill` and a tool for each script, as in AIMU.
    PerScript,
    /// A tool for each skill and `fetch_resource`, as in skillz.
    PerSkill,
}

/// The tools for one catalog under one policy. Cloning it is cheap.
#[derive(Clone)]
pub struct Tools(Arc<Shared>);

struct Shared {
    settings: ToolsBuilder,
    runtime: Runtime,
    /// Made when it is first needed after each reload.
    table: tokio::sync::Mutex<Option<Arc<Table>>>,
    workspaces: Registry,
}

/// The definitions for one catalog, and what each generated name stands for.
struct Table {
    catalog: Catalog,
    definitions: Arc<[Definition]>,
    scripts: HashMap<String, (Skill, String)>,
}

/// Configures [`Tools`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ToolsBuilder {
    catalog: LiveCatalog,
    layout: Layout,
    policy: LivePolicy,
    describe_catalog: bool,
    /// Clients must not see each other's files, and one with no session may name a workspace.
    many_clients: bool,
    discard_workspaces: bool,
}

impl ToolsBuilder {
    /// Default: [`Layout::Compact`].
    pub fn layout(mut self, layout: Layout) -> Self {
        self.layout = layout;
        self
    }

    /// What scripts may do: a [`Policy`], or a [`LivePolicy`] whose file the tools then follow. No
    /// argument of a tool can add to it.
    pub fn policy(mut self, policy: impl Into<LivePolicy>) -> Self {
        self.policy = policy.into();
        self
    }

    /// Whether the tool that loads skills lists them in its description. Default: true. Turn it
    /// off if the system prompt has [`Tools::prompt`].
    pub fn describe_catalog(mut self, describe: bool) -> Self {
        self.describe_catalog = describe;
        self
    }

    /// Deletes a new workspace, with what scripts wrote there, once no client can reach it.
    /// Default: false.
    pub fn discard_workspaces(mut self, discard: bool) -> Self {
        self.discard_workspaces = discard;
        self
    }

    /// Reads no file yet.
    pub fn build(self) -> Tools {
        let runtime = self.catalog.current().runtime().clone();
        Tools(Arc::new(Shared {
            settings: self,
            runtime,
            table: tokio::sync::Mutex::new(None),
            workspaces: Registry::default(),
        }))
    }
}

impl Tools {
    /// Starts from a [`Catalog`], or from a [`LiveCatalog`] whose reloads the tools then follow.
    pub fn builder(catalog: impl Into<LiveCatalog>) -> ToolsBuilder {
        ToolsBuilder {
            catalog: catalog.into(),
            layout: Layout::default(),
            policy: Policy::default().into(),
            describe_catalog: true,
            many_clients: false,
            discard_workspaces: false,
        }
    }

    /// The catalog that the tools serve.
    pub fn catalog(&self) -> &LiveCatalog {
        &self.0.settings.catalog
    }

    /// Which tools are offered.
    pub fn layout(&self) -> Layout {
        self.0.settings.layout
    }

    /// The tools for the catalog as it is now.
    ///
    /// # Errors
    ///
    /// If the catalog component fails.
    pub async fn definitions(&self) -> Result<Arc<[Definition]>> {
        Ok(Arc::clone(&self.table().await?.definitions))
    }

    /// The catalog and a sentence on how to use it, for a system prompt. Empty with no skills.
    ///
    /// # Errors
    ///
    /// If the catalog component fails.
    pub async fn prompt(&self) -> Result<String> {
        let table = self.table().await?;
        let catalog = per_script::prompt(&table.catalog, &table.scripts, None)?.text;
        Ok(if catalog.is_empty() { catalog } else { format!("{catalog}\n\n{}", self.guidance()) })
    }

    /// A conversation, with a workspace that lasts from one call to the next.
    pub fn session(&self) -> Session {
        Session::new(self.clone())
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn for_many_clients(&self) -> Self {
        ToolsBuilder { many_clients: true, ..self.0.settings.clone() }.build()
    }

    /// The catalog in at most `budget` bytes, for a layout whose tools are not named after skills.
    #[cfg(feature = "mcp")]
    pub(crate) fn roster(&self, catalog: &Catalog, budget: usize) -> Result<String> {
        let is_wanted = self.layout() == Layout::Compact && self.0.settings.describe_catalog;
        Ok(if is_wanted { roster::roster(catalog, budget)?.text } else { String::new() })
    }

    /// How a model should start on a skill.
    pub(crate) fn guidance(&self) -> &'static str {
        match self.layout() {
            Layout::Compact => {
                "When a task matches a skill, call load_skill with its name before you start, and follow the instructions that it returns. Run the skill's commands with run_command."
            }
            Layout::PerScript => {
                "When a task matches a skill, call activate_skill with its name before you start, and follow the instructions that it returns."
            }
            Layout::PerSkill => {
                "When a task matches a skill, call that skill's tool before you start, and follow the instructions that it returns."
            }
        }
    }

    /// What a model is given when it starts on a skill. Blocks.
    pub(crate) fn instructions(&self, skill: &Skill) -> Result<String> {
        let text = skill.instructions()?.text;
        Ok(match self.layout() {
            Layout::Compact => format!(
                "{text}Run this skill's commands with run_command, with `name` set to {}.\n",
                skill.name()
            ),
            Layout::PerScript | Layout::PerSkill => text,
        })
    }

    async fn table(&self) -> Result<Arc<Table>> {
        let mut slot = self.0.table.lock().await;
        let catalog = self.catalog().current();
        if let Some(table) = slot.as_ref().filter(|table| table.catalog.is_same(&catalog)) {
            return Ok(Arc::clone(table));
        }
        let tools = self.clone();
        let table = blocking(move || {
            let settings = &tools.0.settings;
            let mut scripts = HashMap::new();
            let definitions = match settings.layout {
                Layout::Compact => compact::definitions(&catalog, settings)?,
                Layout::PerScript => per_script::definitions(&catalog, settings, &mut scripts)?,
                Layout::PerSkill => per_skill::definitions(&catalog, settings),
            };
            Ok::<_, crate::Error>(Table { catalog, definitions: definitions.into(), scripts })
        });
        Ok(Arc::clone(slot.insert(Arc::new(table.await?))))
    }
}

impl std::fmt::Debug for Tools {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Tools").field("layout", &self.layout()).finish_non_exhaustive()
    }
}
