//! Instructions, tools and results, in the shapes that real clients pass on to a model.

use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use rmcp::model::{CallToolResult, ContentBlock, MetaObject, ResourceContents, Tool, ToolAnnotations};

use crate::catalog::Catalog;
use crate::tools::{Content, Definition, Reply, Tools};

/// What Claude Code shows of a server's instructions, and of a tool that is always loaded.
const MAX_AT_ONCE: usize = 4096;
/// The most that Claude Code lets a server ask for. Past its default, a model gets only a preview.
const MAX_RESULT: usize = 500_000;

/// The server's instructions, which are all that some clients show a model at first.
#[derive(Debug, Default)]
pub(super) struct Introduction(Mutex<Option<(Catalog, String)>>);

impl Introduction {
    /// Made once for each catalog. Codex shows only the first 250 characters, so those stand alone.
    pub(super) fn of(&self, tools: &Tools) -> String {
        let (catalog, mut kept) = (tools.catalog().current(), self.0.lock().unwrap());
        if let Some((_, text)) = kept.as_ref().filter(|(old, _)| old.is_same(&catalog)) {
            return text.clone();
        }
        let mut text = format!(
            "This server offers skills: instructions, files and scripts for particular tasks. {}",
            tools.guidance()
        );
        let roster = tools.roster(&catalog, MAX_AT_ONCE - text.len());
        text += &roster
            .inspect_err(|error| tracing::error!(%error, "the skills were not listed"))
            .unwrap_or_default();
        kept.insert((catalog, text)).1.clone()
    }
}

pub(super) fn tool(definition: &Definition, is_one_of_few: bool) -> Tool {
    let annotations = ToolAnnotations::new()
        .read_only(definition.read_only)
        .destructive(definition.destructive)
        .idempotent(definition.read_only)
        .open_world(definition.open_world);
    let mut meta = MetaObject::new();
    meta.0.insert("anthropic/maxResultSizeChars".into(), MAX_RESULT.into());
    // Claude Code otherwise hides a tool until the model searches for it, but then shows more of it.
    if is_one_of_few && definition.description.len() <= MAX_AT_ONCE {
        meta.0.insert("anthropic/alwaysLoad".into(), true.into());
    }
    Tool::new(definition.name.clone(), definition.description.clone(), definition.input_schema.clone())
        .with_annotations(annotations)
        .with_meta(meta)
}

pub(super) fn result(reply: Reply) -> CallToolResult {
    let block = |content| match content {
        Content::Text(text) => ContentBlock::text(text),
        Content::Image { mime_type, bytes } => ContentBlock::image(BASE64_STANDARD.encode(bytes), mime_type),
        Content::Binary { uri, mime_type, bytes } => ContentBlock::resource(
            ResourceContents::blob(BASE64_STANDARD.encode(bytes), uri).with_mime_type(mime_type),
        ),
    };
    let mut result = CallToolResult::success(reply.content.into_iter().map(block).collect());
    // Given the data, clients drop every other block.
    result.structured_content = reply.structured.filter(|_| reply.is_all_data || result.content.len() == 1);
    result.is_error = Some(reply.is_error);
    result
}
