use super::{Tier, copy_probe, text};
use crate::support::{Folder, block_on, skillcell};
use skillcell::{Outcome, Policy};
use std::time::Duration;

#[test]
fn a_per_skill_grant_is_tied_to_the_skills_place() {
    let folder = Folder::new();
    let (trusted, namesake) = (copy_probe(&folder, "home/probe"), copy_probe(&folder, "project/probe"));
    let data = folder.write("data", "private");
    let policy =
        Policy::from_file(folder.write("policy.toml", "[skill.'home/probe']\nallow-read = ['data']"))
            .unwrap();
    let reads = |skill| {
        block_on(Tier::Direct("py").script_of(skill, &policy, &["read", text(&data)]).run())
            .unwrap()
            .success()
    };
    assert_eq!((reads(&trusted), reads(&namesake)), (true, false));
}

#[test]
fn options_override_the_file_and_its_sections() {
    let folder = Folder::new();
    let skill = copy_probe(&folder, "probe");
    let file = "\u{feff}timeout = 600\r\nenv = ['A=all', 'B=all']\r\n[skill.probe]\r\ntimeout = 500\r\nenv = ['A=one', 'B=one']\r\n";
    let options = Policy::default().timeout(Duration::from_millis(500)).env("B", "option");
    let policy = Policy::from_file(folder.write("policy.toml", file)).unwrap().overridden_by(options);
    let run = |action| block_on(Tier::Direct("py").script_of(&skill, &policy, &[action]).run()).unwrap();
    assert!(run("env").stdout.text().starts_with("A=one\nB=option\n"));
    assert_eq!(run("loop").outcome, Outcome::Timeout);
}

#[test]
fn a_bad_policy_file_says_what_is_wrong() {
    let folder = Folder::new();
    for (text, expected) in [
        ("allow_read = []", "unknown field `allow_read`, expected one of `workspace`, `allow-read`"),
        ("[skill.'.']\ntimout = 1", "unknown field `timout`"),
        ("[skill.pdf]\nnative = true", "must be the path of a skill's folder or archive, not its name"),
        ("[skill.'.']\nnative = true", "is not one skill"),
        ("memory = '5 bananas'", "`5 bananas` is not a size"),
        ("timeout = -1", "-1 is not a time limit"),
        ("allow-net = ['https://example.org']", "with no scheme or path"),
        ("secret = ['TOKEN']", "NAME@HOST"),
    ] {
        let error = Policy::from_file(folder.write("policy.toml", text)).unwrap_err().to_string();
        assert!(error.contains(expected) && error.contains("policy.toml"), "{error}");
    }
}

#[test]
fn no_policy_is_picked_up_from_the_skill_or_the_project() {
    let folder = Folder::new();
    let skill = copy_probe(&folder, "probe");
    let data = folder.write("data", "private");
    for name in ["policy.toml", "skillcell.toml", "probe/policy.toml", "probe/skillcell.toml"] {
        folder.write(name, format!("allow-read = ['{}']", text(&data)));
    }
    let run = |options: &[&str]| {
        skillcell()
            .current_dir(folder.root())
            .arg("run")
            .args(options)
            .args([text(&skill), "probe.py", "--", "read", text(&data)])
            .output()
            .unwrap()
    };
    assert_eq!((run(&[]).status.code(), run(&["--policy", "policy.toml"]).status.code()), (Some(1), Some(0)));
}
