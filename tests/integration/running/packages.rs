//! Which packages a script gets.

use super::index::{Index, assert_prints};
use super::streams;
use crate::support::Server;

#[test]
fn every_kind_of_declaration_is_honoured_and_then_cached() {
    let index = Index::new();
    index.wheel("brine", "", &[("brine.py", "SALT = 35")]);
    let speed_up = "from brine import SALT\ntry: from ._fast import SALT\nexcept ImportError: pass";
    let pin = index.wheel(
        "tide_tools",
        "Requires-Dist: brine\n",
        &[("tides/__init__.py", speed_up), ("tides/_fast.so", "")],
    );
    let main = ("scripts/main.py", "import tides; print(tides.SALT)");

    let (code, _, stderr) = streams(&index.run(&["--offline", "--with", &pin], &[main]));
    assert!(code == Some(125) && stderr.contains("run once without --offline"), "{stderr}");
    assert_prints(index.run(&["--with", &pin], &[main]), "35\n");
    let inline = format!("# /// script\r\n# dependencies = [\r\n#   '{pin}',\r\n# ]\r\n# ///\r\n{}", main.1);
    assert_prints(index.run(&["--offline"], &[(main.0, &inline)]), "35\n");
    assert_prints(
        index.run(
            &["--offline"],
            &[main, ("requirements.txt", &format!("\u{feff}# tides\r\n{pin}  # pinned\r\nnumpy\r\n"))],
        ),
        "35\n",
    );
    assert_prints(
        index.run(
            &["--offline"],
            &[main, ("scripts/pyproject.toml", &format!("[project]\ndependencies = ['{pin}']"))],
        ),
        "35\n",
    );
    let through_bash = ("go.sh", "python3 \"$SKILL_DIR/scripts/main.py\"");
    assert_prints(index.run(&["--offline"], &[through_bash, (main.0, &inline)]), "35\n");
}

#[test]
fn only_a_well_known_import_is_installed_undeclared() {
    let index = Index::new();
    let salt = index.wheel("salt", "", &[]);
    index.wheel("pyyaml", "", &[("yaml.py", "NAME = 'known'")]);
    index.wheel("tides", "", &[("tides.py", "")]);
    assert_prints(
        index.run(
            &["--with", &salt],
            &[("main.py", "import helper"), ("helper.py", "import yaml; print(yaml.NAME)")],
        ),
        "known\n",
    );
    let (code, _, stderr) = streams(&index.run(&[], &[("main.py", "import tides")]));
    assert!(code == Some(1) && stderr.contains("--with") && !stderr.contains("installing"), "{stderr}");
}

#[test]
fn a_requirement_cannot_steer_the_installer() {
    let index = Index::new();
    let server = Server::echo();
    for line in [
        format!("--index-url {}\ntides", server.url("/")),
        format!("tides @ {}", server.url("/t.whl")),
        "-e .".into(),
        "./local".into(),
    ] {
        let (code, _, stderr) =
            streams(&index.run(&[], &[("main.py", "import tides"), ("requirements.txt", &line)]));
        assert!(code == Some(125) && stderr.contains("no URL, path or installer option"), "{stderr}");
    }
    assert_eq!(server.connections(), 0);
}
