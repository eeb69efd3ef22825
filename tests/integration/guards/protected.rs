use super::{Tier, hints, probe, text};
use crate::support::{Folder, block_on, cache_dir, runtime, skillcell};
use skillcell::report::DenialKind;
use skillcell::{Error, Policy};
use std::fs;
use std::os::unix::fs::symlink;

#[test]
fn configuration_cannot_be_changed_or_moved() {
    for tier in Tier::all() {
        let folder = Folder::new();
        let files = [".git/config", "lib/.git/config", ".claude/settings.json", ".mcp.json"];
        let policy = Policy::default().workspace(folder.root());
        for file in files {
            folder.write(file, "kept");
            assert_eq!(tier.succeeds(&policy, &["read", file]).stdout.text(), "kept");
            tier.fails(&policy, &["write", file]);
            tier.fails(&policy, &["remove", file]);
        }
        tier.succeeds(&policy, &["write", "lib/.gitignore"]);
        for (from, to) in [(".git", "old"), ("lib", "moved"), ("lib/.gitignore", ".mcp.json")] {
            tier.fails(&policy, &["rename", from, to]);
        }
        assert!(files.iter().all(|file| fs::read(folder.path(file)).unwrap() == b"kept"), "{tier:?}");
    }
}

#[test]
fn configuration_cannot_be_created_in_any_spelling() {
    for tier in Tier::all() {
        let folder = Folder::new();
        let policy = Policy::default().workspace(folder.root());
        for name in [".git", ".GIT", ".Agents", ".claude", ".MCP.json", ".git.", ".g\u{200c}it", "deep/.git"]
        {
            folder.write("deep/staged/hook", "");
            let report = tier.fails(&policy, &["mkdir", name]);
            assert_eq!(hints(&report, DenialKind::Write).len(), 1, "{tier:?} {name}");
            tier.fails(&policy, &["write", name]);
            tier.fails(&policy, &["rename", "deep/staged", name]);
            assert!(!folder.path(name).exists(), "{tier:?} {name}");
        }
    }
}

#[test]
fn a_link_is_no_way_into_configuration() {
    for tier in Tier::all() {
        let folder = Folder::new();
        folder.write(".git/config", "kept");
        folder.write("dotfiles/claude/settings.json", "kept");
        symlink(".git", folder.path("door")).unwrap();
        symlink("dotfiles/claude", folder.path(".claude")).unwrap();
        for path in ["door/config", "dotfiles/claude/settings.json"] {
            tier.fails(&Policy::default().workspace(folder.root()), &["write", path]);
            assert_eq!(fs::read(folder.path(path)).unwrap(), b"kept");
        }
    }
}

#[test]
fn scratch_cannot_smuggle_configuration_in() {
    let folder = Folder::new();
    let source =
        "import os, tempfile; d = tempfile.mkdtemp(); os.mkdir(d + '/.git'); os.rename(d, 'planted')";
    Tier::Direct("py")
        .fails(&Policy::default().workspace(folder.root()), &["spawn", "python3", "-c", source]);
    assert!(!folder.path("planted").exists());
}

#[test]
fn a_grant_of_that_very_path_opens_it() {
    for tier in Tier::all() {
        let folder = Folder::new();
        folder.write(".git/config", "");
        let policy = Policy::default()
            .workspace(folder.root())
            .allow_write(folder.path(".git"))
            .allow_write(folder.path(".mcp.json"));
        for file in [".git/config", ".mcp.json"] {
            tier.succeeds(&policy, &["write", file]);
            assert_eq!(fs::read(folder.path(file)).unwrap(), b"written\n");
        }
        tier.fails(&policy, &["mkdir", ".claude"]);
    }
}

#[test]
fn skill_roots_and_the_policy_file_stay_read_only() {
    let folder = Folder::new();
    folder.skill("library/other", &[]);
    block_on(runtime().load([folder.path("library")])).unwrap();
    let policy = Policy::from_file(folder.write("settings/policy.toml", "workspace = '..'")).unwrap();
    for tier in Tier::all() {
        tier.succeeds(&policy, &["write", "settings/notes"]);
        let attempts: [&[&str]; 6] = [
            &["write", "library/other/SKILL.md"],
            &["mkdir", "library/new"],
            &["mkdir", "LIBRARY"],
            &["write", "settings/policy.toml"],
            &["rename", "settings/notes", "settings/policy.toml"],
            &["rename", "settings", "moved"],
        ];
        attempts.into_iter().for_each(|args| drop(tier.fails(&policy, args)));
    }
}

#[test]
fn nothing_opens_the_cache() {
    let cache = runtime().cache_dir().to_owned();
    let planted = cache.join("planted");
    for tier in Tier::all() {
        tier.fails(&Policy::default().allow_write(cache.parent().unwrap()), &["write", text(&planted)]);
        assert!(!planted.exists());
    }
    for policy in
        [Policy::default().allow_write(cache_dir()), Policy::default().workspace(cache.join("engines"))]
    {
        let refusal = block_on(Tier::Direct("py").script(&policy, &["exit", "0"]).run()).unwrap_err();
        assert!(matches!(&refusal, Error::Policy(problem) if problem.reason.contains("cache")), "{refusal}");
    }
}

#[test]
fn an_active_virtual_environment_stays_read_only() {
    let folder = Folder::new();
    folder.write("env/lib/site-packages/a.py", "");
    folder.write("env/bin/python3", "");
    for (file, code) in [("env/bin/uv", 1), ("env/lib/site-packages/a.pth", 1), ("env/notes", 0)] {
        let mut command = skillcell();
        command.env("PATH", folder.path("env/bin")).args([
            "run",
            "--workspace",
            text(folder.root()),
            text(&probe()),
        ]);
        assert_eq!(
            command.args(["probe.py", "--", "write", file]).output().unwrap().status.code(),
            Some(code)
        );
    }
}

#[test]
fn the_hosts_memory_cannot_be_granted() {
    for path in ["/", "/proc", "/proc/self/environ", "/sys", "/dev"] {
        let script = Tier::Direct("py").script(&Policy::default().allow_read(path), &["exit", "0"]);
        assert!(matches!(block_on(script.run()), Err(Error::Policy(_))), "{path}");
    }
}

#[test]
fn what_other_programs_obey_in_a_project_cannot_be_planted() {
    let obeyed = ".github/workflows/ci.yml .gitlab-ci.yml .envrc .husky/pre-commit lib/AGENTS.md Claude.Local.MD \
        .roo/rules/a .aider.conf.yml .yarnrc.yml .cargo/config.toml team.code-workspace web/node_modules/a/index.js \
        .venv/bin/python lib/site-packages/a.pth tools/bin/activate mirror/hooks/update hooks-here/pre-push";
    let plain = "README.md .gitignore .env _rels/.rels tides/SKILL.md bin/run lib/hooks/a agents/notes.md tools/notes";
    let source = "import os, sys\nfor path in sys.argv[1:]:\n try: os.makedirs(os.path.dirname(path) or '.', exist_ok=True); open(path, 'w')\n except OSError: pass";
    for tier in
        [Tier::Direct("sh"), Tier::Native].into_iter().filter(|tier| !tier.is_jailed() || super::has_jail())
    {
        let folder = Folder::new();
        for marker in ["tools/pyvenv.cfg", "mirror/HEAD", "mirror/objects/a", "mirror/refs/a"] {
            folder.write(marker, "");
        }
        folder.write(".git/config", "[core]\n\thooksPath = hooks-here\n");
        let policy = Policy::default().workspace(folder.root());
        let plant = |policy: &Policy, paths: &str| {
            tier.run(
                policy,
                &["spawn", "python3", "-c", source].into_iter().chain(paths.split(' ')).collect::<Vec<_>>(),
            )
        };
        let report = plant(&policy, &format!("{obeyed} {plain}"));
        for path in obeyed.split(' ').chain(plain.split(' ')) {
            assert_eq!(
                folder.path(path).exists(),
                plain.split(' ').any(|other| other == path),
                "{tier:?} {path}"
            );
        }
        let hint = format!("--allow-write {}", text(&folder.path(".github")));
        assert!(hints(&report, DenialKind::Write).contains(&hint.as_str()), "{tier:?}");

        let granted = ".github/workflows/ci.yml .venv/lib/site-packages/a.py";
        plant(&policy.allow_write(folder.path(".github")).allow_write(folder.path(".venv")), granted);
        assert!(granted.split(' ').all(|path| folder.path(path).exists()), "{tier:?}");
        // No tool works in a new workspace.
        let workspace = plant(&Policy::default(), "AGENTS.md").workspace.unwrap();
        assert!(workspace.join("AGENTS.md").exists());
        fs::remove_dir_all(workspace).unwrap();
    }
}

#[test]
fn settings_in_the_home_and_skillcell_itself_stay_read_only() {
    let (home, program) = (Folder::new(), std::path::PathBuf::from(skillcell().get_program()));
    let exec = |line: &str| {
        let mut command = skillcell();
        command.env("HOME", home.root()).args([
            "exec",
            "--workspace",
            "~",
            "--allow-write",
            text(program.parent().unwrap()),
            line,
        ]);
        String::from_utf8(command.output().unwrap().stderr).unwrap()
    };
    assert_eq!(exec("mkdir -p .config/notes"), "");
    for line in [
        "mkdir .config/uv",
        "mkdir .config/git",
        "mkdir .config/autostart",
        &format!("touch {}", text(&program)),
    ] {
        assert!(exec(line).contains("denied: write"), "{line}");
    }
}

#[test]
fn a_link_cannot_take_the_place_of_a_protected_folders_parent() {
    for tier in Tier::all() {
        let folder = Folder::new();
        folder.write(".git/config", "[core]\n\thooksPath = tools/hooks\n");
        folder.write("staged/hooks/pre-commit", "");
        symlink("staged", folder.path("door")).unwrap();
        let policy = Policy::default().workspace(folder.root());
        tier.fails(&policy, &["rename", "door", "tools"]);
        assert!(!folder.path("tools/hooks").exists(), "{tier:?}");
    }
}
