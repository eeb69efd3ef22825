"""Does ahead of time what every run would repeat. The host saves memory afterwards."""

import gc
import importlib
import importlib.machinery
import os
import sys
from collections.abc import Sequence
from types import CodeType
from typing import Any

import _host

from . import PACKAGES, compat, launch

# Mapping a larger snapshot costs a run nothing.
COMMON = """
__future__ _strptime abc argparse ast base64 bisect calendar collections concurrent.futures
configparser contextlib copy csv dataclasses datetime decimal difflib email.utils encodings.ascii
encodings.cp437 encodings.idna encodings.latin_1 encodings.utf_8_sig enum errno fnmatch fractions
functools getpass glob gzip hashlib heapq hmac html html.parser http.client importlib.util inspect
io itertools json locale logging math mimetypes operator os.path pathlib platform pprint queue random
re runpy secrets shlex shutil signal socket ssl stat statistics string struct subprocess tempfile
textwrap threading time tomllib traceback types typing unicodedata urllib.error urllib.parse
urllib.request uuid warnings xml.dom.minidom xml.etree.ElementTree zipfile zlib zoneinfo
_skillcell.analysis _skillcell.compat.clock
""".split()

# What `python3` has loaded before it looks at a script's folder.
NATIVE_START = {
    "__main__",
    "_skillcell",
    "abc",
    "codecs",
    "encodings",
    "genericpath",
    "io",
    "os",
    "posixpath",
    "site",
    "stat",
}


def warm(preload: Sequence[str]) -> str | None:
    """Returns why the snapshot must not be used, if it must not."""
    if preload:
        objection = _import_for_a_script(preload)
        if objection:
            return objection
    else:
        _prepare_base()
    tops = {name.partition(".")[0] for name in sys.modules}
    launch.imported_ahead |= tops - NATIVE_START - set(sys.builtin_module_names)
    if not preload:
        # It was absent just now, and will be there for some runs.
        sys.path_importer_cache.pop(PACKAGES, None)
    _freeze()
    return None


def _prepare_base() -> None:
    sys.path.append(PACKAGES)
    # Built-in modules are patched only if they are loaded by now.
    importlib.import_module("errno")
    compat.install()
    for name in COMMON:
        importlib.import_module(name)
    compile_natively = importlib.machinery.SourceFileLoader.source_to_code

    def source_to_code(loader: Any, data: Any, path: Any, **options: Any) -> Any:
        if isinstance(data, bytes) and isinstance(path, str) and not options:
            return launch.compile_source(data, path)
        return compile_natively(loader, data, path, **options)

    importlib.machinery.SourceFileLoader.source_to_code = source_to_code  # type: ignore[assignment,method-assign]
    seed = sys.modules["random"].seed
    launch.at_start.append(lambda env, source: seed(int.from_bytes(os.urandom(32))))
    _exercise()


def _exercise() -> None:
    """Fills the caches and specialises the bytecode that nearly every script goes through."""
    import argparse
    import datetime
    import json
    import pathlib

    for _ in range(20):
        parser = argparse.ArgumentParser(prog="x", description="x")
        parser.add_argument("path", type=pathlib.Path, nargs="?")
        parser.add_argument("-n", "--number", type=int, default=1, help="x")
        parser.add_argument("--format", choices=["a", "b"], required=True)
        parser.add_argument("--flag", action="store_true")
        parsed = parser.parse_args(["a/b.c", "-n", "2", "--format", "a", "--flag"])
        json.loads(json.dumps({"a": [parsed.number, parsed.path.name]}, indent=2))
    parser.format_help()
    datetime.datetime.strptime("2000-01-02", "%Y-%m-%d")


def _import_for_a_script(modules: Sequence[str]) -> str | None:
    """Imports `modules`, watching for anything that would differ between runs."""
    import random

    consulted: set[str] = set()
    drew_randomness = False
    environ_type, urandom, seed = type(os.environ), os.urandom, random.Random.seed
    lookup = environ_type.__getitem__
    state = random.getstate()

    def watched_lookup(environ: Any, name: str) -> str:
        consulted.add(name)
        return lookup(environ, name)

    def watched_urandom(size: int) -> bytes:
        nonlocal drew_randomness
        drew_randomness = True
        return urandom(size)

    def watched_seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
        seed(generator, watched_urandom(32) if a is None else a, version)

    before = set(sys.modules)
    replacements: list[tuple[object, str, object, object]] = [
        (environ_type, "__getitem__", watched_lookup, lookup),
        (os, "urandom", watched_urandom, urandom),
        (random, "_urandom", watched_urandom, urandom),
        (random.Random, "seed", watched_seed, seed),
    ]
    for owner, name, watched, _ in replacements:
        setattr(owner, name, watched)
    try:
        for name in modules:
            importlib.import_module(name)
    except BaseException as error:
        return repr(error)
    finally:
        for owner, name, _, original in replacements:
            setattr(owner, name, original)
    if drew_randomness or random.getstate() != state:
        return "importing draws random numbers"

    tops = {name for name in set(sys.modules) - before if "." not in name}
    spellings = [quote + name.encode() + quote for name in consulted for quote in (b"'", b'"')]

    def discard_if_configured(env: dict[str, str], source: bytes) -> None:
        """The packages read these variables as they loaded, and found none of them set."""
        if not consulted.isdisjoint(env) or any(spelling in source for spelling in spellings):
            launch.forget(tops)

    launch.at_start.append(discard_if_configured)
    return None


def _freeze() -> None:
    """Keeps a run from writing to the snapshot's pages just to count references."""
    gc.collect()
    found = {id(item): item for item in gc.get_objects()}
    fresh = list(found.values())
    while fresh:
        referents = gc.get_referents(*fresh)
        referents += [part for item in fresh if type(item) is CodeType for part in (item.co_consts, item.co_names)]
        new = {id(item): item for item in referents if id(item) not in found}
        found |= new
        fresh = list(new.values())
    _host.make_immortal(list(found.values()))
    del found, new, referents
    gc.collect()
    gc.freeze()
