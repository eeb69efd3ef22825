//! What an agent reports: the steps of a stream, and a finished run.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::conversation::Conversation;

/// A finished run.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    /// The text of the model's last turn.
    pub answer: String,
    /// The provider cut the answer short, at its limit on tokens or with its content filter.
    pub truncated: bool,
    /// This run's tool calls, in order.
    pub tool_calls: Vec<ToolCall>,
    /// The whole conversation, starting with the system message if there is one.
    pub messages: Vec<Message>,
    /// How many turns the model took.
    pub iterations: usize,
    #[serde(skip)]
    pub(super) conversation: Conversation,
}

/// A call that the model made, and what it was told in return.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// The tool.
    pub name: String,
    /// A JSON object, unless the model sent something else.
    pub arguments: Value,
    /// The tool's text, or why the call failed.
    pub response: String,
    /// The call was refused, or failed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

/// One message of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Message {
    /// `system`, `user`, `assistant` or `tool`.
    pub role: &'static str,
    /// Its text.
    pub content: String,
    /// The assistant's calls. A `tool` message follows for each, in the same order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
}

impl Message {
    pub(super) fn new(role: &'static str, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), tool_calls: Vec::new() }
    }
}

/// One step of a streamed run. Serialised, it is a line of `skillcell agent --json`.
#[derive(Clone, Debug)]
pub struct Chunk {
    /// Which turn of the model it belongs to, from zero.
    pub iteration: usize,
    /// What happened.
    pub content: Content,
}

/// What a [`Chunk`] holds.
#[derive(Clone, Debug)]
pub enum Content {
    /// A piece of the model's reasoning.
    Thinking(String),
    /// A piece of its text, which may turn out to precede tool calls.
    Generating(String),
    /// A tool call that has finished.
    ToolCalling(ToolCall),
    /// The end. It is serialised as the answer alone.
    Done(Box<Run>),
}

impl Serialize for Chunk {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let phase = match self.content {
            Content::Thinking(_) => "thinking",
            Content::Generating(_) => "generating",
            Content::ToolCalling(_) => "tool_calling",
            Content::Done(_) => "done",
        };
        let mut map = serializer.serialize_map(Some(3))?;
        map.serialize_entry("phase", phase)?;
        map.serialize_entry("iteration", &self.iteration)?;
        match &self.content {
            Content::Thinking(text) | Content::Generating(text) => map.serialize_entry("content", text)?,
            Content::ToolCalling(call) => map.serialize_entry("content", call)?,
            Content::Done(run) => map.serialize_entry("content", &run.answer)?,
        }
        map.end()
    }
}
