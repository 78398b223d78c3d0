"""What each of NumPy's functions does with a native array. Most get its unpacked values."""

import contextlib
import functools
import inspect
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from anyarray._contract import dtypes
from anyarray.native._codes import may_hold_nan
from anyarray.native._core import NativeCore
from anyarray.native._inputs import read_view
from anyarray.native._layout import read_shape
from anyarray.native._memory import bytes_at
from anyarray.native._numpy_protocols import Call
from anyarray.native._numpy_writers import WRITERS
from anyarray.native._reductions import count_nonzero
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
_JOINS = _named("column_stack dstack hstack vstack")
_WITHOUT_NAN = {
    getattr(np, f"nan{name}"): getattr(np, name)
    for name in ("argmax", "argmin", "max", "mean", "min", "prod", "std", "sum", "var")
}
_METADATA = _named("can_cast common_type iscomplexobj isrealobj result_type")
_FILLS: dict[Function, int | None] = {
    np.empty_like: None,
    np.zeros_like: 0,
    np.ones_like: 1,
    np.full_like: None,
}
# Older versions of NumPy hide the parameters of C functions. We need a first that may be given by
# keyword, and an `out` that may be given by position.
_HIDDEN_PARAMETERS: dict[Function, str] = {
    np.can_cast: "from_",
    np.concatenate: "arrays axis out",
    np.copyto: "dst",
    np.dot: "a b out",
    np.empty_like: "prototype",
}


def call_function(
    like: NativeCore, function: Function, args: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """`function(*args, **options)`, where `like` is the first native array among them."""
    if not args and (first := next(iter(_positional_names(function)), None)) in options:
        args = (options.pop(first),)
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
    if function in WRITERS:
        return WRITERS[function](x, *args, **options)
    if function in _WITHOUT_NAN and not may_hold_nan(x.dtype):
        function = _WITHOUT_NAN[function]
    if "correction" in options and "ddof" not in options and len(args) < 4:
        options["ddof"] = options.pop("correction")
    if function in _DUCK_TYPED:
        return inspect.unwrap(function)(x, *args, **options)
    if function in _METHODS and "subok" not in options:
        return getattr(x, function.__name__)(*args, **options)
    if function in _VIEWS and not (args and function.__name__.startswith("atleast")):
        return x._of(x._view.rearranged(lambda stand_in: function(stand_in, *args, **options)))
    if function in _MOVES:
        return x._wrap_moved(_unpacked(x, function, (x, *args), options).unwrap())
    return NotImplemented


def _unpacked(like: NativeCore, function: Function, args: tuple[Any, ...], options: Any) -> Any:
    call = Call(like)
    named = [*itertools.zip_longest(_positional_names(function)[: len(args)], args)]
    copies = {**dict(named), **options}.get("copy", True)
    written = ("out", "x") if function is np.nan_to_num and not copies else ("out",)

    def passed(name: str | None, value: Any) -> Any:
        if name == "overwrite_input":  # It only permits a write, and promises none.
            return False
        return call.target(value) if name in written else call.argument(value)

    return call.run(
        like._view.space.counterpart(function),
        *itertools.starmap(passed, named),
        **{name: passed(name, value) for name, value in options.items()},
    )


@functools.lru_cache(maxsize=1024)
def _positional_names(function: Function) -> list[str]:
    with contextlib.suppress(ValueError):
        parameters = inspect.signature(function).parameters.values()
        return [one.name for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]
    return _HIDDEN_PARAMETERS.get(function, "").split()


def _hollow(value: Any) -> Any:
    if not isinstance(value, NativeCore):
        return value
    return np.broadcast_to(np.zeros((), value.dtype.unpacked), value.shape)


def _expand_dims(like: NativeCore, a: NativeCore, axis: Any) -> Any:
    return a.reshape(np.expand_dims(_hollow(a), axis).shape)


def _concatenate(like: NativeCore, arrays: Any, axis: Any = 0, *args: Any, **options: Any) -> Any:
    if not _keeps_dtype(like, arrays, *args, **options):
        return NotImplemented
    if axis is None:
        arrays, axis = [array.ravel() for array in arrays], 0
    return like._of(joined([array._view for array in arrays], axis))


def _stack(like: NativeCore, arrays: Any, axis: Any = 0, *args: Any, **options: Any) -> Any:
    if not _keeps_dtype(like, arrays, *args, **options):
        return NotImplemented
    return _concatenate(like, [_expand_dims(like, array, axis) for array in arrays], axis)


def _join(function: Function, like: NativeCore, tup: Any, **options: Any) -> Any:
    if not _keeps_dtype(like, tup, **options):
        return NotImplemented
    return like._wrap_moved(_unpacked(like, function, (tup,), {}).unwrap())


def _append(like: NativeCore, arr: Any, values: Any, axis: Any = None) -> Any:
    return _concatenate(like, (arr, values), axis)


def _astype(like: NativeCore, x: Any, dtype: Any, /, copy: bool = True, device: Any = None) -> Any:
    converted = x.astype(dtype, copy=copy)
    return converted if device is None else converted.to_device(device)


def _count_nonzero(like: NativeCore, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return like.wrap(count_nonzero(a._view, axis, keepdims))


def _keeps_dtype(
    like: NativeCore, arrays: Any, out: Any = None, *, dtype: Any = None, casting: Any = None
) -> bool:
    return out is None and dtype is None and all(_is_like(array, like) for array in arrays)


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
    **{function: functools.partial(_join, function) for function in _JOINS},
    np.append: _append,
    np.astype: _astype,
    np.concatenate: _concatenate,
    np.count_nonzero: _count_nonzero,
    np.expand_dims: _expand_dims,
    np.may_share_memory: _may_share_memory,
    np.shares_memory: _shares_memory,
    np.stack: _stack,
}
