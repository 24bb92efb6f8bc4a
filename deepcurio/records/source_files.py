"""Finds and hashes source files. A hash ignores comments, docstrings and layout."""

import ast
import hashlib
import json
import re
import site
import symtable
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import Distribution
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple, TypeGuard

import psutil

MAIN = "__main__"
_SHIPPED_COMPONENT = re.compile(
    r"(deepcurio\.(controllers|curiosity|networks|predictors|rewards|tabular)|deepcurio_envs)\."
)
_SKIPPED_PACKAGES = {MAIN, "deepcurio", "deepcurio_envs", "gymnasium", "numpy", "torch"}
_IMPORTS = ast.Import, ast.ImportFrom
_IMPORTED: dict[str, tuple[ModuleSpec, str]] = {}
"""The hash with which each module was first seen in this process. A reload gives it a new spec."""


class SourceFile(NamedTuple):
    path: Path
    content: bytes
    hash: str
    imports: list[str]


def digest(data: str | bytes) -> str:
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()[:12]


def is_shipped(module: str) -> bool:
    return bool(_SHIPPED_COMPONENT.match(module))


def find_source_files(modules: Iterable[str]) -> dict[str, SourceFile]:
    """Return the user's files and shipped components among `modules` and their transitive imports."""
    files, pending, visited = {}, list(modules), {""}
    while pending:
        name = pending.pop()
        if name in visited or (not is_shipped(name) and name.partition(".")[0] in _SKIPPED_PACKAGES):
            continue
        visited.add(name)
        pending.append(name.rpartition(".")[0])
        spec = _find_spec(name)
        if spec and spec.origin and spec.has_location and (is_shipped(name) or _is_local(Path(spec.origin))):
            content = (path := Path(spec.origin)).read_bytes()
            files[name] = SourceFile(path, content, *_hash_module(content, spec.parent or ""))
            pending += files[name].imports
    return dict(sorted(files.items()))


def get_imported_hash(name: str, file: SourceFile) -> str:
    """That of the version which this process has imported, or would import. Empty if that one is gone."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if spec is None:
        return file.hash
    if name not in _IMPORTED or _IMPORTED[name][0] is not spec:
        # An import writes the bytecode, so a source that is newer than that has not been imported.
        bytecode, edited = Path(spec.cached or file.path), file.path.stat().st_mtime
        if bytecode.exists() and edited > max(bytecode.stat().st_mtime, psutil.Process().create_time()):
            return ""
        _IMPORTED[name] = spec, file.hash
    return _IMPORTED[name][1]


def read_script(path: Path, names: set[str]) -> SourceFile:
    """Hash the top-level statements that assign `names`, or assign a name that those statements read.

    The rest, such as `steps = 1000`, builds the run's config. The hash is empty if only imports match.
    """
    content = path.read_bytes()
    tree = _parse(content, ast.Pass())
    body = [x for node in tree.body for x in (node.body if _is_main_guard(node) else [node])]
    names, selected = set(names), list[ast.stmt]()
    while added := [x for x in body if x not in selected and _get_assigned_names(x) & names]:
        selected += added
        names.update(*(_get_globals(symtable.symtable(ast.unparse(x), path.name, "exec")) for x in added))
    text = "\n".join(ast.unparse(x) for x in body if x in selected and not isinstance(x, _IMPORTS))
    return SourceFile(path, content, text and digest(text), _list_imports(ast.Module(selected, []), ""))


def _get_assigned_names(node: ast.AST) -> set[str]:
    """The names that `node` binds in its own scope. `x.key = 1` and `x[0] = 1` count for `x`."""
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.alias(_, str(name)) | ast.alias(name):
            return {name.partition(".")[0]}
        case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            return set(re.findall(r"^\w+", ast.unparse(node)))
    return set().union(*map(_get_assigned_names, ast.iter_child_nodes(node)))


def _get_globals(table: symtable.SymbolTable) -> set[str]:
    names = {x.get_name() for x in table.get_symbols() if x.is_global() and x.is_referenced()}
    return names.union(*map(_get_globals, table.get_children()))


@lru_cache(maxsize=1024)
def _hash_module(content: bytes, package: str) -> tuple[str, list[str]]:
    """Return the hash without the `__main__` block, and the names of the modules that it may import."""
    try:
        tree = _parse(content)
    except SyntaxError, ValueError:  # An extension module.
        return digest(content), []
    tree.body = [statement for statement in tree.body if not _is_main_guard(statement)]
    return digest(ast.unparse(tree)), _list_imports(tree, package)


def _parse(content: bytes, *placeholder: ast.stmt) -> ast.Module:
    """Parse, and remove docstrings. A body with no other statement becomes `placeholder`."""
    tree = ast.parse(content)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            kept = [x for x in body if not (isinstance(x, ast.Expr) and isinstance(x.value, ast.Constant))]
            body[:] = kept or placeholder
    return tree


def _is_main_guard(node: ast.stmt) -> TypeGuard[ast.If]:
    return isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) == f"__name__ == {MAIN!r}"


def _list_imports(tree: ast.Module, package: str) -> list[str]:
    imports = []
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                imports += [alias.name for alias in names]
            case ast.ImportFrom(module, names, level) if package or not level:
                parent = resolve_name("." * level + (module or ""), package)
                imports += [parent, *(f"{parent}.{alias.name}" for alias in names)]
            case ast.Call(
                ast.Name("import_module") | ast.Attribute(_, "import_module"), [ast.Constant(name)]
            ):
                imports.append(str(name))
    return imports


def _find_spec(name: str) -> ModuleSpec | None:
    """`find_spec` would import the parents of a module that the run may never need."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    if "." not in name:
        return find_spec(name)
    parent = _find_spec(name.rpartition(".")[0])
    directories = parent.submodule_search_locations if parent else None
    return PathFinder.find_spec(name, list(directories)) if directories else None


def _is_local(path: Path) -> bool:
    """Whether a file is outside the installed packages, or was installed from a local directory."""
    roots = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    roots += [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    parents = [root for root in roots if path.is_relative_to(root)]
    return not parents or any(path in _list_locally_installed(root) for root in parents)


@cache
def _list_locally_installed(root: str) -> set[Path]:
    origins = Path(root).glob("*.dist-info/direct_url.json")
    local = [Distribution.at(file.parent) for file in origins if "dir_info" in json.loads(file.read_bytes())]
    return {Path(root, file) for package in local for file in package.files or ()}
