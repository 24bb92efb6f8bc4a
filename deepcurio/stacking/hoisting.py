"""Takes the making of small buffers and their views out of the function that Inductor has written.

With one seed they cost twice as much as the arithmetic. The function is straight-line code, which assigns
each name once: allocations, views, calls of kernels and of torch's operations, and `del`.
"""

import ast
import math
from collections import defaultdict
from collections.abc import Iterable
from typing import cast

import torch

LARGEST = 2**15
"""Bytes. A larger buffer is better allocated each time, in memory that is still in the processor's cache."""
_INPUT = ""


def hoisted(function: ast.FunctionDef, new_state: int, constants: Iterable[str]) -> tuple[str, str]:
    """The `once` and `twice` of a `Program`. The first `new_state` outputs of `function` are state."""
    *body, end = [line for line in function.body if ast.unparse(line) != "args.clear()"]
    outputs, owners = cast(ast.Tuple, cast(ast.Return, end).value).elts, _owners(body)
    hoister = _Hoister(_reached(outputs[:new_state], owners), constants)
    kept = [line for line in map(hoister.visit, body) if line]
    for at, output in enumerate(outputs):
        # Another call may write to an input's memory, and this one will write to its own buffers again.
        if _reached([output], owners) & ({_INPUT} if at < new_state else {_INPUT, *hoister.stages}):
            outputs[at] = ast.Call(ast.Attribute(output, "clone"), [], [])
    kept.append(hoister.visit(end))
    call = "\n    ".join(["def call(*args):", *_text(kept).splitlines()])
    return _text(hoister.lines["once"]), f"{_text(hoister.lines['twice'])}\n{call}"


def names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _owners(body: list[ast.stmt]) -> dict[str, set[str]]:
    """The allocations whose memory each name may share. Any operation may return a view of its operands."""
    owners = {"args": {_INPUT}}
    for line in (node for statement in body for node in ast.walk(statement)):
        if isinstance(line, ast.Assign):
            for name in names_in(line.targets[0]):
                owners[name] = {name} | _reached([line.value], owners)
    return owners


def _reached(values: Iterable[ast.expr], owners: dict[str, set[str]]) -> set[str]:
    return {owner for value in values for name in names_in(value) for owner in owners.get(name, ())}


class _Hoister(ast.NodeTransformer):
    def __init__(self, state: set[str], constants: Iterable[str]) -> None:
        self.state, self.stages = state, dict.fromkeys(constants, "once")
        self.lines: dict[str, list[ast.stmt]] = defaultdict(list)

    def visit_Assign(self, line: ast.Assign) -> ast.AST | None:
        match line:
            case ast.Assign([ast.Name(name)], value) if stage := self._stage(name, value):
                self._hoist(name, value, stage)
                return None
        return self.generic_visit(line)

    def visit_Call(self, call: ast.Call) -> ast.AST:
        if stage := self._stage_of_view(call):
            return self._hoist(f"view{len(self.stages)}", call, stage)
        return self.generic_visit(call)

    def visit_Delete(self, line: ast.Delete) -> ast.AST | None:
        """Only what is made within a call is freed there."""
        names = set(map(ast.unparse, line.targets)) - self.stages.keys()
        line.targets = [ast.Name(name) for name in sorted(names) if not name.startswith("arg")]
        return line if line.targets else None

    def _stage(self, name: str, value: ast.expr) -> str | None:
        match value:
            case ast.Call(ast.Name("empty_strided_cpu"), [shape, _, ast.Attribute(_, dtype)]):
                size = math.prod(ast.literal_eval(shape)) * getattr(torch, dtype).itemsize
                if size <= LARGEST:
                    return "twice" if name in self.state else "once"
        return self._stage_of_view(value)

    def _stage_of_view(self, value: ast.expr) -> str | None:
        match value:
            case ast.Name(base) | ast.Call(ast.Name("reinterpret_tensor"), [ast.Name(base), *_]):
                return self.stages.get(base)
        return None

    def _hoist(self, name: str, value: ast.expr, stage: str) -> ast.Name:
        self.stages[name] = stage
        self.lines[stage].append(ast.Assign([ast.Name(name)], value, lineno=0))
        return ast.Name(name)


def _text(lines: list[ast.stmt]) -> str:
    return "\n".join(map(ast.unparse, lines))
