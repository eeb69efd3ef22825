use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use rmcp::service::{RoleClient, RunningService};
use serde_json::{Value, json};
use skillcell::mcp::Server;
use skillcell::tools::Tools;
use std::process::Stdio;

use crate::support::{block_on, repository, runtime, skillcell};

async fn use_the_example_skills(client: RunningService<RoleClient, ()>) {
    let call = async |tool: &'static str, arguments: Value| {
        let request = CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone());
        let result = client.call_tool(request).await.unwrap();
        assert_eq!(result.is_error, Some(false), "{result:?}");
        result.content[0].as_text().unwrap().text.clone()
    };
    let tools = client.list_all_tools().await.unwrap();
    assert_eq!(
        tools.iter().map(|tool| &tool.name).collect::<Vec<_>>(),
        ["load_skill", "run_skill_script", "search_skills", "run_command", "edit_file"]
    );
    assert!(tools[0].description.as_ref().unwrap().contains("- release-notes: Turns commits"));
    assert!(call("load_skill", json!({"name": "release-notes"})).await.contains("- assets/template.md"));
    assert!(
        call("load_skill", json!({"name": "release-notes", "file": "assets/template.md"}))
            .await
            .contains("## Fixed")
    );
    let convert =
        json!({"name": "unit-converter", "script": "scripts/convert.py", "args": ["26.2", "mi", "km"]});
    assert!(call("run_skill_script", convert).await.contains("42.1648 km"));
    client.cancel().await.unwrap();
}

#[test]
fn the_rust_sdk_drives_the_command() {
    block_on(async {
        let mut command = tokio::process::Command::from(skillcell());
        let mut server = command
            .arg("serve")
            .arg(repository("skills"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        use_the_example_skills(
            ().serve((server.stdout.take().unwrap(), server.stdin.take().unwrap())).await.unwrap(),
        )
        .await;
        assert!(server.wait().await.unwrap().success());
    });
}

#[test]
fn the_rust_sdk_drives_the_library_in_process() {
    block_on(async {
        let server =
            Server::new(Tools::builder(runtime().load([repository("skills")]).await.unwrap()).build());
        let (ours, theirs) = tokio::io::duplex(4096);
        let (input, output) = tokio::io::split(ours);
        let (served, ()) = tokio::join!(server.serve_io(input, output), async {
            use_the_example_skills(().serve(theirs).await.unwrap()).await
        });
        served.unwrap();
    });
}
