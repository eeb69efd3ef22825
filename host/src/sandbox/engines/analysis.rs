//! What an engine found in a source file, in a form that can be cached. `wit/engine.wit` explains the fields.

use crate::sandbox::bindings as wit;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Analysis {
    pub imports: Vec<Dependency>,
    pub first_effect: Option<usize>,
    pub starts_programs: bool,
    pub programs: Vec<String>,
    pub urls: Vec<String>,
    pub problem: Option<String>,
    #[serde(skip)]
    pub bytecode: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Dependency {
    pub name: String,
    pub origin: Origin,
    pub timing: Timing,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Origin {
    Standard,
    Absent,
    File(Vec<String>),
    Search(String),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Timing {
    AtStart,
    Member,
    Later,
}

impl Analysis {
    /// One line of JSON, then the bytecode.
    pub(super) fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        Ok([&serde_json::to_vec(self)?, &b"\n"[..], self.bytecode.as_deref().unwrap_or_default()].concat())
    }

    pub(super) fn from_bytes(mut bytes: Vec<u8>) -> Option<Self> {
        let bytecode = bytes.split_off(bytes.iter().position(|&byte| byte == b'\n')? + 1);
        Some(Self {
            bytecode: (!bytecode.is_empty()).then_some(bytecode),
            ..serde_json::from_slice(&bytes).ok()?
        })
    }
}

impl From<wit::Analysis> for Analysis {
    fn from(found: wit::Analysis) -> Self {
        let wit::Analysis { imports, first_effect, starts_programs, programs, urls, problem, bytecode } =
            found;
        let imports = imports.into_iter().map(Dependency::from).collect();
        let first_effect = first_effect.map(|count| count as usize);
        Self { imports, first_effect, starts_programs, programs, urls, problem, bytecode }
    }
}

impl From<wit::Dependency> for Dependency {
    fn from(wit::Dependency { name, origin, timing }: wit::Dependency) -> Self {
        let origin = match origin {
            wit::Origin::Standard => Origin::Standard,
            wit::Origin::Absent => Origin::Absent,
            wit::Origin::File(paths) => Origin::File(paths),
            wit::Origin::Search(name) => Origin::Search(name),
        };
        let timing = match timing {
            wit::Timing::AtStart => Timing::AtStart,
            wit::Timing::Member => Timing::Member,
            wit::Timing::Later => Timing::Later,
        };
        Self { name, origin, timing }
    }
}
