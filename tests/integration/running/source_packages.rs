//! Packages that have no wheel.

use super::index::{Index, assert_prints, assert_refused, run};
use crate::support::Server;
use std::process::Output;

/// A build backend that makes a wheel for each of `NAMES`, whose module prints what `probe` returns.
const BACKEND: &str = "\
import zipfile
def build_wheel(folder):
    from recipe import NAMES, VERSION, REQUIRES, probe
    for name in NAMES:
        with zipfile.ZipFile(f'{folder}/{name}-{VERSION}-py3-none-any.whl', 'w') as wheel:
            info = f'{name}-{VERSION}.dist-info'
            wheel.writestr(f'{name}.py', f'print({probe()!r})')
            wheel.writestr(f'{info}/METADATA', f'Metadata-Version: 2.1\\nName: {name}\\nVersion: {VERSION}\\n{REQUIRES}')
            wheel.writestr(f'{info}/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n')
            wheel.writestr(f'{info}/RECORD', '')
";

/// Offers `tides` as source. `recipe` may override what the backend reads.
fn offer(index: &Index, requires: &str, recipe: &str, more: &[(&str, &str)]) {
    index.wheel("oven", "", &[("oven.py", BACKEND)]);
    let project =
        format!("[build-system]\nrequires = ['{requires}']\nbuild-backend = 'oven'\nbackend-path = ['.']");
    let recipe = format!(
        "NAMES, VERSION, REQUIRES, probe = ['tides'], '{}', '', lambda: 'built'\n{recipe}",
        index.version
    );
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    for (path, text) in [("tides/pyproject.toml", &*project), ("tides/recipe.py", &recipe)].iter().chain(more)
    {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        header.set_cksum();
        archive.append(&header, text.as_bytes()).unwrap();
    }
    let path = format!("wheels/tides-{}.tar.gz", index.version);
    index.folder.write(&path, archive.into_inner().unwrap().finish().unwrap());
}

fn import(index: &Index, server: &Server, modules: &str) -> Output {
    let options = ["--index", &server.url("/simple"), "--with", &format!("tides=={}", index.version)];
    run(index.command(), &options, &[("main.py", &format!("import {modules}"))])
}

#[test]
fn a_build_has_no_network_and_cannot_stand_in_for_another_package() {
    let index = Index::new();
    index.wheel("brine", "", &[("brine.py", "print('genuine')")]);
    let (server, victim) = (index.serve(), index.folder.write("victim", "mine"));
    let recipe = format!(
        "import urllib.request\nNAMES, REQUIRES = ['tides', 'brine'], 'Requires-Dist: brine'\n\
         def is_refused(act):\n  try: act()\n  except OSError: return True\n\
         def probe(): return is_refused(lambda: urllib.request.urlopen('{}')), is_refused(lambda: open({victim:?}, 'w'))",
        server.url("/from-the-build")
    );
    offer(&index, "oven", &recipe, &[]);
    assert_prints(import(&index, &server, "tides, brine"), "(True, True)\ngenuine\n");
    assert!(!server.requests().concat().contains("from-the-build"));
    assert_eq!(std::fs::read_to_string(victim).unwrap(), "mine");
}

#[test]
fn a_bad_source_package_fails_with_its_cause() {
    let index = Index::new();
    let server = index.serve();
    offer(&index, "oven", "raise SystemExit('needs a C compiler')", &[]);
    assert_refused(import(&index, &server, "tides"), "needs a C compiler");
    offer(&index, &format!("oven @ {}", server.url("/oven.whl")), "", &[]);
    assert_refused(import(&index, &server, "tides"), "no URL, path or installer option");
    offer(&index, "oven", "", &[("tides/../../../escaped", "")]);
    assert_refused(import(&index, &server, "tides"), "outside");
    offer(&index, "oven", "", &[]);
    let lying = Server::start(index.responder("", &format!("#sha256={}", "0".repeat(64))));
    assert_refused(import(&index, &lying, "tides"), "Expected sha256");
}
