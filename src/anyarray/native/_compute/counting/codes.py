"""How often each code occurs along some axes."""

import math
from typing import Any

import numpy as np

from anyarray._contract.dtypes import DType
from anyarray.native._layout.tiles import tiles
from anyarray.native._layout.view import View, dense_strides, view_of

_WORTH_COUNTING = 1 << 16  # elements
_TILES_PER_CALL = 128  # Ctrl-C is seen between two calls of the kernel.


def has_codes(dtype: DType) -> bool:
    """Whether a dtype is real, and has at most 8 bits."""
    return dtype.bits <= 8 and dtype.kind in "biuf"


def is_worth_counting(view: View) -> bool:
    """Whether a view has codes, and too many elements for NumPy to be quicker."""
    return has_codes(view.dtype) and view.size > min(_WORTH_COUNTING, view.space.tile_size)


def is_counted_by_words(view: View) -> bool:
    """Whether a view is worth counting, and has a layout in which that beats unpacking it."""
    if not is_worth_counting(view) or (width := view.dtype.bits) not in (1, 2, 4):
        return False
    bits = [abs(stride) for stride in view.squeezed().strides]
    return width in bits and not any(x % width for x in (view.offset, *bits))


def kept_shape(view: View, axes: tuple[int, ...]) -> tuple[int, ...]:
    """The shape of a reduction along `axes` that keeps them."""
    return tuple(1 if axis in axes else size for axis, size in enumerate(view.shape))


def counts_by_code(view: View, axes: tuple[int, ...], first: int = 0) -> Any:
    """The counts, with a row for each code from `first`, 0 or 1, and a column for each slice."""
    space, shape = view.space, kept_shape(view, axes)
    counts = space.xp.zeros((2**view.dtype.bits - first, math.prod(shape)), np.int64)
    add_counts(counts.T, view, axes, first)
    return counts


def add_counts(counts: Any, view: View, axes: tuple[int, ...], first: int = 0) -> None:
    """Add to int64 `counts`, which has a row for each slice, in C order, and a column per code."""
    table, shape = view_of(counts, view.space.workspace), kept_shape(view, axes)
    step, pitch = table.strides
    totals = table._replace(shape=shape, strides=dense_strides(shape, step)).broadcast(view.shape)
    for tile in tiles(view.shape, _TILES_PER_CALL * view.space.tile_size, view.memory_order()):
        dst, src = totals.window(tile), view.window(tile)
        view.space.kernels.count(src.shape, dst.operand("i"), src.operand(), pitch, first)
