"""Runs a file that uses relative imports as the module that it is, as `python -m` would."""

import ast
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


def place_in_package(main: ModuleType, source: bytes, folder: str) -> None:
    try:
        levels = _deepest_import(ast.parse(source))
    except SyntaxError:
        return
    if not levels:
        return
    top = os.path.realpath(folder)
    parts: list[str] = []
    # The folders above a skill cannot be looked at.
    skill = os.environ.get("SKILL_DIR")
    while top != "/" and (len(parts) < levels - 1 or (top != skill and _is_package(os.path.dirname(top)))):
        top, part = os.path.split(top)
        parts.insert(0, part)
    name = os.path.basename(top).replace(".", "_")
    if name in sys.stdlib_module_names or name in sys.modules:
        name = f"_{name}_package"
    elif top != skill:
        sys.path.insert(1, os.path.dirname(top))
    main.__package__ = ".".join([name, *parts])
    _load_package(name, top)


def _deepest_import(node: ast.AST) -> int:
    """The most dots in an import. One under `try` or `if` belongs to a script that copes by itself."""
    if isinstance(node, ast.ImportFrom):
        return node.level
    if isinstance(node, ast.Try | ast.If | ast.expr):
        return 0
    return max(map(_deepest_import, ast.iter_child_nodes(node)), default=0)


def _is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


def _load_package(name: str, folder: str) -> None:
    """By its path, because its name need not be one that `import` could find."""
    spec = ModuleSpec(name, None, is_package=True)
    if _is_package(folder):
        spec = importlib.util.spec_from_file_location(name, os.path.join(folder, "__init__.py")) or spec
    spec.submodule_search_locations = [folder]
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    if spec.loader and spec.origin:
        spec.loader.exec_module(package)
