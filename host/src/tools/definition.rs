//! A tool as it is described to a model.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::ToolsBuilder;
use crate::Result;
use crate::catalog::{Prompt, Skill};

/// What the catalog may take of a tool list, as JSON. With the rest, that stays under 32 KB.
const CATALOG_JSON_BYTES: usize = 26_000;

/// One tool.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Definition {
    /// At most 48 ASCII letters, digits, hyphens and underscores.
    pub name: String,
    /// What it does and when to call it.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: Arc<Map<String, Value>>,
    /// It changes nothing.
    pub read_only: bool,
    /// It may overwrite or delete files that outlast the call.
    pub destructive: bool,
    /// It may reach the network or start host programs.
    pub open_world: bool,
}

impl Definition {
    pub(super) fn reading(
        name: impl Into<String>,
        description: impl Into<String>,
        input_schema: Arc<Map<String, Value>>,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            input_schema,
            read_only: true,
            destructive: false,
            open_world: false,
        }
    }

    /// Marks a tool that runs the scripts of `skills`.
    pub(super) fn running<'a>(
        self,
        skills: impl IntoIterator<Item = &'a Skill>,
        settings: &ToolsBuilder,
    ) -> Self {
        let policy = settings.policy.latest();
        let open_world = skills.into_iter().any(|skill| {
            let granted = policy.settings_for(skill.path());
            !granted.allow_net.is_empty() || !granted.allow_run.is_empty() || granted.native == Some(true)
        });
        Self { read_only: false, destructive: true, open_world, ..self }
    }
}

/// The schema of an object that has only these properties.
pub(super) fn schema(properties: Value, required: &[&str]) -> Arc<Map<String, Value>> {
    let mut schema = Map::from_iter([("type".into(), json!("object")), ("properties".into(), properties)]);
    if !required.is_empty() {
        schema.insert("required".into(), json!(required));
    }
    schema.insert("additionalProperties".into(), json!(false));
    Arc::new(schema)
}

/// The largest catalog that `render` can make for a tool's description, given a budget in bytes.
pub(super) fn fitted_catalog(render: impl Fn(usize) -> Result<Prompt>) -> Result<Prompt> {
    let mut budget = CATALOG_JSON_BYTES - 1000;
    loop {
        let prompt = render(budget)?;
        let escaped = Value::from(prompt.text.as_str()).to_string().len();
        if escaped <= CATALOG_JSON_BYTES {
            if !prompt.omitted.is_empty() {
                tracing::warn!(
                    "the tool list has no room for {} of the skills; models reach those through search_skills",
                    prompt.omitted.len()
                );
            }
            return Ok(prompt);
        }
        budget = budget * (CATALOG_JSON_BYTES - 1000) / escaped;
    }
}
