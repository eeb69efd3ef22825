use std::time::{Duration, Instant};

use skillcell::catalog::LiveCatalog;
use skillcell::{Catalog, Policy};

use super::{load, names, skill};
use crate::support::{Folder, block_on, runtime};

fn wait_until(live: &LiveCatalog, holds: impl Fn(&Catalog) -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !holds(&live.current()) {
        assert!(Instant::now() < deadline, "the change was not noticed: {:?}", live.current());
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_reload_gives_a_new_catalog_and_does_not_disturb_a_run() {
    let folder = Folder::new();
    let waits = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.01)\nprint('done')";
    folder.skill("tides", &[("wait.py", waits)]);
    let workspace = Folder::new();
    let old = load(&folder);
    let live = LiveCatalog::from(old.clone());
    let (report, ()) = block_on(async {
        let run = old.skills()[0]
            .script("wait.py")
            .unwrap()
            .policy(Policy::default().workspace(workspace.root()))
            .run();
        tokio::join!(run, async {
            folder.skill("waves", &[]);
            live.reload().await.unwrap();
            workspace.write("go", "");
        })
    });
    assert_eq!(report.unwrap().stdout.text(), "done\n");
    assert_eq!((names(&old), names(&live.current())), (vec!["tides"], vec!["tides", "waves"]));
}

#[test]
fn watching_survives_the_root_going_and_coming_back() {
    let folder = Folder::new();
    folder.skill("root/old", &[]);
    let live = block_on(runtime().load([folder.path("root")])).unwrap().watch();
    folder.skill("root/seen", &[]);
    wait_until(&live, |catalog| catalog.get("seen").is_ok());
    std::fs::rename(folder.path("root"), folder.path("moved")).unwrap();
    std::thread::sleep(Duration::from_millis(500));
    for name in ["new", "later"] {
        folder.skill(&format!("root/{name}"), &[]);
        wait_until(&live, |catalog| catalog.get(name).is_ok() && catalog.get("old").is_err());
    }
}

#[test]
fn watching_follows_new_edited_replaced_and_removed_skills() {
    let folder = Folder::new();
    let live = load(&folder).watch();
    let describes = |text: &'static str| {
        move |catalog: &Catalog| catalog.get("tides").is_ok_and(|skill| skill.description() == text)
    };
    for description in ["New.", "Edited."] {
        folder.write("group/tides/SKILL.md", skill("tides", description, ""));
        wait_until(&live, describes(description));
    }
    std::fs::remove_dir_all(folder.path("group")).unwrap();
    for description in ["Replaced.", "Edited again."] {
        folder.write("group/tides/SKILL.md", skill("tides", description, ""));
        wait_until(&live, describes(description));
    }
    std::fs::remove_file(folder.path("group/tides/SKILL.md")).unwrap();
    wait_until(&live, |catalog| catalog.skills().is_empty());
}
