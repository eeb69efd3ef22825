//! Reads the user's and the system's `uv.toml`, and `UV_*` variables.

use super::{is_true, location, read_settings, settings_folders, unreadable, variable};
use crate::error::Result;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use url::Url;

pub(super) struct UvSettings {
    pub from_variables: Layer,
    pub from_files: Layer,
}

#[derive(Default)]
pub(super) struct Layer {
    pub default: Option<Url>,
    /// Indexes that are asked before the default one.
    pub preferred: Vec<Url>,
    pub find_links: Vec<Url>,
    pub no_index: bool,
    pub is_offline: bool,
    pub merges_indexes: Option<bool>,
    pub insecure_hosts: Vec<String>,
}

/// The keys of `uv.toml` that say where packages come from.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Table {
    index: Vec<NamedIndex>,
    index_url: Option<String>,
    extra_index_url: Vec<String>,
    find_links: Vec<String>,
    no_index: bool,
    offline: bool,
    index_strategy: Option<String>,
    allow_insecure_host: Vec<String>,
    pip: Option<Box<Table>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NamedIndex {
    name: Option<String>,
    url: String,
    default: bool,
    /// Only for packages that a project pins to it.
    explicit: bool,
    format: Option<String>,
}

impl UvSettings {
    pub(super) fn read() -> Result<Self> {
        let (mut from_variables, mut from_files) = (Layer::default(), Layer::default());
        from_variables.add(variables(), None)?;
        for file in files() {
            if let Some(text) = read_settings(&file)? {
                let table = toml::from_str(&text).map_err(|error| unreadable(&file, error.message()))?;
                from_files.add(table, file.parent())?;
            }
        }
        Ok(Self { from_variables, from_files })
    }
}

impl Layer {
    /// What was added earlier wins.
    fn add(&mut self, table: Table, base: Option<&Path>) -> Result<()> {
        if let Some(for_pip) = table.pip {
            self.add(*for_pip, base)?;
        }
        let plain = |url, default| NamedIndex { url, default, ..NamedIndex::default() };
        let indexes = table.index.into_iter().chain(table.index_url.map(|url| plain(url, true)));
        for index in indexes.chain(table.extra_index_url.into_iter().map(|url| plain(url, false))) {
            let url = index.with_login(base)?;
            match (index.format.as_deref(), index.default) {
                (Some("flat"), is_default) => {
                    self.no_index |= is_default;
                    self.find_links.push(url);
                }
                (_, true) => drop(self.default.get_or_insert(url)),
                (_, false) if index.explicit => {}
                (_, false) => self.preferred.push(url),
            }
        }
        for text in table.find_links {
            self.find_links.push(location(&text, base)?);
        }
        self.no_index |= table.no_index;
        self.is_offline |= table.offline;
        self.merges_indexes =
            self.merges_indexes.or(table.index_strategy.map(|name| name.starts_with("unsafe")));
        self.insecure_hosts.extend(table.allow_insecure_host);
        Ok(())
    }
}

impl NamedIndex {
    /// Its URL, with any user and password that variables give for its name.
    fn with_login(&self, base: Option<&Path>) -> Result<Url> {
        let mut url = location(&self.url, base)?;
        if let Some(name) = &self.name {
            let name = name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            // The setters escape everything else.
            let part =
                |part| variable(&format!("UV_INDEX_{name}_{part}")).map(|text| text.replace('%', "%25"));
            // Only a `file:` URL refuses them, and it needs neither.
            let _ = part("USERNAME").map(|user| url.set_username(&user));
            let _ = part("PASSWORD").map(|password| url.set_password(Some(&password)));
        }
        Ok(url)
    }
}

fn variables() -> Table {
    let words =
        |name| variable(name).unwrap_or_default().split_whitespace().map(String::from).collect::<Vec<_>>();
    // Each is `URL` or `NAME=URL`.
    let index =
        |text: String, default| match text.split_once('=').filter(|(name, _)| !name.contains([':', '/'])) {
            Some((name, url)) => {
                NamedIndex { name: Some(name.into()), url: url.into(), default, ..NamedIndex::default() }
            }
            None => NamedIndex { url: text, default, ..NamedIndex::default() },
        };
    let preferred = words("UV_INDEX").into_iter().map(|text| index(text, false));
    let find_links = variable("UV_FIND_LINKS").unwrap_or_default();
    Table {
        index: preferred.chain(variable("UV_DEFAULT_INDEX").map(|text| index(text, true))).collect(),
        index_url: variable("UV_INDEX_URL"),
        extra_index_url: words("UV_EXTRA_INDEX_URL"),
        find_links: find_links.split(',').filter(|text| !text.is_empty()).map(Into::into).collect(),
        no_index: variable("UV_NO_INDEX").is_some_and(|text| is_true(&text)),
        offline: variable("UV_OFFLINE").is_some_and(|text| is_true(&text)),
        index_strategy: variable("UV_INDEX_STRATEGY"),
        allow_insecure_host: words("UV_INSECURE_HOST"),
        pip: None,
    }
}

/// Earlier ones win.
fn files() -> Vec<PathBuf> {
    if let Some(chosen) = variable("UV_CONFIG_FILE") {
        return Vec::from_iter(std::path::absolute(chosen));
    }
    if variable("UV_NO_CONFIG").is_some_and(|text| is_true(&text)) {
        return Vec::new();
    }
    let (system, user) = settings_folders();
    let folders = [user].into_iter().chain(system).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join("uv/uv.toml")).collect()
}
