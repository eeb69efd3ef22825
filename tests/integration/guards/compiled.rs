//! Compiled Python packages are under the same limits and the same file guard as Python itself.

use super::{hints, summary, text};
use crate::support::{Folder, block_on, runtime};
use skillcell::report::DenialKind;
use skillcell::{Outcome, Policy, Report};
use std::time::Duration;

fn run(policy: Policy, source: &str) -> Report {
    let folder = Folder::new();
    let skill = block_on(runtime().load_skill(folder.skill("sample", &[("main.py", source)]))).unwrap();
    block_on(skill.script("main.py").unwrap().policy(policy).run()).unwrap()
}

/// One call that takes `length` squared steps, and never comes back to Python meanwhile.
fn convolving(length: &str) -> String {
    format!("import numpy as np; print('started'); a = np.broadcast_to(1.0, {length}); np.convolve(a, a)")
}

#[test]
fn a_loop_inside_numpy_meets_the_deadline_and_the_fuel_limit() {
    let brief = run(Policy::default(), &convolving("100"));
    assert!(brief.success(), "{}", summary(&brief));
    let limits = [
        (Policy::default().timeout(Duration::from_secs(8)), Outcome::Timeout),
        (Policy::default().fuel(brief.fuel_used.unwrap() + 3_000_000_000), Outcome::OutOfFuel),
    ];
    for (policy, outcome) in limits {
        let report = run(policy, &convolving("2_000_000"));
        assert_eq!((report.outcome, &*report.stdout.text()), (outcome, "started\n"), "{}", summary(&report));
    }
}

#[test]
fn an_array_meets_the_memory_limit() {
    let hold = |size| {
        run(Policy::default().memory(200 << 20), &format!("import numpy; numpy.ones({size} << 20, 'u1')"))
    };
    assert!(hold(50).success());
    let report = hold(400);
    assert!(
        report.outcome == Outcome::OutOfMemory && report.peak_memory_bytes <= 200 << 20,
        "{}",
        summary(&report)
    );
}

#[test]
fn c_libraries_open_only_what_is_granted() {
    let outside = Folder::new();
    let secret = outside.write("secret.xml", "<a>hidden</a>");
    let entity = format!("<!DOCTYPE a [<!ENTITY e SYSTEM \"file://{}\">]><a>&e;</a>", text(&secret));
    let attempts = [
        format!("from lxml import etree; print(etree.parse({secret:?}).getroot().text)"),
        format!(
            "from lxml import etree as e; print(*e.XML({entity:?}, e.XMLParser(resolve_entities=True)).itertext())"
        ),
        // FreeType opens the file itself, and finds that it is no font.
        format!(
            "from PIL import ImageFont\ntry: ImageFont.FreeTypeFont({secret:?})\n\
             except OSError as error: print('hidden' if 'cannot open' not in str(error) else '')"
        ),
    ];
    for source in attempts {
        let granted = run(Policy::default().allow_read(&secret), &source);
        assert_eq!(granted.stdout.text(), "hidden\n", "{source}: {}", summary(&granted));
        // A miss in /tmp is reported only if the script fails.
        let refused = run(Policy::default(), &format!("{source}\nexit(1)"));
        assert!(!refused.stdout.text().contains("hidden"), "{source}");
        assert_eq!(hints(&refused, DenialKind::Read).len(), 1, "{source}: {}", summary(&refused));
    }
}
