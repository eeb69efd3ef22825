//! Turns the host's errors into the exceptions of `skillcell.errors`.

use std::fmt::Display;

use pyo3::prelude::*;
use skillcell::agent::AgentError;
use skillcell::catalog::CatalogError;
use skillcell::{Audience, Error};

/// An exception that can be made without the GIL.
pub(crate) struct Failure {
    class: &'static str,
    rule: String,
    message: String,
}

impl Failure {
    pub(crate) fn new(class: &'static str, rule: &str, message: impl Display) -> Self {
        Self { class, rule: rule.into(), message: message.to_string() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (class, rule) = match &error {
            Error::Catalog(CatalogError::Invalid(problems)) => (
                "SkillLoadError",
                &*problems.first().map_or("invalid".into(), |problem| problem.rule.to_string()),
            ),
            Error::Catalog(CatalogError::MissingRoot { .. }) => ("SkillLoadError", "missing-root"),
            Error::Catalog(CatalogError::UnknownSkill { .. }) => ("NotFoundError", "unknown-skill"),
            Error::Catalog(CatalogError::MissingFile { .. }) => ("NotFoundError", "missing-file"),
            Error::Catalog(CatalogError::MissingScript { .. }) => ("NotFoundError", "missing-script"),
            Error::Catalog(CatalogError::OutsideSkill(_)) => ("PolicyError", "outside-skill"),
            Error::Catalog(_) => ("SkillLoadError", "unreadable"),
            Error::Policy(_) => ("PolicyError", "policy"),
            Error::Unsupported(_) => ("ScriptError", "unsupported"),
            Error::Packages(_) => ("ScriptError", "packages"),
            Error::Busy => ("ScriptError", "busy"),
            Error::Agent(AgentError::ToolClash(_)) => ("AgentError", "tool-clash"),
            Error::Agent(AgentError::Provider { .. }) => ("AgentError", "provider"),
            Error::Agent(AgentError::NoAnswer(_)) => ("AgentError", "no-answer"),
            Error::Agent(_) => ("AgentError", "config"),
            Error::Mcp(_) => ("SkillcellError", "mcp"),
            Error::Io { .. } => ("SkillcellError", "io"),
            _ => ("SkillcellError", "engine"),
        };
        Self::new(class, rule, error.worded_for(Audience::Python))
    }
}

impl From<Failure> for PyErr {
    fn from(Failure { class, rule, message }: Failure) -> Self {
        let exception = |py: Python| {
            Ok(Self::from_value(py.import("skillcell.errors")?.getattr(class)?.call1((message, rule))?))
        };
        Python::attach(exception).unwrap_or_else(|error: Self| error)
    }
}

/// Reads settings, whose mistakes raise `class`.
pub(crate) fn settings<T: serde::de::DeserializeOwned>(
    class: &'static str,
    json: &str,
) -> Result<T, Failure> {
    // By way of a value, so that the message has no position in text that the user never saw.
    serde_json::from_str(json)
        .and_then(serde_json::from_value)
        .map_err(|error| Failure::new(class, "config", error))
}

pub(crate) fn json(value: &impl serde::Serialize) -> Result<String, Failure> {
    serde_json::to_string(value).map_err(|error| Failure::new("SkillcellError", "io", error))
}
