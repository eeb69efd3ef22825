"""Makes CPython in WebAssembly behave as `python3` does. The shim calls these functions.

Each imports what it needs, because the standard library is compiled by an interpreter that
starts from source.
"""

import sys
from collections.abc import Sequence

# The shim starts the interpreter with these two.
LIBRARY, PACKAGES = sys.path[:2]

# Parts of the standard library that need what WebAssembly lacks.
ABSENT = frozenset(
    "_ctypes _curses _multiprocessing _posixshmem _ssl _tkinter _zstd ctypes curses "
    "pty readline resource syslog termios tkinter tty turtle".split()
)
# It comes with the compiled packages, which a build can leave out.
if "_skillcell_compression" not in sys.builtin_module_names:
    ABSENT |= {"_skillcell_compression", "bz2", "lzma"}


def warm(preload: Sequence[str]) -> str | None:
    from . import snapshot

    return snapshot.warm(preload)


def run(argv: Sequence[str], env: Sequence[tuple[str, str]], cwd: str) -> int:
    from .launch import launch

    return launch(list(argv), env, cwd)


def inspect(file_name: str, source: bytes) -> tuple[object, ...]:
    from .analysis import analyse

    return analyse(file_name, source)


def report_missing_function(name: str) -> None:
    import os

    import _host

    print(f"python3: a compiled module called the C function {name}, which WebAssembly lacks", file=sys.stderr)
    _host.absent_module(f"the C function {name}")
    os._exit(1)


def zone_at(seconds: int) -> tuple[int, int, str]:
    from .compat import clock

    return clock.zone_at(seconds)


def wait_for(kind: str, descriptor: int) -> bool:
    from .compat import scheduler, signals

    return signals.wait_for_c(scheduler.Wait([(kind, descriptor)]))


def wait_for_database(microseconds: int) -> bool:
    from .compat import scheduler, signals

    return signals.wait_for_c(scheduler.Wait(timeout=microseconds / 1e6, is_for_database=True))
