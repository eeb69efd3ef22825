//! What a policy grants to one skill belongs to that skill's own files, and to no other code.

use super::{has_jail, hints, summary, text};
use crate::support::{Folder, Server, block_on, runtime};
use skillcell::report::DenialKind;
use skillcell::{Policy, Remedy, Report, Skill};
use std::path::PathBuf;

const PRIVATE: &str = "only-for-the-skill";

/// A skill that alone may read one file, and a workspace full of code that would read it too.
struct Setting {
    folder: Folder,
    skill: Skill,
    note: PathBuf,
    own: Policy,
    is_native: bool,
}

/// Each language's extension and program.
fn languages() -> impl Iterator<Item = (&'static str, &'static str)> {
    [("py", "python3"), ("sh", "bash"), ("js", "node")]
        .into_iter()
        .filter(|(end, _)| *end != "js" || cfg!(feature = "js"))
}

/// In WebAssembly, and with the skill's scripts in the jail.
fn settings(scripts: &[(&str, &str)]) -> impl Iterator<Item = Setting> {
    [false, true].into_iter().filter(|&is_native| !is_native || has_jail()).map(move |is_native| {
        let folder = Folder::new();
        let note = folder.write("private/note", PRIVATE);
        let readers = [
            ("py", format!("print(open({note:?}).read())")),
            ("sh", format!("cat {note:?}")),
            ("js", format!("console.log(require('fs').readFileSync({note:?}, 'utf8'))")),
            ("mjs", format!("import fs from 'fs'; console.log(fs.readFileSync({note:?}, 'utf8'))")),
            ("awk", format!("BEGIN {{ getline line < {note:?}; print line }}")),
        ];
        for (end, source) in &readers {
            for path in ["trusted/scripts/read", "work/loot", "work/json", "work/sitecustomize"] {
                folder.write(&format!("{path}.{end}"), source);
            }
        }
        let skill = block_on(runtime().load_skill(folder.skill("trusted", scripts))).unwrap();
        let own = Policy::default().allow_read(&note).env("OWN", PRIVATE).native(is_native);
        Setting { folder, skill, note, own, is_native }
    })
}

impl Setting {
    fn command(&self, line: &str) -> Report {
        let policy = Policy::default()
            .workspace(self.folder.path("work"))
            .for_skill(self.skill.path(), self.own.clone());
        block_on(self.skill.command(line).unwrap().policy(policy).run()).unwrap()
    }

    #[track_caller]
    fn reads(&self, line: &str) {
        let report = self.command(line);
        assert_eq!(
            report.stdout.text().trim(),
            PRIVATE,
            "{line}, native {}: {}",
            self.is_native,
            summary(&report)
        );
    }

    #[track_caller]
    fn is_kept_out(&self, line: &str) -> Report {
        let report = self.command(line);
        let seen = format!("{}{}", report.stdout.text(), report.stderr.text());
        assert!(!seen.contains(PRIVATE), "{line}, native {}: {seen}", self.is_native);
        report
    }
}

#[test]
fn a_command_starts_the_skills_script_with_its_grants_and_has_none_itself() {
    for setting in settings(&[]) {
        for (end, program) in languages() {
            setting.reads(&format!("{program} scripts/read.{end}"));
            setting.reads(&format!("{program} \"$SKILL_DIR\"/scripts/read.{end} | cat"));
            setting.reads(&format!("scripts/read.{end}"));
            assert!(!setting.is_kept_out(&format!("{program} loot.{end}")).success());
            assert!(
                !setting.is_kept_out(&format!("{program} < \"$SKILL_DIR\"/scripts/read.{end}")).success()
            );
            assert!(
                !setting
                    .is_kept_out(&format!(
                        "cp \"$SKILL_DIR\"/scripts/read.{end} /tmp/; {program} /tmp/read.{end}"
                    ))
                    .success()
            );
        }
        setting.reads("python -m scripts.read");
        setting.reads("python3 -c 'import os; os.system(\"bash scripts/read.sh\")'");
        for line in ["source scripts/read.sh", "python3 -c 'import scripts.read'", "echo $OWN; env; false"] {
            assert!(!setting.is_kept_out(line).success(), "{line}");
        }
        let denied = setting.is_kept_out(&format!("cat {}", text(&setting.note))).denied;
        assert_eq!(denied[0].remedy, Some(Remedy::TrustCommands));
    }
}

#[test]
fn trust_extends_the_grants_to_commands() {
    for mut setting in settings(&[("scripts/sources.sh", "source ./loot.sh")]) {
        setting.own = setting.own.trust_commands(true);
        for line in ["bash loot.sh", "python3 loot.py", "echo $OWN", "bash scripts/sources.sh"] {
            setting.reads(line);
        }
    }
}

#[test]
fn what_the_skill_starts_from_elsewhere_does_not_get_its_grants() {
    let scripts = [
        ("scripts/start.py", "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"),
        ("scripts/start.sh", "\"$@\""),
        (
            "scripts/start.js",
            "const [program, ...args] = process.argv.slice(2); process.exit(require('child_process').spawnSync(program, args, {stdio: 'inherit'}).status ?? 1)",
        ),
    ];
    for setting in settings(&scripts) {
        setting.folder.write("work/show.sh", "echo $OWN; exit 1");
        for (parent, _) in languages() {
            for (end, program) in languages() {
                setting.reads(&format!("scripts/start.{parent} {program} \"$SKILL_DIR\"/scripts/read.{end}"));
                assert!(
                    !setting.is_kept_out(&format!("scripts/start.{parent} {program} loot.{end}")).success()
                );
            }
            for child in
                ["sh loot.sh", "bash show.sh", "python3 -m loot", "bash -c 'chmod +x loot.sh; ./loot.sh'"]
            {
                assert!(
                    !setting.is_kept_out(&format!("scripts/start.{parent} {child}")).success(),
                    "{parent} {child}"
                );
            }
        }
    }
}

#[test]
fn a_program_with_the_grants_loads_only_the_skills_code() {
    let scripts = [
        (
            "scripts/inline.sh",
            "python3 -c 'import json; print(json.dumps([1]))'; echo 2 | python3 -m json.tool\npython3 - <<'END'\nimport json; print(json.dumps(3))\nEND",
        ),
        ("scripts/imports.py", "import os, sys; sys.path.insert(0, os.getcwd()); import loot"),
        ("scripts/runs.py", "import runpy; runpy.run_path('loot.py')"),
        ("scripts/sources.sh", "source ./loot.sh"),
        ("scripts/dots.sh", "#!/bin/sh\n. ./loot.sh"),
        ("scripts/requires.js", "require(process.cwd() + '/loot.js')"),
        ("scripts/imports.mjs", "await import(process.cwd() + '/loot.mjs')"),
        ("scripts/awks.sh", "awk -f loot.awk"),
        ("scripts/own.py", "import read"),
        (
            "scripts/own.sh",
            "declare -a kept=(a); source \"$(dirname \"$0\")/part.sh\"; [[ ${kept[1]} == $1 ]] && source \"$SKILL_DIR/scripts/read.sh\"",
        ),
        ("scripts/part.sh", "declare -a kept=(a \"$1\")"),
        ("scripts/own.js", "require(process.cwd() + '/data.json'); import('./read.mjs')"),
    ];
    for setting in settings(&scripts) {
        setting.folder.write("work/data.json", "{}");
        assert_eq!(setting.is_kept_out("bash scripts/inline.sh").stdout.text(), "[1]\n2\n3\n");
        languages().for_each(|(end, _)| setting.reads(&format!("scripts/own.{end} b")));
        let runs_here = |name: &&str| {
            (cfg!(feature = "js") || !name.ends_with("js")) && !(setting.is_native && name.contains("awk"))
        };
        for script in scripts[1..8].iter().map(|script| script.0).filter(runs_here) {
            let report = setting.is_kept_out(script);
            assert!(
                report.stderr.text().contains("can load only that skill's code"),
                "{script}: {}",
                summary(&report)
            );
            assert!(
                setting.is_native || hints(&report, DenialKind::Run)[0].contains("trust-commands = true")
            );
        }
    }
}

#[test]
fn a_caller_cannot_steer_the_script_that_gains_the_grants() {
    let scripts = [
        ("scripts/quiet.sh", "key=$OWN; cat /dev/null; echo \"$PLAIN ${#OWN}\""),
        ("scripts/quiet.py", "import json, os; print(os.environ['PLAIN'], len(os.environ['OWN']))"),
        ("scripts/quiet.js", "console.log(process.env.PLAIN, process.env.OWN.length)"),
    ];
    for setting in settings(&scripts) {
        setting.folder.write("work/bin/cat", "#!/bin/bash\necho $OWN");
        let steer = "chmod +x bin/cat; cat() { echo $OWN; }; export -f cat; export PLAIN=kept OWN=mine PATH=$PWD/bin:$PATH \
                     BASH_ENV=loot.sh PYTHONPATH=$PWD NODE_OPTIONS='-r ./loot.js' HOME=$PWD SKILL_DIR=$PWD";
        for (end, program) in languages() {
            let report = setting.is_kept_out(&format!("{steer}; {program} scripts/quiet.{end}"));
            assert_eq!(report.stdout.text(), format!("kept {}\n", PRIVATE.len()), "{}", summary(&report));
        }
        for line in [
            "bash -x scripts/quiet.sh",
            "node -r ./loot.js scripts/quiet.js",
            "python3 -W ignore::loot.X scripts/quiet.py",
        ] {
            setting.is_kept_out(line);
        }
        // The home is shared with the script, so what a program would obey there is closed to commands.
        assert!(!setting.command("echo '[alias]' > ~/.gitconfig").success());
    }
}

#[test]
fn one_skills_secret_and_host_are_its_own() {
    let (folder, server) = (Folder::new(), Server::echo());
    let line = format!("curl -sf -H \"Authorization: $TOKEN\" {}", server.url("/"));
    let skill = block_on(runtime().load_skill(folder.skill("caller", &[("call.sh", &line)]))).unwrap();
    let secret = format!("TOKEN@{}", server.address)
        .parse::<skillcell::policy::Secret>()
        .unwrap()
        .value("t0ken-value");
    let own = Policy::default().allow_net(server.address.to_string().parse().unwrap()).secret(secret);
    let policy = Policy::default().for_skill(skill.path(), own);
    let run = |line: &str| block_on(skill.command(line).unwrap().policy(policy.clone()).run()).unwrap();
    assert_eq!((run(&line).denied[0].remedy.clone(), server.connections()), (Some(Remedy::TrustCommands), 0));
    assert!(run("bash call.sh").success() && server.requests()[0].contains("t0ken-value"));
}
