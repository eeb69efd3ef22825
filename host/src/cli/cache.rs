//! `skillcell cache` and `skillcell workspaces`: the two folders that grow with use.

#![expect(clippy::disallowed_methods, reason = "these folders are skillcell's own")]

use super::{notice, print};
use crate::Result;
use crate::cache::disk_usage;
use crate::error::IoContext;
use crate::text::printable;
use std::fs;
use std::path::Path;

#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(value_enum, default_value = "show")]
    action: Action,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Print the folder, and the size of each part
    Show,
    /// Delete every part
    Clear,
}

pub(super) fn main(args: Args, folder: &Path, is_ours: fn(&str) -> bool) -> Result<u8> {
    // The user may have pointed us at a folder that holds other things too.
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut parts: Vec<_> = entries
        .filter(|entry| entry.file_name().to_str().is_some_and(is_ours))
        .map(|entry| entry.path())
        .collect();
    parts.sort();
    match args.action {
        Action::Show => {
            let line = |part: &Path| {
                format!(
                    "{:>10}  {}\n",
                    mebibytes(disk_usage(part)),
                    part.file_name().unwrap_or_default().display()
                )
            };
            let lines: String = parts.iter().map(|part| line(part)).collect();
            print(printable(&format!("{}\n{lines}", folder.display())).as_bytes())
        }
        Action::Clear => {
            let freed = parts.iter().map(|part| disk_usage(part)).sum();
            parts.iter().try_for_each(|part| fs::remove_dir_all(part).doing("delete", part))?;
            notice(&format!("freed {} in {}", mebibytes(freed), folder.display()));
            Ok(0)
        }
    }
}

pub(super) fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}
