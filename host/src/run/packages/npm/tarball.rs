//! Checks a package's tarball and takes its plain files out. Nothing in it is run.

use super::super::MAX_SIZE;
use crate::text::hex;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256, Sha384, Sha512};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

const MAX_ENTRIES: usize = 100_000;
const MAX_DEPTH: usize = 32;

/// Whether `bytes` have the strongest hash in `integrity`. The oldest packages have only SHA-1, in hex.
pub(super) fn matches(bytes: &[u8], integrity: &str) -> bool {
    let given = |kind| integrity.split_whitespace().filter_map(move |hash| hash.strip_prefix(kind));
    let strongest =
        ["sha512-", "sha384-", "sha256-", "sha1-"].into_iter().find(|&kind| given(kind).next().is_some());
    let actual = match strongest {
        Some("sha512-") => Sha512::digest(bytes).to_vec(),
        Some("sha384-") => Sha384::digest(bytes).to_vec(),
        Some("sha256-") => Sha256::digest(bytes).to_vec(),
        _ => sha1::Sha1::digest(bytes).to_vec(),
    };
    match strongest {
        Some(kind) => given(kind).any(|hash| hash == BASE64_STANDARD.encode(&actual)),
        None => integrity == hex(&actual),
    }
}

/// What is left for all the packages of one set.
pub(super) struct Room {
    bytes: u64,
    entries: usize,
}

impl Room {
    pub(super) fn new() -> Self {
        Self { bytes: MAX_SIZE, entries: MAX_ENTRIES }
    }

    /// Links are left out, as npm leaves them out, so no path can lead outside `folder`.
    pub(super) fn unpack(&mut self, tarball: &[u8], folder: &Path) -> io::Result<()> {
        let too_large = || {
            let limits = format!("{} MiB or {MAX_ENTRIES} files", MAX_SIZE >> 20);
            io::Error::other(format!("the packages pass the limit of {limits}"))
        };
        // The whole stream is counted, since a name or a skipped entry can be a bomb too.
        let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(tarball).take(self.bytes));
        let unpacked = archive.entries()?.try_for_each(|entry| {
            let mut entry = entry?;
            let inside = inside_the_package(&entry.path()?)?;
            self.entries = self.entries.checked_sub(1).ok_or_else(too_large)?;
            if entry.header().entry_type().is_file() && inside.file_name().is_some() {
                let path = folder.join(inside);
                let parent = path.parent().unwrap_or(folder);
                let new_folders = parent.ancestors().take_while(|folder| !folder.exists()).count();
                self.entries = self.entries.checked_sub(new_folders).ok_or_else(too_large)?;
                fs::create_dir_all(parent)?;
                io::copy(&mut entry, &mut File::create(path)?)?;
            }
            Ok(())
        });
        self.bytes = archive.into_inner().limit();
        if self.bytes == 0 { Err(too_large()) } else { unpacked }
    }
}

/// Less the one folder that holds everything.
fn inside_the_package(path: &Path) -> io::Result<PathBuf> {
    let parts = || path.components().filter(|part| *part != Component::CurDir);
    if parts().count() > MAX_DEPTH || !parts().all(|part| matches!(part, Component::Normal(_))) {
        return Err(io::Error::other("a path in it leads outside the package, or is too deep"));
    }
    Ok(parts().skip(1).collect())
}
