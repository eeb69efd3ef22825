//! An agent that gives a language model the skills, and loops until it has an answer.
//!
//! ```no_run
//! # async fn demo() -> skillcell::Result<()> {
//! use skillcell::Runtime;
//! use skillcell::agent::{Model, SkillAgent};
//!
//! let catalog = Runtime::new()?.load(["./skills"]).await?;
//! let agent = SkillAgent::builder(Model::new("ollama/qwen3")?, catalog).build().await?;
//! println!("{}", agent.run("How far is a marathon in kilometres?").await?.answer);
//! # Ok(()) }
//! ```

mod conversation;
mod frames;
mod model;
mod ollama;
mod retry;
mod tool;
mod transcript;

use std::path::PathBuf;
use std::sync::Arc;

use futures::{FutureExt, Stream, StreamExt};

pub use crate::error::AgentError;
pub use model::Model;
pub use tool::Tool;
pub use transcript::{Chunk, Content, Message, Run, ToolCall};

use crate::catalog::LiveCatalog;
use crate::tools::{Layout, Tools};
use crate::{Catalog, Policy, Result, Runtime};
use conversation::Conversation;

/// An agent's settings as plain data, under the keys that AIMU's `from_config` takes.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// A label for your own use. Default: `agent`.
    pub name: String,
    /// What the catalog is appended to.
    pub system_message: String,
    /// How many times the model is called with tools. Default: 10.
    pub max_iterations: usize,
    /// What the model is told after a turn with neither text nor a tool call.
    pub continuation_prompt: String,
    /// Where [`SkillAgent::from_config`] looks for skills. Default: the usual roots.
    pub skill_dirs: Vec<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            name: "agent".into(),
            system_message: String::new(),
            max_iterations: 10,
            continuation_prompt: "Your last turn was empty. Call a tool, or give your answer.".into(),
            skill_dirs: Vec::new(),
        }
    }
}

/// Configures a [`SkillAgent`].
#[derive(Clone, Debug)]
#[must_use]
pub struct AgentBuilder {
    model: Model,
    catalog: LiveCatalog,
    config: Config,
    policy: Policy,
    script_env: Vec<(String, String)>,
    layout: Layout,
    own_tools: Vec<Tool>,
}

impl AgentBuilder {
    /// Replaces every setting that a [`Config`] holds. The catalog stays the one already given.
    pub fn config(mut self, config: Config) -> Self {
        self.config = config;
        self
    }

    /// What the catalog is appended to.
    pub fn system_message(mut self, text: impl Into<String>) -> Self {
        self.config.system_message = text.into();
        self
    }

    /// How many times the model is called with tools. After that it gets one turn without them.
    pub fn max_iterations(mut self, calls: usize) -> Self {
        self.config.max_iterations = calls;
        self
    }

    /// What scripts may do.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.policy = policy;
        self
    }

    /// Gives every script an environment variable. Nothing else of the environment is inherited.
    pub fn script_env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.script_env.push((name.into(), value.into()));
        self
    }

    /// Which skill tools are offered. Default: [`Layout::Compact`].
    pub fn layout(mut self, layout: Layout) -> Self {
        self.layout = layout;
        self
    }

    /// Offers a tool of your own beside the skills' tools.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.own_tools.push(tool);
        self
    }

    /// Makes no request to the model yet.
    ///
    /// # Errors
    ///
    /// If two tools have one name, or `max_iterations` is zero.
    pub async fn build(self) -> Result<SkillAgent> {
        if self.config.max_iterations == 0 {
            return Err(AgentError::Config("max_iterations must be at least 1".into()).into());
        }
        let policy =
            self.script_env.into_iter().fold(self.policy, |policy, (name, value)| policy.env(name, value));
        let skills =
            Tools::builder(self.catalog).layout(self.layout).policy(policy).describe_catalog(false).build();
        let parts = Parts { model: self.model, config: self.config, skills, own_tools: self.own_tools };
        parts.offer().await?;
        Ok(SkillAgent { parts: Arc::new(parts), earlier: None })
    }
}

#[derive(Debug)]
struct Parts {
    model: Model,
    config: Config,
    skills: Tools,
    own_tools: Vec<Tool>,
}

/// A model with skills and tools. Cloning it is cheap, and runs may overlap.
#[derive(Clone, Debug)]
pub struct SkillAgent {
    parts: Arc<Parts>,
    earlier: Option<Conversation>,
}

impl SkillAgent {
    /// Starts from a [`Catalog`], or from a [`LiveCatalog`] whose reloads the agent then follows.
    pub fn builder(model: Model, catalog: impl Into<LiveCatalog>) -> AgentBuilder {
        AgentBuilder {
            model,
            catalog: catalog.into(),
            config: Config::default(),
            policy: Policy::default(),
            script_env: Vec::new(),
            layout: Layout::default(),
            own_tools: Vec::new(),
        }
    }

    /// An agent with the skills in `config.skill_dirs`, under the default policy.
    ///
    /// # Errors
    ///
    /// If a folder is missing, or as [`AgentBuilder::build`].
    pub async fn from_config(runtime: &Runtime, model: Model, config: Config) -> Result<Self> {
        Self::builder(model, runtime.load(&config.skill_dirs).await?).config(config).build().await
    }

    /// The name from its [`Config`].
    pub fn name(&self) -> &str {
        &self.parts.config.name
    }

    /// Scans the roots again. A run that is under way sees the result from its next model call.
    ///
    /// # Errors
    ///
    /// If a root has gone.
    pub async fn reload_skills(&self) -> Result<Catalog> {
        self.parts.skills.catalog().reload().await
    }

    /// This agent, going on from where `run` ended: with its messages and its workspace.
    #[must_use]
    pub fn after(&self, run: &Run) -> Self {
        Self { parts: Arc::clone(&self.parts), earlier: Some(run.conversation.clone()) }
    }

    /// Works on a task until the model answers. Dropping the future ends any running script.
    ///
    /// # Errors
    ///
    /// With an [`AgentError`] if the provider fails or the model never answers. A tool's failure
    /// is not one: it goes back to the model.
    pub async fn run(&self, task: impl Into<String>) -> Result<Run> {
        self.conversation().work(&self.parts, task.into(), None).await
    }

    /// As [`run`](Self::run), giving each step as it happens. The last item is the
    /// [`Content::Done`] or the error. Dropping the stream ends any running script.
    pub fn stream(
        &self,
        task: impl Into<String>,
    ) -> impl Stream<Item = Result<Chunk>> + Send + Unpin + 'static {
        let (sender, chunks) = futures::channel::mpsc::unbounded();
        let (conversation, parts, task) = (self.conversation(), Arc::clone(&self.parts), task.into());
        let work = async move {
            let send = |chunk| drop(sender.unbounded_send(Ok(chunk)));
            match conversation.work(&parts, task, Some(&send)).await {
                Ok(run) => {
                    send(Chunk { iteration: run.iterations - 1, content: Content::Done(Box::new(run)) })
                }
                Err(error) => drop(sender.unbounded_send(Err(error))),
            }
        };
        // Polling the stream is what drives the work, so nothing outlives it.
        futures::stream::select(chunks, work.into_stream().filter_map(async |()| None)).boxed()
    }

    fn conversation(&self) -> Conversation {
        self.earlier.clone().unwrap_or_else(|| Conversation::new(self.parts.skills.session()))
    }
}
