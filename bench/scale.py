#!/usr/bin/env python3
"""Time large inputs at one size and at ten times that, through each interface.

    bench/scale.py [--skillcell BIN] [--python PYTHON]

PYTHON is an interpreter that has the `skillcell` package; without it that column is left out.
Each figure is one call. The script's own share is the report's `duration_seconds`.
"""

import argparse
import contextlib
import json
import socket
import subprocess
import tempfile
import time
import urllib.request
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import Client, milliseconds, write_skills

SCRIPTS = {
    "upper.py": """
import sys
with open(sys.argv[1]) as source, open("out", "w") as out:
    out.write(source.read().upper())
print("done")
""",
    "upper.sh": 'tr a-z A-Z <"$1" >out && wc -l out && echo done',
    "upper.js": """
const fs = require("fs");
fs.writeFileSync("out", fs.readFileSync(process.argv[2], "utf8").toUpperCase());
console.log("done");
""",
    "make.py": """
import sys, tempfile
folder = tempfile.mkdtemp(dir=".")
for number in range(int(sys.argv[1])):
    with open(f"{folder}/{number}", "w") as out:
        out.write("x")
print("done")
""",
    "walk.py": """
import pathlib, sys
print(sum(path.stat().st_size for path in pathlib.Path(sys.argv[1]).rglob("*")), "done")
""",
    "none.py": "print('done')",
}
FROM_PYTHON = """
import skillcell, sys, time
root, workspace, script, *args = sys.argv[1:]
skills = skillcell.Skills(root, policy=skillcell.Policy(workspace=workspace))
started = time.perf_counter()
assert skills.run("report-0", script, args).exit_code == 0
print((time.perf_counter() - started) * 1000)
"""


@contextlib.contextmanager
def over_http(command: list[str | Path]) -> Iterator[Callable[[object], None]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": "run_skill_script",
    }

    def call(arguments: object) -> None:
        params = {"name": "run_skill_script", "arguments": arguments, "_meta": meta}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
        with urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:{port}/mcp", body, headers)) as reply:
            assert b"done" in reply.read()

    with subprocess.Popen([*command, "--transport=http", f"--port={port}"], stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(500):
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield call
        finally:
            server.terminate()


def measure(args: argparse.Namespace, root: Path, workspace: Path, script: str, operand: str) -> list[float]:
    script = f"scripts/{script}"
    whole = [
        args.skillcell,
        "run",
        "--json",
        "--workspace",
        workspace,
        "--skills",
        root,
        "report-0",
        script,
        "--",
        operand,
    ]
    started = time.perf_counter()
    report = json.loads(subprocess.check_output(whole, stdin=subprocess.DEVNULL))
    figures = [report["duration_seconds"] * 1000, (time.perf_counter() - started) * 1000]
    serve = [args.skillcell, "serve", root, "--workspace"]
    arguments = {"name": "report-0", "script": script, "args": [operand]}
    with Client([*serve, workspace]) as client:
        figures.append(milliseconds(partial(client.call, "run_skill_script", arguments, "done")))
    # Over HTTP each client gets a workspace of its own.
    with over_http([*serve, workspace.with_name("clients"), "--allow-read", workspace]) as call:
        figures.append(milliseconds(partial(call, arguments)))
    if args.python:
        printed = subprocess.check_output([args.python, "-c", FROM_PYTHON, root, workspace, script, operand])
        figures.append(float(printed))
    return figures


def cases(folder: Path, scale: int) -> Iterator[tuple[str, Path, str, str]]:
    """The work, the skills' root, the script and its operand. The workspace is `folder / "work"`."""
    few, many = write_skills(folder / "few", 1), write_skills(folder / "many", 1000 * scale)
    for root in (few, many):
        for name, source in SCRIPTS.items():
            (root / "report-0/scripts" / name).write_text(source)
    (folder / "work").mkdir()
    (folder / "work/text").write_text(f"{'a line of ordinary text,' * 4:99}\n" * 100_000 * scale)
    for name in ("upper.py", "upper.sh", "upper.js"):
        yield f"{10 * scale} MB through {name}", few, name, str(folder / "work/text")
    for number in range(5000 * scale):
        (folder / "work" / str(number)).write_text("x")
    yield f"Walk {5000 * scale:,} files", few, "walk.py", str(folder / "work")
    yield f"Empty script beside {5000 * scale:,} files", few, "none.py", "."
    yield f"Write {5000 * scale:,} files", few, "make.py", str(5000 * scale)
    yield f"Empty script among {1000 * scale:,} skills", many, "none.py", "."
    (folder / "zipped").mkdir()
    with zipfile.ZipFile(folder / "zipped/report-0.skill", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in (few / "report-0").rglob("*.*"):
            archive.write(path, path.relative_to(few))
        for number in range(500 * scale):
            archive.writestr(f"report-0/assets/{number}", f"{number:>19}\n" * 1000)
    yield f"Empty script in an archive of {500 * scale:,} files, {10 * scale} MB", folder / "zipped", "none.py", "."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--skillcell", type=Path, default="target/release/skillcell")
    parser.add_argument("--python", type=Path)
    args = parser.parse_args()
    columns = ["Script alone", "`run`", "MCP on stdio", "MCP on HTTP", *(["Python"] if args.python else [])]
    print(f"| Work, in ms | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    tables = []
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            tables.append(
                [(work, measure(args, root, folder / "work", *call)) for work, root, *call in cases(folder, scale)]
            )
    for pair in zip(*tables, strict=True):
        for work, figures in pair:
            print(f"| {work} | {' | '.join(f'{figure:,.0f}' for figure in figures)} |")


if __name__ == "__main__":
    main()
