"""Imports a script's modules into a snapshot, watching for anything that would differ between runs.

The host watches the clocks, the source of randomness, files and output.
"""

import importlib
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import _host

from . import launch
from .compat import packages


def import_for_a_script(modules: Sequence[str]) -> str | None:
    """Returns why the snapshot must not be used, if it must not."""
    import random
    from contextlib import ExitStack

    # What the modules asked about: environment variables, programs, and facts that no two runs share.
    variables: set[str] = set()
    programs: set[str] = set()
    facts: set[str] = set()
    random_state, environ = random.getstate(), type(os.environ)
    with ExitStack() as undo:

        def watch(owner: object, name: str, notice: Callable[..., object]) -> None:
            original = getattr(owner, name)

            def watched(*args: Any, **options: Any) -> Any:
                notice(*args)
                return original(*args, **options)

            setattr(owner, name, watched)
            undo.callback(setattr, owner, name, original)

        for name in ("__getitem__", "__setitem__", "__delitem__"):
            watch(environ, name, lambda _, variable, *value: variables.add(variable))
        watch(_host, "which", programs.add)
        on_the_host = [(_host, name) for name in ("spawn", "pipe", "duplicate", "share", "lock")]
        for owner, name in [(environ, "__iter__"), (os, "getcwd"), (os, "getcwdb"), *on_the_host]:
            watch(owner, name, lambda *args, name=name: facts.add(name))
        undo.callback(_watch_attributes_of_sys(["argv", "orig_argv"], facts))
        try:
            for name in modules:
                _import(name)
            packages.finish_snapshot()
        except BaseException as error:
            return repr(error)
    if random.getstate() != random_state:
        facts.add("random")
    if facts:
        return f"importing depends on the run, through {', '.join(sorted(facts))}"

    found = {program: _host.which(program) for program in programs}

    def is_configured(env: dict[str, str]) -> bool:
        """As the packages loaded, no variable was set and no host program was allowed."""
        return not variables.isdisjoint(env) or any(_host.which(program) != path for program, path in found.items())

    launch.objections.append(is_configured)
    return None


def _import(name: str) -> None:
    """The end of a dotted name may be any member of the module before it, as after `from`."""
    parent, _, member = name.rpartition(".")
    if parent in sys.modules:
        __import__(parent, fromlist=[member])
    else:
        importlib.import_module(name)


def _watch_attributes_of_sys(names: list[str], facts: set[str]) -> Callable[[], None]:
    """Takes them out of the module, whose `__getattr__` then sees each use. Returns the undoing."""
    hidden = {name: vars(sys).pop(name) for name in names}

    def watched(name: str) -> object:
        if name not in hidden:
            raise AttributeError(f"module 'sys' has no attribute {name!r}")
        facts.add(name)
        return hidden[name]

    def undo() -> None:
        vars(sys).update(hidden)
        del vars(sys)["__getattr__"]

    vars(sys)["__getattr__"] = watched
    return undo
