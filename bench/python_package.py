"""What a script call costs from Python beyond the same call from Rust, and how threads scale.

    cargo build --release --example time_calls
    python bench/python_package.py target/release/examples/time_calls

Run it in an environment that has the skillcell wheel.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from skillcell import Skills

ROUNDS, CALLS = 15, 40
SCRIPTS = {"hello.py": "print('hello')", "sum.py": "print(sum(n * n for n in range(30_000)))"}


def call(skills: Skills, script: str) -> float:
    started = time.perf_counter()
    report = skills.run("bench", script)
    elapsed = time.perf_counter() - started
    if not report.ok:
        raise SystemExit(report)
    return elapsed * 1000


def overhead(skills: Skills, folder: Path, time_calls: str) -> None:
    """Takes turns with the Rust program, so that a noisy moment falls on both."""
    pipe = subprocess.PIPE
    with subprocess.Popen([time_calls, folder, "hello.py"], stdin=pipe, stdout=pipe, text=True) as program:
        assert program.stdin and program.stdout
        rust, python = [], []
        for _ in range(ROUNDS):
            print(CALLS, file=program.stdin, flush=True)
            rust.append(float(program.stdout.readline()))
            python.append(statistics.median(call(skills, "hello.py") for _ in range(CALLS)))
    extra = statistics.median(ours - theirs for ours, theirs in zip(python, rust, strict=True))
    print(
        f"hello.py: Rust {statistics.median(rust):.2f} ms, Python {statistics.median(python):.2f} ms ({extra:+.2f} ms)"
    )


def calls_per_second(skills: Skills, script: str, threads: int) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda _: call(skills, script), range(CALLS)))
    return CALLS / (time.perf_counter() - started)


def scaling(skills: Skills, script: str) -> None:
    pairs = [(calls_per_second(skills, script, 1), calls_per_second(skills, script, 2)) for _ in range(ROUNDS)]
    one, two = (statistics.median(rates) for rates in zip(*pairs, strict=True))
    print(f"{script}: one thread {one:.0f} calls/s, two threads {two:.0f} calls/s ({two / one:.2f}x)")


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root, "bench")
        folder.mkdir()
        for name, text in {"SKILL.md": "---\nname: bench\ndescription: Is timed.\n---\n", **SCRIPTS}.items():
            (folder / name).write_text(text)
        skills = Skills(root)
        overhead(skills, folder, sys.argv[1])
        for script in SCRIPTS:
            scaling(skills, script)


if __name__ == "__main__":
    main()
