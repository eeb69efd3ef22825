//! `skillcell state`.

use super::cache::mebibytes;
use super::{notice, print};
use crate::policy::real_path;
use crate::run::Home;
use crate::text::printable;
use crate::{Error, Result, Runtime};
use std::path::{Path, PathBuf};

/// Show or clear what skills have saved in their homes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillcell state
  skillcell state clear ./skills/notes")]
pub(super) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Delete one skill's home, or all of them
    Clear {
        /// A skill's name, or the path of its folder or archive, even if that has gone
        skill: Option<PathBuf>,
    },
}

pub(super) fn main(args: Args) -> Result<u8> {
    let runtime = Runtime::new()?;
    let homes = match args.action {
        None => return print(printable(&listing(&runtime)).as_bytes()),
        Some(Action::Clear { skill: None }) => runtime.homes(),
        Some(Action::Clear { skill: Some(skill) }) => homes_of(&runtime, &skill)?,
    };
    let freed = homes.iter().map(Home::size).sum();
    homes.iter().try_for_each(Home::clear)?;
    notice(&format!("freed {} in {}", mebibytes(freed), runtime.homes_dir().display()));
    Ok(0)
}

fn listing(runtime: &Runtime) -> String {
    let line = |home: &Home| {
        let skill =
            home.skill.as_ref().map_or("commands with no skill".into(), |skill| skill.to_string_lossy());
        format!("{:>10}  {skill}\n{:12}{}\n", mebibytes(home.size()), "", home.folder.display())
    };
    format!("{}\n{}", runtime.homes_dir().display(), runtime.homes().iter().map(line).collect::<String>())
}

fn homes_of(runtime: &Runtime, given: &Path) -> Result<Vec<Home>> {
    let not_found = match super::skills::find(runtime, given, &[]) {
        Ok(skill) => return Ok(vec![skill.home()]),
        Err(error) => error,
    };
    // It may have been removed since, or lie under some other root.
    let is_meant = |home: &Home| {
        home.skill.as_ref().is_some_and(|skill| *skill == real_path(given) || skill.ends_with(given))
    };
    let homes: Vec<_> = runtime.homes().into_iter().filter(is_meant).collect();
    match homes.len() {
        0 => Err(not_found),
        1 => Ok(homes),
        count => Err(Error::policy(format!(
            "{count} skills called {} have a home; give the path that `skillcell state` shows",
            given.display()
        ))),
    }
}
