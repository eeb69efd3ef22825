//! Why an agent could not give an answer.

/// A failure of the model, its provider or the agent's settings. No message holds an API key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AgentError {
    /// A setting is missing or malformed.
    #[error("{0}")]
    Config(String),
    /// Two tools have this name.
    #[error("two tools are called `{0}`; rename yours")]
    ToolClash(String),
    /// The provider refused the request, or kept failing.
    #[error("{model} failed{}: {reason}", if *attempts > 1 { format!(" {attempts} times") } else { String::new() })]
    Provider {
        /// As `PROVIDER/NAME`.
        model: String,
        /// The HTTP status of the last attempt, if it got one.
        status: Option<u16>,
        /// How many requests were made.
        attempts: u32,
        /// What the provider or the connection said.
        reason: String,
    },
    /// The model used all its iterations, and said nothing in a last turn without tools.
    #[error("the model gave no answer within {0} iterations; raise max_iterations, or try a stronger model")]
    NoAnswer(usize),
}
