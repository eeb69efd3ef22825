//! Seeded properties, and mutation fuzzing. `SKILLCELL_FUZZ_ROUNDS` makes the runs longer.

use fastrand::Rng;
use serde_json::{Value, json};
use skillcell::catalog::{PromptFormat, Rule, Severity};

use super::{TIDES, link, load, skill, zipped};
use crate::support::Folder;

const PER_ROUND: usize = 200;
const PIECES: [&str; 40] = [
    "---",
    "...",
    "\n",
    "\n",
    "\r",
    "\t",
    " ",
    "  ",
    ": ",
    ":",
    "- ",
    "? ",
    "#",
    "&a ",
    "*a",
    "!!str ",
    "|",
    ">-",
    "[",
    "]",
    "{",
    "}",
    ",",
    "\"",
    "'",
    "\\",
    "%",
    "<",
    "\0",
    "\x1b",
    "\u{85}",
    "\u{feff}",
    "\u{2028}",
    "é",
    "潮",
    "name",
    "description",
    "0x1F",
    "1e9",
    "tide",
];

/// Runs `round` with each seed, and names the one that fails.
fn for_each_seed(round: impl Fn(&mut Rng)) {
    for seed in 0..std::env::var("SKILLCELL_FUZZ_ROUNDS").map_or(5, |rounds| rounds.parse().unwrap()) {
        println!("seed {seed}");
        round(&mut Rng::with_seed(seed));
    }
}

fn text(rng: &mut Rng, pieces: &[&str]) -> String {
    (0..rng.usize(..12)).map(|_| *rng.choice(pieces).unwrap()).collect()
}

fn mutate(rng: &mut Rng, original: &[u8], keep_length: bool) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..rng.usize(1..5) {
        let start = rng.usize(..bytes.len());
        let end = rng.usize(start..bytes.len().min(start + 8));
        match rng.u8(..if keep_length { 2 } else { 12 }) {
            0 => bytes[start] = rng.u8(..),
            1 => bytes[start..end].fill(if rng.bool() { 0 } else { 0xFF }),
            2 | 3 => drop(bytes.splice(start..start, bytes[start..end].repeat(rng.usize(..60)))),
            _ => drop(bytes.splice(start..end, text(rng, &PIECES).into_bytes())),
        }
    }
    bytes
}

#[test]
fn any_text_that_is_properly_quoted_comes_back_unchanged() {
    for_each_seed(|rng| {
        let folder = Folder::new();
        let written: Vec<Value> = (0..PER_ROUND)
            .map(|n| {
                let (description, extra) = (
                    json!(format!("a{}z", text(rng, &PIECES))),
                    json!([{text(rng, &PIECES): rng.i32(..)}, null, rng.bool()]),
                );
                let name = format!("s{n:03}");
                folder.write(
                    &format!("{name}/SKILL.md"),
                    skill(&name, &description.to_string(), &format!("extra: {extra}\n")),
                );
                json!({"name": name, "description": description, "extra": extra})
            })
            .collect();
        let catalog = load(&folder);
        assert_eq!(catalog.diagnostics(), []);
        assert_eq!(
            catalog.skills().iter().map(|skill| skill.frontmatter().into()).collect::<Vec<Value>>(),
            written
        );
    });
}

/// A comment is enough to take frontmatter off the component's short cut for simple lines.
#[test]
fn simple_lines_mean_what_the_yaml_parser_says() {
    let pieces = [
        "a", "b ", "1", ".", ":", "#", "-", ",", "'", "\"", "[", "}", "*", "&", "!", "%", "|", "\\", " ",
        "\x7f", "e", "null",
    ];
    for_each_seed(|rng| {
        let (plain, commented) = (Folder::new(), Folder::new());
        for n in 0..PER_ROUND {
            let (description, extra) = (format!("a{}", text(rng, &pieces)), text(rng, &pieces));
            for (folder, comment) in [(&plain, ""), (&commented, "# comment\n")] {
                folder.write(
                    &format!("s{n}/SKILL.md"),
                    skill(&format!("s{n}"), &description, &format!("extra: 1{extra}\n{comment}")),
                );
            }
        }
        let [plain, commented] = [load(&plain), load(&commented)].map(|catalog| {
            let fields: Vec<_> = catalog.skills().iter().map(|skill| skill.frontmatter()).collect();
            (
                fields,
                catalog
                    .diagnostics()
                    .iter()
                    .map(|problem| (problem.rule, problem.position.clone()))
                    .collect::<Vec<_>>(),
            )
        });
        assert_eq!(plain, commented);
    });
}

#[test]
fn any_file_is_loaded_or_reported_and_never_forges_an_entry() {
    let original = skill(
        "tides",
        TIDES,
        "metadata:\n  a: &a [1, {b: 'c'}]\n  d: *a\nnotes: >\n  one\n  two\nallowed-tools: A(b c), D\n",
    );
    for_each_seed(|rng| {
        let folder = Folder::new();
        let paths: Vec<_> = (0..PER_ROUND)
            .map(|n| {
                folder.write(
                    &format!("s{n}/SKILL.md"),
                    mutate(rng, original.replace("tides", &format!("s{n}")).as_bytes(), false),
                )
            })
            .collect();
        let catalog = load(&folder);
        for path in paths {
            let own: Vec<_> = catalog.diagnostics().iter().filter(|problem| problem.path == path).collect();
            assert!(
                own.iter().all(|problem| problem.rule != Rule::ParserFailed),
                "{:?}",
                String::from_utf8_lossy(&std::fs::read(&path).unwrap())
            );
            let is_refused = own
                .iter()
                .any(|problem| problem.severity == Severity::Error || problem.rule == Rule::DuplicateName);
            assert_ne!(is_refused, catalog.skills().iter().any(|skill| Some(skill.path()) == path.parent()));
        }
        for skill in catalog.skills() {
            assert!(
                skill.name().chars().all(|c| c.is_alphanumeric() || c == '-')
                    && !skill.frontmatter().is_empty(),
                "{skill:?}"
            );
            skill.instructions().unwrap();
        }
        let prompt = catalog.prompt_with(PromptFormat::Xml, Some(usize::MAX)).unwrap().text;
        assert_eq!(prompt.matches('<').count(), 2 + 6 * catalog.skills().len());
        assert_eq!(prompt.matches(char::is_control).count(), 1 + 4 * catalog.skills().len());
        catalog.search(&text(rng, &PIECES), 5).unwrap();
    });
}

#[test]
fn any_archive_is_loaded_or_reported_and_unpacks_only_into_its_folder() {
    for_each_seed(|rng| {
        let folder = Folder::new();
        let paths: Vec<_> = (0..PER_ROUND)
            .map(|n| {
                let other = text(rng, &["a", "a", "..", ".", "/", "\\", "C:"]) + "x";
                let archive = zipped(&[
                    ("SKILL.md", skill(&format!("s{n}"), TIDES, "").as_bytes()),
                    (&other, b"print(1)"),
                ]);
                folder.write(&format!("{n}.zip"), mutate(rng, &archive, n % 4 > 0))
            })
            .collect();
        let catalog = load(&folder);
        for path in paths {
            let is_reported = catalog
                .diagnostics()
                .iter()
                .any(|problem| problem.path.starts_with(&path) && problem.rule != Rule::ParserFailed);
            assert!(is_reported || catalog.skills().iter().any(|skill| skill.path() == path));
        }
        for unpacked in catalog.skills().iter().filter_map(|skill| skill.folder().ok()) {
            let beside = std::fs::read_dir(unpacked.parent().unwrap()).unwrap().flatten();
            assert!(beside.into_iter().all(|entry| !entry.file_name().to_string_lossy().ends_with('x')));
            std::fs::remove_dir_all(unpacked).unwrap();
        }
    });
}

#[test]
fn no_path_reads_outside_the_skill() {
    let folder = Folder::new();
    let home = folder.skill("tides", &[("key", "inside"), ("a/key", "inside")]);
    folder.write("key", "outside");
    folder.write("tides-a/key", "outside");
    link(&folder, "tides/up", "..");
    link(&folder, "tides/a/up", "..");
    let catalog = load(&folder);
    let pieces = [
        "../",
        "../",
        "./",
        "/",
        "a/",
        "up/",
        "tides/",
        "-a/",
        "..\\",
        "%2e%2e/",
        "{baseDir}",
        home.to_str().unwrap(),
    ];
    for_each_seed(|rng| {
        let read: Vec<_> = (0..PER_ROUND * 5)
            .filter_map(|_| catalog.skills()[0].read(text(rng, &pieces) + "key").ok())
            .collect();
        assert!(!read.is_empty() && read.iter().all(|content| content == b"inside"));
    });
}
