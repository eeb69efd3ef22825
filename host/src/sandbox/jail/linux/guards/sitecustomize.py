"""Keeps the host's Python, while it has a skill's own grants, from loading code that is not the skill's."""

import _io
import io
import json
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import IO

with open(os.path.join(os.path.dirname(__file__), "folders.json"), encoding="utf-8") as listed:
    FOLDERS: list[tuple[str, bool]] = json.load(listed)
REASON = "a program that has a skill's own grants can load only that skill's code"
open_code, find_spec = io.open_code, PathFinder.find_spec


def is_foreign(path: str) -> bool:
    real = os.path.realpath(path) + "/"
    return not next((allowed for folder, allowed in FOLDERS if real.startswith(folder)), True)


def open_own_code(path: str) -> IO[bytes]:
    if is_foreign(path) and os.path.exists(path):
        raise ImportError(f"{path}: {REASON}")
    return open_code(path)


def find_own_first(name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> ModuleSpec | None:
    return find_spec(name, sorted(map(str, sys.path if path is None else path), key=is_foreign), target)


io.open_code = _io.open_code = open_own_code
PathFinder.find_spec = find_own_first  # type: ignore[assignment,method-assign]
if sys.argv[0] not in ("", "-", "-c", "-m") and is_foreign(sys.argv[0]):
    print(f"python3: {sys.argv[0]}: {REASON}", file=sys.stderr, flush=True)
    os._exit(126)
