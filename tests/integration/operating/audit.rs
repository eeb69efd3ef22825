use super::{exec, report, stdout};
use crate::support::{Folder, Server, block_on, runtime, skillcell};
use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

fn records(folder: &Folder) -> Vec<Value> {
    let text = fs::read_to_string(folder.path("audit")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_record_says_what_was_reached_and_holds_none_of_the_data() {
    let (folder, server) = (Folder::new(), Server::echo());
    let script = "curl -s -H \"Authorization: $TOKEN\" -d PRIVATE-body \"$1\" | tee out; cat /srv/x";
    let skill = folder.skill("tides", &[("post.sh", script), ("data/table", "1")]);
    let (host, url) = (server.address.to_string(), server.url("/PRIVATE-path?q=PRIVATE-query"));
    let line = format!("bash post.sh '{url}' --key=PRIVATE -pPRIVATE; cat <<EOF\nPRIVATE cat\nEOF");
    let mut command = exec(&line);
    command.arg("--skill").arg(&skill).arg("--audit").arg(folder.path("audit")).args(["--allow-net", &host]);
    command.args(["--secret", &format!("TOKEN@{host}"), "--secret", &format!("UNUSED@{host}")]);
    stdout(&report(command.env("TOKEN", "PRIVATE-token").env("UNUSED", "PRIVATE-too")));

    let [record] = &records(&folder)[..] else { panic!() };
    assert!(!record.to_string().contains("PRIVATE"), "{record}");
    assert_eq!(record["command"], format!("bash post.sh http://{host}/… --key… -p… cat …"));
    assert_eq!(record["requests"], json!([{"host": host, "method": "POST", "count": 1}]));
    assert_eq!((&record["secrets"], &record["files"][0]["path"]), (&json!(["TOKEN"]), &json!("out")));
    assert_eq!(record["denied"], json!([{"kind": "read", "target": "/srv/x"}]));
    assert_eq!((&record["skill"], &record["outcome"]), (&json!(skill), &json!("exited")));
    assert_eq!(fs::metadata(folder.path("audit")).unwrap().permissions().mode() & 0o777, 0o600);

    let recipe = "find . -type f | LC_ALL=C sort | xargs sha256sum | sha256sum";
    let sum = Command::new("sh").args(["-c", recipe]).current_dir(&skill).output().unwrap().stdout;
    assert_eq!(record["digest"], format!("sha256:{}", String::from_utf8_lossy(&sum[..64])));
}

#[test]
fn no_script_can_change_the_log_or_run_without_it() {
    let folder = Folder::new();
    let skill = folder.skill("tides", &[("a.rb", "")]);
    let run = |command: &mut Command, log: &str| {
        command.arg("--workspace").arg(folder.root()).arg("--audit").arg(folder.path(log)).output().unwrap()
    };
    run(&mut exec("echo forged >> audit; rm audit; mv audit old"), "audit");
    run(skillcell().arg("run").arg(&skill).arg("a.rb"), "audit");
    let outcomes: Vec<_> = records(&folder).iter().map(|record| record["outcome"].clone()).collect();
    assert_eq!(outcomes, ["exited", "refused"]);

    let refused = run(&mut exec("touch ran"), "missing/audit");
    assert!(String::from_utf8_lossy(&refused.stderr).contains("cannot open the audit log"));
    assert!(!folder.path("ran").exists());
}

#[test]
fn a_cancelled_run_is_recorded_with_what_it_had_done() {
    let (folder, server) = (Folder::new(), Server::echo());
    let policy = skillcell::Policy::default().allow_net(server.address.to_string().parse().unwrap());
    let script = runtime().command(format!("curl -s {}; sleep 600", server.url("/")));
    let wait_for = async |condition: &dyn Fn() -> bool| {
        while !condition() {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    block_on(async {
        let has_asked = || server.connections() > 0;
        tokio::select! {
            ended = script.policy(policy.audit(folder.path("audit"))).run() => panic!("{ended:?}"),
            () = wait_for(&has_asked) => {}
        }
    });
    let record = &records(&folder)[0];
    assert_eq!((&record["outcome"], &record["requests"][0]["count"]), (&json!("cancelled"), &json!(1)));
}
