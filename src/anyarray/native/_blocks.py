"""Cutting an array into blocks that other processes can read."""

import itertools
import math
from collections.abc import Iterator

from anyarray.native._tiles import Tile
from anyarray.native._view import View


def cut(view: View, elements: int) -> tuple[tuple[int, ...], ...]:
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


def windows(lengths: tuple[tuple[int, ...], ...]) -> Iterator[Tile]:
    """Each block, in C order."""
    edges = (itertools.pairwise([0, *itertools.accumulate(axis)]) for axis in lengths)
    return itertools.product(*([slice(*pair) for pair in axis] for axis in edges))
