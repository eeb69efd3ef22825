//! A tool that the embedding program provides.

use std::fmt;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;

type Handler = dyn Fn(Value) -> BoxFuture<'static, Result<String, String>> + Send + Sync;

/// A function that the model may call. It runs in your process, outside the sandbox.
#[derive(Clone)]
pub struct Tool {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) input_schema: Value,
    pub(super) handler: Arc<Handler>,
}

impl Tool {
    /// `handler` gets a JSON object that has not been checked against `input_schema`. Its text, or
    /// its error, goes back to the model.
    pub fn new<F, E>(
        name: impl Into<String>,
        description: impl Into<String>,
        input_schema: Value,
        handler: impl Fn(Value) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
        E: fmt::Display,
    {
        let handler = Arc::new(move |arguments| {
            handler(arguments).map(|reply| reply.map_err(|error| error.to_string())).boxed()
        });
        Self { name: name.into(), description: description.into(), input_schema, handler }
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Tool").field("name", &self.name).finish_non_exhaustive()
    }
}
