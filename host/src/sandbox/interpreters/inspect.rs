//! Parses source files inside their engine, and remembers the result by content.
//!
//! Inspecting runs none of the file, so its bytecode can be trusted to match it.

use super::{Interpreters, Job, version};
use crate::engines::Language;
use crate::error::Result;
use crate::sandbox::{Analysis, Mounts};
use crate::text::digest;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

const MEMORY_LIMIT: usize = 16 << 20;
const DISK_LIMIT: u64 = 256 << 20;

pub(crate) struct Source {
    pub text: Vec<u8>,
    pub analysis: Analysis,
}

#[derive(Default)]
pub(super) struct Recent {
    by_digest: HashMap<String, Arc<Source>>,
    bytes: usize,
}

/// On disk: these as one line of JSON, then the bytecode.
type Header = (Vec<String>, Vec<String>, Vec<String>, Vec<String>, Option<String>, Option<usize>);

impl Interpreters {
    /// Blocks. A file that the parser cannot get through comes back with a `problem`.
    pub(crate) fn inspect(
        self: &Arc<Self>,
        language: Language,
        path: &Path,
        text: Vec<u8>,
    ) -> Result<Arc<Source>> {
        // Of the name, only the extension can change how a file is parsed.
        let name = format!("script.{}", path.extension().unwrap_or_default().display());
        let key = digest([version(language)?.as_bytes(), name.as_bytes(), &text]);
        if let Some(source) = self.sources.lock().unwrap().by_digest.get(&key) {
            return Ok(source.clone());
        }
        let stored = self.engines.cache.root().join("sources").join(&key);
        let analysis = match load(&stored) {
            Some(analysis) => analysis,
            None => self.analyse(language, &name, &text, &stored)?,
        };

        let source = Arc::new(Source { text, analysis });
        let mut recent = self.sources.lock().unwrap();
        if recent.bytes > MEMORY_LIMIT {
            *recent = Recent::default();
        }
        recent.bytes += 256 + source.text.len() + source.analysis.bytecode.as_ref().map_or(0, Vec::len);
        recent.by_digest.insert(key, source.clone());
        Ok(source)
    }

    fn analyse(
        self: &Arc<Self>,
        language: Language,
        name: &str,
        text: &[u8],
        stored: &Path,
    ) -> Result<Analysis> {
        let interpreter = self.get(language)?;
        let mut mounts = Mounts::default();
        self.mount_python(&mut mounts, &Default::default());
        match Job::within(self, mounts, Duration::from_secs(20))?.inspect(&interpreter, name, text) {
            Ok(analysis) => {
                // Without it the next process is only slower.
                drop(self.store(stored, &analysis));
                Ok(analysis)
            }
            Err(error) => Ok(from_parts(Header::default(), None, Some(error.to_string()))),
        }
    }

    fn store(&self, path: &Path, analysis: &Analysis) -> io::Result<()> {
        let Analysis { imports, lazy_imports, programs, urls, problem, bytecode } = analysis;
        let mut bytes = serde_json::to_vec(&(
            imports,
            lazy_imports,
            programs,
            urls,
            problem,
            bytecode.as_ref().map(Vec::len),
        ))?;
        bytes.push(b'\n');
        bytes.extend(bytecode.iter().flatten());
        let cache = &self.engines.cache;
        let mut file = tempfile::NamedTempFile::new_in(cache.folder("sources").map_err(io::Error::other)?)?;
        io::Write::write_all(&mut file, &bytes)?;
        file.persist(path)?;
        // Trimming lists the whole folder, so one write in 256 does it.
        if path.as_os_str().as_encoded_bytes().ends_with(b"00") {
            cache.trim("sources", DISK_LIMIT);
        }
        Ok(())
    }
}

fn load(path: &Path) -> Option<Analysis> {
    let mut bytes = fs::read(path).ok()?;
    let bytecode = bytes.split_off(bytes.iter().position(|&byte| byte == b'\n')? + 1);
    let mut header: Header = serde_json::from_slice(&bytes).ok()?;
    let (problem, length) = (header.4.take(), header.5);
    (length.unwrap_or(0) == bytecode.len()).then(|| from_parts(header, length.map(|_| bytecode), problem))
}

fn from_parts(
    (imports, lazy_imports, programs, urls, ..): Header,
    bytecode: Option<Vec<u8>>,
    problem: Option<String>,
) -> Analysis {
    Analysis { imports, lazy_imports, programs, urls, problem, bytecode }
}
