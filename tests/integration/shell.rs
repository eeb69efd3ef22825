//! The shell engine: what it does through the host. `differential.rs` compares it with bash.

use crate::support::{Folder, Server, repository, skillcell};
use serde_json::Value;

/// The report of a script's run.
pub(crate) fn report(files: &[(&str, &str)], options: &[&str]) -> Value {
    let folder = Folder::new();
    let mut command = skillcell();
    command.args(["run", "--json"]).args(options).arg(folder.skill("case", files)).arg(files[0].0);
    let output = command.output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

pub(crate) fn stdout(report: &Value) -> &str {
    assert_eq!(report["exit_code"], 0, "{report:#}");
    report["stdout"]["content"].as_str().unwrap()
}

fn bash(source: &str) -> Value {
    report(&[("run.sh", source)], &[])
}

#[test]
fn every_program_announced_to_the_host_is_built_in_and_documented() {
    let names = include_str!(concat!(env!("OUT_DIR"), "/shell-programs.txt"));
    assert!(names.lines().any(|name| name == "awk"));
    let manual = std::fs::read_to_string(repository("docs/shell.md")).unwrap();
    for name in names.lines() {
        assert!(manual.contains(&format!("`{name}`")), "docs/shell.md omits {name}");
    }
    let report = report(&[("run.sh", "xargs which <\"$SKILL_DIR/names\""), ("names", names)], &[]);
    assert_eq!(stdout(&report), names.lines().map(|name| format!("/usr/bin/{name}\n")).collect::<String>());
}

#[test]
fn what_is_not_supported_fails_and_says_so() {
    for source in [
        "tail -f x",
        "sort --debug",
        "ln -s a b",
        "curl -b jar http://a.invalid",
        "curl 'http://a.invalid/[1-2]'",
        "echo 'obase=16; 255' | bc",
        "awk '@include \"other\"'",
    ] {
        let report = bash(source);
        assert_ne!(report["exit_code"], 0, "{source}");
        assert!(report["stderr"]["content"].as_str().unwrap().contains("in this sandbox"), "{report:#}");
    }
}

/// Small files and deep paths each have a shorter way through the host.
#[test]
fn a_deep_small_file_is_read_only_where_it_is_granted() {
    let folder = Folder::new();
    folder.write("granted/a/b/open", "open\n");
    folder.write("outside/b/closed", "closed\n");
    std::os::unix::fs::symlink(folder.path("outside"), folder.path("granted/a/way")).unwrap();
    std::os::unix::fs::symlink(folder.path("outside/b/closed"), folder.path("granted/a/b/link")).unwrap();
    std::os::unix::fs::symlink("b", folder.path("granted/a/near")).unwrap();
    let granted = folder.path("granted").display().to_string();
    let paths = "b/open near/open way/b/closed b/link ../../outside/b/closed";
    let source = format!("cd '{granted}/a'; for path in {paths}; do cat $path || echo no; done");
    let report = report(&[("run.sh", &source)], &["--allow-read", &granted]);
    assert_eq!(stdout(&report), "open\nopen\nno\nno\nno\n");
    assert!(report["denied"].to_string().contains("outside/b/closed"), "{report:#}");
}

#[test]
fn a_script_saved_on_windows_runs_as_a_clean_one() {
    assert_eq!(stdout(&bash("\u{feff}#!/bin/bash\r\nif true; then\r\n  echo ok\r\nfi\r\n")), "ok\n");
}

#[test]
fn endless_recursion_is_an_error_and_not_a_crash() {
    for source in [
        "f() { f; }; f",
        "f() { if :; then for i in 1; do eval f; done; fi; }; f",
        "awk 'function f() { f() } BEGIN { f() }'",
    ] {
        let report = bash(source);
        assert_eq!(report["outcome"], "exited", "{report:#}");
        assert!(report["stderr"]["content"].as_str().unwrap().contains("nested more than"), "{report:#}");
    }
}

#[test]
fn python_shares_pipes_and_leaves_unread_input_alone() {
    let source = "printf 'a\\nb\\n' | while read -r line; do python3 -c \"print('$line')\"; done
        echo piped | python3 -c 'import sys; print(sys.stdin.read().upper(), end=\"\"); sys.exit(3)' | cat
        echo \"${PIPESTATUS[1]}\"
        python3 -c 'import sys; print(open(sys.argv[1]).read(), end=\"\")' <(echo substituted)
        timeout 0.2 python3 -c 'while True: pass'; echo $?";
    assert_eq!(stdout(&bash(source)), "a\nb\nPIPED\n3\nsubstituted\n124\n");
}

#[test]
fn an_unknown_program_is_not_found_and_is_reported() {
    let report = bash("command -v git || echo absent; git status; echo $?");
    assert_eq!(stdout(&report), "absent\n127\n");
    assert_eq!(report["denied"][0]["target"], "git");
}

#[test]
fn curl_sends_and_follows_through_the_host() {
    let server = Server::start(|request| match request.split(' ').nth(1).unwrap() {
        "/moved" => Server::response("302 Found", "Location: /echo\r\n", ""),
        "/missing" => Server::response("404 Not Found", "", "gone"),
        _ => Server::response("200 OK", "", request),
    });
    let source = format!(
        "curl -sS -H 'X-Key: k' -d a=1 --data-urlencode 'b=x y' {0}/echo | grep -ioE '^POST|x-key: k|a=1.*'
        curl -sL -o page -w '%{{http_code}} %{{num_redirects}}\\n' {0}/moved; head -c 9 page; rm page; echo
        curl -sT \"$0\" {0}/up/ | head -c 14; echo
        curl -sf {0}/missing; echo $?; wget -qO- {0}/echo | head -c 3",
        server.url("")
    );
    let allowed = report(&[("run.sh", &source)], &["--allow-net", &server.address.to_string()]);
    assert_eq!(
        stdout(&allowed).to_lowercase(),
        "post\nx-key: k\na=1&b=x+y\n200 1\nget /echo\nput /up/run.sh\n22\nget"
    );

    let connections = server.connections();
    let denied = bash(&format!("curl -s {}; echo $?", server.url("/echo")));
    assert_eq!((stdout(&denied), &denied["denied"][0]["kind"]), ("7\n", &"net".into()));
    assert_eq!(server.connections(), connections);
}
