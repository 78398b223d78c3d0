"""NumPy's functions that write to an array, as indexing, so that they touch no other element.

Each function takes the arguments of its NumPy namesake, of which the first is a native array.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from anyarray._contract.dtypes.holding import Index
from anyarray._ops.base.indexing import confine
from anyarray._ops.base.methods import Casting
from anyarray._ops.converting.python_data import is_python_data
from anyarray.native._compute.core import NativeCore
from anyarray.native._compute.indexing import fill, large_mask, unravelled
from anyarray.native._compute.outputs import nth_true
from anyarray.native._compute.tiled.assembly import in_whole, protected
from anyarray.native._copy.assign import assign, require_writable
from anyarray.native._copy.casting_rules import require_castable
from anyarray.native._copy.checked_store import require_storable, store
from anyarray.native._io.inputs import read_view
from anyarray.native._layout.tiles import Tile, tiles
from anyarray.native._layout.view import View, allocate


def _copyto(dst: Any, src: Any, casting: Casting = "same_kind", where: Any = True) -> None:
    values = dst._of(read_view(src, None if casting == "unsafe" else dst.dtype))
    if is_python_data(src):
        np.copyto(np.empty(values.shape, dst.dtype._computed), src, casting)  # for NumPy's verdict
    else:
        require_castable(values.dtype, dst.dtype, casting)
    wrapping = casting == "unsafe"
    if where is True:
        store(dst._view, values._view, wrapping=wrapping)
        return
    mask = read_view(where)
    if mask.dtype.kind != "b":
        raise TypeError(f"where= must hold booleans; got {mask.dtype}")
    require_writable(dst._view)
    np.broadcast_to(np.broadcast_to(False, mask.shape), dst.shape)  # for NumPy's verdict
    _store_where(dst, values._view, mask, wrapping)


def _store_where(dst: Any, source: View, mask: View, wrapping: bool) -> None:
    """Store the elements that `mask` selects, a tile at a time, once all are known to fit."""
    whole, space = dst._view, dst._view.space
    source, mask = (
        protected(x.broadcast(dst.shape), [whole], in_step=True) for x in (source, mask)
    )

    def staged(tile: Tile) -> tuple[Any, View]:
        key = _array(dst, dst._of(mask.window(tile)))
        chosen = dst._of(source.window(tile))[key]._view
        room = allocate(space, chosen.shape, dst.dtype, conjugated=dst.conjugated)

        def locate(index: Index) -> Index:
            return in_whole(tile, nth_true(space.xp, key, index[0]))

        require_storable(room, chosen, locate, wrapping=wrapping)
        assign(room, chosen)
        return key, room

    limit = space.tile_size // 4  # A mask becomes indices.
    if whole.size > limit:
        for tile in tiles(dst.shape, limit, whole.memory_order()):
            staged(tile)
    for tile in tiles(dst.shape, limit, whole.memory_order()):
        key, room = staged(tile)
        dst._of(whole.window(tile))[key] = dst._of(room)


def _put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    _put_flat(a, confine(a._view.space.xp, _array(a, ind).ravel(), a.size, mode), v)


def _place(arr: Any, mask: Any, vals: Any) -> None:
    if _filled(arr, mask, vals):
        return
    positions = _true_positions(arr, mask)
    if positions.size and not read_view(vals, arr.dtype).size:
        raise ValueError("cannot place the values of an empty array")
    _put_flat(arr, positions, vals)


def _putmask(a: Any, /, mask: Any, values: Any) -> None:
    if not _filled(a, mask, values):
        positions = _true_positions(a, mask)
        _put_flat(a, positions, values, picks=positions)


def _filled(x: Any, mask: Any, values: Any) -> bool:
    """Store a single value through a large mask, and say whether the arguments were such."""
    if (flags := large_mask(x._view, mask)) is None:
        return False
    require_writable(x._view)
    value = read_view(values, x.dtype)
    if value.size == 1 and mask.any():
        fill(x._view, flags, value._replace(shape=(), strides=()))
    return value.size == 1


def _fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"expected a matrix, or more axes of one length; got {a._view}")
    step = sum(a.shape[-1] ** power for power in range(a.ndim))
    end = a.size if wrap or a.ndim > 2 else min(a.size, a.shape[1] ** 2)
    _put_flat(a, a._view.space.xp.arange(0, end, step), val)


def _put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    positions = _array(arr, indices)
    if axis is None:
        arr[unravelled(arr._view, positions)] = values
    else:
        np.put_along_axis.__wrapped__(arr, positions, values, axis)  # type: ignore[attr-defined]


def _array(like: NativeCore, value: Any) -> Any:
    return like._view.space.xp.asarray(like._indices(value))


def _true_positions(x: NativeCore, mask: Any) -> Any:
    flags = _array(x, mask)
    if flags.size != x.size:
        raise ValueError(f"the mask must have as many elements as {x._view}; got {flags.size}")
    return flags.ravel().nonzero()[0]


def _put_flat(x: Any, positions: Any, values: Any, picks: Any = None) -> None:
    """Write to flat `positions` from `values`, repeated cyclically and indexed by `picks`."""
    require_writable(x._view)
    cycle = x._of(read_view(values, x.dtype))
    if cycle.size and positions.size:
        picks = x._view.space.xp.arange(positions.size) if picks is None else picks
        chosen = cycle.take(picks, mode="wrap")
        if x.shape:
            x[unravelled(x._view, positions)] = chosen
        else:
            x[None][positions] = chosen


WRITERS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.copyto: _copyto,
    np.fill_diagonal: _fill_diagonal,
    np.place: _place,
    np.put: _put,
    np.put_along_axis: _put_along_axis,
    np.putmask: _putmask,
}
