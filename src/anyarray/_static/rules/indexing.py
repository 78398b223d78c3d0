"""The rule for indexing with integers, slices, `None`, `...`, arrays of integers and masks."""

from collections.abc import Sequence
from types import EllipsisType
from typing import NamedTuple, TypeAlias

from anyarray._static.rules import combining, shapes
from anyarray._static.rules.rearranging import at_least_zero
from anyarray._static.rules.shapes import ANY_SHAPE, Action, Entry, Run, Shape, fixed, spell
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Size, Term
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.sizes.facts import CURRENT, require_equal, resolved


class Pick(NamedTuple):
    """An integer index. JAX `clamps` one that is out of range."""

    position: Size
    clamps: bool = False


class Span(NamedTuple):
    """A slice. Each part is a tuple: empty where it was left out, or else its one value."""

    start: tuple[Size, ...] = ()
    stop: tuple[Size, ...] = ()
    step: tuple[Size, ...] = ()


class Gather(NamedTuple):
    """An array of integers."""

    shape: Shape


class Mask(NamedTuple):
    """An array of booleans."""

    sizes: tuple[Size, ...]


Index: TypeAlias = Pick | Span | Gather | Mask | EllipsisType | None


def index(shape: Shape, indices: Sequence[Index], *, picks_gather: bool = True) -> Shape:
    """The shape of `x[indices]`. In NumPy, but not in PyTorch, an integer counts as an array."""
    used = sum(map(_width, indices))
    if fixed(shape) is not None and used > len(shape):
        raise ShapeConflict(f"too many indices for {spell(shape)}: got {used}")
    if sum(item is ... for item in indices) > 1:
        raise ShapeConflict(f"cannot index {spell(shape)} with more than one `...`")
    if not any(item is ... for item in indices):
        indices = [*indices, ...]
    gap = next(place for place, item in enumerate(indices) if item is ...)
    ahead = sum(map(_width, indices[:gap]))
    head, tail = shapes.leading(shape)[:ahead], shapes.trailing(shape)[::-1][: used - ahead][::-1]
    is_located = len(head + tail) == used
    between = shape[len(head) : len(shape) - len(tail)] if is_located else ANY_SHAPE
    sizes = [*head, *[None] * (used - len(head + tail)), *tail]

    # What each index leaves of the shape. `None` stands for the axes of the arrays among them.
    left: list[Shape | None] = []
    gathered: list[Shape] = []
    has_arrays = any(isinstance(item, Gather | Mask) for item in indices)
    for item in indices:
        if isinstance(item, Pick):
            _require_in_range(item, sizes.pop(0), shape)
            left += [None] * (has_arrays and picks_gather)
        elif isinstance(item, Mask):
            for own in item.sizes:
                action = Action("index {} with the mask {}", shape, item.sizes)
                require_equal(own, sizes.pop(0), action)
            gathered.append((None,))
            left.append(None)
        elif isinstance(item, Gather):
            del sizes[0]
            gathered.append(item.shape)
            left.append(None)
        elif isinstance(item, Span):
            left.append((length(sizes.pop(0), item),))
        else:
            left.append((1,) if item is None else between)
    return _assemble(left, gathered)


def length(size: Size, span: Span) -> Size:
    """The length of a slice of an axis. A bound that is no number is taken to lie inside it."""
    parts = [resolved(part[0]) for part in span if part]
    if isinstance(known := resolved(size), int) and all(isinstance(part, int) for part in parts):
        bounds = slice(*(resolved(part[0]) if part else None for part in span))
        if bounds.step == 0:
            return None
        start, stop, step = bounds.indices(known)
        count = max(0, -((start - stop) // step))
        return size if count == known else count
    stride = span.step[0] if span.step else 1
    if algebra.excess(stride, 0) != 1:
        return size if span == Span(step=(-1,)) else None
    low = _position(span.start[0], size) if span.start else 0
    high = _position(span.stop[0], size) if span.stop else size
    extent = algebra.subtract(high, low)
    if size is None and span.start and algebra.excess(span.start[0], 0) == -1:
        end = span.stop[0] if span.stop else 0
        is_from_end = not span.stop or algebra.excess(end, 0) == -1
        extent = algebra.subtract(end, span.start[0]) if is_from_end else None
    if isinstance(beyond := algebra.subtract(resolved(high), known), int) and beyond > 0:
        extent = algebra.subtract(extent, beyond)
    if isinstance(extent, Term) and algebra.excess(extent, 0) == -1:
        return None  # as for `x[-1:0]`, which is empty
    if isinstance(extent, int) and extent > 1:
        # The axis may be shorter than the slice, as in `x[:5]` to show the first few.
        if known is None or (isinstance(known, int) and extent > known):
            return None
        CURRENT.get().compared(size, extent)
    return at_least_zero(algebra.ceil_divide(extent, stride))


def _position(bound: Size, size: Size) -> Size:
    sign = algebra.excess(bound, 0)
    return None if sign is None else algebra.add(size, bound) if sign < 0 else bound


def _width(item: Index) -> int:
    """The number of axes that an index addresses."""
    return len(item.sizes) if isinstance(item, Mask) else isinstance(item, Pick | Span | Gather)


def _require_in_range(pick: Pick, size: Size, whole: Shape) -> None:
    at, known = resolved(pick.position), resolved(size)
    if isinstance(at, int) and isinstance(known, Term) and at > 0:
        CURRENT.get().compared(size, at)
    is_outside = isinstance(at, int) and isinstance(known, int) and not -known <= at < known
    if not pick.clamps and (is_outside or (at == known and algebra.as_name(at))):
        message = f"index {pick.position} is out of range for size {size} of {spell(whole)}"
        raise ShapeConflict(message, size)


def _assemble(left: list[Shape | None], gathered: list[Shape]) -> Shape:
    """The arrays' axes stand where the arrays did if those were adjacent, or else first."""
    action = Action("index with " + " and ".join(["{}"] * len(gathered)), *gathered)
    common = combining.broadcast_all(gathered, action)
    places = [place for place, part in enumerate(left) if part is None]
    are_adjacent = places and places[-1] - places[0] < len(places)
    left.insert(places[0] if are_adjacent else 0, common)
    entries: list[Entry] = []
    for entry in (entry for part in left for entry in part or ()):
        if not (entry == Run() and entries[-1:] == [entry]):
            entries.append(entry)
    return tuple(entries)
