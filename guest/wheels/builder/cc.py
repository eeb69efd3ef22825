"""`cc` and `c++` for the engine, as meson and CMake expect them: cc.py ZIG_FOLDER SYSROOT c|c++ ARGUMENT...

`zig cc` would bring its own libc and libc++, so Zig's plain clang and wasm-ld are called.
"""

import os
import subprocess
import sys
import tempfile

ZIG, SYSROOT, LANGUAGE, *ARGUMENTS = sys.argv[1:]

FLAGS = """
    --target=wasm32-wasip1 -nostdinc -fPIC -ffunction-sections -fdata-sections -Qunused-arguments
    -fwasm-exceptions -mllvm -wasm-enable-sjlj
    -D_WASI_EMULATED_SIGNAL -D_WASI_EMULATED_GETPID -D_WASI_EMULATED_PROCESS_CLOCKS -D_WASI_EMULATED_MMAN
    """.split()
# libc++ as Emscripten configures it, so that one build of it serves other people's wheels too.
LIBCXX = """
    ABI_VERSION=2 ABI_NAMESPACE=__2 HAS_THREADS HAS_THREAD_API_PTHREAD HAS_MONOTONIC_CLOCK HAS_TERMINAL HAS_MUSL_LIBC
    HAS_FILESYSTEM HAS_RANDOM_DEVICE HAS_LOCALIZATION HAS_UNICODE HAS_WIDE_CHARACTERS PSTL_BACKEND_SERIAL
    HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0 HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE
    ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE
    """.split()
NEVER_LINKS = {"-c", "-E", "-S", "-v", "--version", "-dumpmachine", "--print-search-dirs"}
SOURCES = (".c", ".cc", ".cpp", ".cxx")


def for_the_engine(argument: str) -> str:
    """meson finds the headers of the build machine's Python and numpy."""
    if argument.startswith("-I") and argument.endswith("/include/python3.14"):
        return f"-I{SYSROOT}/include"
    if argument.startswith("-I") and argument.endswith("/site-packages/numpy/_core/include"):
        return f"-I{os.environ['NUMPY_INCLUDE']}"
    # Every byte is compiled again on each user's machine, and -O3 adds many.
    return "-O2" if argument == "-O3" else argument


def clang(arguments: list[str]) -> int:
    headers = ["include", "libc/include/wasm-wasi-musl", "libc/include/generic-musl"]
    flags = list(FLAGS)
    if LANGUAGE == "c++":
        headers[:0] = ["libcxx/include", "libcxxabi/include"]
        flags += [f"-D_LIBCPP_{setting}" for setting in LIBCXX]
    flags += [f"-isystem{ZIG}/lib/{folder}" for folder in headers]
    kept = [for_the_engine(word) for word in arguments if not word.startswith(("-pthread", "-flto"))]
    return subprocess.call([f"{ZIG}/zig", "clang", *flags, *kept, f"-I{SYSROOT}/include"])


def link(scratch: str) -> int:
    at = ARGUMENTS.index("-o")
    output, words = ARGUMENTS[at + 1], ARGUMENTS[:at] + ARGUMENTS[at + 2 :]
    objects = [word for word in words if word.endswith((".o", ".obj", ".a"))]
    sources = [word for word in words if word.endswith(SOURCES)]
    flags = [word for word in words if word not in objects + sources and not word.startswith(("-Wl,", "-l", "-shared"))]
    for number, source in enumerate(sources):
        objects.insert(0, f"{scratch}/{number}.o")
        if failed := clang([*flags, "-c", source, "-o", objects[0]]):
            return failed
    if "-shared" in words:
        module = os.path.basename(output).partition(".")[0]
        options = ["-Bsymbolic", "--no-export-dynamic", "--unresolved-symbols=import-dynamic", "--strip-all"]
        options += [f"--export=PyInit_{module}", *(word[4:] for word in words if word.startswith("-Wl,--export="))]
    else:
        # A program is only ever a build system's probe. It links if the engine has what it calls.
        options = ["--unresolved-symbols=report-all", *(entry.path for entry in os.scandir(f"{SYSROOT}/lib"))]
        options += [f"--export-if-defined={name}" for name in ("main", "__main_argc_argv", "__main_void")]
    return subprocess.call([f"{ZIG}/zig", "wasm-ld", "-shared", "--experimental-pic", *objects, *options, "-o", output])


if "-Wl,--version" in ARGUMENTS or "-Wl,-v" in ARGUMENTS:
    sys.exit(subprocess.call([f"{ZIG}/zig", "wasm-ld", "--version"]))
if NEVER_LINKS.intersection(ARGUMENTS) or "-o" not in ARGUMENTS:
    sys.exit(clang(ARGUMENTS))
with tempfile.TemporaryDirectory() as folder:
    sys.exit(link(folder))
