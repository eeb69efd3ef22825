"""Runs programs, and skips work that an earlier build has done."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).parent.parent


def run(*command: object, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    """Returns what it printed, which is shown only if it fails."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        # ninja goes on printing other files' warnings after the one that failed.
        printed = done.stdout.partition("FAILED:")[2][:12000] or done.stdout[-6000:]
        sys.exit(f"{printed}{done.stderr[-6000:]}\nthis failed: {' '.join(words)[:2000]}")
    return done.stdout


def key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def once(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Has `fill` make the folder, unless that has succeeded before. Its name must hold a key."""
    if not (folder / ".done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fill(folder)
        (folder / ".done").touch()
    return folder


def apply_patch(patch: Path, folder: Path) -> None:
    if patch.exists():
        run("patch", "--strip=1", "--fuzz=0", "--no-backup-if-mismatch", "--input", patch, cwd=folder)
