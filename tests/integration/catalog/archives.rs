use std::fs::File;
use std::io::Cursor;
use std::time::UNIX_EPOCH;

use skillcell::catalog::Rule;
use skillcell::catalog::Severity::{Error, Warning};
use zip::write::SimpleFileOptions;

use super::{TIDES, load, names, problems, skill, zipped};
use crate::support::{Folder, block_on};

/// Overwrites the unpacked size that the directory declares for the last entry.
fn declare_size(mut archive: Vec<u8>, size: u32) -> Vec<u8> {
    let entry = archive.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    archive[entry + 24..entry + 28].copy_from_slice(&size.to_le_bytes());
    archive
}

#[test]
fn an_archive_behaves_as_a_folder_however_it_was_packed() {
    let text = skill("tides", TIDES, "");
    let script = b"import os; print(open(os.environ['SKILL_DIR'] + '/ports.csv').read())";
    for (file_name, prefix) in [
        ("tides.zip", "tides/"),
        ("tides-1.2.SKILL", ""),
        ("repo.zip", "repo-main/skills/tides/"),
        ("w.zip", "tides\\"),
    ] {
        let folder = Folder::new();
        let paths = ["SKILL.md", "ports.csv", "scripts/ports.py"].map(|path| format!("{prefix}{path}"));
        let entries = [
            (&*paths[0], text.as_bytes()),
            (&paths[1], b"Dover"),
            (&paths[2], script),
            ("__MACOSX/tides/._SKILL.md", b"\0\x05"),
        ];
        let archive = folder.write(file_name, zipped(&entries));
        let catalog = load(&folder);
        assert_eq!(problems(&catalog), []);
        let tides = catalog.get("tides").unwrap();
        assert_eq!(tides.path(), archive);
        assert_eq!(tides.files().unwrap(), ["SKILL.md", "ports.csv", "scripts/ports.py"]);
        assert_eq!(tides.read("ports.csv").unwrap(), b"Dover");
        assert_eq!(
            block_on(tides.script("scripts/ports.py").unwrap().run()).unwrap().stdout.text(),
            "Dover\n"
        );
    }
}

#[test]
fn an_archive_may_hold_several_skills_and_a_folder_beside_it_wins() {
    let folder = Folder::new();
    let [a, b] = ["a", "b"].map(|name| skill(name, TIDES, ""));
    folder.write("0.zip", zipped(&[("a/SKILL.md", a.as_bytes()), ("b/SKILL.md", b.as_bytes())]));
    folder.write("nameless.zip", zipped(&[("SKILL.md", b"---\ndescription: Has no name.\n---\n")]));
    let unpacked = folder.skill("b", &[]);
    let catalog = load(&folder);
    assert_eq!(names(&catalog), ["a", "b", "nameless"]);
    assert_eq!(catalog.get("b").unwrap().path(), unpacked);
}

#[test]
fn an_unsafe_or_broken_archive_is_refused_by_itself() {
    let text = skill("tides", TIDES, "");
    let with = |path: &str| zipped(&[("SKILL.md", text.as_bytes()), (path, b"x")]);
    let many: Vec<String> = (0..20_001).map(|n| n.to_string()).collect();
    for (archive, rule, reason) in [
        (with("a")[..40].to_vec(), Rule::BadArchive, "cannot be used"),
        (with("../escape"), Rule::BadArchive, "would leave"),
        (with("a\\..\\..\\escape"), Rule::BadArchive, "would leave"),
        (with("/escape"), Rule::BadArchive, "would leave"),
        (with("./SKILL.md"), Rule::BadArchive, "twice"),
        (declare_size(with("bomb"), 300 << 20), Rule::BadArchive, "256 MiB"),
        (
            zipped(&many.iter().map(|name| (name.as_str(), &b""[..])).collect::<Vec<_>>()),
            Rule::BadArchive,
            "20000",
        ),
        (zipped(&[("README.md", b"x")]), Rule::NoSkill, "no SKILL.md"),
    ] {
        let folder = Folder::new();
        folder.skill("bystander", &[]);
        folder.write("tides.skill", archive);
        let catalog = load(&folder);
        assert_eq!(
            (names(&catalog), problems(&catalog)),
            (vec!["bystander"], vec![(Error, rule)]),
            "{reason}"
        );
        assert!(catalog.diagnostics()[0].message.contains(reason), "{catalog:?}");
    }
}

#[test]
fn an_entry_that_understates_its_size_is_never_unpacked() {
    let folder = Folder::new();
    let archive = zipped(&[("SKILL.md", skill("tides", TIDES, "").as_bytes()), ("bomb", &vec![0; 1 << 20])]);
    folder.write("tides.zip", declare_size(archive, 10));
    assert!(load(&folder).get("tides").unwrap().folder().is_err());
}

#[test]
fn a_link_in_an_archive_is_left_out_with_a_warning() {
    let folder = Folder::new();
    let secret = folder.write("secret", "key");
    let plain = zipped(&[("SKILL.md", skill("tides", TIDES, "").as_bytes())]);
    let mut archive = zip::ZipWriter::new_append(Cursor::new(plain)).unwrap();
    archive.add_symlink("out", secret.to_str().unwrap(), SimpleFileOptions::default()).unwrap();
    folder.write("tides.zip", archive.finish().unwrap().into_inner());
    let catalog = load(&folder);
    assert_eq!(problems(&catalog), [(Warning, Rule::BadArchive)]);
    assert!(catalog.get("tides").unwrap().folder().unwrap().join("out").symlink_metadata().is_err());
}

#[test]
fn an_unpacked_archive_is_marked_while_in_use_and_comes_back_after_eviction() {
    let folder = Folder::new();
    let text = skill("tides", TIDES, &format!("place: {}\n", folder.root().display()));
    folder.write("tides.zip", zipped(&[("SKILL.md", text.as_bytes()), ("ports.csv", b"Dover")]));
    let catalog = load(&folder);
    let tides = catalog.get("tides").unwrap();
    let unpacked = tides.folder().unwrap();

    File::open(&unpacked).unwrap().set_modified(UNIX_EPOCH).unwrap();
    tides.read("ports.csv").unwrap();
    assert!(unpacked.metadata().unwrap().modified().unwrap() > UNIX_EPOCH);

    std::fs::remove_dir_all(&unpacked).unwrap();
    assert_eq!(tides.read("ports.csv").unwrap(), b"Dover");
}
