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

/// An engine's code, then its initial memory.
pub(super) type Parts = [Artifact; 2];

pub(super) static PYTHON: Parts = [embedded!("python", "wasm"), embedded!("python", "memory")];
pub(super) static SHELL: Parts = [embedded!("shell", "wasm"), embedded!("shell", "memory")];
#[cfg(feature = "js")]
pub(super) static JAVASCRIPT: Parts = [embedded!("js", "wasm"), embedded!("js", "memory")];

/// The utilities that the shell engine can run as programs, one a line.
pub(crate) static SHELL_PROGRAMS: &str = include_str!(concat!(env!("OUT_DIR"), "/shell-programs.txt"));
