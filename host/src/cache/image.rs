//! A linear memory saved to a file.

use super::Sealed;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

const WASM_PAGE: usize = 64 << 10;

pub(crate) struct Image {
    pub file: File,
    /// A whole number of WebAssembly pages.
    pub size: usize,
}

impl Image {
    pub(crate) fn open(Sealed { file, length, .. }: Sealed) -> Option<Self> {
        Some(Self { file, size: length.try_into().ok()? })
    }

    /// Pages of zeros are left as holes.
    pub(crate) fn write(file: &File, memory: &[u8]) -> io::Result<()> {
        static ZEROS: [u8; WASM_PAGE] = [0; WASM_PAGE];
        for (index, page) in memory.chunks(WASM_PAGE).enumerate() {
            if page != ZEROS {
                file.write_all_at(page, (index * WASM_PAGE) as u64)?;
            }
        }
        file.set_len(memory.len().next_multiple_of(WASM_PAGE) as u64)
    }
}
