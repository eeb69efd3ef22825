//! Parses source files inside their engine, and remembers the result by content.
//!
//! Inspecting runs none of the file, so its bytecode can be trusted to match it.

use super::analysis::Analysis;
use super::{Allowance, Engines, Job};
use crate::error::{IoContext, Result};
use crate::languages::Language;
use crate::text::digest;
use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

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

impl Engines {
    /// Blocks, for at most `timeout` once the engine is ready. The inner error says why the parser did
    /// not finish. That may be only a busy machine, so it is not remembered.
    pub(crate) fn inspect(
        self: &Arc<Self>,
        language: Language,
        path: &Path,
        text: Vec<u8>,
        timeout: Duration,
    ) -> Result<Result<Arc<Source>, String>> {
        // Of the name, only the extension can change how a file is parsed.
        let name = format!("script.{}", path.extension().unwrap_or_default().display());
        let key = digest([language.version()?.as_bytes(), name.as_bytes(), &text]);
        if let Some(source) = self.sources.lock().unwrap().by_digest.get(&key) {
            return Ok(Ok(source.clone()));
        }
        let entry = format!("sources/{key}");
        let analysis =
            match self.compiler.cache.find(&entry).and_then(|file| Analysis::from_bytes(file.bytes()?)) {
                Some(analysis) => analysis,
                None => {
                    let engine = self.get(language)?;
                    let analysis =
                        match Job::new(self, Allowance::within(timeout))?.inspect(&engine, &name, &text) {
                            Ok(analysis) => analysis.into(),
                            Err(error) => return Ok(Err(error.to_string())),
                        };
                    // Without it the next process is only slower.
                    drop(self.store(&entry, &analysis));
                    analysis
                }
            };

        let source = Arc::new(Source { text, analysis });
        let mut recent = self.sources.lock().unwrap();
        if recent.bytes > MEMORY_LIMIT {
            *recent = Recent::default();
        }
        recent.bytes += 256 + source.text.len() + source.analysis.bytecode.as_ref().map_or(0, Vec::len);
        recent.by_digest.insert(key, source.clone());
        Ok(Ok(source))
    }

    fn store(&self, entry: &str, analysis: &Analysis) -> Result<()> {
        let cache = &self.compiler.cache;
        let mut draft = cache.draft()?;
        let bytes = analysis.to_bytes().map_err(Into::into);
        bytes.and_then(|bytes| draft.file().write_all(&bytes)).doing("write", entry)?;
        // Trimming lists the whole folder, so one write in 256 does it.
        if entry.ends_with("00") {
            cache.trim("sources", DISK_LIMIT);
        }
        cache.publish(entry, draft)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inspection_that_timed_out_is_done_again() {
        let cache = tempfile::tempdir().unwrap();
        let runtime = crate::Runtime::builder()
            .cache_dir(cache.path().join("own"))
            .on_progress(|_| ())
            .build()
            .unwrap();
        let text = "pandoc a b\n".repeat(20_000);
        let inspect = |timeout| {
            runtime.engines().inspect(Language::Shell, "a.sh".as_ref(), text.clone().into(), timeout).unwrap()
        };
        assert!(inspect(Duration::from_nanos(1)).is_err());
        assert_eq!(inspect(Duration::from_mins(1)).unwrap().analysis.programs, ["pandoc"]);
        assert!(inspect(Duration::from_nanos(1)).is_ok(), "what succeeded is remembered");
    }
}
