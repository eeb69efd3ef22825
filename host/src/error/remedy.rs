//! What the operator can change to get past a refusal, and how each front end words it.

use crate::text::shell_word;
use std::fmt;

/// Who reads a message. Each has its own way to change a setting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience {
    /// Someone who gives options to `skillcell`, or the keys of the same names to a policy file.
    #[default]
    Command,
    /// A Python program, which gives keywords to `Policy`.
    Python,
    /// A model, which can change no setting and has to ask its user.
    Model,
}

/// A change to the policy that would lift a refusal. The text in one may come from a script.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Grant reading this path.
    AllowRead(String),
    /// Grant writing to this path.
    AllowWrite(String),
    /// Grant requests to this host.
    AllowNet(String),
    /// Grant starting this host program.
    AllowRun(String),
    /// Let a Python package use its wheel for WebAssembly.
    AllowCompiled(String),
    /// Let a skill's own WebAssembly run.
    AllowWasm,
    /// Let scripts use a credential, written `NAME@HOST`, without seeing it.
    Secret(String),
    /// Send requests through the operator's proxy.
    Proxy,
    /// Provide a package: this one, where its name is known.
    With(Option<String>),
    /// Let packages be fetched.
    Online,
    /// Run scripts on the host's interpreters.
    Native,
    /// Extend one skill's grants to code that is not its own.
    TrustCommands,
    /// Raise the time limit.
    Timeout,
    /// Raise the fuel limit.
    Fuel,
    /// Raise the memory limit.
    Memory,
    /// Raise the disk limit.
    MaxDisk,
    /// Raise the limit on captured output.
    MaxOutput,
}

impl Remedy {
    /// The setting alone, such as `--allow-read /srv` or `allow_read=["/srv"]`.
    pub fn setting(&self, audience: Audience) -> String {
        let (option, value) = match self {
            Self::AllowRead(path) => ("allow-read", Some(path)),
            Self::AllowWrite(path) => ("allow-write", Some(path)),
            Self::AllowNet(host) => ("allow-net", Some(host)),
            Self::AllowRun(program) => ("allow-run", Some(program)),
            Self::AllowCompiled(package) => ("allow-compiled", Some(package)),
            Self::AllowWasm => ("allow-wasm", None),
            Self::Secret(secret) => ("secret", Some(secret)),
            Self::Proxy => ("proxy", None),
            Self::With(package) => ("with", package.as_ref()),
            Self::Online => ("offline", None),
            Self::Native => ("native", None),
            // It belongs to one skill, and only a policy file has a place for that.
            Self::TrustCommands => {
                return "`trust-commands = true` in the skill's section of the policy".into();
            }
            Self::Timeout => ("timeout", None),
            Self::Fuel => ("fuel", None),
            Self::Memory => ("memory", None),
            Self::MaxDisk => ("max-disk", None),
            Self::MaxOutput => ("max-output", None),
        };
        if audience != Audience::Python {
            return value.map_or(format!("--{option}"), |value| format!("--{option} {}", shell_word(value)));
        }
        let keyword = match self {
            Self::With(_) => "packages".into(),
            Self::Secret(_) => "secrets".into(),
            _ => option.replace('-', "_"),
        };
        // A JSON string is also a Python one.
        let literal = value.map(|value| serde_json::Value::from(value.as_str()));
        match (self, literal) {
            (_, Some(value)) => format!("{keyword}=[{value}]"),
            (Self::AllowWasm | Self::Online | Self::Native, None) => format!("{keyword}=True"),
            (_, None) => format!("{keyword}=..."),
        }
    }

    /// Its key in a policy file, if it is made by setting that to `true`.
    pub(crate) fn switch(&self) -> Option<&'static str> {
        match self {
            Self::AllowWasm => Some("allow-wasm"),
            Self::Native => Some("native"),
            _ => None,
        }
    }

    /// What to do, as a clause: "allow it with --allow-read /srv".
    pub fn advice(&self, audience: Audience) -> String {
        let action = match self {
            Self::With(Some(_)) => "provide it with",
            Self::With(None) => "name its distribution with",
            Self::Proxy => "name one for every script with",
            Self::Online => "run once without",
            Self::Native => "use",
            Self::Timeout | Self::Fuel | Self::Memory | Self::MaxDisk | Self::MaxOutput => "raise it with",
            _ => "allow it with",
        };
        let who = if audience == Audience::Model { "the user can " } else { "" };
        format!("{who}{action} {}", self.setting(audience))
    }
}

/// What went wrong and, if a setting would help, which. It displays for [`Audience::Command`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The cause. It names no setting.
    pub reason: String,
    /// The setting that would help.
    pub remedy: Option<Remedy>,
}

impl Problem {
    pub(crate) fn new(reason: impl Into<String>, remedy: Remedy) -> Self {
        Self { reason: reason.into(), remedy: Some(remedy) }
    }

    /// The cause, and then the advice.
    pub fn worded_for(&self, audience: Audience) -> String {
        match &self.remedy {
            Some(remedy) => format!("{}; {}", self.reason, remedy.advice(audience)),
            None => self.reason.clone(),
        }
    }
}

impl From<String> for Problem {
    fn from(reason: String) -> Self {
        Self { reason, remedy: None }
    }
}

impl From<&str> for Problem {
    fn from(reason: &str) -> Self {
        reason.to_owned().into()
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded_for(Audience::Command))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_audience_is_told_its_own_way_to_a_setting() {
        let problem = Problem::new("no", Remedy::AllowRead("/a \"b\"".into()));
        let worded = [Audience::Command, Audience::Python, Audience::Model].map(|to| problem.worded_for(to));
        let expected = [
            r#"no; allow it with --allow-read '/a "b"'"#,
            r#"no; allow it with allow_read=["/a \"b\""]"#,
            r#"no; the user can allow it with --allow-read '/a "b"'"#,
        ];
        assert_eq!(worded, expected);
        assert_eq!(Remedy::With(Some("six".into())).setting(Audience::Python), r#"packages=["six"]"#);
        assert_eq!(Remedy::MaxDisk.advice(Audience::Python), "raise it with max_disk=...");
    }
}
