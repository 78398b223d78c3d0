"""Rules for operations that move, add, drop or regroup the axes of one array."""

from collections.abc import Sequence

from anyarray._contract.wording import count_axes
from anyarray._static.rules.shapes import (
    ANY_SHAPE,
    Action,
    Entry,
    Run,
    Shape,
    elements,
    fixed,
    leading,
    least_rank,
    locate,
    locate_all,
    same_entry,
    size_at,
    spell,
    trailing,
    with_size,
)
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.sizes.facts import CURRENT, require_equal, resolved


def reverse(shape: Shape) -> Shape:
    """The shape of `x.T`."""
    return tuple(Run() if isinstance(entry, Run) else entry for entry in reversed(shape))


def permute(shape: Shape, axes: Sequence[int]) -> Shape:
    """The axes in the order given."""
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
    """Exchange two axes."""
    i, j = locate(shape, first), locate(shape, second)
    if i is None or j is None:
        return ANY_SHAPE
    result = list(shape)
    result[i], result[j] = shape[j], shape[i]
    return tuple(result)


def move(shape: Shape, sources: Sequence[int], destinations: Sequence[int]) -> Shape:
    """Move some axes, and keep the order of the others."""
    old, new = locate_all(shape, sources), locate_all(shape, destinations)
    if old is None or new is None or len(old) != len(new):
        return ANY_SHAPE
    result = [entry for place, entry in enumerate(shape) if place not in old]
    for destination, source in sorted(zip(new, old, strict=True)):
        result.insert(destination, shape[source])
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
            require_equal(size, 1, Action(f"squeeze axis {axis} of {{}}", shape))
        return reduce(shape, axes, keep=False)
    if not all(isinstance(size, int) for size in sizes.values()):
        return ANY_SHAPE
    return reduce(shape, [axis for axis in axes if sizes[axis] == 1], keep=False)


def expand_dims(shape: Shape, axes: Sequence[int], size: Size = 1) -> Shape:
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


def with_least_rank(shape: Shape, rank: int) -> Shape:
    """`shape`, after as many leading ones as it takes to have `rank` axes."""
    if least_rank(shape) >= rank:
        return shape
    return (Run(), *trailing(shape)) if fixed(shape) is None else (1,) * (rank - len(shape)) + shape


def with_depth(shape: Shape) -> Shape:
    """The shape of `atleast_3d(x)`."""
    if least_rank(shape) >= 3:
        return shape
    return ANY_SHAPE if fixed(shape) is None else (*with_least_rank(shape, 2), 1)


def as_columns(shape: Shape) -> Shape:
    """The shape with which an array enters `column_stack`."""
    if least_rank(shape) >= 2:
        return shape
    return ANY_SHAPE if fixed(shape) is None else (*with_least_rank(shape, 1), 1)


def flatten(shape: Shape, start: int = 0, end: int = -1) -> Shape:
    """Merge the axes from `start` to `end`, both included."""
    if (start, end) == (0, -1):
        return (elements(shape),)
    i, j = locate(shape, start), locate(shape, end)
    if end == -1 and start > 0 and None in (i, j):
        return (*(*leading(shape), *[None] * start)[:start], None)
    if i is None or j is None:
        return ANY_SHAPE
    if i > j:
        raise ShapeConflict(f"cannot flatten {spell(shape)} from axis {start} to axis {end}")
    return (*shape[:i], elements(shape[i : j + 1]), *shape[j + 1 :])


def unflatten(shape: Shape, axis: int, pieces: Shape) -> Shape:
    """Split one axis into `pieces`, of which one may be -1."""
    return with_size(shape, axis, *reshape((size_at(shape, axis),), pieces))


def reshape(shape: Shape, target: Shape) -> Shape:
    """The shape `target`, with the size that a -1 in it stands for."""
    action = Action("reshape {} to {}", shape, target)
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
    got, wanted = elements(have), elements(want)
    if any(map(_is_wildcard, target)):
        rest = exact_quotient(got, wanted, action)
        target = tuple(rest if _is_wildcard(entry) else entry for entry in target)
    elif 0 not in shape:
        require_equal(got, wanted, action)
    set_pieces_apart(target)
    return target


def exact_quotient(size: Size, divisor: Size, action: object) -> Size:
    """`size / divisor`, for an operation that needs it to be whole."""
    above, below = resolved(size), resolved(divisor)
    if algebra.remainder(above, below):
        reason = f"{size} is not a multiple of {divisor}"
        raise ShapeConflict(f"cannot {action}: {reason}", size, divisor)
    # The plainer of the two is the one in which more has cancelled.
    options = algebra.floor_divide(size, divisor), algebra.floor_divide(above, below)
    return min(options, key=lambda option: str(option).count("/"))


def set_pieces_apart(shape: Shape) -> None:
    """Take the pieces of a split axis for new axes, so that `Width//heads` is not `Time`."""
    axes = [entry for entry in shape if not isinstance(entry, Run) and entry != 1]
    names = [size for size in axes if algebra.as_name(size)]
    if names and len(axes) - len(names) > 1:
        CURRENT.get().set_apart([size for size in axes if size not in names], names)


def tile(shape: Shape, repeats: Shape) -> Shape:
    """Repeat each axis, after the shorter of the two has been filled with leading ones."""
    counts = fixed(repeats)
    if counts is None or (fixed(shape) is None and len(trailing(shape)) < len(counts)):
        return ANY_SHAPE
    padded = (*[1] * (len(counts) - len(shape)), *shape)
    lead = len(padded) - len(counts)
    return (*padded[:lead], *map(algebra.multiply, trailing(padded[lead:]), counts))


def diagonal(shape: Shape, offset: Size, first: int, second: int) -> Shape:
    """The diagonal of two axes, as a new last axis."""
    rows, columns = size_at(shape, first), size_at(shape, second)
    length: Size = None
    if isinstance(offset, int):
        rows, columns = algebra.add(rows, min(offset, 0)), algebra.subtract(columns, max(offset, 0))
        length = algebra.smaller(resolved(rows), resolved(columns))
    return (*reduce(shape, [first, second], keep=False), at_least_zero(length))


def upper_triangle(rows: Size, columns: Size, offset: Size) -> Size:
    """The number of elements on and above a diagonal."""
    if not (isinstance(rows, int) and isinstance(columns, int) and isinstance(offset, int)):
        return None

    def corner(side: int) -> int:
        return side * (side + 1) // 2 if side > 0 else 0

    # The triangle with its tip in the last column, less its parts outside the matrix.
    side = columns - offset
    return corner(side) - corner(side - rows) - corner(-offset) + corner(-offset - rows)


def require_within(count: Size, size: Size, action: object) -> None:
    """Check that an axis of `size` has `count` elements to give."""
    if isinstance(gap := algebra.subtract(resolved(count), resolved(size)), int) and gap > 0:
        raise ShapeConflict(f"cannot {action}: {count} is more than {size}", count, size)


def at_least_zero(size: Size) -> Size:
    """0 for a negative number."""
    return 0 if isinstance(size, int) and size < 0 else size


def _is_wildcard(entry: Entry) -> bool:
    # NumPy reads every negative size as -1.
    return isinstance(entry, int) and entry < 0
