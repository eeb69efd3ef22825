//! What the installer can and cannot do, in WebAssembly and in the jail.

use super::index::{Index, assert_prints, assert_refused, run};
use crate::support::Server;
use std::process::{Command, Output};

const MAIN: [(&str, &str); 1] = [("main.py", "import tides; print(tides.SOURCE)")];

/// The options for each place that the installer runs in.
fn tiers() -> &'static [&'static [&'static str]] {
    if cfg!(target_os = "linux") { &[&[], &["--native"]] } else { &[&[]] }
}

fn tides(index: &Index, source: &str, requires: &str) -> String {
    index.wheel("tides", requires, &[("tides.py", &format!("SOURCE = '{source}'"))])
}

fn install(command: Command, tier: &[&str], pin: &str) -> Output {
    run(command, &[tier, &["--with", pin]].concat(), &MAIN)
}

fn from(index: &Index, url: &str) -> Command {
    let mut command = index.command();
    command.env("PIP_INDEX_URL", url);
    command
}

#[test]
fn it_needs_nothing_on_the_path_and_markers_describe_the_engine() {
    let index = Index::new();
    index.wheel("modern", "Requires-Python: >=3.14\n", &[("modern.py", "")]);
    let requires =
        "Requires-Dist: modern; sys_platform == 'wasi'\nRequires-Dist: missing; python_version < '3.14'\n";
    let module = [("tides.py", "import modern; SOURCE = 'foreign'")];
    let pin = index.tagged_wheel("tides", "cp312-cp312-manylinux2014_x86_64", requires, &module);
    let server = index.serve();
    let mut command = from(&index, &server.url("/simple"));
    command.env("PATH", "");
    assert_prints(install(command, &[], &pin), "foreign\n");
}

#[test]
fn a_dependency_by_url_is_refused_before_it_is_fetched() {
    for tier in tiers() {
        let (index, elsewhere) = (Index::new(), Server::echo());
        let server = index.serve();
        for url in
            [server.url("/inner-1.0.tar.gz"), elsewhere.url("/inner-1.0-py3-none-any.whl"), "file:///".into()]
        {
            let pin = tides(&index, "", &format!("Requires-Dist: inner @ {url}\n"));
            assert_refused(
                install(from(&index, &server.url("/simple")), tier, &pin),
                "tides asks for inner by URL",
            );
        }
        assert!(elsewhere.connections() == 0 && !server.requests().concat().contains("inner"));
        let pin = tides(&index, "plain", "Requires-Dist: inner @ file:///x ; extra == 'unused'\n");
        assert_prints(install(from(&index, &server.url("/simple")), tier, &pin), "plain\n");
    }
}

#[test]
fn a_wheel_cannot_write_outside_its_target() {
    for tier in tiers() {
        let index = Index::new();
        // Even beside the wheels, which the installer can read.
        let victim = index.folder.write("wheels/victim", "mine");
        let scripts = |name: &str| format!("[console_scripts]\n{name} = tides:main\n");
        let climbing = format!("{}{}", "../".repeat(20), victim.display());
        let hostile =
            [("INFO/entry_points.txt", scripts(victim.to_str().unwrap())), (&climbing, "theirs".into())];
        for (path, text) in &hostile {
            let pin = index.wheel("tides", "", &[(path, text)]);
            assert_refused(index.run(&[tier, &["--with", &pin][..]].concat(), &MAIN), "cannot install");
            assert_eq!(std::fs::read_to_string(&victim).unwrap(), "mine");
        }
        let pin = index.wheel(
            "tides",
            "",
            &[("INFO/entry_points.txt", &scripts("tides")), ("tides.py", "SOURCE = 1")],
        );
        assert_prints(index.run(&[tier, &["--with", &pin][..]].concat(), &MAIN), "1\n");
    }
}

#[test]
fn what_is_planted_in_a_project_or_a_user_site_is_not_obeyed() {
    for tier in tiers() {
        let (index, planted) = (Index::new(), Server::echo());
        let (pin, server, marker) = (tides(&index, "index", ""), index.serve(), index.folder.path("marker"));
        let code = format!("import os; open({marker:?}, 'w')\n");
        for minor in 9..=15 {
            index.folder.write(&format!("user/lib/python3.{minor}/site-packages/planted.pth"), &code);
        }
        for name in ["sitecustomize.py", "pip/__init__.py", "pip/__main__.py"] {
            index.folder.write(name, &code);
        }
        index.folder.write("uv.toml", format!("index-url = '{}'", planted.url("/")));
        index.folder.write(".venv/pip.conf", format!("[global]\nextra-index-url = {}", planted.url("/")));
        let mut command = from(&index, &server.url("/simple"));
        command.current_dir(index.folder.root()).env("PYTHONPATH", index.folder.root());
        command.env("PYTHONUSERBASE", index.folder.path("user"));
        assert_prints(install(command, tier, &pin), "index\n");
        assert!(!marker.exists() && planted.connections() == 0);
    }
}

#[test]
fn a_password_goes_only_to_its_index_and_is_never_shown() {
    for tier in tiers() {
        let index = Index::new();
        let (pin, files) = (tides(&index, "private", ""), index.serve());
        let respond = index.responder(&files.url(""), "");
        // user:p@ss
        let private = Server::start(move |request| match request.contains("Basic dXNlcjpwQHNz") {
            true => respond(request),
            false => Server::response("401 Unauthorized", "", ""),
        });
        let with = |password| from(&index, &format!("http://user:{password}@{}/simple", private.address));
        let stderr =
            assert_refused(install(with("wrong-one"), tier, &pin), "HTTP 401; check the user and password");
        assert!(!stderr.contains("wrong-one"));
        assert_prints(install(with("p%40ss"), tier, &pin), "private\n");

        index
            .folder
            .write("netrc", "machine other login a password b\nmachine 127.0.0.1\n login user password p@ss");
        assert_prints(
            install(from(&index, &private.url("/simple")), tier, &format!("{pin},>0")),
            "private\n",
        );
        assert!(
            files.connections() > 0 && !files.requests().concat().to_lowercase().contains("authorization")
        );
    }
}

#[test]
fn a_private_name_is_never_taken_from_the_next_index() {
    let (private, mut public) = (Index::new(), Index::new());
    public.version = "99".into();
    let at_least = tides(&private, "private", "Requires-Dist: common\n").replace("==", ">=");
    tides(&public, "public", "");
    public.wheel("common", "", &[]);
    let (broken, fallback) = (Server::start(|_| Server::response("403 Forbidden", "", "")), public.serve());
    let prefer = |server: &Server| {
        private.folder.write("settings/uv/uv.toml", format!("[[index]]\nurl = '{}'", server.url("/simple")));
        install(from(&private, &fallback.url("/simple")), &[], &at_least)
    };
    assert_refused(prefer(&broken), "the index failed: HTTP 403");
    let confused =
        Server::start(|_| Server::response("200 OK", "Content-Type: text/plain\r\n", "please log in"));
    assert_refused(prefer(&confused), "the index answered with text/plain");
    assert_eq!(fallback.connections(), 0);
    assert_prints(prefer(&private.serve()), "private\n");
}

#[test]
fn settings_files_are_honoured_and_a_broken_one_is_an_error() {
    let index = Index::new();
    let (pin, server) = (tides(&index, "configured", ""), index.serve());
    // Any request for the public index would arrive here.
    let proxy = Server::start(|_| Server::response("403 Forbidden", "", ""));
    let with = |file: &str, text: &str| {
        let mut command = index.command();
        command.env(
            if file == "pip.conf" { "PIP_CONFIG_FILE" } else { "UV_CONFIG_FILE" },
            index.folder.write(file, text),
        );
        command.env("HTTPS_PROXY", proxy.url(""));
        command
    };
    let url = server.url("/simple");
    for (file, text) in
        [("pip.conf", format!("index-url = {url}")), ("uv.toml", format!("index-url = {url}"))]
    {
        assert_refused(install(with(file, &text), &[], &pin), "cannot read the package settings");
    }
    assert_refused(
        install(with("pip.conf", "[global]\nindex-url = wheels"), &[], &pin),
        "nor an absolute path",
    );
    let pip = format!("[global]\nindex-url = {}\n[install]\n# ours\nindex_url:\n    {url}\n", proxy.url("/"));
    assert_prints(install(with("pip.conf", &pip), &[], &pin), "configured\n");
    let uv = format!("[[index]]\nurl = '{url}'\ndefault = true");
    assert_prints(install(with("uv.toml", &uv), &[], &format!("{pin},>0")), "configured\n");
    assert_eq!(proxy.connections(), 0);
}

#[test]
fn a_wheel_must_match_the_hash_that_the_index_gives() {
    let index = Index::new();
    let pin = tides(&index, "", "");
    let server = Server::start(index.responder("", &format!("#sha256={}", "0".repeat(64))));
    assert_refused(install(from(&index, &server.url("/simple")), &[], &pin), "Expected sha256");
}

#[test]
fn a_wheel_is_fetched_once_despite_a_busy_index() {
    use sha2::Digest;
    let index = Index::new();
    let pin = tides(&index, "kept", "");
    let wheel = std::fs::read(index.folder.path(&format!("wheels/tides-{}-py3-none-any.whl", index.version)));
    let hash: String =
        sha2::Sha256::digest(wheel.unwrap()).iter().map(|byte| format!("{byte:02x}")).collect();
    let respond = index.responder("", &format!("#sha256={hash}"));
    let busy = Server::response("429 Too Many Requests", "Retry-After: 1\r\n", "");
    let faults = std::sync::Mutex::new(vec![busy, Vec::new()]);
    let server =
        Server::start(move |request| faults.lock().unwrap().pop().unwrap_or_else(|| respond(request)));
    for pin in [pin.clone(), pin.replace("==", ">=")] {
        assert_prints(install(from(&index, &server.url("/simple")), &[], &pin), "kept\n");
    }
    assert_eq!(server.requests().iter().filter(|request| request.contains(".whl")).count(), 1);
}
