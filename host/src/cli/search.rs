//! `skillcell search`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::skills::{Filters, table};
use super::{notice, print, print_json};
use crate::catalog::Match;
use crate::{Result, Runtime};

/// Find the skills that best fit a task
#[derive(clap::Args)]
pub(super) struct Args {
    /// The task, or a few keywords
    #[arg(required = true)]
    query: Vec<String>,
    /// Look under this root [default: the usual roots]
    #[arg(long = "skills", value_name = "ROOT")]
    roots: Vec<PathBuf>,
    #[command(flatten)]
    filters: Filters,
    /// The most results to print
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
    /// Print the results, best first, as one JSON object
    #[arg(long)]
    json: bool,
}

pub(super) fn main(args: Args) -> Result<u8> {
    let matches =
        args.filters.load(&Runtime::new()?, &args.roots)?.search(&args.query.join(" "), args.limit)?;
    if args.json {
        let describe = |Match { skill, score }: &Match| json!({"name": skill.name(), "description": skill.description(), "path": skill.path().to_string_lossy(), "score": score});
        return print_json(&json!({"skills": Value::from_iter(matches.iter().map(describe))}));
    }
    if matches.is_empty() {
        notice("no skill matches; try other words");
    }
    print(table(matches.iter().map(|found| &found.skill)))
}
