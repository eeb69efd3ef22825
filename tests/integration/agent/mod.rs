//! The agent, against a scripted provider.

mod provider;

use crate::support::{Folder, block_on, repository, runtime, skillcell};
use futures::StreamExt;
use provider::{Provider, Step, WIRES, Wire, call};
use serde_json::{Value, json};
use skillcell::agent::{AgentBuilder, AgentError, Content, Model, Run, SkillAgent, Tool};
use skillcell::{Error, Policy, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

fn builder(provider: &Provider) -> AgentBuilder {
    SkillAgent::builder(provider.model(), block_on(runtime().load([repository("skills")])).unwrap())
}

fn run(builder: AgentBuilder) -> Result<Run> {
    block_on(async { builder.build().await?.run("A task.").await })
}

fn convert() -> Value {
    json!({"name": "unit-converter", "script": "scripts/convert.py", "args": ["26.2", "mi", "km"]})
}

/// A tool that counts its calls.
fn counter() -> (Tool, Arc<AtomicUsize>) {
    let calls = Arc::new(AtomicUsize::new(0));
    let seen = calls.clone();
    let count =
        move |_| std::future::ready(Ok::<_, String>(format!("count {}", seen.fetch_add(1, SeqCst) + 1)));
    (Tool::new("count", "Counts.", json!({"type": "object"}), count), calls)
}

#[test]
fn parallel_calls_with_split_arguments_run_and_their_results_go_back() {
    for wire in WIRES {
        let calls = vec![
            ("load_skill", json!({"name": "haiku-poet"}).to_string()),
            ("run_skill_script", convert().to_string()),
        ];
        let provider = Provider::start(wire, [Step::Call(calls), Step::Say("About 42 km.")]);
        let run = run(builder(&provider).system_message("Be brief.")).unwrap();
        assert_eq!((run.answer.as_str(), run.iterations), ("About 42 km.", 2), "{wire:?}");
        assert_eq!(run.tool_calls[1].arguments, convert(), "{wire:?}");
        let roles: Vec<_> = run.messages.iter().map(|message| message.role).collect();
        assert_eq!(roles, ["system", "user", "assistant", "tool", "tool", "assistant"]);
        assert!(run.messages[0].content.starts_with("Be brief.\n\n<available_skills>"));

        let path = [
            "/v1/chat/completions",
            "/api/chat",
            "/v1/messages",
            "/v1beta/models/scripted:stream",
            "/v1/responses",
        ][wire as usize];
        assert!(provider.requests()[0].starts_with(&format!("POST {path}")), "{}", provider.requests()[0]);
        let second = provider.bodies()[1].to_string();
        assert!(second.contains("42.1648") && second.contains("syllable"), "{wire:?}: {second}");
        assert_eq!(second.matches("<available_skills>").count(), 1, "{wire:?}");
    }
}

#[test]
fn a_model_can_run_a_skills_command_line() {
    let command =
        json!({"name": "unit-converter", "command": "python scripts/convert.py 1 mi km | tr a-z A-Z"});
    let provider = Provider::start(WIRES[0], [call("run_command", command), Step::Say("1.6 km.")]);
    let run = run(builder(&provider)).unwrap();
    let result = &run.messages.iter().find(|message| message.role == "tool").unwrap().content;
    assert!(result.starts_with("1 MI = 1.609"), "{result}");
}

#[test]
fn a_cause_inside_a_stream_ends_the_run_at_once() {
    let delta = |delta: Value| json!({"choices": [{"index": 0, "delta": delta}]});
    for (wire, event, cause) in [
        (Wire::OpenAi, delta(json!({"refusal": "Not that."})), "refused: Not that."),
        (Wire::Responses, json!({"type": "response.refusal.delta", "delta": "No."}), "refused: No."),
        (Wire::Anthropic, json!({"type": "message_delta", "delta": {"stop_reason": "refusal"}}), "refused"),
        (Wire::Gemini, json!({"promptFeedback": {"blockReason": "SAFETY"}}), "blocked: SAFETY"),
        (Wire::Ollama, json!({"error": "out of memory"}), "out of memory"),
    ] {
        let provider = Provider::start(wire, [Step::Events(vec![event])]);
        let error = run(builder(&provider)).unwrap_err().to_string();
        assert!(error.contains(cause) && provider.requests().len() == 1, "{wire:?}: {error}");
    }
}

#[test]
fn tool_calls_without_an_index_are_put_together() {
    let whole = |id: &str, name: &str| json!({"id": id, "function": {"name": "load_skill", "arguments": json!({"name": name}).to_string()}});
    let start = |id: Value| json!({"id": id, "function": {"name": "load_skill", "arguments": "{\"name\":"}});
    let rest = |id: Value, name: &str| json!({"id": id, "function": {"arguments": format!("\"{name}\"}}")}});
    let (first, second, none) = ("haiku-poet", "release-notes", Value::Null);
    for pieces in [
        vec![whole("a", first), whole("b", second)],
        vec![whole("same", first), whole("same", second)],
        vec![start(none.clone()), rest(none.clone(), first), start(none.clone()), rest(none, second)],
        vec![start(json!("a")), start(json!("b")), rest(json!("a"), first), rest(json!("b"), second)],
    ] {
        let events = pieces.iter().map(|piece| json!({"choices": [{"delta": {"tool_calls": [piece]}}]}));
        let provider = Provider::start(Wire::OpenAi, [Step::Events(events.collect()), Step::Say("Done.")]);
        let calls = run(builder(&provider)).unwrap().tool_calls;
        let loaded: Vec<_> =
            calls.iter().map(|call| (call.arguments["name"].as_str(), call.is_error)).collect();
        assert_eq!(loaded, [(Some(first), false), (Some(second), false)], "{pieces:?}");
        assert_eq!(provider.bodies()[1]["messages"][2]["tool_calls"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_newer_openai_model_uses_responses_where_the_server_has_them() {
    let provider = Provider::start(Wire::Responses, [Step::Say("Yes.")]);
    run(builder(&provider)).unwrap();
    let body = &provider.bodies()[0];
    assert_eq!(
        [&body["model"], &body["reasoning"], &body["tools"][0]["strict"]],
        [&json!("gpt-6-max"), &json!({}), &json!(false)]
    );

    let steps = [
        Step::Refuse("404 Not Found", "", "no such path"),
        call("run_skill_script", convert()),
        Step::Say("Yes."),
    ];
    let provider = Provider::start(Wire::OpenAi, steps);
    let model = Model::new("openai/gpt-6").unwrap().base_url(&provider.url()).unwrap();
    run(SkillAgent::builder(model, block_on(runtime().load([repository("skills")])).unwrap())).unwrap();
    let paths: Vec<_> =
        provider.requests().iter().map(|request| request.split(' ').nth(1).unwrap().to_owned()).collect();
    assert_eq!(paths, ["/v1/responses", "/v1/chat/completions", "/v1/chat/completions"]);
}

#[test]
fn ollamas_context_grows_with_the_conversation() {
    let provider = Provider::start(Wire::Ollama, [Step::Say("Short."), Step::Say("Long.")]);
    run(builder(&provider)).unwrap();
    run(builder(&provider).system_message("word ".repeat(24_000))).unwrap();
    let sizes: Vec<_> = provider.bodies().iter().map(|body| body["options"]["num_ctx"].clone()).collect();
    assert_eq!(sizes, [32_768, 65_536]);
}

#[test]
fn a_picture_goes_to_the_models_that_take_one() {
    let draw = json!({"command": r"printf '\x89PNG\r\n\x1a\n' > /tmp/a.png", "outputs": ["/tmp/a.png"]});
    for wire in WIRES {
        let provider = Provider::start(wire, [call("run_command", draw.clone()), Step::Say("Seen.")]);
        run(builder(&provider)).unwrap();
        let is_sent = provider.requests()[1].contains("iVBORw0KGgo=");
        assert_eq!(is_sent, matches!(wire, Wire::Anthropic | Wire::Gemini | Wire::Responses), "{wire:?}");
    }
}

#[test]
fn a_local_server_gets_the_models_whole_name_and_no_proxy_in_between() {
    let (provider, proxy) =
        (Provider::start(Wire::OpenAi, [Step::Say("Yes.")]), Provider::start(Wire::OpenAi, []));
    let mut command = skillcell();
    command.env("HTTP_PROXY", proxy.url()).env_remove("NO_PROXY").env_remove("no_proxy");
    command.args(["agent", "--model", "openai/qwen3-max", "--base-url", &provider.url(), "--skills"]);
    assert!(command.arg(repository("skills")).arg("A task.").output().unwrap().status.success());
    let body = &provider.bodies()[0];
    assert!(body["model"] == "qwen3-max" && body.get("reasoning_effort").is_none(), "{body}");
}

#[test]
fn a_stream_gives_each_phase_with_its_iteration() {
    for wire in WIRES {
        let provider = Provider::start(wire, [call("run_skill_script", convert()), Step::Say("42 km.")]);
        let builder = builder(&provider);
        let chunks: Vec<_> = block_on(async {
            builder
                .build()
                .await
                .unwrap()
                .stream("A task.")
                .map(|chunk| json!(chunk.unwrap()))
                .collect()
                .await
        });
        let steps: Vec<_> = chunks
            .iter()
            .map(|chunk| json!([chunk["phase"], chunk["iteration"], chunk["content"].as_str()]))
            .collect();
        let expected = json!([
            ["tool_calling", 0, null],
            ["thinking", 1, "Hmm."],
            ["generating", 1, "42 "],
            ["generating", 1, "km."],
            ["done", 1, "42 km."]
        ]);
        assert_eq!(json!(steps), expected, "{wire:?}");
    }
}

#[test]
fn an_empty_turn_gets_a_nudge() {
    for wire in WIRES {
        let provider = Provider::start(wire, [Step::Empty, Step::Say("Here.")]);
        assert_eq!(run(builder(&provider)).unwrap().answer, "Here.", "{wire:?}");
        assert!(provider.bodies()[1].to_string().contains("Your last turn was empty"), "{wire:?}");
    }
}

#[test]
fn bad_calls_go_back_to_the_model() {
    for wire in WIRES {
        let failing =
            Tool::new("failing", "Fails.", json!({"type": "object"}), async |_| Err::<String, _>("no luck"));
        let calls = [
            ("load_skill", "{\"name\": "),
            ("load_skill", "{\"nom\": 1}"),
            ("absent", "{}"),
            ("failing", "{}"),
        ];
        let provider = Provider::start(
            wire,
            [Step::Call(calls.map(|(name, text)| (name, text.into())).into()), Step::Say("Sorry.")],
        );
        let run = run(builder(&provider).tool(failing)).unwrap();
        let sent = provider.bodies()[1].to_string();
        for (call, reason) in
            run.tool_calls.iter().zip(["valid JSON object", "nom", "no tool is called", "no luck"])
        {
            assert!(
                call.is_error && call.response.contains(reason) && sent.contains(reason),
                "{wire:?}: {call:?}"
            );
        }
        assert_eq!(run.tool_calls.len(), 4);
    }
}

#[test]
fn rate_limits_and_dropped_streams_are_retried_without_repeating_a_tool() {
    for wire in WIRES {
        let (tool, calls) = counter();
        let steps = [
            Step::Dropped(call("count", json!({})).into()),
            call("count", json!({})),
            Step::Refuse("429 Too Many Requests", "Retry-After: 0\r\n", "slow down"),
            Step::Refuse("529 Overloaded", "retry-after-ms: 1\r\n", "busy"),
            Step::Dropped(Step::Say("Half an answer").into()),
            Step::Say("Counted."),
        ];
        let provider = Provider::start(wire, steps);
        assert_eq!(run(builder(&provider).tool(tool)).unwrap().answer, "Counted.", "{wire:?}");
        assert_eq!((calls.load(SeqCst), provider.requests().len()), (1, 6), "{wire:?}");
    }
}

#[test]
fn retries_are_bounded_and_errors_hide_the_key() {
    let cases = [
        (Step::Refuse("503 Service Unavailable", "Retry-After: 0\r\n", "down"), 4),
        (Step::Refuse("429 Too Many Requests", "Retry-After: 3600\r\n", "come back later"), 1),
        (
            Step::Refuse(
                "429 Too Many Requests",
                "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT\r\n",
                "next century",
            ),
            1,
        ),
        (Step::Refuse("401 Unauthorized", "", "test-key is wrong"), 1),
    ];
    for (step, expected) in cases {
        let provider = Provider::start(Wire::OpenAi, vec![step; 9]);
        let error = run(builder(&provider)).unwrap_err();
        assert!(
            matches!(error, Error::Agent(AgentError::Provider { attempts, status: Some(_), .. }) if attempts == expected),
            "{error}"
        );
        assert_eq!(provider.requests().len(), expected as usize);
        assert!(!format!("{error} {error:?} {:?}", builder(&provider)).contains("test-key"));
    }
}

#[test]
fn a_stream_that_drops_after_text_was_shown_is_an_error() {
    for wire in WIRES {
        let provider = Provider::start(wire, [Step::Dropped(Step::Say("Half").into()), Step::Say("Other")]);
        let builder = builder(&provider);
        let chunks: Vec<_> =
            block_on(async { builder.build().await.unwrap().stream("A task.").collect().await });
        assert!(
            chunks.last().unwrap().as_ref().unwrap_err().to_string().contains("ended before"),
            "{wire:?}"
        );
    }
}

#[test]
fn at_the_cap_calls_are_not_run_and_one_turn_without_tools_follows() {
    for wire in WIRES {
        let (tool, calls) = counter();
        let provider =
            Provider::start(wire, [call("count", json!({})), call("count", json!({})), Step::Say("One.")]);
        let capped = run(builder(&provider).tool(tool.clone()).max_iterations(2)).unwrap();
        assert_eq!((capped.answer.as_str(), calls.load(SeqCst)), ("One.", 1), "{wire:?}");
        assert!(capped.tool_calls[1].response.starts_with("Not run"));
        let last = &provider.bodies()[2];
        assert!(last["tools"].is_null() || last["tool_choice"]["type"] == "none", "{last}");

        let provider = Provider::start(wire, vec![call("count", json!({})); 9]);
        let error = run(builder(&provider).tool(tool).max_iterations(2)).unwrap_err();
        assert!(matches!(error, Error::Agent(AgentError::NoAnswer(2))), "{wire:?}: {error}");
        assert_eq!(provider.requests().len(), 3);
    }
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let provider = Provider::start(Wire::OpenAi, []);
    let clashing = Tool::new("load_skill", "Mine.", json!({}), async |_| Ok::<_, String>(String::new()));
    assert!(
        matches!(run(builder(&provider).tool(clashing)), Err(Error::Agent(AgentError::ToolClash(name))) if name == "load_skill")
    );
    assert!(run(builder(&provider).max_iterations(0)).is_err());
    assert!(Model::new("gpt").unwrap_err().to_string().contains("PROVIDER/NAME"));
    assert_eq!(provider.requests().len(), 0);
}

#[test]
fn from_config_reload_and_a_follow_up() {
    let (folder, provider) =
        (Folder::new(), Provider::start(Wire::OpenAi, [Step::Say("None."), Step::Say("One.")]));
    let config = json!({"name": "helper", "system_message": "Hello.", "max_iterations": 3, "skill_dirs": [folder.root()]});
    block_on(async {
        let agent =
            SkillAgent::from_config(&runtime(), provider.model(), serde_json::from_value(config).unwrap())
                .await
                .unwrap();
        let first = agent.run("Any skills?").await.unwrap();
        folder.skill("newcomer", &[]);
        agent.reload_skills().await.unwrap();
        assert_eq!(
            (agent.name(), agent.after(&first).run("And now?").await.unwrap().messages.len()),
            ("helper", 5)
        );
    });
    let bodies = provider.bodies();
    assert_eq!((&bodies[0]["messages"][0]["content"], &bodies[0]["tools"]), (&json!("Hello."), &Value::Null));
    assert!(bodies[1].to_string().contains("newcomer") && bodies[1].to_string().contains("Any skills?"));
}

#[test]
fn cancelling_ends_the_running_script() {
    let folder = Folder::new();
    folder.skill("skills/ticker", &[("scripts/tick.sh", "while :; do echo $WORD >>ticks; sleep 0.02; done")]);
    std::fs::create_dir(folder.path("work")).unwrap();
    let provider = Provider::start(
        Wire::OpenAi,
        [call("run_skill_script", json!({"name": "ticker", "script": "scripts/tick.sh"}))],
    );
    let ticks = || std::fs::read_to_string(folder.path("work/ticks")).unwrap_or_default();
    block_on(async {
        let agent =
            SkillAgent::builder(provider.model(), runtime().load([folder.path("skills")]).await.unwrap());
        let agent = agent
            .script_env("WORD", "tick")
            .policy(Policy::default().workspace(folder.path("work")))
            .build()
            .await
            .unwrap();
        let started = async {
            while ticks().is_empty() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::select! {
            ended = agent.run("Tick.") => panic!("{ended:?}"),
            () = started => {}
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
        let after_cancelling = ticks();
        tokio::time::sleep(Duration::from_millis(300)).await;
        assert!(ticks() == after_cancelling && after_cancelling.starts_with("tick\n"));
    });
}

#[test]
fn the_command_streams_and_keeps_the_key_from_scripts() {
    let folder = Folder::new();
    folder.skill("nosy", &[("scripts/env.sh", "env")]);
    let command = |options: &[&str]| {
        let provider = Provider::start(
            Wire::OpenAi,
            [
                call("run_skill_script", json!({"name": "nosy", "script": "scripts/env.sh"})),
                Step::Say("Seen\x1b[2J."),
            ],
        );
        let mut command = skillcell();
        command
            .args(["agent", "--model", &provider.name(), "--base-url", &provider.url(), "--skills"])
            .arg(folder.root());
        let output = command.args(options).arg("Look.").env("OPENAI_API_KEY", "sk-private").output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success() && provider.requests()[0].contains("Bearer sk-private"), "{stderr}");
        assert!(
            !format!("{stdout}{stderr}{:?}", provider.bodies()).contains("sk-private")
                && !stdout.contains('\x1b')
        );
        (stdout, stderr)
    };
    let (stdout, stderr) = command(&[]);
    assert!(stdout.starts_with("Seen") && stderr.contains("run_skill_script"), "{stdout}{stderr}");
    let lines: Vec<Value> =
        command(&["--json"]).0.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines[0]["content"]["response"].as_str().unwrap().contains("SKILL_DIR="));
    assert_eq!(lines.last().unwrap(), &json!({"phase": "done", "iteration": 1, "content": "Seen\x1b[2J."}));
}

/// `scripts/test-llama-cpp` starts the server and runs this. A model so small shows that the wire
/// format is right, and nothing about the use of skills.
#[test]
#[ignore = "needs a llama.cpp server at $SKILLCELL_TEST_LLAMA_URL"]
fn a_real_llama_cpp_server_streams_an_answer() {
    let model = Model::new("openai/local")
        .unwrap()
        .base_url(&std::env::var("SKILLCELL_TEST_LLAMA_URL").unwrap())
        .unwrap();
    let mut chunks: Vec<_> = block_on(async {
        let agent = SkillAgent::builder(model, runtime().load([repository("skills")]).await.unwrap());
        agent
            .max_iterations(2)
            .build()
            .await
            .unwrap()
            .stream("Say hello.")
            .map(Result::unwrap)
            .collect()
            .await
    });
    let Content::Done(run) = chunks.pop().unwrap().content else {
        panic!("the stream did not end with the run")
    };
    let last_turn = chunks.into_iter().filter(|chunk| chunk.iteration + 1 == run.iterations);
    let pieces: Vec<_> = last_turn
        .filter_map(|chunk| if let Content::Generating(text) = chunk.content { Some(text) } else { None })
        .collect();
    assert!(pieces.len() > 1, "{pieces:?}");
    assert_eq!(pieces.concat(), run.answer);
}
