use super::{Tier, hints, probe, summary, text};
use crate::support::{Folder, block_on, runtime_builder};
use skillcell::report::DenialKind;
use skillcell::{Error, Outcome, Policy};
use std::time::Duration;

fn brief() -> Policy {
    Policy::default().timeout(Duration::from_secs(1))
}

#[test]
fn a_loop_and_a_sleep_meet_the_deadline_and_keep_their_output() {
    for tier in Tier::all() {
        for args in [&["loop"][..], &["sleep", "3600"]] {
            let report = tier.fails(&brief(), args);
            assert_eq!(
                (report.outcome, report.exit_code, &*report.stdout.text()),
                (Outcome::Timeout, 124, "started"),
                "{tier:?} {args:?}"
            );
        }
        tier.succeeds(&Policy::default(), &["sleep", "0.01"]);
    }
}

#[test]
fn fuel_is_shared_and_reported_as_fuel() {
    for tier in Tier::webassembly() {
        let needed = tier.succeeds(&Policy::default(), &["exit", "0"]).fuel_used.unwrap();
        let policy = Policy::default().fuel(needed * 3);
        tier.succeeds(&policy, &["exit", "0"]);
        let report = tier.fails(&policy, &["loop"]);
        assert_eq!((report.outcome, report.fuel_used), (Outcome::OutOfFuel, Some(needed * 3)), "{tier:?}");
    }
    let one_child = Tier::Spawned("sh", "py").succeeds(&Policy::default(), &["exit", "0"]).fuel_used.unwrap();
    let twenty = format!("for i in {{1..20}}; do python3 {}/probe.py exit 0; done", text(&probe()));
    let report =
        Tier::Direct("sh").fails(&Policy::default().fuel(one_child * 5), &["spawn", "bash", "-c", &twenty]);
    assert_eq!(report.outcome, Outcome::OutOfFuel);
}

#[test]
fn a_memory_hog_is_stopped() {
    let policy = Policy::default().memory(200 << 20);
    for tier in Tier::all() {
        assert!(tier.succeeds(&policy, &["hog", "20"]).peak_memory_bytes > 20 << 20, "{tier:?}");
        let report = tier.fails(&policy, &["hog", "600"]);
        assert_eq!(report.outcome, Outcome::OutOfMemory, "{tier:?}: {}", summary(&report));
        assert!(report.peak_memory_bytes <= 200 << 20);
    }
}

#[test]
fn a_child_and_its_output_count_against_the_parents_memory() {
    let policy = Policy::default().memory(200 << 20);
    let hold = |size| {
        format!(
            "import subprocess; held = bytearray({size} << 20); subprocess.run(['python3', '-c', 'bytearray({size} << 20)'])"
        )
    };
    Tier::Direct("sh").succeeds(&policy, &["spawn", "python3", "-c", &hold(10)]);
    let flood =
        "import subprocess; subprocess.check_output(['python3', '-c', 'while True: print(\"y\" * 99999)'])";
    for source in [&hold(100), flood] {
        assert_eq!(
            Tier::Direct("sh").fails(&policy, &["spawn", "python3", "-c", source]).outcome,
            Outcome::OutOfMemory
        );
    }
}

#[test]
fn endless_output_is_cut_and_flagged() {
    for tier in Tier::all() {
        let policy = brief().max_output(5000);
        assert!(
            !tier.succeeds(&policy.clone().timeout(Duration::from_secs(30)), &["random"]).stdout.truncated
        );
        let report = tier.fails(&policy, &["flood"]);
        assert_eq!((report.stdout.bytes.len(), report.stdout.truncated), (5000, true), "{tier:?}");
    }
}

#[test]
fn deep_recursion_works_and_endless_recursion_is_an_error() {
    for tier in Tier::webassembly() {
        assert_eq!(tier.succeeds(&Policy::default(), &["recurse", "900"]).stdout.text(), "900\n");
        assert_ne!(
            tier.fails(&Policy::default(), &["recurse", "100000000"]).outcome,
            Outcome::Timeout,
            "{tier:?}"
        );
    }
    let through_c = "import functools\n@functools.cache\ndef down(n): return n and down(n - 1)\ndown(900)";
    Tier::Direct("py").succeeds(&Policy::default(), &["spawn", "python3", "-c", through_c]);
    Tier::Direct("py")
        .fails(&Policy::default(), &["spawn", "python3", "-c", "import json; json.loads('[' * 10_000_000)"]);
}

#[test]
fn exit_codes_and_randomness_are_the_scripts_own() {
    for tier in Tier::all() {
        assert_eq!(tier.run(&Policy::default(), &["exit", "3"]).exit_code, 3);
        let [first, second] =
            [(); 2].map(|()| tier.succeeds(&Policy::default(), &["random"]).stdout.text().into_owned());
        assert_eq!([&first, &second].map(|printed| printed.split_whitespace().count()), [2, 2], "{tier:?}");
        assert!(
            first.split_whitespace().zip(second.split_whitespace()).all(|(a, b)| a != b),
            "{tier:?}: {first}"
        );
    }
}

#[test]
fn opening_without_closing_ends_only_that_run() {
    let open = |count: u32| {
        format!(
            "import os\nfor _ in range({count}): os.open(os.environ['SKILL_DIR'] + '/SKILL.md', os.O_RDONLY)"
        )
    };
    let report = Tier::Direct("py").fails(&Policy::default(), &["spawn", "python3", "-c", &open(100_000)]);
    assert!(report.stderr.text().contains("files open at once"), "{}", summary(&report));
    Tier::Direct("py").succeeds(&Policy::default(), &["spawn", "python3", "-c", &open(50)]);
}

#[test]
fn other_programs_are_not_found_and_nesting_is_capped() {
    for tier in Tier::webassembly() {
        let report = tier.fails(&Policy::default(), &["spawn", "git", "status"]);
        assert_eq!(hints(&report, DenialKind::Run), ["--allow-run git"], "{tier:?}");
    }
    let probe = probe().join("probe.py");
    let nested = |depth| [["spawn", "python3", text(&probe)].repeat(depth), vec!["exit", "0"]].concat();
    Tier::Direct("py").succeeds(&Policy::default(), &nested(8));
    assert!(
        Tier::Direct("py").fails(&Policy::default(), &nested(9)).stderr.text().contains("at most 8 deep")
    );
}

#[test]
fn a_full_queue_answers_busy_and_a_dropped_run_frees_its_turn() {
    let folder = Folder::new();
    let source = "import os, sys\nif sys.argv[1:]:\n open('/tmp/x', 'w')\n open('started', 'w')\n while True: pass\nassert not os.path.exists('/tmp/x')";
    let runtime = runtime_builder().max_running(1).max_waiting(1).build().unwrap();
    block_on(async {
        let skill = runtime.load_skill(folder.skill("spin", &[("s.py", source)])).await.unwrap();
        let script = || {
            skill
                .script("s.py")
                .unwrap()
                .policy(Policy::default().workspace(folder.path("work")).timeout(Duration::from_secs(600)))
        };
        let spinning = tokio::spawn(script().args(["spin"]).run());
        while !folder.path("work/started").exists() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        let waiting = tokio::spawn(script().run());
        tokio::task::yield_now().await;
        assert!(matches!(script().run().await, Err(Error::Busy)));
        spinning.abort();
        assert!(waiting.await.unwrap().unwrap().success());
    });
}

#[test]
fn handles_and_children_are_capped() {
    let python = |source: &str| {
        Tier::Direct("sh").run(&Policy::default().memory(100 << 20), &["spawn", "python3", "-c", source])
    };
    let handles = |count: u32| {
        python(&format!("import os\nfor _ in range({count}): os.open('.', os.O_RDONLY)")).success()
    };
    assert_eq!([handles(4000), handles(5000)], [true, false]);
    let children = "import _host; print(sum(_host.spawn(['absent'], [], '/', [], False)[0][0] == 'not-found' for _ in range(10_100)))";
    assert_eq!(python(children).stdout.text(), "9999\n");
}

#[test]
fn only_so_much_of_a_script_is_looked_into() {
    let packages = |padding: usize, chain: usize| {
        let folder = Folder::new();
        for link in 0..chain {
            folder.write(&format!("long/m{link}.py"), format!("import m{}", link + 1));
        }
        folder.write(&format!("long/m{chain}.py"), format!("import yaml\n#{}", " ".repeat(padding)));
        let skill = block_on(crate::support::runtime().load_skill(folder.skill("long", &[]))).unwrap();
        block_on(skill.script("m0.py").unwrap().check()).unwrap().packages.len()
    };
    assert_eq!([packages(0, 20), packages(0, 210), packages(5 << 20, 1)], [1, 0, 0]);
}
