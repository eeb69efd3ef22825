//! How another program can start this command.

use crate::error::IoContext;
use crate::{Error, Result};
use std::path::{Path, PathBuf};

/// The first word of our own command line. The running executable may be Python, or a versioned
/// file behind a link, so it is no guide.
pub(super) struct Installation(pub PathBuf);

impl Installation {
    /// An absolute path.
    pub(super) fn program(&self) -> Result<String> {
        let search = std::env::var_os("PATH").unwrap_or_default();
        let on_path =
            || std::env::split_paths(&search).map(|folder| folder.join(&self.0)).find(|file| file.is_file());
        let found = if self.0.parent() == Some(Path::new("")) { on_path() } else { Some(self.0.clone()) };
        let found = found
            .ok_or_else(|| Error::unsupported("skillcell is not on PATH; start it by its whole path"))?;
        Ok(std::path::absolute(&found).doing("find", &found)?.to_string_lossy().into())
    }
}
