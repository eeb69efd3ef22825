//! The mock proxy answers by itself, and no name under `.test` exists, so nothing leaves loopback.

use super::{exec, report, stdout};
use crate::guards::has_jail;
use crate::support::Server;
use serde_json::json;

#[test]
fn the_operators_proxy_carries_only_what_is_granted() {
    let (proxy, local) = (Server::echo(), Server::echo());
    let run = |line: &str, grants: &[&str]| {
        let mut command = exec(line);
        command.args(["--proxy", &format!("http://me:p%40ss@{}", proxy.address)]);
        report(command.args(grants.iter().flat_map(|host| ["--allow-net", host])))
    };
    let refused = run("curl -sf http://other.test/", &["api.test"]);
    assert_eq!(refused["denied"][0]["hint"], "--allow-net other.test");
    let name = format!("localhost:{}", local.address.port());
    let private = run(&format!("curl -sf http://{name}/"), &[&name]);
    assert_eq!(private["denied"][0]["hint"], format!("--allow-net {}", local.address));
    stdout(&run(&format!("curl -sf {}", local.url("/")), &[&local.address.to_string()]));
    assert_eq!((proxy.connections(), local.connections()), (0, 1));

    let sent = run(
        "curl -sf -o /dev/null http://api.test/a http://api.test/b; curl -s -X MADEUP http://api.test/",
        &["api.test"],
    );
    assert!(proxy.requests()[0].starts_with("GET http://api.test/a HTTP/1.1"));
    assert!(proxy.requests()[0].contains("Basic bWU6cEBzcw=="));
    let counts = json!([
        {"host": "api.test", "method": "GET", "count": 2},
        {"host": "api.test", "method": "OTHER", "count": 1},
    ]);
    assert_eq!(sent["requests"], counts);
}

#[test]
fn a_secret_is_not_shown_to_the_proxy() {
    let proxy = Server::start(|_| Server::response("403 Forbidden", "", ""));
    for (scheme, program) in [("http", "none"), ("https", "none"), ("https", "curl")] {
        if program == "curl" && !has_jail() {
            continue;
        }
        let line = format!(
            "python3 -c 'import subprocess, sys; subprocess.run(sys.argv[1:])' curl -s -H \"X: $TOKEN\" {scheme}://api.test/"
        );
        let options = ["--allow-net", "api.test", "--secret", "TOKEN@api.test", "--allow-run", program];
        report(exec(&line).args(options).args(["--proxy", &proxy.url("")]).env("TOKEN", "the-real-token"));
        let request = proxy.requests().pop().unwrap();
        let start = if scheme == "http" { "GET http://api.test/ " } else { "CONNECT api.test:443 " };
        assert!(request.starts_with(start) && !request.contains("the-real-token"), "{request}");
    }
}

#[test]
fn a_host_programs_tunnel_goes_through_the_proxy() {
    let proxy = Server::start(|_| b"HTTP/1.1 200 OK\r\n\r\n".into());
    let line = "python3 -c \"import http.client, os; c = http.client.HTTPConnection(os.environ['https_proxy'][7:]); \
                c.set_tunnel('api.test:443'); c.connect()\"";
    if has_jail() {
        let options = ["--native", "--allow-net", "api.test", "--proxy", &proxy.url("")];
        let sent = report(exec(line).args(options));
        stdout(&sent);
        assert_eq!(sent["requests"], json!([{"host": "api.test", "method": "CONNECT", "count": 1}]));
        assert!(proxy.requests()[0].starts_with("CONNECT api.test:443 "));
    }
}

#[test]
fn a_scripts_own_proxy_gets_a_note() {
    let (server, proxy) = (Server::echo(), Server::echo());
    let (url, via) = (server.url("/"), proxy.url(""));
    let python = |code: &str| format!("python3 -c \"import urllib.request as u; {code}\"");
    for (line, is_noted) in [
        (format!("curl -s {url}"), false),
        (format!("export http_proxy={via}"), false),
        (format!("export http_proxy={via}; curl -s {url}"), true),
        (python(&format!("u.build_opener(u.ProxyHandler({{'http': '{via}'}})).open('{url}')")), true),
    ] {
        let ran = report(exec(&line).args(["--allow-net", &server.address.to_string()]));
        assert_eq!(ran["notes"].to_string().contains("--proxy"), is_noted, "{line}: {ran}");
    }
    assert_eq!(proxy.connections(), 0);
}

#[test]
fn a_malformed_proxy_is_refused_without_being_repeated() {
    let output = exec("true").args(["--proxy", "socks5://me:hunter2@127.0.0.1:9"]).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(message.contains("a proxy is written") && !message.contains("hunter2"), "{message}");
}
