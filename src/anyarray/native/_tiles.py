"""Cutting an array into tiles, so that work on it needs little memory."""

import itertools
from collections.abc import Iterator, Sequence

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
