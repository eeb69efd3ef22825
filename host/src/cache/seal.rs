//! Shows a cache file to be whole and undamaged, by a trailer with its length and checksum.
//!
//! Summing an engine would take longer than running a script. So a large file that has passed gets
//! a receipt beside it, which holds for as long as the file system shows no change to the file.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::SystemTime;

const MARK: &[u8; 4] = b"cell";
const TRAILER: u64 = 16;
/// Up to this size, summing a file is about as quick as reading a receipt.
pub(super) const ALWAYS_SUMMED: u64 = 64 << 10;
/// A failing disk changes no timestamp, so a receipt also runs out within this time.
const RECEIPT_SECONDS: u64 = 24 * super::HOUR;

/// An open cache file that has passed its check.
pub(crate) struct Sealed {
    pub file: File,
    /// Of the content, which the trailer follows.
    pub length: u64,
    pub checksum: u32,
}

impl Sealed {
    /// `None` if the file is missing, cut short or damaged.
    pub(crate) fn open(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        let metadata = file.metadata().ok()?;
        let length = metadata.len().checked_sub(TRAILER)?;
        let mut found = [0; TRAILER as usize];
        file.read_exact_at(&mut found, length).ok()?;
        let checksum = u32::from_le_bytes(*found.first_chunk()?);
        if found != *trailer(checksum, length) {
            return None;
        }
        let receipt =
            (length > ALWAYS_SUMMED).then(|| (path.with_added_extension("checked"), receipt(&metadata)));
        if !receipt
            .as_ref()
            .is_some_and(|(path, text)| fs::read(path).is_ok_and(|kept| kept == text.as_bytes()))
        {
            if sum(&file, length).ok()? != checksum {
                return None;
            }
            // A read-only cache gets no receipt, and is summed on every start.
            drop(receipt.map(|(path, text)| fs::write(path, text)));
        }
        Some(Self { file, length, checksum })
    }

    pub(crate) fn bytes(&self) -> Option<Vec<u8>> {
        let mut bytes = vec![0; self.length.try_into().ok()?];
        self.file.read_exact_at(&mut bytes, 0).ok().map(|()| bytes)
    }
}

/// Appends the trailer to a finished file, which must be open for reading too.
pub(super) fn write(file: &File) -> io::Result<()> {
    let length = file.metadata()?.len();
    file.write_all_at(&trailer(sum(file, length)?, length), length)
}

fn trailer(checksum: u32, length: u64) -> Vec<u8> {
    [&checksum.to_le_bytes()[..], &length.to_le_bytes(), MARK].concat()
}

/// Every write moves the change time, and unlike the modification time it cannot be set back.
fn receipt(file: &Metadata) -> String {
    let period = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / RECEIPT_SECONDS;
    format!("{} {} {}.{} {period}", file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

fn sum(file: &File, length: u64) -> io::Result<u32> {
    const PIECE: u64 = 256 << 10;
    let (mut hasher, mut buffer) = (crc32fast::Hasher::new(), vec![0; length.min(PIECE) as usize]);
    for start in (0..length).step_by(PIECE as usize) {
        let piece = &mut buffer[..(length - start).min(PIECE) as usize];
        file.read_exact_at(piece, start)?;
        hasher.update(piece);
    }
    Ok(hasher.finalize())
}
