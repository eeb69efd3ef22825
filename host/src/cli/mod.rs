//! The `skillcell` command. Data goes to standard output, everything else to standard error.

mod agent;
mod cache;
mod check;
mod connect;
mod grants;
mod hook;
mod installation;
mod list;
mod project;
mod prompt;
mod run;
mod search;
mod serve;
mod show;
mod skills;
mod state;
mod terminal;
mod validate;

use crate::tasks::block_on;
use crate::text::printable;
use crate::{Result, Runtime};
use clap::{CommandFactory, Parser, Subcommand};
use installation::Installation;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::ffi::OsString;
use std::io::{self, Write};

/// Runs Agent Skills' scripts inside WebAssembly, under granted directories and limits
#[derive(Parser)]
#[command(
    name = "skillcell",
    version,
    after_help = "\
Examples:
  skillcell list ./skills
  skillcell run ./skills/unit-converter scripts/convert.py -- 26.2 mi km
  skillcell connect claude"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    List(list::Args),
    Validate(validate::Args),
    Prompt(prompt::Args),
    Search(search::Args),
    Show(show::Args),
    Run(Box<run::Args>),
    Exec(Box<run::ExecArgs>),
    Check(Box<check::Args>),
    Serve(Box<serve::Args>),
    Connect(connect::Args),
    Hook(hook::Args),
    Agent(Box<agent::Args>),
    /// Prepare the engines now instead of on first use
    Setup {
        /// Prepare numpy, pandas, matplotlib, lxml and Pillow too
        #[arg(long)]
        packages: bool,
    },
    /// Show or clear the cache of engines, packages and snapshots
    Cache(cache::Args),
    /// Show or clear the workspaces that scripts wrote to
    Workspaces(cache::Args),
    State(state::Args),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

/// Runs a command line, whose first word is the program's name, and returns the exit code.
pub fn main(args: impl IntoIterator<Item = OsString>) -> u8 {
    let mut args = args.into_iter().peekable();
    let installation = Installation(args.peek().cloned().unwrap_or_default().into());
    let command = match Cli::try_parse_from(args) {
        Ok(cli) => cli.command,
        Err(usage) => {
            drop(usage.print());
            return usage.exit_code() as u8;
        }
    };
    // Every open file of every script is a descriptor of ours.
    let limit = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: limit.map(|limit| limit.min(1 << 16)), maximum: limit },
    );

    let failure = match command {
        // A script's own exit code can be 1.
        Command::Run(_) | Command::Exec(_) => 125,
        Command::Hook(_) => 2,
        _ => 1,
    };
    // Scripts run on blocking threads, so one thread is enough for everything else.
    block_on(dispatch(command, &installation)).flatten().unwrap_or_else(|error| {
        notice(&format!("error: {error}"));
        failure
    })
}

async fn dispatch(command: Command, installation: &Installation) -> Result<u8> {
    match command {
        Command::List(args) => list::main(args),
        Command::Validate(args) => validate::main(args),
        Command::Prompt(args) => prompt::main(args),
        Command::Search(args) => search::main(args),
        Command::Show(args) => show::main(args),
        Command::Serve(args) => serve::main(*args).await,
        Command::Connect(args) => connect::main(args, installation).await,
        Command::Hook(args) => hook::main(args, installation),
        Command::Agent(args) => agent::main(*args).await,
        Command::Run(args) => run::main(*args).await,
        Command::Exec(args) => run::exec(*args).await,
        Command::State(args) => state::main(args),
        Command::Check(args) => check::main(*args).await,
        Command::Setup { packages } => {
            let runtime = Runtime::new()?;
            runtime.prepare().await?;
            if packages {
                runtime.prepare_packages().await?;
            }
            notice(&format!("the engines are ready in {}", runtime.cache_dir().display()));
            Ok(0)
        }
        Command::Cache(args) => cache::main(args, Runtime::new()?.cache_dir(), crate::cache::is_part),
        Command::Workspaces(args) => {
            cache::main(args, Runtime::new()?.workspaces_dir(), crate::Workspace::is_generated_name)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "skillcell", &mut script);
            print(script)
        }
    }
}

/// Writes data, and gives the exit code for success. A reader that has had enough is no failure.
fn print(data: impl AsRef<[u8]>) -> Result<u8> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(data.as_ref()).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(crate::Error::Io { action: "write to standard output".into(), cause })
        }
        _ => Ok(0),
    }
}

fn print_json(value: &impl serde::Serialize) -> Result<u8> {
    let json = serde_json::to_string(value)
        .map_err(|cause| crate::Error::Io { action: "write JSON".into(), cause: cause.into() })?;
    print(crate::text::json_line(&json))
}

/// Tells the user something. The text may quote a skill.
fn notice(text: &str) {
    drop(writeln!(io::stderr(), "skillcell: {}", printable(text)));
}
