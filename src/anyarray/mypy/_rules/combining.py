"""Rules for operations on several arrays."""

from collections.abc import Sequence

from anyarray._contract.wording import count_axes
from anyarray.mypy._rules.axes import Axis, best_known, differ, name_of, same, total
from anyarray.mypy._rules.conflicts import ShapeConflict
from anyarray.mypy._rules.rearranging import expand_dims
from anyarray.mypy._rules.shapes import (
    ANY_SHAPE,
    Entry,
    Run,
    Shape,
    fixed,
    least_rank,
    locate,
    require_equal,
    same_entry,
    spell,
    trailing,
)


def broadcast(a: Shape, b: Shape, action: str | None = None) -> Shape:
    action = action or f"broadcast {spell(a)} with {spell(b)}"
    result: Shape = ()
    while a and b:
        x, y = a[-1], b[-1]
        if not (isinstance(x, Run) or isinstance(y, Run)):
            result = (broadcast_axis(x, y, action), *result)
        elif same_entry(x, y):
            result = (x, *result)
        else:
            # Whatever the run holds, it has to agree with the axes that it meets.
            met = [broadcast_axis(axis, None, action) for axis in trailing(a) or trailing(b)]
            return (Run(), *met, *result)
        a, b = a[:-1], b[:-1]
    return (*a, *b, *result)


def broadcast_axis(a: Axis, b: Axis, action: str) -> Axis:
    if a == 1 or b == 1:
        return b if a == 1 else a
    require_equal(a, b, action)
    best = best_known(a, b)
    # A computed size may be 1, and then the other one is the answer.
    return best if same(a, b) or isinstance(best, int) or name_of(best) else None


def assign(target: Shape, value: Shape) -> None:
    """Check `target[...] = value`."""
    action = f"write {spell(value)} into {spell(target)}"
    broadcast(value, target, action)
    missing = [] if fixed(target) is None else [1] * len(value)
    for size, room in zip(trailing(value)[::-1], [*trailing(target)[::-1], *missing], strict=False):
        if room == 1 and differ(size, 1):
            raise ShapeConflict(f"cannot {action}: {size} is not 1")


def update(target: Shape, value: Shape) -> None:
    """Check `target += value`, which cannot add axes, even of size 1."""
    if fixed(target) is not None and least_rank(value) > len(target):
        raise ShapeConflict(f"cannot update {spell(target)} in place to {spell(value)}")
    assign(target, value)


def matmul(a: Shape, b: Shape) -> Shape:
    action = f"multiply {spell(a)} @ {spell(b)}"
    if not (a and b):
        raise ShapeConflict(f"cannot {action}: both need an axis")
    left, right = trailing(a), trailing(b)
    inner = left[-1] if left else None
    if len(b) == len(right) == 1:
        require_equal(inner, right[0], action)
        return a[:-1] if left else ANY_SHAPE
    if len(right) < 2:
        return ANY_SHAPE
    require_equal(inner, right[-2], action)
    if len(a) == len(left) == 1:
        return (*b[:-2], right[-1])
    if len(left) >= 2:
        return (*broadcast(a[:-2], b[:-2], action), left[-2], right[-1])
    return (*a[:-1], right[-1]) if left and len(b) == 2 else (Run(), right[-1])


def stack(shapes: Sequence[Shape], axis: int) -> Shape:
    return expand_dims(_agree(shapes, "stack"), [axis], size=len(shapes))


def concatenate(shapes: Sequence[Shape], axis: int) -> Shape:
    places = [locate(shape, axis) for shape in shapes]
    if None in places:
        return ANY_SHAPE
    result = list(_agree(shapes, "concatenate", but=axis))
    if (place := locate(tuple(result), axis)) is not None:
        sizes = [shape[axis] for shape in shapes]
        result[place] = total(None if isinstance(size, Run) else size for size in sizes)
    return tuple(result)


def _agree(shapes: Sequence[Shape], verb: str, but: int | None = None) -> Shape:
    """The shape that all of them must have, leaving the axis `but` aside."""
    ranked = [shape for shape in shapes if fixed(shape) is not None]
    if not ranked:
        return shapes[0]
    first = ranked[0]
    result: list[Entry] = list(first)
    for other in ranked[1:]:
        action = f"{verb} {spell(first)} and {spell(other)}"
        if len(other) != len(first):
            raise ShapeConflict(
                f"cannot {action}: {count_axes(len(first))} and {count_axes(len(other))}"
            )
        for place, (x, y) in enumerate(zip(result, other, strict=True)):
            if but not in (place, place - len(first)) and not (
                isinstance(x, Run) or isinstance(y, Run)
            ):
                require_equal(x, y, action)
                result[place] = best_known(x, y)
    return tuple(result)
