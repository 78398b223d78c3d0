"""Bitwise operators on the stored bytes, which need no element to be unpacked.

An operand that is not laid out as the result is, such as one that is broadcast or that starts
inside a byte, is first copied into that layout, still packed, a tile at a time.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from anyarray._contract.dtypes import DType
from anyarray._contract.dtypes.promotion import kept_dtype, term_of
from anyarray.native._compute.operands import Call, Function
from anyarray.native._copy.assign import assign, duplicate, require_writable
from anyarray.native._io.inputs import read_view
from anyarray.native._layout.tiles import tiles
from anyarray.native._layout.view import View, allocate

_UFUNCS = (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert)
_BYTE, _WORD = np.dtype(np.uint8), np.dtype(np.uint64)


def suit(call: Call, targets: list[View]) -> bool:
    """Whether a call is bitwise, and gives a packed dtype that holds all of its operands."""
    if call.function not in _UFUNCS or call.options or call.stays_narrow:
        return False
    dtype = _kept(call)
    return dtype is not None and all(target.dtype == dtype for target in targets)


def computed(call: Call, shape: tuple[int, ...], order: Sequence[int], targets: list[View]) -> Any:
    """The result of a call that suits, with `order` listing its axes from the outermost."""
    space, dtype = call.like._view.space, _kept(call)
    assert dtype is not None
    result = targets[0] if targets else allocate(space, shape, dtype, order=order)
    require_writable(result)
    operands = (x if isinstance(x, View) else _scalar(x, result) for x in call.args)
    target, *sources = (x.broadcast(shape).permuted(order) for x in (result, *operands))
    operate = getattr(space.xp, call.function.__name__)

    if all(_is_bytes(x, dtype) for x in (target, *sources)):
        operate(*_as_words([*sources, target]))
    else:
        _by_tiles(operate, target, sources)
    return call.outs[0] if targets else call.like._of(result)


def _by_tiles(operate: Function, target: View, sources: list[View]) -> None:
    space, dtype = target.space, target.dtype
    # A row that is broadcast gives the same window each time, and so is copied only once.
    copies: list[tuple[object, View]] = [(None, source) for source in sources]
    for tile in tiles(target.shape, _tile_size(target)):
        for place, source in enumerate(sources):
            part = source.window(tile)
            if (key := (part.offset, part.shape)) != copies[place][0]:
                if not _is_bytes(part, dtype):
                    part = duplicate(part, dtype=dtype, space=space.workspace)
                copies[place] = key, part
        part = target.window(tile)
        room = part if _is_bytes(part, dtype) else allocate(space.workspace, part.shape, dtype)
        operate(*_as_words([*(copy for _, copy in copies), room]))
        if room is not part:
            assign(part, room)


def _kept(call: Call) -> DType | None:
    first = call.args[0]
    if all(isinstance(x, View) and x.dtype is first.dtype for x in call.args):
        return _kept_by_itself(first.dtype)
    return kept_dtype(cast("np.ufunc", call.function), [*map(term_of, call.args)])


@functools.lru_cache(maxsize=256)
def _kept_by_itself(dtype: DType) -> DType | None:
    return kept_dtype(np.bitwise_and, [dtype])


def _scalar(value: Any, like: View) -> View:
    return duplicate(read_view(value), dtype=like.dtype, space=like.space.workspace)


def _is_bytes(view: View, dtype: DType) -> bool:
    """Whether a view is a run of whole bytes, with elements of `dtype` in C order."""
    is_whole = view.offset % 8 == 0 == view.size * dtype.bits % 8
    return is_whole and view.dtype == dtype and view.is_dense()


def _tile_size(view: View) -> int:
    """The elements in a tile. It has a multiple of 8 rows if it can, and so ends on a byte."""
    limit = max(16 * view.space.tile_size // view.dtype.bits, 8)
    rows = (8 * math.prod(view.shape[axis:]) for axis in range(len(view.shape) + 1))
    return limit - limit % next(size for size in rows if size <= limit)


def _as_words(views: list[View]) -> list[Any]:
    """The bytes of dense views of one size, as flat arrays of NumPy or CuPy."""
    nbytes = (views[0].size * views[0].dtype.bits + 7) // 8
    unit = _BYTE if math.gcd(nbytes, *(view.address for view in views)) % 8 else _WORD
    layout = (nbytes // unit.itemsize,), (unit.itemsize,), unit
    return [view.space.ndarray(view.memory, view.offset // 8, *layout) for view in views]
