//! Why the host could not do what it was asked.
//!
//! Every layer returns these, so they are plain data and use nothing from any layer.

#[cfg(feature = "agent")]
mod agent;
mod catalog;
mod diagnostic;
mod remedy;

#[cfg(feature = "agent")]
pub use agent::AgentError;
pub use catalog::CatalogError;
pub use diagnostic::{Diagnostic, Position, Rule, Severity};
pub use remedy::{Audience, Problem, Remedy};

use std::io;
use std::path::Path;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the host or of its input. A script that fails is not one: see [`crate::Report`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A root, a skill or one of its files could not be found or read.
    #[error(transparent)]
    Catalog(#[from] CatalogError),
    /// The MCP server could not start, or its client broke the protocol.
    #[cfg(feature = "mcp")]
    #[error("{0}")]
    Mcp(String),
    /// An agent could not give an answer.
    #[cfg(feature = "agent")]
    #[error(transparent)]
    Agent(#[from] AgentError),
    /// A policy setting is malformed, or cannot be honoured.
    #[error("{0}")]
    Policy(Problem),
    /// No engine can run this script under this policy.
    #[error("{0}")]
    Unsupported(Problem),
    /// A script's packages could not be provided.
    #[error("{0}")]
    Packages(Problem),
    /// Every run slot is taken and the queue is full.
    #[error("too many scripts are running or waiting; try again when some have finished")]
    Busy,
    /// An engine could not be prepared or started.
    #[error("the WebAssembly runtime failed: {0}")]
    Engine(String),
    /// A file operation failed.
    #[error("cannot {action}: {cause}")]
    Io {
        /// What was being attempted, and on which path.
        action: String,
        /// The operating system's answer.
        cause: io::Error,
    },
}

impl Error {
    /// The message, with any setting that it names spelled as this audience would give it.
    pub fn worded_for(&self, audience: Audience) -> String {
        match self {
            Self::Policy(problem) | Self::Unsupported(problem) | Self::Packages(problem) => {
                problem.worded_for(audience)
            }
            other => other.to_string(),
        }
    }

    pub(crate) fn policy(problem: impl Into<Problem>) -> Self {
        Self::Policy(problem.into())
    }

    pub(crate) fn unsupported(problem: impl Into<Problem>) -> Self {
        Self::Unsupported(problem.into())
    }

    pub(crate) fn packages(problem: impl Into<Problem>) -> Self {
        Self::Packages(problem.into())
    }

    pub(crate) fn engine(cause: impl std::fmt::Display) -> Self {
        Self::Engine(format!("{cause:#}"))
    }
}

pub(crate) trait IoContext<T> {
    /// Names the attempt, as in "cannot `verb` `path`".
    fn doing(self, verb: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn doing(self, verb: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io { action: format!("{verb} {}", path.as_ref().display()), cause })
    }
}
