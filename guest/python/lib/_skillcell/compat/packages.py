"""Helps a few well-known packages to load, and to load ahead of a script."""

import builtins
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from io import BytesIO
from types import ModuleType
from typing import Any, NoReturn

import _host

from .. import ABSENT, PACKAGES, launch


class _Absent(ModuleType):
    """Stands for a module and all that is in it, until any of that is called."""

    def __init__(self, name: str, purpose: str) -> None:
        super().__init__(name)
        self._purpose = purpose

    def __getattr__(self, name: str) -> _Absent:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: object, **options: object) -> NoReturn:
        # Callers often wrap the error, so the host is told now.
        (_host.absent_module if self.__name__ in ABSENT else _host.missing_module)(self.__name__)
        message = f"{self._purpose} needs {self.__name__}, which cannot run in WebAssembly"
        raise ModuleNotFoundError(message, name=self.__name__)


def _replace(undo: ExitStack, owner: object, name: str, value: object) -> None:
    undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


@contextmanager
def _without(package: str, purpose: str, importer: ModuleType) -> Iterator[None]:
    """For a native package that it imports and seldom uses. Other modules still find that it is missing."""
    usual: Any = builtins.__import__

    def import_here(name: str, scope: object = None, *rest: object, **options: object) -> object:
        is_it = scope is vars(importer) and name.partition(".")[0] == package
        return _Absent(package, purpose) if is_it else usual(name, scope, *rest, **options)

    with ExitStack() as undo:
        _replace(undo, builtins, "__import__", import_here)
        yield


@contextmanager
def _reportlab(module: ModuleType) -> Iterator[None]:
    """It reads settings from the home folder, and looks for fonts in sixty places. None of that should
    be reported as denied, or keep it out of a snapshot."""
    with ExitStack() as undo:
        if module.__name__ == "reportlab.rl_config":
            utilities: Any = __import__("reportlab.lib.utils", fromlist=["rl_isdir"])
            utilities.rl_isdir = lambda path: launch.can_see(path) and os.path.isdir(path)
        if launch.assume_absent("~/.reportlab_mods") and launch.assume_absent("~/.reportlab_settings"):
            _replace(undo, os.path, "expanduser", lambda path: f"{PACKAGES}/{path}")
            _replace(undo, os, "getcwd", lambda: f"{PACKAGES}/~")
            if module.__name__ == "reportlab.rl_config":
                launch.once_running(partial(_find_fonts_again, module))
        yield


@contextmanager
def _pypdf_ciphers(module: ModuleType) -> Iterator[None]:
    """Its error alone would send the user to install a package that cannot run here."""
    yield
    usual = vars(module)["DependencyError"]

    def error(message: str) -> object:
        _host.missing_module("cryptography")
        return usual(f"{message}, and cannot run in WebAssembly")

    vars(module)["DependencyError"] = error


def _find_fonts_again(settings: Any) -> None:
    # Other modules have taken these lists by now.
    lists = {name: value for name, value in vars(settings).items() if name.endswith("SearchPath")}
    settings._startUp()
    for name, folders in lists.items():
        folders[:] = getattr(settings, name)
        setattr(settings, name, folders)


# Each is in force while that module loads.
WHILE_LOADING: dict[str, Callable[[ModuleType], AbstractContextManager[None]]] = {
    "imageio.core.findlib": partial(_without, "ctypes", "loading a native library"),
    "pdfminer.pdfdocument": partial(_without, "cryptography", "a PDF that is encrypted with AES"),
    "pypdf._crypt_providers._fallback": _pypdf_ciphers,
    "reportlab": _reportlab,
    "reportlab.rl_config": _reportlab,
}


def finish_snapshot() -> None:
    """Does ahead what these packages put off until their first use."""
    if "PIL.Image" in sys.modules:
        sys.modules["PIL.Image"].preinit()
    if "matplotlib.pyplot" in sys.modules:
        figure = sys.modules["matplotlib.figure"].Figure(figsize=(1, 1))
        figure.subplots().set_title("$x^2$")
        figure.savefig(BytesIO())
        # These hold open files.
        sys.modules["matplotlib.font_manager"]._get_font.cache_clear()
        sys.modules["matplotlib.mathtext"].MathTextParser._parse_cached.cache_clear()
