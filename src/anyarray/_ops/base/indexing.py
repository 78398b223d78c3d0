"""NumPy's indexing, for libraries that lack parts of it or read it differently.

Libraries disagree on where the axes of index arrays go and on what an index out of bounds does.
So NumPy works out which elements are meant, and the library only gathers them.
"""

import contextlib
import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from anyarray._contract.backend.registry import backend_of
from anyarray._contract.dtypes import DType
from anyarray._contract.wording import show
from anyarray._ops.base.library import Library, Unsupported, dtype_of, to_host
from anyarray._ops.general_scan import general_scan

Key = tuple[Any, ...]
UPDATES = {"add": "add", "multiply": "multiply", "min": "minimum", "max": "maximum"}
"""The ufunc behind each update of `x.at[key]` but `set`."""


def getitem(library: Library, x: Any, key: Key) -> Any:
    """`x[key]`."""
    key = tuple(map(_with_plain_bounds, key))
    if library.backend.follows_numpy:
        return x[_checked(key, x.shape)]
    if not any(isinstance(item, bool) or backend_of(item) for item in key):
        _checked(key, x.shape)
        # PyTorch has no negative steps, and the standard no slices that pass an end.
        with contextlib.suppress(ValueError, IndexError):
            return x[key if ... in key else (*key, ...)]
    return _gather(library, flat(library, x), _positions(key, x.shape), 0)


def take(library: Library, x: Any, indices: Any, axis: Any = None, mode: str = "raise") -> Any:
    """`x.take(indices, axis, mode=mode)`."""
    x, axis = along(library, x, axis)
    if library.backend.follows_numpy:
        indices = confine(library.xp, library.array(indices), x.shape[axis], mode)
        return getitem(library, x, (*[slice(None)] * axis, indices))
    positions = np.arange(x.shape[axis]).take(to_host(indices), mode=mode)  # type: ignore[call-overload]
    return _gather(library, x, np.asarray(positions), axis)


def update(library: Library, x: Any, key: Key, operation: str, values: Any) -> Any:
    """A copy of `x` in which `operation` has combined `x[key]` with `values`."""
    xp, dtype = library.xp, dtype_of(x)
    if dtype.kind == "b" and dtype_of(values).kind == "b":
        operation = {"add": "max", "multiply": "min"}.get(operation, operation)
    if operation == "set":
        start, values = x, library.array(values, dtype)
    else:
        start, values = library.promote(x, values)
        if not np.can_cast(dtype_of(start), dtype, "same_kind") and dtype_of(start).kind != "i":
            raise Unsupported  # NumPy truncates after every step.
    if hasattr(x, "at"):
        result = getattr(start.at[_checked(key, x.shape)], operation)(values)
        return library.array(result, dtype)

    positions = _positions(key, x.shape)
    if positions.size == 0:
        return xp.astype(x, x.dtype, copy=True)
    order = np.argsort(positions, axis=None, kind="stable")
    values = _gather(library, flat(library, library.broadcast(values, positions.shape)), order, 0)
    positions, start = positions.ravel()[order], flat(library, start)
    # Each element of `x` reads the last of its values, since not every library can scatter.
    source = np.full(start.shape, -1)
    source[positions] = np.arange(positions.size)
    if operation == "set":
        updated = _gather(library, values, source.clip(0), 0)
    else:
        combine = getattr(xp, UPDATES[operation])
        totals = _totals_by_run(library, combine, values, positions)
        updated = combine(start, _gather(library, totals, source.clip(0), 0))
    result = xp.where(library.array(source >= 0), updated, start)
    return library.array(xp.reshape(result, x.shape), dtype)


def update_a_copy(x: Any, key: Key, operation: str, values: Any) -> Any:
    """A copy of the ndarray `x` in which `operation` has combined `x[key]` with `values`."""
    result = x.copy()
    if operation == "set":
        result[key] = values
    else:
        getattr(np, UPDATES[operation]).at(result, key, values)
    return result


def flat(library: Library, x: Any) -> Any:
    """`x` flattened to one axis."""
    return library.xp.reshape(x, (math.prod(x.shape),))


def along(library: Library, x: Any, axis: Any) -> tuple[Any, int]:
    """`x` and a valid axis of it. As in NumPy, `None` flattens, and a 0-d array has one axis."""
    if axis is None or x.ndim == 0:
        x = flat(library, x)
    return x, normalize_axis_index(0 if axis is None else axis, x.ndim)


def confine(xp: Any, indices: Any, size: int, mode: str) -> Any:
    """Integer indices for an axis of `size`, wrapped or clipped into it if `mode` says so."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip'; got {show(mode)}")
    if (kind := DType(indices.dtype).kind) not in "biu":
        raise TypeError(f"indices must be integers; got {indices.dtype}")
    if mode != "raise" or kind == "b":
        indices = xp.astype(indices, xp.arange(0).dtype)  # the library's dtype for indices
    if mode == "raise" or not size:
        return indices
    return indices % size if mode == "wrap" else xp.clip(indices, 0, size - 1)


def _with_plain_bounds(item: Any) -> Any:
    if not isinstance(item, slice):
        return item
    bounds = (item.start, item.stop, item.step)
    return slice(*(None if bound is None else operator.index(bound) for bound in bounds))


def _checked(key: Key, shape: tuple[int, ...]) -> Key:
    """The key, on the host and known to be in bounds, unless it is traced and has no values."""
    try:
        key = tuple(map(to_host, key))
    except TypeError:
        return key
    np.broadcast_to(False, shape)[key]
    return key


def _positions(key: Key, shape: tuple[int, ...]) -> NDArray[np.intp]:
    """The flat index of each element that `key` selects, without numbering all the others."""
    key = to_host(key)
    positions = np.array(np.broadcast_to(np.intp(0), shape)[key])
    for size, coordinates in zip(shape, np.indices(shape, sparse=True), strict=True):
        positions *= size
        positions += np.broadcast_to(coordinates, shape)[key]
    return positions


def _gather(library: Library, x: Any, positions: NDArray[np.intp], axis: int) -> Any:
    shape = (*x.shape[:axis], *positions.shape, *x.shape[axis + 1 :])
    if 0 in shape:  # Dask cannot reshape an empty array.
        return library.array(np.empty(shape, dtype_of(x)))
    # A lazy library plans its blocks from indices that it can read. Others want their own arrays.
    indices = positions.ravel()
    if not (library.lazy and library.backend.takes_numpy):
        indices = library.array(indices)
    return library.xp.reshape(library.xp.take(x, indices, axis=axis), shape)


def _totals_by_run(library: Library, combine: Any, values: Any, runs: NDArray[np.intp]) -> Any:
    """The running totals of `values`, which restart wherever `runs` changes."""
    if (starts := np.diff(runs, prepend=-1) != 0).all():
        return values
    return general_scan(library.backend, values, combine, axis=0, starts=library.array(starts))
