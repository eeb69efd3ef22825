"""What a script's run did."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class FileChange:
    """A file in the workspace that was `created`, `modified` or `deleted`."""

    path: str
    change: str
    size: int


@dataclass(frozen=True)
class Denial:
    """Something the policy refused, with the keyword of `Policy` that would allow it."""

    kind: str
    target: str
    hint: str


@dataclass(frozen=True)
class Requests:
    """How many HTTP requests went to one host with one method."""

    host: str
    method: str
    count: int


@dataclass(frozen=True)
class Report:
    """`outcome` is `exited`, `timeout`, `out-of-fuel`, `out-of-memory`, `disk-limit` or `crashed`."""

    outcome: str
    exit_code: int
    engine: str
    stdout_bytes: bytes
    stderr_bytes: bytes
    truncated: bool
    workspace: Path | None
    files: list[FileChange]
    denied: list[Denial]
    notes: list[str]
    fuel_used: int | None
    peak_memory_bytes: int
    duration_seconds: float
    requests: list[Requests] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """The script ran to its end and exited with 0."""
        return self.outcome == "exited" and self.exit_code == 0

    @property
    def stdout(self) -> str:
        """Standard output as text. `stdout_bytes` keeps what is not UTF-8."""
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        """Standard error as text."""
        return self.stderr_bytes.decode(errors="replace")


def parse_report(text: str, stdout: bytes, stderr: bytes) -> Report:
    data = json.loads(text)
    return Report(
        outcome=data["outcome"],
        exit_code=data["exit_code"],
        engine=data["engine"],
        stdout_bytes=stdout,
        stderr_bytes=stderr,
        truncated=data["stdout"]["truncated"] or data["stderr"]["truncated"],
        workspace=Path(data["workspace"]) if data["workspace"] else None,
        files=[FileChange(file["path"], file["change"], file["size"]) for file in data["files"]],
        denied=[Denial(denial["kind"], denial["target"], denial["hint"]) for denial in data["denied"]],
        notes=data.get("notes", []),
        fuel_used=data["fuel_used"],
        peak_memory_bytes=data["peak_memory_bytes"],
        duration_seconds=data["duration_seconds"],
        requests=[Requests(**sent) for sent in data["requests"]],
        secrets=data["secrets"],
    )
