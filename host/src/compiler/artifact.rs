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

    pub(crate) fn reader(&self) -> std::io::Result<impl std::io::Read> {
        zstd::Decoder::with_buffer(self.packed)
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
/// What the Python engine offers to compiled modules.
pub(super) static PYTHON_SYMBOLS: Artifact = embedded!("python", "symbols");
pub(crate) static PIP: Artifact = embedded!("pip", "whl");

// `WHEELS`, `WHEELS_INDEX` and `RUNTIME`. They are empty in a build that was not given guest/wheels' results.
include!(concat!(env!("OUT_DIR"), "/wheels.rs"));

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
