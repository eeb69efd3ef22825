"""numpy and pandas, through their own meson projects."""

from pathlib import Path

from ..stage import Stage
from ..steps import HERE
from ..toolchain import Toolchain

NUMPY_OPTIONS = """
    blas=none lapack=none allow-noblas=true disable-threading=true disable-highway=true disable-optimization=true
    """.split()


def installed_numpy(tools: Toolchain) -> Path:
    return tools.meson(tools.sources["numpy"], *(f"-D{option}" for option in NUMPY_OPTIONS)) / "numpy"


def numpy(tools: Toolchain, stage: Stage) -> None:
    installed = installed_numpy(tools)
    stage.copy(installed, "numpy")
    checks = tools.compile(HERE.glob("c/numpy_*.c"), f"-I{installed}/_core/include")
    tools.module(stage.root / "numpy/_core/_checks.so", *checks, "-Wl,--export=npy__wasm_fenv_flags")
    for folder in {licence.parent for licence in stage.source.glob("numpy/**/LICENSE*")}:
        if "highway" not in folder.parts:
            stage.credit("-".join(folder.relative_to(stage.source).parts), folder)


def pandas(tools: Toolchain, stage: Stage) -> None:
    headers = installed_numpy(tools) / "_core/include"
    # Cython writes much code that seldom runs, and users wait for all of it to be compiled.
    stage.copy(tools.meson(stage.source, "-Doptimization=s", numpy_headers=headers) / "pandas", "pandas")
    stage.credit("fast_float", next(stage.source.glob("subprojects/fast_float-*")))
