"""Python's own operations on the integers and tuples that shapes are made of."""

import operator
from collections.abc import Callable
from dataclasses import replace

from anyarray.mypy._libraries.layout import span
from anyarray.mypy._rules import axes, dtypes, shapes
from anyarray.mypy._rules.axes import Axis
from anyarray.mypy._rules.shapes import Run
from anyarray.mypy._values import (
    NONE,
    Holder,
    Integer,
    Items,
    Number,
    Slice,
    Value,
    as_dtype,
    as_int,
)

_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def arithmetic(op: str, left: Value, right: Value) -> Value:
    match left, right:
        case Integer(), Integer(b) if op == "**" and not (isinstance(b, int) and b >= 0):
            return Number(
                dtypes.FLOATING if isinstance(b, int) else dtypes.INTEGER | dtypes.FLOATING
            )
        case Integer(a), Integer(b):
            return Number(dtypes.FLOATING) if op == "/" else Integer(_of_sizes(op, a, b))
        case Items() as first, Items() as second if op == "+":
            return Items(first.values + second.values, first.is_list)
        case Integer() | Number(), Integer() | Number():
            kinds = {as_dtype(left), as_dtype(right)}
            kind = next((k for k in (dtypes.COMPLEX, dtypes.FLOATING) if k in kinds), None)
            return Number(kind) if kind else None
    return None


def _of_sizes(op: str, a: Axis, b: Axis) -> Axis:
    if isinstance(a, int) and isinstance(b, int):
        if op == "-":
            return a - b
        if op == "//" and b:
            return a // b
    if op == "+":
        return axes.total([a, b])
    if op == "*":
        return axes.product([a, b])
    # Code that divides a size nearly always divides it evenly.
    return axes.product([a], over=[b]) if op == "//" else None


def compare(op: str, left: Value, right: Value) -> bool | None:
    """The outcome, where both sides are known numbers or tuples of them."""
    if (a := as_int(left)) is not None and (b := as_int(right)) is not None:
        return _COMPARISONS[op](a, b) if op in _COMPARISONS else None
    if op in ("in", "not in") and isinstance(right, Items) and (items := right.each()):
        found = {compare("==", left, item) for item in items}
        if True in found or None not in found:
            return (True in found) == (op == "in")
    if op in ("==", "!=") and isinstance(left, Items) and isinstance(right, Items):
        first, second = left.each(), right.each()
        if (
            first is not None
            and second is not None
            and (
                len(first) != len(second)
                or any(compare("!=", x, y) for x, y in zip(first, second, strict=True))
            )
        ):
            return op == "!="
    return None


def equated(op: str, left: Value, right: Value) -> list[Axis]:
    """The sizes that a comparison may show to be equal, though they would be taken to differ."""
    if isinstance(left, Items) and isinstance(right, Items) and op in ("==", "!="):
        pairs = shapes.aligned(left.as_shape(), right.as_shape())
        return [size for x, y in pairs for size in equated(op, Integer(x), Integer(y))]
    if isinstance(right, Items) and op in ("in", "not in"):
        return [size for item in right.each() or () for size in equated("==", left, item)]
    if isinstance(left, Integer) and isinstance(right, Integer):
        # `n > 0` and `n == 0` are too common to cost us `n`, and say nothing of other axes.
        pinned = op in ("==", "!=") and (as_int(left) or as_int(right))
        if pinned or axes.differ(left.size, right.size):
            return [left.size, right.size]
    return []


def subscript(container: Value, key: Value) -> Value:
    if isinstance(container, Holder):
        if isinstance(key, Slice):
            return container
        return container.item if isinstance(key, Integer) else None
    if not isinstance(container, Items):
        return None
    outline = container.as_shape()
    head, tail = len(shapes.leading(outline)), len(shapes.trailing(outline))
    if (position := as_int(key)) is not None and -tail <= position < head:
        item = container.values[position]
        return None if isinstance(item, Run) else item
    if isinstance(key, Slice) and (plain := span(key.parts).plain()):
        bounds = [bound for bound in (plain.start, plain.stop) if bound is not None]
        clear_of_runs = plain.step is None and all(-tail <= bound <= head for bound in bounds)
        if head == len(outline) or clear_of_runs:
            return replace(container, values=container.values[plain], fields=())
    return None


def unpack(value: Items, before: int, after: int | None) -> list[Value] | None:
    """The values for `a, b = value`, or for `a, *rest, b = value` if `after` is a number."""
    outline = value.as_shape()
    exact = shapes.fixed(outline) is not None
    present = shapes.least_rank(outline)
    wanted = before + (after or 0)
    if (exact and present < wanted) or (after is None and present > wanted):
        return None
    head = [subscript(value, Integer(place)) for place in range(before)]
    if after is None:
        from_the_end = [subscript(value, Integer(place - before)) for place in range(before)]
        return [x or y for x, y in zip(head, from_the_end, strict=True)]
    stop = Integer(-after) if after else NONE
    rest = subscript(value, Slice((Integer(before), stop, NONE)))
    return [*head, rest, *(subscript(value, Integer(place)) for place in range(-after, 0))]
