"""Calls a source package's build backend, for `source_build.rs`.

The arguments are the folder that holds `source`, the backend, and the package's own paths to that.
"""

import contextlib
import io
import os
import pkgutil
import sys


def main(folder: str, backend: str, *backend_path: str) -> None:
    wheels, scratch = os.path.join(folder, "wheel"), os.path.join(folder, "tmp")
    os.makedirs(wheels, exist_ok=True)
    os.makedirs(scratch, exist_ok=True)
    os.environ.update(TMPDIR=scratch, HOME=scratch)
    os.chdir(os.path.join(folder, "source"))
    # Only the backend's own paths may shadow the build tools.
    sys.path[:1] = map(os.path.abspath, backend_path)
    # The host keeps only so much output, and a list of copied files would crowd out the error.
    log = io.TextIOWrapper(io.BytesIO(), "utf-8")
    with contextlib.redirect_stdout(log), contextlib.redirect_stderr(log):
        pkgutil.resolve_name(backend).build_wheel(wheels)


main(*sys.argv[1:])
