//! Keeps a jailed program that has a skill's own grants from running other code with them.
//!
//! The kernel cannot tell loading a file from reading it. So writable folders are mounted without
//! leave to execute, and Python, bash and Node each start with a few lines that check what they load.
//! Those lines need not withstand the skill's own code, which has the grants anyway.

use super::layout::{Item, JailLayout};
use crate::conventions::{BIN, own_path};
use crate::sandbox::Files;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const FOLDER: &str = own_path!("/guards");
const FILES: [(&str, &str); 4] = [
    ("sitecustomize.py", include_str!("sitecustomize.py")),
    ("node.cjs", include_str!("node.cjs")),
    ("bash.sh", include_str!("bash.sh")),
    ("source.sh", include_str!("source.sh")),
];

pub(super) fn install(
    layout: &mut JailLayout,
    env: &mut BTreeMap<String, String>,
    files: &Files,
    skill: &[PathBuf],
) {
    // Whether code may come from each folder. The longest that matches counts.
    let mut verdicts: BTreeMap<&Path, bool> = BTreeMap::new();
    verdicts.extend(layout.items.iter().map(|(at, item)| (at.as_path(), !matches!(item, Item::Writable(_)))));
    let granted = layout.items.keys().filter(|at| files.mounts.shows_host_at(at) && !layout.is_installed(at));
    verdicts.extend(granted.map(|at| (at.as_path(), false)));
    verdicts.extend(
        files.mounts.iter().filter(|mount| mount.at == mount.real).map(|mount| (mount.at.as_path(), false)),
    );
    verdicts.extend(skill.iter().map(|folder| (folder.as_path(), true)));
    let verdicts: Vec<_> =
        verdicts.into_iter().rev().map(|(at, allowed)| (format!("{}/", at.display()), allowed)).collect();

    let for_bash = verdicts.iter().map(|(folder, allowed)| format!("{folder}\0{allowed}\0")).collect();
    let lists = [("folders", for_bash), ("folders.json", serde_json::json!(verdicts).to_string())];
    for (name, text) in FILES.map(|(name, text)| (name, text.to_owned())).into_iter().chain(lists) {
        layout.items.insert(Path::new(FOLDER).join(name), Item::Text(text));
    }
    // dash reads no file at its start.
    layout.items.insert(Path::new(BIN).join("sh"), Item::Text("#!/bin/sh\nexec bash \"$@\"\n".into()));
    layout.may_execute_written = false;

    let search = env.remove("PYTHONPATH").map(|search| format!(":{search}")).unwrap_or_default();
    env.insert("PYTHONPATH".into(), format!("{FOLDER}{search}"));
    env.insert("BASH_ENV".into(), format!("{FOLDER}/bash.sh"));
    let options = env.remove("NODE_OPTIONS").unwrap_or_default();
    env.insert("NODE_OPTIONS".into(), format!("--require {FOLDER}/node.cjs {options}"));
}
