//! `skillcell validate`.

use std::path::PathBuf;

use serde_json::json;

use super::{notice, print, print_json};
use crate::catalog::{Catalog, Diagnostic, Position, Skill};
use crate::text::printable;
use crate::{Result, Runtime};

/// Check skills strictly against the Agent Skills specification
///
/// Exits with 1 if there is an error. Warnings do not fail the check.
#[derive(clap::Args)]
pub(super) struct Args {
    /// A skill's folder, SKILL.md or archive, or a folder of skills
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Print the verdict and the diagnostics as one JSON object
    #[arg(long)]
    json: bool,
}

pub(super) fn main(args: Args) -> Result<u8> {
    let catalog = Catalog::validate(&Runtime::new()?, &args.paths)?;
    let errors = catalog.errors().count();
    if args.json {
        let skills: Vec<&str> = catalog.skills().iter().map(Skill::name).collect();
        print_json(&json!({"valid": errors == 0, "skills": skills, "diagnostics": catalog.diagnostics()}))?;
    } else {
        print(printable(&catalog.diagnostics().iter().map(annotate).collect::<String>()).as_bytes())?;
        notice(&format!(
            "valid skills: {}, errors: {errors}, warnings: {}",
            catalog.skills().len(),
            catalog.diagnostics().len() - errors
        ));
    }
    Ok(u8::from(errors > 0))
}

fn annotate(diagnostic: &Diagnostic) -> String {
    let Diagnostic { path, severity, rule, message, fix, position } = diagnostic;
    let here = std::env::current_dir().unwrap_or_default();
    let path = path
        .strip_prefix(here)
        .ok()
        .filter(|path| !path.as_os_str().is_empty())
        .unwrap_or(path)
        .display()
        .to_string()
        .replace('\n', " ");
    let place = match position {
        Some(Position { line, column, excerpt }) => {
            let (margin, indent) = (" ".repeat(line.to_string().len()), " ".repeat(*column as usize - 1));
            format!("{path}:{line}\n {line} | {excerpt}\n {margin} | {indent}^")
        }
        None => path,
    };
    format!("{severity}[{rule}]: {message}\n --> {place}\n  fix: {fix}\n\n")
}
