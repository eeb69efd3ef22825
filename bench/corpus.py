#!/usr/bin/env python3
"""Start every script of a folder of skills with --help, in the sandbox, and print what happened.

    bench/corpus.py FOLDER [--skillcell BIN] [--native] [--details FILE]

Scripts get no grant. With --native, those that did not start are tried again in the jail, which
installs their packages, native wheels included. Those that need a machine-learning framework are
not tried there, since each would download gigabytes.
"""

import argparse
import collections
import json
import os
import re
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

FRAMEWORKS = {"torch", "torchvision", "transformers", "tensorflow", "jax"}
NOT_TRIED = "not tried: a machine-learning framework, or over a minute of installing"
STARTS = "starts"
NATIVE = "needs a native package or another interpreter"
PROGRAM = "needs a host program to get as far as its usage"
# The first pattern that a failed run's messages match gives the reason.
REASONS = {
    NATIVE: r"use --native",
    "declares packages that cannot be installed": r"cannot install|no URL, path or installer option",
    "imports a Python module that nothing declares": r"ModuleNotFoundError|name its distribution",
    "imports an npm package that it does not bundle": r"Cannot find (package|module) '[^./]",
    "is a module, or loads a file outside its skill": r"Cannot find module|ERR_MODULE_NOT_FOUND|ImportError",
    "has a syntax error": r"SyntaxError|IndentationError|syntax error",
    "meets a gap in an engine": (
        r"not (supported|implemented)|NotImplementedError|crashed|has no attribute|not a function|is not defined"
    ),
}


def classify(code: int, stdout: str, stderr: str) -> str:
    """A script has started if it ends by its own logic: usage, or a complaint about its input."""
    report: Any = json.loads(stdout) if stdout else {"stderr": {"content": ""}, "notes": [], "denied": []}
    if code == 0:
        return STARTS
    messages = "\n".join([stderr, report["stderr"]["content"][-2000:], *report["notes"]])
    for reason, pattern in REASONS.items():
        if re.search(pattern, messages):
            return reason
    if any(denial["kind"] == "run" for denial in report["denied"]) or "command not found" in messages:
        return PROGRAM
    return STARTS if stdout else "is refused for another reason"


def attempt(skillcell: str, skill: str, script: str, *options: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as workspace:
        command = [
            skillcell,
            "run",
            "--json",
            "--timeout=10",
            "--workspace",
            workspace,
            *options,
            skill,
            script,
            "--",
            "--help",
        ]
        pipe = subprocess.PIPE
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True, process_group=0
        )
        try:
            stdout, stderr = child.communicate(timeout=60 if options else None)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            return {"result": NOT_TRIED, "stderr": child.communicate()[1]}
    return {"result": classify(child.returncode, stdout, stderr), "stdout": stdout[:6000], "stderr": stderr}


def skill_folders(folder: Path) -> list[str]:
    """Each real folder once, and none that lies in another skill."""
    found = []
    for parent, children, files in os.walk(folder):
        if "SKILL.md" in files and not os.path.islink(Path(parent, "SKILL.md")):
            found.append(parent)
            children.clear()
    return sorted(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--skillcell", default="target/release/skillcell")
    parser.add_argument("--native", action="store_true")
    parser.add_argument("--details", type=Path, help="write each script's verdict and report there, as JSON")
    args = parser.parse_args()

    def try_skill(skill: str) -> list[dict[str, Any]]:
        checked = subprocess.run([args.skillcell, "check", "--json", skill], capture_output=True, check=False)
        rows: list[dict[str, Any]] = json.loads(checked.stdout)["scripts"] if checked.stdout else []
        for row in rows:
            row |= {"path": skill, **attempt(args.skillcell, skill, row["script"])}
            if args.native and row["result"] != STARTS and FRAMEWORKS.intersection(row["native_packages"]):
                row["jailed"] = {"result": NOT_TRIED}
            elif args.native and row["result"] != STARTS:
                row["jailed"] = attempt(args.skillcell, skill, row["script"], "--native", "--memory=2G")
        return rows

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        rows = [row for rows in pool.map(try_skill, skill_folders(args.folder)) for row in rows]
    if args.details:
        args.details.write_text(json.dumps(rows, indent=1))

    engines = ["python", "shell", "js", None]
    counts = collections.Counter((row["result"], row["engine"]) for row in rows)
    print("| The script | Python | Shell | JS, TS | Other | All |\n|---|--:|--:|--:|--:|--:|")
    for result, total in collections.Counter(row["result"] for row in rows).most_common():
        print(f"| {result} | {' | '.join(str(counts[result, engine]) for engine in engines)} | {total} |")
    started = sum(row["result"] == STARTS for row in rows)
    possible = sum(row["result"] not in (NATIVE, PROGRAM) for row in rows)
    print(f"\n{started} of {len(rows)} start: {started / possible:.1%} of the {possible} that need nothing native.")
    right = sum(map(is_predicted, rows))
    print(f"`check` was right about {right}, or {right / len(rows):.1%}.")
    if args.native:
        jailed = collections.Counter(row["jailed"]["result"] for row in rows if "jailed" in row)
        either, installed = started + jailed[STARTS], len(rows) - jailed[PROGRAM]
        print(
            f"{either} start in either tier; {either / installed:.1%} of the {installed} whose programs are installed."
        )
        print(f"That is {either / (installed - jailed[NOT_TRIED]):.1%} of those that were tried.")
        print("".join(f"- in the jail, {count}: {result}\n" for result, count in jailed.most_common()))


def is_predicted(row: dict[str, Any]) -> bool:
    if row["result"] == PROGRAM:
        return bool(row["programs"])
    return bool((row["result"] == STARTS) == (row["verdict"] in ("runs", "needs-grants")))


if __name__ == "__main__":
    main()
