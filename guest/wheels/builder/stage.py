"""One package's files as a script will see them, and the archive that the host embeds."""

import compileall
import email
import py_compile
import re
import shutil
import tarfile
from compression import zstd
from pathlib import Path

from .sources import Sources
from .steps import HERE, apply_patch

# For compilers and type checkers.
UNUSED = ("*.a", "*.c", "*.h", "*.cpp", "*.pxd", "*.pxi", "*.pxi.in", "*.pyi", "*.pyx", "*.build", "__pycache__")
LICENCES = ("LICEN[CS]E*", "COPYING*", "Copyright")


class Stage:
    def __init__(self, sources: Sources, name: str, root: Path) -> None:
        self.name, self.source, self.root = name, sources[name], root
        shutil.rmtree(root, ignore_errors=True)
        is_pure = not (self.source / "PKG-INFO").exists()
        metadata = next(self.source.glob("*.dist-info/METADATA" if is_pure else "PKG-INFO"))
        self._metadata = email.message_from_string(metadata.read_text())
        self.version = str(self._metadata["Version"])
        self._info = root / f"{name.replace('-', '_')}-{self.version}.dist-info"
        self._info.mkdir(parents=True)
        if is_pure:
            self.copy(self.source)
        else:
            shutil.copy(metadata, self._info / "METADATA")
            self.credit(name, self.source)

    def copy(self, folder: Path, to: str = "") -> None:
        """Its tests are left out."""
        shutil.copytree(folder, self.root / to, ignore=shutil.ignore_patterns("tests", *UNUSED), dirs_exist_ok=True)

    def credit(self, name: str, folder: Path, *more: str) -> None:
        """Ships the licences in `folder`."""
        found = [path for pattern in (*LICENCES, *more) for path in folder.glob(pattern)]
        if not found:
            raise FileNotFoundError(f"{folder} has no licence")
        (self._info / "licenses" / name).mkdir(parents=True)
        for path in found:
            path.copy_into(self._info / "licenses" / name)

    def finish(self, output: Path) -> dict[str, object]:
        """Writes the archive, and returns the package's entry in the index."""
        apply_patch(HERE / "patches" / f"{self.name}-python.patch", self.root)
        modules = list(self.root.rglob("*.so"))
        for module in modules:
            # meson names them for the build machine.
            module.rename(module.with_name(module.name.partition(".")[0] + ".so"))
        unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
        compileall.compile_dir(self.root, quiet=2, workers=0, stripdir=self.root, invalidation_mode=unchecked)
        (self._info / "RECORD").touch()
        files = sorted(str(path.relative_to(self.root)) for path in self.root.rglob("*") if path.is_file())
        (self._info / "RECORD").write_text("".join(f"{name},,\n" for name in files))
        packed = zstd.open(output / f"{self.name}.tar.zst", "wb", level=12)
        with packed, tarfile.open(fileobj=packed, mode="w") as archive:
            for name in files:
                member = tarfile.TarInfo(name)
                member.size = (self.root / name).stat().st_size
                with (self.root / name).open("rb") as content:
                    archive.addfile(member, content)
        requires = self._metadata.get_all("Requires-Dist", [])
        return {
            "name": self.name,
            "version": self.version,
            "is_compiled": bool(modules),
            "needs": _always_needed(requires),
            "extras": [line for line in requires if "extra ==" in line],
        }


def _always_needed(requires: list[str]) -> list[str]:
    """The names of its dependencies. Every marker here chooses between versions, or is for Windows and Emscripten."""
    lines = [line for line in requires if "extra ==" not in line and "sys_platform" not in line]
    return sorted({re.split(r"[^\w-]", line)[0].lower() for line in lines})
