"""Finding the definitions of a module that are to stay unchecked.

Those are the ones under `no_type_check`, and the ones given to a JIT compiler such as Numba, which
reads a function's code and cannot compile that of a `@checked` wrapper.
"""

import ast
from collections.abc import Iterator
from typing import TypeAlias

Definition: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_EXEMPTING = (
    *("typing.no_type_check", "typing_extensions.no_type_check"),
    *("numba.", "triton.", "torch.jit.script", "cupyx.jit.", "taichi.", "warp."),
)


def exempt_definitions(module: ast.Module) -> set[Definition]:
    """The functions and classes, at any depth, that are passed to one of `_EXEMPTING`."""
    imports = dict(_imports(module))

    def exempts(expression: ast.expr) -> bool:
        parts = (one for one in ast.walk(expression) if isinstance(one, ast.Name | ast.Attribute))
        return any(_full_name(part, imports).startswith(_EXEMPTING) for part in parts)

    calls = [node for node in ast.walk(module) if isinstance(node, ast.Call) and node.args]
    handed_over = {  # as in `fast = numba.njit(slow)`
        first.id
        for call in calls
        if isinstance(first := call.args[0], ast.Name) and exempts(call.func)
    }
    return {
        node
        for node in ast.walk(module)
        if isinstance(node, Definition)
        and (node.name in handed_over or any(map(exempts, node.decorator_list)))
    }


def _imports(module: ast.Module) -> Iterator[tuple[str, str]]:
    """Each name that the module imports, with the dotted name that it stands for."""
    for node in ast.walk(module):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((one.asname or one.name, prefix + one.name) for one in node.names)


def _full_name(node: ast.expr, imports: dict[str, str]) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_full_name(node.value, imports)}.{node.attr}"
    return imports.get(node.id, node.id) if isinstance(node, ast.Name) else ""
