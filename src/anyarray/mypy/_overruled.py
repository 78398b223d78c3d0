"""The errors of mypy's own that repeat a finding, or that the shape engine knows to be wrong."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from anyarray._static.program.syntax import last_name, statements_within
from anyarray._static.report import Report, Spot
from anyarray._static.values.data import ArrayValue, Library

_MISMATCHES = (
    "arg-type",
    "assignment",
    "call-overload",
    "list-item",
    "misc",
    "return-value",
    "type-var",
)


def overruled_lines(report: Report) -> dict[int, list[str]]:
    """For each line, the codes of mypy's errors that are not to be reported there."""
    found: defaultdict[int, set[str]] = defaultdict(set)
    for message in report.messages:
        if "(): " in message.text or message.text.startswith("`"):  # It is about an annotation.
            for line in range(message.line, message.end_line + 1):
                found[line].update(_MISMATCHES, ["assert-type", "no-any-return"])
    portable = {
        node: array
        for node, array in report.arrays.items()
        if isinstance(array, ArrayValue) and array.library is Library.PORTABLE
    }
    for node in statements_within(report.tree.body if report.tree and report.arrays else ()):
        match node:
            # To mypy, the result of an operation is `Any`.
            case ast.Return(value) if value in report.arrays:
                found[node.lineno].add("no-any-return")
            case ast.Expr(ast.Call(function, [value, _])) if last_name(function) == "assert_type":
                found[node.lineno].update(["assert-type"] * (value in report.arrays))
            case ast.FunctionDef() | ast.AsyncFunctionDef() if portable:
                for line in _outdated_uses(node, report, portable):
                    found[line].update(_MISMATCHES)
    return {line: sorted(codes) for line, codes in found.items() if codes}


def _outdated_uses(
    function: ast.stmt, report: Report, portable: dict[Spot, ArrayValue]
) -> Iterator[int]:
    """The lines that use an `Array` variable which no longer has the axes that mypy gave it."""
    names = [node for node in ast.walk(function) if isinstance(node, ast.Name | ast.arg)]
    first: dict[str, object] = {}
    rebound: set[str] = set()
    for node in sorted(
        names, key=lambda node: (node.lineno, isinstance(getattr(node, "ctx", None), ast.Store))
    ):
        if isinstance(node, ast.arg):
            first[node.arg] = report.arrays.get(node)
            continue
        array = report.arrays.get(node)
        declared = first.setdefault(node.id, array)
        if isinstance(node.ctx, ast.Store):
            rebound.add(node.id)
        if node.id in rebound and array != declared and declared in portable.values():
            yield node.lineno
