//! `skillcell show`.

use std::io::IsTerminal;
use std::path::PathBuf;

use super::{notice, print, skills};
use crate::text::printable;
use crate::{Result, Runtime};

/// Print a skill's instructions as a model gets them, or one of its files
#[derive(clap::Args)]
pub(super) struct Args {
    /// A skill's name, or the path of its folder or archive
    skill: PathBuf,
    /// A file, relative to the skill
    file: Option<PathBuf>,
    /// Look for a skill's name under this root [default: the usual roots]
    #[arg(long = "skills", value_name = "ROOT")]
    roots: Vec<PathBuf>,
}

pub(super) fn main(args: Args) -> Result<u8> {
    let skill = skills::find(&Runtime::new()?, &args.skill, &args.roots)?;
    let Some(file) = args.file else {
        return print(printable(&skill.instructions()?.text).as_bytes());
    };
    let bytes = skill.read(file)?;
    match str::from_utf8(&bytes) {
        _ if !std::io::stdout().is_terminal() => print(&bytes),
        Ok(text) => print(printable(text).as_bytes()),
        Err(_) => {
            notice("that file is not text; redirect the output to save it");
            Ok(1)
        }
    }
}
