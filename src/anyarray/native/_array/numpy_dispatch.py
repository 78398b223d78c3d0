"""What each of NumPy's ufuncs and functions does with a native array. Most go on to `apply`."""

import contextlib
import functools
import inspect
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from anyarray._contract import dtypes
from anyarray._contract.dtypes.holding import finite_limits, has_nan
from anyarray._contract.dtypes.promotion import common_dtype, in_numpy, term_of
from anyarray.native._array.arithmetic import Computing
from anyarray.native._array.numpy_in_place import WRITERS
from anyarray.native._compute.apply import apply
from anyarray.native._compute.core import NativeCore, is_subclass
from anyarray.native._compute.counting.functions import COUNTED, from_counts
from anyarray.native._compute.operands import Function
from anyarray.native._compute.reductions import count_nonzero, reduce
from anyarray.native._copy.assign import assign, conjugated_like
from anyarray.native._copy.checked_store import store
from anyarray.native._io.inputs import read_view
from anyarray.native._layout.bounds import read_shape
from anyarray.native._layout.view import View, allocate
from anyarray.native._memory.space import bytes_at

_REDUCTIONS = {np.add: "sum", np.multiply: "prod", np.maximum: "max", np.minimum: "min"}
# NumPy's own code for these uses nothing but attributes, methods and indexing.
_DUCK_TYPED = in_numpy(
    "all amax amin any argmax argmin array_split compress dsplit flip hsplit imag max mean min "
    "moveaxis ndim prod real repeat reshape rollaxis shape size split squeeze std sum swapaxes "
    "take transpose unstack var vsplit"
)
_METHODS = in_numpy("copy diagonal ptp ravel trace")
_VIEWS = in_numpy(
    "atleast_1d atleast_2d atleast_3d broadcast_to fliplr flipud matrix_transpose rot90"
) | {np.lib.stride_tricks.sliding_window_view, np.linalg.matrix_transpose}
_MOVES = in_numpy(
    "delete fft.fftshift fft.ifftshift partition resize roll sort take_along_axis tile unique "
    "unique_all unique_counts unique_inverse unique_values"
)
_TRIANGLES = (np.tril, np.triu)
_JOINS = in_numpy("column_stack dstack hstack vstack")
_storage = operator.attrgetter("dtype", "device", "conjugated")
_WITHOUT_NAN = {
    getattr(np, f"nan{name}"): getattr(np, name)
    for name in ("argmax", "argmin", "max", "mean", "min", "prod", "std", "sum", "var")
}
_SKIPPING_NAN = in_numpy("nanargmax nanargmin nanmax nanmin nanprod")
_NO_VALUE = inspect.signature(np.nanmedian).parameters["keepdims"].default
_METADATA = in_numpy("can_cast common_type iscomplexobj isrealobj")
_FILLS: dict[Function, int | None] = {
    np.empty_like: None,
    np.zeros_like: 0,
    np.ones_like: 1,
    np.full_like: None,
}
# Older versions of NumPy hide the parameters of C functions. We need a first that may be given by
# keyword, and an `out` that may be given by position.
_HIDDEN_PARAMETERS: dict[Function, str] = {
    np.bincount: "x weights minlength",
    np.can_cast: "from_",
    np.concatenate: "arrays axis out",
    np.copyto: "dst",
    np.dot: "a b out",
    np.empty_like: "prototype",
}


def call_ufunc(
    like: Computing, ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """`getattr(ufunc, method)(*inputs, **options)`, where `like` is the first native array."""
    if method == "reduce" and ufunc in _REDUCTIONS and inputs[0] is like and like.ndim > 0:
        known = {"axis", "keepdims"} if ufunc.identity is None else {"axis", "keepdims", "dtype"}
        if options.keys() <= known:
            return getattr(like, _REDUCTIONS[ufunc])(**{"axis": 0, **options})
    if method == "at" and isinstance(target := like._read(inputs[0]), View):
        return like._of(target)._update_at(ufunc, *inputs[1:])
    return apply(like, ufunc, inputs, options, method=method)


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
        return _computed(like, function, args, options) if result is NotImplemented else result


def _on_first(x: NativeCore, function: Function, args: tuple[Any, ...], options: Any) -> Any:
    if function in WRITERS:
        return WRITERS[function](x, *args, **options)
    if "correction" in options and "ddof" not in options and len(args) < 4:
        options["ddof"] = options.pop("correction")
    # Where `ddof` leaves no freedom, `nanvar` of floats gives NaN, and `var` an infinity.
    may_differ = function in (np.nanstd, np.nanvar) and (options.get("ddof") or len(args) > 3)
    if function in _WITHOUT_NAN and not (has_nan(x.dtype) or (may_differ and x.dtype.kind == "f")):
        function = _WITHOUT_NAN[function]
    if function in COUNTED and (counted := _counted(x, function, args, options)) is not None:
        return counted
    is_large = x.dtype._is_packed and x.size > x._view.space.tile_size
    if function in _SKIPPING_NAN and is_large and x.dtype.kind == "f":
        named = _by_name(function, args, options)
        if named.keys() <= {"axis", "keepdims"}:
            return x.wrap(reduce(x._view, function.__name__, named))
    if function is np.average and is_large:
        named = _by_name(function, args, options)
        if named.pop("weights", None) is None and not named.pop("returned", False):
            return x.mean(**named)
    if function in _DUCK_TYPED:
        return inspect.unwrap(function)(x, *args, **options)
    if function in _METHODS and "subok" not in options:
        return getattr(x, function.__name__)(*args, **options)
    if function in _VIEWS and not (args and function.__name__.startswith("atleast")):
        return x._of(x._view.rearranged(lambda stand_in: function(stand_in, *args, **options)))
    if function in _MOVES or (function in _TRIANGLES and x.dtype._has_zero_bits):
        return apply(x, function, (x, *args), options, moves=True)
    return NotImplemented


def _by_name(function: Function, args: tuple[Any, ...], options: Any) -> dict[str, Any]:
    """The arguments after the first."""
    options = {**dict(zip(_positional_names(function)[1:], args, strict=False)), **options}
    return {name: value for name, value in options.items() if value is not _NO_VALUE}


def _counted(x: Any, function: Function, args: tuple[Any, ...], options: Any) -> Any:
    """The result from the counts of codes, or `None`."""
    options = _by_name(function, args, options)
    options.pop("overwrite_input", None)
    out = options.pop("out", None)
    is_plain = isinstance(out, NativeCore | np.ndarray) and not is_subclass(out)
    if out is not None and not (is_plain and out.dtype.kind == "f"):
        return None  # Each function has its own rules for a cast to integers.
    result = from_counts(x, function, options)
    return None if result is None else x._into(out, result)


def _computed(like: NativeCore, function: Function, args: tuple[Any, ...], options: Any) -> Any:
    names = _positional_names(function)
    # `apply` takes `out` by keyword only, so it and all later arguments become keywords.
    written = [names.index(name) for name in ("out", "overwrite_input") if name in names]
    first = min(written, default=len(args))
    options = {**dict(zip(names[first:], args[first:], strict=False)), **options}
    options.pop("overwrite_input", None)  # It only permits a write, and promises none.
    return apply(like, function, args[:first], options)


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


def _nan_to_num(
    like: NativeCore,
    x: Any,
    copy: bool = True,
    nan: Any = 0.0,
    posinf: Any = None,
    neginf: Any = None,
) -> Any:
    if isinstance(x, NativeCore) and x.dtype.kind not in "fc" and not copy:
        return x
    if isinstance(x, NativeCore) and x.dtype._is_packed and x.dtype.kind in "fc":
        lowest, highest = finite_limits(x.dtype)
        posinf, neginf = highest if posinf is None else posinf, lowest if neginf is None else neginf
        if not copy:
            return apply(like, np.nan_to_num, (x, True, nan, posinf, neginf), {"out": x})
    result = apply(like, np.nan_to_num, (x, True, nan, posinf, neginf), {})
    if copy:
        return result
    x[...] = result
    return x


def _where(like: NativeCore, *operands: Any) -> Any:
    choices = operands[1:]
    if not (choices and all(_is_like(choice, choices[0]) for choice in choices)):
        return NotImplemented
    return apply(choices[0], np.where, operands, {}, moves=True)


def _broadcast_arrays(like: NativeCore, *arrays: Any, subok: bool = False) -> Any:
    if not all(isinstance(array, NativeCore) for array in arrays):
        return NotImplemented
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    return tuple(x if x.shape == shape else np.broadcast_to(x, shape) for x in arrays)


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
    return apply(like, function, (tup,), {}, moves=True)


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
    return isinstance(array, NativeCore) and _storage(array) == _storage(model)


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
        store(result, read_view(fill, dtype))
    return like._of(result)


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
    np.append: lambda like, arr, values, axis=None: _concatenate(like, (arr, values), axis),
    np.astype: _astype,
    np.broadcast_arrays: _broadcast_arrays,
    np.concatenate: _concatenate,
    np.count_nonzero: _count_nonzero,
    np.expand_dims: _expand_dims,
    np.may_share_memory: lambda _, a, b, /, max_work=None: read_view(a).may_overlap(read_view(b)),
    np.nan_to_num: _nan_to_num,
    np.result_type: lambda like, *operands: common_dtype([*map(term_of, operands)]),
    np.shares_memory: _shares_memory,
    np.stack: _stack,
    np.where: _where,
}
