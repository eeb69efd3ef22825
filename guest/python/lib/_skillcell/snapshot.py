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

from . import PACKAGES, ahead, compat, launch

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
_skillcell.analysis _skillcell.compat.clock fcntl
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
    if preload and preload[0].startswith("_skillcell"):
        # Our own programs are known not to mind what their imports saw.
        importlib.import_module(preload[0])
    elif preload:
        objection = ahead.import_for_a_script(preload)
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
    # Built-in modules are patched only if they are loaded by now.
    for name in ("errno", "select"):
        importlib.import_module(name)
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
    launch.at_start.append(lambda: seed(int.from_bytes(os.urandom(32))))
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
