//! `skillcell serve`.

#![expect(clippy::disallowed_methods, reason = "the operator names these paths")]

use std::fs::File;
use std::net::ToSocketAddrs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::grants::{GrantArgs, parse_seconds};
use super::skills::Roots;
use super::{notice, print};
use crate::catalog::Catalog;
use crate::error::IoContext;
use crate::mcp::{HttpOptions, HttpTransport, Server};
use crate::policy::parse_size;
use crate::text::printable;
use crate::tools::{Layout, Tools};
use crate::{Error, Result, Runtime};

/// Serve skills to MCP clients
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillcell serve ./skills --workspace .
  skillcell serve ./skills --policy policy.toml --ask
  skillcell serve ~/.skillz --tools per-skill
  SKILLCELL_TOKEN=... skillcell serve /skills --transport http --host 0.0.0.0 --allow-host skills.example.org")]
pub(super) struct Args {
    #[command(flatten)]
    roots: Roots,
    /// Which tools to offer
    #[arg(long, value_enum, default_value_t, value_name = "LAYOUT")]
    tools: Layout,
    /// How clients connect
    #[arg(long, value_enum, default_value_t = Transport::Stdio)]
    transport: Transport,
    /// Ask the user, through the client, whether to grant a host or path that a script was refused
    #[arg(long)]
    ask: bool,
    /// How long to wait for the answer
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = parse_seconds, requires = "ask")]
    ask_timeout: Duration,
    /// Do not reload skills when their files change
    #[arg(long)]
    no_watch: bool,
    /// Delete a client's workspace, and what scripts wrote there, when the client has gone
    #[arg(long)]
    discard_workspaces: bool,
    /// How many scripts run at once
    #[arg(long, value_name = "N", default_value_t = 32)]
    max_running: usize,
    /// How many more may wait, before calls are answered as busy
    #[arg(long, value_name = "N", default_value_t = 256)]
    max_waiting: usize,
    /// Print the skills and exit
    #[arg(long)]
    list_skills: bool,
    /// Log every call
    #[arg(long)]
    verbose: bool,
    /// Also log every call to a file that only you can read [default: serve.log beside the workspaces]
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true)]
    log: Option<Option<PathBuf>>,
    #[command(flatten)]
    http: HttpArgs,
    #[command(flatten)]
    grants: GrantArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Transport {
    /// One client, on standard input and output
    Stdio,
    /// Streamable HTTP
    Http,
    /// The older HTTP+SSE
    Sse,
}

#[derive(clap::Args)]
#[command(next_help_heading = "HTTP")]
struct HttpArgs {
    /// The address to listen on; one that is not loopback needs a token
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = 8000)]
    port: u16,
    /// The path of the Streamable HTTP endpoint
    #[arg(long, default_value = "/mcp")]
    path: String,
    /// Require the bearer token in this file [default: $SKILLCELL_TOKEN, if it is set]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Also answer requests addressed to this name
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// Also answer requests from this web origin
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// Keep no sessions, so that any replica can answer any request
    #[arg(long)]
    stateless: bool,
    /// The largest request [default: 4M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_body: Option<u64>,
    /// How many sessions are kept before an idle one is ended for each new one [default: 10000]
    #[arg(long, value_name = "N")]
    max_sessions: Option<usize>,
    /// How long a client may stall in sending a request or reading a reply [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    client_timeout: Option<Duration>,
    /// Tell clients apart by this header, which your proxy always sets [default: by their address]
    #[arg(long, value_name = "NAME")]
    client_header: Option<String>,
}

pub(super) async fn main(args: Args) -> Result<u8> {
    if args.ask && args.transport != Transport::Stdio {
        return Err(Error::policy(
            "--ask works only on stdio: over HTTP, any client could grant itself anything",
        ));
    }
    let policy = args.grants.live_policy()?;
    let general = policy.current().settings_for(Path::new(""));
    let mut builder = Runtime::builder().max_running(args.max_running).max_waiting(args.max_waiting);
    // Each HTTP client, and each copy of a skill, gets a folder of its own in there.
    let is_shared = args.transport != Transport::Stdio || args.tools == Layout::PerSkill;
    if let Some(folder) = general.workspace.as_ref().filter(|_| is_shared) {
        builder = builder.workspaces_dir(folder);
    }
    let runtime = builder.build()?;
    let catalog = args.roots.filters.load(&runtime, &args.roots.roots)?;
    if args.list_skills {
        return print(listing(&catalog));
    }
    start_logging(args.verbose, args.log.map(open_log).transpose()?);
    if catalog.skills().is_empty() {
        notice("no skills were found; `skillcell serve --help` names the default roots");
    }
    runtime.prepare_in_background();
    let catalog = if args.no_watch { catalog.into() } else { catalog.watch() };
    let tools =
        Tools::builder(catalog).layout(args.tools).policy(policy).discard_workspaces(args.discard_workspaces);
    let server = Server::new(tools.build());
    let server = if args.ask { server.ask(args.ask_timeout) } else { server };
    // Whatever has started by the time of a signal can run to its time limit.
    let grace = general.timeout.unwrap_or(Duration::from_secs(60)).saturating_add(Duration::from_secs(5));
    tokio::spawn(stop_on_signal(server.clone(), grace).doing("watch for", "signals")?);
    match args.transport {
        Transport::Stdio => server.serve_stdio().await?,
        Transport::Http => serve_http(&server, HttpTransport::Streamable, args.http).await?,
        Transport::Sse => serve_http(&server, HttpTransport::Sse, args.http).await?,
    }
    Ok(0)
}

async fn serve_http(server: &Server, transport: HttpTransport, args: HttpArgs) -> Result<()> {
    let mut options = HttpOptions::default().transport(transport).path(&args.path).stateless(args.stateless);
    options = args.allow_host.into_iter().fold(options, HttpOptions::allow_host);
    options = args.allow_origin.into_iter().fold(options, HttpOptions::allow_origin);
    options = args.max_sessions.into_iter().fold(options, HttpOptions::max_sessions);
    options = args.client_timeout.into_iter().fold(options, HttpOptions::client_timeout);
    options = args.client_header.into_iter().fold(options, HttpOptions::client_header);
    if let Some(bytes) = args.max_body {
        options = options.max_body(usize::try_from(bytes).unwrap_or(usize::MAX));
    }
    let from_file = args
        .token_file
        .map(|path| std::fs::read_to_string(&path).doing("read the token in", &path))
        .transpose()?;
    if let Some(token) =
        from_file.or_else(|| Some(std::env::var_os("SKILLCELL_TOKEN")?.to_string_lossy().into_owned()))
    {
        options = options.token(token.trim_start_matches('\u{feff}').trim());
    }
    let addresses = (args.host.trim_matches(['[', ']']), args.port)
        .to_socket_addrs()
        .doing("find the host", &args.host)?;
    let address = addresses
        .min_by_key(|address| address.is_ipv6())
        .ok_or_else(|| Error::Mcp(format!("{} has no address", args.host)))?;
    let (address, serving) = server.listen(address, options).await?;
    let path = if transport == HttpTransport::Sse { "sse" } else { args.path.trim_matches('/') };
    notice(&format!("serving at http://{address}/{path}"));
    serving.await;
    Ok(())
}

/// The first signal lets calls finish, and a second does not wait.
fn stop_on_signal(server: Server, grace: Duration) -> std::io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        tracing::info!("stopping");
        tokio::select! {
            () = server.stop(grace) => {}
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        server.stop(Duration::ZERO).await;
    })
}

/// In skillz's format.
fn listing(catalog: &Catalog) -> String {
    if catalog.skills().is_empty() {
        return "No skills were found.\n".into();
    }
    let line = |skill: &crate::Skill| {
        let frontmatter = skill.frontmatter();
        let name = frontmatter.get("name").and_then(|name| name.as_str()).unwrap_or(skill.name()).trim();
        let line = format!("- {name} (slug: {}) -> {}", skill.name(), skill.path().display());
        format!("{}\n", printable(&line.replace('\n', " ")))
    };
    catalog.skills().iter().map(line).collect()
}

fn open_log(path: Option<PathBuf>) -> Result<File> {
    let path = match path {
        Some(path) => path,
        None => {
            let folder = crate::run::user_folder("XDG_STATE_HOME", ".local/state")
                .ok_or_else(|| Error::Mcp("there is no home folder for the log; use --log=FILE".into()))?;
            std::fs::create_dir_all(&folder).doing("create", &folder)?;
            folder.join("serve.log")
        }
    };
    let file = crate::run::open_private_log(&path).doing("open the log", &path)?;
    notice(&format!("logging to {}", path.display()));
    Ok(file)
}

/// rmcp's own lines stay out: they quote whole requests, and call each lost connection an error.
fn start_logging(verbose: bool, file: Option<File>) {
    let up_to = |level| Targets::new().with_target("skillcell", level);
    let layer = || tracing_subscriber::fmt::layer().with_ansi(false).with_target(false);
    let stderr = layer()
        .with_writer(std::io::stderr)
        .with_filter(up_to(if verbose { Level::DEBUG } else { Level::WARN }))
        .boxed();
    let file = file.map(|file| layer().with_writer(Arc::new(file)).with_filter(up_to(Level::DEBUG)).boxed());
    // A program that embeds the command line may have set up logging already.
    _ = tracing_subscriber::registry().with(Vec::from_iter([stderr].into_iter().chain(file))).try_init();
}
