//! A script cannot tell that its imports were done ahead, except by looking in `sys.modules`.

use super::index::{Index, assert_prints};
use super::streams;

/// The third run is the first that can start from a snapshot.
const RUNS: usize = 3;

#[test]
fn importing_ahead_changes_nothing_that_a_script_can_see() {
    let index = Index::new();
    let modules = [
        ("plain.py", "import os; MODE = os.environ.get('TIDE_MODE', 'ebb'); SEEN = []"),
        ("seeker.py", "import shutil; HAS_GIT = bool(shutil.which('git'))"),
        ("noisy.py", "print('loading')"),
        ("dice.py", "import random; ROLL = random.Random().random()"),
    ];
    let pin = index.wheel("ahead", "", &modules);
    let run =
        |options: &[&str], source| index.run(&[&["--with", &pin], options].concat(), &[("main.py", source)]);
    let mut rolls = std::collections::HashSet::new();
    let (plain, loaded) = (
        "import plain; plain.SEEN.append(1); print(plain.MODE, plain.SEEN)",
        "import sys; print('plain' in sys.modules); import plain",
    );
    assert_prints(run(&[], loaded), "False\n");
    for _ in 0..4 {
        assert_prints(run(&[], plain), "ebb [1]\n");
        assert_prints(run(&[], "import noisy"), "loading\n");
        assert!(rolls.insert(run(&[], "import dice; print(dice.ROLL)").stdout));
    }
    assert_prints(run(&[], loaded), "True\n");
    let seeker = "import sys; ahead = 'seeker' in sys.modules; import seeker; print(ahead, seeker.HAS_GIT)";
    assert_prints((0..RUNS).map(|_| run(&[], seeker)).reduce(|_, latest| latest).unwrap(), "True False\n");
    assert_prints(run(&["--allow-run", "git"], seeker), "False True\n");
    assert_prints(run(&["--env", "TIDE_MODE=flood"], plain), "flood [1]\n");
    assert_prints(
        run(&[], "import os; os.environ['TIDE_MODE'] = 'slack'; import plain; print(plain.MODE)"),
        "slack\n",
    );
}

#[test]
fn a_module_that_looks_at_the_run_as_it_loads_is_never_imported_ahead() {
    let looks = [
        "len('nothing')",
        "datetime.datetime.now()",
        "time.time_ns()",
        "time.monotonic()",
        "time.localtime()",
        "uuid.uuid4()",
        "os.getcwd()",
        "sys.argv[1:]",
        "dict(os.environ)",
        "os.system('true')",
    ];
    let modules = looks.iter().enumerate().map(|(number, look)| {
        (format!("look{number}.py"), format!("import datetime, os, sys, time, uuid; SEEN = {look}"))
    });
    let modules: Vec<_> = modules.collect();
    let index = Index::new();
    let pin =
        index.wheel("looks", "", &Vec::from_iter(modules.iter().map(|(name, text)| (&**name, &**text))));
    for (number, look) in looks.into_iter().enumerate() {
        let source = format!("import sys; print('look{number}' in sys.modules); import look{number}");
        let last = (0..RUNS)
            .map(|_| streams(&index.run(&["--with", &pin], &[("main.py", &source)])).1)
            .reduce(|_, latest| latest);
        assert_eq!(last.unwrap(), if number == 0 { "True\n" } else { "False\n" }, "{look}");
    }
}

#[test]
fn modules_load_in_the_order_that_the_script_gives() {
    let index = Index::new();
    let note = "import log; log.NAMES.append(__name__ + log.MARK)";
    let modules = [
        ("log.py", "NAMES = []; MARK = ''"),
        ("a.py", note),
        ("m/__init__.py", ""),
        ("m/n.py", note),
        ("z.py", note),
    ];
    let pin = index.wheel("order", "", &modules);
    for (imports, helper, expected) in [
        ("import z, a", "", "True z a"),
        ("import a, z", "", "True a z"),
        ("import helper, a", "import z", "True z a"),
        ("from m import n; import a", "", "True m.n a"),
        ("try: import z\nexcept ImportError: pass\nimport a", "", "False z a"),
        ("import log, z; log.MARK = '!'; import a", "", "False z a!"),
        ("import helper, a", "import log; log.NAMES.append('helper')", "False helper a"),
    ] {
        let source = format!(
            "import sys; ahead = 'a' in sys.modules\n{imports}\nimport log; print(ahead, *log.NAMES)"
        );
        let run = || index.run(&["--with", &pin], &[("main.py", &source), ("helper.py", helper)]);
        assert_prints((0..RUNS).map(|_| run()).reduce(|_, latest| latest).unwrap(), &format!("{expected}\n"));
    }
}
