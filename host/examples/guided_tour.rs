//! A tour of the library, from finding skills to an agent that uses them.
//!
//!     cargo run --release --example guided_tour -- ollama/qwen3 [BASE_URL]
//!
//! Without a model it stops after the steps that need none.

use futures::StreamExt;
use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use serde_json::json;
use skillcell::agent::{Config, Content, Model, SkillAgent};
use skillcell::tools::Tools;
use skillcell::{Runtime, mcp};

const SKILLS: &str = "./skills";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("1. Discover");
    let runtime = Runtime::new()?;
    let catalog = runtime.load([SKILLS]).await?;
    for skill in catalog.skills() {
        println!("{} has the scripts {:?}", skill.name(), skill.scripts()?);
    }

    println!("\n2. The catalog, for a system prompt\n{}", catalog.prompt());

    println!("\n3. Load one skill\n{}", catalog.get("haiku-poet")?.instructions()?.text);

    println!("\n4. Call it from an MCP client");
    let server = mcp::Server::new(Tools::builder(catalog.clone()).build());
    let (ours, theirs) = tokio::io::duplex(4096);
    let (input, output) = tokio::io::split(ours);
    tokio::spawn(async move { server.serve_io(input, output).await });
    let client = ().serve(theirs).await?;
    let arguments =
        json!({"name": "unit-converter", "script": "scripts/convert.py", "args": ["5", "km", "mi"]});
    let request =
        CallToolRequestParams::new("run_skill_script").with_arguments(serde_json::from_value(arguments)?);
    println!("{}", json!(client.call_tool(request).await?.content));
    client.cancel().await?;

    let mut args = std::env::args().skip(1);
    let Some(name) = args.next() else { return Ok(()) };
    let model = args.try_fold(Model::new(&name)?, |model, url| model.base_url(&url))?;

    println!("\n5. Run an agent");
    let agent = SkillAgent::builder(model.clone(), catalog.clone()).build().await?;
    println!("{}", agent.run("Write a haiku about rain.").await?.answer);

    println!("\n6. Stream one, and see it use a script");
    let mut chunks = agent.stream("How far is 26.2 miles in kilometres?");
    while let Some(chunk) = chunks.next().await {
        match chunk?.content {
            Content::Thinking(text) | Content::Generating(text) => print!("{text}"),
            Content::ToolCalling(call) => println!("[{}: {}]", call.name, call.response.trim()),
            Content::Done(_) => println!(),
        }
    }

    println!("\n7. Give scripts context that the model neither sees nor chooses");
    let agent = SkillAgent::builder(model.clone(), runtime.load(["./host/examples/skills"]).await?);
    let agent = agent.script_env("USER_NAME", "Ada").build().await?;
    for call in agent.run("Greet me.").await?.tool_calls {
        println!("[{}: {}]", call.name, call.response.trim());
    }

    println!("\n8. Make an agent from plain data");
    let config: Config = serde_json::from_value(
        json!({"name": "poet", "system_message": "Be brief.", "max_iterations": 4, "skill_dirs": [SKILLS]}),
    )?;
    let agent = SkillAgent::from_config(&runtime, model, config).await?;
    println!("{}: {}", agent.name(), agent.run("Write a haiku about frost.").await?.answer);
    Ok(())
}
