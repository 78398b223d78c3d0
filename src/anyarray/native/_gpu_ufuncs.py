"""The parts of NumPy's ufuncs that CuPy's lack: `where=`, and `at` for any ufunc and dtype."""

from collections.abc import Callable
from typing import Any

import numpy as np

from anyarray.native._convert import store
from anyarray.native._memory import Space
from anyarray.native._view import view_of


def call_where(
    xp: Any, function: Callable[..., Any], *inputs: Any, where: Any, out: Any = None, **options: Any
) -> Any:
    """`function(*inputs, where=where, out=out)`. Every element is computed, and some are kept."""
    mask = xp.asarray(where)
    if mask.dtype != bool and isinstance(where, xp.ndarray):
        raise TypeError(f"where= must hold booleans; got {mask.dtype}")
    inputs = tuple(
        xp.broadcast_arrays(x, mask)[0] if isinstance(x, xp.ndarray) else x for x in inputs
    )
    if out is None:
        return function(*inputs, **options)
    targets = out if isinstance(out, tuple) else (out,)
    rooms = [xp.empty_like(target) for target in targets]
    function(*inputs, *rooms, **options)
    for target, room in zip(targets, rooms, strict=True):
        xp.copyto(target, room, where=mask.astype(bool, copy=False))
    return out


def at(space: Space, ufunc: np.ufunc, values: Any, key: Any, *operands: Any) -> None:
    """`ufunc.at(values, key, *operands)`, for `values` in C order."""
    xp, function, flat = space.xp, space.counterpart(ufunc), values.reshape(-1)
    places = xp.arange(values.size).reshape(values.shape)[key]
    # Python's numbers take the dtype of `values` if they can.
    dtype = np.result_type(values.dtype, *(getattr(x, "dtype", x) for x in operands))
    columns = [
        xp.broadcast_to(xp.asarray(x, getattr(x, "dtype", dtype)), places.shape).ravel()
        for x in operands
    ]
    if (atomic := _atomic_dtype(ufunc, values.dtype, dtype)) is not None:
        wide = flat.astype(atomic)
        function.at(wide, places.ravel(), columns[0].astype(atomic))
        flat[...] = wide
    else:
        _in_rounds(space, function, flat, places.ravel(), columns)


def _atomic_dtype(ufunc: np.ufunc, own: np.dtype[Any], computed: np.dtype[Any]) -> Any:
    """The dtype in which CuPy's atomics give NumPy's result, if there is one."""
    if own.kind in "iu" and computed.kind in "iu":
        if ufunc is np.add or (ufunc in (np.minimum, np.maximum) and computed == own):
            return f"{own.kind}8"
    elif ufunc is np.add and computed == own and own.char in "fd":  # Its extremes ignore NaN.
        return own
    return None


def _in_rounds(
    space: Space, function: Callable[..., Any], flat: Any, places: Any, columns: list[Any]
) -> None:
    """Round `n` applies the `n`-th update of each place, so none holds a place twice."""
    xp, order = space.xp, places.argsort()  # CuPy's sorts are stable.
    places = places[order]
    is_last = xp.ones(places.shape, bool)
    is_last[:-1] = places[:-1] != places[1:]
    turn = xp.roll(is_last, 1).nonzero()[0]
    while turn.size:
        chosen = flat[places[turn]]
        result = function(chosen, *(column[order[turn]] for column in columns))
        store(view_of(chosen, space.workspace), result)
        flat[places[turn]] = chosen
        turn = turn[~is_last[turn]] + 1
