//! Long lists, in pages. A cursor names a skill, so it holds across reloads and replicas.

use rmcp::ErrorData;
use rmcp::model::PaginatedRequestParams;

use crate::catalog::{Catalog, Skill};

const CURSOR_PREFIX: &str = "from:";

/// The items of whole skills from the cursor on, until there are `size`, and the next cursor.
pub(super) fn page<T, I: IntoIterator<Item = T>>(
    catalog: &Catalog,
    request: Option<PaginatedRequestParams>,
    size: usize,
    items_of: impl Fn(&Skill) -> I,
) -> Result<(Vec<T>, Option<String>), ErrorData> {
    let cursor = request.and_then(|request| request.cursor);
    let first = cursor
        .as_ref()
        .map_or(Some(""), |cursor| cursor.strip_prefix(CURSOR_PREFIX))
        .ok_or_else(foreign_cursor)?;
    let skills = catalog.skills();
    let mut items = Vec::new();
    for skill in &skills[skills.partition_point(|skill| skill.name() < first)..] {
        if items.len() >= size {
            return Ok((items, Some(format!("{CURSOR_PREFIX}{}", skill.name()))));
        }
        items.extend(items_of(skill));
    }
    Ok((items, None))
}

/// For a list that is always one page.
pub(super) fn refuse_cursor(cursor: Option<String>) -> Result<(), ErrorData> {
    cursor.map_or(Ok(()), |_| Err(foreign_cursor()))
}

fn foreign_cursor() -> ErrorData {
    ErrorData::invalid_params("the cursor did not come from this list", None)
}
