//! The folder in which a client was started, as a workspace.

use crate::policy::real_path;
use std::path::Path;

/// People start clients in their home folder too, and do not mean to hand all of it to a script.
pub(super) fn holds_home(folder: &Path) -> bool {
    std::env::home_dir().is_some_and(|home| real_path(&home).starts_with(real_path(folder)))
}
