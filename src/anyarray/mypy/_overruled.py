"""The errors of mypy's own that repeat a finding, or that the shape engine knows to be wrong.

They can only be silenced by line and code. So none is, where it could be about anything but arrays.
"""

import ast
from collections.abc import Iterator

from anyarray._static.program.syntax import last_name, statements_within
from anyarray._static.report import Report, Spot
from anyarray._static.values.data import ArrayValue, Library

_OF_ARGUMENTS = ("arg-type", "call-overload", "list-item", "misc", "type-var")
_SIMPLE = (ast.Assign, ast.AnnAssign, ast.Expr, ast.Return)


def overruled_lines(report: Report) -> dict[int, list[str]]:
    """For each line, the codes of mypy's errors that are not to be reported there."""
    statements = [*statements_within(report.tree.body if report.tree and report.arrays else ())]
    # The lines at which mypy has the wrong axes for a variable, or sees what a finding says.
    disputed = {message.line for message in report.messages if message.code}
    for node in statements:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            disputed.update(_outdated_uses(node, report))
    found: dict[int, list[str]] = {}
    for node in statements:
        if isinstance(node, _SIMPLE) and node.value is not None:
            lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            codes = [*_codes(node, node.value, report, is_disputed=not disputed.isdisjoint(lines))]
            found |= dict.fromkeys(lines if codes else (), codes)
    return found


def _codes(
    statement: ast.stmt, value: ast.expr, report: Report, *, is_disputed: bool
) -> Iterator[str]:
    match statement, value:
        case ast.Return(), _ if value in report.arrays:  # To mypy, some arrays are `Any`.
            yield "no-any-return"
        case _, ast.Call(function, [array, wanted]) if last_name(function) == "assert_type":
            is_ours = array in report.arrays and last_name(wanted) in ("Array", "Typed")
            yield from ["assert-type"] * is_ours
    if not is_disputed:
        return
    if _holds_only_arrays(value, report):
        yield from (
            "list-item",
            "return-value" if isinstance(statement, ast.Return) else "assignment",
        )
    calls = [node for node in ast.walk(value) if isinstance(node, ast.Call)]
    arguments = [x for call in calls for x in (*call.args, *(k.value for k in call.keywords))]
    if arguments and all(_holds_only_arrays(argument, report) for argument in arguments):
        yield from _OF_ARGUMENTS


def _holds_only_arrays(node: ast.expr, report: Report) -> bool:
    if isinstance(node, ast.Tuple | ast.List):
        return all(_holds_only_arrays(item, report) for item in node.elts)
    return node in report.arrays


def _outdated_uses(function: ast.stmt, report: Report) -> Iterator[int]:
    """The lines that use an `Array` variable which no longer has the axes that mypy gave it."""
    spots: list[Spot] = [x for x in ast.walk(function) if isinstance(x, ast.Name | ast.arg)]
    first: dict[str, object] = {}
    for spot in sorted(spots, key=lambda spot: (spot.lineno, spot.col_offset)):
        name = spot.id if isinstance(spot, ast.Name) else getattr(spot, "arg", "")
        declared = first.setdefault(name, array := report.arrays.get(spot))
        if (
            isinstance(declared, ArrayValue)
            and declared.library is Library.PORTABLE
            and array != declared
        ):
            yield spot.lineno
