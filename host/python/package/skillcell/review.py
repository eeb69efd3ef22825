"""What `Skills.check` finds. All of it comes from a skill's files, so it is untrusted text."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class ScriptCheck:
    """Whether one script will run. `options` are those of the command that would give it what it lacks."""

    skill: str
    script: str
    engine: str | None
    verdict: Literal["runs", "needs-grants", "needs-native", "fails"]
    packages: list[str]
    native_packages: list[str]
    hosts: list[str]
    programs: list[str]
    options: list[str]
    problems: list[str]


@dataclass(frozen=True)
class Need:
    """Something outside the sandbox that a skill names, and a line that asks for it."""

    kind: Literal["host", "program", "token", "variable", "home-file", "sibling", "compiled-package", "setting"]
    value: str
    path: str
    line: int
    excerpt: str
    for_commands: bool
    granted: bool


@dataclass(frozen=True)
class Finding:
    """A fact about a line that a person should read. It is no verdict."""

    skill: str
    path: str
    line: int
    rule: str
    message: str


@dataclass(frozen=True)
class Review:
    """What was found in one skill."""

    name: str
    path: Path
    scripts: list[ScriptCheck]
    needs: list[Need]
    findings: list[Finding]


def parse_reviews(text: str) -> list[Review]:
    return [
        Review(
            review["name"],
            Path(review["path"]),
            [ScriptCheck(**script) for script in review["scripts"]],
            [Need(**need) for need in review["needs"]],
            [Finding(**finding) for finding in review["findings"]],
        )
        for review in json.loads(text)
    ]
