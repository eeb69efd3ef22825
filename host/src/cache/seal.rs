//! The trailer that shows a cache file to be whole.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

const MARK: &[u8; 8] = b"skillcel";
const SIZE: u64 = 16;

/// Ends the file after `length` bytes of content.
pub(super) fn write(file: &File, length: u64) -> io::Result<()> {
    file.write_all_at(&[length.to_le_bytes(), *MARK].concat(), length)
}

/// The file and the length of its content, unless it is missing or cut short.
pub(super) fn open(path: &Path) -> Option<(File, u64)> {
    let file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len().checked_sub(SIZE)?;
    let mut trailer = [0; SIZE as usize];
    file.read_exact_at(&mut trailer, length).ok()?;
    (trailer[..8] == length.to_le_bytes() && &trailer[8..] == MARK).then_some((file, length))
}
