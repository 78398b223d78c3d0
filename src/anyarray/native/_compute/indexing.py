"""NumPy's indexing. Basic keys give views; keys of NumPy or CuPy arrays gather and scatter."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anyarray._contract.dtypes.holding import Index
from anyarray._contract.wording import show
from anyarray._ops.base.indexing import Key
from anyarray.native._compute.core import NativeCore
from anyarray.native._compute.tiled.assembly import needs_unpacking, protected
from anyarray.native._copy.assign import assign, duplicate, require_writable
from anyarray.native._copy.checked_store import aligned, require_storable
from anyarray.native._copy.convert import as_words, unpack
from anyarray.native._io.inputs import read_view
from anyarray.native._layout.bounds import read_shape
from anyarray.native._layout.tiles import tiles
from anyarray.native._layout.view import View, allocate, dense_strides, view_of

_ALL = slice(None)


def get(view: View, key: Key) -> View:
    """`view[key]`."""
    if not any(map(_is_advanced, key)):
        selected = view.select(key)
        # NumPy gives a scalar here, which later writes do not change.
        is_scalar = not selected.shape and not any(item is ... for item in key)
        return duplicate(selected) if is_scalar else selected
    if view.space.on_host and (plain := view.ndarray()) is not None:
        return view_of(np.asarray(plain[key], plain.dtype))._replace(dtype=view.dtype)
    return _select(view, key).gather()


def put(view: View, key: Key, values: View) -> None:
    """`view[key] = values`."""
    require_writable(view)
    require_storable(view, values, functools.partial(_locate, view, key, values))
    if not any(map(_is_advanced, key)):
        assign(view.select(key), values)
        return
    if view.space.on_host and (plain := view.ndarray()) is not None:
        plain[key] = duplicate(values, dtype=view.dtype, space=view.space).ndarray()
        return
    selection = _select(view, key)
    staged = selection.allocate()
    assign(staged, values)
    selection.scatter(staged)


def large_mask(view: View, key: Any) -> View | None:
    """`key` as a view, if it is a mask of the view's shape that is better taken in tiles."""
    is_array = isinstance(key, NativeCore) or type(key) is np.ndarray
    if not is_array or view.size <= view.space.tile_size or key.dtype.kind != "b":
        return None
    mask = read_view(key)
    is_alike = mask.shape == view.shape and mask.space is view.space
    return mask if is_alike and (needs_unpacking(view) or needs_unpacking(mask)) else None


def fill(view: View, mask: View, value: View) -> None:
    """`view[mask] = value` for a single value, a tile at a time."""
    require_writable(view)
    require_storable(view, value, lambda index: _locate(view, (unpack(mask),), value, index))
    mask, value = protected(mask, [view], in_step=True), duplicate(value)
    limit = max(view.space.tile_size // 4, 1)  # A mask becomes indices.
    for tile in tiles(view.shape, limit, view.memory_order()):
        put(view.window(tile), (unpack(mask.window(tile)),), value)


def update(view: View, key: Key, apply: Callable[[Any, Key], object]) -> None:
    """Call `apply(values, key)`, as for `ufunc.at`, on the selected elements alone."""
    require_writable(view)
    wide = view.dtype._computed
    if view.dtype._is_packed and wide.kind in "fc":  # so that the store sees an overflow
        wide = np.promote_types(wide, np.float64)
    if not any(map(_is_advanced, key)):
        values = unpack(view.select(key), wide).copy()
        apply(values, (...,))
        put(view, key, view_of(view.space.xp.asarray(values), view.space.workspace))
        return
    xp, selection = view.space.xp, _select(view, key)
    offsets, rows, inverse = xp.unique(selection.offsets, return_index=True, return_inverse=True)
    distinct = selection._replace(offsets=offsets, index_shape=offsets.shape)
    at = selection.position
    values = unpack(staged := distinct.gather(), wide).copy()
    apply(values, (*[_ALL] * at, inverse.reshape(selection.index_shape)))

    def locate(index: Index) -> Index:
        row = map(int, np.unravel_index(int(rows[index[at]]), selection.index_shape))
        return _locate(view, key, selection.allocate(), (*index[:at], *row, *index[at + 1 :]))

    require_storable(view, updated := view_of(values, view.space.workspace), locate)
    assign(staged, updated)
    distinct.scatter(staged)


def _locate(view: View, key: Key, values: View, index: Index) -> Index:
    """The index in `view` of the element to which `view[key] = values` sends `values[index]`."""
    # In this layout, an element's offset is its flat index.
    numbered = view._replace(offset=0, strides=dense_strides(view.shape, 1))
    if any(map(_is_advanced, key)):
        rest, offsets, index_shape, at = _select(numbered, key)
    else:
        rest, offsets, index_shape, at = numbered.select(key), [0], (), 0
    shape = (*rest.shape[:at], *index_shape, *rest.shape[at:])
    if not values.broadcast(shape).size:
        return ()
    index, end = aligned(index, len(shape)), at + len(index_shape)
    row = sum(map(operator.mul, index[at:end], dense_strides(index_shape, 1)))
    flat = rest.offset + int(offsets[row])
    flat += sum(map(operator.mul, index[:at] + index[end:], rest.strides))
    return tuple(map(int, np.unravel_index(flat, view.shape)))


def unravelled(view: View, positions: Any) -> Key:
    """The key that selects the elements at flat `positions`, which count in C order."""
    flat = view._replace(shape=(view.size,), strides=(1,))
    rest, key = _offsets(flat, {0: (positions, 0)}), []
    for size in reversed(view.shape):
        rest, index = divmod(rest, size or 1)
        key.append(view.space.xp.asarray(index))
    return tuple(reversed(key))


def _is_advanced(item: object) -> bool:
    return isinstance(item, bool | np.bool) or (
        hasattr(item, "shape") and not isinstance(item, np.generic)
    )


class _Selection(NamedTuple):
    """What a key with arrays selects: a copy of `rest` at each of `offsets`."""

    rest: View  # the axes that no array indexes
    offsets: Any  # int64, in bits, flat
    index_shape: tuple[int, ...]
    position: int  # where the axes of `index_shape` go among those of `rest`

    def allocate(self) -> View:
        """Room for the selected elements."""
        rest, at = self.rest, self.position
        shape = read_shape((*rest.shape[:at], *self.index_shape, *rest.shape[at:]), rest.dtype)
        return allocate(rest.space, shape, rest.dtype, conjugated=rest.conjugated)

    def gather(self) -> View:
        """A dense copy of the selected elements."""
        result = self.allocate()
        if result.size:
            dst, src = self._pair_with(result)
            dst.space.kernels.gather(dst.shape, dst.operand(), src.operand(), self.offsets)
        return result

    def scatter(self, staged: View) -> None:
        """Overwrite the selected elements from `staged`, a view made by `allocate`."""
        if staged.size:
            src, dst = self._pair_with(staged)
            dst.space.kernels.scatter(dst.shape, dst.operand(), src.operand(), self.offsets)

    def _pair_with(self, dense: View) -> tuple[View, View]:
        """`dense` and `rest` as kernels take them, with one row for each offset."""
        rest, at, count = self.rest, self.position, math.prod(self.index_shape)
        shape = (count, *rest.shape)
        order = [*range(1, at + 1), 0, *range(at + 1, len(shape))]
        rows = dense._replace(shape=shape, strides=dense_strides(shape, dense.dtype.bits, order))
        return as_words(rows), as_words(rest._replace(shape=shape, strides=(0, *rest.strides)))


def _select(view: View, key: Key) -> _Selection:
    xp = view.space.xp
    items = [_read_item(xp, item) for item in key]
    unindexed = len(view.shape) - sum(map(_axes_taken, items))
    if unindexed < 0:
        raise IndexError(f"too many indices for {view}: {len(view.shape) - unindexed} were given")

    # With whole slices in place of the arrays, the key gives a view whose axes the arrays index.
    basic: list[Any] = []
    indexed: dict[int, tuple[Any, int]] = {}  # by axis of that view: the indices, and `view`'s axis
    new_axis = old_axis = 0
    for item in items:
        taken = unindexed if item is ... else _axes_taken(item)
        if _is_advanced(item):
            for step, indices in enumerate(_as_integers(xp, item, view, old_axis)):
                indexed[new_axis + step] = indices, old_axis + step
            basic += [_ALL] * taken or [None]
        else:
            basic.append(item)
        new_axis += taken or item is not ...
        old_axis += taken
    sliced = view.select(tuple(basic))

    offsets = _offsets(sliced, indexed)
    places = [place for place, item in enumerate(items) if _is_advanced(item)]
    adjacent = places[-1] - places[0] == len(places) - 1
    rest = sliced.permuted([axis for axis in range(len(sliced.shape)) if axis not in indexed])
    return _Selection(rest, offsets.ravel(), offsets.shape, min(indexed) if adjacent else 0)


def _read_item(xp: Any, item: Any) -> Any:
    """One item of a key that has arrays. As in NumPy, an integer then becomes a 0-d array."""
    if item is None or item is ... or isinstance(item, slice):
        return item
    if _is_advanced(item):
        indices = xp.asarray(item)
        if indices.dtype.kind not in "biu":
            raise IndexError(f"an index array must hold integers or booleans; got {indices.dtype}")
        return indices
    try:
        return xp.asarray(operator.index(item), np.int64)
    except (TypeError, OverflowError):
        raise IndexError(
            "an index must be a 64-bit integer, a slice, an ellipsis, None or an array; "
            f"got {show(item)}"
        ) from None


def _axes_taken(item: Any) -> int:
    if item is None or item is ...:
        return 0
    return 1 if isinstance(item, slice) or item.dtype.kind != "b" else int(item.ndim)


def _as_integers(xp: Any, indices: Any, view: View, axis: int) -> tuple[Any, ...]:
    if indices.dtype.kind != "b":
        return (indices,)
    if indices.size and indices.shape != view.shape[axis : axis + indices.ndim]:
        raise IndexError(f"a mask of shape {indices.shape} does not fit {view} from axis {axis}")
    return tuple(xp.atleast_1d(indices).nonzero())


def _offsets(view: View, indexed: dict[int, tuple[Any, int]]) -> Any:
    shapes = [indices.shape for indices, _ in indexed.values()]
    try:  # np.broadcast_shapes stops at 32 axes.
        common = functools.reduce(np.logical_or, (np.broadcast_to(False, one) for one in shapes))
    except ValueError:
        raise IndexError(f"index arrays of shapes {shapes} cannot be broadcast together") from None
    xp = view.space.xp
    offsets = xp.zeros(common.shape, np.int64)
    for axis, (indices, own_axis) in indexed.items():
        if offsets.size or not indices.ndim:
            size = view.shape[axis]
            for extreme in (int(indices.min()), int(indices.max())):
                if not -size <= extreme < size:
                    raise IndexError(
                        f"index {extreme} is out of bounds for axis {own_axis} with size {size}"
                    )
            indices = indices.astype(np.int64, copy=False)
            offsets += xp.where(indices < 0, indices + size, indices) * view.strides[axis]
    return offsets
