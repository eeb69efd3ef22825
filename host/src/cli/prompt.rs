//! `skillcell prompt`.

use super::skills::Roots;
use super::{notice, print};
use crate::catalog::PromptFormat;
use crate::policy::parse_size;
use crate::{Result, Runtime};

/// How many of the skills that were left out are named.
const MAX_NAMED: usize = 20;

/// Print the catalog for a system prompt
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    roots: Roots,
    /// The layout
    #[arg(long, value_enum, default_value_t)]
    format: PromptFormat,
    /// The most bytes to print [default: 64K]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    budget: Option<u64>,
}

pub(super) fn main(args: Args) -> Result<u8> {
    let catalog = args.roots.filters.load(&Runtime::new()?, &args.roots.roots)?;
    // One byte is for the line break that ends the output.
    let budget = args.budget.map(|bytes| usize::try_from(bytes.saturating_sub(1)).unwrap_or(usize::MAX));
    let mut prompt = catalog.prompt_with(args.format, budget)?;
    if prompt.shortened > 0 {
        notice(&format!("descriptions that were cut to fit: {}; --budget gives more room", prompt.shortened));
    }
    if !prompt.omitted.is_empty() {
        let more = if prompt.omitted.len() > MAX_NAMED { ", …" } else { "" };
        let names = prompt.omitted[..prompt.omitted.len().min(MAX_NAMED)].join(", ");
        notice(&format!(
            "skills that were left out: {} ({names}{more}); raise --budget, or choose with --include",
            prompt.omitted.len()
        ));
    }
    if !prompt.text.is_empty() && !prompt.text.ends_with('\n') {
        prompt.text.push('\n');
    }
    print(prompt.text)
}
