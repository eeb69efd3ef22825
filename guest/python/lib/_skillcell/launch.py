"""Runs one `python3` command line, from its options to its exit code."""

import _imp
import atexit
import builtins
import gc
import importlib
import io
import marshal
import os
import posix
import re
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType

import _host

from . import ABSENT, as_module, command_line, own_code

# Both are filled in by the snapshot.
at_start: list[Callable[[], object]] = []
before_exit: list[Callable[[], None]] = []
# Each is given the environment, and says whether this run would have imported the snapshot's modules differently.
objections: list[Callable[[dict[str, str]], bool]] = []
# Top-level modules that are loaded already, and that a native interpreter would not have.
imported_ahead: set[str] = set()
_is_running = False

# The source of a program that has no file, by the name that its code has.
_inline: dict[str, bytes] = {}

# As in wit/conventions.rs.
START_AFRESH = -(2**31)
RELATIVE_IMPORT = re.compile(rb"^[ \t]*from[ \t]+\.", re.MULTILINE)


def launch(argv: list[str], variables: Sequence[tuple[str, str]], cwd: str) -> int:
    global _is_running
    _is_running = True
    env = dict(variables)
    os.environ._data.update({k.encode(): v.encode() for k, v in variables})  # type: ignore[attr-defined]
    sys.orig_argv = argv
    loaded, was_interrupted = len(sys.modules), False
    try:
        posix.chdir(cwd)
        if any(objects(env) for objects in objections):
            return START_AFRESH
        if _host.kind_of(0) == "file":
            # The snapshot's has already found that it cannot seek.
            sys.stdin = sys.__stdin__ = open(0, errors=sys.stdin.errors, newline="\n", closefd=False)  # type: ignore[misc]
        _execute(argv[1:], env)
        code = 0
    except BaseException as error:
        code = _exit_code(error)
        was_interrupted = isinstance(error, KeyboardInterrupt)
    code = _finish(code, loaded)
    if was_interrupted:
        # As natively, its parent is to see that the signal ended it.
        signal = importlib.import_module("signal")
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.kill(os.getpid(), signal.SIGINT)
    return code


def compile_source(source: bytes, path: str) -> CodeType:
    """Takes the bytecode that the host has kept for this text, if it has any."""
    bytecode = None if command_line.optimization else _host.bytecode(source)
    if bytecode is None:
        return compile(source, path, "exec", dont_inherit=True, optimize=command_line.optimization)
    code: CodeType = marshal.loads(bytecode)
    _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
    return code


def inline_lines(path: str) -> list[str]:
    return io.StringIO(_inline.get(path, b"").decode(errors="replace"), None).readlines()


def once_running(action: Callable[[], object]) -> None:
    """For our patches to packages: does it now, unless this is a snapshot in the making."""
    if _is_running:
        action()
    else:
        at_start.append(action)


def assume_absent(path: str) -> bool:
    """For the same. In a snapshot in the making it is true, and runs that have this file do not use the snapshot."""
    if not _is_running:
        objections.append(lambda env: can_see(os.path.expanduser(path)))
    return not _is_running


def can_see(path: str) -> bool:
    """Unlike `os.path.exists`, it leaves no denial in the report."""
    return _host.mode(os.path.abspath(path)) is not None


def forget(names: set[str]) -> None:
    """Has these top-level modules imported afresh."""
    for name in [name for name in sys.modules if name.partition(".")[0] in names]:
        del sys.modules[name]


def _execute(args: list[str], env: dict[str, str]) -> None:
    line = command_line.parse(args, env)
    mode, target, rest, env = line.mode, line.target, line.arguments, line.without_ignored(env)
    command_line.apply(line, env)
    own_code.enforce()
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__builtins__ = builtins  # type: ignore[attr-defined]
    source, path, folder = b"", "", ""
    if mode == "file":
        sys.argv = [target, *rest]
        path = os.path.join(os.getcwd(), target)
        if refusal := _host.admit(path, "/"):
            command_line.refuse(refusal)
        try:
            with open(path, "rb", buffering=0) as file:
                source = file.readall()
        except IsADirectoryError:
            mode, folder, target = "-m", path, "__main__"
        except OSError as error:
            command_line.refuse(f"can't open file {path!r}: [Errno {error.errno}] {error.strerror}")
        else:
            folder = os.path.dirname(os.path.realpath(path) if os.path.islink(path) else path)
            main.__file__, main.__cached__ = path, None  # type: ignore[attr-defined]
            main.__loader__ = SourceFileLoader("__main__", path)
    elif mode == "-m":
        sys.argv, folder = [mode, *rest], os.getcwd()
    else:
        sys.argv = [mode, *rest]
        path = "<string>" if mode == "-c" else "<stdin>"
        source = _inline[path] = target.encode() if mode == "-c" else sys.stdin.buffer.read()

    first = [] if line.has_safe_path and target != "__main__" else [folder]
    first += filter(None, env.get("PYTHONPATH", "").split(":"))
    sys.path[:0] = first
    if "SKILL_DIR" in env:
        sys.path.append(env["SKILL_DIR"])
    for entry in first:
        _unshadow(entry)
    for hook in at_start:
        hook()

    if mode == "-m":
        import runpy

        if target == "__main__":
            runpy._run_module_as_main(target, alter_argv=False)  # type: ignore[attr-defined]
        else:
            runpy._run_module_as_main(target)  # type: ignore[attr-defined]
    else:
        if mode == "file" and b"from ." in source and RELATIVE_IMPORT.search(source):
            as_module.place_in_package(main, source, folder)
        exec(compile_source(source, path), main.__dict__)


def _unshadow(folder: str) -> None:
    """A script's own `token.py` must win over a module that only the snapshot has loaded."""
    try:
        names = os.listdir(folder or ".")
    except OSError:
        return
    modules = {name[:-3] for name in names if name.endswith(".py")} & imported_ahead
    packages = imported_ahead.intersection(names)
    modules.update(p for p in packages if os.path.isfile(os.path.join(folder, p, "__init__.py")))
    if modules:
        forget(modules)


def _exit_code(error: BaseException) -> int:
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return (error.code or 0) & 0xFF
        print(error.code, file=sys.stderr)
        return 1
    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals is globals():
        trace = trace.tb_next
    if isinstance(error, ModuleNotFoundError) and error.name:
        if error.name in ABSENT:
            _host.absent_module(error.name.lstrip("_"))
        else:
            _host.missing_module(error.name)
    try:
        sys.excepthook(type(error), error.with_traceback(trace), trace)
    except SystemExit as request:
        return _exit_code(request)
    return 130 if isinstance(error, KeyboardInterrupt) else 1


def _finish(code: int, loaded: int) -> int:
    """Does what scripts can observe of finalising the interpreter, without tearing it down."""
    for hook in before_exit:
        try:
            hook()
        except BaseException as error:
            code = _exit_code(error)
    atexit._run_exitfuncs()
    # The snapshot's objects are frozen, so these are only the script's.
    kinds = set(map(type, gc.get_objects()))
    if any(hasattr(kind, "__del__") for kind in kinds):
        _flush_files()
        # Finalisers finish what was left open, such as a zip file's index.
        for name in ["__main__", *list(sys.modules)[loaded:]]:
            sys.modules.pop(name, None)
        gc.collect()
        _flush_files()
    try:
        sys.stdout.flush()
    except AttributeError, ValueError:
        pass
    return code


def _flush_files() -> None:
    for item in gc.get_objects():
        if issubclass(type(item), (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)):
            try:
                item.flush()
            except ValueError:
                pass
