"""NumPy's functions that write to an array, as indexing, so that they touch no other element.

Each function takes the arguments of its NumPy namesake, of which the first is a native array.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from anyarray._ops.base.indexing import confine
from anyarray._ops.base.methods import Casting
from anyarray._ops.converting.python_data import is_python_data
from anyarray.native._compute.core import NativeCore
from anyarray.native._compute.indexing import unravelled
from anyarray.native._copy.assign import require_writable
from anyarray.native._copy.casting_rules import require_castable
from anyarray.native._copy.checked_store import store
from anyarray.native._io.inputs import read_view
from anyarray.native._layout.view import allocate


def _copyto(dst: Any, src: Any, casting: Casting = "same_kind", where: Any = True) -> None:
    values = dst._of(read_view(src, None if casting == "unsafe" else dst.dtype))
    if is_python_data(src):
        np.copyto(np.empty(values.shape, dst.dtype._computed), src, casting)  # for NumPy's verdict
    else:
        require_castable(values.dtype, dst.dtype, casting)
    key = ... if where is True else _array(dst, where)
    if key is not ...:
        if key.dtype != bool:
            raise TypeError(f"where= must hold booleans; got {key.dtype}")
        key = dst._view.space.xp.broadcast_to(key, dst.shape)
        values = dst._of(values._view.broadcast(dst.shape))[key]
    if casting == "unsafe":
        wrapped = allocate(dst._view.space, values.shape, dst.dtype, conjugated=dst.conjugated)
        store(wrapped, values._view, wrapping=True)
        values = dst._of(wrapped)
    dst[key] = values


def _put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    _put_flat(a, confine(a._view.space.xp, _array(a, ind).ravel(), a.size, mode), v)


def _place(arr: Any, mask: Any, vals: Any) -> None:
    positions = _true_positions(arr, mask)
    if positions.size and not read_view(vals, arr.dtype).size:
        raise ValueError("cannot place the values of an empty array")
    _put_flat(arr, positions, vals)


def _putmask(a: Any, /, mask: Any, values: Any) -> None:
    positions = _true_positions(a, mask)
    _put_flat(a, positions, values, picks=positions)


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
