"""Rules for operations on several arrays."""

from collections.abc import Iterable, Sequence
from functools import reduce

from anyarray._static.rules import shapes
from anyarray._static.rules.rearranging import expand_dims
from anyarray._static.rules.shapes import ANY_SHAPE, Action, Run, Shape, fixed, spell, trailing
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.sizes.facts import require_equal, resolved


def broadcast(a: Shape, b: Shape, action: object = None) -> Shape:
    """The shape of an elementwise operation."""
    action = action or Action("broadcast {} with {}", a, b)
    result: Shape = ()
    while a and b:
        x, y = a[-1], b[-1]
        if not (isinstance(x, Run) or isinstance(y, Run)):
            result = (broadcast_axis(x, y, action), *result)
        elif shapes.same_entry(x, y):
            result = (x, *result)
        else:
            _require_aligned(a, b, action)
            # Whatever the run holds, it has to agree with the axes that it meets.
            met = [broadcast_axis(axis, None, action) for axis in trailing(a) or trailing(b)]
            return (Run(), *met, *result)
        a, b = a[:-1], b[:-1]
    return (*a, *b, *result)


def _require_aligned(a: Shape, b: Shape, action: object) -> None:
    """Refuse `[*batch, n]` with `[*batch]`, as after a reduction that lacks `keepdims`."""
    short, long = sorted((a, b), key=len)
    if len(short) == 1 and len(long) == 2 and shapes.same_entry(short[0], long[0]):
        size = shapes.size_at(long, -1)
        if isinstance(short[0], Run) and algebra.as_name(size):
            reason = f"{size} need not be the last axis of {short[0]}"
            raise ShapeConflict(f"cannot {action}: {reason}", size)


def broadcast_all(parts: Iterable[Shape], action: object = None) -> Shape:
    """The shape of an elementwise operation on any number of arrays."""
    result: Shape = ()
    for shape in parts:
        result = broadcast(result, shape, action)
    return result


def broadcast_axis(a: Size, b: Size, action: object) -> Size:
    """The length of an axis that two arrays have."""
    if a == b:
        return a
    left, right = resolved(a), resolved(b)
    if left == 1 or right == 1:
        return b if left == 1 else a
    best = require_equal(a, b, action, learn=False)
    # A variable may be 1, and then the other size is the answer.
    is_plain = isinstance(resolved(best), int) or algebra.as_name(best)
    return best if is_plain or algebra.symbols_in(left) == algebra.symbols_in(right) else None


def stretch(shape: Shape, target: Shape, action: object) -> None:
    """Check that `shape` broadcasts to `target`, which cannot grow."""
    if fixed(target) is not None and shapes.least_rank(shape) > len(target):
        raise ShapeConflict(f"cannot {action}: it has more axes")
    for size, room in zip(trailing(shape)[::-1], trailing(target)[::-1], strict=False):
        if resolved(size) != 1:
            require_equal(size, room, action, learn=False)


def assign(target: Shape, value: Shape, action: object = None) -> None:
    """Check `target[...] = value`, where extra leading axes of length 1 do no harm."""
    action = action or Action("write {} into {}", value, target)
    stretch(value, target if fixed(target) is None else (1,) * len(value) + target, action)


def matmul(a: Shape, b: Shape) -> Shape:
    """The shape of `a @ b`."""
    action = Action("multiply {} @ {}", a, b)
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


def tensordot(
    a: Shape, b: Shape, left: Sequence[int], right: Sequence[int], *, stretches: bool = False
) -> Shape:
    """A sum over the axes `left` of `a` and `right` of `b`. PyTorch `stretches` those of 1."""
    action = Action(f"contract axes {tuple(left)} of {{}} with {tuple(right)} of {{}}", a, b)
    if len(left) != len(right):
        raise ShapeConflict(f"cannot {action}: their numbers differ")
    summed = shapes.locate_all(a, left), shapes.locate_all(b, right)
    for i, j in zip(left, right, strict=True):
        match = broadcast_axis if stretches else require_equal
        match(shapes.size_at(a, i), shapes.size_at(b, j), action)
    if summed[0] is None or summed[1] is None:
        return ANY_SHAPE
    sides = (a, summed[0]), (b, summed[1])
    return tuple(x for shape, gone in sides for place, x in enumerate(shape) if place not in gone)


def dot(a: Shape, b: Shape) -> Shape:
    """The shape of NumPy's `dot`."""
    if not (a and b):
        return a or b
    if not (trailing(a) and len(trailing(b)) >= min(len(b), 2)):
        return ANY_SHAPE
    return tensordot(a, b, [-1], [-min(len(b), 2)])


def stack(parts: Sequence[Shape], axis: int, count: Size) -> Shape:
    """The shape of `count` arrays, stacked. Each has one of the shapes `parts`."""
    shape = reduce(lambda a, b: shapes.agree(a, b, Action("stack {} and {}", a, b)), parts)
    return expand_dims(shape, [axis], size=count)


def concatenate(parts: Sequence[Shape], axis: int) -> Shape:
    """The shape of arrays that are joined along an axis."""
    if () in parts:
        raise ShapeConflict(f"cannot concatenate {spell(())}: it has no axis")
    length = algebra.total(shapes.size_at(shape, axis) for shape in parts)
    result = shapes.with_size(parts[0], axis, None)
    for other in parts[1:]:
        action = Action("concatenate {} and {}", parts[0], other)
        result = shapes.agree(result, shapes.with_size(other, axis, None), action)
    return shapes.with_size(result, axis, length)
