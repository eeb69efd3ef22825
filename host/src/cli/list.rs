//! `skillcell list`.

use serde_json::{Value, json};

use super::skills::{Roots, table};
use super::{notice, print, print_json};
use crate::catalog::{Catalog, Rule, Skill};
use crate::{Result, Runtime};

/// List the skills that are found, and every problem with them
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    roots: Roots,
    /// Print the skills and the diagnostics as one JSON object
    #[arg(long)]
    json: bool,
}

pub(super) fn main(Args { roots: Roots { roots, filters }, json }: Args) -> Result<u8> {
    let catalog = Catalog::scan(&Runtime::new()?, filters.options(&roots))?;
    if json {
        print_json(
            &json!({"skills": Value::from_iter(catalog.skills().iter().map(describe)), "diagnostics": catalog.diagnostics()}),
        )?;
    } else {
        print(table(catalog.skills().iter()))?;
        for diagnostic in catalog.diagnostics() {
            notice(&format!("{}: {diagnostic}", diagnostic.severity));
        }
        if catalog.skills().is_empty() {
            notice(
                "no skills were found; a skill is a folder with a SKILL.md, and `skillcell list --help` names the default roots",
            );
        }
    }
    Ok(u8::from(catalog.errors().any(|error| filters.strict || error.rule == Rule::UnknownSkill)))
}

fn describe(skill: &Skill) -> Value {
    json!({
        "name": skill.name(),
        "description": skill.description(),
        "path": skill.path().to_string_lossy(),
        "allowed_tools": skill.allowed_tools(),
        "scripts": skill.scripts().inspect_err(|error| notice(&format!("warning: {error}"))).unwrap_or_default(),
        "hidden": skill.is_hidden(),
        "frontmatter": skill.frontmatter(),
    })
}
