"""The rule for indexing with integers, slices, `None` and `...`."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import TypeAlias

from anyarray.mypy._rules.axes import Axis, same
from anyarray.mypy._rules.conflicts import ShapeConflict
from anyarray.mypy._rules.shapes import ANY_SHAPE, Entry, Run, Shape, fixed, spell


@dataclass(frozen=True)
class Pick:
    """An integer index."""

    position: Axis


@dataclass(frozen=True)
class Span:
    """A slice. Each part is a tuple: empty where it was left out, or else its one value."""

    start: tuple[Axis, ...] = ()
    stop: tuple[Axis, ...] = ()
    step: tuple[Axis, ...] = ()

    def plain(self) -> slice | None:
        """The slice itself, if its parts are all known numbers."""
        parts = self.start, self.stop, self.step
        if self.step != (0,) and all(isinstance(bound, int) for part in parts for bound in part):
            return slice(*(part[0] if part else None for part in parts))
        return None


Index: TypeAlias = Pick | Span | EllipsisType | None


def index(shape: Shape, indices: Sequence[Index]) -> Shape:
    used = sum(isinstance(item, Pick | Span) for item in indices)
    if fixed(shape) is not None and used > len(shape):
        raise ShapeConflict(f"too many indices for {spell(shape)}: got {used}")
    if indices.count(...) > 1:
        raise ShapeConflict(f"cannot index {spell(shape)} with more than one `...`")
    gap = indices.index(...) if ... in indices else len(indices)
    rest = list(shape)
    head = _consume(rest, indices[:gap], shape)
    rest.reverse()
    tail = _consume(rest, indices[:gap:-1], shape)
    if head is None or tail is None:
        return ANY_SHAPE
    return (*head, *rest[::-1], *tail[::-1])


def _consume(axes: list[Entry], indices: Sequence[Index], whole: Shape) -> list[Entry] | None:
    """Take what `indices` address off the front of `axes`; return what they leave of those."""
    result: list[Entry] = []
    for item in indices:
        if not isinstance(item, Pick | Span):
            result.append(1)
        elif isinstance(size := axes.pop(0), Run):
            return None
        elif isinstance(item, Span):
            result.append(_length(size, item))
        elif (
            isinstance(at := item.position, int)
            and isinstance(size, int)
            and not -size <= at < size
        ):
            raise ShapeConflict(f"index {at} is out of range for size {size} of {spell(whole)}")
    return result


def _length(size: Axis, span: Span) -> Axis:
    if isinstance(size, int) and (plain := span.plain()):
        start, stop, step = plain.indices(size)
        return max(0, -((start - stop) // step))
    to_the_end = not span.stop or same(span.stop[0], size)
    if span.start in ((), (0,)) and to_the_end and span.step in ((), (1,)):
        return size
    if span == Span(step=(-1,)):
        return size
    # `[:1]` is how an axis is kept for broadcasting.
    return 1 if span in (Span(stop=(1,)), Span((0,), (1,)), Span((-1,))) else None
