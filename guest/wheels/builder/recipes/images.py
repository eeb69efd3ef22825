"""Pillow, and the libraries for pictures and fonts."""

from pathlib import Path

from ..stage import Stage
from ..toolchain import Toolchain

ZLIB = "adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil"
FREETYPE = """
    autofit/autofit base/ftbase base/ftbbox base/ftbdf base/ftbitmap base/ftdebug base/ftfstype base/ftglyph base/ftinit
    base/ftmm base/ftstroke base/ftsynth base/ftsystem base/fttype1 bdf/bdf cff/cff cid/type1cid gzip/ftgzip lzw/ftlzw
    pcf/pcf pfr/pfr psaux/psaux pshinter/pshinter psnames/psnames raster/raster sdf/sdf sfnt/sfnt smooth/smooth svg/svg
    truetype/truetype type1/type1 type42/type42 winfonts/winfnt
    """
OPENJPEG = """
    bio cio dwt event function_list ht_dec image invert j2k jp2 mct mqc openjpeg opj_clock opj_malloc pi sparse_array
    t1 t2 tcd tgt thread
    """
JPEG_OFF = "WITH_SIMD ENABLE_SHARED WITH_TURBOJPEG WITH_TOOLS WITH_TESTS"
TIFF_OFF = "tiff-tools tiff-tests tiff-contrib tiff-docs tiff-cxx tiff-install libdeflate jbig lerc lzma webp zstd"


def c_files(folder: Path, names: str) -> list[Path]:
    return [folder / f"{name}.c" for name in names.split()]


def freetype(tools: Toolchain, stage: Stage) -> tuple[str, Path]:
    """Returns the flag for its headers, and the library."""
    source = tools.sources["freetype"]
    stage.credit("freetype", source, "docs/FTL.TXT")
    headers = f"-I{source}/include"
    return headers, tools.archive(c_files(source / "src", FREETYPE), "-DFT2_BUILD_LIBRARY", headers)


def pillow(tools: Toolchain, stage: Stage) -> None:
    code = stage.source / "src"
    stage.copy(code / "PIL", "PIL")

    def module(name: str, more: list[Path], flags: list[str], *libraries: Path) -> None:
        objects = tools.compile([code / f"{name}.c", *more], f'-DPILLOW_VERSION="{stage.version}"', *flags)
        tools.module(stage.root / "PIL" / f"{name}.so", *objects, *libraries)

    core = [*c_files(code, "decode display encode map outline path"), *code.glob("libImaging/*.c")]
    flags, libraries = _codecs(tools, stage)
    module("_imaging", core, flags, *libraries)
    module("_imagingmath", [], [])
    module("_imagingmorph", [], [])

    modes = [code / "libImaging/Mode.c"]
    headers, library = freetype(tools, stage)
    module("_imagingft", modes, [headers], library)
    lcms = tools.sources["lcms2"] / "vendor"
    flags = [f"-I{lcms}/include", "-DCMS_NO_PTHREADS"]
    module("_imagingcms", modes, flags, tools.archive(lcms.glob("src/*.c"), *flags))
    stage.credit("lcms2", lcms)
    webp = tools.sources["libwebp"] / "vendor"
    library = tools.archive([*webp.glob("src/*/*.c"), *webp.glob("sharpyuv/*.c")], f"-I{webp}")
    module("_webp", modes, [f"-I{webp}/src"], library)
    stage.credit("libwebp", webp, "PATENTS")


def _codecs(tools: Toolchain, stage: Stage) -> tuple[list[str], list[Path]]:
    """zlib, JPEG, TIFF and JPEG 2000: the flags that turn them on, and their libraries."""
    zlib, jpeg = tools.sources["zlib"] / "src/zlib", tools.sources["libjpeg-turbo"] / "libjpeg-turbo"
    tiff, openjpeg = tools.sources["libtiff"] / "libtiff", tools.sources["openjpeg"]
    for name, folder in {"zlib": zlib, "libtiff": tiff, "openjpeg": openjpeg / "vendor"}.items():
        stage.credit(name, folder)
    stage.credit("libjpeg-turbo", jpeg, "README.ijg")

    libz = tools.archive(c_files(zlib, ZLIB))
    jpeg_build = tools.cmake(jpeg, "jpeg-static", *(f"{name}=OFF" for name in JPEG_OFF.split()))
    found = [f"ZLIB_INCLUDE_DIR={zlib}", f"ZLIB_LIBRARY={libz}", f"JPEG_LIBRARY={jpeg_build}/libjpeg.a"]
    found += [f"JPEG_INCLUDE_DIR={jpeg}/src", f"CMAKE_C_FLAGS=-I{jpeg_build}"]
    tiff_build = tools.cmake(tiff, "tiff", *(f"{name}=OFF" for name in TIFF_OFF.split()), *found)
    jp2 = openjpeg / "vendor/src/lib/openjp2"
    folders = [zlib, jpeg / "src", jpeg_build, tiff / "libtiff", tiff_build / "libtiff", jp2, openjpeg / "config"]
    flags = [*(f"-I{folder}" for folder in folders), "-DOPJ_STATIC"]
    libjp2 = tools.archive(c_files(jp2, OPENJPEG), *flags, "-DMUTEX_stub", "-DOPJ_HAVE_POSIX_MEMALIGN")
    flags += [f"-DHAVE_{name}" for name in ("LIBZ", "LIBJPEG", "LIBTIFF", "OPENJPEG")]
    return flags, [tiff_build / "libtiff/libtiff.a", libjp2, jpeg_build / "libjpeg.a", libz]
