"""Usage: python -m builder ZIG_FOLDER CACHE OUTPUT"""

import fcntl
import json
import os
import shutil
import sys
import time
from pathlib import Path

from .recipes import PACKAGES, PURE, runtime
from .stage import Stage
from .toolchain import Toolchain

# Older results are deleted.
KEPT = 3


def main(zig: Path, cache: Path, output: Path) -> None:
    lock = (cache / "lock").open("w")
    fcntl.flock(lock, fcntl.LOCK_EX)
    if output.exists():
        return
    draft = cache / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    tools, started = Toolchain(zig, cache), time.monotonic()
    runtime.build(tools, draft)
    index = []
    for name in [*PURE, *PACKAGES]:
        stage = Stage(tools.sources, name, cache / "staged" / name)
        if name in PACKAGES:
            print(f"[{(time.monotonic() - started) / 60:.0f} min] {name}", flush=True)
            PACKAGES[name](tools, stage)
        index.append(stage.finish(draft))
    (draft / "index.json").write_text(json.dumps(index))
    output.parent.mkdir(exist_ok=True)
    draft.rename(output)
    for old in sorted(output.parent.iterdir(), key=os.path.getmtime)[:-KEPT]:
        shutil.rmtree(old)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
