use base64::prelude::{BASE64_STANDARD, Engine as _};
use rmcp::model::sha256_digest;
use serde_json::json;
use skillcell::catalog::LoadOptions;

use super::{Client, PNG, strings, tides};
use crate::catalog::{skill, zipped};
use crate::support::{Folder, block_on, runtime};

#[test]
fn every_served_skill_matches_its_manifest_and_passes_strict_validation() {
    let skills = tides(&[("my notes/100%.md", "ebb"), ("inner/SKILL.md", "not a skill")]);
    skills.write("tides/plot.png", PNG);
    skills.write(
        "odd/skill.md",
        format!(
            "\u{feff}{}",
            skill("Odd One", &"When: sailing ".repeat(90), "metadata: {n: 1}\nallowed-tools: [A, B]\n")
        ),
    );
    skills.write("packed.zip", zipped(&[("SKILL.md", b"---\ndescription: Has no name.\n---\n")]));
    let mut client = Client::start(&skills, &[]);
    let entries = client.ask("skills/list", json!({}))["skills"].clone();
    assert_eq!(
        strings(&entries, "uri"),
        ["odd-one", "packed", "tides"].map(|name| format!("skill://{name}/SKILL.md"))
    );
    assert_eq!(entries[2]["resources"].as_array().unwrap().len(), 4);

    let fetched = Folder::new();
    for entry in entries.as_array().unwrap() {
        assert_eq!(&client.ask("skills/get", json!({"uri": entry["uri"]}))["skill"], entry);
        for file in entry["resources"].as_array().unwrap() {
            let content = client.ask("resources/read", json!({"uri": file["uri"]}))["contents"][0].clone();
            let bytes = content["text"].as_str().map_or_else(
                || BASE64_STANDARD.decode(content["blob"].as_str().unwrap()).unwrap(),
                Vec::from,
            );
            assert_eq!(json!([file["digest"], file["size"]]), json!([sha256_digest(&bytes), bytes.len()]));
            if file["uri"] == entry["uri"] {
                fetched.write(&file["uri"].as_str().unwrap()["skill://".len()..], bytes);
            }
        }
    }
    let catalog = block_on(runtime().load_with(LoadOptions::new([fetched.root()]).strict(true))).unwrap();
    assert_eq!(catalog.diagnostics(), []);
    for (skill, entry) in catalog.skills().iter().zip(entries.as_array().unwrap()) {
        assert_eq!(json!(skill.frontmatter()), entry["frontmatter"]);
    }
    assert_eq!(
        std::fs::read(fetched.path("tides/SKILL.md")).unwrap(),
        std::fs::read(skills.path("tides/SKILL.md")).unwrap()
    );
}

#[test]
fn folders_can_be_read_and_unknown_uris_are_invalid_params() {
    let skills = tides(&[("docs/a.md", ""), ("docs/deep/b.md", "")]);
    skills.write("private", "key");
    let mut client = Client::start(&skills, &[]);
    let children =
        client.ask("resources/directory/read", json!({"uri": "skill://tides/docs"}))["resources"].clone();
    assert_eq!(strings(&children, "uri"), ["skill://tides/docs/a.md", "skill://tides/docs/deep"]);
    assert_eq!(strings(&children, "mimeType"), ["text/markdown", "inode/directory"]);
    let completion = json!({"ref": {"type": "ref/resource", "uri": "skill://{skill}/{+path}"}, "argument": {"name": "skill", "value": "ti"}});
    assert_eq!(client.ask("completion/complete", completion)["completion"]["values"], json!(["tides"]));
    for (method, uri) in [
        ("resources/directory/read", "skill://tides/docs/a.md"),
        ("resources/read", "skill://tides/docs"),
        ("resources/read", "skill://tides/%2E%2E/private"),
        ("resources/read", "other://tides/SKILL.md"),
        ("skills/get", "skill://waves/SKILL.md"),
    ] {
        assert_eq!(client.ask(method, json!({"uri": uri}))["code"], -32602, "{method} {uri}");
    }
}

#[test]
fn pages_cover_every_skill_once() {
    let skills = Folder::new();
    let expected: Vec<String> = (0..250).map(|n| format!("skill://s{n:03}/SKILL.md")).collect();
    for n in 0..250 {
        skills.skill(&format!("s{n:03}"), &[]);
    }
    let mut client = Client::start(&skills, &[]);
    let mut page = client.ask("skills/list", json!({}));
    let mut uris = strings(&page["skills"], "uri");
    while page["nextCursor"].is_string() {
        page = client.ask("skills/list", json!({"cursor": page["nextCursor"]}));
        uris.extend(strings(&page["skills"], "uri"));
    }
    assert_eq!(uris, expected);
    assert_eq!(client.ask("skills/list", json!({"cursor": "made up"}))["code"], -32602);
}
