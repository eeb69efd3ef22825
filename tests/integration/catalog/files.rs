use skillcell::Error;
use skillcell::catalog::CatalogError;

use super::{link, load, make_fifo};
use crate::support::Folder;

#[test]
fn any_path_that_stays_inside_reads_the_bytes() {
    let folder = Folder::new();
    let home = folder.skill("tides", &[("docs/other.md", "")]);
    folder.write("tides/docs/v1..2.txt", b"\xff\0");
    link(&folder, "tides/latest", "docs/v1..2.txt");
    let catalog = load(&folder);
    let absolute = format!("{}/docs/v1..2.txt", home.display());
    for path in [
        "docs/v1..2.txt",
        "./docs//v1..2.txt",
        "docs/../docs/v1..2.txt",
        "{baseDir}/docs/v1..2.txt",
        "latest",
        &absolute,
    ] {
        assert_eq!(catalog.skills()[0].read(path).unwrap(), b"\xff\0", "{path}");
    }
}

#[test]
fn a_path_or_link_that_leaves_the_skill_is_refused() {
    let folder = Folder::new();
    folder.skill("tides", &[]);
    let outside = folder.skill("tides-private", &[("key", "secret")]).join("key");
    link(&folder, "tides/file-link", "../tides-private/key");
    link(&folder, "tides/folder-link", "..");
    let catalog = load(&folder);
    let tides = catalog.get("tides").unwrap();
    for path in [
        "../tides-private/key",
        "a/../../tides-private/key",
        outside.to_str().unwrap(),
        "file-link",
        "folder-link/tides-private/key",
    ] {
        assert!(matches!(tides.read(path), Err(Error::Catalog(CatalogError::OutsideSkill(_)))), "{path}");
        assert!(matches!(tides.script(path), Err(Error::Catalog(CatalogError::OutsideSkill(_)))), "{path}");
    }
    assert!(tides.read("../tides-private/key").unwrap_err().to_string().contains("load that skill"));
    assert_eq!(tides.files().unwrap(), ["SKILL.md"]);
}

#[test]
fn a_mistake_is_answered_with_the_nearest_choice() {
    let folder = Folder::new();
    folder.skill("tide-tables", &[("scripts/convert.py", ""), ("assets/template.md", "")]);
    make_fifo(&folder, "tide-tables/pipe");
    let catalog = load(&folder);
    let tides = &catalog.skills()[0];
    for (error, advice) in [
        (catalog.get("Tide Tables").unwrap_err(), "did you mean `tide-tables`?"),
        (catalog.get("tide").unwrap_err(), "did you mean `tide-tables`?"),
        (catalog.get("zzz").unwrap_err(), "the skills are: tide-tables"),
        (tides.script("convert.py").unwrap_err(), "did you mean `scripts/convert.py`?"),
        (tides.script("scripts").unwrap_err(), "scripts/convert.py"),
        (tides.read("assets/templte.md").unwrap_err(), "did you mean `assets/template.md`?"),
        (tides.read("pipe").unwrap_err(), "has no file `pipe`"),
    ] {
        assert!(error.to_string().contains(advice), "{error}");
    }
}

#[test]
fn instructions_name_the_folder_and_a_capped_list_of_files() {
    let folder = Folder::new();
    let home = folder.skill(
        "tides",
        &[("scripts/a.py", ""), ("scripts/__init__.py", ""), ("run", "#!/bin/sh"), ("LICENSE", "MIT")],
    );
    folder.write(
        "tides/SKILL.md",
        "---\ndescription: x\n---\n{baseDir}/a ${CLAUDE_SKILL_DIR}/b $SKILL_DIR/c $SKILL_DIRS ${baseDir}\n",
    );
    for n in 0..100 {
        folder.write(&format!("tides/data/deep/{n}.md"), "");
    }
    let catalog = load(&folder);
    let instructions = catalog.skills()[0].instructions().unwrap();
    let home = home.display();
    assert_eq!(instructions.body, format!("{home}/a {home}/b {home}/c $SKILL_DIRS ${{baseDir}}\n"));
    assert!(instructions.text.starts_with(&instructions.body));
    assert!(instructions.text.contains(&format!("Skill folder: {home}\n")));
    assert!(
        instructions.text.contains("Scripts:\n- run\n- scripts/a.py\nFiles:\n- LICENSE\n"),
        "{}",
        instructions.text
    );
    assert!(instructions.text.ends_with("(52 more)\n"));
}
