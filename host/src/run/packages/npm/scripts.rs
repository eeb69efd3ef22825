//! `npm run`: turns a script of a `package.json` into a command line.

use crate::error::{Error, Result};
use crate::languages::NpmScript;
use crate::text::shell_word;
use serde_json::Value;
use std::path::Path;

/// As npm does, it runs in the package's folder, between the script's `pre` and `post` scripts.
pub(in crate::run::packages) fn command_line(
    script: &NpmScript,
    manifest: &[u8],
    folder: &Path,
) -> Result<Vec<String>> {
    let manifest: Value = serde_json::from_str(&encoding_rs::UTF_8.decode(manifest).0)
        .map_err(|error| Error::packages(format!("package.json is not valid JSON: {error}")))?;
    let NpmScript { name, args, is_optional, .. } = script;
    if !manifest["scripts"][name].is_string() && !is_optional {
        let known = manifest["scripts"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        return Err(Error::packages(format!(
            "package.json has no script {name:?}; it has: {}",
            Vec::from_iter(known).join(", ")
        )));
    }
    let step = |event: String, args: &[String]| {
        let words = args.iter().map(|arg| format!(" {}", shell_word(arg)));
        let line: String =
            [manifest["scripts"][&event].as_str()?.to_owned()].into_iter().chain(words).collect();
        Some(format!(" && npm_lifecycle_event={} bash -c {}", shell_word(&event), shell_word(&line)))
    };
    let steps = [step(format!("pre{name}"), &[]), step(name.clone(), args), step(format!("post{name}"), &[])];
    let about = ["name", "version"]
        .map(|key| format!("npm_package_{key}={}", shell_word(manifest[key].as_str().unwrap_or_default())));
    let start = format!(
        "export INIT_CWD=\"$PWD\" {} && cd {}",
        about.join(" "),
        shell_word(&folder.to_string_lossy())
    );
    Ok(vec!["bash".into(), "-c".into(), [start].into_iter().chain(steps.into_iter().flatten()).collect()])
}
