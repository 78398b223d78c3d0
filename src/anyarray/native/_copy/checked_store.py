"""Stores that users ask for. Each first looks for a value that it would change, and refuses it.

Between two of NumPy's own dtypes there is no check: NumPy's casts are the rule.
"""

import functools
from collections.abc import Callable
from typing import Literal

import numpy as np

from anyarray._contract import dtypes
from anyarray._contract.dtypes import DType, holding
from anyarray._contract.dtypes.holding import Index
from anyarray._kernels import cpu
from anyarray._kernels.interface import Operand
from anyarray.native._copy.assign import assign, duplicate, require_writable
from anyarray.native._copy.codes import values_by_code
from anyarray.native._copy.convert import same_values, unflushed, unpack
from anyarray.native._layout.tiles import tiles
from anyarray.native._layout.view import View, allocate
from anyarray.native._memory.space import HOST

Locate = Callable[[Index], Index]

_KINDS: dict[str, Literal["i", "u"]] = {"int": "i", "uint": "u"}


def store(dst: View, src: View, *, wrapping: bool = False, blocking: bool = True) -> None:
    """`dst[...] = src`, or an error that leaves `dst` as it was.

    With `wrapping`, integers wrap and the rest round, and only NaN and infinities can be refused.
    """
    require_writable(dst)
    src.broadcast(dst.shape)  # for its error, which should come first
    require_storable(dst, src, wrapping=wrapping)
    assign(dst, src, blocking=blocking)


def converted(src: View, dtype: DType, *, conjugated: bool = False, locate: Locate = tuple) -> View:
    """A copy of `src` in `dtype`, which must hold its values."""
    copy = allocate(src.space, src.shape, dtype, order=src.memory_order(), conjugated=conjugated)
    # Nobody sees a copy that is refused, so one pass can both check and pack.
    is_narrower = dtype.bits < src.dtype.bits and not (copy.is_complex or src.is_complex)
    if not (is_narrower and dtype._is_packed and _fits(copy, src, converts=True)):
        require_storable(copy, src, locate)
        assign(copy, src)
    return copy


def require_storable(
    dst: View, src: View, locate: Locate | None = None, *, wrapping: bool = False
) -> None:
    """Refuse a value of `src` that `dst` lacks. `locate` maps its index to one in `dst`."""
    wrapping = wrapping or not dst.dtype._is_packed
    is_mirrored = dst.conjugated != src.conjugated and not wrapping
    if not is_mirrored and (_holds_all(dst.dtype, src.dtype, wrapping) or _fits(dst, src)):
        return
    if 0 in dst.shape:
        return
    values = src.distinct()._replace(conjugated=is_mirrored and src.is_complex)
    if not values.space.can_view(values.dtype.unpacked, 0, ()):
        values = duplicate(values, space=HOST)
    with values.space.active():
        index = _first_lacking(values, dst.dtype, wrapping)
    if index is not None:
        element = src.window([slice(start, start + 1) for start in index])
        value = unpack(duplicate(element, space=HOST)).item()
        target = locate(index) if locate else aligned(index, len(dst.shape))
        raise holding.refusal(value, dst.dtype, target)


def aligned(index: Index, ndim: int) -> Index:
    """`index`, padded with zeros or cut at the front to suit an array broadcast to `ndim` axes."""
    return ((0,) * ndim + index)[len(index) :]


def _fits(dst: View, src: View, *, converts: bool = False) -> bool:
    """Whether a kernel finds that integers on the host are all in the range of `dst`."""
    to, source = dst.dtype._encoding, src.dtype._encoding
    if not (to.scheme in _KINDS and source.scheme in _KINDS and to.width < 64):
        return False
    parts = src.components()
    operand = parts.operand(_KINDS[source.scheme])
    if converts:
        target = dst.operand(_KINDS[to.scheme])
    else:
        target = Operand(0, 0, parts.strides, to.width, False, _KINDS[to.scheme])
    return src.space.on_host and cpu.fits(parts.shape, target, operand, converts)


def _first_lacking(src: View, dtype: DType, wrapping: bool) -> Index | None:
    space = src.space.workspace
    for tile in tiles(src.shape, space.tile_size, src.memory_order()):
        values = unflushed(space, unpack(src.window(tile)))
        if (index := holding.first_lacking(space.xp, values, dtype, wrapping=wrapping)) is not None:
            return tuple(part.start + step for part, step in zip(tile, index, strict=True))
    return None


@functools.lru_cache(maxsize=256)
def _holds_all(dst: DType, src: DType, wrapping: bool) -> bool:
    """Whether the dtypes alone show that there is nothing to refuse."""
    has_packed = dst._is_packed or src._is_packed
    if holding.holds_any_number(dst) or same_values(dst, src) or not has_packed:
        return True
    if wrapping and (src._integers is not None or holding.has_nan(dst)):
        return True
    if src._encoding.width <= 8:
        samples = values_by_code(dtypes.component(src))
    elif src._integers is not None and dst._table is None:
        samples = np.array([src._integers[0], 0, src._integers[-1]], object).astype(float)
    else:
        return False
    return holding.first_lacking(np, samples, dst, wrapping=wrapping) is None
