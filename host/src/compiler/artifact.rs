//! The guests that `build/` embedded, compressed.

use crate::error::{Error, Result};

pub(crate) struct Artifact {
    pub name: &'static str,
    /// Changes whenever any part of that guest does.
    pub digest: &'static str,
    packed: &'static [u8],
}

impl Artifact {
    pub(crate) fn bytes(&self) -> Result<Vec<u8>> {
        zstd::decode_all(self.packed).map_err(Error::engine)
    }
}

macro_rules! embedded {
    ($name:literal, $part:literal) => {
        Artifact {
            name: $name,
            digest: include_str!(concat!(env!("OUT_DIR"), "/", $name, ".digest")),
            packed: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".", $part, ".zst")),
        }
    };
}

pub(super) static CATALOG: Artifact = embedded!("catalog", "wasm");
pub(crate) static WORD_VECTORS: Artifact = embedded!("word-vectors", "txt");
pub(crate) static PYTHON_LIBRARY: Artifact = embedded!("python-library", "tar");
pub(crate) static PIP: Artifact = embedded!("pip", "whl");

pub(crate) struct EngineParts {
    pub code: Artifact,
    /// Before any of the code has run.
    pub memory: Artifact,
}

macro_rules! engine {
    ($name:literal) => {
        EngineParts { code: embedded!($name, "wasm"), memory: embedded!($name, "memory") }
    };
}

pub(crate) static PYTHON: EngineParts = engine!("python");
pub(crate) static SHELL: EngineParts = engine!("shell");
#[cfg(feature = "js")]
pub(crate) static JAVASCRIPT: EngineParts = engine!("js");

/// The utilities that the shell engine can run as programs, one a line.
pub(crate) static SHELL_PROGRAMS: &str = include_str!(concat!(env!("OUT_DIR"), "/shell-programs.txt"));
