#!/usr/bin/env python3
"""Start the scripts of public skills with --help, on default settings, and print what happened.

    bench/corpus.py FOLDER [--skillcell BIN] [--details FILE] [--list]

FOLDER holds one folder for each repository. Only files that are meant to be run count: see
`is_meant_to_be_run`. They run one at a time, with no grant, each in an empty workspace.
"""

import argparse
import collections
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

PYTHON, SHELL, JS, OTHER = LANGUAGES = ("Python", "Shell", "JS, TS", "Other")
SUFFIXES = {
    ".py": PYTHON,
    **dict.fromkeys((".sh", ".bash"), SHELL),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts", ".mts"), JS),
}
INTERPRETERS = {r"python|\buv\b": PYTHON, r"\b(ba)?sh\b": SHELL, r"node|bun|deno|tsx": JS}
EXCLUDED = re.compile(
    r"(^|/)(tests?|__tests__|fixtures|evals|templates?|node_modules)/"
    r"|(^|/)(test[_-][^/]*|conftest\.py)$|[._-](test|spec)\.\w+$"
)
MAIN_GUARD = re.compile(r"__name__\s*==\s*.__main__|require\.main\s*===?\s*module|import\.meta\.main")
LAUNCHER = r"\b(python3?|uv run|bash|sh|node|bun|bun run|deno run|tsx|ts-node|ruby|pwsh|swift)( +-\S+)* +(\S*/)?"

PATIENCE = 45  # Seconds for each script, with the installing of its packages.
STARTS = "starts"
LIMIT = "passes a time limit, installing or running"
PROGRAM = "needs a host program"
# The first pattern that a failed run's messages match gives the reason.
REASONS = {
    "needs a native package or another interpreter": (
        r"use --native|\(unknown location\)|Could not load the .sharp.|No module named '\w+\._"
    ),
    "imports a module that is not found": (
        r"ModuleNotFoundError|ImportError|MODULE_NOT_FOUND|Cannot find (package|module)|name its distribution"
        r"|cannot install|[Mm]issing dependenc|pip install"
    ),
    "meets a gap in an engine": (
        r"at .*/node_modules/|not (supported|implemented)|NotImplementedError|crashed|has no attribute"
        r"|not a function|is not defined|in this sandbox|sandbox has no|SyntaxError|syntax error|npm: only"
    ),
    PROGRAM: r"command not found|not installed|'\w+' not found|\(\w+ not found\)|required but not found|macOS only",
}
OWN_COMPLAINT = re.compile(r"(?i)usage:|--help|is required")


@dataclass
class Run:
    repository: str
    skill: str
    script: str
    language: str
    code: int
    stdout: str
    stderr: str
    notes: list[str]
    denied: list[str]


def is_meant_to_be_run(script: str, source: str, instructions: str) -> bool:
    """It is no test or template, and has a shebang, a main guard, or a command in SKILL.md that runs it."""
    if EXCLUDED.search(script):
        return False
    path = Path(script)
    return bool(
        re.match(r"#! ?/", source)
        or (path.suffix in SUFFIXES and MAIN_GUARD.search(source))
        or (path.suffix and re.search(LAUNCHER + re.escape(path.name) + r"\b", instructions))
    )


def language(script: str, source: str) -> str:
    shebang = source.partition("\n")[0]
    by_shebang = (name for pattern, name in INTERPRETERS.items() if re.search(pattern, shebang))
    return SUFFIXES.get(Path(script).suffix) or next(by_shebang, OTHER)


def scripts(repository: Path) -> Iterator[tuple[Path, str, str]]:
    """Skill, script and language. A file belongs to the nearest skill above it; copies count once."""
    seen = set()
    for parent, children, files in os.walk(repository):
        children.sort()
        skill = next((up for up in (Path(parent), *Path(parent).parents) if (up / "SKILL.md").is_file()), None)
        if skill is None:
            continue
        instructions = (skill / "SKILL.md").read_text(errors="replace")
        for path in (Path(parent, name) for name in sorted(files)):
            if path.is_symlink():
                continue
            script, source = path.relative_to(skill).as_posix(), path.read_text(errors="replace")
            if source not in seen and is_meant_to_be_run(script, source, instructions):
                seen.add(source)
                yield skill, script, language(script, source)


def attempt(skillcell: str, repository: str, skill: Path, script: str, language: str) -> Run:
    with tempfile.TemporaryDirectory() as workspace:
        command = [skillcell, "run", "--json", "--workspace", workspace, str(skill), script, "--", "--help"]
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, timeout=PATIENCE
            )
        except subprocess.TimeoutExpired as expired:
            stderr = (expired.stderr or b"").decode(errors="replace")
            return Run(repository, str(skill), script, language, 124, "", stderr, [], [])
    run = Run(repository, str(skill), script, language, done.returncode, "", done.stderr, [], [])
    if done.stdout:
        report = json.loads(done.stdout)
        run.stdout, run.stderr = report["stdout"]["content"][-4000:], report["stderr"]["content"][-4000:]
        run.notes, run.denied = report["notes"], [denial["kind"] for denial in report["denied"]]
    return run


def classify(run: Run) -> str:
    """A script has started if it ends by its own logic: usage, or a complaint about its input."""
    if run.code == 0:
        return STARTS
    if run.code == 124:
        return LIMIT
    messages = "\n".join([run.stderr, *run.notes])
    for reason, pattern in REASONS.items():
        if re.search(pattern, messages):
            return reason
    if "run" in run.denied or re.search(REASONS[PROGRAM], run.stdout):
        return PROGRAM
    if "net" in run.denied:
        return "needs the network"
    unexplained = run.denied and not OWN_COMPLAINT.search(run.stdout + messages)
    if unexplained or re.search(r"(No such file or directory:|cannot stat) '/(root|home|Users)/", messages):
        return "needs a file that is missing or not granted"
    return "is refused, or crashes" if run.code == 125 else STARTS


def summarise(runs: list[Run]) -> None:
    results = [classify(run) for run in runs]
    started = results.count(STARTS)
    clean = sum(run.code == 0 for run in runs)
    print(f"{started} of {len(runs)} start: {started / len(runs):.0%}. Of those, {clean} exit with 0.\n")
    counts = collections.Counter((result, run.language) for result, run in zip(results, runs, strict=True))
    print(f"| The script | {' | '.join(LANGUAGES)} | All |\n|---|--:|--:|--:|--:|--:|")
    for result, total in collections.Counter(results).most_common():
        print(f"| {result} | {' | '.join(str(counts[result, name]) for name in LANGUAGES)} | {total} |")
    print("\n| Repository | Scripts | Start |\n|---|--:|--:|")
    for repository, total in collections.Counter(run.repository for run in runs).items():
        print(f"| {repository} | {total} | {sum(classify(r) == STARTS for r in runs if r.repository == repository)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--skillcell", default="target/release/skillcell")
    parser.add_argument("--details", type=Path, help="write each script's result and output there, as JSON lines")
    parser.add_argument("--list", action="store_true", help="print the scripts that count, and run nothing")
    args = parser.parse_args()

    repositories = sorted(path for path in args.folder.resolve().iterdir() if path.is_dir())
    found = [(repository.name, *script) for repository in repositories for script in scripts(repository)]
    if not found:
        parser.error(f"no scripts of skills in {args.folder}")
    if args.list:
        for repository, skill, script, name in found:
            print(repository, name, skill / script, sep="\t")
        return
    runs = []
    with open(args.details or os.devnull, "w", buffering=1) as details:
        for entry in found:
            runs.append(run := attempt(args.skillcell, *entry))
            print(json.dumps({"result": classify(run), **asdict(run)}), file=details)
    summarise(runs)


if __name__ == "__main__":
    main()
