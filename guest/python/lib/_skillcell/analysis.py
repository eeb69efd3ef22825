"""Reads what a script needs from its syntax tree."""

import ast
import marshal
import re
import sys
import warnings
from collections.abc import Iterable

from . import ABSENT

NETWORK_MODULES = ("aiohttp", "http.client", "httpx", "requests", "urllib.request", "urllib3")
STARTERS = {"run", "call", "check_call", "check_output", "Popen", "getoutput", "getstatusoutput"}
OS_STARTERS = {"system", "popen", "execvp", "execlp", "create_subprocess_exec", "create_subprocess_shell"}
URL = re.compile(r"https?://[\w.-]+(:\d+)?")
PROGRAM = re.compile(r"[A-Za-z][\w.+-]*")
# Names in XML and JSON Schema that are never fetched.
NAMESPACES = re.compile(r"://(www\.w3\.org|schemas\.|purl\.org|json-schema\.org)")


def analyse(file_name: str, source: bytes) -> tuple[object, ...]:
    try:
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            tree = ast.parse(source, file_name)
            code = compile(tree, file_name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return [], [], [], [], f"{type(error).__name__}: {error}".replace(f"{file_name}, ", ""), None
    imports = Imports()
    imports.read(tree.body, eager=True)
    programs: list[str] = []
    if "subprocess" in imports.names or any(f"{name}(".encode() in source for name in OS_STARTERS):
        programs = sorted(_programs(tree))
    urls = sorted(_urls(tree)) if not imports.names.isdisjoint(NETWORK_MODULES) else []
    # A script must show its own warnings when it runs, so then it is compiled again.
    bytecode = None if warned else marshal.dumps(code)
    return sorted(imports.eager), sorted(imports.lazy - imports.eager), programs, urls, None, bytecode


class Imports:
    """Standard modules are marked `std:`, or `absent:` if they are; those loaded are left out."""

    def __init__(self) -> None:
        self.eager: set[str] = set()
        self.lazy: set[str] = set()
        self.names: set[str] = set()

    def read(self, statements: Iterable[ast.AST], eager: bool) -> None:
        for node in statements:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self.add(alias.name, eager)
            elif isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
                if node.module:
                    self.add(module, eager)
                # Each name may be a submodule.
                for alias in node.names:
                    self.add(
                        f"{module}.{alias.name}" if node.module else module + alias.name, eager and not node.module
                    )
            elif isinstance(node, ast.Try):
                self.read(node.body, eager and all(map(_gives_up, node.handlers)))
                self.read([*node.handlers, *node.orelse, *node.finalbody], eager=False)
            elif isinstance(node, ast.If) and "TYPE_CHECKING" in ast.dump(node.test):
                self.read(node.orelse, eager)
            else:
                runs_now = eager and isinstance(node, (ast.With, ast.ClassDef))
                for field in ("body", "orelse", "cases"):
                    self.read(getattr(node, field, ()), runs_now)

    def add(self, name: str, eager: bool) -> None:
        self.names.add(name)
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names:
            if not eager or name in sys.modules:
                return
            name = f"absent:{top}" if top in ABSENT else f"std:{name}"
        (self.eager if eager else self.lazy).add(name)


def _gives_up(handler: ast.ExceptHandler) -> bool:
    """Whether the script ends here, so that the import that failed was not optional."""
    last = handler.body[-1]
    return isinstance(last, ast.Raise) or (isinstance(last, ast.Expr) and "exit" in ast.unparse(last).partition("(")[0])


def _programs(tree: ast.Module) -> set[str]:
    nodes = list(ast.walk(tree))
    assigned: dict[str, list[ast.expr]] = {}
    wrappers = set()
    for node in nodes:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            assigned.setdefault(node.targets[0].id, []).append(node.value)
        elif isinstance(node, ast.FunctionDef) and any(map(_starts_a_program, ast.walk(node))):
            wrappers.add(node.name)

    found = set()
    for node in nodes:
        if not isinstance(node, ast.Call) or not node.args:
            continue
        command = node.args[0]
        commands = assigned.get(command.id, []) if isinstance(command, ast.Name) else [command]
        if _starts_a_program(node):
            # Even when the name is computed, the host must know that the script starts programs.
            found |= {_first_word(command) or "$program" for command in commands} or {"$program"}
        elif isinstance(node.func, ast.Name) and node.func.id in wrappers:
            found |= {_first_word(command) for command in commands if isinstance(command, ast.List)}
    return found - {""}


def _starts_a_program(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    if isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Name):
        owner, name = node.func.value.id, node.func.attr
        return name in STARTERS if owner in ("subprocess", "sp") else owner in ("os", "asyncio") and name in OS_STARTERS
    return isinstance(node.func, ast.Name) and node.func.id in ("Popen", "check_call", "check_output")


def _first_word(command: ast.expr) -> str:
    if isinstance(command, (ast.List, ast.Tuple)) and command.elts:
        return _first_word(command.elts[0])
    if isinstance(command, ast.JoinedStr) and command.values:
        return _first_word(command.values[0])
    if isinstance(command, ast.BinOp):
        return _first_word(command.left)
    if isinstance(command, ast.Constant) and isinstance(command.value, str):
        word = command.value.partition(" ")[0]
        return word if PROGRAM.fullmatch(word) else ""
    return ""


def _urls(tree: ast.Module) -> set[str]:
    texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return {match[0] for match in map(URL.match, texts) if match and not NAMESPACES.search(match[0])}
