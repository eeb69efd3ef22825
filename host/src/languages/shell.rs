//! bash and its utilities.

use super::{Definition, Found};

pub(super) static DEFINITION: Definition = Definition {
    search: |_, _| Found::InSkill(Vec::new()),
    search_path_variable: None,
    mentioned_extensions: &["sh"],
};
