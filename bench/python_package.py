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
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from skillcell import Skills

ROUNDS, CALLS = 11, 30
SCRIPTS = {"hello.py": "print('hello')", "sum.py": "print(sum(n * n for n in range(30_000)))"}


def call(skills: Skills, script: str) -> float:
    started = time.perf_counter()
    report = skills.run("bench", script)
    elapsed = time.perf_counter() - started
    if not report.ok:
        raise SystemExit(report)
    return elapsed * 1000


class RustProgram:
    """A process that makes the same calls through the Rust library."""

    def __init__(self, folder: Path, script: str) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([sys.argv[1], folder, script], stdin=pipe, stdout=pipe, text=True)

    def median(self, calls: int) -> float:
        assert self.process.stdin and self.process.stdout
        print(calls, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


def calls_per_second(workers: Sequence[Callable[[int], float]]) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(len(workers)) as pool:
        list(pool.map(lambda worker: worker(CALLS), workers))
    return CALLS * len(workers) / (time.perf_counter() - started)


def measure(skills: Skills, folder: Path, script: str) -> None:
    """Takes turns, so that a noisy moment falls on all. Two processes show what the machine allows."""

    def python(calls: int) -> float:
        return statistics.median(call(skills, script) for _ in range(calls))

    programs = [RustProgram(folder, script) for _ in range(2)]
    rust = [program.median for program in programs]
    rounds = []
    for _ in range(ROUNDS):
        ours, theirs = python(CALLS), rust[0](CALLS)
        threads = calls_per_second([python, python]) / calls_per_second([python])
        rounds.append((theirs, ours - theirs, threads, calls_per_second(rust) / calls_per_second(rust[:1])))
    for program in programs:
        program.process.communicate()
    base, extra, threads, processes = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"{script}: {base:.2f} ms from Rust, {extra:+.2f} ms from Python", end="; ")
    print(f"throughput with two Python threads {threads:.2f}x, with two Rust processes {processes:.2f}x")


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root, "bench")
        folder.mkdir()
        for name, text in {"SKILL.md": "---\nname: bench\ndescription: Is timed.\n---\n", **SCRIPTS}.items():
            (folder / name).write_text(text)
        skills = Skills(root)
        for script in SCRIPTS:
            measure(skills, folder, script)


if __name__ == "__main__":
    main()
