"""What extension modules expect of the program that loads them, and the engine lacks.

The host links a library into a package only if the package needs it, so C++ comes in three parts.
"""

import shutil
from pathlib import Path

from ..steps import HERE, run
from ..toolchain import Toolchain
from .images import c_files

BUILTINS = """
    addtf3 ashlti3 ashrti3 divtf3 divti3 eqtf2 extenddftf2 extendsftf2 fixdfti fixsfti fixtfdi fixtfsi fixunsdfti
    fixunssfti fixunstfdi fixunstfsi floatditf floatsitf floattidf floattisf floatunditf floatunsitf floatuntidf
    floatuntisf getf2 gttf2 letf2 lshrti3 lttf2 modti3 muloti4 multf3 multi3 netf2 powidf2 powisf2 subtf3 trunctfdf2
    trunctfsf2 udivti3 umodti3 unordtf2 divdc3 divsc3 muldc3 mulsc3
    """.split()
UNWINDING = "_Unwind_CallPersonality _Unwind_DeleteException _Unwind_RaiseException __wasm_lpad_context".split()
CXX_ABI = """
    abort_message cxa_aux_runtime cxa_default_handlers cxa_exception cxa_exception_storage cxa_guard cxa_handlers
    cxa_personality cxa_vector cxa_virtual fallback_malloc private_typeinfo stdlib_exception stdlib_new_delete
    stdlib_stdexcept stdlib_typeinfo
    """
CXX_CORE = """
    algorithm any bind call_once chrono condition_variable condition_variable_destructor error_category exception
    functional future hash memory memory_resource mutex mutex_destructor new_handler new_helpers optional random
    shared_mutex stdexcept string system_error thread typeinfo valarray variant vector verbose_abort
    """
CXX_STREAMS = """
    charconv filesystem/directory_entry filesystem/directory_iterator filesystem/filesystem_clock
    filesystem/filesystem_error filesystem/operations filesystem/path fstream ios ios.instantiations iostream locale
    ostream print regex ryu/d2fixed ryu/d2s ryu/f2s
    """
VISIBLE = ["-fvisibility=default", "-D_GNU_SOURCE"]


def build(tools: Toolchain, output: Path) -> None:
    rusts = Path(run("rustc", "--print=target-libdir", "--target=wasm32-wasip2").strip())
    builtins = [f"--{how}=__{name}" for name in BUILTINS for how in ("undefined", "export-if-defined")]
    missing = tools.compile([HERE / "c/missing_libc.c"], *VISIBLE, "-fno-builtin")
    tools.library(output / "c.so", *missing, *rusts.glob("libcompiler_builtins*.rlib"), *builtins)
    tools.library(output / "emscripten.so", *tools.compile([HERE / "c/emscripten.c"], *VISIBLE, "-fno-builtin"))
    _cxx(tools, output)
    _compression(tools, output / "compression.so")

    # For build systems' test programs. The real `dup` is in the engine.
    for name in ("c.so", "c++.so", "c++-streams.so"):
        shutil.copy(output / name, tools.sysroot / "lib")
    stand_in = tools.folder("dup", {"dup.c": "int dup(int descriptor) { return -1; }"}) / "dup.c"
    tools.library(tools.sysroot / "lib/dup.so", *tools.compile([stand_in], *VISIBLE))


def _cxx(tools: Toolchain, output: Path) -> None:
    llvm = tools.zig / "lib"
    flags = [*VISIBLE, "-std=c++23", f"-I{llvm}/libcxx/src", f"-I{llvm}/libcxx/libc", "-DLIBC_NAMESPACE=__llvm_libc"]
    flags += ["-D_LIBCPP_BUILDING_LIBRARY", "-DLIBCXX_BUILDING_LIBCXXABI", "-D__WASM_EXCEPTIONS__"]
    # WASI's headers lack it, and `missing_libc.c` has it fail.
    declaration = 'extern "C" long copy_file_range(int, void *, int, void *, unsigned long, unsigned);'
    flags += [f"-include{tools.folder('copy', {'copy.h': declaration})}/copy.h"]

    def cxx(project: str, names: str, *more: str) -> list[Path]:
        return tools.compile([llvm / project / f"src/{name}.cpp" for name in names.split()], *flags, *more)

    abi = ["-D_LIBCXXABI_BUILDING_LIBRARY", "-D_LIBCXXABI_HAS_NO_THREADS", "-DLIBCXXABI_NON_DEMANGLING_TERMINATE"]
    unwinding = ["-D__WASM_EXCEPTIONS__", "-D_LIBUNWIND_HIDE_SYMBOLS", f"-I{llvm}/libunwind/include"]
    unwind = tools.compile([llvm / "libunwind/src/Unwind-wasm.c"], *unwinding)
    exports = [f"--export={name}" for name in UNWINDING]
    tools.library(output / "c++.so", *unwind, *cxx("libcxxabi", CXX_ABI, *abi), *cxx("libcxx", CXX_CORE), *exports)
    tools.library(output / "c++-demangle.so", *cxx("libcxxabi", "cxa_demangle", *abi, "-Os"))
    tools.library(output / "c++-streams.so", *cxx("libcxx", CXX_STREAMS))


def _compression(tools: Toolchain, target: Path) -> None:
    """This one is linked into the engine itself, since tarfile and zipfile may need it in any script."""
    bzip2, xz = next(tools.sources["bzip2"].glob("bzip2-*")), tools.sources["xz"]
    parts = [xz / "xz/src/liblzma" / name for name in "api check common delta lz lzma rangecoder simple".split()]
    folders = [bzip2, xz, xz / "xz/src/common", *parts]
    flags = ["-DHAVE_CONFIG_H", "-DBZ_NO_STDIO", *(f"-I{folder}" for folder in folders)]
    other_builds = ("_mt", "_small", "tablegen", "cputhreads", "physmem", "_consts_gen")
    sources = [path for part in parts for path in part.glob("*.c") if not path.stem.endswith(other_builds)]
    sources += c_files(bzip2, "blocksort bzlib compress crctable decompress huffman randtable")
    own = tools.compile([HERE / "c/compression.c"], *flags)
    tools.library(target, *own, tools.archive(sources, *flags), "--no-export-dynamic")
