"""Lists a file's imports in order, and says how many of them could be done ahead of it."""

import ast
import sys
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from . import ABSENT

type Timing = Literal["at-start", "member", "later"]

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
# Standard functions that change the whole process, besides those whose names start with "set".
SETTERS = {"basicConfig", "chdir", "filterwarnings", "putenv", "seed", "simplefilter", "tzset", "unsetenv"}
MUTATORS = {"append", "clear", "extend", "insert", "pop", "remove", "update"}


class Dependency(NamedTuple):
    name: str
    origin: Literal["standard", "absent", "search"]
    timing: Timing


class Imports:
    def __init__(self, tree: ast.Module) -> None:
        # A dict, to keep the order and drop repeats.
        self.found: dict[Dependency, None] = {}
        self.first_effect: int | None = None
        self.names: set[str] = set()
        # The file's variables that hold something standard, and those that hold any other code.
        self._standard: set[str] = set()
        self._unknown: set[str] = set()
        for statement in tree.body:
            if self.first_effect is None and any(map(self._has_effect, _run_on_import(statement))):
                self.first_effect = len(self.found)
            self._read([statement], "at-start", is_deferred=False)

    def _read(self, statements: Iterable[ast.AST], timing: Timing, is_deferred: bool) -> None:
        for node in statements:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self._add(alias.name, timing, is_deferred, alias.asname or alias.name.partition(".")[0])
            elif isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
                if node.module:
                    self._add(module, timing, is_deferred)
                for alias in node.names:
                    name = f"{module}.{alias.name}" if node.module else module + alias.name
                    is_member = node.module and timing == "at-start"
                    self._add(name, "member" if is_member else timing, is_deferred, alias.asname or alias.name)
            elif isinstance(node, ast.Try):
                self._read(node.body, timing if all(map(_gives_up, node.handlers)) else "later", is_deferred)
                for handler in node.handlers:
                    self._read([handler], "later", is_deferred or _gives_up(handler))
                self._read([*node.orelse, *node.finalbody], "later", is_deferred)
            elif isinstance(node, ast.If) and "TYPE_CHECKING" in ast.dump(node.test):
                self._read(node.orelse, timing, is_deferred)
            else:
                if isinstance(node, FUNCTIONS) and not is_deferred:
                    self._unknown.add(getattr(node, "name", ""))
                inner = timing if isinstance(node, (ast.With, ast.ClassDef)) else "later"
                for field in ("body", "orelse", "cases"):
                    self._read(getattr(node, field, ()), inner, is_deferred or _is_deferred(node))

    def _add(self, name: str, timing: Timing, is_deferred: bool, variable: str = "") -> None:
        self.names.add(name)
        top = name.partition(".")[0]
        is_standard = top in sys.stdlib_module_names
        if not is_deferred:
            (self._standard if is_standard else self._unknown).add(variable)
        if not is_standard:
            # It may well be loaded here, and what follows must not overtake it.
            if timing == "later" and not is_deferred and self.first_effect is None:
                self.first_effect = len(self.found)
            self.found[Dependency(name, "search", timing)] = None
        elif top in ABSENT:
            if timing == "at-start":
                self.found[Dependency(top, "absent", timing)] = None
        elif timing != "later" and not is_loaded(name):
            self.found[Dependency(name, "standard", timing)] = None

    def _has_effect(self, node: ast.AST) -> bool:
        """Whether it calls code that is not standard, or changes a module."""
        if isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load):
            root = _names(node)[0]
            return root in self._standard or root in self._unknown
        if not isinstance(node, ast.Call):
            return False
        names = _names(node.func)
        root, last = names[0], names[-1]
        # The host follows a longer search path by itself.
        if root in self._standard and names[:2] != ["sys", "path"]:
            return last.startswith("set") or last in SETTERS or last in MUTATORS
        return root in self._unknown


def is_loaded(name: str) -> bool:
    """Whether `name` is a loaded module, or something that `from` could take out of one."""
    parent, _, member = name.rpartition(".")
    if name in sys.modules:
        return True
    module = sys.modules.get(parent)
    return module is not None and (member in vars(module) or not hasattr(module, "__path__"))


def _names(node: ast.AST) -> list[str]:
    """["a", "b", "c"] for `a.b[0].c`. The first is empty unless the expression starts at a variable."""
    names = []
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        names += [node.attr] if isinstance(node, ast.Attribute) else []
        node = node.value
    return [node.id if isinstance(node, ast.Name) else "", *reversed(names)]


def _is_deferred(node: ast.AST) -> bool:
    """Whether importing the file leaves this node's body unrun."""
    if isinstance(node, ast.If) and isinstance(node.test, ast.Compare):
        return _names(node.test.left) == ["__name__"]
    return isinstance(node, FUNCTIONS)


def _run_on_import(statement: ast.AST) -> Iterator[ast.AST]:
    pending = [statement]
    while pending:
        node = pending.pop()
        yield node
        if not _is_deferred(node) and not (isinstance(node, ast.ExceptHandler) and _gives_up(node)):
            pending += ast.iter_child_nodes(node)


def _gives_up(handler: ast.ExceptHandler) -> bool:
    """Whether the script ends here, so that the import that failed was not optional."""
    last = handler.body[-1]
    return isinstance(last, ast.Raise) or (isinstance(last, ast.Expr) and "exit" in ast.unparse(last).partition("(")[0])
