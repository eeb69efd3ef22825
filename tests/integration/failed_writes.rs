//! A write that fails says why, and costs nothing that was there before.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::Value;

use crate::shell::{report, stdout};
use crate::support::{Folder, skillcell};

/// Each replaces `data`, or removes it, and writes about as much as it holds.
const REPLACERS: [&str; 9] = [
    "sed -i s/^/x/ data",
    "sed -i.bak s/^/x/ data",
    "sort -r -o data data",
    "uniq data data",
    "gzip data",
    "tar -cf data data",
    "install \"$SKILL_DIR/large\" data",
    "tar -C \"$SKILL_DIR\" -c data | tar -x",
    "cp \"$SKILL_DIR/large\" \"$TMPDIR\"; mv \"$TMPDIR/large\" data",
];

/// 200 kB of lines that gzip cannot make small.
fn lines(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..12_000).map(|_| format!("{:016x}\n", random.u64(..))).collect()
}

/// Runs a script in a workspace on a disk of its own, which `data` has nearly filled. Gives what it
/// printed, and a folder with what it left there.
fn on_a_full_disk(script: &str, source: &str, granted: &[&str]) -> (String, Folder) {
    let (folder, left) = (Folder::new(), Folder::new());
    let skill =
        folder.skill("case", &[(script, source), ("large", &lines(2).repeat(2)), ("data", &lines(3))]);
    folder.write("data", lines(1));
    let inner = skillcell();
    let mount = r#"mkdir disk; mount -t tmpfs -o size=256k tmpfs disk && cp data disk && cd disk && { "$@"; cp -a . "$0"; }"#;
    let mut command = Command::new("unshare");
    command.args(["-rm", "sh", "-c", mount]).arg(left.root()).arg(inner.get_program());
    command.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.arg("run").args(granted).arg(skill).arg(script).env("DISK", folder.path("disk"));
    let output = command.current_dir(folder.root()).output().unwrap();
    (String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(), left)
}

#[test]
fn the_disk_limit_leaves_the_original_and_room_replaces_it() {
    let (old, large, packed) = (lines(1), lines(2), lines(3));
    for command in REPLACERS {
        for (limit, has_room) in [("64K", false), ("10M", true)] {
            let work = Folder::new();
            work.write("data", &old);
            let options = ["--max-disk", limit, "--workspace", work.root().to_str().unwrap()];
            let report = report(&[("run.sh", command), ("large", &large), ("data", &packed)], &options);
            let is_intact = fs::read(work.path("data")).is_ok_and(|now| now == old.as_bytes());
            if has_room {
                assert_eq!(stdout(&report), "");
                assert_eq!(is_intact, command.starts_with("uniq"), "{command}");
            } else {
                assert!(is_intact && report["outcome"] != "exited", "{command}: {report:#}");
            }
        }
    }
}

#[test]
fn a_file_that_is_granted_by_itself_is_edited_or_left_whole() {
    let old = lines(1);
    for (limit, is_edited) in [("1K", false), ("10M", true)] {
        let folder = Folder::new();
        let path = folder.write("data", &old);
        fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
        let source = format!("sed -i s/^/xx/ {0} && sed -i s/^x// {0}", path.display());
        let report =
            report(&[("run.sh", &source)], &["--max-disk", limit, "--allow-write", path.to_str().unwrap()]);
        let edited: String = old.lines().map(|line| format!("x{line}\n")).collect();
        assert!(
            fs::read_to_string(&path).unwrap() == if is_edited { edited } else { old.clone() },
            "{report:#}"
        );
        assert_eq!(report["denied"], Value::Array(Vec::new()));
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a mount namespace")]
fn a_full_disk_leaves_the_original_and_nothing_else() {
    let folder_move = "mkdir \"$TMPDIR/d\"; cp \"$SKILL_DIR/large\" \"$TMPDIR/d\"; mv \"$TMPDIR/d\" .";
    let zip_update =
        "echo 1 >a; zip -q a.zip a; rm a; (zip -q a.zip data; s=$?; unzip -tq a.zip && rm a.zip; exit $s)";
    let commands = [&REPLACERS[..], &[folder_move, zip_update]].concat();
    let source: String = commands.iter().map(|command| format!("{command} || echo failed\n")).collect();
    let (printed, left) = on_a_full_disk("run.sh", &source, &["--workspace", "."]);
    assert_eq!(printed.matches("failed\n").count(), commands.len(), "{printed}");
    assert_eq!(printed.matches("No space left on device").count(), commands.len(), "{printed}");
    assert!(fs::read_to_string(left.path("data")).unwrap() == lines(1));
    assert_eq!(fs::read_dir(left.root()).unwrap().count(), 1);

    let alone = ["--allow-write", "data", "--env", "DISK"];
    let (printed, left) = on_a_full_disk("run.sh", "sed -i p \"$DISK/data\"", &alone);
    assert!(printed.contains("No space left on device"), "{printed}");
    assert!(fs::read_to_string(left.path("data")).unwrap() == lines(1));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a mount namespace")]
fn no_utility_ignores_a_failed_write() {
    let commands = [
        "cat data >out",
        "cat data >>out",
        "cp data out",
        "dd if=data of=out",
        "tee out <data >/dev/null",
        "awk '{ print > \"out\" }' data",
        "awk 1 data >out",
        "sed -n 'w out' data",
        "jq -R . data >out",
        "echo \"$(<data)\" >out",
        "printf %s \"$(<data)\" >out",
        "split -b 100k data out",
        "grep . data >out",
        "base64 data >out",
        "seq 100000 >out",
        "python3 -c 'print(\"x\" * 99999)' >out",
        "xargs echo <data >out",
    ];
    let source: String = commands
        .iter()
        .map(|command| format!("{command} && cat <<'E'\nignored: {command}\nE\nrm -f out*\n"))
        .collect();
    let source =
        format!("{source}tee out \"$TMPDIR/whole\" <data >out2; cmp data \"$TMPDIR/whole\" && echo whole");
    let (printed, _) = on_a_full_disk("run.sh", &source, &["--workspace", "."]);
    assert!(!printed.contains("ignored") && printed.contains("whole\n"), "{printed}");
    assert!(printed.matches("No space left on device").count() > commands.len(), "{printed}");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a mount namespace")]
fn python_and_javascript_see_a_full_disk_as_such() {
    let python = "import errno, os
for mode, size in ('wb', 9), ('wb', 99999), ('ab', 99999), ('a+b', 99999):
    try:
        with open('out', mode) as file: file.write(bytes(size))
        print('written')
    except OSError as error: print(errno.errorcode[error.errno])
    os.remove('out')";
    let javascript = "const fs = require('fs');
for (const [flag, size] of [['w', 9], ['w', 99999], ['a', 99999], ['a+', 99999]]) {
  try { fs.writeFileSync('out', Buffer.alloc(size), { flag }); console.log('written'); }
  catch (error) { console.log(error.code); }
  fs.rmSync('out');
}";
    for (script, source) in [("run.py", python), ("run.js", javascript)] {
        if script == "run.py" || cfg!(feature = "js") {
            let (printed, _) = on_a_full_disk(script, source, &["--workspace", "."]);
            assert!(printed.starts_with("written\nENOSPC\nENOSPC\nENOSPC\n"), "{script}: {printed}");
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a mount namespace")]
fn what_fits_is_moved_between_disks_and_no_folder_is_merged_into() {
    let source = "cd \"$TMPDIR\"; mkdir -p d/e; echo new >f; cp f d/e; cp -r d again; cd - >/dev/null
        mv \"$TMPDIR/f\" data && mv \"$TMPDIR/d\" . && cat data d/e/f
        mv -T \"$TMPDIR/again\" d 2>/dev/null || ls -A . \"$TMPDIR\" | grep -v :";
    let (printed, _) = on_a_full_disk("run.sh", source, &["--workspace", "."]);
    assert!(printed.starts_with("new\nnew\nd\ndata\n\nagain\n"), "{printed}");
}

#[test]
fn copying_onto_another_name_of_the_same_file_keeps_it() {
    let work = Folder::new();
    fs::hard_link(work.write("data", "kept\n"), work.path("link")).unwrap();
    let source =
        "cp data link; echo four >same; echo longer >other; cp data same; cp data other; cat data same other";
    let report = report(&[("run.sh", source)], &["--workspace", work.root().to_str().unwrap()]);
    assert_eq!(stdout(&report), "kept\nkept\nkept\n");
}
