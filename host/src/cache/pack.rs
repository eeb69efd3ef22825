//! A read-only folder kept as one file, so that it is checked and evicted as a whole.
//!
//! The layout is every file's bytes, a JSON index, and the offset of that index.

use super::Sealed;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

pub(crate) struct Pack {
    file: File,
    length: u64,
    checksum: u32,
    /// Read on first use: a script that imports only what its snapshot holds never needs it.
    index: OnceLock<Index>,
    /// If there are any, it only shows their files, and its own index has only the root.
    layers: Vec<Arc<Pack>>,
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
        Some(Self { file, length, checksum, index: OnceLock::new(), layers: Vec::new() })
    }

    /// Shows several packs as one folder. Where they share a name, the first counts.
    pub(crate) fn stack(layers: Vec<Arc<Self>>) -> io::Result<Arc<Self>> {
        if let [only] = &layers[..] {
            return Ok(only.clone());
        }
        let file = layers.first().ok_or(io::ErrorKind::InvalidInput)?.file.try_clone()?;
        Ok(Self { file, length: 0, checksum: 0, index: OnceLock::new(), layers }.into())
    }

    /// The pack whose [`file`](Self::file) has this path's bytes.
    pub(crate) fn layer_of(self: &Arc<Self>, path: &str) -> &Arc<Self> {
        self.layers.iter().find(|layer| !path.is_empty() && layer.get(path).is_some()).unwrap_or(self)
    }

    /// Tells it from another pack that was once cached under the same name.
    pub(crate) fn edition(&self) -> String {
        format!("{}-{:x}", self.length, self.checksum)
    }

    /// Packs the files and folders below `folder`; links are left out.
    pub(crate) fn write(file: &mut File, folder: &Path) -> io::Result<()> {
        let mut index = Index::new();
        append(file, folder, String::new(), &mut index)?;
        finish(file, &index)
    }

    /// Packs an archive of our own, which holds only files.
    pub(crate) fn write_from_tar(file: &mut File, archive: impl Read) -> io::Result<()> {
        let mut index = Index::new();
        for entry in tar::Archive::new(archive).entries()? {
            let mut entry = entry?;
            let mut path = entry.path()?.to_string_lossy().into_owned();
            index.insert(path.clone(), PackEntry::File(file.stream_position()?, entry.size()));
            let mut content = Vec::new();
            entry.read_to_end(&mut content).and_then(|_| file.write_all(&content))?;
            // Lists it in its folder, and each new folder in the one above.
            while !path.is_empty() {
                let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
                if let Some(PackEntry::Folder(names)) = index.get_mut(folder) {
                    names.push(name.into());
                    break;
                }
                index.insert(folder.into(), PackEntry::Folder(vec![name.into()]));
                path = folder.into();
            }
        }
        finish(file, &index)
    }

    pub(crate) fn get(&self, path: &str) -> Option<&PackEntry> {
        let in_a_layer = self.layers.iter().filter(|_| !path.is_empty()).find_map(|layer| layer.get(path));
        in_a_layer.or_else(|| self.index().get(path))
    }

    /// The names at its root.
    pub(crate) fn names(&self) -> &[String] {
        if let Some(PackEntry::Folder(names)) = self.get("") { names } else { &[] }
    }

    /// Of a pack that is not a stack.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &String> {
        self.index().keys()
    }

    pub(crate) fn read(self: &Arc<Self>, path: &str) -> io::Result<Vec<u8>> {
        let Some(&PackEntry::File(offset, size)) = self.get(path) else {
            return Err(io::ErrorKind::NotFound.into());
        };
        let mut bytes = vec![0; size as usize];
        self.layer_of(path).file.read_exact_at(&mut bytes, offset).map(|()| bytes)
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| match &self.layers[..] {
            [] => self.read_index().unwrap_or_default(),
            layers => {
                let names = layers.iter().flat_map(|layer| layer.names()).cloned().collect();
                [(String::new(), PackEntry::Folder(names))].into()
            }
        })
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

fn finish(pack: &mut File, index: &Index) -> io::Result<()> {
    let offset = pack.stream_position()?;
    pack.write_all(&serde_json::to_vec(index)?)?;
    pack.write_all(&offset.to_le_bytes())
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
