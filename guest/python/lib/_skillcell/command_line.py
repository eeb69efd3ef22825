"""The options of `python3`, and the variables that stand for them."""

import importlib
import sys
from typing import Any, NoReturn

# What `-O` has been given, which the script's own files are compiled with.
optimization = 0

# These change nothing here: there is no user site, no buffering and no bytecode to write, and text is UTF-8.
INERT_FLAGS = "BbqRSsu"
INERT_X_OPTIONS = {"utf8", "dev", "faulthandler", "frozen_modules", "pycache_prefix", "no_debug_ranges"}


class CommandLine:
    # "file", "-c", "-m", and "-" or "" for standard input.
    mode = ""
    target = ""
    arguments: list[str]
    flags = ""
    warnings: tuple[str, ...] = ()
    x_options: tuple[str, ...] = ()
    # The script's folder is left off the search path.
    has_safe_path = False

    def without_ignored(self, env: dict[str, str]) -> dict[str, str]:
        if "E" in self.flags or "I" in self.flags:
            return {name: value for name, value in env.items() if not name.startswith("PYTHON")}
        return env


def refuse(message: str) -> NoReturn:
    print(f"python3: {message}", file=sys.stderr)
    sys.exit(2)


def parse(args: list[str], env: dict[str, str]) -> CommandLine:
    line = CommandLine()
    while not line.mode and args and args[0].startswith("-") and args[0] != "-":
        option, args = args[0], args[1:]
        if option in ("-V", "--version"):
            print("Python", sys.version.split()[0])
            sys.exit(0)
        if option == "--":
            break
        rest = option[1:].lstrip(INERT_FLAGS + "EIOP")
        line.flags += option[1:].removesuffix(rest)
        if not rest:
            continue
        flag, operand = "-" + rest[0], rest[1:]
        if flag not in ("-c", "-m", "-W", "-X"):
            refuse(f"the option -{rest} is not available in WebAssembly")
        if not operand:
            if not args:
                refuse(f"the option {flag} needs an argument")
            operand, args = args[0], args[1:]
        if flag == "-W":
            line.warnings += (operand,)
        elif flag == "-X":
            line.x_options += (operand,)
        else:
            line.mode, line.target = flag, operand
    if not line.mode and args:
        line.mode, line.target = ("-", "") if args[0] == "-" else ("file", args[0])
        args = args[1:]
    line.arguments = args
    line.has_safe_path = "I" in line.flags or "P" in line.flags or bool(line.without_ignored(env).get("PYTHONSAFEPATH"))
    return line


def apply(line: CommandLine, env: dict[str, str]) -> None:
    global optimization
    if level := env.get("PYTHONOPTIMIZE", "").lstrip("0") or "O" in line.flags:
        optimization = max(line.flags.count("O"), 2 if level == "2" else 1)
    if filters := [*filter(None, env.get("PYTHONWARNINGS", "").split(",")), *line.warnings]:
        sys.warnoptions[:] = filters
        importlib.import_module("_py_warnings")._processoptions(filters)
    if setting := env.get("PYTHONIOENCODING"):
        _set_encoding(*setting.split(":", 1))
    if digits := env.get("PYTHONINTMAXSTRDIGITS"):
        sys.set_int_max_str_digits(int(digits))
    for option in line.x_options:
        name, has_value, value = option.partition("=")
        sys._xoptions[name] = value if has_value else True
        if name == "int_max_str_digits":
            sys.set_int_max_str_digits(int(value))
        elif name not in INERT_X_OPTIONS:
            refuse(f"the option -X {name} is not available in WebAssembly")


def _set_encoding(encoding: str, errors: str = "") -> None:
    streams: tuple[Any, ...] = (sys.stdin, sys.stdout, sys.stderr)
    for stream in streams:
        handler = "backslashreplace" if stream is sys.stderr else errors or "strict"
        stream.reconfigure(encoding=encoding or None, errors=handler)
