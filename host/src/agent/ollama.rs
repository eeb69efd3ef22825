//! One turn with Ollama. genai cannot set its context size, and past that Ollama silently drops the
//! start of a conversation.

use genai::chat::{ChatMessage, ChatRequest, MessageContent, ToolCall};
use serde_json::{Value, json};

use super::Content;
use super::model::Turn;
use super::retry::Failure;

const MIN_CONTEXT: usize = 32_768;
const ROOM_FOR_A_REPLY: usize = 4096;
/// Low for English, so that code and other languages fit too.
const BYTES_PER_TOKEN: usize = 3;
const MAX_LINE: usize = 16 << 20;

/// `post` has the address and the key.
pub(super) async fn turn(
    post: reqwest::RequestBuilder,
    model: &str,
    request: &ChatRequest,
    show: &mut (dyn FnMut(Content) + Send),
) -> Result<Turn, Failure> {
    let post = post.header("content-type", "application/json").body(body(model, request).to_string());
    let mut response = post.send().await?;
    if !response.status().is_success() {
        let (status, headers) = (response.status(), response.headers().clone());
        return Err(Failure::refused(status, &headers, &response.text().await?));
    }
    let (mut text, mut calls, mut unread) = (String::new(), Vec::new(), Vec::new());
    while let Some(bytes) = response.chunk().await? {
        unread.extend(bytes);
        while let Some(end) = unread.iter().position(|&byte| byte == b'\n') {
            let line = parse(&Vec::from_iter(unread.drain(..=end)))?;
            let piece = |key: &str| line["message"][key].as_str().filter(|piece| !piece.is_empty());
            if let Some(piece) = piece("thinking") {
                show(Content::Thinking(piece.into()));
            }
            if let Some(piece) = piece("content") {
                text += piece;
                show(Content::Generating(piece.into()));
            }
            for call in line["message"]["tool_calls"].as_array().into_iter().flatten() {
                calls.push(ToolCall {
                    call_id: format!("call_{}", calls.len()),
                    fn_name: call["function"]["name"].as_str().unwrap_or_default().into(),
                    fn_arguments: call["function"]["arguments"].clone(),
                    thought_signatures: None,
                });
            }
            if line["done"] == true {
                let mut content = MessageContent::from_tool_calls(calls.clone());
                content.prepend(text.clone());
                let (truncated, message) = (line["done_reason"] == "length", ChatMessage::assistant(content));
                return Ok(Turn { text, truncated, calls, message });
            }
        }
        if unread.len() > MAX_LINE {
            return Err(Failure::new(format!("a line of the reply is over {} MiB", MAX_LINE >> 20), false));
        }
    }
    Err(Failure::dropped())
}

fn parse(line: &[u8]) -> Result<Value, Failure> {
    if line.trim_ascii().is_empty() {
        return Ok(Value::Null);
    }
    let line: Value = serde_json::from_slice(line)
        .map_err(|error| Failure::new(format!("the reply is not Ollama's: {error}"), false))?;
    match line["error"].as_str() {
        Some(reason) => Err(Failure::new(reason.into(), false)),
        None => Ok(line),
    }
}

fn body(model: &str, request: &ChatRequest) -> Value {
    let system = request.system.iter().map(|system| json!({"role": "system", "content": system}));
    let messages = Value::from_iter(system.chain(request.messages.iter().flat_map(messages)));
    let mut body = json!({"model": model, "stream": true, "messages": messages});
    if let Some(tools) = &request.tools {
        let function = |tool: &genai::chat::Tool| json!({"name": tool.name.to_string(), "description": tool.description, "parameters": tool.schema});
        body["tools"] =
            tools.iter().map(|tool| json!({"type": "function", "function": function(tool)})).collect();
    }
    // A new size loads the model again, so it grows by doubling.
    let tokens = body.to_string().len() / BYTES_PER_TOKEN + ROOM_FOR_A_REPLY;
    body["options"] = json!({"num_ctx": tokens.next_power_of_two().max(MIN_CONTEXT)});
    body
}

/// Each tool's result is a message of its own.
fn messages(message: &ChatMessage) -> Vec<Value> {
    let (role, content) = (message.role.to_string().to_lowercase(), &message.content);
    if content.contains_tool_response() {
        let results = content.tool_responses().into_iter();
        return results
            .map(|result| json!({"role": role, "tool_name": result.fn_name, "content": result.content}))
            .collect();
    }
    let mut message = json!({"role": role, "content": content.texts().concat()});
    if content.contains_tool_call() {
        let call =
            |call: &ToolCall| json!({"function": {"name": call.fn_name, "arguments": call.fn_arguments}});
        message["tool_calls"] = content.tool_calls().into_iter().map(call).collect();
    }
    vec![message]
}
