#!/usr/bin/env python3
"""Time ordinary jobs on text and on a tree of files, natively and through skillcell, and print a table.

    bench/ordinary.py [--skillcell BIN] [--scale N] [--rounds N] [WORD...]

The figure is the CPU time of a whole `run` over that of the native programs on your PATH. Both must print the
same. At scale 1 each text has 10 MB and the tree 3,000 files. Words choose the jobs whose names hold them.
"""

import argparse
import json
import os
import random
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

JOBS = Path(__file__).parent / "jobs"
INTERPRETERS = {".sh": "bash", ".py": "python3", ".js": "node"}
TEXT_BYTES, FILES = 10_000_000, 3000


def write_inputs(folder: Path, scale: float) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfwyp", k=chance.randint(2, 9))) for _ in range(5000)]

    def sentence(length: int) -> str:
        return " ".join(words[int(len(words) * chance.random() ** 3)] for _ in range(length))

    def request() -> str:
        address = f"10.{chance.randrange(4)}.{chance.randrange(40)}.{chance.randrange(50)}"
        time = f"2026-03-{chance.randint(1, 28):02}T{chance.randrange(24):02}:{chance.randrange(60):02}:00Z"
        status = chance.choices([200, 301, 404, 500], [85, 5, 8, 2])[0]
        return f'{address} {time} "GET /{sentence(1)}/{sentence(1)}.html" {status} {chance.randrange(90000)}'

    def sale() -> str:
        return f"{chance.randrange(10**6)},{words[chance.randrange(60)]},{sentence(2)},{chance.randrange(10**5) / 100}"

    def event() -> str:
        fields = {"id": chance.randrange(10**6), "kind": words[chance.randrange(12)], "note": sentence(6)}
        return json.dumps({**fields, "tags": sentence(3).split(), "size": chance.randrange(5000)})

    makers: dict[str, Callable[[], str]] = {
        "access.log": request,
        "sales.csv": sale,
        "events.jsonl": event,
        "prose.txt": lambda: sentence(12),
    }
    for name, make_line in makers.items():
        with open(folder / name, "w") as file:
            size = 0
            while size < TEXT_BYTES * scale:
                size += file.write(make_line() + "\n")
    for number in range(int(FILES * scale)):
        path = folder / f"tree/part{number % 10}/group{number // 10 % 20}/file{number}.{'md' if number % 3 else 'txt'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(sentence(10) + "\n" for _ in range(40)) + ("TODO\n" if number % 50 == 0 else ""))


def cpu_seconds(command: list[str], folder: Path) -> tuple[float, bytes]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    env = {**os.environ, "LANG": "C.UTF-8", "LC_ALL": ""}
    done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode or not done.stdout:
        raise SystemExit(f"{command} failed: {done.stderr[-600:]!r}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--skillcell", type=os.path.abspath, default="target/release/skillcell")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("words", nargs="*")
    args = parser.parse_args()
    jobs = [job for job in sorted(JOBS.iterdir()) if job.suffix in INTERPRETERS]
    ratios = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, args.scale)
        run = [args.skillcell, "run", "--workspace", name, "--timeout", "600", "--memory", "3G", str(JOBS.resolve())]
        print("| Job | Native, ms | skillcell, ms | Ratio |\n|---|--:|--:|--:|")
        for job in (job for job in jobs if not args.words or any(word in job.name for word in args.words)):
            commands = [INTERPRETERS[job.suffix], str(job.resolve())], [*run, job.name]
            # The first round also warms the caches.
            rounds = [[cpu_seconds(command, folder) for command in commands] for _ in range(args.rounds + 1)]
            if len({output for pair in rounds for _, output in pair}) != 1:
                raise SystemExit(f"{job.name} prints something else in the sandbox")
            native, ours = (statistics.median(pair[side][0] for pair in rounds[1:]) * 1000 for side in (0, 1))
            ratios.append(ours / native)
            print(f"| `{job.name}` | {native:.0f} | {ours:.0f} | {ours / native:.1f} |", flush=True)
    print(f"| Geometric mean | | | {statistics.geometric_mean(ratios):.2f} |")


if __name__ == "__main__":
    main()
