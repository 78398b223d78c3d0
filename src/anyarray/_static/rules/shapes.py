"""Shapes whose rank may be unknown, and the means to find an axis in one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, cast

from anyarray._contract.wording import count_axes
from anyarray._static.sizes import algebra
from anyarray._static.sizes.algebra import Size
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.sizes.facts import require_equal, resolved


@dataclass(frozen=True)
class Run:
    """Any number of axes: those of a TypeVarTuple, or unknown ones."""

    name: str | None = None
    owner: int = 0

    def __str__(self) -> str:
        return f"*{self.name}" if self.name else "..."


Entry: TypeAlias = Size | Run
Shape: TypeAlias = tuple[Entry, ...]
ANY_SHAPE: Shape = (Run(),)


def spell(shape: Iterable[object]) -> str:
    """A shape as messages show it: `[..., Batch, ?]`."""
    return f"[{', '.join('?' if entry is None else str(entry) for entry in shape)}]"


class Action:
    """What an operation tries to do, such as `"multiply {} @ {}"`. It is spelled on failure."""

    def __init__(self, text: str, *shapes: Shape) -> None:
        self._text, self._shapes = text, shapes

    def __str__(self) -> str:
        first, *others = self._text.split("{}", len(self._shapes))
        pairs = zip(self._shapes, others, strict=True)
        return first + "".join(spell(shape) + text for shape, text in pairs)


def fixed(shape: Shape) -> tuple[Size, ...] | None:
    """The axes, if the rank is known."""
    axes = leading(shape)
    return axes if len(axes) == len(shape) else None


def leading(shape: Shape) -> tuple[Size, ...]:
    """The axes before the first run."""
    if Run in map(type, shape):
        shape = shape[: [*map(type, shape)].index(Run)]
    return cast("tuple[Size, ...]", shape)


def trailing(shape: Shape) -> tuple[Size, ...]:
    """The axes after the last run."""
    return leading(shape[::-1])[::-1]


def aligned(a: Shape, b: Shape) -> list[tuple[Size, Size]]:
    """The axes that would meet if the two shapes were one, counting from either end."""
    return [
        *zip(leading(a), leading(b), strict=False),
        *zip(trailing(a)[::-1], trailing(b)[::-1], strict=False),
    ]


def least_rank(shape: Shape) -> int:
    """The number of axes outside runs."""
    return sum(not isinstance(entry, Run) for entry in shape)


def locate(shape: Shape, axis: int) -> int | None:
    """Where in `shape` an axis number points, or None if that depends on a run's length."""
    if 0 <= axis < len(leading(shape)) or 0 < -axis <= len(trailing(shape)):
        return axis % len(shape)
    # NumPy and PyTorch both let most operations name axis 0 or -1 of a scalar.
    if fixed(shape) is not None and (shape or axis not in (0, -1)):
        raise ShapeConflict(f"axis {axis} is out of range for {spell(shape)}")
    return None


def locate_all(shape: Shape, axes: Sequence[int]) -> list[int] | None:
    """Where several axis numbers point. They must name different axes."""
    places = [place for axis in axes if (place := locate(shape, axis)) is not None]
    if len(set(places)) < len(places):
        raise ShapeConflict(f"axes {tuple(axes)} name one axis of {spell(shape)} twice")
    return places if len(places) == len(axes) else None


def size_at(shape: Shape, axis: int) -> Size:
    """The length of one axis."""
    place = locate(shape, axis)
    entry = None if place is None else shape[place]
    return None if isinstance(entry, Run) else entry


def with_size(shape: Shape, axis: int, *sizes: Entry) -> Shape:
    """`shape`, with some entries in place of one axis."""
    if (place := locate(shape, axis)) is None:
        return ANY_SHAPE
    return (*shape[:place], *sizes, *shape[place + 1 :])


def with_rank(shape: Shape, rank: int, action: object) -> tuple[Size, ...]:
    """The axes of an array that must have exactly `rank` of them."""
    if least_rank(shape) > rank or (fixed(shape) is not None and len(shape) != rank):
        raise ShapeConflict(f"cannot {action}: {spell(shape)} must have {count_axes(rank)}")
    head, tail = leading(shape), trailing(shape)
    return head if len(head) == rank else (*head, *[None] * (rank - len(head + tail)), *tail)


def split_last(shape: Shape, count: int, action: object) -> tuple[Shape, tuple[Size, ...]]:
    """What precedes the last `count` axes of an array that must have that many, and those."""
    tail = trailing(shape)
    if len(tail) >= count:
        return shape[: len(shape) - count], tail[len(tail) - count :]
    if fixed(shape) is not None:
        raise ShapeConflict(f"cannot {action}: {spell(shape)} needs {count_axes(count)} or more")
    return ANY_SHAPE, (*[None] * (count - len(tail)), *tail)


def rank_only(shape: Shape) -> Shape:
    """A shape with as many axes, of unknown sizes."""
    return tuple(Run() if isinstance(entry, Run) else None for entry in shape)


def elements(shape: Sequence[Entry]) -> Size:
    """The number of elements."""
    axes = fixed(tuple(shape))
    return None if axes is None else algebra.rejoined(algebra.product(axes))


def agree(a: Shape, b: Shape, action: object) -> Shape:
    """The shape of two arrays that must have the same one."""
    if (axes := fixed(a)) is None and (axes := fixed(b)) is None:
        for x, y in aligned(a, b):
            require_equal(x, y, action)
        return max(a, b, key=least_rank)
    if fixed(a) is not None and fixed(b) is not None and len(a) != len(b):
        raise ShapeConflict(f"cannot {action}: {count_axes(len(a))} and {count_axes(len(b))}")
    pairs = zip(with_rank(a, len(axes), action), with_rank(b, len(axes), action), strict=True)
    return tuple(require_equal(x, y, action) for x, y in pairs)


def either(a: Shape, b: Shape) -> Shape:
    """What holds of an array that has one of two shapes."""
    if a == b:
        return a

    def common(left: Sequence[Size], right: Sequence[Size]) -> Shape:
        return tuple(
            x if x == y or resolved(x) == resolved(y) else None
            for x, y in zip(left, right, strict=False)
        )

    if len(a) == len(b) == len(leading(a)) == len(leading(b)):
        return common(leading(a), leading(b))
    return (Run(), *common(trailing(a)[::-1], trailing(b)[::-1])[::-1])


def same_entry(a: Entry, b: Entry) -> bool:
    """Whether two axes, or two runs, are certainly equal."""
    return a == b and a is not None and a != Run()
