"""Shapes whose rank may be unknown, and the means to find an axis in one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from anyarray.mypy._rules.axes import Axis, differ, same
from anyarray.mypy._rules.conflicts import ShapeConflict


@dataclass(frozen=True)
class Run:
    """Any number of axes: those of a TypeVarTuple, or unknown ones."""

    name: str | None = None

    def __str__(self) -> str:
        return f"*{self.name}" if self.name else "..."


Entry: TypeAlias = Axis | Run
Shape: TypeAlias = tuple[Entry, ...]
ANY_SHAPE: Shape = (Run(),)


def spell(shape: Iterable[object]) -> str:
    return f"[{', '.join('?' if entry is None else str(entry) for entry in shape)}]"


def fixed(shape: Shape) -> tuple[Axis, ...] | None:
    """The axes, if the rank is known."""
    axes = leading(shape)
    return axes if len(axes) == len(shape) else None


def leading(shape: Shape) -> tuple[Axis, ...]:
    """The axes before the first run."""
    axes = []
    for entry in shape:
        if isinstance(entry, Run):
            break
        axes.append(entry)
    return tuple(axes)


def trailing(shape: Shape) -> tuple[Axis, ...]:
    """The axes after the last run."""
    return leading(shape[::-1])[::-1]


def aligned(a: Shape, b: Shape) -> list[tuple[Axis, Axis]]:
    """The axes that would meet if the two shapes were one, counting from either end."""
    return [
        *zip(leading(a), leading(b), strict=False),
        *zip(trailing(a)[::-1], trailing(b)[::-1], strict=False),
    ]


def least_rank(shape: Shape) -> int:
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
    """The same for several axes, which must be different ones."""
    places = [place for axis in axes if (place := locate(shape, axis)) is not None]
    if len(set(places)) < len(places):
        raise ShapeConflict(f"axes {tuple(axes)} name one axis of {spell(shape)} twice")
    return places if len(places) == len(axes) else None


def size_at(shape: Shape, axis: int) -> Axis:
    place = locate(shape, axis)
    entry = None if place is None else shape[place]
    return None if isinstance(entry, Run) else entry


def require_equal(a: Axis, b: Axis, action: str) -> None:
    if differ(a, b):
        raise ShapeConflict(f"cannot {action}: {a} is not {b}")


def either(a: Shape, b: Shape) -> Shape:
    """What holds of an array that has one of two shapes."""
    if a == b:
        return a

    def common(left: Sequence[Axis], right: Sequence[Axis]) -> Shape:
        return tuple(x if x == y else None for x, y in zip(left, right, strict=False))

    if len(a) == len(b) == len(leading(a)) == len(leading(b)):
        return common(leading(a), leading(b))
    return (Run(), *common(trailing(a)[::-1], trailing(b)[::-1])[::-1])


def same_entry(a: Entry, b: Entry) -> bool:
    if isinstance(a, Run) or isinstance(b, Run):
        return a == b != Run()
    return same(a, b)
