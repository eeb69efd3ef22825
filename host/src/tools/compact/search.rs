//! `search_skills`.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::tasks::blocking;
use crate::text::printable;
use crate::tools::definition::schema;
use crate::tools::reply::Refusal;
use crate::tools::{Definition, Reply, Session};

pub(crate) const NAME: &str = "search_skills";
const RESULTS: usize = 10;
const DESCRIPTION_BYTES: usize = 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Arguments {
    query: String,
}

pub(crate) fn definition() -> Definition {
    let description = "Finds the skills that best fit a task, best first, including those that were not listed. \
        It matches words, so if nothing fits, try other words for the task, the file format or the product.";
    let properties = json!({"query": {"type": "string", "description": "The task, or a few keywords."}});
    Definition::reading(NAME, description, schema(properties, &["query"]))
}

pub(crate) async fn call(session: &Session, arguments: Arguments) -> Result<Reply, Refusal> {
    let catalog = session.tools.catalog().current();
    let matches = blocking(move || catalog.search(&arguments.query, RESULTS)).await?;
    let skills = matches.iter().map(|found| {
        let description = found.skill.listing();
        json!({"name": found.skill.name(), "description": printable(&description[..description.floor_char_boundary(DESCRIPTION_BYTES)])})
    });
    Ok(Reply::object(json!({"skills": Value::from_iter(skills)})))
}
