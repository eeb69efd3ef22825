//! What a script makes the host hold counts against its own memory limit.

use super::{Tier, has_jail, summary};
use crate::support::{Folder, Server};
use skillcell::{Outcome, Policy, Report};

fn python(policy: &Policy, source: &str) -> Report {
    Tier::Direct("sh").run(policy, &["spawn", "python3", "-c", source])
}

/// `source` is given a size, and must fit with the first and not with the second.
#[track_caller]
fn is_charged(policy: &Policy, sizes: [u32; 2], source: impl Fn(u32) -> String) {
    let [obeyed, violated] = sizes.map(|size| python(policy, &source(size)));
    assert!(obeyed.success(), "{}", summary(&obeyed));
    assert_eq!(violated.outcome, Outcome::OutOfMemory, "{}", summary(&violated));
}

#[test]
fn output_that_waits_for_a_parent_is_charged_at_every_depth() {
    // Each of three writers alone stays well within the limit.
    is_charged(&Policy::default().memory(300 << 20), [1, 30], |size| {
        format!(
            "import subprocess, sys\n\
             depth = len(sys.argv)\n\
             for stream in (sys.stdout, sys.stderr) * {size} * (depth > 1): stream.write('x' * (1 << 20))\n\
             if depth < 4: sys.exit(subprocess.run([*sys.orig_argv, 'deeper'], capture_output=True).returncode)"
        )
    });
}

#[test]
fn a_childs_command_line_is_charged() {
    is_charged(&Policy::default().memory(200 << 20), [1, 45], |size| {
        format!("import subprocess; subprocess.check_call(['true'] + ['x' * 100_000] * {size}0)")
    });
}

#[test]
fn the_record_of_changes_is_charged_and_does_not_grow_with_renames() {
    let folder = Folder::new();
    let policy = Policy::default().workspace(folder.root()).memory(64 << 20);
    let files = |top: &str, count: u32| {
        format!(
            "import os\ndeep = '{top}/' + '/'.join(['d' * 250] * 14); os.makedirs(deep)\nfor i in range({count}): open(f'{{deep}}/{{i}}', 'w').close()\n"
        )
    };
    let renamed = python(&policy, &(files("0", 50) + "for i in range(150): os.rename(str(i), str(i + 1))"));
    assert_eq!((renamed.outcome, renamed.files.len()), (Outcome::Exited, 50), "{}", summary(&renamed));
    is_charged(&policy, [100, 9000], |count| files(&format!("made{count}"), count));
}

#[test]
fn open_responses_are_charged() {
    let server = Server::start(|_| Server::response("200 OK", "", vec![b'x'; 1 << 20]));
    let policy = Policy::default().allow_net(server.address.to_string().parse().unwrap());
    let opening = |count| {
        format!(
            "from urllib.request import urlopen\nheld = [urlopen('{}') for _ in range({count})]",
            server.url("/")
        )
    };
    let needed = python(&policy, &opening(1)).peak_memory_bytes;
    is_charged(&policy.memory(needed + (10 << 20)), [4, 60], opening);
}

#[test]
fn the_jails_proxy_buffers_no_body_for_a_refused_host_nor_past_the_limit() {
    if !has_jail() {
        return;
    }
    let (granted, other) = (Server::echo(), Server::echo());
    let policy = Policy::default().memory(100 << 20).allow_net(granted.address.to_string().parse().unwrap());
    // It announces bodies and sends none, so any answer shows that the proxy did not wait for one.
    let answers = |server: &Server, count: u32| {
        let source = format!(
            "import os, select, socket\n\
             proxy = os.environ['http_proxy'][7:].split(':')\n\
             held = [socket.create_connection(proxy) for _ in range({count})]\n\
             for each in held: each.sendall(b'POST {} HTTP/1.1\\r\\nContent-Length: 30000000\\r\\n\\r\\n')\n\
             print([each.recv(200).split(b'\\r')[0].decode() for each in select.select(held, [], [], 2)[0]][:1])",
            server.url("/")
        );
        Tier::Native.run(&policy, &["spawn", "python3", "-c", &source])
    };
    assert_eq!(answers(&granted, 1).stdout.text(), "[]\n");
    assert_eq!(answers(&other, 1).stdout.text(), "['HTTP/1.1 403 Forbidden']\n");
    let flood = answers(&granted, 8);
    assert!(
        flood.outcome == Outcome::OutOfMemory || flood.stdout.text().contains("502"),
        "{}",
        summary(&flood)
    );
}
