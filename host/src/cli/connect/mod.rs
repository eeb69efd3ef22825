//! `skillcell connect`: writes a client's settings.

#![expect(clippy::disallowed_methods, reason = "these are the user's own settings files")]

mod clients;
mod json;
mod toml;

use super::{Installation, notice, print};
use crate::catalog::{Catalog, LoadOptions};
use crate::error::IoContext;
use crate::policy::{real_path, replace_file};
use crate::{Error, Policy, Result, Runtime};
use clients::{Client, Launch};
use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// The server's name in a client's settings.
const NAME: &str = "skillcell";
/// Clients run the command unconfined after any other failure, such as a missing program.
const HOOK_ENDING: &str = " || exit 2";
/// The variables that skillcell reads, by how their names start. Some clients withhold them.
const VARIABLES: &str = "SKILLCELL_ PIP_ UV_ NPM_CONFIG_ XDG_CACHE_HOME XDG_CONFIG_HOME XDG_STATE_HOME SSL_C \
    REQUESTS_CA_BUNDLE HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NETRC TZ";

/// Set up a client to use skillcell's server, and to run skills' scripts in the sandbox
///
/// It keeps everything else in the client's settings, and approves no tool for you.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillcell connect claude
  skillcell connect codex ~/skills --policy ~/skillcell.toml")]
pub(super) struct Args {
    client: Client,
    /// Folders or archives of skills, strongest first [default: the usual roots]
    #[arg(value_name = "ROOT")]
    roots: Vec<PathBuf>,
    /// The policy file for the scripts
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Where the server's scripts work [default: the folder in which the client is started]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Show the settings, and change nothing
    #[arg(long)]
    print: bool,
    /// Take skillcell out of the client's settings
    #[arg(long, conflicts_with_all = ["print"])]
    remove: bool,
}

/// One thing of ours in a settings file.
enum Entry {
    Server { section: &'static str, fields: serde_json::Value },
    Hook { event: &'static str, matcher: &'static str, command: String },
}

fn is_our_hook(command: &str) -> bool {
    let words = shlex::split(command).unwrap_or_default();
    matches!(&words[..], [program, hook, ..] if hook == "hook" && program.rsplit('/').next().is_some_and(|name| name.starts_with(NAME)))
}

pub(super) async fn main(args: Args, installation: &Installation) -> Result<u8> {
    let home =
        std::env::home_dir().ok_or_else(|| Error::unsupported("there is no home folder; set $HOME"))?;
    let mut files: BTreeMap<PathBuf, Vec<Entry>> = BTreeMap::new();
    for (path, entry) in args.client.entries(&launch(&args, installation)?, &home, &real_path(".".as_ref())) {
        files.entry(path).or_default().push(entry);
    }
    // Every file is read before any is written, so that a broken one changes nothing.
    let mut changes = Vec::new();
    for (path, entries) in &files {
        let old = match fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.doing("read", path)?,
        };
        let new = edited(path, &old, entries, !args.remove)?;
        changes.push((path, entries, (new != old).then_some(new)));
    }
    if !args.print && !args.remove {
        let runtime = Runtime::new()?;
        let count = Catalog::scan(&runtime, LoadOptions::new(&args.roots))?.accepted()?.skills().len();
        notice(&format!("skills found from here: {count}"));
        // A first call would be slow, and inside Codex's own sandbox the cache cannot be written.
        runtime.prepare().await?;
    }
    for (path, entries, new) in changes {
        // The rest of the file is not shown, since it may hold credentials.
        let ours = edited(path, "", entries, true)?;
        let heading = match new {
            _ if args.print => "For",
            None => "No change to",
            Some(new) => {
                replace(path, &new)?;
                if args.remove { "Removed from" } else { "Written to" }
            }
        };
        let shown = if heading == "No change to" { ".".into() } else { format!(":\n{}", ours.trim_end()) };
        print(format!("{heading} {}{shown}\n", path.display()))?;
    }
    if !args.print && !args.remove {
        notice(args.client.next_step());
    }
    Ok(0)
}

fn launch(args: &Args, installation: &Installation) -> Result<Launch> {
    let text = |path: &PathBuf| real_path(path).to_string_lossy().into_owned();
    let policy =
        args.policy.as_ref().filter(|_| !args.remove).map(Policy::from_file).transpose()?.unwrap_or_default();
    let is_read =
        |name: &String| VARIABLES.split_whitespace().any(|start| name.to_uppercase().starts_with(start));
    let set = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let mut variables: Vec<String> = set.filter(is_read).chain(policy.variables()).collect();
    variables.sort();
    variables.dedup();
    Ok(Launch {
        program: installation.program()?,
        roots: args.roots.iter().map(text).collect(),
        workspace: args.workspace.clone().or(policy.settings_for("".as_ref()).workspace).as_ref().map(text),
        options: args.policy.iter().flat_map(|file| ["--policy".into(), text(file)]).collect(),
        variables,
    })
}

fn edited(path: &Path, old: &str, entries: &[Entry], is_wanted: bool) -> Result<String> {
    let is_toml = path.extension().is_some_and(|extension| extension == "toml");
    let (mark, old) = old.split_at(old.len() - old.trim_start_matches('\u{feff}').len());
    let new = entries.iter().try_fold(old.to_owned(), |text, entry| match entry {
        Entry::Server { section, fields } if is_toml => toml::edit(&text, section, fields, is_wanted),
        _ => json::edit(&text, entry, is_wanted),
    });
    let broken = |reason| {
        Error::unsupported(format!(
            "cannot edit {}: {reason}. Mend it and try again; nothing was changed",
            path.display()
        ))
    };
    Ok(mark.to_owned() + &new.map_err(broken)?)
}

/// A file with nothing left in it goes.
fn replace(path: &Path, text: &str) -> Result<()> {
    if !path.is_symlink() && text.chars().all(|c| c.is_whitespace() || c == '{' || c == '}') {
        return fs::remove_file(path).doing("remove", path);
    }
    replace_file(path, text)
}
