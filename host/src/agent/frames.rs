//! What providers put in their streams and genai passes over: why a turn failed, and tool calls
//! that have no `index`.

use std::sync::Mutex;

use genai::chat::{ChatFrameSink, FrameCtx, RawFrameRef, ToolCall};
use serde_json::Value;

/// Watches the frames of one request.
#[derive(Default)]
pub(super) struct Overlooked(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    trouble: Option<String>,
    calls: Vec<PartialCall>,
}

#[derive(Default)]
struct PartialCall {
    id: String,
    name: String,
    arguments: String,
}

impl Overlooked {
    pub(super) fn trouble(&self) -> Option<String> {
        self.0.lock().unwrap().trouble.take()
    }

    pub(super) fn calls(&self) -> Vec<ToolCall> {
        let finish = |(index, PartialCall { id, name, arguments })| ToolCall {
            call_id: if String::is_empty(&id) { format!("unnumbered_{index}") } else { id },
            fn_name: name,
            fn_arguments: serde_json::from_str(&arguments).unwrap_or(Value::String(arguments)),
            thought_signatures: None,
        };
        self.0.lock().unwrap().calls.drain(..).enumerate().map(finish).collect()
    }
}

impl Seen {
    /// A piece goes on with the call that has its id. With no id, a name starts a call, and anything
    /// else goes on with the last.
    fn add_to_a_call(&mut self, piece: &Value) {
        let (id, function) = (piece["id"].as_str().unwrap_or_default(), &piece["function"]);
        let name = function["name"].as_str().unwrap_or_default();
        let is_complete = |call: &PartialCall| serde_json::from_str::<Value>(&call.arguments).is_ok();
        let continued = match (id, name) {
            ("", "") => self.calls.len().checked_sub(1),
            ("", _) => None,
            // Some servers give every call one id.
            _ => self.calls.iter().rposition(|call| call.id == id && (name.is_empty() || !is_complete(call))),
        };
        let index = continued.unwrap_or_else(|| {
            self.calls.push(PartialCall { id: id.into(), ..PartialCall::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[index];
        if !name.is_empty() {
            call.name = name.into();
        }
        match &function["arguments"] {
            Value::Null => {}
            Value::String(text) => call.arguments += text,
            whole => call.arguments = whole.to_string(),
        }
    }
}

impl ChatFrameSink for Overlooked {
    fn on_frame(&self, _: &FrameCtx, frame: RawFrameRef<'_>) {
        let Some(frame) = frame.json() else { return };
        let (delta, mut seen) = (&frame["choices"][0]["delta"], self.0.lock().unwrap());
        let refusal =
            if frame["type"] == "response.refusal.delta" { &frame["delta"] } else { &delta["refusal"] };
        if let Some(piece) = refusal.as_str().filter(|piece| !piece.is_empty()) {
            seen.trouble.get_or_insert("the model refused: ".into()).push_str(piece);
        } else if frame["delta"]["stop_reason"] == "refusal" {
            seen.trouble = Some("the model refused to go on".into());
        } else if let Some(reason) = frame["promptFeedback"]["blockReason"].as_str() {
            seen.trouble = Some(format!("the prompt was blocked: {reason}"));
        } else if let Some(error) = frame["error"].as_str().or(frame["response"]["error"]["message"].as_str())
        {
            seen.trouble = Some(error.into());
        }
        let pieces = delta["tool_calls"].as_array().into_iter().flatten();
        pieces.filter(|piece| piece["index"].is_null()).for_each(|piece| seen.add_to_a_call(piece));
    }
}
