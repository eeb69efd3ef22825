//! The reviewed table from import names to distributions.

use super::built_in;
use std::sync::LazyLock;

pub(crate) struct Known {
    module: &'static str,
    pub distribution: &'static str,
    pub is_native: bool,
    /// It is native only because this build has no compiled packages.
    is_left_out: bool,
    wasm_versions: &'static str,
}

static TABLE: LazyLock<Vec<Known>> = LazyLock::new(|| {
    let rows = include_str!("known.txt").lines().filter(|line| !line.starts_with('#'));
    let known = rows.filter_map(|row| {
        let mut words = row.split_whitespace();
        let (module, distribution, tier) = (words.next()?, words.next()?, words.next()?);
        let is_left_out = tier == "compiled" && !built_in::are_included();
        let wasm_versions = words.next().filter(|_| !built_in::are_included()).unwrap_or_default();
        Some(Known {
            module,
            distribution,
            is_native: tier == "native" || is_left_out,
            is_left_out,
            wasm_versions,
        })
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

/// The distributions that cannot run in WebAssembly.
pub(crate) fn native() -> impl Iterator<Item = &'static str> {
    TABLE.iter().filter(|known| known.is_native).map(|known| known.distribution)
}

/// How to get a distribution that only this build cannot run in WebAssembly.
pub(crate) fn how_to_get(distribution: &str) -> Option<String> {
    TABLE.iter().any(|known| known.distribution == distribution && known.is_left_out).then(|| {
        format!(
            "{distribution} needs the compiled packages, which this build of skillcell was made without; \
             install skillcell's Python wheel, or build it with scripts/cargo-js, to run it in WebAssembly"
        )
    })
}

pub(crate) fn is_distribution(name: &str) -> bool {
    TABLE.iter().any(|known| known.distribution == name)
}

/// The releases of a distribution that run in WebAssembly, if not all do.
pub(crate) fn wasm_versions(distribution: &str) -> &'static str {
    TABLE.iter().find(|known| known.distribution == distribution).map_or("", |known| known.wasm_versions)
}

/// A module, words by which a script makes it load another, and that other module.
static ENGINES: [(&str, &[&str], &str); 14] = [
    ("bs4", &["html5lib"], "html5lib"),
    ("bs4", &["lxml", "'xml'", "\"xml\""], "lxml"),
    ("pandas", &["_excel", "ExcelFile", "ExcelWriter"], "openpyxl"),
    ("pandas", &["xlsxwriter"], "xlsxwriter"),
    ("pandas", &["to_markdown"], "tabulate"),
    ("pandas", &["to_latex", ".style"], "jinja2"),
    ("pandas", &[".plot", ".hist(", ".boxplot("], "matplotlib"),
    ("pandas", &["read_html", "read_xml", "to_xml"], "lxml"),
    ("pandas", &[".xls'", ".xls\""], "xlrd"),
    ("openpyxl", &["drawing.image"], "PIL"),
    ("pypdf", &[".images"], "PIL"),
    ("rapidfuzz", &["cdist", "cpdist"], "numpy"),
    ("qrcode", &["make(", "make_image"], "PIL"),
    ("markdown", &["codehilite"], "pygments"),
];

/// The modules that `module` would load on demand for a script with this text.
pub(crate) fn engines_of(module: &str, source: &str) -> impl Iterator<Item = &'static str> {
    let is_wanted = move |(user, words, _): &&(&str, &[&str], &str)| {
        module.split('.').next() == Some(user) && words.iter().any(|word| source.contains(word))
    };
    ENGINES.iter().filter(is_wanted).map(|(.., engine)| *engine)
}
