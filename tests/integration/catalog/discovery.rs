use skillcell::Error as HostError;
use skillcell::catalog::Severity::{Error, Warning};
use skillcell::catalog::{CatalogError, LoadOptions, Rule};

use super::{TIDES, link, load, make_fifo, names, problems, skill};
use crate::support::{Folder, block_on, runtime};

#[test]
fn skills_are_found_at_any_depth_and_clutter_is_passed_over() {
    let folder = Folder::new();
    for path in ["sea/.curated/a", "b", "b/skills/c", "node_modules/x/no", ".git/no", "python/lib/no"] {
        folder.skill(path, &[]);
    }
    folder.write("python/pyvenv.cfg", "");
    folder.write("b/assets/data.zip", "a skill's own archive is just data");
    let catalog = load(&folder);
    assert_eq!((names(&catalog), problems(&catalog)), (vec!["a", "b", "c"], vec![]));
}

#[test]
fn the_depth_limit_is_reported() {
    let folder = Folder::new();
    folder.skill(&format!("{}near", "d/".repeat(11)), &[]);
    folder.skill(&format!("{}far", "d/".repeat(12)), &[]);
    let catalog = load(&folder);
    assert_eq!((names(&catalog), problems(&catalog)), (vec!["near"], vec![(Warning, Rule::SearchLimit)]));
}

#[test]
fn the_stronger_root_wins_and_then_the_shallower_skill() {
    let folder = Folder::new();
    let paths = ["strong/z/tides", "strong/a/old/tides", "weak/tides"].map(|path| folder.skill(path, &[]));
    let catalog = block_on(runtime().load([folder.path("strong"), folder.path("weak")])).unwrap();
    assert_eq!(catalog.get("tides").unwrap().path(), paths[0]);
    for (shadowed, path) in catalog.diagnostics().iter().zip(&paths[1..]) {
        assert_eq!(shadowed.path, path.join("SKILL.md"));
        assert!(shadowed.message.contains("strong/z/tides"), "{shadowed}");
    }
    assert_eq!(problems(&catalog), [(Warning, Rule::DuplicateName); 2]);
}

#[test]
fn links_are_followed_and_one_skill_by_several_paths_loads_once() {
    let folder = Folder::new();
    let real = folder.skill("store/tides", &[("ports.csv", "Dover")]);
    folder.skill("store/unlinked", &[]);
    link(&folder, "root/tides", "../store/tides");
    link(&folder, "root/also/tides", "../../store/tides");
    link(&folder, "root/by-file/tides/SKILL.md", "../../../store/tides/SKILL.md");
    link(&folder, "root/sea/again", "..");
    link(&folder, "root/sea/above", "../..");
    let catalog = block_on(runtime().load([folder.path("root")])).unwrap();
    assert_eq!((names(&catalog), problems(&catalog)), (vec!["tides"], vec![]));
    assert_eq!(catalog.skills()[0].path(), real);

    let by_file = block_on(runtime().load([folder.path("root/by-file")])).unwrap();
    assert_eq!(by_file.skills()[0].read("ports.csv").unwrap(), b"Dover");
}

#[test]
fn a_link_to_a_document_does_not_expose_the_folder_around_it() {
    let folder = Folder::new();
    folder.write("private/notes.md", skill("tides", TIDES, ""));
    folder.write("private/key", "secret");
    link(&folder, "root/tides/SKILL.md", "../../private/notes.md");
    let catalog = block_on(runtime().load([folder.path("root")])).unwrap();
    let tides = catalog.get("tides").unwrap();
    assert!(tides.instructions().unwrap().body.contains("harbour"));
    assert!(tides.read("key").is_err());
    assert_eq!(tides.folder().unwrap(), folder.path("root/tides"));
}

#[test]
fn a_dangling_link_a_fifo_and_another_spelling_are_reported() {
    let folder = Folder::new();
    link(&folder, "a/SKILL.md", "nowhere");
    link(&folder, "b", "nowhere");
    make_fifo(&folder, "c/SKILL.md");
    folder.write("d/skill.md", skill("d", TIDES, ""));
    let catalog = load(&folder);
    assert_eq!(names(&catalog), ["d"]);
    let expected = [
        (Error, Rule::BrokenLink),
        (Error, Rule::BrokenLink),
        (Error, Rule::Unreadable),
        (Warning, Rule::FileName),
    ];
    assert_eq!(problems(&catalog), expected);
}

#[test]
fn filters_take_names_and_patterns_and_an_unknown_name_is_an_error() {
    let folder = Folder::new();
    for name in ["pdf", "sea-charts", "sea-tides"] {
        folder.skill(name, &[]);
    }
    let options = || LoadOptions::new([folder.root()]);
    let catalog =
        block_on(runtime().load_with(options().include(["sea-*", "pdf"]).exclude(["*charts"]))).unwrap();
    assert_eq!(names(&catalog), ["pdf", "sea-tides"]);
    let error = block_on(runtime().load_with(options().include(["sea-tide"]))).unwrap_err();
    assert!(error.to_string().contains("did you mean `sea-tides`?"), "{error}");
}

#[test]
fn a_named_root_must_exist() {
    let error = block_on(runtime().load([Folder::new().path("missing")])).unwrap_err();
    assert!(matches!(error, HostError::Catalog(CatalogError::MissingRoot { .. })), "{error}");
}

#[test]
fn a_catalog_that_is_read_on_several_threads_is_complete_and_in_order() {
    let folder = Folder::new();
    let expected: Vec<String> = (0..500).map(|n| format!("skill-{n:03}")).collect();
    for name in &expected {
        folder.skill(name, &[("scripts/run.py", "")]);
    }
    assert_eq!(names(&load(&folder)), expected);
}
