"""The hash of a user's module, and of the user's other modules that it imports."""

import ast
import os
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from minrisk.store.digests import digest_of, file_digest


def module_file(name: str, roots: list[str] | None = None) -> Path | None:
    """The source of a module under `roots`, found without running any code.

    By default those are the working folder and all that Python searches.
    """
    top, *inner = name.split(".")
    PathFinder.invalidate_caches()
    spec = PathFinder.find_spec(top, roots or [str(Path.cwd())])
    if spec is None and roots is None:
        spec = find_spec(top)
    if spec is None:
        return None
    if not inner:
        return Path(spec.origin) if spec.origin and spec.has_location else None
    stems = [Path(folder, *inner) for folder in spec.submodule_search_locations or ()]
    files = (x for stem in stems for x in (stem / "__init__.py", stem.with_suffix(".py")))
    return next(filter(Path.is_file, files), None)


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    """Every name that may be a module, wherever in the file it is imported."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}".removesuffix(".*") for alias in node.names)


def _without_docstrings(tree: ast.Module) -> str:
    """The code as Python would write it, which has no comments either."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree)


def code_digest(module: str) -> str:
    """Of the module, and what it imports from its package, the working folder or PYTHONPATH."""
    own_roots = [str(Path.cwd()), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    code: dict[str, str] = {}
    waiting, seen = [module], set[str]()
    while waiting:
        name = waiting.pop()
        top, parent = name.partition(".")[0], name.rpartition(".")[0]
        if name in seen or top == "minrisk":
            continue
        seen.add(name)
        waiting += [parent] * bool(parent)
        file = module_file(name, None if top == module.partition(".")[0] else own_roots)
        if file is None:
            continue
        try:
            tree = ast.parse(file.read_bytes())
        except (SyntaxError, ValueError):  # compiled, or broken in a part that may never run
            code[name] = file_digest(file)
            continue
        waiting += _imports(tree, name if file.stem == "__init__" else parent)
        code[name] = _without_docstrings(tree)
    return digest_of(code)
