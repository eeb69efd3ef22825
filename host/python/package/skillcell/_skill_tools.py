"""The skill tools as real functions, since frameworks read a tool's signature and docstring."""

import inspect
import json
from collections.abc import Callable
from typing import Any

from . import _native
from ._tasks import finish


def _call(skills: _native.Skills, tool: str, /, **arguments: object) -> "_native.Task[str]":
    return skills.call(tool, json.dumps({key: value for key, value in arguments.items() if value is not None}))


def _documented(skills: _native.Skills, functions: list[Callable[..., Any]]) -> list[Callable[..., Any]]:
    """Those of the functions that this catalog has a use for, with the host's descriptions."""
    definitions = json.loads(skills.definitions().wait())
    offered = [function for function in functions if function.__name__ in definitions]
    for function in offered:
        description, properties = definitions[function.__name__]
        lines = [f"    {name}: {properties[name]['description']}" for name in inspect.signature(function).parameters]
        function.__doc__ = "\n".join([description, "", "Args:", *lines])
    return offered


def synchronous(skills: _native.Skills) -> list[Callable[..., str]]:
    def load_skill(name: str, file: str | None = None, offset: int | None = None, limit: int | None = None) -> str:
        return _call(skills, "load_skill", name=name, file=file, offset=offset, limit=limit).wait()

    def run_skill_script(name: str, script: str, args: list[str] | None = None, stdin: str | None = None) -> str:
        return _call(skills, "run_skill_script", name=name, script=script, args=args, stdin=stdin).wait()

    def search_skills(query: str) -> str:
        return _call(skills, "search_skills", query=query).wait()

    def run_command(command: str, name: str | None = None, stdin: str | None = None) -> str:
        return _call(skills, "run_command", command=command, name=name, stdin=stdin).wait()

    def edit_file(path: str, new: str, old: str | None = None, name: str | None = None) -> str:
        return _call(skills, "edit_file", path=path, new=new, old=old, name=name).wait()

    return _documented(skills, [load_skill, run_skill_script, search_skills, run_command, edit_file])


def asynchronous(skills: _native.Skills) -> list[Callable[..., Any]]:
    async def load_skill(
        name: str, file: str | None = None, offset: int | None = None, limit: int | None = None
    ) -> str:
        return await finish(_call(skills, "load_skill", name=name, file=file, offset=offset, limit=limit))

    async def run_skill_script(name: str, script: str, args: list[str] | None = None, stdin: str | None = None) -> str:
        return await finish(_call(skills, "run_skill_script", name=name, script=script, args=args, stdin=stdin))

    async def search_skills(query: str) -> str:
        return await finish(_call(skills, "search_skills", query=query))

    async def run_command(command: str, name: str | None = None, stdin: str | None = None) -> str:
        return await finish(_call(skills, "run_command", command=command, name=name, stdin=stdin))

    async def edit_file(path: str, new: str, old: str | None = None, name: str | None = None) -> str:
        return await finish(_call(skills, "edit_file", path=path, new=new, old=old, name=name))

    return _documented(skills, [load_skill, run_skill_script, search_skills, run_command, edit_file])
