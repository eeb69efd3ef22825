"""matplotlib and its two compiled dependencies. Their meson projects would download more, so they are not used."""

import os
import sys

from ..stage import Stage
from ..steps import run
from ..toolchain import Toolchain
from .images import freetype

# Each module's own sources.
MODULES = {
    "_c_internal_utils": "_c_internal_utils",
    "_image": "_image_wrapper py_converters",
    "_path": "_path_wrapper",
    "_qhull": "_qhull_wrapper",
    "_tri": "tri/_tri tri/_tri_wrapper",
    "backends/_backend_agg": "_backend_agg _backend_agg_wrapper",
    "ft2font": "ft2font ft2font_wrapper",
}
AGG = "bezier_arc curves image_filters trans_affine vcgen_contour vcgen_dash vcgen_stroke vpgen_segmentator"
# Agg itself needs these too, or pictures are resampled wrongly.
AGG_FIXES = ["-DMPL_FIX_AGG_IMAGE_FILTER_LUT_BUGS", "-DMPL_FIX_AGG_INTERPOLATION_ENDPOINT_BUG"]
FREETYPE_HAS = ["GET_VAR_BLEND_COORDINATES", "SET_VAR_BLEND_COORDINATES", "DONE_MM_VAR", "GET_TRANSFORM"]


def _cxx_flags(stage: Stage, helper: str) -> list[str]:
    headers = run(sys.executable, "-c", f"import {helper}; print({helper}.get_include(), end='')")
    # pybind11 passes exceptions between modules of one "compiler", and each package has its own C++ runtime.
    return ["-std=c++17", "-fvisibility=hidden", f"-I{headers}", f'-DPYBIND11_COMPILER_TYPE="_{stage.name}"']


def contourpy(tools: Toolchain, stage: Stage) -> None:
    stage.copy(stage.source / "lib")
    flags = [*_cxx_flags(stage, "pybind11"), f"-DCONTOURPY_VERSION={stage.version}"]
    tools.module(stage.root / "contourpy/_contourpy.so", *tools.compile(stage.source.glob("src/*.cpp"), *flags))


def kiwisolver(tools: Toolchain, stage: Stage) -> None:
    stage.copy(stage.source / "py/kiwisolver", "kiwisolver")
    flags = [*_cxx_flags(stage, "cppy"), f"-I{stage.source}"]
    tools.module(stage.root / "kiwisolver/_cext.so", *tools.compile(stage.source.glob("py/src/*.cpp"), *flags))


def matplotlib(tools: Toolchain, stage: Stage) -> None:
    stage.copy(stage.source / "lib")
    (stage.root / "matplotlib/_version.py").write_text(f"version = __version__ = {stage.version!r}\n")
    # Listing the fonts takes a second, and would be repeated for every skill.
    fonts = {"MPLCONFIGDIR": str(stage.root / "matplotlib/mpl-data/cache"), "MPL_IGNORE_SYSTEM_FONTS": "1"}
    run(sys.executable, "-c", "import matplotlib.font_manager", env={**os.environ, **fonts})

    agg, qhull = stage.source / "extern/agg24-svn", tools.sources["qhull"] / "qhull"
    harfbuzz, bidi = tools.sources["harfbuzz"] / "harfbuzz", tools.sources["sheenbidi"]
    raqm = tools.sources["pillow"] / "src/thirdparty/raqm"
    for name, folder in {"qhull": qhull, "harfbuzz": harfbuzz, "sheenbidi": bidi, "raqm": raqm}.items():
        stage.credit(name, folder)
    stage.credit("agg", agg / "src", "copying")
    freetype_headers, libfreetype = freetype(tools, stage)
    folders = [agg / "include", qhull / "src", harfbuzz / "src", raqm, bidi / "Headers", bidi / "Source"]
    flags = [freetype_headers, *(f"-I{folder}" for folder in folders), *AGG_FIXES]
    shaping = ["-Os", "-fno-exceptions", "-fno-rtti", "-DHB_NO_MT", "-DHAVE_FREETYPE"]
    shaping += [f"-DHAVE_FT_{name}" for name in FREETYPE_HAS]
    direction = ["-DSB_CONFIG_UNITY", "-DRAQM_SHEENBIDI", "-DRAQM_SHEENBIDI_GT_2_9"]
    libraries = [
        libfreetype,
        tools.archive([agg / f"src/agg_{name}.cpp" for name in AGG.split()], *flags),
        tools.archive(qhull.glob("src/libqhull_r/*.c")),
        tools.archive([raqm / "raqm.c", bidi / "Source/SheenBidi.c"], *flags, *direction),
        tools.archive([harfbuzz / "src/harfbuzz.cc"], *flags, *shaping),
    ]

    code = stage.source / "src"
    flags += [*_cxx_flags(stage, "pybind11"), f"-I{code}", "-DMPL_DEVNULL=/dev/null", '-DFREETYPE_BUILD_TYPE="local"']
    sources = {module: [code / f"{name}.cpp" for name in names.split()] for module, names in MODULES.items()}
    # All at once, to keep every core busy. The objects are then found in the cache.
    tools.compile([source for some in sources.values() for source in some], *flags)
    for module, some in sources.items():
        tools.module(stage.root / f"matplotlib/{module}.so", *tools.compile(some, *flags), *libraries)
