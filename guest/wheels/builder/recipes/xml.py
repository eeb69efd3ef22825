"""lxml, with libxml2 and libxslt. Its source package has the C that Cython made."""

import re
from pathlib import Path

from ..stage import Stage
from ..toolchain import Toolchain

XSLT_HAS = """
    CLOCK_GETTIME GETTIMEOFDAY GMTIME_R LOCALE_H LOCALTIME_R SNPRINTF STAT STRXFRM_L SYS_STAT_H SYS_TIME_H SYS_TYPES_H
    UNISTD_H VSNPRINTF
    """.split()


def lxml(tools: Toolchain, stage: Stage) -> None:
    options = [f"-D{part}=disabled" for part in "docs history http modules python readline threads zlib".split()]
    # Its catalog is sought where a miss is not reported as a denial.
    options += ["--default-library=static", "-Diconv=enabled", "--sysconfdir=/.skillcell/packages"]
    # The engine has it, and WASI's headers do not.
    options += [f"-Dc_args=-include {tools.folder('dup', {'dup.h': 'int dup(int descriptor);'})}/dup.h"]
    xml, xslt = tools.meson(tools.sources["libxml2"], *options), tools.sources["libxslt"]
    settings = _xslt_settings(tools, xslt)
    code = stage.source / "src/lxml"
    folders = [xml / "include/libxml2", settings, settings / "libxslt", xslt, code, code / "includes"]
    includes = [f"-I{folder}" for folder in folders]
    libraries = tools.archive(xslt.glob("lib*xslt/*.c"), "-D_GNU_SOURCE", *includes), next(xml.rglob("libxml2.a"))

    stage.copy(code, "lxml")
    sources = [code / f"{name}.c" for name in ("_elementpath", "etree", "objectify")]
    objects = tools.compile(sources, "-DCYTHON_CLINE_IN_TRACEBACK=0", *includes)
    for source, compiled in zip(sources, objects, strict=True):
        tools.module(stage.root / "lxml" / f"{source.stem}.so", compiled, *libraries)
    stage.credit("libxml2", tools.sources["libxml2"])
    stage.credit("libxslt", xslt)


def _xslt_settings(tools: Toolchain, xslt: Path) -> Path:
    """The headers that its `configure` would write."""
    configure = (xslt / "configure.ac").read_text()
    major, minor, micro = (int(number) for number in re.findall(r"m4_define\(\[M\w+_VERSION\], \[(\d+)", configure))
    extensions = [int(number) for number in re.findall(r"(?m)^LIBEXSLT_M\w+_VERSION=(\d+)", configure)]
    values = {"VERSION": f"{major}.{minor}.{micro}", "WITH_PROFILER": "1"}
    for name, parts in [("LIBXSLT", [major, minor, micro]), ("LIBEXSLT", extensions)]:
        values[f"{name}_VERSION"] = ".".join(map(str, parts))
        values[f"{name}_VERSION_NUMBER"] = str(parts[0] * 10000 + parts[1] * 100 + parts[2])

    def value(match: re.Match[str]) -> str:
        return values.get(match[1], "0" if match[1].startswith("WITH_") else "")

    headers = ["libxslt/xsltconfig.h", "libexslt/exsltconfig.h"]
    files = {name: re.sub(r"@(\w+)@", value, (xslt / f"{name}.in").read_text()) for name in headers}
    return tools.folder("xslt", {**files, "config.h": "".join(f"#define HAVE_{name} 1\n" for name in XSLT_HAS)})
