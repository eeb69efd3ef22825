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

#[test]
fn install_lines_declare_and_one_bad_package_spares_the_rest() {
    let index = Index::new();
    let pin = index.wheel("sea_kit", "", &[("tides.py", "print('high')")]);
    let text = format!("```\npip install {pin} no-such-package\n```");
    assert_prints(index.run(&[], &[("main.py", "import tides"), ("docs/setup.md", &text)]), "high\n");

    let list = format!("{pin}\nno-such-package\ngit+https://example.invalid/other\n");
    let list = ("requirements.txt", &*list);
    assert_prints(index.run(&[], &[("main.py", "import tides"), list]), "high\n");
    let (code, _, stderr) = streams(&index.run(&[], &[("main.py", "import no_such_package"), list]));
    assert!(code == Some(125) && stderr.contains("cannot install no-such-package"), "{stderr}");
}

#[test]
fn what_is_loaded_by_name_is_found() {
    let index = Index::new();
    let pin = index.wheel("tides", "", &[("tides.py", "print('high')")]);
    let computed = ("main.py", "import importlib; importlib.import_module('ti' + 'des')");
    assert_prints(index.run(&[], &[computed, ("requirements.txt", &pin)]), "high\n");

    let soup = index.wheel("beautifulsoup4", "", &[("bs4.py", "parse = __import__")]);
    index.wheel("html5lib", "", &[("html5lib.py", "print('engine')")]);
    assert_prints(
        index.run(&["--with", &soup], &[("main.py", "import bs4; bs4.parse('html5lib')")]),
        "engine\n",
    );
}
