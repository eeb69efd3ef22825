//! What a model is shown, within the limits of real clients.

use serde_json::json;

use super::{Client, python, report, strings, text, tides};
use crate::catalog::skill;
use crate::support::Folder;

fn many(count: usize) -> Folder {
    let skills = Folder::new();
    for n in 0..count {
        let name = format!("harbour-number-{n}");
        skills.write(
            &format!("{name}/SKILL.md"),
            skill(&name, &format!("Port p{n}. {}", "Tides. ".repeat(60)), ""),
        );
    }
    skills
}

#[test]
fn the_instructions_list_the_skills_after_a_start_that_stands_alone() {
    for (count, expected) in [
        (17, "- harbour-number-9: Port p9."),
        (100, "harbour-number-99."),
        (1000, "of their names, are left out"),
    ] {
        let client = Client::start(&many(count), &[]);
        let instructions = client.introduction["instructions"].as_str().unwrap();
        assert!(instructions.len() <= 4096 && instructions.contains(expected), "{instructions}");
        assert!(instructions[..250].contains("load_skill") && instructions[..250].contains("run_command."));
    }
}

#[test]
fn every_name_comes_before_any_description_and_after_the_notice() {
    let tools = Client::start(&many(300), &[]).ask("tools/list", json!({}))["tools"].clone();
    let description = tools[0]["description"].as_str().unwrap();
    let order =
        ["There are 300 skills", "harbour-number-0,", "harbour-number-99.", "- harbour-number-0: Port"];
    assert!(description.len() <= 16_384 && order.map(|part| description.find(part).unwrap()).is_sorted());
    // Loaded at once, the long description would be cut.
    let is_loaded = |index: usize| tools[index]["_meta"]["anthropic/alwaysLoad"] == true;
    assert!(!is_loaded(0) && (1..5).all(is_loaded));
}

#[test]
fn a_result_with_attachments_has_no_structured_form_to_hide_them() {
    let skills = tides(&[]);
    let mut call = python("open('out', 'w').write('kept'); print('said')");
    call["outputs"] = json!(["out"]);
    let result = Client::start(&skills, &[]).call("run_skill_script", call);
    assert_eq!(
        json!([report(&result)["stdout"]["content"], result["content"][2]["text"]]),
        json!(["said\n", "kept"])
    );
    assert!(result.get("structuredContent").is_none());
}

#[test]
fn an_unknown_tool_is_a_protocol_error_except_in_the_peers_layouts() {
    let error = Client::start(&tides(&[]), &[]).call("load_skil", json!({}));
    assert!(
        error["code"] == -32602 && error["message"].as_str().unwrap().contains("did you mean `load_skill`"),
        "{error}"
    );
    for layout in ["per-script", "per-skill"] {
        assert!(
            Client::start(&tides(&[]), &["--tools", layout])
                .refusal("nothing", json!({}))
                .contains("`nothing`")
        );
    }
}

#[test]
fn other_clients_conventions_are_followed() {
    let plugin = Folder::new();
    plugin.write(
        "skills/ask/SKILL.md",
        "---\nname: ask\ndescription: Asks.\n---\nRun ${CLAUDE_PLUGIN_ROOT}/skills/ask/a.py on $ARGUMENTS.",
    );
    plugin.write(
        "skills/quiet/SKILL.md",
        "---\nname: quiet\ndescription: For models.\nuser-invocable: false\n---\nShh.",
    );
    let mut client = Client::start(&plugin, &[]);
    assert_eq!(strings(&client.ask("prompts/list", json!({}))["prompts"], "name"), ["ask"]);
    assert!(text(&client.call("load_skill", json!({"name": "quiet"}))).starts_with("Shh."));
    let prompt =
        client.ask("prompts/get", json!({"name": "ask", "arguments": {"task": "Brest"}})).to_string();
    assert!(
        prompt.contains(&format!("Run {} on Brest.", plugin.path("skills/ask/a.py").display())),
        "{prompt}"
    );
}
