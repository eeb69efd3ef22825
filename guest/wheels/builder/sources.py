"""Fetches, checks, unpacks and patches what `sources.toml` pins."""

import hashlib
import importlib
import os
import re
import shutil
import sys
import tomllib
import urllib.request
from pathlib import Path
from typing import Any

from .steps import HERE, apply_patch, key, once, run


class Sources:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._pins = tomllib.loads((HERE / "sources.toml").read_text())

    def __getitem__(self, name: str) -> Path:
        """The top folder of its files, with `patches/NAME.patch` applied."""
        pin, patch = self._pins[name], HERE / "patches" / f"{name}.patch"
        is_wheel = pin.get("pypi", "").endswith(".whl")

        def unpack(folder: Path) -> None:
            unpacked = folder / "unpacked"
            options: dict[str, Any] = {"format": "zip"} if is_wheel else {"format": "tar", "filter": "data"}
            shutil.unpack_archive(self._download(name), unpacked, **options)
            (unpacked if is_wheel else next(unpacked.iterdir())).rename(folder / "top")
            apply_patch(patch, folder / "top")

        version = key(pin["sha256"], patch.exists() and patch.read_bytes())
        return once(self._cache / "sources" / f"{name}-{version}", unpack) / "top"

    def _download(self, name: str) -> Path:
        pin = self._pins[name]
        path = self._cache / "downloads" / f"{name}-{pin['sha256'][:16]}"
        if path.exists():
            return path
        expected = pin["sha256"]
        if "pypi" in pin:
            content = _from_pips_index(pin["pypi"])
        elif "crate" in pin:
            content = _from_cargo(pin["crate"])
        elif copy := _from_debian(pin["debian"]["path"]):
            content, expected = copy, pin["debian"]["sha256"]
        else:
            content = _get(pin["url"])
        if (found := hashlib.sha256(content).hexdigest()) != expected:
            sys.exit(f"the source of {name} has SHA-256 {found}, not {expected}")
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".part").write_bytes(content)
        return path.with_suffix(".part").rename(path)


def _get(url: str) -> bytes:
    with urllib.request.urlopen(url, timeout=180) as response:
        return bytes(response.read())


def _from_pips_index(file_name: str) -> bytes:
    """`pip download` would build a source package to learn its name, so pip's finder is asked directly."""
    command = importlib.import_module("pip._internal.commands").create_command("download")
    options, _ = command.parse_args([])
    with command.main_context():
        session = command.get_default_session(options)
        finder = command._build_package_finder(options, session)
        for candidate in finder.find_all_candidates(file_name.partition("-")[0]):
            if candidate.link.filename == file_name:
                response = session.get(candidate.link.url_without_fragment, headers={"Accept-Encoding": "identity"})
                response.raise_for_status()
                return bytes(response.content)
    sys.exit(f"pip's index does not have {file_name}")


def _from_cargo(crate: str) -> bytes:
    run("cargo", "info", "--registry", "crates-io", crate)
    home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    return next(home.glob(f"registry/cache/*/{crate.replace('@', '-')}.crate")).read_bytes()


def _from_debian(path: str) -> bytes | None:
    """A machine behind a firewall can often reach this mirror and not the maker. Debian drops old versions."""
    listed = run("apt-get", "update", "--print-uris") if shutil.which("apt-get") else ""
    mirror = re.search(r"'(http\S+/debian)/dists/", listed)
    try:
        return _get(f"{mirror[1]}/pool/main/{path}") if mirror else None
    except OSError as error:
        print(f"Debian's mirror lacks {path}: {error}")
        return None
