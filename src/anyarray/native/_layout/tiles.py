"""Cutting an array up: into tiles to save memory, or into blocks for other processes."""

import itertools
import math
from collections.abc import Iterator, Sequence

from anyarray.native._layout.view import View

Tile = tuple[slice, ...]


def tiles(shape: Sequence[int], limit: int, order: Sequence[int] | None = None) -> Iterator[Tile]:
    """Tiles of at most `limit` elements that cover `shape`.

    `order` lists the axes from the outermost. By default it is C's, and the tiles then follow
    each other as the flattened elements do.
    """
    if 0 in shape:
        return
    order = range(len(shape)) if order is None else order
    steps = [1] * len(shape)
    for axis in reversed(order):
        steps[axis] = max(1, min(shape[axis], limit))
        limit = limit // steps[axis] if steps[axis] == shape[axis] else 1
    for corner in itertools.product(*(range(0, shape[axis], steps[axis]) for axis in order)):
        starts = sorted(zip(order, corner, strict=True))
        yield tuple(slice(start, min(start + steps[axis], shape[axis])) for axis, start in starts)


def block_lengths(view: View, elements: int) -> tuple[tuple[int, ...], ...]:
    """The lengths of the blocks along each axis, for blocks of about so many elements.

    The outermost axis in memory is cut first, so a frame is split only if it is too large itself.
    """
    lengths: list[tuple[int, ...]] = [(size,) for size in view.shape]
    inner = view.size
    for axis in view.memory_order():
        if inner <= elements:
            break
        size, stride = view.shape[axis], view.strides[axis]
        inner //= size
        step = 8 // math.gcd(stride, 8)  # After this many, the position in a byte repeats.
        length = max(elements // inner, 1)
        length = length // step * step or length
        # If the array starts inside a byte, the first block ends early, on a byte.
        edge = view.offset + (stride < 0) * -stride
        early = next((n for n in range(step) if (edge - n * stride) % 8 == 0), 0)
        first = length - early if early < length else length
        cuts = [0, *range(first, size, length), size]
        lengths[axis] = tuple(stop - start for start, stop in itertools.pairwise(cuts))
    return tuple(lengths)


def block_windows(lengths: tuple[tuple[int, ...], ...]) -> Iterator[Tile]:
    """The tile of each block that `block_lengths` describes, in C order."""
    edges = (itertools.pairwise([0, *itertools.accumulate(axis)]) for axis in lengths)
    return itertools.product(*([slice(*pair) for pair in axis] for axis in edges))
