//! A catalog, and the calls on it.

use std::collections::HashMap;
use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::{Value, json};
use skillcell::catalog::LoadOptions;
use skillcell::policy::LivePolicy;
use skillcell::review::{Review, draft_policy};
use skillcell::tools::{Layout, Session, Tools};
use skillcell::{Audience, Catalog, Script, Skill};

use crate::errors::{Failure, json, settings};
use crate::policy::Policy;
use crate::task::{Task, host};

#[pyclass(frozen)]
pub(crate) struct Skills {
    pub(crate) tools: Tools,
    pub(crate) policy: LivePolicy,
    session: Session,
}

pub(crate) fn layout(name: &str) -> Result<Layout, Failure> {
    match name {
        "compact" => Ok(Layout::Compact),
        "per-script" => Ok(Layout::PerScript),
        "per-skill" => Ok(Layout::PerSkill),
        _ => Err(Failure::new("PolicyError", "config", "layout must be compact, per-script or per-skill")),
    }
}

fn describe<'a>(skills: impl IntoIterator<Item = &'a Skill>) -> Result<String, Failure> {
    let describe = |skill: &Skill| json!({"name": skill.name(), "description": skill.description(), "path": skill.path().to_string_lossy(), "frontmatter": skill.frontmatter()});
    json(&Value::from_iter(skills.into_iter().map(describe)))
}

impl Skills {
    fn catalog(&self) -> Catalog {
        self.tools.catalog().current()
    }

    fn start(
        &self,
        prepare: impl FnOnce(Catalog) -> skillcell::Result<Script> + Send + 'static,
        stdin: &[u8],
        env: HashMap<String, String>,
        extra: Option<&Policy>,
    ) -> Task {
        let (catalog, stdin) = (self.catalog(), stdin.to_vec());
        let policy = extra
            .into_iter()
            .fold(self.policy.current(), |policy, extra| policy.overridden_by(extra.0.current()));
        Task::new(async move {
            let script = prepare(catalog)?.stdin(stdin).policy(policy);
            let script = env.into_iter().fold(script, |script, (name, value)| script.env(name, value));
            let mut report = script.run().await?.worded_for(Audience::Python);
            let (stdout, stderr) =
                (std::mem::take(&mut report.stdout.bytes), std::mem::take(&mut report.stderr.bytes));
            Ok((json(&report)?, stdout, stderr))
        })
    }

    /// Of the named skills, or with no name of all.
    fn reviews(&self, names: Vec<String>) -> impl Future<Output = Result<Vec<Review>, Failure>> + use<> {
        let (catalog, policy) = (self.catalog(), self.policy.current());
        async move {
            let named =
                names.iter().map(|name| catalog.get(name).cloned()).collect::<skillcell::Result<Vec<_>>>()?;
            let mut reviews = Vec::new();
            for skill in if named.is_empty() { catalog.skills() } else { &named } {
                reviews.push(skill.review(&policy).await?);
            }
            Ok(reviews)
        }
    }

    /// A task for work that reads files or calls the catalog component.
    fn blocking(&self, work: impl FnOnce(Catalog) -> Result<String, Failure> + Send + 'static) -> Task {
        let catalog = self.catalog();
        Task::new(async move {
            tokio::task::spawn_blocking(|| work(catalog))
                .await
                .map_err(|error| Failure::new("SkillcellError", "engine", error))?
        })
    }
}

#[pymethods]
impl Skills {
    #[staticmethod]
    fn open(
        roots: Vec<PathBuf>,
        policy: &Policy,
        include: Vec<String>,
        exclude: Vec<String>,
        strict: bool,
        watch: bool,
    ) -> Task {
        let (options, policy) =
            (LoadOptions::new(roots).include(include).exclude(exclude).strict(strict), policy.0.clone());
        Task::new(async move {
            let catalog = host()?.load_with(options).await?;
            let catalog = if watch { catalog.watch() } else { catalog.into() };
            let tools = Tools::builder(catalog).policy(policy.clone()).describe_catalog(false).build();
            Ok(Self { session: tools.session(), tools, policy })
        })
    }

    fn list(&self) -> Result<String, Failure> {
        describe(self.catalog().skills())
    }

    fn diagnostics(&self) -> Result<String, Failure> {
        json(&self.catalog().diagnostics())
    }

    fn prompt(&self) -> Task {
        let tools = self.tools.clone();
        Task::new(async move { Ok(tools.prompt().await?) })
    }

    fn load(&self, name: String, file: Option<String>) -> Task {
        self.blocking(move |catalog| {
            let skill = catalog.get(&name)?;
            let Some(file) = file else { return Ok(skill.instructions()?.text) };
            String::from_utf8(skill.read(&file)?).map_err(|_| {
                Failure::new("SkillLoadError", "not-text", format!("`{file}` is not UTF-8 text"))
            })
        })
    }

    fn search(&self, query: String, limit: usize) -> Task {
        self.blocking(move |catalog| {
            describe(catalog.search(&query, limit)?.iter().map(|found| &found.skill))
        })
    }

    fn check(&self, names: Vec<String>) -> Task {
        let reviews = self.reviews(names);
        Task::new(async move { json(&reviews.await?) })
    }

    fn draft_policy(&self, project: PathBuf) -> Task {
        let reviews = self.reviews(Vec::new());
        Task::new(async move { Ok(draft_policy(&reviews.await?, &project)) })
    }

    fn reload(&self) -> Task {
        let catalog = self.tools.catalog().clone();
        Task::new(async move { Ok(catalog.reload().await.map(drop)?) })
    }

    /// Gives the report without its output, and then both outputs as bytes.
    fn run(
        &self,
        skill: String,
        script: PathBuf,
        args: Vec<String>,
        stdin: &[u8],
        env: HashMap<String, String>,
        extra: Option<&Policy>,
    ) -> Task {
        self.start(move |catalog| Ok(catalog.get(&skill)?.script(script)?.args(args)), stdin, env, extra)
    }

    /// As `run`, for a command line.
    fn command(
        &self,
        line: String,
        skill: Option<String>,
        stdin: &[u8],
        env: HashMap<String, String>,
        extra: Option<&Policy>,
    ) -> Result<Task, Failure> {
        let runtime = host()?;
        let prepare = move |catalog: Catalog| match skill {
            Some(skill) => catalog.get(&skill)?.command(line),
            None => Ok(runtime.command(line)),
        };
        Ok(self.start(prepare, stdin, env, extra))
    }

    fn definitions(&self) -> Task {
        let tools = self.tools.clone();
        Task::new(async move {
            let definitions = tools.definitions().await?;
            json(&Value::from_iter(
                definitions.iter().map(|tool| {
                    (tool.name.clone(), json!([tool.description, tool.input_schema["properties"]]))
                }),
            ))
        })
    }

    fn call(&self, name: String, arguments: &str) -> Result<Task, Failure> {
        let (session, arguments) = (self.session.clone(), settings("SkillcellError", arguments)?);
        Ok(Task::new(async move { Ok(session.call(&name, arguments).await.text()) }))
    }
}
