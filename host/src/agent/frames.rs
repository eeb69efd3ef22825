//! Reasons for a failed turn that providers put in their streams, and genai passes over.

use std::sync::Mutex;

use genai::chat::{ChatFrameSink, FrameCtx, RawFrameRef};
use serde_json::Value;

#[derive(Default)]
pub(super) struct Troubles(Mutex<Option<String>>);

impl Troubles {
    pub(super) fn take(&self) -> Option<String> {
        self.0.lock().unwrap().take()
    }
}

impl ChatFrameSink for Troubles {
    fn on_frame(&self, _: &FrameCtx, frame: RawFrameRef<'_>) {
        let Some(frame) = frame.json() else { return };
        let (delta, mut trouble) = (&frame["choices"][0]["delta"], self.0.lock().unwrap());
        let lacks_index = |calls: &Vec<Value>| calls.iter().any(|call| call["index"].is_null());
        if let Some(piece) = delta["refusal"].as_str().filter(|piece| !piece.is_empty()) {
            trouble.get_or_insert("the model refused: ".into()).push_str(piece);
        } else if frame["delta"]["stop_reason"] == "refusal" {
            *trouble = Some("the model refused to go on".into());
        } else if let Some(reason) = frame["promptFeedback"]["blockReason"].as_str() {
            *trouble = Some(format!("the prompt was blocked: {reason}"));
        } else if let Some(error) = frame["error"].as_str() {
            *trouble = Some(error.into());
        } else if delta["tool_calls"].as_array().is_some_and(lacks_index) {
            *trouble = Some(
                "the server streams tool calls without an `index`; use its own provider, or a newer server"
                    .into(),
            );
        }
    }
}
