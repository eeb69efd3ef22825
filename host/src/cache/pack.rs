//! A read-only folder kept as one file, so that it is checked and evicted as a whole.
//!
//! The layout is every file's bytes, a JSON index, and the offset of that index.

use super::Sealed;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::OnceLock;

pub(crate) struct Pack {
    file: File,
    length: u64,
    checksum: u32,
    /// Read on first use: a script that imports only what its snapshot holds never needs it.
    index: OnceLock<Index>,
}

/// By path from the root, which is the empty path.
type Index = BTreeMap<String, PackEntry>;

#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PackEntry {
    /// Offset and size.
    File(u64, u64),
    Folder(Vec<String>),
}

impl Pack {
    pub(crate) fn open(Sealed { file, length, checksum }: Sealed) -> Option<Self> {
        Some(Self { file, length, checksum, index: OnceLock::new() })
    }

    /// Tells it from another pack that was once cached under the same name.
    pub(crate) fn edition(&self) -> String {
        format!("{}-{:x}", self.length, self.checksum)
    }

    /// Packs the files and folders below `folder`; links are left out.
    pub(crate) fn write(file: &mut File, folder: &Path) -> io::Result<()> {
        let mut index = Index::new();
        append(file, folder, String::new(), &mut index)?;
        let offset = file.stream_position()?;
        file.write_all(&serde_json::to_vec(&index)?)?;
        file.write_all(&offset.to_le_bytes())
    }

    pub(crate) fn get(&self, path: &str) -> Option<&PackEntry> {
        self.index.get_or_init(|| self.read_index().unwrap_or_default()).get(path)
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    fn read_index(&self) -> io::Result<Index> {
        let mut offset = [0; 8];
        let end = self.length.saturating_sub(8);
        self.file.read_exact_at(&mut offset, end)?;
        let offset = u64::from_le_bytes(offset);
        let mut json = vec![0; end.saturating_sub(offset) as usize];
        self.file.read_exact_at(&mut json, offset)?;
        Ok(serde_json::from_slice(&json)?)
    }
}

fn append(pack: &mut File, folder: &Path, at: String, index: &mut Index) -> io::Result<()> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let Ok(name) = entry.file_name().into_string() else { continue };
        let path = if at.is_empty() { name.clone() } else { format!("{at}/{name}") };
        if entry.file_type()?.is_dir() {
            append(pack, &entry.path(), path, index)?;
        } else if entry.file_type()?.is_file() {
            let offset = pack.stream_position()?;
            let size = io::copy(&mut File::open(entry.path())?, pack)?;
            index.insert(path, PackEntry::File(offset, size));
        } else {
            continue;
        }
        names.push(name);
    }
    index.insert(at, PackEntry::Folder(names));
    Ok(())
}
