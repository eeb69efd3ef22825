//! Each skill as a prompt, which is how a user starts one. Hidden skills are here too.

use rmcp::ErrorData;
use rmcp::model::{
    GetPromptRequestParams, GetPromptResult, ListPromptsResult, PaginatedRequestParams, Prompt,
    PromptArgument, PromptMessage, Role,
};

use super::pages::page;
use super::resources::protocol_error;
use crate::catalog::Catalog;
use crate::text::printable;
use crate::tools::Tools;

const PAGE_SIZE: usize = 500;
const TASK: &str = "task";

pub(super) fn list(
    catalog: &Catalog,
    request: Option<PaginatedRequestParams>,
) -> Result<ListPromptsResult, ErrorData> {
    let task = PromptArgument::new(TASK).with_description("What to do with the skill.").with_required(false);
    let (prompts, next_cursor) = page(catalog, request, PAGE_SIZE, |skill| {
        let is_offered =
            skill.frontmatter().get("user-invocable").is_none_or(|value| value != false && value != "false");
        is_offered.then(|| {
            Prompt::new(skill.name(), Some(printable(skill.description())), Some(vec![task.clone()]))
        })
    })?;
    let mut result = ListPromptsResult::with_all_items(prompts);
    result.next_cursor = next_cursor;
    Ok(result)
}

pub(super) fn get(
    tools: &Tools,
    catalog: &Catalog,
    request: &GetPromptRequestParams,
) -> Result<GetPromptResult, ErrorData> {
    let skill = catalog.get(&request.name).map_err(protocol_error)?;
    let mut text = format!(
        "Follow the skill `{}`.\n\n{}",
        skill.name(),
        tools.instructions(skill).map_err(protocol_error)?
    );
    if let Some(task) = request
        .arguments
        .as_ref()
        .and_then(|arguments| arguments.get(TASK)?.as_str())
        .filter(|task| !task.trim().is_empty())
    {
        text = text.replace("$ARGUMENTS", task) + "\nThe task: " + task;
    }
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)])
        .with_description(printable(skill.description())))
}
