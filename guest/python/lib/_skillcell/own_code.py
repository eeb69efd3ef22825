"""Keeps a program that has a skill's own grants from loading code that is not the skill's."""

import _io
import io
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import IO

import _host

_open_code, _find_spec = io.open_code, PathFinder.find_spec


def enforce() -> None:
    """Does nothing for any other program, so that its imports cost no more."""
    if not _host.may_load("/"):
        # Every loader, and runpy, opens code through this.
        io.open_code = _io.open_code = _open_own_code
        PathFinder.find_spec = _find_own_first  # type: ignore[assignment,method-assign]


def _open_own_code(path: str) -> IO[bytes]:
    if refusal := _host.admit(os.path.join(os.getcwd(), path), "/"):
        raise ImportError(refusal)
    return _open_code(path)


def _find_own_first(
    name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
) -> ModuleSpec | None:
    """A stray `json.py` in the working folder is passed over, and so does not stop the skill."""
    folders = [folder for folder in (sys.path if path is None else path) if isinstance(folder, str)]
    folders.sort(key=lambda folder: not _host.may_load(os.path.join(os.getcwd(), folder)))
    return _find_spec(name, folders, target)
