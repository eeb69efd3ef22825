//! Packages come from wheels that the tests build, through the machine's own installer.

use super::streams;
use crate::support::{Folder, Server, skillcell};
use std::io::Write;
use std::process::{Command, Output};

struct Index {
    folder: Folder,
    /// Makes this test's requirements differ from any that are cached.
    version: String,
}

impl Index {
    /// `None` on a machine with no installer, except in CI.
    fn new() -> Option<Self> {
        let works = |program, args: &[&str]| {
            Command::new(program).args(args).output().is_ok_and(|output| output.status.success())
        };
        let has_installer = works("uv", &["--version"]) || works("python3", &["-m", "pip", "--version"]);
        assert!(has_installer || std::env::var_os("CI").is_none());
        has_installer.then(|| Self { folder: Folder::new(), version: format!("1.{}", fastrand::u32(..)) })
    }

    /// Returns a requirement that pins it.
    fn wheel(&self, name: &str, requires: &str, files: &[(&str, &str)]) -> String {
        let stem = format!("{name}-{}", self.version);
        let path = self.folder.write(&format!("wheels/{stem}-py3-none-any.whl"), "");
        let mut wheel = zip::ZipWriter::new(std::fs::File::create(path).unwrap());
        let metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {}\n{requires}", self.version);
        let about = [
            ("METADATA", &*metadata),
            ("WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
            ("RECORD", ""),
        ];
        let about = about.map(|(file, text)| (format!("{stem}.dist-info/{file}"), text));
        for (path, text) in files.iter().map(|&(path, text)| (path.to_owned(), text)).chain(about) {
            wheel.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
            wheel.write_all(text.as_bytes()).unwrap();
        }
        wheel.finish().unwrap();
        format!("{name}=={}", self.version)
    }

    fn run(&self, options: &[&str], files: &[(&str, &str)]) -> Output {
        let skill = Folder::new();
        let wheels = self.folder.path("wheels");
        let settings = self.folder.write("uv.toml", format!("no-index = true\nfind-links = [{wheels:?}]"));
        let mut command = skillcell();
        command.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", &wheels).env("UV_CONFIG_FILE", settings);
        command.arg("run").args(options).arg(skill.skill("sample", files)).arg(files[0].0).output().unwrap()
    }
}

#[track_caller]
fn assert_prints(output: Output, expected: &str) {
    let (code, stdout, stderr) = streams(&output);
    assert_eq!((code, &*stdout), (Some(0), expected), "{stderr}");
}

#[test]
fn every_kind_of_declaration_is_honoured_and_then_cached() {
    let Some(index) = Index::new() else { return };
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
    let Some(index) = Index::new() else { return };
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
    let Some(index) = Index::new() else { return };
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
fn importing_ahead_changes_nothing_that_a_script_can_see() {
    let Some(index) = Index::new() else { return };
    let modules = [
        ("plain.py", "import os; MODE = os.environ.get('TIDE_MODE', 'ebb'); SEEN = []"),
        ("noisy.py", "print('loading')"),
        ("dice.py", "import random; ROLL = random.Random().random()"),
    ];
    let pin = index.wheel("ahead", "", &modules);
    let run =
        |options: &[&str], source| index.run(&[&["--with", &pin], options].concat(), &[("main.py", source)]);
    let mut rolls = std::collections::HashSet::new();
    let (plain, loaded) = (
        "import plain; plain.SEEN.append(1); print(plain.MODE, plain.SEEN)",
        "import sys; print('plain' in sys.modules); import plain",
    );
    assert_prints(run(&[], loaded), "False\n");
    for _ in 0..4 {
        assert_prints(run(&[], plain), "ebb [1]\n");
        assert_prints(run(&[], "import noisy"), "loading\n");
        assert!(rolls.insert(run(&[], "import dice; print(dice.ROLL)").stdout));
    }
    assert_prints(run(&[], loaded), "True\n");
    assert_prints(run(&["--env", "TIDE_MODE=flood"], plain), "flood [1]\n");
    assert_prints(
        run(&[], "import os; os.environ['TIDE_MODE'] = 'slack'; import plain; print(plain.MODE)"),
        "slack\n",
    );
}
