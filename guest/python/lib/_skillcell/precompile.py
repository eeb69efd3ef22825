"""Writes bytecode for one worker's share of a folder, running none of it.

Usage: python3 -m _skillcell.precompile FOLDER SEEN_AT WORKER WORKERS
"""

import marshal
import os
import sys
from importlib._bootstrap_external import MAGIC_NUMBER, cache_from_source

from . import PACKAGES

# Large parts of the standard library that scripts seldom load. They still work, from source.
SELDOM_USED = tuple(
    "/" + name
    for name in """
    _aix _android _apple _ios _osx _pydatetime _pydecimal _pyio _pyrepl asyncio/proactor
    asyncio/windows bdb cmd. ctypes dbm doctest encodings/cp encodings/iso encodings/koi encodings/mac
    ftplib imaplib mailbox modulefinder multiprocessing optparse pdb pickletools plistlib poplib
    profile pstats pyclbr pydoc smtplib symtable tabnanny trace. venv wave wsgiref xmlrpc
    """.split()
)
# The flag for a file that is never compared with its source, and a hash that is never read.
HEADER = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)


def main(folder: str, seen_at: str, worker: int, workers: int) -> None:
    sources = []
    for parent, children, names in os.walk(folder):
        children[:] = [child for child in children if child not in ("__pycache__", "tests")]
        sources += [f"{parent}/{name}" for name in names if name.endswith(".py")]
    if seen_at != PACKAGES:
        sources = [path for path in sources if not path.removeprefix(folder).startswith(SELDOM_USED)]
    sources.sort(key=lambda path: (os.path.getsize(path), path), reverse=True)
    for path in sources[worker::workers]:
        with open(path, "rb") as file:
            source = file.read()
        try:
            code = compile(source, seen_at + path.removeprefix(folder), "exec", dont_inherit=True)
        except SyntaxError, ValueError, RecursionError, MemoryError:
            continue
        target = cache_from_source(path)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        # Another worker may be importing this very module.
        with open(target + ".new", "wb") as file:
            file.write(HEADER + marshal.dumps(code))
        os.replace(target + ".new", target)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
