//! Why libraries could not be linked.

use wasmparser::BinaryReaderError;

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

/// Why libraries could not be linked.
#[derive(Debug, thiserror::Error)]
#[error("cannot link{}: {problem}", .library.map(|index| format!(" library {index}")).unwrap_or_default())]
pub struct Error {
    /// The position in the list of the library that is at fault, if one alone is.
    pub library: Option<usize>,
    /// What is wrong.
    pub problem: Problem,
}

/// What is wrong with a library.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// It is not valid WebAssembly, or uses a proposal that the linker does not know.
    #[error("it is not valid WebAssembly: {0}")]
    Invalid(String),
    /// It is an ordinary module.
    #[error("it has no `dylink.0` section; build it with `-shared`")]
    NotShared,
    /// It is valid, but has something that one module cannot keep.
    #[error("{0} cannot be linked")]
    Unsupported(String),
    /// It needs a symbol that no library exports.
    #[error("{0} is undefined")]
    Undefined(String),
    /// It imports a function under another type than the function has.
    #[error("{0} is imported with the wrong type")]
    WrongType(String),
    /// It writes outside the memory or the table slots that it declares.
    #[error("{0} lies outside the space that `dylink.0` declares")]
    OutOfBounds(&'static str),
    /// It asks for more than the linker will spend.
    #[error("it exceeds the limit of {limit} {what}")]
    Limit {
        /// What is counted.
        what: &'static str,
        /// How many are allowed.
        limit: u64,
    },
}

impl Problem {
    pub(crate) fn in_library(self, index: usize) -> Error {
        Error { library: Some(index), problem: self }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self { library: None, problem }
    }
}

impl From<BinaryReaderError> for Problem {
    fn from(error: BinaryReaderError) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<wasm_encoder::reencode::Error> for Problem {
    fn from(error: wasm_encoder::reencode::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

pub(crate) fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(Problem::Unsupported(what.into()))
}

/// Gives `amount` back unless it is above `limit`.
pub(crate) fn within(amount: u64, limit: u32, what: &'static str) -> Result<u32> {
    let fitting = u32::try_from(amount).ok().filter(|amount| *amount <= limit);
    fitting.ok_or(Problem::Limit { what, limit: limit.into() })
}
