//! JavaScript and TypeScript. The engine's own resolver says which files a path can mean.

use super::{Definition, Found, Lookup};

pub(super) static DEFINITION: Definition =
    Definition { search, search_path_variable: None, mentioned_extensions: &[] };

/// A bundled package is not looked into.
fn search(lookup: &Lookup, package: &str) -> Found {
    let is_bundled =
        lookup.folders().any(|folder| lookup.tree.is_folder(&folder.join("node_modules").join(package)));
    if is_bundled { Found::InSkill(Vec::new()) } else { Found::Outside }
}
