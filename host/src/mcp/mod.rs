//! Serves [`Tools`] to MCP clients, with each skill also a prompt and a set of resources.
//!
//! ```no_run
//! # async fn demo() -> skillcell::Result<()> {
//! use skillcell::mcp::{HttpOptions, Server};
//! use skillcell::{Runtime, tools::Tools};
//!
//! let catalog = Runtime::new()?.load(["./skills"]).await?;
//! let server = Server::new(Tools::builder(catalog.watch()).build());
//! let app = axum::Router::new().nest("/skills", server.router(HttpOptions::default())?);
//! # Ok(()) }
//! ```

mod ask;
mod handler;
mod http;
mod metrics;
mod pages;
mod pool;
mod presentation;
mod prompts;
mod resources;
mod visit;

use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

pub use http::{HttpOptions, HttpTransport};

use crate::tools::Tools;
use crate::{Error, Result};
use handler::Handler;
use metrics::Metrics;
use presentation::Introduction;

/// An MCP server for both the `initialize` revisions and the stateless one of 2026-07-28.
/// Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Server {
    tools: Tools,
    introduction: Arc<Introduction>,
    metrics: Arc<Metrics>,
    /// How long a question to the user stays open, if there are to be questions.
    patience: Option<Duration>,
    /// Cancelled to refuse new calls.
    stopping: CancellationToken,
    /// Cancelled to close every connection.
    stopped: CancellationToken,
}

impl Server {
    /// Serves nothing yet.
    pub fn new(tools: Tools) -> Self {
        Self {
            tools,
            introduction: Arc::default(),
            metrics: Arc::default(),
            patience: None,
            stopping: CancellationToken::new(),
            stopped: CancellationToken::new(),
        }
    }

    /// After a run that was refused a host or a path, asks the user through the client whether to grant
    /// it, and waits up to `patience` for the answer. "Always" is offered if the tools have a
    /// [`LivePolicy`](crate::policy::LivePolicy) with a file.
    ///
    /// Clients over HTTP are never asked, since their users are not the operator.
    #[must_use]
    pub fn ask(mut self, patience: Duration) -> Self {
        self.patience = Some(patience);
        self
    }

    /// Serves one client on standard input and output, until it closes them or [`stop`](Self::stop) is called.
    ///
    /// # Errors
    ///
    /// If the client does not speak MCP.
    pub async fn serve_stdio(&self) -> Result<()> {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        self.serve_io(input, output).await
    }

    /// The same over any pair of streams, such as the halves of a [`tokio::io::duplex`] in process.
    ///
    /// # Errors
    ///
    /// If the client does not speak MCP.
    pub async fn serve_io(
        &self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<()> {
        match Handler::new(self, false)
            .asking()
            .serve_with_ct((input, output), self.stopped.child_token())
            .await
        {
            Ok(service) => service.waiting().await.map(drop).map_err(failure),
            Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => Ok(()),
            Err(error) => Err(failure(error)),
        }
    }

    /// Refuses new calls, waits up to `grace` for those in progress, and closes every connection.
    pub async fn stop(&self, grace: Duration) {
        self.stopping.cancel();
        _ = tokio::time::timeout(grace, self.metrics.until_idle()).await;
        self.stopped.cancel();
    }
}

fn failure(reason: impl std::fmt::Display) -> Error {
    Error::Mcp(reason.to_string())
}
