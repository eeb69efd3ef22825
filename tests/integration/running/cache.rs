//! The engine cache survives what happens to caches. Most of these use the shell engine, the smallest.

use super::index::{Index, assert_prints, assert_refused, run};
use super::streams;
use crate::support::{Folder, skillcell};
use std::fs;
use std::io::Read;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::process::{Child, Stdio};

fn start(folder: &Folder) -> Child {
    let mut command = skillcell();
    command
        .env("SKILLCELL_CACHE_DIR", folder.path("cache"))
        .arg("run")
        .arg(folder.path("sample"))
        .arg("main.sh");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Returns standard error.
#[track_caller]
fn finish(child: Child) -> String {
    let (code, stdout, stderr) = streams(&child.wait_with_output().unwrap());
    assert_eq!((code, &*stdout), (Some(0), "ok\n"), "{stderr}");
    stderr
}

fn files(folder: &Folder) -> impl Iterator<Item = std::path::PathBuf> {
    fs::read_dir(folder.path("cache"))
        .unwrap()
        .flat_map(|part| fs::read_dir(part.unwrap().path()).unwrap())
        .map(|file| file.unwrap().path())
        .filter(|path| path.is_file())
}

#[test]
fn a_kill_a_race_truncation_and_loose_permissions_cost_only_time() {
    let folder = Folder::new();
    folder.skill("sample", &[("main.sh", "echo ok")]);

    let mut killed = start(&folder);
    // The first notice comes as compiling starts.
    killed.stderr.take().unwrap().read_exact(&mut [0]).unwrap();
    killed.kill().unwrap();
    killed.wait().unwrap();
    let notices = [start(&folder), start(&folder)].map(finish).concat();
    assert_eq!(notices.matches("preparing the shell engine").count(), 1);
    assert_eq!(finish(start(&folder)), "");
    assert_eq!(fs::metadata(folder.path("cache")).unwrap().permissions().mode() & 0o777, 0o700);

    for path in files(&folder) {
        let file = fs::OpenOptions::new().write(true).open(path).unwrap();
        file.set_len(file.metadata().unwrap().len() / 2).unwrap();
    }
    assert!(finish(start(&folder)).contains("preparing"));

    fs::set_permissions(folder.path("cache"), fs::Permissions::from_mode(0o777)).unwrap();
    let notices = finish(start(&folder));
    assert!(notices.contains("other users can write to it") && notices.contains("preparing"));
}

/// Changes one byte, and leaves the length and the modification time as they were.
fn damage(path: &std::path::Path, position: impl FnOnce(&[u8]) -> usize) {
    let (bytes, modified) = (fs::read(path).unwrap(), fs::metadata(path).unwrap().modified().unwrap());
    let (file, position) = (fs::OpenOptions::new().write(true).open(path).unwrap(), position(&bytes));
    file.write_all_at(&[bytes[position] ^ 1], position as u64).unwrap();
    file.set_modified(modified).unwrap();
}

#[test]
fn a_damaged_file_of_the_right_length_is_made_again() {
    let folder = Folder::new();
    folder.skill("sample", &[("main.sh", "echo ok")]);
    finish(start(&folder));
    let identity = |path: &_| std::os::unix::fs::MetadataExt::ino(&fs::metadata(path).unwrap());
    for (part, extension) in [("shell-", "cwasm"), ("shell-", "snapshot")] {
        let is_meant = |path: &std::path::PathBuf| {
            path.to_str().unwrap().contains(part) && path.extension().unwrap_or_default() == extension
        };
        let path = files(&folder).find(is_meant).unwrap();
        // Held open, so that its number is not given to the next file.
        let (_held, first) = (fs::File::open(&path).unwrap(), identity(&path));
        finish(start(&folder));
        assert_eq!(identity(&path), first, "a whole {path:?} is kept");
        damage(&path, |bytes| bytes.len() / 2);
        finish(start(&folder));
        assert_ne!(identity(&path), first, "{path:?}");
    }
}

#[test]
fn damaged_packages_and_bytecode_do_not_change_what_a_script_does() {
    let index = Index::new();
    let [word, own] = ["package", "script"].map(|kind| format!("{kind} {}", index.version));
    let pin =
        index.wheel("tides", "", &[("tides.py", &format!("import time; time.time(); WORD = '{word}'"))]);
    let source = format!("import tides; print(tides.WORD, '{own}')");
    let check =
        || assert_prints(index.run(&["--with", &pin], &[("main.py", &source)]), &format!("{word} {own}\n"));
    check();
    for (part, text) in [("packages", &word), ("sources", &own)] {
        let positions = |bytes: &[u8]| -> Vec<_> {
            (0..bytes.len()).filter(|&start| bytes[start..].starts_with(text.as_bytes())).collect()
        };
        let entries = fs::read_dir(crate::support::cache_dir().join(part)).unwrap().flatten();
        let small = entries.filter(|entry| entry.metadata().is_ok_and(|file| file.len() < 16 << 10));
        let mut holders =
            small.map(|entry| (positions(&fs::read(entry.path()).unwrap_or_default()), entry.path()));
        let (positions, path) = holders.find(|(positions, _)| !positions.is_empty()).unwrap();
        positions.into_iter().for_each(|position| damage(&path, |_| position));
        check();
    }
}

#[test]
fn a_limit_on_address_space_is_named_when_it_is_too_low() {
    let under = |kibibytes: u64| {
        let (ours, mut limited) = (skillcell(), std::process::Command::new("sh"));
        limited.args(["-c", &format!("ulimit -v {kibibytes}; exec \"$@\""), "-"]).arg(ours.get_program());
        limited.envs(ours.get_envs().filter_map(|(name, value)| Some((name, value?))));
        run(limited, &[], &[("main.sh", "echo ok")])
    };
    assert_prints(under(64 << 20), "ok\n");
    assert_refused(under(3 << 20), "`ulimit -v` allows 3072 MiB");
}
