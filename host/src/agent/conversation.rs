//! The loop between the model and its tools.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use genai::chat::{self, ChatMessage, ChatRequest, ContentPart, MessageContent, ToolResponse};
use serde_json::{Value, json};

use super::model::Turn;
use super::{AgentError, Chunk, Content, Message, Parts, Run, ToolCall};
use crate::Result;
use crate::text::summary;
use crate::tools::{self, Session};

const NOT_RUN: &str = "Not run: the limit on iterations has been reached.";
const LAST_TURN: &str = "No more tools can be called. Give your best answer now, from what you have.";
const PICTURES: &str = "The pictures that those tools returned, in order:";
/// Anthropic takes 5 MB, as base64.
const MAX_PICTURE: usize = 3_750_000;

#[derive(Clone, Debug)]
pub(super) struct Conversation {
    session: Session,
    /// As the provider needs it back, with the signatures of its reasoning.
    history: Vec<ChatMessage>,
    /// The same, as it is reported.
    messages: Vec<Message>,
}

impl Parts {
    /// The system message and the tools, for the catalog as it is now.
    pub(super) async fn offer(&self) -> Result<(String, Vec<chat::Tool>)> {
        let catalog = self.skills.prompt().await?;
        let definitions = if catalog.is_empty() { [].into() } else { self.skills.definitions().await? };
        let skills = definitions
            .iter()
            .map(|tool| (&tool.name, &tool.description, Value::Object((*tool.input_schema).clone())));
        let own =
            self.own_tools.iter().map(|tool| (&tool.name, &tool.description, tool.input_schema.clone()));
        let (mut names, mut tools) = (HashSet::new(), Vec::new());
        for (name, description, schema) in skills.chain(own) {
            if !names.insert(name) {
                return Err(AgentError::ToolClash(name.clone()).into());
            }
            tools.push(chat::Tool::new(name.as_str()).with_description(description).with_schema(schema));
        }
        let given = &self.config.system_message;
        let system = if given.contains(&catalog) {
            given.clone()
        } else {
            format!("{given}\n\n{catalog}").trim_start().into()
        };
        Ok((system, tools))
    }
}

impl Conversation {
    pub(super) fn new(session: Session) -> Self {
        Self { session, history: Vec::new(), messages: Vec::new() }
    }

    fn tell(&mut self, text: &str) {
        self.history.push(ChatMessage::user(text));
        self.messages.push(Message::new("user", text));
    }

    pub(super) async fn work(
        mut self,
        parts: &Parts,
        task: String,
        listener: Option<&(dyn Fn(Chunk) + Sync)>,
    ) -> Result<Run> {
        let limit = parts.config.max_iterations;
        let mut tool_calls = Vec::new();
        self.tell(&task);
        for iteration in 0..=limit {
            let report = |content| {
                if let Some(listen) = listener {
                    listen(Chunk { iteration, content });
                }
            };
            let (system, tools) = parts.offer().await?;
            let mut request = ChatRequest::new(self.history.clone());
            request.system = Some(system.clone()).filter(|system| !system.is_empty());
            request.tools = Some(tools).filter(|tools| !tools.is_empty());
            if iteration == limit {
                self.tell(LAST_TURN);
                request.messages.clone_from(&self.history);
            }
            let turn =
                parts.model.turn(request, iteration < limit, listener.is_some().then_some(&report)).await?;
            if !turn.calls.is_empty() && iteration < limit {
                let (mut calls, mut pictures) = (Vec::new(), Vec::new());
                for call in &turn.calls {
                    let reply = if iteration + 1 < limit {
                        self.call(parts, call, &mut pictures).await
                    } else {
                        Err(NOT_RUN.into())
                    };
                    let (is_error, response) = (reply.is_err(), reply.unwrap_or_else(|error| error));
                    calls.push(ToolCall {
                        name: call.fn_name.clone(),
                        arguments: call.fn_arguments.clone(),
                        response,
                        is_error,
                    });
                    report(Content::ToolCalling(calls[calls.len() - 1].clone()));
                }
                self.record(turn, &calls);
                // A tool's result can hold only text.
                if !pictures.is_empty() && parts.model.takes_pictures() {
                    pictures.insert(0, ContentPart::from_text(PICTURES));
                    self.history.push(ChatMessage::user(pictures));
                }
                tool_calls.extend(calls);
            } else if !turn.text.trim().is_empty() {
                self.history.push(ChatMessage::assistant(&*turn.text));
                self.messages.push(Message::new("assistant", &*turn.text));
                let system = (!system.is_empty()).then(|| Message::new("system", system));
                let messages = system.into_iter().chain(self.messages.iter().cloned()).collect();
                let Turn { text: answer, truncated, .. } = turn;
                return Ok(Run {
                    answer,
                    truncated,
                    tool_calls,
                    messages,
                    iterations: iteration + 1,
                    conversation: self,
                });
            } else if iteration + 1 < limit {
                self.tell(&parts.config.continuation_prompt);
            }
        }
        Err(AgentError::NoAnswer(limit).into())
    }

    async fn call(
        &self,
        parts: &Parts,
        call: &chat::ToolCall,
        pictures: &mut Vec<ContentPart>,
    ) -> Result<String, String> {
        let arguments = match &call.fn_arguments {
            Value::Object(_) => call.fn_arguments.clone(),
            Value::Null => json!({}),
            Value::String(text) if text.trim().is_empty() => json!({}),
            other => {
                let start = summary(&other.to_string(), 200);
                return Err(format!(
                    "The arguments must be one valid JSON object. If they were cut short, send less at a time. They began: {start}"
                ));
            }
        };
        if let Some(tool) = parts.own_tools.iter().find(|tool| tool.name == call.fn_name) {
            return (tool.handler)(arguments).await.map_err(|error| format!("The tool failed: {error}"));
        }
        let reply = self.session.call(&call.fn_name, arguments).await;
        pictures.extend(reply.content.iter().filter_map(picture));
        if reply.is_error { Err(reply.text()) } else { Ok(reply.text()) }
    }

    fn record(&mut self, turn: Turn, calls: &[ToolCall]) {
        let Turn { text, calls: requests, mut message, .. } = turn;
        // Providers refuse a history in which arguments are not an object.
        for part in message.content.iter_mut() {
            if let ContentPart::ToolCall(call) = part
                && !call.fn_arguments.is_object()
            {
                call.fn_arguments = json!({});
            }
        }
        let responses = requests
            .iter()
            .zip(calls)
            .map(|(request, call)| ToolResponse::from_tool_call(request, &*call.response));
        self.history
            .extend([message, ChatMessage::tool(MessageContent::from_tool_responses(responses.collect()))]);
        self.messages.push(Message { tool_calls: calls.to_vec(), ..Message::new("assistant", text) });
        self.messages.extend(calls.iter().map(|call| Message::new("tool", &*call.response)));
    }
}

fn picture(content: &tools::Content) -> Option<ContentPart> {
    let tools::Content::Image { mime_type, bytes } = content else { return None };
    (bytes.len() <= MAX_PICTURE)
        .then(|| ContentPart::from_binary_base64(*mime_type, BASE64_STANDARD.encode(bytes), None))
}
