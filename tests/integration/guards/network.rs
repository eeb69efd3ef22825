use super::{Tier, hints, summary};
use crate::support::Server;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use skillcell::Policy;
use skillcell::policy::Secret;
use skillcell::report::DenialKind;

const TOKEN: &str = "tok-5f1d/0c9e";

/// Defines `send`, which goes past any client's own checks, and gives `None` if the host refuses.
const SEND: &str = "import os, sys
from _skillcell.compat.exchange import Exchange
def send(method, url, headers=(), body=b''):
    exchange = Exchange(method, url, headers, body)
    try: return exchange.wait_for(exchange.take_head) and exchange
    except OSError: return None
";

fn allowing(server: &Server) -> Policy {
    Policy::default().allow_net(server.address.to_string().parse().unwrap())
}

fn secret_for(server: &Server) -> Secret {
    format!("TOKEN@{}", server.address).parse::<Secret>().unwrap().value(TOKEN)
}

fn redirect_to(target: &Server) -> Server {
    let location = format!("Location: {}\r\n", target.url("/next"));
    Server::start(move |_| Server::response("302 Found", &location, ""))
}

fn python(policy: &Policy, source: &str, url: &str) -> skillcell::Report {
    Tier::Direct("py").run(policy, &["spawn", "python3", "-c", source, url])
}

#[test]
fn a_request_needs_a_grant_for_its_host_and_port() {
    for tier in Tier::all() {
        let (server, other) = (Server::echo(), Server::echo());
        for policy in
            [Policy::default(), allowing(&other), Policy::default().allow_net("127.0.0.1".parse().unwrap())]
        {
            let report = tier.fails(&policy, &["fetch", &server.url("/")]);
            assert_eq!(
                hints(&report, DenialKind::Net),
                [format!("--allow-net {}", server.address)],
                "{tier:?}"
            );
        }
        assert_eq!(server.connections(), 0);
        let report = tier.succeeds(&allowing(&server), &["fetch", &server.url("/a?b=c")]);
        assert!(report.stdout.text().starts_with("GET /a?b=c HTTP/1.1"), "{tier:?}");
    }
}

#[test]
fn every_redirect_is_checked() {
    for tier in Tier::all() {
        let target = Server::echo();
        let first = redirect_to(&target);
        tier.fails(&allowing(&first), &["fetch", &first.url("/")]);
        assert_eq!((first.connections(), target.connections()), (1, 0), "{tier:?}");
        let both = allowing(&first).overridden_by(allowing(&target));
        assert!(tier.succeeds(&both, &["fetch", &first.url("/")]).stdout.text().starts_with("GET /next"));
    }
}

#[test]
fn a_name_may_lead_to_a_private_address_only_if_that_is_granted_too() {
    for tier in Tier::all() {
        let server = Server::echo();
        let name = format!("localhost:{}", server.address.port());
        let by_name = Policy::default().allow_net(name.parse().unwrap());
        let report = tier.fails(&by_name, &["fetch", &format!("http://{name}/")]);
        assert_eq!(
            (hints(&report, DenialKind::Net), server.connections()),
            (vec![&*format!("--allow-net {}", server.address)], 0)
        );
        tier.succeeds(&by_name.overridden_by(allowing(&server)), &["fetch", &format!("http://{name}/")]);
    }
}

#[test]
fn there_are_no_sockets_even_to_a_granted_host() {
    let server = Server::echo();
    let port = server.address.port().to_string();
    for source in [
        "import socket, sys; socket.create_connection(('127.0.0.1', int(sys.argv[1])))",
        // Past our own stand-ins, down to WASI.
        "import _socket, sys; _socket.socket().connect(('127.0.0.1', int(sys.argv[1])))",
        "import _socket; _socket.getaddrinfo('localhost', 80)",
    ] {
        assert!(!python(&allowing(&server), source, &port).success(), "{source}");
    }
    assert_eq!(server.connections(), 0);
}

#[test]
fn a_request_cannot_pose_as_one_for_another_host() {
    let server = Server::echo();
    let source = format!(
        "{SEND}print(send('GET', sys.argv[1].replace('//', '//user:word@')) is None, send('CONNECT', sys.argv[1]) is None)\n\
         print(send('GET', sys.argv[1], [('Host', b'elsewhere'), ('Content-Length', b'9')]) is None)"
    );
    assert_eq!(python(&allowing(&server), &source, &server.url("/")).stdout.text(), "True True\nFalse\n");
    assert!(
        matches!(&server.requests()[..], [only] if !only.contains("elsewhere") && !only.contains("Length"))
    );
}

#[test]
fn a_secret_reaches_its_host_and_nothing_else() {
    for tier in Tier::all() {
        let (server, other) = (Server::echo(), Server::echo());
        let policy = allowing(&server).overridden_by(allowing(&other)).secret(secret_for(&server));
        let reports = [&["fetch", &server.url("/")][..], &["fetch", &other.url("/")], &["env"]]
            .map(|args| tier.succeeds(&policy, args));
        assert!(server.requests()[0].contains(&format!("Bearer {TOKEN}\r\n")), "{tier:?}");
        assert!(other.requests()[0].contains("Bearer skillcell-secret-"));
        assert!(reports[0].stdout.text().contains("Bearer skillcell-secret-"));
        let everything = format!("{}{policy:?}", serde_json::to_string(&reports).unwrap());
        assert!(!everything.contains(TOKEN), "{tier:?}");
    }
}

#[test]
fn a_secret_does_not_follow_a_redirect() {
    let target = Server::echo();
    let first = redirect_to(&target);
    let policy = allowing(&first).overridden_by(allowing(&target)).secret(secret_for(&first));
    Tier::Direct("py").succeeds(&policy, &["fetch", &first.url("/")]);
    assert!(first.requests()[0].contains(TOKEN) && !target.requests()[0].contains(TOKEN));
}

#[test]
fn a_secret_works_in_basic_authentication_and_is_hidden_in_headers() {
    let server =
        Server::start(|request| Server::response("200 OK", &format!("X-Seen: {TOKEN}\r\n"), request));
    let source = "import base64, os, sys, urllib.request as u\n\
        login = base64.b64encode(b'me:' + os.environ['TOKEN'].encode()).decode()\n\
        reply = u.urlopen(u.Request(sys.argv[1], headers={'Authorization': 'Basic ' + login}))\n\
        print(reply.headers['X-Seen'] == os.environ['TOKEN'], login in reply.read().decode())";
    let report = python(&allowing(&server).secret(secret_for(&server)), source, &server.url("/"));
    assert_eq!(report.stdout.text(), "True True\n", "{}", summary(&report));
    assert!(server.requests()[0].contains(&BASE64_STANDARD.encode(format!("me:{TOKEN}"))));
}

#[test]
fn a_reply_that_cannot_be_searched_for_the_secret_is_withheld() {
    let server = Server::start(|_| Server::response("200 OK", "Content-Encoding: br\r\n", TOKEN));
    let report = Tier::Direct("py")
        .fails(&allowing(&server).secret(secret_for(&server)), &["fetch", &server.url("/")]);
    assert!(report.stdout.bytes.is_empty() && report.stderr.text().contains("cannot be checked"));
}

#[test]
fn an_echoed_guess_looks_the_same_whether_or_not_it_is_right() {
    let server =
        Server::start(|request| Server::response("200 OK", "", request.split_once("\r\n\r\n").unwrap().1));
    let source = &format!(
        "{SEND}for guess in sys.argv[2:]:\n \
         sent = b'.' * 1000 + guess.encode()\n \
         reply = send('POST', sys.argv[1], [('Authorization', os.environ['TOKEN'].encode())], sent)\n \
         pieces = list(iter(lambda: reply.wait_for(reply.take_piece), b''))\n \
         print(b''.join(pieces) == sent, len(pieces[-1]))"
    );
    let (policy, url) = (allowing(&server).secret(secret_for(&server)), server.url("/"));
    let args =
        ["spawn", "python3", "-c", source, &url, "#############", "#########tok-", "#tok-5f1d/0c9", TOKEN];
    assert_eq!(Tier::Direct("py").succeeds(&policy, &args).stdout.text(), "True 256\n".repeat(4));
}

#[test]
fn only_a_few_basic_logins_are_remembered() {
    let server = Server::echo();
    let source = &format!(
        "{SEND}import base64\n\
         login = lambda user: b'Basic ' + base64.b64encode(f'{{user}}:{{os.environ['TOKEN']}}'.encode())\n\
         print(sum(bool(send('GET', sys.argv[1], [('Authorization', login(user))])) for user in [*range(20), 0]))"
    );
    assert_eq!(
        python(&allowing(&server).secret(secret_for(&server)), source, &server.url("/")).stdout.text(),
        "17\n"
    );
}

#[test]
fn the_environments_proxy_is_not_used() {
    let (server, proxy) = (Server::echo(), Server::echo());
    let mut command = crate::support::skillcell();
    command
        .envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, proxy.url(""))))
        .env_remove("NO_PROXY")
        .env_remove("no_proxy");
    command.args([
        "exec",
        "--allow-net",
        &server.address.to_string(),
        &format!("curl -sf {}", server.url("/")),
    ]);
    assert!(command.output().unwrap().status.success());
    assert_eq!((server.connections(), proxy.connections()), (1, 0));
}
