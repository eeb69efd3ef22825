#!/usr/bin/env python3
"""Time skillcell beside skillz 0.1.3, AIMU 0.38.0 and native interpreters, and print one table.

    bench/compare.py [--skillcell BIN] [--peers FOLDER] [ROW...]

It needs Linux, Python 3.12 or newer, bash and node. The peers and the packages are installed
into FOLDER. Native Python is the interpreter that runs this. skillcell has its default settings.
"""

import argparse
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import SCRIPTS, Client, Command, medians, milliseconds, run, write_skills

PACKAGES = ["matplotlib", "openpyxl", "pandas", "pypdf", "python-docx", "reportlab"]
PEERS = {"skillz": ["skillz==0.1.3"], "aimu": ["aimu==0.38.0"], "native": PACKAGES}
AIMU_SERVER = (
    "import sys, aimu.skills as s; s.build_skills_server(s.SkillManager([sys.argv[1]])).run(show_banner=False)"
)
TEXT = ["--text", "one two three"]
COUNTED = "3 words"

# The work, our figure, what it is compared with, and that one's figure.
type Row = tuple[str, float, str, float]


class Bench:
    def __init__(self, skillcell: Path, peers: Path, folder: Path) -> None:
        self.skillcell, self.peers, self.folder = skillcell, peers, folder
        self.root = write_skills(folder / "few", 10, [path.name for path in SCRIPTS.glob("*.*")])
        self.skill = self.root / "report-0"

    def servers(self, root: Path) -> dict[str, Command]:
        return {
            "skillcell": [self.skillcell, "serve", root],
            "skillz": [self.peers / "skillz/bin/skillz", root],
            "AIMU": [self.peers / "aimu/bin/python", "-c", AIMU_SERVER, root],
        }

    def over_mcp(self, client: Client, script: str, args: list[str], expected: str) -> Callable[[], None]:
        arguments = {"name": "report-0", "script": f"scripts/{script}", "args": args}
        return partial(client.call, "run_skill_script", arguments, expected)

    def as_process(self, script: str, args: list[str], expected: str, *options: str) -> Callable[[], None]:
        return partial(run, [self.skillcell, "run", *options, self.skill, f"scripts/{script}", "--", *args], expected)

    def natively(self, interpreter: str | Path, script: str, args: list[str], expected: str) -> Callable[[], None]:
        return partial(run, [interpreter, self.skill / "scripts" / script, *args], expected)

    def script_call(self) -> Iterator[Row]:
        commands = self.servers(write_skills(self.folder / "ten", 10))
        with (
            Client(commands["skillcell"]) as ours,
            Client(commands["skillz"]) as skillz,
            Client(commands["AIMU"]) as aimu,
        ):
            payload = {"task": "count", "script": "scripts/words.py", "script_payload": {"args": TEXT}}
            command = {"name": "report-0", "command": "python scripts/words.py --text 'one two three'"}
            mine, as_command, *theirs = medians(
                self.over_mcp(ours, "words.py", TEXT, COUNTED),
                partial(ours.call, "run_command", command, COUNTED),
                partial(skillz.call, "report-0", payload, COUNTED),
                partial(aimu.call, "report_0__words", {"args": "--text 'one two three'"}, COUNTED),
            )
        for peer, figure in zip(["skillz", "AIMU"], theirs, strict=True):
            yield "Python script call over MCP, ms", mine, peer, figure
            yield "The same script through `run_command`, ms", as_command, peer, figure

    def catalog(self) -> Iterator[Row]:
        loads = {
            "skillcell": ("load_skill", {"name": "report-7"}),
            "skillz": ("report-7", {"task": "read"}),
            "AIMU": ("activate_skill", {"name": "report-7"}),
        }

        def measure(name: str, command: Command) -> list[float]:
            started = time.perf_counter()
            with Client(command) as client:
                load = partial(client.call, *loads[name], "Read part 29")
                load()
                return [(time.perf_counter() - started) * 1000, client.memory_mib(), *medians(load, rounds=1, calls=50)]

        def typical(name: str, command: Command) -> list[float]:
            return [
                statistics.median(column) for column in zip(*(measure(name, command) for _ in range(5)), strict=True)
            ]

        figures = {
            name: typical(name, command)
            for name, command in self.servers(write_skills(self.folder / "1k", 1000)).items()
        }
        mine = figures.pop("skillcell")
        works = [
            "Start with 1,000 skills, to the first loaded, ms",
            "Idle memory with 1,000 skills, MiB",
            "Load a skill, ms",
        ]
        for index, work in enumerate(works):
            for peer, theirs in figures.items():
                yield work, mine[index], peer, theirs[index]
        larger = typical("skillcell", self.servers(write_skills(self.folder / "10k", 10_000))["skillcell"])
        yield "Start with 10,000 skills, ms", larger[0], "ours with 1,000", mine[0]

    def scripts(self) -> Iterator[Row]:
        python = self.peers / "native/bin/python"
        cases: list[tuple[str, str | Path, str, list[str], str]] = [
            ("Python script", sys.executable, "words.py", TEXT, COUNTED),
            ("Script that imports pypdf", python, "pages.py", [], "1 page"),
            ("Script that imports openpyxl", python, "cells.py", [], "2 cells"),
            ("bash script", "bash", "words.sh", TEXT, COUNTED),
            ("JavaScript script", "node", "words.js", TEXT, COUNTED),
        ]
        with Client(self.servers(self.root)["skillcell"]) as client:
            for work, interpreter, script, args, expected in cases:
                call = (script, args, expected)
                served, process, native = medians(
                    self.over_mcp(client, *call), self.as_process(*call), self.natively(interpreter, *call)
                )
                yield f"{work} over MCP, ms", served, Path(interpreter).name, native
                yield f"{work}, whole `skillcell run`, ms", process, Path(interpreter).name, native

    def compiled(self) -> Iterator[Row]:
        jobs = {"pandas": "table.py", "python-docx": "document.py", "reportlab": "invoice.py", "matplotlib": "chart.py"}
        python = self.peers / "native/bin/python"
        with Client(self.servers(self.root)["skillcell"]) as client:
            for (package, script), size in itertools.product(jobs.items(), ["1", "10"]):
                call = (script, [size], "done")
                natively = partial(run, [python, self.skill / "scripts" / script, size], "done", cwd=self.folder)
                ways = self.over_mcp(client, *call), self.as_process(*call), natively
                served, process, native = medians(*ways, rounds=3, calls=3)
                yield f"{package} at size {size} over MCP, ms", served, "python", native
                yield f"{package} at size {size}, whole `skillcell run`, ms", process, "python", native
        env = {**os.environ, "SKILLCELL_CACHE_DIR": str(self.folder / "cache-compiled")}
        run([self.skillcell, "setup"], "", env=env)
        first = milliseconds(partial(self.as_process("table.py", ["1"], "done"), env=env))  # type: ignore[call-arg]
        yield "First run that needs pandas and openpyxl, s", first / 1000, "", 0

    def computing(self) -> Iterator[Row]:
        for kind in ("loop", "mixed"):
            call = ("compute.py", [kind], "done")
            mine, native = medians(self.as_process(*call), self.natively(sys.executable, *call), rounds=3, calls=1)
            yield f"CPU-bound Python ({kind}), ms", mine, Path(sys.executable).name, native

    def jail(self) -> Iterator[Row]:
        call = ("nothing.sh", TEXT, "ok")
        with Client([*self.servers(self.root)["skillcell"], "--native"]) as client:
            served, process, bare = medians(
                self.over_mcp(client, *call), self.as_process(*call, "--native"), self.natively("bash", *call)
            )
        yield "Empty script in the jail over MCP, ms", served, "bare bash", bare
        yield "Empty script in the jail, whole `skillcell run`, ms", process, "bare bash", bare

    def installing(self) -> Iterator[Row]:
        env = {**os.environ, "SKILLCELL_CACHE_DIR": str(self.folder / "cache-installing"), "PIP_NO_CACHE_DIR": "1"}
        run([self.skillcell, "setup"], "", env=env)
        venv = self.folder / "venv"

        def natively() -> None:
            run([sys.executable, "-m", "venv", venv], "")
            run([venv / "bin/pip", "install", "openpyxl"], "", env=env)
            self.natively(venv / "bin/python", "cells.py", [], "2 cells")()

        mine = milliseconds(partial(self.as_process("cells.py", [], "2 cells"), env=env))  # type: ignore[call-arg]
        yield "First run that needs openpyxl, s", mine / 1000, "venv, pip and python", milliseconds(natively) / 1000

    def hook(self) -> Iterator[Row]:
        def answering(command: str, expected: str) -> Callable[[], None]:
            event = json.dumps({"cwd": str(self.folder), "tool_input": {"command": command}})
            return partial(run, [self.skillcell, "hook", "claude"], expected, stdin=event.encode())

        script = "cat > notes.py <<'END'\n" + "print('a/b')\n" * 8000 + "END\npython notes.py"
        lines = {
            "an ordinary line": answering("git status && cargo test 2>&1 | tail", ""),
            "a skill's script": answering(f"python {self.skill}/scripts/words.py", "exec --skill"),
            "a here-document of 100 KB": answering(script, ""),
        }
        for line, figure in zip(lines, medians(*lines.values()), strict=True):
            yield f"The hook, for {line}, ms", figure, "", 0

    def first_use(self) -> Iterator[Row]:
        for script in ("words.py", "words.sh", "words.js"):
            env = {**os.environ, "SKILLCELL_CACHE_DIR": str(self.folder / f"cache-{script}")}
            first = milliseconds(partial(self.as_process(script, TEXT, COUNTED), env=env))  # type: ignore[call-arg]
            yield f"First use, to the result of {script}, s", first / 1000, "", 0


def install(peers: Path) -> None:
    for name, requirements in PEERS.items():
        marker = peers / name / "installed"
        if not marker.exists() or marker.read_text().split() != requirements:
            shutil.rmtree(peers / name, ignore_errors=True)
            subprocess.run([sys.executable, "-m", "venv", peers / name], check=True)
            subprocess.run([peers / name / "bin/pip", "install", "--quiet", *requirements], check=True)
            marker.write_text(" ".join(requirements))


def main() -> None:
    rows = ["script_call", "catalog", "scripts", "compiled", "computing", "jail", "installing", "hook", "first_use"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(rows)}; default: all")
    parser.add_argument("--skillcell", type=Path, default="target/release/skillcell")
    parser.add_argument("--peers", type=Path, default="target/peers")
    args = parser.parse_args()
    install(args.peers)
    subprocess.run([args.skillcell, "setup"], check=True)
    print(f"Native Python is {sys.version.split()[0]}.\n")
    print("| Work | skillcell | Against | Theirs | Theirs / ours |\n|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.skillcell.absolute(), args.peers.absolute(), Path(folder))
        for name in args.rows or rows:
            for work, mine, peer, theirs in getattr(bench, name)():
                compared = f"{peer} | {theirs:,.2f} | {theirs / mine:.2f}" if peer else " | | "
                print(f"| {work} | {mine:,.2f} | {compared} |", flush=True)


if __name__ == "__main__":
    main()
