//! A scripted server that speaks each provider's streaming format, as its documentation gives it.

use crate::support::Server;
use serde_json::{Value, json};
use skillcell::agent::Model;
use std::sync::Mutex;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Wire {
    OpenAi,
    Ollama,
    Anthropic,
    Gemini,
    Responses,
}

pub(super) const WIRES: [Wire; 5] =
    [Wire::OpenAi, Wire::Ollama, Wire::Anthropic, Wire::Gemini, Wire::Responses];

/// What the server does with one request.
#[derive(Clone)]
pub(super) enum Step {
    /// Some reasoning, and then this text in two pieces.
    Say(&'static str),
    /// Calls of tools, by name and the text of their arguments.
    Call(Vec<(&'static str, String)>),
    Empty,
    /// These events, and then those that end a turn.
    Events(Vec<Value>),
    /// The step's events without those that end it.
    Dropped(Box<Step>),
    /// A status line, extra header lines, and a message.
    Refuse(&'static str, &'static str, &'static str),
}

pub(super) fn call(name: &'static str, arguments: Value) -> Step {
    Step::Call(vec![(name, arguments.to_string())])
}

pub(super) struct Provider {
    pub wire: Wire,
    server: Server,
}

impl Provider {
    pub(super) fn start(wire: Wire, steps: impl IntoIterator<Item = Step>) -> Self {
        let steps = Mutex::new(Vec::from_iter(steps).into_iter());
        let server = Server::start(move |_| match steps.lock().unwrap().next() {
            Some(Step::Refuse(status, headers, message)) => {
                Server::response(status, headers, json!({"error": {"message": message}}).to_string())
            }
            Some(step) => {
                let kind = if wire == Wire::Ollama { "application/x-ndjson" } else { "text/event-stream" };
                format!(
                    "HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nConnection: close\r\n\r\n{}",
                    stream(wire, &step)
                )
                .into()
            }
            None => Server::response("400 Bad Request", "", "the script has no more steps"),
        });
        Self { wire, server }
    }

    pub(super) fn name(&self) -> String {
        match self.wire {
            Wire::Responses => "openai/gpt-6-max".into(),
            wire => format!("{wire:?}/scripted").to_lowercase(),
        }
    }

    pub(super) fn url(&self) -> String {
        self.server.url(if matches!(self.wire, Wire::OpenAi | Wire::Responses) { "/v1" } else { "" })
    }

    pub(super) fn model(&self) -> Model {
        Model::new(&self.name()).unwrap().base_url(&self.url()).unwrap().api_key("test-key")
    }

    pub(super) fn requests(&self) -> Vec<String> {
        self.server.requests()
    }

    pub(super) fn bodies(&self) -> Vec<Value> {
        let body =
            |request: &String| serde_json::from_str(request.split_once("\r\n\r\n").unwrap().1).unwrap();
        self.requests().iter().map(body).collect()
    }
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.len() / 2).into()
}

fn stream(wire: Wire, step: &Step) -> String {
    let (step, complete) = if let Step::Dropped(step) = step { (&**step, false) } else { (step, true) };
    let (mut events, ending) = match wire {
        Wire::OpenAi => openai(step),
        Wire::Ollama => ollama(step),
        Wire::Anthropic => anthropic(step),
        Wire::Gemini => gemini(step),
        Wire::Responses => responses(step),
    };
    if let Step::Events(given) = step {
        events.extend_from_slice(given);
    }
    events.extend(ending.into_iter().filter(|_| complete));
    let frame = |event: &Value| match wire {
        Wire::Ollama => format!("{event}\n"),
        Wire::Anthropic | Wire::Responses => {
            format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
        }
        _ => format!("data: {}\n\n", event.as_str().map_or(event.to_string(), Into::into)),
    };
    events.iter().map(frame).collect()
}

fn openai(step: &Step) -> (Vec<Value>, Vec<Value>) {
    let chunk = |delta: Value, finish: Option<&str>| json!({"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    match step {
        Step::Say(text) => deltas.extend(
            [json!({"reasoning_content": "Hmm."})]
                .into_iter()
                .chain(halves(text).map(|piece| json!({"content": piece}))),
        ),
        Step::Call(calls) => {
            for (index, (name, arguments)) in calls.iter().enumerate() {
                deltas.push(json!({"tool_calls": [{"index": index, "id": format!("id{index}"), "type": "function", "function": {"name": name, "arguments": ""}}]}));
                deltas.extend(halves(arguments).map(
                    |piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}),
                ));
            }
        }
        _ => {}
    }
    let finish = if matches!(step, Step::Call(_)) { "tool_calls" } else { "stop" };
    (
        deltas.into_iter().map(|delta| chunk(delta, None)).collect(),
        vec![chunk(json!({}), Some(finish)), json!("[DONE]")],
    )
}

fn responses(step: &Step) -> (Vec<Value>, Vec<Value>) {
    let delta = |kind: &str, index: usize, piece: &str| json!({"type": format!("response.{kind}.delta"), "output_index": index, "delta": piece});
    let mut events = vec![json!({"type": "response.created"})];
    match step {
        Step::Say(text) => {
            events.push(delta("reasoning_summary_text", 0, "Hmm."));
            events.extend(halves(text).map(|piece| delta("output_text", 1, piece)));
        }
        Step::Call(calls) => {
            for (index, (name, arguments)) in calls.iter().enumerate() {
                let item = json!({"type": "function_call", "call_id": format!("id{index}"), "name": name, "arguments": ""});
                events
                    .push(json!({"type": "response.output_item.added", "output_index": index, "item": item}));
                events.extend(halves(arguments).map(|piece| delta("function_call_arguments", index, piece)));
            }
        }
        _ => {}
    }
    let response = json!({"id": "resp", "status": "completed", "model": "scripted", "output": []});
    (events, vec![json!({"type": "response.completed", "response": response})])
}

/// Ollama and Gemini send arguments whole, as JSON.
fn parsed(arguments: &str) -> Value {
    serde_json::from_str(arguments).unwrap_or_else(|_| arguments.into())
}

fn ollama(step: &Step) -> (Vec<Value>, Vec<Value>) {
    let line = |key: &str, value: Value| json!({"model": "scripted", "message": {"role": "assistant", "content": "", key: value}, "done": false});
    let lines = match step {
        Step::Say(text) => [line("thinking", json!("Hmm."))]
            .into_iter()
            .chain(halves(text).map(|piece| line("content", json!(piece))))
            .collect(),
        Step::Call(calls) => calls
            .iter()
            .map(|(name, arguments)| {
                line("tool_calls", json!([{"function": {"name": name, "arguments": parsed(arguments)}}]))
            })
            .collect(),
        _ => Vec::new(),
    };
    (
        lines,
        vec![
            json!({"message": {"role": "assistant", "content": ""}, "done": true, "done_reason": "stop", "eval_count": 1}),
        ],
    )
}

fn anthropic(step: &Step) -> (Vec<Value>, Vec<Value>) {
    let blocks: Vec<(Value, Vec<Value>)> = match step {
        Step::Say(text) => vec![
            (
                json!({"type": "thinking", "thinking": ""}),
                vec![
                    json!({"type": "thinking_delta", "thinking": "Hmm."}),
                    json!({"type": "signature_delta", "signature": "s"}),
                ],
            ),
            (
                json!({"type": "text", "text": ""}),
                halves(text).map(|piece| json!({"type": "text_delta", "text": piece})).into(),
            ),
        ],
        Step::Call(calls) => (0..)
            .zip(calls)
            .map(|(index, (name, arguments))| {
                let pieces =
                    halves(arguments).map(|piece| json!({"type": "input_json_delta", "partial_json": piece}));
                (
                    json!({"type": "tool_use", "id": format!("id{index}"), "name": name, "input": {}}),
                    pieces.into(),
                )
            })
            .collect(),
        _ => Vec::new(),
    };
    let mut events = vec![
        json!({"type": "message_start", "message": {"role": "assistant", "content": [], "usage": {"input_tokens": 1}}}),
        json!({"type": "ping"}),
    ];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            deltas
                .into_iter()
                .map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let reason = if matches!(step, Step::Call(_)) { "tool_use" } else { "end_turn" };
    (
        events,
        vec![
            json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 1}}),
            json!({"type": "message_stop"}),
        ],
    )
}

fn gemini(step: &Step) -> (Vec<Value>, Vec<Value>) {
    let parts = match step {
        Step::Say(text) => [json!({"text": "Hmm.", "thought": true})]
            .into_iter()
            .chain(halves(text).map(|piece| json!({"text": piece})))
            .collect(),
        Step::Call(calls) => calls
            .iter()
            .map(|(name, arguments)| json!({"functionCall": {"name": name, "args": parsed(arguments)}}))
            .collect(),
        _ => Vec::new(),
    };
    let events = parts
        .into_iter()
        .map(|part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]}));
    (
        events.collect(),
        vec![
            json!({"candidates": [{"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP"}]}),
        ],
    )
}
