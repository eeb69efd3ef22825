"""Supplies what scripts assume and WASI lacks, by patching modules as they are imported."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from .. import LIBRARY, PACKAGES
from .packages import WHILE_LOADING

# Each module, and the function here that is given it once it has loaded.
PATCHES = {
    "os": "system.patch_os",
    "errno": "system.patch_errno",
    "operator": "system.patch_operator",
    "signal": "signals.patch_signal",
    "select": "selecting.patch_select",
    "selectors": "selecting.patch_selectors",
    "logging": "system.patch_logging",
    "time": "clock.patch_time",
    "argparse": "system.patch_argparse",
    "hashlib": "system.patch_hashlib",
    "platform": "system.patch_platform",
    "shutil": "processes.patch_shutil",
    "subprocess": "processes.patch_subprocess",
    "threading": "threads.patch_threading",
    "concurrent.futures": "futures.patch_futures",
    "queue": "locks.patch_queue",
    "asyncio": "event_loop.patch_asyncio",
    "socket": "sockets.patch_socket",
    "http.client": "connection.patch_http_client",
    "urllib3.util.connection": "connection.patch_urllib3",
    "httpcore": "connection.patch_httpcore",
    "httpcore2": "connection.patch_httpcore",
}


def install() -> None:
    sys.meta_path.insert(0, PatchingFinder())
    for name in [name for name in PATCHES if name in sys.modules]:
        _patch(sys.modules[name])


def _patch(module: ModuleType) -> None:
    home, function = PATCHES[module.__name__].split(".")
    getattr(importlib.import_module(f"{__name__}.{home}"), function)(module)


class PatchingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in WHILE_LOADING:
            with WHILE_LOADING[module.__name__](module):
                return super().exec_module(module)
        super().exec_module(module)
        _patch(module)


class PatchingFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in PATCHES or name in WHILE_LOADING else None
        # A script's own module of the same name is left alone.
        if spec and spec.origin and spec.origin.startswith((LIBRARY, PACKAGES)):
            spec.loader = PatchingLoader(name, spec.origin)
        return spec
