"""Makes the host's Python, in the jail, find what it would in WebAssembly and do without what the jail lacks."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

HERE = os.path.dirname(__file__)


class WithoutUnixSockets:
    """Has `multiprocessing` do without its fork server, and listen on loopback, once it is imported."""

    @staticmethod
    def find_spec(name: str, path: list[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name not in ("multiprocessing.context", "multiprocessing.connection"):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_adjust(module: object) -> None:
            execute(module)  # type: ignore[arg-type]
            names = vars(module)
            if name == "multiprocessing.connection":
                names["default_family"] = "AF_INET"
                return
            contexts, default = names["_concrete_contexts"], names["_default_context"]
            if default._default_context is contexts["forkserver"]:
                default._default_context = contexts["spawn"]
            contexts["forkserver"] = contexts["spawn"]

        vars(spec.loader)["exec_module"] = execute_and_adjust
        return spec


def run_the_next_one() -> None:
    """This file hides any other of its name."""
    spec = PathFinder.find_spec(__name__, sys.path)
    if spec and spec.loader:
        module = type(sys)(__name__)
        module.__file__ = spec.origin
        spec.loader.exec_module(module)


sys.path[:] = [folder for folder in sys.path if folder != HERE]
run_the_next_one()
if "SKILL_DIR" in os.environ:
    sys.path.append(os.environ["SKILL_DIR"])
if os.path.exists(os.path.join(HERE, "no-unix-sockets")):
    sys.meta_path.insert(0, WithoutUnixSockets)  # type: ignore[arg-type]
