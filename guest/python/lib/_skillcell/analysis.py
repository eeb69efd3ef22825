"""Reads what a script needs from its syntax tree."""

import ast
import marshal
import re
import warnings

from .imports import Imports

NETWORK_MODULES = ("aiohttp", "http.client", "httpx", "requests", "urllib.request", "urllib3")
STARTERS = {"run", "call", "check_call", "check_output", "Popen", "getoutput", "getstatusoutput"}
OS_STARTERS = {"system", "popen", "execvp", "execlp", "create_subprocess_exec", "create_subprocess_shell"}
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
MAX_WRAPPER_DEPTH = 3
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
    functions = [node for node in ast.walk(tree) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))]
    scopes = [_Scope(function) for function in functions]
    top = _Scope(ast.Module([node for node in tree.body if not isinstance(node, DEFINITIONS)], []))
    # Functions that start whatever their first argument names, unlike one that puts "gh" before it.
    wrappers: set[str] = set()
    for _ in range(MAX_WRAPPER_DEPTH):
        for function, scope in zip(functions, scopes, strict=True):
            parameters = [*function.args.posonlyargs, *function.args.args, function.args.vararg]
            heads = scope.heads(wrappers, {})
            names = {head.id for head in heads if isinstance(head, ast.Name)}
            if parameters[0] and parameters[0].arg in names and not any(map(_word, heads)):
                wrappers.add(function.name)
    return {_word(head) for scope in [top, *scopes] for head in scope.heads(wrappers, top.assigned)}


class _Scope:
    def __init__(self, scope: ast.AST) -> None:
        self.calls: list[ast.Call] = []
        self.assigned: dict[str, list[ast.expr]] = {}
        for node in ast.walk(scope):
            match node:
                case ast.Call(args=[_, *_]):
                    self.calls.append(node)
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                    self.assigned.setdefault(name, []).append(value)

    def heads(self, wrappers: set[str], outer: dict[str, list[ast.expr]]) -> list[ast.expr]:
        """What may name the program, for each call that starts one."""
        found = []
        for call in self.calls:
            if _starts_a_program(call) or isinstance(call.func, ast.Name) and call.func.id in wrappers:
                found.append(head := _head(call.args[0]))
                if isinstance(head, ast.Name):
                    found += map(_head, self.assigned.get(head.id) or outer.get(head.id, []))
        return found


def _starts_a_program(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    if isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Name):
        owner, name = node.func.value.id, node.func.attr
        return name in STARTERS if owner in ("subprocess", "sp") else owner in ("os", "asyncio") and name in OS_STARTERS
    return isinstance(node.func, ast.Name) and node.func.id in ("Popen", "check_call", "check_output")


def _head(command: ast.expr) -> ast.expr:
    match command:
        case ast.List([first, *_]) | ast.Tuple([first, *_]) | ast.JoinedStr([first, *_]):
            return _head(first)
        case ast.BinOp(first) | ast.Starred(first) | ast.FormattedValue(first):
            return _head(first)
        case ast.Call(ast.Name("list") | ast.Attribute(ast.Name("shlex"), "split"), [first]):
            return _head(first)
    return command


def _word(head: ast.expr) -> str:
    word = head.value.partition(" ")[0] if isinstance(head, ast.Constant) and isinstance(head.value, str) else ""
    return word if PROGRAM.fullmatch(word) else ""


def _urls(tree: ast.Module) -> set[str]:
    texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return {match[0] for match in map(URL.match, texts) if match and not NAMESPACES.search(match[0])}
