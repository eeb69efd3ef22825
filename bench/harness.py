"""What the benchmarks share: a plain MCP client, generated skills, and a stopwatch."""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

SCRIPTS = Path(__file__).parent / "scripts"

type Command = Sequence[str | Path]


class Client:
    """An MCP server on stdio, spoken to in plain JSON-RPC so that no SDK's cost is counted."""

    def __init__(self, command: Command) -> None:
        env = {**os.environ, "FASTMCP_CHECK_FOR_UPDATES": "off"}
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env
        )
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self.ask("initialize", hello)
        self.send({"method": "notifications/initialized"})
        self.ask("tools/list", {})

    def send(self, message: dict[str, object]) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method: str, params: object) -> Any:
        assert self.process.stdout
        self.send({"id": 1, "method": method, "params": params})
        return next(reply["result"] for reply in map(json.loads, self.process.stdout) if "id" in reply)

    def call(self, tool: str, arguments: object, expected: str) -> None:
        """A call counts only if it gives the right answer."""
        result = self.ask("tools/call", {"name": tool, "arguments": arguments})
        if result.get("isError") or expected not in result["content"][0]["text"]:
            raise SystemExit(f"{tool} did not answer {expected!r}: {str(result)[:600]}")

    def memory_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1024

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.process.terminate()
        self.process.communicate()


def run(command: Command, expected: str, stdin: bytes = b"", **options: Any) -> None:
    done = subprocess.run(command, input=stdin, capture_output=True, check=False, **options)
    if done.returncode or expected.encode() not in done.stdout:
        raise SystemExit(f"{command} did not print {expected!r}: {done.stdout[-300:]!r} {done.stderr[-600:]!r}")


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def medians(*works: Callable[[], object], rounds: int = 5, calls: int = 10) -> list[float]:
    """Takes turns between the contenders, so that a noisy moment falls on all of them."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(rounds):
        for work, taken in zip(works, times, strict=True):
            work()
            taken += [milliseconds(work) for _ in range(calls)]
    return [statistics.median(taken) for taken in times]


def write_skills(root: Path, count: int, scripts: Sequence[str] = ("words.py",)) -> Path:
    """Skills `report-0` and so on, each with 2 KB of instructions and these of our scripts."""
    steps = "".join(
        f"{step}. Read part {step} of the report, and write down what stands out in it.\n" for step in range(30)
    )
    for number in range(count):
        folder = root / f"report-{number}"
        (folder / "scripts").mkdir(parents=True)
        description = f"Summarises reports of kind {number}. Use when someone asks what a kind {number} report says."
        (folder / "SKILL.md").write_text(
            f"---\nname: {folder.name}\ndescription: {description}\n---\n# Steps\n\n{steps}"
        )
        for name in scripts:
            shutil.copy(SCRIPTS / name, folder / "scripts")
    return root
