//! The agent, with Python functions as its own tools.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError};

use futures::StreamExt;
use futures::stream::BoxStream;
use pyo3::prelude::*;
use serde_json::Value;
use skillcell::agent::{Chunk, Config, Content, Model, Run, SkillAgent, Tool};
use tokio::sync::Mutex;

use crate::errors::{Failure, json, settings};
use crate::skills::{self, Skills};
use crate::task::Task;

tokio::task_local! {
    /// Takes a tool's name and its arguments as JSON. It is per run, since it knows the run's event loop.
    static CALL_TOOL: Arc<Py<PyAny>>;
}

#[derive(serde::Deserialize)]
struct Settings {
    model: String,
    base_url: Option<String>,
    api_key: Option<String>,
    max_retries: u32,
    layout: String,
    script_env: BTreeMap<String, String>,
    /// Name, description and schema.
    tools: Vec<(String, String, Value)>,
    config: Config,
}

async fn call_tool(name: String, arguments: Value) -> Result<String, String> {
    let callable = CALL_TOOL.get();
    let call = move |py: Python| {
        callable
            .call1(py, (name, arguments.to_string()))
            .and_then(|text| text.extract(py))
            .map_err(|error| error.to_string())
    };
    tokio::task::spawn_blocking(|| Python::try_attach(call))
        .await
        .ok()
        .flatten()
        .unwrap_or_else(|| Err("Python is shutting down".into()))
}

#[pyclass(frozen)]
pub(crate) struct Agent(SkillAgent);

impl Agent {
    /// The run as JSON, and the agent that goes on from it.
    fn finished(agent: &SkillAgent, run: &Run) -> Result<(String, Self), Failure> {
        Ok((json(run)?, Self(agent.after(run))))
    }
}

#[pymethods]
impl Agent {
    #[staticmethod]
    fn build(skills: &Skills, json: &str) -> Result<Task, Failure> {
        let given: Settings = settings("AgentError", json)?;
        let (catalog, policy) = (skills.tools.catalog().clone(), skills.policy.current());
        Ok(Task::new(async move {
            let model = given
                .api_key
                .into_iter()
                .fold(Model::new(&given.model)?.max_retries(given.max_retries), Model::api_key);
            let model = given.base_url.iter().try_fold(model, |model, url| model.base_url(url))?;
            let mut builder = SkillAgent::builder(model, catalog)
                .config(given.config)
                .policy(policy)
                .layout(skills::layout(&given.layout)?);
            for (name, value) in given.script_env {
                builder = builder.script_env(name, value);
            }
            for (name, description, schema) in given.tools {
                builder = builder.tool(Tool::new(name.clone(), description, schema, move |arguments| {
                    call_tool(name.clone(), arguments)
                }));
            }
            Ok(Self(builder.build().await?))
        }))
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    fn run(&self, task: String, call_tool: Py<PyAny>) -> Task {
        let agent = self.0.clone();
        Task::new(
            CALL_TOOL.scope(call_tool.into(), async move { Self::finished(&agent, &agent.run(task).await?) }),
        )
    }

    fn stream(&self, task: String, call_tool: Py<PyAny>) -> Chunks {
        Chunks {
            agent: self.0.clone(),
            stream: Some(Arc::new(Mutex::new(self.0.stream(task).boxed()))).into(),
            call_tool: call_tool.into(),
        }
    }
}

type SharedStream = Arc<Mutex<BoxStream<'static, skillcell::Result<Chunk>>>>;

/// A run under way. It ends on `close`, or when Python lets go of this.
#[pyclass(frozen)]
pub(crate) struct Chunks {
    agent: SkillAgent,
    stream: std::sync::Mutex<Option<SharedStream>>,
    call_tool: Arc<Py<PyAny>>,
}

#[pymethods]
impl Chunks {
    /// Gives a chunk as JSON, with the run if it is the last; `None` after that.
    fn next(&self) -> Task {
        let (agent, stream) =
            (self.agent.clone(), self.stream.lock().unwrap_or_else(PoisonError::into_inner).clone());
        Task::new(CALL_TOOL.scope(Arc::clone(&self.call_tool), async move {
            let Some(stream) = stream else { return Ok(None) };
            let Some(chunk) = stream.lock().await.next().await.transpose()? else { return Ok(None) };
            let run = if let Content::Done(run) = &chunk.content {
                Some(Agent::finished(&agent, run)?)
            } else {
                None
            };
            Ok(Some((json(&chunk)?, run)))
        }))
    }

    fn close(&self) {
        // A cancelled `next` may still hold the stream for a moment, and then drops it last.
        self.stream.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}
