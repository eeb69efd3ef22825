//! npm packages, from a registry on loopback.

use super::index::{assert_prints, assert_refused, run};
use super::streams;
use crate::support::{Folder, Server, skillcell};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha512};
use std::collections::HashMap;
use std::io::Read;
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};
use tar::EntryType;

type Shared<T> = Arc<Mutex<T>>;

struct Registry {
    server: Server,
    /// By path.
    files: Shared<HashMap<String, Vec<u8>>>,
    /// Raw responses that are given, last first, before any good one.
    faults: Shared<Vec<Vec<u8>>>,
    home: Folder,
    /// Makes this test's cache entries differ from any other's.
    path: String,
}

impl Registry {
    fn new() -> Self {
        let (files, faults) =
            (Shared::<HashMap<String, Vec<u8>>>::default(), Shared::<Vec<Vec<u8>>>::default());
        let (served, pending) = (files.clone(), faults.clone());
        let server = Server::start(move |request| {
            let path = request.split(' ').nth(1).unwrap().replace("%2f", "/");
            pending.lock().unwrap().pop().unwrap_or_else(|| match served.lock().unwrap().get(&path) {
                Some(body) => Server::response("200 OK", "", body),
                None => Server::response("404 Not Found", "", ""),
            })
        });
        Self { server, files, faults, home: Folder::new(), path: format!("/{}/", fastrand::u64(..)) }
    }

    /// Returns its hash. The version that is published last is tagged `latest`.
    fn publish(&self, name: &str, version: &str, manifest: Value, source: &str) -> String {
        let text = manifest.to_string();
        let files =
            [("package/package.json", &*text), ("package/index.js", source), ("package/salt", &self.path)];
        self.offer(
            name,
            version,
            manifest,
            tarball(&files.map(|(path, text)| (EntryType::Regular, path, text))),
        )
    }

    fn offer(&self, name: &str, version: &str, mut release: Value, tarball: Vec<u8>) -> String {
        let (page, file) = (format!("{}{name}", self.path), format!("{}{name}/-/{version}.tgz", self.path));
        let integrity = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&tarball)));
        release["dist"] = json!({ "tarball": self.server.url(&file), "integrity": integrity });
        let mut files = self.files.lock().unwrap();
        let mut releases: Value =
            files.get(&page).map_or(json!({}), |page| serde_json::from_slice(page).unwrap());
        (releases["versions"][version], releases["dist-tags"]["latest"]) = (release, version.into());
        files.extend([(page, releases.to_string().into()), (file, tarball)]);
        integrity
    }

    fn command(&self) -> Command {
        let mut command = skillcell();
        for (name, _) in std::env::vars() {
            if name.to_lowercase().starts_with("npm_config") || name.to_lowercase().ends_with("_proxy") {
                command.env_remove(name);
            }
        }
        command.env("PATH", "").env("NPM_CONFIG_USERCONFIG", self.home.path("npmrc"));
        command
    }

    fn run(&self, options: &[&str], files: &[(&str, &str)]) -> Output {
        run(self.command(), &[options, &["--npm-registry", &self.server.url(&self.path)]].concat(), files)
    }

    fn run_with_tides(&self) -> Output {
        self.run(&["--with", "npm:tides"], &[("a.js", "console.log(require('tides'))")])
    }

    fn was_asked_for(&self, text: &str) -> usize {
        self.server.requests().iter().filter(|request| request.contains(text)).count()
    }
}

/// Paths are written as they are. A link's text is its target.
fn tarball(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    for &(kind, path, text) in entries {
        let (mut header, content) = (tar::Header::new_old(), if kind.is_file() { text } else { "" });
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        if !kind.is_file() {
            header.set_link_name(text).unwrap();
        }
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

#[test]
fn each_package_gets_its_own_versions_and_no_lifecycle_script_runs() {
    let registry = Registry::new();
    for version in ["1.0.0", "1.1.0", "2.0.0"] {
        registry.publish("@sea/brine", version, json!({}), &format!("module.exports = '{version}'"));
    }
    let ran = registry.home.path("ran");
    let manifest = json!({
        "dependencies": { "@sea/brine": "^1", "old": "npm:@sea/brine@1.0.0", "for-linux": "1" },
        "optionalDependencies": { "for-linux": "1" },
        "scripts": { "postinstall": format!("echo > {}", ran.display()) },
    });
    registry.publish(
        "tides",
        "1.0.0",
        manifest,
        "module.exports = require('@sea/brine') + ' ' + require('old')",
    );
    let declared =
        ("package.json", r#"{"dependencies":{"tides":"1","@sea/brine":"2","unused":"github:a/b"}}"#);
    let main = ("scripts/a.mjs", "import t from 'tides'; import b from '@sea/brine'; console.log(t, b)");
    assert_prints(registry.run(&[], &[main, declared]), "1.1.0 1.0.0 2.0.0\n");
    assert_prints(registry.run(&["--offline"], &[main, declared]), "1.1.0 1.0.0 2.0.0\n");
    assert_prints(registry.run_with_tides(), "1.1.0 1.0.0\n");
    assert_eq!((registry.was_asked_for(".tgz"), ran.exists()), (4, false), "each is fetched once");
}

#[test]
fn a_lock_file_pins_versions_and_hashes_but_not_addresses() {
    let (registry, elsewhere) = (Registry::new(), Server::echo());
    let hashes = ["1.0.0", "1.1.0"]
        .map(|version| registry.publish("tides", version, json!({}), &format!("console.log('{version}')")));
    let run = |hash: &str| {
        let entry = json!({ "version": "1.0.0", "integrity": hash, "resolved": elsewhere.url("/t.tgz") });
        let lock = json!({ "packages": { "node_modules/tides": entry } }).to_string();
        let manifest = ("package.json", r#"{"dependencies":{"tides":"^1"}}"#);
        registry.run(&[], &[("a.js", "require('tides')"), manifest, ("package-lock.json", &lock)])
    };
    assert_prints(run(&hashes[0]), "1.0.0\n");
    assert_refused(run(&hashes[1]), "does not match the hash in the lock file");
    assert_eq!(elsewhere.connections(), 0);
}

#[test]
fn commands_install_only_what_the_skill_or_the_table_names() {
    let registry = Registry::new();
    registry.publish(
        "tides",
        "1.0.0",
        json!({ "bin": { "tide": "index.js" } }),
        "console.log('high', process.argv.slice(2).join())",
    );
    registry.publish("lodash", "4.0.0", json!({}), "console.log('known')");
    let skill = Folder::new();
    let skill = skill.skill("sample", &[("notes/setup.md", "First `npm install -g tides`.")]);
    let exec = |line: &str| {
        let mut command = registry.command();
        command.args(["exec", line, "--npm-registry", &registry.server.url(&registry.path), "--skill"]);
        command.arg(&skill).output().unwrap()
    };
    assert_prints(exec("npx -y tides a b"), "high a,b\n");
    assert_prints(exec("echo \"require('lodash')\" > a.js; node a.js"), "known\n");
    assert_prints(
        exec("npm i -g tides && npx tide c && node -e \"require('ti' + 'des')\""),
        "added tides\nhigh c\nhigh \n",
    );
    let manifest = r#"echo '{"dependencies":{"lodash":"4"}}' > package.json"#;
    assert_prints(exec(&format!("npm init -y >/dev/null && {manifest} && npm ci")), "added lodash@4\n");
    for line in ["npm i secret", "npx secret", "npm i tides@npm:secret", "node -e \"require('secret')\""] {
        let (code, _, stderr) = streams(&exec(line));
        assert!(
            code == Some(1) && stderr.contains("--with") && stderr.contains("npm:secret"),
            "{line}: {stderr}"
        );
    }
    assert_eq!((registry.was_asked_for("secret"), skill.join("node_modules").exists()), (0, false));
}

#[test]
fn node_path_is_searched() {
    let main = ("a.sh", "NODE_PATH=\"/none:$SKILL_DIR/vendor\" node -p \"require('tiny')\"");
    assert_prints(Registry::new().run(&[], &[main, ("vendor/tiny/index.js", "module.exports = 7")]), "7\n");
}

#[test]
fn a_dependency_outside_the_registry_is_refused_at_any_depth() {
    let (registry, elsewhere) = (Registry::new(), Server::echo());
    registry.publish("tides", "1.0.0", json!({ "dependencies": { "brine": "*" } }), "");
    for (name, wanted) in [("x", &*elsewhere.url("/x.tgz")), ("x", "file:../x"), ("x", "a/b"), ("../x", "1")]
    {
        registry.publish("brine", "1.0.0", json!({ "dependencies": { name: wanted } }), "");
        assert_refused(registry.run_with_tides(), "only the registry is used");
    }
    assert_eq!(elsewhere.connections(), 0);
}

#[test]
fn a_hostile_tarball_gets_nowhere() {
    let registry = Registry::new();
    let victim = registry.home.write("victim", "mine");
    let victim_path = victim.to_str().unwrap();
    for path in [victim_path, "package/../../victim"] {
        registry.offer("tides", "1.0.0", json!({}), tarball(&[(EntryType::Regular, path, "theirs")]));
        assert_refused(registry.run_with_tides(), "leads outside the package");
    }

    let mut bomb = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    let mut header = tar::Header::new_gnu();
    header.set_size(257 << 20);
    bomb.append_data(&mut header, "package/zeros", std::io::repeat(0).take(257 << 20)).unwrap();
    registry.offer("tides", "1.0.0", json!({}), bomb.into_inner().unwrap().finish().unwrap());
    assert_refused(registry.run_with_tides(), "limit of 256 MiB");

    registry.publish("tides", "1.0.0", json!({}), "");
    registry.files.lock().unwrap().insert(format!("{}tides/-/1.0.0.tgz", registry.path), tarball(&[]));
    assert_refused(registry.run_with_tides(), "does not match the hash in the registry");

    let links = [
        (EntryType::Symlink, "package/soft", victim_path),
        (EntryType::Regular, "package/soft", "theirs"),
        (EntryType::Link, "package/hard", victim_path),
        (
            EntryType::Regular,
            "package/index.js",
            "module.exports = require('fs').readdirSync(__dirname).join()",
        ),
    ];
    registry.offer("tides", "1.0.0", json!({}), tarball(&links));
    assert_prints(registry.run_with_tides(), "index.js,soft\n");
    assert_eq!(std::fs::read_to_string(&victim).unwrap(), "mine");
}

#[test]
fn a_busy_registry_is_asked_again() {
    let registry = Registry::new();
    registry.publish("tides", "1.0.0", json!({}), "module.exports = 1");
    let busy = Server::response("429 Too Many Requests", "Retry-After: 0\r\n", "");
    *registry.faults.lock().unwrap() = vec![busy.clone(); 4];
    assert_refused(registry.run_with_tides(), "429");
    let cut_short = b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{".to_vec();
    *registry.faults.lock().unwrap() = vec![busy, Vec::new(), cut_short];
    assert_prints(registry.run_with_tides(), "1\n");
}

#[test]
fn a_token_goes_only_to_its_own_registry() {
    let (public, private) = (Registry::new(), Registry::new());
    private.publish("@sea/tides", "1.0.0", json!({ "dependencies": { "brine": "1" } }), "require('brine')");
    public.publish(
        "brine",
        "1.0.0",
        json!({}),
        "console.log(JSON.stringify(process.env).includes('hunter2'))",
    );
    let url = private.server.url(&private.path);
    public.home.write("npmrc", format!("; mine\n@sea:registry={url}\n{}:_authToken=${{TOKEN}}\n", &url[5..]));
    let mut command = public.command();
    command.env("TOKEN", "hunter2");
    let options = ["--npm-registry", &public.server.url(&public.path), "--with", "npm:@sea/tides"];
    assert_prints(run(command, &options, &[("a.js", "require('@sea/tides')")]), "false\n");
    let seen = [
        private.was_asked_for("Bearer hunter2"),
        public.was_asked_for("hunter2"),
        public.was_asked_for("sea"),
    ];
    assert_eq!(seen, [2, 0, 0]);
}

#[test]
fn check_predicts_what_is_installed() {
    for (source, verdict, packages) in [
        ("require('tides'); require('docx')", "runs", json!(["npm:docx", "npm:tides@^1"])),
        ("require('local')", "fails", json!([])),
        ("require('nobody-knows')", "fails", json!([])),
    ] {
        let folder = Folder::new();
        let manifest = ("package.json", r#"{"dependencies":{"tides":"^1","local":"file:../x"}}"#);
        let skill = folder.skill("sample", &[("scripts/a.js", source), manifest]);
        let output = skillcell().args(["check", "--json", "--offline"]).arg(skill).output().unwrap();
        let script = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["scripts"][0];
        assert_eq!((&script["verdict"], &script["packages"]), (&json!(verdict), &packages));
    }
}
