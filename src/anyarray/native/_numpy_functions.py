"""What each of NumPy's functions does with a native array. Most get its unpacked values."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from anyarray._contract import dtypes
from anyarray.native._core import NativeCore
from anyarray.native._inputs import read_view
from anyarray.native._layout import read_shape
from anyarray.native._memory import bytes_at
from anyarray.native._numpy_protocols import Call
from anyarray.native._transfer import assign, conjugated_like
from anyarray.native._view import View, allocate

Function = Callable[..., Any]


def _named(names: str) -> set[Function]:
    return {getattr(np, name) for name in names.split() if hasattr(np, name)}


# NumPy's own code for these uses nothing but attributes, methods and indexing.
_DUCK_TYPED = _named(
    "all amax amin any argmax argmin array_split compress dsplit flip hsplit imag max mean min "
    "moveaxis ndim prod real repeat reshape rollaxis shape size split squeeze std sum swapaxes "
    "take transpose unstack var vsplit"
)
_METHODS = _named("copy diagonal ptp ravel trace")
_VIEWS = _named(
    "atleast_1d atleast_2d atleast_3d broadcast_to fliplr flipud matrix_transpose rot90"
) | {np.lib.stride_tricks.sliding_window_view, np.linalg.matrix_transpose}
_MOVES = _named("delete partition resize roll sort take_along_axis tile")
_WRITERS = _named("copyto fill_diagonal place put put_along_axis putmask")
_METADATA = _named("can_cast common_type iscomplexobj isrealobj result_type")
_FILLS: dict[Function, int | None] = {
    np.empty_like: None,
    np.zeros_like: 0,
    np.ones_like: 1,
    np.full_like: None,
}


def call_function(
    like: NativeCore, function: Function, args: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """`function(*args, **options)`, where `like` is the first native array among them."""
    with like._computing():
        if function in _METADATA:
            return function(*map(_hollow, args), **options)
        if function in _SPECIAL:
            result = _SPECIAL[function](like, *args, **options)
        elif args and args[0] is like:
            result = _on_first(like, function, args[1:], options)
        else:
            result = NotImplemented
        return _unpacked(like, function, args, options) if result is NotImplemented else result


def _on_first(x: NativeCore, function: Function, args: tuple[Any, ...], options: Any) -> Any:
    if function in _DUCK_TYPED and "correction" not in options:
        return inspect.unwrap(function)(x, *args, **options)
    if function in _METHODS and "subok" not in options:
        return getattr(x, function.__name__)(*args, **options)
    if function in _VIEWS and not (args and function.__name__.startswith("atleast")):
        return x._of(x._view.rearranged(lambda stand_in: function(stand_in, *args, **options)))
    if function in _MOVES:
        return x._wrap_moved(_unpacked(x, function, (x, *args), options).unwrap())
    return NotImplemented


def _unpacked(like: NativeCore, function: Function, args: tuple[Any, ...], options: Any) -> Any:
    call, out = Call(like), options.pop("out", None)
    options = {name: call.argument(value) for name, value in options.items()}
    if out is not None:
        options["out"] = call.target(out)
    writes = function in _WRITERS or (function is np.nan_to_num and options.get("copy") is False)
    passed = [
        call.target(value) if writes and place == 0 else call.argument(value)
        for place, value in enumerate(args)
    ]
    return call.run(like._view.space.counterpart(function), *passed, **options)


def _hollow(value: Any) -> Any:
    if not isinstance(value, NativeCore):
        return value
    return np.broadcast_to(np.zeros((), value.dtype.unpacked), value.shape)


def _expand_dims(like: NativeCore, a: NativeCore, axis: Any) -> Any:
    return a.reshape(np.expand_dims(_hollow(a), axis).shape)


def _concatenate(like: NativeCore, arrays: Any, axis: Any = 0, *args: Any, **options: Any) -> Any:
    if args or options or not all(_is_like(array, like) for array in arrays):
        return NotImplemented
    if axis is None:
        arrays, axis = [array.ravel() for array in arrays], 0
    return like._of(joined([array._view for array in arrays], axis))


def _stack(like: NativeCore, arrays: Any, axis: Any = 0, *args: Any, **options: Any) -> Any:
    if args or options or not all(_is_like(array, like) for array in arrays):
        return NotImplemented
    return _concatenate(like, [_expand_dims(like, array, axis) for array in arrays], axis)


def _is_like(array: Any, model: NativeCore) -> bool:
    if not isinstance(array, NativeCore):
        return False
    return (array.dtype, array.device, array.conjugated) == (
        model.dtype,
        model.device,
        model.conjugated,
    )


def joined(views: list[View], axis: int) -> View:
    """Views of one dtype, copied end to end along an axis."""
    first = views[0]
    axis = normalize_axis_index(axis, len(first.shape))
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for place, view in enumerate(views):
        if view.shape != (*before, *view.shape[axis : axis + 1], *after) or not view.shape[axis:]:
            raise ValueError(f"cannot join {first} and item {place}, {view}, along axis {axis}")
    shape = read_shape((*before, sum(view.shape[axis] for view in views), *after), first.dtype)
    result, start = conjugated_like(allocate(first.space, shape, first.dtype), first), 0
    for view in views:
        offset = start * result.strides[axis]
        assign(result._replace(offset=offset, shape=view.shape), view)
        start += view.shape[axis]
    return result


def _filled_like(function: Function, like: NativeCore, /, *args: Any, **options: Any) -> Any:
    # Not `empty_like`'s own signature, which older versions of NumPy do not reveal.
    signature = inspect.signature(np.full_like if function is np.full_like else np.zeros_like)
    given = signature.bind(*args, **options).arguments
    dtype = like.dtype if given.get("dtype") is None else dtypes.dtype(given["dtype"])
    shape = read_shape(like.shape if given.get("shape") is None else given["shape"], dtype)
    result = allocate(like._view.space, shape, dtype)
    if (fill := given.get("fill_value", _FILLS[function])) is not None:
        assign(result, read_view(fill, dtype))
    return like._of(result)


def _may_share_memory(like: NativeCore, a: Any, b: Any, /, max_work: Any = None) -> bool:
    return read_view(a).may_overlap(read_view(b))


def _shares_memory(like: NativeCore, a: Any, b: Any, /, max_work: Any = None) -> bool:
    first, second = read_view(a), read_view(b)
    if not first.may_overlap(second):
        return False
    origin = min(first.memory.address, second.memory.address)
    # Each bit stands as a byte, in arrays that are never read.
    bits = [
        bytes_at(
            8 * (view.memory.address - origin + 1) + view.offset,
            (*view.shape, view.dtype.bits),
            (*view.strides, 1),
            None,
        )
        for view in (first.squeezed(), second.squeezed())
    ]
    return bool(np.shares_memory(bits[0], bits[1]))


_SPECIAL: dict[Function, Function] = {
    **{function: functools.partial(_filled_like, function) for function in _FILLS},
    np.concatenate: _concatenate,
    np.expand_dims: _expand_dims,
    np.may_share_memory: _may_share_memory,
    np.shares_memory: _shares_memory,
    np.stack: _stack,
}
