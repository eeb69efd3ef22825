"""A set of skills. Each method that takes time has an async twin whose name starts with `a`."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _native, _skill_tools
from ._tasks import finish
from .policy import Policy, StrPath
from .report import Report, parse_report
from .review import Review, parse_reviews
from .server import Layout, McpServer


@dataclass(frozen=True)
class Skill:
    """One skill. `path` is its folder or archive."""

    name: str
    description: str
    path: Path
    frontmatter: dict[str, Any]


@dataclass(frozen=True)
class Diagnostic:
    """A problem found in loading. With `severity` `error` the skill was left out."""

    path: Path
    severity: str
    rule: str
    message: str


def _parse_skills(text: str) -> list[Skill]:
    return [Skill(**skill | {"path": Path(skill["path"])}) for skill in json.loads(text)]


def _given(
    stdin: str | bytes, env: Mapping[str, str] | None, policy: Policy | None
) -> tuple[bytes, dict[str, str], _native.Policy | None]:
    return stdin.encode() if isinstance(stdin, str) else stdin, dict(env or {}), policy._native if policy else None


class Skills:
    """The skills under `dirs`, strongest first, or else under the usual roots.

    A skill that cannot be loaded is left out with a warning; with `strict` it is an error.
    With `watch`, changes on disk are followed. It is safe to share between threads.
    """

    def __init__(
        self,
        *dirs: StrPath,
        policy: Policy | None = None,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        strict: bool = False,
        watch: bool = False,
    ) -> None:
        self._native = _native.Skills.open(dirs, (policy or Policy())._native, include, exclude, strict, watch).wait()
        for problem in self.diagnostics:
            if problem.severity == "error":
                warnings.warn(f"{problem.path} was not loaded: {problem.message} [{problem.rule}]", stacklevel=2)

    def __iter__(self) -> Iterator[Skill]:
        return iter(_parse_skills(self._native.list()))

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """Every problem that the last scan found."""
        problems = json.loads(self._native.diagnostics())
        return [Diagnostic(Path(p["path"]), p["severity"], p["rule"], p["message"]) for p in problems]

    def prompt(self) -> str:
        """The catalog and how to use it, for a system prompt. Empty if there are no skills."""
        return self._native.prompt().wait()

    async def aprompt(self) -> str:
        """As `prompt`."""
        return await finish(self._native.prompt())

    def load(self, name: str, file: str | None = None) -> str:
        """A skill's instructions, or the text of one of its files."""
        return self._native.load(name, file).wait()

    async def aload(self, name: str, file: str | None = None) -> str:
        """As `load`."""
        return await finish(self._native.load(name, file))

    def search(self, query: str, limit: int = 10) -> list[Skill]:
        """The skills that best match a task or some keywords."""
        return _parse_skills(self._native.search(query, limit).wait())

    async def asearch(self, query: str, limit: int = 10) -> list[Skill]:
        """As `search`."""
        return _parse_skills(await finish(self._native.search(query, limit)))

    def check(self, *names: str) -> list[Review]:
        """What these skills, or else all, need and what their text shows. Nothing is run."""
        return parse_reviews(self._native.check(names).wait())

    async def acheck(self, *names: str) -> list[Review]:
        """As `check`."""
        return parse_reviews(await finish(self._native.check(names)))

    def draft_policy(self, project: StrPath = ".") -> str:
        """The text of a policy file to start from. Paths outside `project` are there only as comments."""
        return self._native.draft_policy(project).wait()

    async def adraft_policy(self, project: StrPath = ".") -> str:
        """As `draft_policy`."""
        return await finish(self._native.draft_policy(project))

    def reload(self) -> None:
        """Scans the roots again. Agents and servers made from these skills follow."""
        self._native.reload().wait()

    async def areload(self) -> None:
        """As `reload`."""
        await finish(self._native.reload())

    def run(
        self,
        skill: str,
        script: StrPath,
        args: Sequence[StrPath] = (),
        *,
        stdin: str | bytes = b"",
        env: Mapping[str, str] | None = None,
        policy: Policy | None = None,
    ) -> Report:
        """Runs a script in the sandbox. `policy` adds to that of these skills. Ctrl-C ends it."""
        return parse_report(*self._run(skill, script, args, stdin, env, policy).wait())

    async def arun(
        self,
        skill: str,
        script: StrPath,
        args: Sequence[StrPath] = (),
        *,
        stdin: str | bytes = b"",
        env: Mapping[str, str] | None = None,
        policy: Policy | None = None,
    ) -> Report:
        """As `run`. Cancelling ends the script."""
        return parse_report(*await finish(self._run(skill, script, args, stdin, env, policy)))

    def _run(
        self,
        skill: str,
        script: StrPath,
        args: Sequence[StrPath],
        stdin: str | bytes,
        env: Mapping[str, str] | None,
        policy: Policy | None,
    ) -> _native.Task[tuple[str, bytes, bytes]]:
        if isinstance(args, str):
            raise TypeError("args must be a list of arguments, not one string")
        return self._native.run(skill, script, [os.fspath(arg) for arg in args], *_given(stdin, env, policy))

    def run_command(
        self,
        command: str,
        skill: str | None = None,
        *,
        stdin: str | bytes = b"",
        env: Mapping[str, str] | None = None,
        policy: Policy | None = None,
    ) -> Report:
        """As `run`, for a bash command line. With `skill`, it gets that skill's scripts, packages and home."""
        return parse_report(*self._native.command(command, skill, *_given(stdin, env, policy)).wait())

    async def arun_command(
        self,
        command: str,
        skill: str | None = None,
        *,
        stdin: str | bytes = b"",
        env: Mapping[str, str] | None = None,
        policy: Policy | None = None,
    ) -> Report:
        """As `run_command`. Cancelling ends the command."""
        return parse_report(*await finish(self._native.command(command, skill, *_given(stdin, env, policy))))

    def tools(self) -> list[Callable[..., str]]:
        """The tools of the compact layout as plain functions, for any framework.

        Put `prompt()` in the system prompt beside them. Their scripts share one workspace.
        """
        return _skill_tools.synchronous(self._native)

    def atools(self) -> list[Callable[..., Any]]:
        """As `tools`, but each function is `async`."""
        return _skill_tools.asynchronous(self._native)

    def mcp_server(self, layout: Layout = "compact", *, ask: bool = False, ask_timeout: float = 120) -> McpServer:
        """An MCP server for these skills, under their policy.

        With `ask`, the user of a client on stdio is asked whether to grant a host or path that was refused.
        """
        return McpServer(_native.Server(self._native, layout, ask_timeout if ask else None))
