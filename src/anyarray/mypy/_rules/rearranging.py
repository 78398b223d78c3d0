"""Rules for operations that move, add, drop or regroup the axes of one array."""

from collections.abc import Sequence
from dataclasses import replace

from anyarray._contract.wording import count_axes
from anyarray.mypy._rules.axes import Axis, Term, differ, name_of, product
from anyarray.mypy._rules.conflicts import ShapeConflict
from anyarray.mypy._rules.shapes import (
    ANY_SHAPE,
    Entry,
    Run,
    Shape,
    fixed,
    leading,
    locate,
    locate_all,
    same_entry,
    size_at,
    spell,
    trailing,
)


def reverse(shape: Shape) -> Shape:
    return tuple(Run() if isinstance(entry, Run) else entry for entry in reversed(shape))


def permute(shape: Shape, axes: Sequence[int]) -> Shape:
    if fixed(shape) is None:
        # The number of axes given settles the rank.
        head, tail = leading(shape), trailing(shape)
        if len(head) + len(tail) > len(axes):
            return ANY_SHAPE
        shape = (*head, *[None] * (len(axes) - len(head) - len(tail)), *tail)
    if len(axes) != len(shape):
        raise ShapeConflict(
            f"cannot permute {spell(shape)} by {tuple(axes)}: it has {count_axes(len(shape))}"
        )
    return tuple(shape[place] for place in locate_all(shape, axes) or ())


def swap(shape: Shape, first: int, second: int) -> Shape:
    i, j = locate(shape, first), locate(shape, second)
    if i is None or j is None:
        return ANY_SHAPE
    result = list(shape)
    result[i], result[j] = shape[j], shape[i]
    return tuple(result)


def move(shape: Shape, source: int, destination: int) -> Shape:
    i, j = locate(shape, source), locate(shape, destination)
    if i is None or j is None:
        return ANY_SHAPE
    result = list(shape)
    result.insert(j, result.pop(i))
    return tuple(result)


def reduce(shape: Shape, axes: Sequence[int] | None, keep: bool) -> Shape:
    """Reduce along `axes`, or along all if that is None."""
    if axes is None:
        return tuple(Run() if isinstance(entry, Run) else 1 for entry in shape) if keep else ()
    if (places := locate_all(shape, axes)) is None:
        return ANY_SHAPE
    return tuple(
        1 if place in places else entry
        for place, entry in enumerate(shape)
        if keep or place not in places
    )


def squeeze(shape: Shape, axes: Sequence[int] | None, *, insist: bool) -> Shape:
    """Drop axes of size 1. NumPy `insist`s that those named are; PyTorch keeps the others."""
    if axes is None:
        known = all(isinstance(entry, int) for entry in shape)
        return tuple(entry for entry in shape if entry != 1) if known else ANY_SHAPE
    if locate_all(shape, axes) is None:
        return ANY_SHAPE
    sizes = {axis: size_at(shape, axis) for axis in axes}
    if insist:
        for axis, size in sizes.items():
            if differ(size, 1):
                raise ShapeConflict(
                    f"cannot squeeze axis {axis} of {spell(shape)}: {size} is not 1"
                )
        return reduce(shape, axes, keep=False)
    if not all(isinstance(size, int) for size in sizes.values()):
        return ANY_SHAPE
    return reduce(shape, [axis for axis in axes if sizes[axis] == 1], keep=False)


def expand_dims(shape: Shape, axes: Sequence[int], size: Axis = 1) -> Shape:
    """Insert an axis of `size` so that it lands at each of `axes` in the result."""
    result = list(shape)
    if fixed(shape) is None:
        if len(axes) != 1 or not -len(trailing(shape)) - 1 <= axes[0] <= len(leading(shape)):
            return ANY_SHAPE
        result.insert(axes[0] % (len(shape) + 1), size)
        return tuple(result)
    rank = len(shape) + len(axes)
    places = {axis % rank for axis in axes if -rank <= axis < rank}
    if len(places) < len(axes):
        where = ", ".join(map(str, axes))
        raise ShapeConflict(f"cannot add axis {where} to {spell(shape)}: out of range or repeated")
    for place in sorted(places):
        result.insert(place, size)
    return tuple(result)


def flatten(shape: Shape, start: int = 0, end: int = -1) -> Shape:
    """Merge the axes from `start` to `end`, both included."""
    if (start, end) == (0, -1):
        return (_elements(shape),)
    i, j = locate(shape, start), locate(shape, end)
    if i is None or j is None or i > j:
        return ANY_SHAPE
    return (*shape[:i], _elements(shape[i : j + 1]), *shape[j + 1 :])


def reshape(shape: Shape, target: Shape) -> Shape:
    action = f"reshape {spell(shape)} to {spell(target)}"
    if target.count(-1) > 1:
        raise ShapeConflict(f"cannot {action}: only one size can be -1")
    # Cancelling what both sides share lets a run through, and names the axes that do not add up.
    have, want = list(shape), []
    for entry in target:
        twins = [place for place, other in enumerate(have) if same_entry(entry, other)]
        if twins and entry != 0:
            del have[twins[0]]
        elif not _is_wildcard(entry):
            want.append(entry)
    got, wanted = _elements(have), _elements(want)
    if any(map(_is_wildcard, target)):
        rest = product([got], over=[wanted])
        numbers = all(isinstance(entry, int) and entry for entry in (*shape, *target))
        if rest is None and numbers:
            raise ShapeConflict(f"cannot {action}: {got} is not a multiple of {wanted}")
        target = tuple(rest if _is_wildcard(entry) else entry for entry in target)
    elif differ(got, wanted) and 0 not in shape:
        raise ShapeConflict(f"cannot {action}: {got} is not {wanted}")
    return _set_pieces_apart(target)


def _is_wildcard(entry: Entry) -> bool:
    # NumPy reads every negative size as -1.
    return isinstance(entry, int) and entry < 0


def _set_pieces_apart(shape: Shape) -> Shape:
    """Take the pieces of a split axis for new axes, so that `Width/heads` is not `Time`."""
    names = frozenset(name for entry in shape if (name := name_of(entry)))
    pieces = [entry for entry in shape if entry != 1 and not name_of(entry) and entry != Run()]
    if len(pieces) < 2:
        return shape
    return tuple(
        replace(entry, apart_from=names) if isinstance(entry, Term) and entry in pieces else entry
        for entry in shape
    )


def _elements(shape: Sequence[Entry]) -> Axis:
    axes = fixed(tuple(shape))
    return None if axes is None else product(axes)
