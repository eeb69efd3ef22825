//! Reads `pip.conf` files and `PIP_*` variables, by pip's own order of precedence.

use super::{path, read_settings, settings_folders, unreadable, variable};
use crate::error::Result;
use configparser::ini::Ini;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub(super) struct PipSettings {
    from_files: HashMap<String, String>,
    from_variables: HashMap<String, String>,
}

impl PipSettings {
    pub(super) fn read() -> Result<Self> {
        // The section for `pip install` outranks `[global]`, whichever file each is in.
        let (mut from_files, mut for_install) = (HashMap::new(), HashMap::new());
        for file in files() {
            let Some(text) = read_settings(&file)? else { continue };
            let mut ini = Ini::new();
            ini.set_multiline(true);
            ini.set_inline_comment_symbols(Some(&[]));
            let mut sections = ini.read(text).map_err(|_| unreadable(&file, "it is not an INI file"))?;
            // The parser's name for what comes before any heading.
            if sections.get("default").is_some_and(|settings| !settings.is_empty()) {
                return Err(unreadable(&file, "a setting is outside [global] and every other section"));
            }
            for (section, settings) in [("global", &mut from_files), ("install", &mut for_install)] {
                for (name, value) in sections.remove(section).unwrap_or_default() {
                    let value = value.ok_or_else(|| unreadable(&file, "a line has no `=`"))?;
                    settings.insert(setting_name(&name), value);
                }
            }
        }
        from_files.extend(for_install);
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((setting_name(name.to_str()?.strip_prefix("PIP_")?), value.into_string().ok()?))
        });
        Ok(Self { from_files, from_variables: variables.collect() })
    }

    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        non_empty(self.from_variables.get(name))
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.variable(name).or_else(|| non_empty(self.from_files.get(name)))
    }

    pub(super) fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.get(name).unwrap_or_default().split_whitespace()
    }
}

fn non_empty(value: Option<&String>) -> Option<&str> {
    value.map(|value| value.trim()).filter(|value| !value.is_empty())
}

fn setting_name(spelled: &str) -> String {
    match spelled.to_lowercase().replace('_', "-").trim_start_matches("--") {
        "pypi-url" => "index-url".into(),
        "default-timeout" => "timeout".into(),
        name => name.into(),
    }
}

/// Later ones win.
fn files() -> Vec<PathBuf> {
    let chosen = variable("PIP_CONFIG_FILE").map(PathBuf::from);
    if chosen.as_deref() == Some(Path::new("/dev/null")) {
        return Vec::new();
    }
    let (system, user) = settings_folders();
    let mut files: Vec<_> = system.iter().map(|folder| folder.join("pip/pip.conf")).collect();
    files.extend(["/etc/pip.conf", "/Library/Application Support/pip/pip.conf"].map(PathBuf::from));
    if !chosen.as_deref().is_some_and(Path::exists) {
        files.extend([
            path("~/.pip/pip.conf"),
            user.join("pip/pip.conf"),
            path("~/Library/Application Support/pip/pip.conf"),
        ]);
    }
    let environment = variable("VIRTUAL_ENV").or_else(|| variable("CONDA_PREFIX"));
    files.extend(environment.map(|folder| Path::new(&folder).join("pip.conf")));
    files.retain(|file| file.is_absolute());
    files.into_iter().chain(chosen).collect()
}
