"""An agent that gives a language model the skills."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _native
from ._functions import Function
from ._tasks import finish
from .errors import AgentError
from .server import Layout
from .skills import Skills

_CONFIG_KEYS = {"name", "system_message", "max_iterations", "continuation_prompt", "skill_dirs"}


@dataclass(frozen=True)
class ToolCall:
    """A call that the model made, and what it was told in return."""

    name: str
    arguments: Any
    response: str
    is_error: bool = False


@dataclass(frozen=True)
class AgentRun:
    """A finished run. Pass it as `after` to go on with its messages and its workspace."""

    answer: str
    truncated: bool
    tool_calls: list[ToolCall]
    messages: list[dict[str, Any]]
    iterations: int
    _next: _native.Agent = field(repr=False, compare=False)


@dataclass(frozen=True)
class Chunk:
    """A step of a stream. `content` is a `ToolCall` for `tool_calling`, and text otherwise.

    The last chunk is `done`: its content is the whole answer, and it has the `run`.
    """

    phase: Literal["thinking", "generating", "tool_calling", "done"]
    iteration: int
    content: str | ToolCall
    run: AgentRun | None


def _parse_run(text: str, agent: _native.Agent) -> AgentRun:
    data = json.loads(text)
    return AgentRun(**data | {"tool_calls": [ToolCall(**call) for call in data["tool_calls"]], "_next": agent})


def _parse_chunk(text: str, run: tuple[str, _native.Agent] | None) -> Chunk:
    data = json.loads(text)
    content = ToolCall(**data["content"]) if data["phase"] == "tool_calling" else data["content"]
    return Chunk(data["phase"], data["iteration"], content, _parse_run(*run) if run else None)


class SkillAgent:
    """A model, named as `PROVIDER/NAME`, with skills and with functions of your own as tools.

    A function's name, docstring and annotations describe it to the model. It may be `async`, and
    runs outside the sandbox; what it returns or raises goes back to the model. `script_env` goes
    to every script. Without `api_key`, the provider's usual environment variable is read.
    """

    def __init__(
        self,
        model: str,
        skills: Skills | None = None,
        *,
        tools: Sequence[Callable[..., object]] = (),
        system_message: str | None = None,
        name: str | None = None,
        max_iterations: int | None = None,
        continuation_prompt: str | None = None,
        script_env: Mapping[str, str] | None = None,
        layout: Layout = "compact",
        base_url: str | None = None,
        api_key: str | None = None,
        max_retries: int = 3,
    ) -> None:
        self.skills = skills or Skills()
        functions = [Function(tool) for tool in tools]
        self._functions = {function.name: function for function in functions}
        config = {
            "name": name,
            "system_message": system_message,
            "max_iterations": max_iterations,
            "continuation_prompt": continuation_prompt,
        }
        settings = {
            "model": model,
            "base_url": base_url,
            "api_key": api_key,
            "max_retries": max_retries,
            "layout": layout,
            "script_env": dict(script_env or {}),
            "tools": [function.definition() for function in functions],
            "config": {key: value for key, value in config.items() if value is not None},
        }
        self._native = _native.Agent.build(self.skills._native, json.dumps(settings)).wait()

    @classmethod
    def from_config(cls, config: Mapping[str, Any], model: str, **options: Any) -> SkillAgent:
        """Takes `name`, `system_message`, `max_iterations`, `continuation_prompt` and `skill_dirs`."""
        if unknown := config.keys() - _CONFIG_KEYS:
            raise AgentError(f"unknown keys {sorted(unknown)}; the keys are {sorted(_CONFIG_KEYS)}", "config")
        settings = dict(config)
        dirs = settings.pop("skill_dirs", None) or []
        return cls(model, Skills(*[dirs] if isinstance(dirs, str) else dirs), **settings, **options)

    @property
    def name(self) -> str:
        """A label for your own use."""
        return self._native.name

    def reload_skills(self) -> None:
        """Scans the roots again. A run that is under way sees the result from its next model call."""
        self.skills.reload()

    def run(self, task: str, *, after: AgentRun | None = None) -> AgentRun:
        """Works on a task until the model answers. Ctrl-C ends any running script."""
        return _parse_run(*self._agent(after).run(task, self._caller(None)).wait())

    async def arun(self, task: str, *, after: AgentRun | None = None) -> AgentRun:
        """As `run`. Cancelling ends any running script."""
        return _parse_run(*await finish(self._agent(after).run(task, self._caller(asyncio.get_running_loop()))))

    def stream(self, task: str, *, after: AgentRun | None = None) -> Iterator[Chunk]:
        """As `run`, giving each step as it happens. Closing the iterator ends the run."""
        chunks = self._agent(after).stream(task, self._caller(None))
        try:
            while chunk := chunks.next().wait():
                yield _parse_chunk(*chunk)
        finally:
            chunks.close()

    async def astream(self, task: str, *, after: AgentRun | None = None) -> AsyncIterator[Chunk]:
        """As `stream`."""
        chunks = self._agent(after).stream(task, self._caller(asyncio.get_running_loop()))
        try:
            while chunk := await finish(chunks.next()):
                yield _parse_chunk(*chunk)
        finally:
            chunks.close()

    def _agent(self, after: AgentRun | None) -> _native.Agent:
        return after._next if after else self._native

    def _caller(self, loop: asyncio.AbstractEventLoop | None) -> Callable[[str, str], str]:
        return lambda name, arguments: self._functions[name].call(arguments, loop)
