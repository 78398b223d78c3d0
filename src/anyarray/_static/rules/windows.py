"""Rules for windows that slide along axes: convolutions, pooling and padding."""

from collections.abc import Sequence
from typing import NamedTuple

from anyarray._static.rules import shapes
from anyarray._static.rules.shapes import Action, Shape, fixed
from anyarray._static.sizes.algebra import Size, add, ceil_divide, floor_divide, multiply, subtract
from anyarray._static.sizes.conflicts import ShapeConflict
from anyarray._static.sizes.facts import resolved


class Window(NamedTuple):
    """A window along one axis. `padding` is that of both ends together."""

    kernel: Size
    stride: Size = 1
    padding: Size = 0
    dilation: Size = 1

    @property
    def reach(self) -> Size:
        """The number of elements from the first that the window covers to the last."""
        return add(multiply(self.dilation, subtract(self.kernel, 1)), 1)

    def places(self, size: Size, *, round_up: bool = False) -> Size:
        """How many places the window can take along an axis. It is below 1 if none."""
        slack = subtract(add(size, self.padding), self.reach)
        return add((ceil_divide if round_up else floor_divide)(slack, self.stride), 1)

    def positions(self, size: Size, action: object, *, round_up: bool = False) -> Size:
        """The places as PyTorch counts them, which needs at least one."""
        count = self.places(size, round_up=round_up)
        if isinstance(known := resolved(count), int) and known < 1:
            reason = f"a window of {self.reach} does not fit in {size}"
            raise ShapeConflict(f"cannot {action}: {reason}", self.kernel, size)
        if not round_up:
            return count
        # The last window must start before the padding at the end.
        last = ceil_divide(add(size, floor_divide(self.padding, 2)), self.stride)
        return min(count, last) if isinstance(count, int) and isinstance(last, int) else None

    def spread(self, size: Size, extra: Size) -> Size:
        """The length of a transposed convolution."""
        covered = add(multiply(subtract(size, 1), self.stride), self.reach)
        return add(subtract(covered, self.padding), extra)


def image(shape: Shape, rank: int, action: object) -> tuple[Shape, Size, tuple[Size, ...]]:
    """The batch if there is one, the channels, and the `rank` axes that windows slide along."""
    if shapes.least_rank(shape) > rank + 2 or (fixed(shape) is not None and len(shape) <= rank):
        raise ShapeConflict(f"cannot {action}: the input must have {rank + 1} or {rank + 2} axes")
    if shapes.least_rank(shape) == rank + 2:
        shape = shapes.with_rank(shape, rank + 2, action)
    batch, (channels, *space) = shapes.split_last(shape, rank + 1, action)
    return batch, channels, tuple(space)


def pad(shape: Shape, amounts: Sequence[Size]) -> Shape:
    """Lengthen the last axes, one for each amount."""
    action = Action(f"pad {len(amounts)} axes of {{}}", shape)
    lead, last = shapes.split_last(shape, len(amounts), action)
    return (*lead, *map(add, last, amounts))
