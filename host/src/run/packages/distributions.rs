//! What `pip list`, `pip show` and console scripts need to know about installed packages.

use crate::cache::Pack;
use crate::languages::Listing;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::declared::Requirement;

/// Where one set of packages is.
pub(super) enum Installed {
    Packed(Arc<Pack>),
    /// For the host's Python.
    Folder(PathBuf),
}

pub(super) struct Distribution {
    /// Normalised.
    key: String,
    /// The headers of its metadata.
    fields: Vec<(String, String)>,
    /// By name, the Python code that starts each.
    pub programs: BTreeMap<String, String>,
}

impl Installed {
    /// In order of name.
    pub(super) fn distributions(&self) -> Vec<Distribution> {
        let read = |folder: &String| {
            let metadata = self.text(&format!("{folder}/METADATA"))?;
            let headers =
                metadata.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(": "));
            let fields: Vec<_> = headers.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            let key = Requirement::parse(&fields.iter().find(|(name, _)| name == "Name")?.1)?.name;
            let programs =
                console_scripts(&self.text(&format!("{folder}/entry_points.txt")).unwrap_or_default());
            Some(Distribution { key, fields, programs })
        };
        let mut found: Vec<_> =
            self.names().iter().filter(|name| name.ends_with(".dist-info")).filter_map(read).collect();
        found.sort_by(|a, b| a.key.cmp(&b.key));
        found
    }

    fn names(&self) -> Vec<String> {
        match self {
            Self::Packed(pack) => pack.names().into(),
            Self::Folder(folder) => {
                let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
                entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
            }
        }
    }

    fn text(&self, path: &str) -> Option<String> {
        let bytes = match self {
            Self::Packed(pack) => pack.read(path),
            Self::Folder(folder) => std::fs::read(folder.join(path)),
        };
        Some(String::from_utf8_lossy(&bytes.ok()?).into())
    }
}

/// Each does what the script that pip would write does.
fn console_scripts(entry_points: &str) -> BTreeMap<String, String> {
    let lines = entry_points.lines().map(str::trim).skip_while(|line| *line != "[console_scripts]").skip(1);
    let script = |line: &str| {
        let (name, target) = line.split_once('=')?;
        let (module, function) = target.split('[').next()?.split_once(':')?;
        let [name, module, function] = [name, module, function].map(str::trim);
        let (top, program) = (function.split('.').next()?, Value::from(name));
        let is_dotted = |path: &str| path.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.'));
        let code = format!(
            "import sys\nfrom {module} import {top}\nsys.argv[0] = {program}\nsys.exit({function}())"
        );
        (is_dotted(module) && is_dotted(function)).then(|| (name.to_owned(), code))
    };
    lines.take_while(|line| !line.starts_with('[')).filter_map(script).collect()
}

impl Distribution {
    fn field(&self, wanted: &str) -> &str {
        self.fields.iter().find(|(name, _)| name == wanted).map_or("", |(_, value)| value)
    }

    /// Those of `all` that it depends on.
    fn requires<'a>(&self, all: &'a [Self]) -> Vec<&'a Self> {
        let lines =
            self.fields.iter().filter(|(name, value)| name == "Requires-Dist" && !value.contains("extra =="));
        let keys: Vec<_> = lines.filter_map(|(_, value)| Some(Requirement::parse(value)?.name)).collect();
        all.iter().filter(|other| keys.contains(&other.key)).collect()
    }

    fn details(&self, all: &[Self], location: &str) -> String {
        let names =
            |found: Vec<&Self>| found.iter().map(|other| other.field("Name")).collect::<Vec<_>>().join(", ");
        let users =
            all.iter().filter(|other| other.requires(all).iter().any(|needed| needed.key == self.key));
        let copied = ["Name", "Version", "Summary", "Home-page", "Author", "Author-email", "License"];
        let copied: String = copied.map(|name| format!("{name}: {}\n", self.field(name))).concat();
        format!(
            "{copied}Location: {location}\nRequires: {}\nRequired-by: {}\n",
            names(self.requires(all)),
            names(users.collect())
        )
    }
}

/// As pip prints it. The error is for `pip show` of nothing that is installed.
pub(super) fn describe(all: &[Distribution], listing: &Listing, location: &str) -> Result<String, String> {
    let rows = all.iter().map(|distribution| (distribution.field("Name"), distribution.field("Version")));
    Ok(match listing {
        Listing::Freeze => rows.map(|(name, version)| format!("{name}=={version}\n")).collect(),
        Listing::Json => format!(
            "{}\n",
            Value::from_iter(rows.map(|(name, version)| json!({"name": name, "version": version})))
        ),
        Listing::Columns => {
            let rows: Vec<_> = [("Package", "Version")].into_iter().chain(rows).collect();
            let (left, right) = rows
                .iter()
                .fold((0, 0), |(left, right), row| (left.max(row.0.len()), right.max(row.1.len())));
            let mut lines: Vec<_> =
                rows.iter().map(|(name, version)| format!("{name:left$} {version}\n")).collect();
            lines.insert(1, format!("{} {}\n", "-".repeat(left), "-".repeat(right)));
            lines.concat()
        }
        Listing::Details(names) => {
            let find = |name: &String| {
                let key = Requirement::parse(name)?.name;
                all.iter().find(|distribution| distribution.key == key)
            };
            let found: Vec<_> = names
                .iter()
                .filter_map(find)
                .map(|distribution| distribution.details(all, location))
                .collect();
            if found.is_empty() {
                return Err(format!("Package(s) not found: {}", names.join(", ")));
            }
            found.join("---\n")
        }
    })
}
