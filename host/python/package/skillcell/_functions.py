"""Python functions as an agent's tools: their schemas, and calling them."""

from __future__ import annotations

import asyncio
import inspect
import json
import types
import typing
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

_SCALARS: dict[object, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}


def _schema(annotation: Any) -> dict[str, Any]:
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if annotation is Any:
        return {}
    if origin is typing.Annotated:
        return _schema(arguments[0]) | {"description": " ".join(a for a in arguments[1:] if isinstance(a, str))}
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [_schema(choice) for choice in arguments]}
    if origin is typing.Literal:
        return {"enum": list(arguments)}
    if origin in _SCALARS:
        return {"type": _SCALARS[origin]}
    if origin in (list, Sequence):
        return {"type": "array", "items": _schema(arguments[0]) if arguments else {}}
    if origin in (dict, Mapping):
        return {"type": "object"}
    raise TypeError(f"a tool cannot take {annotation}; use str, int, float, bool, list, dict, Literal or a union")


def _fits(value: object, schema: dict[str, Any]) -> bool:
    if "anyOf" in schema:
        return any(_fits(value, choice) for choice in schema["anyOf"])
    if "enum" in schema:
        return value in schema["enum"]
    if isinstance(value, list) and "items" in schema:
        return all(_fits(item, schema["items"]) for item in value)
    kind = "object" if isinstance(value, dict) else _SCALARS.get(type(value))
    return schema.get("type", kind) in (kind, "number" if kind == "integer" else kind)


async def _awaited(result: Awaitable[object]) -> object:
    return await result


class Function:
    """A function with the schema that its annotations give."""

    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function
        self.name: str = function.__name__
        hints = typing.get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters.values()
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self.properties = {p.name: _schema(hints.get(p.name, Any)) for p in named}
        self.required = [p.name for p in named if p.default is p.empty]

    def definition(self) -> tuple[str, str, dict[str, Any]]:
        schema = {"type": "object", "properties": self.properties, "required": self.required}
        return self.name, inspect.getdoc(self.function) or "", schema

    def call(self, arguments: str, loop: asyncio.AbstractEventLoop | None) -> str:
        """Runs on a worker thread. A coroutine goes to `loop`, if the run has one."""
        values = json.loads(arguments)
        for name, value in values.items():
            if not _fits(value, self.properties.get(name, {})):
                raise TypeError(f"`{name}` must match {json.dumps(self.properties[name])}")
        result = self.function(**values)
        if inspect.isawaitable(result):
            waiting = _awaited(result)
            result = asyncio.run_coroutine_threadsafe(waiting, loop).result() if loop else asyncio.run(waiting)
        return result if isinstance(result, str) else json.dumps(result, default=str)
