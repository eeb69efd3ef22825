"""Rewrites the functions that a thread waits in as generators, so that it can be parked there.

It is done as each is first called in a thread, from its source. A function that cannot be
rewritten is called as it is.
"""

import __future__

import ast
import builtins
import functools
import gc
import inspect
import io
import linecache
import opcode
import os
import time
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, MethodType
from typing import Any

import _host

from .. import LIBRARY, PACKAGES, launch
from .scheduler import Steps, Wait, stack, steps_of

# A function that uses one of these names probably waits.
SURE_SIGNS = frozenset("sleep wait wait_for acquire select communicate".split())
# These are so common that they count only in code that is followed closely.
LESSER_SIGNS = frozenset("get put join result poll read readline readlines stdin stdout stderr system".split())
CLOSELY_FOLLOWED = frozenset("threading queue subprocess selectors concurrent.futures._base".split())
# How many seconds a thread may loop before the others get a turn.
TIME_SLICE = 0.01

# Neither can be the name of one of the script's own variables or constants.
TEMPORARY, HELPERS = ".value", "\0helpers"
NOT_PLAIN = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
CALLABLES = (FunctionType, MethodType, staticmethod, classmethod)
CALLABLE_ITERATOR = type(iter(int, 0))
WITH_STATEMENT = opcode.opmap["LOAD_SPECIAL"]

_rewritten: dict[CodeType, CodeType | None] = {}
_may_wait: dict[CodeType, bool] = {}


class Paused:
    """What a rewritten call gives in place of its result, which is still to be worked out."""

    __slots__ = ("steps",)

    def __init__(self, steps: Steps[Any]) -> None:
        self.steps = steps


class Stopped:
    """A `StopIteration`, which a generator could not let out."""

    def __init__(self, error: StopIteration) -> None:
        self.error = error


def call(function: Callable[..., Any], args: Any, options: Any, is_a_thread: bool) -> Steps[Any]:
    """Gives the result, or `Stopped`. A thread's own function is rewritten even with no sign that it waits,
    since it may loop for ever."""
    result = _resumable(function, is_a_thread)(*args, **options)
    return (yield from result.steps) if type(result) is Paused else result


def _resumable(function: Any, is_forced: bool = False) -> Any:
    """What to call in this function's place."""
    kind = type(function)
    if kind is FunctionType or kind is MethodType:
        owner, plain = (function.__self__, function.__func__) if kind is MethodType else (None, function)
        steps = type(plain) is FunctionType and (steps_of.get(plain) or _generator_for(plain, owner, is_forced))
        if steps:
            bound = MethodType(steps, owner) if kind is MethodType else steps
            return lambda *args, **options: Paused(bound(*args, **options))
    elif function is os.read:
        return lambda descriptor, size: Paused(_when_readable(descriptor, lambda: os.read(descriptor, size)))
    elif kind is type(len) and function.__name__ in READERS and _is_a_pipe(function.__self__):
        reader = READERS[function.__name__]
        return lambda *args: function(*args) if args else Paused(reader(function.__self__))
    elif kind is functools.partial:
        inner = _resumable(function.func, is_forced)
        return function if inner is function.func else functools.partial(inner, *function.args, **function.keywords)
    return function


def _generator_for(function: FunctionType, owner: object, is_forced: bool) -> FunctionType | None:
    code = function.__code__
    if not (is_forced or _seems_to_wait(function, owner)):
        return None
    if code not in _rewritten:
        _rewritten[code] = _rewrite(code)
    if not (new := _rewritten[code]):
        return None
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    closure = tuple(cells[name] for name in new.co_freevars)
    return FunctionType(new, function.__globals__, None, function.__defaults__, closure, function.__kwdefaults__)


def _seems_to_wait(function: FunctionType, owner: object) -> bool:
    code = function.__code__
    if code not in _may_wait:
        # For a function that calls itself.
        _may_wait[code] = False
        _may_wait[code] = _has_signs(function, owner)
    return _may_wait[code]


def _has_signs(function: FunctionType, owner: object) -> bool:
    code = function.__code__
    is_the_scripts = not code.co_filename.startswith((LIBRARY, PACKAGES, "<frozen"))
    if function.__module__ and function.__module__.startswith("_skillcell"):
        return False
    if not SURE_SIGNS.isdisjoint(code.co_names):
        return True
    if not is_the_scripts and function.__module__ not in CLOSELY_FOLLOWED:
        return False
    if is_the_scripts and (WITH_STATEMENT in code.co_code[::2] or not LESSER_SIGNS.isdisjoint(code.co_names)):
        return True
    named = [function.__globals__.get(name) for name in code.co_names]
    named += gc.get_referents(*function.__closure__ or ())
    # Such as `subprocess.run`, and the owner's other methods.
    homes = [home for home in named if inspect.ismodule(home)] + list(type(owner).__mro__)
    named += [vars(home).get(name) for home in homes for name in code.co_names]
    functions = (getattr(each, "__func__", each) for each in named if type(each) in CALLABLES)
    return any(type(each) is FunctionType and (each in steps_of or _seems_to_wait(each, owner)) for each in functions)


def _definition_of(code: CodeType) -> ast.FunctionDef | None:
    lines = linecache.getlines(code.co_filename) or launch.inline_lines(code.co_filename)
    first = code.co_firstlineno
    if code.co_name == "<lambda>":
        nodes = ast.walk(ast.parse("".join(lines)))
        match [node for node in nodes if isinstance(node, ast.Lambda) and node.lineno == first]:
            case [only]:
                body: list[ast.stmt] = [ast.copy_location(ast.Return(only.body), only.body)]
                return ast.copy_location(ast.FunctionDef(code.co_name, only.args, body), only)
        return None
    block = "".join(inspect.getblock(lines[first - 1 :]))
    is_indented = block[:1].isspace()
    node: Any = ast.parse("\n" * (first - 1 - is_indented) + "if 1:\n" * is_indented + block).body[0]
    node = node.body[0] if is_indented else node
    return node if isinstance(node, ast.FunctionDef) and node.name == code.co_name else None


def _rewrite(code: CodeType) -> CodeType | None:
    if code.co_flags & NOT_PLAIN or not {"locals", "vars"}.isdisjoint(code.co_names):
        return None
    try:
        definition = _definition_of(code)
        new = definition and _compile_in_place_of(code, definition)
    except SyntaxError, IndexError, RecursionError:
        return None
    # The file may have changed since it was loaded.
    is_the_same = (
        new and set(new.co_varnames) >= set(code.co_varnames) and set(new.co_freevars) <= set(code.co_freevars)
    )
    if not (new and is_the_same and new.co_flags & inspect.CO_GENERATOR):
        return None
    constants = tuple(Helpers if type(each) is str and each == HELPERS else each for each in new.co_consts)
    return new.replace(co_consts=constants, co_qualname=code.co_qualname)


def _compile_in_place_of(code: CodeType, definition: ast.FunctionDef) -> CodeType:
    """Inside a function that has its free variables, and a class whose name mangles as its own does."""
    scopes = code.co_qualname.split(".")
    classes = [name for name, inner in zip(scopes, scopes[1:], strict=False) if "<locals>" not in (name, inner)]
    variables = ", ".join(name for name in code.co_freevars if name != "__class__")
    module: Any = ast.parse(f"def outer({variables}):\n class {classes[-1] if classes else '_'}: pass")
    scope = module.body[0].body[0]
    # The class must not hide the global of the same name.
    if scope.name not in code.co_freevars:
        module.body[0].body.insert(0, ast.Global([scope.name]))
    guard = _template("try: pass\nexcept StopIteration as VALUE: return HELPERS.Stopped(VALUE)", definition)
    guard.body = [Rewriter().visit(statement) for statement in definition.body]
    scope.body = [ast.copy_location(ast.FunctionDef(definition.name, _bare(definition.args), [guard]), definition)]
    flags = code.co_flags & __future__.annotations.compiler_flag
    new: CodeType = compile(ast.fix_missing_locations(module), code.co_filename, "exec", flags, dont_inherit=True)
    for _ in ("outer", "class", "function"):
        new = next(each for each in new.co_consts if isinstance(each, CodeType))
    return new


def _bare(arguments: ast.arguments) -> ast.arguments:
    """Defaults and annotations belong to the function, and not to its code."""
    arguments.defaults, arguments.kw_defaults = [], [None] * len(arguments.kwonlyargs)
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    return arguments


def _template(source: str, place: Any, **parts: ast.expr) -> Any:
    """The first statement of `source`, at this place in the file, with its capitalised names filled in."""

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            node.id = TEMPORARY if node.id == "VALUE" else node.id
            helpers = ast.copy_location(ast.Constant(HELPERS), place)
            return helpers if node.id == "HELPERS" else parts.get(node.id, node)

    statement = ast.parse(source).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
        if isinstance(node, ast.ExceptHandler):
            node.name = TEMPORARY
    return Filler().visit(statement)


class Rewriter(ast.NodeTransformer):
    """Calls are still made from the function's own frame, where `super()` and logging look."""

    def _leave_alone(self, node: ast.AST) -> ast.AST:
        return node

    # Nothing can yield for the function from inside these.
    visit_FunctionDef = visit_AsyncFunctionDef = visit_ClassDef = visit_Lambda = visit_TypeAlias = _leave_alone
    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _leave_alone

    def _waited_for(self, value: ast.expr) -> Any:
        # The temporary is cleared, or it would keep the value alive.
        result = "HELPERS.result((yield from VALUE.steps)) if HELPERS.type(VALUE := CALL) is HELPERS.Paused else VALUE"
        return _template(f"({result}, VALUE := None)[0]", value, CALL=value).value

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in vars(builtins):
            return node
        node.func = _template("HELPERS.resumable(FUNCTION)", node.func, FUNCTION=node.func).value
        return self._waited_for(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        node.value = node.value and self.visit(node.value)
        return node

    def visit_With(self, node: ast.With) -> Any:
        self.generic_visit(node)
        for item in node.items:
            entering = _template("HELPERS.entering(MANAGER)", item.context_expr, MANAGER=item.context_expr)
            item.context_expr = self._waited_for(entering.value)
        return node

    def visit_While(self, node: ast.While) -> Any:
        self.generic_visit(node)
        node.body.insert(0, _template("if HELPERS.has_had_its_turn(): yield HELPERS.Wait(timeout=0)", node))
        return node

    def visit_For(self, node: ast.For) -> Any:
        self.generic_visit(node)
        waiting = _template("if HELPERS.type(VALUE) is HELPERS.Wait: yield VALUE; continue", node)
        assignment = _template("TARGET = VALUE", node, TARGET=node.target)
        node.target = ast.copy_location(ast.Name(TEMPORARY, ast.Store()), node)
        node.iter = _template("HELPERS.paced(ITEMS)", node.iter, ITEMS=node.iter).value
        node.body[:0] = [waiting, assignment]
        return node


def _is_a_pipe(file: Any) -> bool:
    try:
        return type(file) in (io.TextIOWrapper, io.BufferedReader, io.FileIO) and _host.kind_of(file.fileno()) == "pipe"
    except ValueError:
        return False


def _when_readable[T](descriptor: int, read: Callable[[], T]) -> Steps[T]:
    if _host.kind_of(descriptor) == "pipe" and os.get_blocking(descriptor):
        yield Wait([("readable", _host.share(descriptor))])
    return read()


def _read_line(pipe: Any) -> Steps[Any]:
    _host.read_by_line(pipe.fileno())
    return (yield from _when_readable(pipe.fileno(), pipe.readline))


def _read_lines(pipe: Any) -> Steps[Any]:
    lines = []
    while line := (yield from _read_line(pipe)):
        lines.append(line)
    return lines


def _read_all(pipe: Any) -> Steps[Any]:
    if type(pipe) is io.TextIOWrapper:
        return "".join((yield from _read_lines(pipe)))
    pieces, read = [], getattr(pipe, "read1", pipe.read)
    while piece := (yield from _when_readable(pipe.fileno(), lambda: read(1 << 16))):
        pieces.append(piece)
    return b"".join(pieces)


READERS = {"readline": _read_line, "readlines": _read_lines, "read": _read_all}


class Helpers:
    """What rewritten code calls. It has this class among its constants."""

    Paused, Stopped, Wait, type, resumable = Paused, Stopped, Wait, type, _resumable
    turn_ends = 0.0

    @staticmethod
    def result(value: Any) -> Any:
        if type(value) is Stopped:
            raise value.error
        return value

    @staticmethod
    def has_had_its_turn() -> bool:
        if (now := time.monotonic()) < Helpers.turn_ends or _host.transactions():
            return False
        Helpers.turn_ends = now + TIME_SLICE
        return True

    @staticmethod
    def entering(manager: Any) -> Any:
        """Waits until a lock or its like can be had at once."""
        is_free = getattr(type(manager), "_is_free_to_enter", None)
        waiter = stack[-1].ident
        if not is_free or is_free(manager, waiter):
            return manager

        def until_free() -> Steps[Any]:
            while not is_free(manager, waiter):
                yield Wait(is_met=lambda: is_free(manager, waiter))
            return manager

        return Paused(until_free())

    @staticmethod
    def paced(items: Any) -> Any:
        """For a loop over a pipe or over `iter(function, end)`, the items with the waits between them."""
        if _is_a_pipe(items):
            return _each_result(items.readline, "" if type(items) is io.TextIOWrapper else b"")
        if type(items) is CALLABLE_ITERATOR and len(parts := items.__reduce__()[1]) == 2:
            return _each_result(*parts)
        return items


def _each_result(function: Callable[[], Any], end: object) -> Iterator[Any]:
    while type(item := (yield from call(function, (), {}, False))) is not Stopped and item != end:
        yield item
