"""Compiles and links for the engine, directly or through a project's own build system."""

import io
import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
import tarfile
import textwrap
from collections.abc import Iterable
from compression import zstd
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .sources import Sources
from .steps import HERE, key, once, run


class Toolchain:
    def __init__(self, zig: Path, cache: Path) -> None:
        self.zig, self.sources = zig, Sources(cache)
        compiler = (HERE / "builder/cc.py").read_bytes()
        # A change to any of these starts everything afresh.
        self._work = cache / f"work-{key(zig, compiler, self.sources['engine'], sys.prefix)}"
        for old in set(cache.glob("work-*")) - {self._work}:
            shutil.rmtree(old)
        self.sysroot = once(self._work / "sysroot", self._make_sysroot)

    def folder(self, name: str, files: dict[str, str]) -> Path:
        """One with these generated files."""

        def write(folder: Path) -> None:
            for path, text in files.items():
                (folder / path).parent.mkdir(exist_ok=True)
                (folder / path).write_text(text)

        return once(self._work / f"{name}-{key(files)}", write)

    def compile(self, sources: Iterable[Path], *flags: str) -> list[Path]:
        def one(source: Path) -> Path:
            target = self._work / "objects" / f"{source.stem}-{key(source.name, source.read_bytes(), flags)}.o"
            if not target.exists():
                compiler = self.sysroot / ("cc" if source.suffix == ".c" else "c++")
                run(compiler, "-O2", "-w", "-DNDEBUG", *flags, "-c", source, "-o", target)
            return target

        (self._work / "objects").mkdir(exist_ok=True)
        with ThreadPoolExecutor(os.process_cpu_count()) as workers:
            return list(workers.map(one, sorted(sources)))

    def archive(self, sources: Iterable[Path], *flags: str) -> Path:
        objects, ar = self.compile(sources, *flags), self.sysroot / "ar"
        return once(self._work / f"archive-{key(objects)}", lambda at: run(ar, "rc", at / "a.a", *objects)) / "a.a"

    def module(self, target: Path, *inputs: Path | str) -> None:
        """Links an extension module, which is named after the file."""
        run(self.sysroot / "cc", "-shared", *inputs, "-o", target)

    def library(self, target: Path, *inputs: Path | str) -> None:
        """Links a shared library that exports all that is not hidden."""
        options = ["-shared", "--experimental-pic", "--strip-all", "--unresolved-symbols=import-dynamic"]
        run(self.zig / "zig", "wasm-ld", *options, *inputs, "-o", target)

    def meson(self, source: Path, *options: str, numpy_headers: Path | None = None) -> Path:
        """Returns the folder that the project was installed into."""
        # numpy needs its own fork.
        fork = source / "vendored-meson/meson/meson.py"
        meson: list[object] = [sys.executable, fork] if fork.exists() else ["meson"]
        env = {**os.environ, "NUMPY_INCLUDE": str(numpy_headers or "")}

        def build(folder: Path) -> None:
            common = ["--buildtype=release", "-Db_ndebug=true", "--wrap-mode=nodownload", "--prefix=/"]
            common += ["-Dpython.platlibdir=/", "-Dpython.purelibdir=/", f"--cross-file={self.sysroot}/meson.ini"]
            run(*meson, "setup", folder / "build", source, *common, *options, env=env)
            run("ninja", "-C", folder / "build", f"-j{os.process_cpu_count()}", env=env)
            run(*meson, "install", "-C", folder / "build", "--skip-subprojects", "--destdir", folder / "root", env=env)
            shutil.rmtree(folder / "build")

        # numpy's headers are not in the key, since our patches leave its interface alone.
        return once(self._work / f"meson-{key(source, options)}", build) / "root"

    def cmake(self, source: Path, target: str, *settings: str) -> Path:
        """Returns the folder that it was built in."""
        common = ["CMAKE_SYSTEM_NAME=Generic", "CMAKE_SYSTEM_PROCESSOR=wasm32", "CMAKE_BUILD_TYPE=Release"]
        common += [f"CMAKE_C_COMPILER={self.sysroot}/cc", f"CMAKE_CXX_COMPILER={self.sysroot}/c++"]
        common += [f"CMAKE_AR={self.sysroot}/ar", f"CMAKE_RANLIB={shutil.which('true')}", "BUILD_SHARED_LIBS=OFF"]
        common += ["CMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY"]

        def build(folder: Path) -> None:
            run("cmake", "-GNinja", "-S", source, "-B", folder, *(f"-D{item}" for item in [*common, *settings]))
            run("ninja", "-C", folder, f"-j{os.process_cpu_count()}", target)

        return once(self._work / f"cmake-{key(source, target, settings)}", build)

    def _make_sysroot(self, folder: Path) -> None:
        def from_engine(name: str) -> bytes:
            return zstd.decompress((self.sources["engine"] / f"{name}.zst").read_bytes())

        (folder / "lib").mkdir()
        (folder / "lib/libc.so").write_bytes(from_engine("libc.so"))
        with tarfile.open(fileobj=io.BytesIO(from_engine("python-lib.tar"))) as library:
            library.extract("_sysconfig_vars__wasi_wasm32-wasi.json", folder, filter="data")
        settings = json.loads(next(folder.glob("*.json")).read_text())
        shutil.copytree(sysconfig.get_path("include"), folder / "include")
        (folder / "include/pyconfig.h").write_text(_engines_pyconfig(settings))

        shutil.copy(HERE / "builder/cc.py", folder)
        cc = [sys.executable, "-IS", folder / "cc.py", self.zig, folder]
        for name, words in {"cc": [*cc, "c"], "c++": [*cc, "c++"], "ar": [self.zig / "zig", "ar"]}.items():
            (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
            (folder / name).chmod(0o755)
        machine = f"""
            [binaries]
            c = '{folder}/cc'
            cpp = '{folder}/c++'
            ar = '{folder}/ar'
            python = '{sys.executable}'
            [host_machine]
            system = 'wasi'
            cpu_family = 'wasm32'
            cpu = 'wasm32'
            endian = 'little'
            [properties]
            longdouble_format = 'IEEE_QUAD_LE'
        """
        (folder / "meson.ini").write_text(textwrap.dedent(machine))


def _engines_pyconfig(settings: dict[str, object]) -> str:
    """The names that this machine's header sets or unsets, with the values that the engine was built with."""
    names = re.findall(r"#\s*(?:define|undef) (\w+)", Path(sysconfig.get_config_h_filename()).read_text())
    lines = [f"#define {name} {settings[name]}" for name in dict.fromkeys(names) if settings.get(name)]
    return "\n".join(["#pragma once", "#ifndef _GNU_SOURCE", "#define _GNU_SOURCE 1", "#endif", *lines, ""])
