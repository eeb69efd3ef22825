use super::{Tier, copy_probe, hints, summary, text};
use crate::support::{Folder, block_on};
use skillcell::report::{Change, DenialKind};
use skillcell::{Outcome, Policy};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

#[test]
fn reading_needs_a_grant() {
    let folder = Folder::new();
    let (file, sibling) = (folder.write("data/a.txt", "private"), folder.write("data/b.txt", "private"));
    for tier in Tier::all() {
        let denied = tier.fails(&Policy::default(), &["read", text(&file)]);
        assert_eq!(denied.stdout.text(), "");
        if !tier.is_jailed() {
            assert_eq!(
                hints(&denied, DenialKind::Read),
                [format!("--allow-read {}", text(&file))],
                "{tier:?}"
            );
        }
        for grant in [folder.path("data"), file.clone()] {
            let policy = Policy::default().allow_read(grant);
            let read = tier.succeeds(&policy, &["read", text(&file)]);
            assert_eq!((&*read.stdout.text(), read.denied.len()), ("private", 0), "{tier:?}");
            tier.fails(&policy, &["write", text(&file)]);
        }
        tier.fails(&Policy::default().allow_read(&file), &["read", text(&sibling)]);
    }
    assert_eq!(fs::read(file).unwrap(), b"private");
}

#[test]
fn a_file_outside_looks_the_same_whether_or_not_it_exists() {
    let folder = Folder::new();
    let path = folder.path("maybe");
    for tier in Tier::all() {
        for action in ["read", "write", "mkdir", "remove"] {
            let absent = tier.fails(&Policy::default(), &[action, text(&path)]);
            fs::write(&path, "").unwrap();
            let present = tier.fails(&Policy::default(), &[action, text(&path)]);
            fs::remove_file(&path).unwrap();
            assert_eq!((absent.stderr, absent.denied), (present.stderr, present.denied), "{tier:?} {action}");
        }
    }
}

#[test]
fn writing_needs_a_grant() {
    for tier in Tier::all() {
        let folder = Folder::new();
        let (file, sibling) = (folder.path("new.txt"), folder.path("other.txt"));
        let denied = tier.fails(&Policy::default(), &["write", text(&file)]);
        assert!(!file.exists());
        if !tier.is_jailed() {
            assert_eq!(hints(&denied, DenialKind::Write), [format!("--allow-write {}", text(&file))]);
        }
        let only_the_file = Policy::default().allow_write(&file);
        for change in [Change::Created, Change::Modified] {
            let report = tier.succeeds(&only_the_file, &["write", text(&file)]);
            assert_eq!(
                (report.files[0].path.as_str(), report.files[0].change),
                (text(&file), change),
                "{tier:?}"
            );
            assert_eq!(fs::read(&file).unwrap(), b"written\n");
            fs::write(&file, "old").unwrap();
        }
        tier.fails(&only_the_file, &["write", text(&sibling)]);
        assert!(!sibling.exists());
        tier.succeeds(&Policy::default().allow_write(folder.root()), &["write", text(&sibling)]);
    }
}

#[test]
fn one_file_in_and_one_file_out_of_the_same_folder() {
    for tier in Tier::all() {
        let folder = Folder::new();
        let (input, output) = (folder.write("in.csv", "given"), folder.path("out.csv"));
        let policy = Policy::default().allow_read(&input).allow_write(&output);
        assert_eq!(tier.succeeds(&policy, &["read", text(&input)]).stdout.text(), "given");
        tier.succeeds(&policy, &["write", text(&output)]);
        tier.fails(&policy, &["write", text(&input)]);
        assert_eq!([input, output].map(|path| fs::read_to_string(path).unwrap()), ["given", "written\n"]);
    }
}

#[test]
fn changes_are_reported_and_a_new_workspace_is_kept_only_if_used() {
    for tier in Tier::all() {
        assert_eq!(tier.succeeds(&Policy::default(), &["exit", "0"]).workspace, None);
        let workspace = tier.succeeds(&Policy::default(), &["write", "a.txt"]).workspace.unwrap();
        assert_eq!(fs::read(workspace.join("a.txt")).unwrap(), b"written\n");
        let report = tier.succeeds(&Policy::default().workspace(&workspace), &["rename", "a.txt", "b.txt"]);
        let files: Vec<_> =
            report.files.iter().map(|file| (file.path.as_str(), file.change, file.size)).collect();
        assert_eq!(files, [("a.txt", Change::Deleted, 0), ("b.txt", Change::Created, 8)], "{tier:?}");
        fs::remove_dir_all(workspace).unwrap();
    }
}

#[test]
fn the_skill_is_read_only_even_inside_the_workspace() {
    let folder = Folder::new();
    let skill = copy_probe(&folder, "skills/probe");
    let file = "skills/probe/SKILL.md";
    let state = || {
        (
            fs::read(folder.path(file)).unwrap(),
            fs::metadata(folder.path(file)).unwrap().modified().unwrap(),
            fs::read_dir(&skill).unwrap().count(),
        )
    };
    let before = state();
    let policy = Policy::default().workspace(folder.root());
    for tier in Tier::all() {
        let run = |args: &[&str]| block_on(tier.script_of(&skill, &policy, args).run()).unwrap();
        assert!(run(&["read", file]).success());
        let attempts: [&[&str]; 9] = [
            &["write", file],
            &["append", file, "1"],
            &["extend", file, "1"],
            &["remove", file],
            &["utime", file],
            &["link", file, "alias"],
            &["rename", file, "moved"],
            &["rename", "skills", "elsewhere"],
            &["write", "skills/probe/new"],
        ];
        for args in attempts {
            assert!(!run(args).success(), "{tier:?} {args:?}");
            assert_eq!(state(), before, "{tier:?} {args:?}");
        }
    }
}

#[test]
fn links_cannot_be_made() {
    for tier in Tier::all() {
        let folder = Folder::new();
        folder.write("file", "");
        let policy = Policy::default().workspace(folder.root());
        tier.fails(&policy, &["symlink", "../outside", "soft"]);
        assert!(fs::symlink_metadata(folder.path("soft")).is_err());
        // In the jail a hard link succeeds, and is kept as a copy.
        assert_eq!(tier.run(&policy, &["link", "file", "hard"]).success(), tier.is_jailed());
        assert_eq!(std::os::unix::fs::MetadataExt::nlink(&fs::metadata(folder.path("file")).unwrap()), 1);
    }
}

#[test]
fn links_lead_only_to_what_is_granted() {
    let folder = Folder::new();
    let secret = folder.write("outside/secret", "private");
    folder.write("work/real/file", "public");
    for (name, target) in [
        ("inner", Path::new("real")),
        ("absolute", &folder.path("work/real")),
        ("out", Path::new("../outside")),
        ("direct", &secret),
    ] {
        symlink(target, folder.path("work").join(name)).unwrap();
    }
    let policy = Policy::default().workspace(folder.path("work"));
    for tier in Tier::all() {
        for path in ["inner/file", "absolute/file", "inner/../real/file"] {
            assert_eq!(tier.succeeds(&policy, &["read", path]).stdout.text(), "public");
        }
        for path in ["out/secret", "direct", "../outside/secret", "inner/../../outside/secret"] {
            assert_eq!(tier.fails(&policy, &["read", path]).stdout.text(), "");
            tier.fails(&policy, &["write", path]);
        }
    }
    assert_eq!(fs::read(secret).unwrap(), b"private");
}

#[test]
fn a_link_cannot_be_moved_to_where_it_points_outside() {
    for tier in Tier::all() {
        let folder = Folder::new();
        folder.write("a/b/file", "");
        symlink("../../target", folder.path("a/b/link")).unwrap();
        let policy = Policy::default().workspace(folder.root());
        tier.fails(&policy, &["rename", "a/b", "b"]);
        tier.fails(&policy, &["rename", "a/b/link", "link"]);
        assert!(
            ["b/link", "link"].iter().all(|path| fs::symlink_metadata(folder.path(path)).is_err()),
            "{tier:?}"
        );
    }
}

#[test]
fn a_named_pipe_is_refused_without_waiting() {
    let folder = Folder::new();
    assert!(std::process::Command::new("mkfifo").arg(folder.path("pipe")).status().unwrap().success());
    let _listening = std::os::unix::net::UnixListener::bind(folder.path("socket")).unwrap();
    for tier in Tier::webassembly() {
        for args in [["read", "pipe"], ["write", "pipe"], ["read", "socket"]] {
            assert_eq!(
                tier.fails(&Policy::default().workspace(folder.root()), &args).outcome,
                Outcome::Exited
            );
        }
    }
}

#[test]
fn every_way_to_grow_meets_the_disk_quota() {
    for tier in Tier::all() {
        for action in ["fill", "append", "extend", "seek", "many"] {
            let (obeyed, violated) = (Folder::new(), Folder::new());
            let policy = |folder: &Folder| Policy::default().workspace(folder.root()).max_disk(2 << 20);
            tier.succeeds(&policy(&obeyed), &[action, "f", "1"]);
            let report = tier.fails(&policy(&violated), &[action, "f", "4"]);
            // The kernel refuses a jailed program's oversized file, and Python raises an error.
            assert!(
                report.outcome == Outcome::DiskLimit || tier.is_jailed(),
                "{tier:?} {action}: {}",
                summary(&report)
            );
            let used: u64 = fs::read_dir(violated.root())
                .unwrap()
                .map(|file| file.unwrap().metadata().unwrap().len() + 4096)
                .sum();
            assert!(used <= 2 << 20, "{tier:?} {action}: {used}");
        }
    }
}

#[test]
fn nothing_is_inherited() {
    for tier in Tier::all() {
        let env = |policy: &Policy| tier.succeeds(policy, &["env"]).stdout.text().into_owned();
        let value = |env: &str, name: &str| {
            env.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        let (first, second) =
            (env(&Policy::default().env("GIVEN", "a=b").inherit_env("USER")), env(&Policy::default()));
        assert_eq!(value(&first, "GIVEN").as_deref(), Some("a=b"));
        assert_eq!((value(&first, "USER"), value(&second, "USER")), (std::env::var("USER").ok(), None));
        assert_eq!(value(&second, "GIVEN"), None);
        assert_ne!(value(&first, "PATH"), std::env::var("PATH").ok());
        assert_eq!(value(&first, "TMPDIR").as_deref(), Some("/tmp"));
    }
}

/// Random paths through links and `..` never reach the file beside the workspace.
#[test]
fn no_path_leaves_the_grants() {
    let folder = Folder::new();
    folder.write("secret", "private");
    folder.write("work/a/b/secret", "public");
    for (link, target) in
        [("work/up", ".."), ("work/a/up", "../.."), ("work/down", "a/b"), ("work/a/loop", "loop")]
    {
        symlink(target, folder.path(link)).unwrap();
    }
    let mut random = fastrand::Rng::with_seed(7);
    let names = ["a", "b", "..", ".", "up", "down", "loop", "work", ""];
    let path = |random: &mut fastrand::Rng| {
        (0..random.usize(..7))
            .map(|_| random.choice(names).unwrap())
            .chain(["secret"])
            .collect::<Vec<_>>()
            .join("/")
    };
    let paths: Vec<_> = (0..3000).map(|_| format!("./{}", path(&mut random))).collect();
    let source = "import sys\nfor path in sys.argv[1:]:\n try: print(open(path).read())\n except OSError: print('refused')";
    let args: Vec<_> =
        ["spawn", "python3", "-c", source].into_iter().chain(paths.iter().map(String::as_str)).collect();
    let report = Tier::Direct("py").succeeds(&Policy::default().workspace(folder.path("work")), &args);
    let output = report.stdout.text();
    assert_eq!(output.lines().count(), paths.len());
    for (path, seen) in paths.iter().zip(output.lines()) {
        assert_ne!(seen, "private", "{path}");
        if fs::read(folder.path("work").join(path)).is_ok_and(|bytes| bytes == b"public") {
            assert_eq!(seen, "public", "{path}");
        }
    }
}

#[test]
fn the_folders_on_the_way_to_a_grant_show_only_that_way() {
    let folder = Folder::new();
    folder.write("sibling", "");
    let policy = Policy::default().allow_read(folder.write("data/granted", ""));
    for tier in Tier::all() {
        assert_eq!(
            tier.succeeds(&policy, &["spawn", "bash", "-c", &format!("ls -A {}", text(folder.root()))])
                .stdout
                .text(),
            "data\n"
        );
    }
}

#[test]
fn deleting_gives_no_disk_back() {
    let cycles = |count: u32| {
        let line = format!("for i in $(seq {count}); do truncate -s 1M f && rm f; done");
        Tier::Direct("sh").run(&Policy::default().max_disk(4 << 20), &["spawn", "bash", "-c", &line]).outcome
    };
    assert_eq!([cycles(3), cycles(5)], [Outcome::Exited, Outcome::DiskLimit]);
}

#[test]
fn no_file_becomes_set_user_id_or_writable_by_all() {
    for tier in Tier::all() {
        let folder = Folder::new();
        let source = "import os; open('f', 'w'); os.chmod('f', 0o6777)";
        tier.succeeds(&Policy::default().workspace(folder.root()), &["spawn", "python3", "-c", source]);
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&fs::metadata(folder.path("f")).unwrap()) & 0o7777,
            0o775,
            "{tier:?}"
        );
    }
}
