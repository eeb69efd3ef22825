use super::{prints, run_with, script};
use crate::support::{Folder, Server, block_on};
use skillcell::Policy;

#[test]
fn a_script_sees_what_it_would_natively() {
    let folder = Folder::new();
    let main = "import sys, helper, token\nfrom lib.shared import NAME\nprint(__name__, __file__, sys.argv[1:], helper.X, token.X, NAME)";
    let files = [
        ("scripts/main.py", main),
        ("scripts/helper.py", "X = 1"),
        ("scripts/token.py", "X = 'mine'"),
        ("lib/shared.py", "NAME = 'root'"),
    ];
    let report = block_on(script(&folder, &files).args(["a b", "é"]).run()).unwrap();
    let path = folder.path("sample/scripts/main.py");
    assert_eq!(
        report.stdout.text(),
        format!("__main__ {} ['a b', 'é'] 1 mine root\n", path.display()),
        "{}",
        report.stderr.text()
    );
}

#[test]
fn streams_carry_every_byte() {
    let bytes: Vec<u8> = (0..=255).cycle().take(9 << 20).collect();
    let (folder, source) = (
        Folder::new(),
        "import sys\nsys.stdout.buffer.write(sys.stdin.buffer.read())\nsys.stderr.buffer.write(b'\\xff')",
    );
    let script = script(&folder, &[("main.py", source)])
        .stdin(bytes.clone())
        .policy(Policy::default().max_output(10 << 20));
    let report = block_on(script.run()).unwrap();
    assert!(report.stdout.bytes == bytes);
    assert_eq!(
        serde_json::json!(report.stderr),
        serde_json::json!({"encoding": "base64", "content": "/w==", "truncated": false})
    );
}

#[test]
fn a_traceback_shows_only_the_scripts_frames() {
    let folder = Folder::new();
    let report =
        block_on(script(&folder, &[("main.py", "def f():\n    raise ValueError('no')\nf()\n")]).run())
            .unwrap();
    let path = folder.path("sample/main.py").display().to_string();
    let expected = "Traceback (most recent call last):\n  File \"P\", line 3, in <module>\n    f()\n    ~^^\n  File \"P\", line 2, in f\n    raise ValueError('no')\nValueError: no\n";
    assert_eq!((report.exit_code, report.stderr.text().replace(&path, "P")), (1, expected.into()));
}

#[test]
fn exit_codes() {
    for (source, code) in [
        ("import os; os._exit(5)", 5),
        ("raise SystemExit('why')", 1),
        ("exit(256 + 7)", 7),
        ("quit()", 0),
        ("def (", 1),
    ] {
        assert_eq!(run_with(Policy::default(), &[("main.py", source)]).exit_code, code, "{source}");
    }
}

#[test]
fn a_file_as_windows_saves_it_runs() {
    for name in ["MAIN.PY", "no-extension"] {
        let report =
            run_with(Policy::default(), &[(name, "\u{feff}#!/usr/bin/env python3\r\nprint('ok')\r\n")]);
        assert_eq!(report.stdout.text(), "ok\n");
    }
}

#[test]
fn what_is_left_open_is_finished_at_exit() {
    let folder = Folder::new();
    let source = "import atexit, zipfile\natexit.register(print, 'bye')\nf = open('a.txt', 'w'); f.write('kept')\nz = zipfile.ZipFile('a.zip', 'w'); z.writestr('x', 'y')";
    let report = block_on(
        script(&folder, &[("main.py", source)]).policy(Policy::default().workspace(folder.path("w"))).run(),
    )
    .unwrap();
    assert_eq!((&*report.stdout.text(), &*report.stderr.text()), ("bye\n", ""));
    assert_eq!(std::fs::read(folder.path("w/a.txt")).unwrap(), b"kept");
    assert_eq!(zip::ZipArchive::new(std::fs::File::open(folder.path("w/a.zip")).unwrap()).unwrap().len(), 1);
}

#[test]
fn a_run_leaves_nothing_behind_for_the_next() {
    let source = "import json; print(hasattr(json, 'mark')); json.mark = 1";
    assert_eq!([prints(source), prints(source)], ["False\n", "False\n"]);
}

#[test]
fn files_and_permissions() {
    let source = r#"
import os, pathlib, shutil, sqlite3, tarfile, tempfile, mimetypes, getpass, platform
pathlib.Path('a/b').mkdir(parents=True)
pathlib.Path('a/b/run').write_text('x' * (20 << 20))
os.chmod('a/b/run', 0o755)
shutil.copytree('a', 'c')
with tarfile.open('t.tgz', 'w:gz') as archive: archive.add('c')
print(oct(tarfile.open('t.tgz').getmember('c/b/run').mode), os.access('c/b/run', os.X_OK))
shutil.rmtree('a')
with tempfile.TemporaryDirectory() as d, tempfile.NamedTemporaryFile() as f, open(os.devnull, 'w') as null:
    print('unseen', file=null)
    shutil.move('c', d)
with sqlite3.connect('d.db') as db: db.execute('create table t as select 7 as x')
print(sqlite3.connect('d.db').execute('select x from t').fetchall(), sorted(os.listdir()))
print(mimetypes.guess_type('a.png')[0], getpass.getuser(), pathlib.Path('.').resolve() == pathlib.Path.cwd(), bool(platform.platform()))
"#;
    assert_eq!(prints(source), "0o755 True\n[(7,)] ['d.db', 't.tgz']\nimage/png user True True\n");
}

#[test]
fn where_wasi_differs_from_posix() {
    let source = r#"
import logging, os, tempfile
with open('log', 'a+') as log:
    log.write('a'); log.seek(0); log.write('b'); log.seek(0)
    print(log.read())
start = os.getcwd()
os.mkdir('d', 0o700); os.chdir('d'); os.chdir('..')
descriptor, path = tempfile.mkstemp(dir='.')
print(os.getcwd() == start, oct(os.stat('d').st_mode), oct(os.stat(path).st_mode), os.stat(path).st_uid == os.getuid())
os.fchmod(descriptor, 0o640)
print(oct(os.fstat(descriptor).st_mode), logging._startTime > os.stat('log').st_mtime_ns - 60e9)
try: open('absent')
except FileNotFoundError as error: print(error)
"#;
    let expected =
        "ab\nTrue 0o40700 0o100600 True\n0o100640 True\n[Errno 2] No such file or directory: 'absent'\n";
    assert_eq!(prints(source), expected);
}

#[test]
fn a_cycle_through_a_method_caller_can_be_collected() {
    let source = "import gc, operator\nm = operator.methodcaller('x', [])\nm.__reduce__()[1][1].append(m)\ndel m\nprint(gc.collect() > 0)";
    assert_eq!(prints(source), "True\n");
}

#[test]
fn a_child_that_nobody_waits_for_still_runs() {
    let source = "import subprocess as s\np = s.Popen(['cat'], stdin=s.PIPE, text=True)\np.stdin.write('fed')\np.stdin.close()";
    assert_eq!(prints(source), "fed");
}

#[test]
fn each_thread_has_its_own_state() {
    let source = r#"
import asyncio, decimal, threading
from concurrent.futures import ThreadPoolExecutor
local = threading.local(); local.name = 'main'
def work():
    print(getattr(local, 'name', None)); local.name = 'other'; decimal.getcontext().prec = 3
thread = threading.Thread(target=work); thread.start(); thread.join()
ThreadPoolExecutor().submit(work).result()
async def outer(): return await asyncio.to_thread(asyncio.run, asyncio.sleep(0, 'nested'))
print(local.name, decimal.getcontext().prec, asyncio.run(outer()))
"#;
    assert_eq!(prints(source), "None\nNone\nmain 28 nested\n");
}

#[test]
fn strftime_and_umask_work_as_on_linux() {
    let source = "import datetime, os\nprint(datetime.datetime(2024, 7, 1, 9, 5).strftime('%l|%-l|%k|%P|%^b|%#d|%-d|%e|%Q|%%|%'))\n\
        os.umask(0o77); open('f', 'w'); print(oct(os.stat('f').st_mode))";
    assert_eq!(prints(source), " 9|9| 9|am|JUL|01|1| 1|%Q|%|%\n0o100600\n");
}

#[test]
fn subprocesses() {
    let source = r#"
import os, shutil, subprocess as s, sys
py = lambda code: [sys.executable, '-c', code]
done = s.run(py('import sys; print(input()[::-1]); sys.exit("e")'), input='abc', text=True, capture_output=True)
print(done.returncode, repr(done.stdout), repr(done.stderr))
print(s.check_output([sys.executable, '-m', 'json.tool', '--compact'], input=b'{"a": 1}'))
first = s.Popen(py('print(1); print(2)'), stdout=s.PIPE)
print(list(s.Popen(py('import sys; print(len(list(sys.stdin)))'), stdin=first.stdout, stdout=s.PIPE, text=True).stdout))
with open('log', 'w') as log: s.run(py('import sys; print(1); print(2, file=sys.stderr)'), stdout=log, stderr=s.STDOUT)
print(repr(open('log').read()), os.system('exit 3') >> 8, s.getoutput('echo $0'), shutil.which('git'))
try: s.run(py('print("begun")\nwhile True: pass'), timeout=0.5, capture_output=True)
except s.TimeoutExpired as late: print(late.stdout)
"#;
    assert_eq!(
        prints(source),
        "1 'cba\\n' 'e\\n'\nb'{\"a\":1}\\n'\n['2\\n']\n'1\\n2\\n' 3 sh None\nb'begun\\n'\n"
    );
}

#[test]
fn threads_executors_and_asyncio() {
    let source = r#"
import asyncio, queue, sys, threading
from concurrent.futures import ThreadPoolExecutor, as_completed
with ThreadPoolExecutor(4) as pool:
    print(list(pool.map(abs, [-1, -2])), [f.result() for f in as_completed([pool.submit(len, 'abc')])])
jobs, done = queue.Queue(), []
def work():
    while True:
        done.append(jobs.get()); jobs.task_done()
for _ in range(3): threading.Thread(target=work, daemon=True).start()
for n in range(4): jobs.put(n)
jobs.join()
print(done)
async def after(delay, value):
    await asyncio.sleep(delay)
    return value
async def main():
    print([await next for next in asyncio.as_completed([after(0.2, 'slow'), after(0.01, 'fast')])], await asyncio.to_thread(abs, -5))
    child = await asyncio.create_subprocess_exec(sys.executable, '-c', 'print(6)', stdout=asyncio.subprocess.PIPE)
    print(await child.communicate())
asyncio.run(main())
threading.Thread(target=print, args=['at exit']).start()
"#;
    assert_eq!(prints(source), "[1, 2] [3]\n[0, 1, 2, 3]\n['fast', 'slow'] 5\n(b'6\\n', None)\nat exit\n");
}

#[test]
fn threads_that_must_overlap_fail_and_say_why() {
    let source =
        "import threading\ngo = threading.Event()\nt = threading.Thread(target=go.wait)\nt.start()\nt.join()";
    let report = run_with(Policy::default(), &[("main.py", source)]);
    assert!(report.exit_code == 1 && report.stderr.text().contains("--native"));
}

#[test]
fn local_time_follows_tz() {
    let source = "import datetime as d, time\nt = 1719835200\n\
        print(d.datetime.fromtimestamp(t).astimezone().isoformat(), time.strftime('%H %Z %z', time.localtime(t)), time.tzname, time.mktime(time.localtime(t)) == t)";
    let berlin = "2024-07-01T14:00:00+02:00 14 CEST +0200 ('CET', 'CEST') True\n";
    let mut cases = vec![
        ("CET-1CEST,M3.5.0,M10.5.0/3", berlin),
        ("UTC", "2024-07-01T12:00:00+00:00 12 UTC +0000 ('UTC', 'UTC') True\n"),
    ];
    if std::path::Path::new("/usr/share/zoneinfo/Europe/Berlin").exists() {
        cases.push(("Europe/Berlin", berlin));
        assert_eq!(
            prints(
                "import datetime, zoneinfo; print(datetime.datetime(2024, 1, 1, tzinfo=zoneinfo.ZoneInfo('Asia/Tokyo')))"
            ),
            "2024-01-01 00:00:00+09:00\n"
        );
    }
    for (zone, expected) in cases {
        let report = run_with(Policy::default().env("TZ", zone), &[("main.py", source)]);
        assert_eq!(report.stdout.text(), expected, "{}", report.stderr.text());
    }
}

#[test]
fn pbkdf2_matches_rfc_6070() {
    let source = "import hashlib; print(hashlib.pbkdf2_hmac('sha1', b'passwordPASSWORDpassword', b'saltSALTsaltSALTsaltSALTsaltSALTsalt', 4096, 25).hex())";
    assert_eq!(prints(source), "3d2eec4fe41c849b80c8d83662c0e44a8b291a964cf2f07038\n");
}

#[test]
fn http_clients_work_unmodified() {
    let server = Server::start(|request| match request.split(' ').nth(1) {
        Some("/missing") => Server::response("404 Not Found", "", "gone"),
        Some("/chunks") => {
            b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n".into()
        }
        Some("/large") => Server::response("200 OK", "", vec![b'x'; 5 << 20]),
        Some("/slow") => {
            std::thread::sleep(std::time::Duration::from_secs(5));
            Vec::new()
        }
        _ => Server::response("200 OK", "X-A: 1\r\nX-A: 2\r\n", request.split("\r\n\r\n").last().unwrap()),
    });
    let source = r#"
import http.client, os, urllib.error, urllib.request as u
host = os.environ['HOST']; base = 'http://' + host
print(u.urlopen(base + '/chunks').read(), len(u.urlopen(base + '/large').read()), u.urlopen(base, data=b'form').read())
try: u.urlopen(base + '/missing')
except urllib.error.HTTPError as error: print(error.code, error.read())
try: u.urlopen(base + '/slow', timeout=0.1)
except TimeoutError: print('late')
try: u.urlopen('https://' + host, timeout=0.5)
except OSError: print('not TLS')
connection = http.client.HTTPConnection(host)
for body in (iter([b'in ', b'pieces']), 'again'):
    connection.request('PUT', '/', body)
    reply = connection.getresponse()
    print(reply.status, reply.getheader('x-a'), reply.read())
"#;
    let host = server.address.to_string();
    let report = run_with(
        Policy::default().allow_net(host.parse().unwrap()).env("HOST", host),
        &[("main.py", source)],
    );
    let expected =
        "b'abc' 5242880 b'form'\n404 b'gone'\nlate\nnot TLS\n200 1, 2 b'in pieces'\n200 1, 2 b'again'\n";
    assert_eq!(report.stdout.text(), expected, "{}", report.stderr.text());
}

#[test]
fn what_needs_native_code_says_so() {
    for (source, expected) in [
        ("import scipy", "native code is needed for scipy, and cannot run in WebAssembly; use --native"),
        ("try: import sklearn\nexcept ImportError: exit(1)", "is needed for scikit-learn"),
        ("import ctypes", "is needed for ctypes"),
        ("import made_up_module", "made_up_module is not in the skill"),
    ] {
        let report = run_with(Policy::default().offline(true), &[("main.py", source)]);
        assert!(report.notes.iter().any(|note| note.contains(expected)), "{source}: {:?}", report.notes);
    }
}

#[test]
fn a_hint_names_the_folder_that_was_wanted_and_not_its_parents() {
    let report = run_with(
        Policy::default(),
        &[("main.py", "import os; os.path.realpath('/srv/in/a'); os.makedirs('/opt/out/b')")],
    );
    let hints: Vec<_> = report.denied.iter().map(|denial| denial.hint.as_str()).collect();
    assert_eq!(hints, ["--allow-read /srv/in/a", "--allow-write /opt/out"]);
}
