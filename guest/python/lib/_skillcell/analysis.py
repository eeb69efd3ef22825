"""Reads what a script needs from its syntax tree."""

import ast
import marshal
import re
import warnings

from .imports import Imports

NETWORK_MODULES = ("aiohttp", "http.client", "httpx", "requests", "urllib.request", "urllib3")
STARTERS = {"run", "call", "check_call", "check_output", "Popen", "getoutput", "getstatusoutput"}
OS_STARTERS = {"system", "popen", "execvp", "execlp", "create_subprocess_exec", "create_subprocess_shell"}
URL = re.compile(r"https?://[\w.-]+(:\d+)?")
PROGRAM = re.compile(r"[A-Za-z][\w.+-]*")
# Names in XML and JSON Schema that are never fetched.
NAMESPACES = re.compile(r"://(www\.w3\.org|schemas\.|purl\.org|json-schema\.org)")


def analyse(file_name: str, source: bytes) -> tuple[object, ...]:
    """Returns the fields of `analysis` in wit/engine.wit."""
    try:
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            tree = ast.parse(source, file_name)
            code = compile(tree, file_name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return [], None, False, [], [], f"{type(error).__name__}: {error}".replace(f"{file_name}, ", ""), None
    imports = Imports(tree)
    programs: set[str] = set()
    if "subprocess" in imports.names or any(f"{name}(".encode() in source for name in OS_STARTERS):
        programs = _programs(tree)
    urls = sorted(_urls(tree)) if not imports.names.isdisjoint(NETWORK_MODULES) else []
    # A script must show its own warnings when it runs, so then it is compiled again.
    bytecode = None if warned else marshal.dumps(code)
    return list(imports.found), imports.first_effect, bool(programs), sorted(programs - {""}), urls, None, bytecode


def _programs(tree: ast.Module) -> set[str]:
    """An empty name stands for a program whose name is computed."""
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
            found |= set(map(_first_word, commands)) or {""}
        elif isinstance(node.func, ast.Name) and node.func.id in wrappers:
            found |= {_first_word(command) for command in commands if isinstance(command, ast.List)} - {""}
    return found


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
