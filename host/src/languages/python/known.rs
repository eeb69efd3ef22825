//! The reviewed table from import names to distributions.

use std::sync::LazyLock;

pub(crate) struct Known {
    module: &'static str,
    pub distribution: &'static str,
    pub is_native: bool,
    pub wasm_versions: &'static str,
}

static TABLE: LazyLock<Vec<Known>> = LazyLock::new(|| {
    let rows = include_str!("known.txt").lines().filter(|line| !line.starts_with('#'));
    let known = rows.filter_map(|row| {
        let mut words = row.split_whitespace();
        let (module, distribution, is_native) = (words.next()?, words.next()?, words.next()? == "native");
        Some(Known { module, distribution, is_native, wasm_versions: words.next().unwrap_or_default() })
    });
    known.collect()
});

/// The distribution that provides a dotted module name.
pub(crate) fn by_module(name: &str) -> Option<&'static Known> {
    TABLE.iter().find(|known| {
        name.strip_prefix(known.module).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    })
}

pub(crate) fn is_native(distribution: &str) -> bool {
    TABLE.iter().any(|known| known.distribution == distribution && known.is_native)
}

pub(crate) fn is_distribution(name: &str) -> bool {
    TABLE.iter().any(|known| known.distribution == name)
}
