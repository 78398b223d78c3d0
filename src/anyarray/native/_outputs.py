"""Handing back what NumPy or CuPy has computed: as native arrays, or through `out=`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from anyarray.native._casting import require_castable
from anyarray.native._convert import unpacked_in_place
from anyarray.native._core import NativeCore
from anyarray.native._inputs import read_view
from anyarray.native._memory import HOST
from anyarray.native._stores import converted
from anyarray.native._transfer import require_writable
from anyarray.native._view import View


def as_native(like: NativeCore, result: Any) -> Any:
    """A result, with a native array beside `like` for each array of numbers in it."""
    if isinstance(result, list | tuple):
        items = (as_native(like, item) for item in result)
        return type(result)(*items) if hasattr(result, "_fields") else type(result)(items)
    if isinstance(result, np.ndarray | np.generic):
        if result.dtype.kind not in "biufc":
            return result
        is_on_host = like._plain() is not None or like._view.space is HOST
        return like._of_plain(result) if is_on_host else like.wrap(result)
    return like.wrap(result) if isinstance(result, like._view.space.xp.ndarray) else result


def write_results(
    like: NativeCore,
    call: Callable[..., Any],
    options: dict[str, Any],
    out: Any,
    broadcasts: bool,
    has_subclass: bool,
) -> Any:
    """`call(**options, out=out)`, where `out` is an array, or a tuple of arrays and `None`.

    A ufunc `broadcasts` its result to `out`, and writes only where its `where=` is true.
    """
    targets = out if isinstance(out, tuple) else (out,)
    shared = [_shared(like, target, has_subclass) for target in targets]
    if not any(isinstance(array, View) for array in shared):
        results = call(**options, out=tuple(shared) if len(shared) > 1 else shared[0])
    else:
        # Nothing is written until every result is known to fit.
        mask = options.get("where") if broadcasts else None
        unset = {} if mask is None else {"out": (None,) * len(targets) if shared[1:] else None}
        results = call(**options, **unset)
        casting = options.get("casting", "same_kind")
        writes = [
            _prepare(like, target, result, mask, casting, broadcasts)
            for target, result in zip(targets, results if shared[1:] else [results], strict=True)
            if target is not None
        ]
        for destination, key, values in writes:
            destination[key] = values
    if len(targets) == 1:
        return targets[0]
    pairs = zip(targets, results, strict=True)
    return tuple(as_native(like, result) if given is None else given for given, result in pairs)


def _shared(like: NativeCore, target: Any, has_subclass: bool) -> Any:
    """What NumPy or CuPy can write to for `target`, or else its view."""
    if target is None:
        return None
    if not isinstance(target, NativeCore | np.ndarray | like._view.space.xp.ndarray):
        raise TypeError(f"cannot write to a {type(target).__name__}; expected an array")
    if not isinstance(view := like._read(target), View):
        return view
    require_writable(view)
    # Written by NumPy, a native array would silently drop the units or the mask of the result.
    shared = None if view.dtype._is_packed or has_subclass else unpacked_in_place(view)
    return view if shared is None else shared


def _prepare(
    like: NativeCore, target: Any, result: Any, mask: Any, casting: Any, broadcasts: bool
) -> tuple[Any, Any, NativeCore]:
    """An assignment that cannot fail: its destination, its key and its values."""
    view, values, xp = read_view(target), read_view(result), like._view.space.xp
    require_castable(values.dtype, view.dtype, casting)
    if len(values.shape) > len(view.shape) or not (broadcasts or values.shape == view.shape):
        raise ValueError(f"out= must have the shape of the result, {values}; got {view}")
    values = values.broadcast(view.shape)
    if mask is None:
        return (
            like._of(view),
            ...,
            like._of(converted(values, view.dtype, conjugated=view.conjugated)),
        )
    mask = xp.broadcast_to(xp.asarray(mask, bool), view.shape)
    chosen = like._of(values)[mask]._view

    def locate(index: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(map(int, xp.argwhere(mask)[index[0]]))

    staged = converted(chosen, view.dtype, conjugated=view.conjugated, locate=locate)
    return like._of(view), mask, like._of(staged)
