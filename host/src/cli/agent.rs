//! `skillcell agent`.

use std::path::PathBuf;

use futures::StreamExt;
use tokio::signal::unix::{SignalKind, signal};

use super::grants::GrantArgs;
use super::skills::Filters;
use super::{notice, print, print_json};
use crate::agent::{Chunk, Config, Content, Model, SkillAgent};
use crate::error::IoContext;
use crate::text::printable;
use crate::tools::Layout;
use crate::{Result, Runtime};

/// How much of a tool's arguments and response is shown.
const PREVIEW_BYTES: usize = 200;

/// Give a task to a language model that can use the skills
#[derive(clap::Args)]
#[command(after_help = "\
The key comes from OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY.

Examples:
  skillcell agent --model ollama/qwen3 --skills ./skills 'How far is 26.2 miles in km?'
  skillcell agent --model openai/local --base-url http://localhost:8080/v1 'Write a haiku'")]
pub(super) struct Args {
    /// What to do
    task: String,
    /// The provider is ollama, openai (also for compatible servers), anthropic or gemini
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: String,
    /// The server, if it is not the provider's usual one
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// A folder or archive of skills [default: the usual roots]
    #[arg(long, value_name = "ROOT")]
    skills: Vec<PathBuf>,
    /// The system message, to which the catalog is appended
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// How many times the model is called with tools
    #[arg(long, value_name = "N", default_value_t = Config::default().max_iterations)]
    max_iterations: usize,
    /// Which skill tools to offer
    #[arg(long, value_enum, default_value_t, value_name = "LAYOUT")]
    tools: Layout,
    /// Print each step as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    grants: GrantArgs,
}

pub(super) async fn main(args: Args) -> Result<u8> {
    let model = args.base_url.iter().try_fold(Model::new(&args.model)?, |model, url| model.base_url(url))?;
    let runtime = Runtime::new()?;
    let catalog = args.filters.load(&runtime, &args.skills)?;
    if catalog.skills().is_empty() {
        notice("no skills were found; name their folder with --skills");
    }
    let agent = SkillAgent::builder(model, catalog).system_message(args.system.unwrap_or_default());
    let agent = agent
        .max_iterations(args.max_iterations)
        .layout(args.tools)
        .policy(args.grants.policy()?)
        .build()
        .await?;

    let mut interrupt = signal(SignalKind::interrupt()).doing("watch for", "signals")?;
    let (mut chunks, mut screen) = (agent.stream(args.task), Screen::default());
    loop {
        let chunk = tokio::select! {
            chunk = chunks.next() => chunk,
            _ = interrupt.recv() => return Ok(130),
        };
        match chunk {
            Some(Ok(chunk)) if args.json => print_json(&chunk)?,
            Some(Ok(chunk)) => screen.show(chunk)?,
            Some(Err(error)) => return screen.end_line().and(Err(error)),
            None => return Ok(0),
        };
    }
}

/// The model's text goes to standard output, and its reasoning and tool calls to standard error.
#[derive(Default)]
struct Screen {
    in_text: bool,
    in_thought: bool,
}

impl Screen {
    fn end_line(&mut self) -> Result<u8> {
        if std::mem::take(&mut self.in_thought) {
            eprintln!();
        }
        print(if std::mem::take(&mut self.in_text) { "\n" } else { "" })
    }

    fn show(&mut self, chunk: Chunk) -> Result<u8> {
        match chunk.content {
            Content::Thinking(text) => {
                self.in_thought = true;
                eprint!("{}", printable(&text));
            }
            Content::Generating(text) => {
                if self.in_thought {
                    self.end_line()?;
                }
                self.in_text = !text.ends_with('\n');
                print(printable(&text).as_bytes())?;
            }
            Content::ToolCalling(call) => {
                self.end_line()?;
                let outcome = if call.is_error { "failed" } else { "gave" };
                notice(&format!(
                    "{} {}\n  {outcome}: {}",
                    preview(&call.name),
                    preview(&call.arguments.to_string()),
                    preview(&call.response)
                ));
            }
            Content::Done(run) => {
                self.end_line()?;
                if run.truncated {
                    notice("the provider cut the answer short");
                }
            }
        }
        Ok(0)
    }
}

fn preview(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(PREVIEW_BYTES)];
    format!(
        "{}{}",
        kept.split_whitespace().collect::<Vec<_>>().join(" "),
        if kept.len() < text.len() { "…" } else { "" }
    )
}
