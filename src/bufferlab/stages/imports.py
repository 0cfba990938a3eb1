"""Finds all the lab's code that a module can run, so that a stage's key need not list it."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def reachable_from(*modules: str) -> list[str]:
    """Gives those modules and all that they import, at any depth, as `code_inputs` names them."""
    found: set[str] = set()
    pending = [name for module in modules for name in _if_ours(module)]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += _imported_by(name)
    return sorted(found)


@cache
def _imported_by(name: str) -> list[str]:
    modules = []
    for node in ast.walk(ast.parse((_PACKAGE / f"{name}.py").read_bytes())):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules += [f"{node.module}", *(f"{node.module}.{each.name}" for each in node.names)]
    return [name for module in modules for name in _if_ours(module)]


def _if_ours(module: str) -> Iterator[str]:
    package, *parts = module.split(".")
    for name in ("/".join(parts), "/".join([*parts, "__init__"])):
        if package == "bufferlab" and (_PACKAGE / f"{name}.py").is_file():
            yield name
