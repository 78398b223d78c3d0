"""NumPy's methods, spelled in the Array API standard.

A recipe names the options that it honours. Any other sends the work through the host, as raising
`Unsupported` does, or a library's own `NotImplementedError`. Every other error reaches the caller.
"""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from anyarray._contract.dtypes.promotion import OPERATORS
from anyarray._ops.base import indexing
from anyarray._ops.base.indexing import along, take
from anyarray._ops.base.library import Library, Unsupported, dtype_of, is_weak, to_host

# For each reduction: how two results combine, and the value that changes no result.
FOLDS = {
    "all": ("logical_and", True),
    "any": ("logical_or", False),
    "max": ("maximum", None),
    "min": ("minimum", None),
    "prod": ("multiply", 1),
    "sum": ("add", 0),
}


def operate(library: Library, ufunc: np.ufunc, *operands: Any) -> Any:
    """Apply an operator in the dtypes that NumPy would use, since libraries promote differently."""
    given = (type(operand) if is_weak(operand) else dtype_of(operand) for operand in operands)
    dtypes = ufunc.resolve_dtypes((*given, None))[:-1]
    arrays = [library.widen(*pair) for pair in zip(operands, dtypes, strict=True)]
    xp, last, integers = library.xp, arrays[-1], dtypes[-1].kind in "iu"
    if ufunc is np.matmul:
        _require_aligned(*arrays)
    else:
        library.require_broadcastable(*arrays)
    if ufunc is np.power and integers and not library.lazy:
        with contextlib.suppress(TypeError):  # A traced exponent has no values to check.
            if xp.any(last < 0):
                raise Unsupported
    if ufunc in (np.floor_divide, np.remainder) and integers:
        # By zero NumPy gives 0, where PyTorch raises and JAX gives other numbers.
        result = OPERATORS[ufunc](arrays[0], xp.where(last == 0, xp.ones_like(last), last))
        return xp.where(last == 0, xp.zeros_like(result), result)
    return xp.call(ufunc.__name__, OPERATORS[ufunc], *arrays)


def _require_aligned(left: Any, right: Any) -> None:
    """Decline a product over axes of different lengths, which some libraries would broadcast."""
    if 0 in (left.ndim, right.ndim) or left.shape[-1] != right.shape[max(right.ndim - 2, 0)]:
        raise Unsupported


def reduced_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    """The axes that a reduction's `axis=` names. `None` names them all."""
    return tuple(range(ndim)) if axis is None else normalize_axis_tuple(axis, ndim)


def _total(name: str, library: Library, x: Any, dtype: Any, **options: Any) -> Any:
    """A sum or a product, which by default widens integers as NumPy does."""
    function, kind = getattr(library.xp, name), dtype_of(x).kind
    if dtype is not None and dtype.kind == "b":
        return library.array(_total(name, library, library.array(x, bool), None, **options), bool)
    if kind == "b" or (kind == "c" and dtype is not None):  # The standard casts neither for us.
        x = library.array(x, np.int32 if dtype is None else dtype)
    if dtype is not None or kind not in "biu":
        return function(x, dtype=None if dtype is None else library.dtype(dtype), **options)
    # PyTorch cannot add wide unsigned integers, but signed ones wrap to the same bits.
    result = function(x, dtype=library.dtype(library.nearest(np.intp)), **options)
    return library.array(result, np.uintp) if kind == "u" else result


def _fold(
    name: str,
    library: Library,
    x: Any,
    *,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = None,
) -> Any:
    xp, (combine, neutral) = library.xp, FOLDS[name]
    axis = reduced_axes(None if x.ndim == 0 and axis in (0, -1) else axis, x.ndim)
    if name in ("all", "any"):  # JAX would overlook imaginary parts.
        x = library.array(x, bool)
    if neutral is None:
        neutral = initial
        if 0 in x.shape or (where is not None and initial is None):
            raise Unsupported
    if where is not None:
        x = xp.where(_mask(library, where, x), x, library.array(neutral, dtype_of(x)))
    if name in ("prod", "sum"):
        result = _total(name, library, x, dtype, axis=axis, keepdims=keepdims)
    else:
        result = getattr(xp, name)(x, axis=axis, keepdims=keepdims)
    if initial is None:
        return result
    return getattr(xp, combine)(result, library.array(initial, dtype_of(result)))


def _mask(library: Library, where: Any, x: Any) -> Any:
    if dtype_of(where).kind != "b":
        raise Unsupported
    return library.broadcast(library.array(where), x.shape)


def _inexact(library: Library, x: Any, dtype: Any) -> Any:
    if dtype is None:
        return library.array(x, np.float64) if dtype_of(x).kind in "biu" else x
    if dtype.kind in "biu" or (dtype.kind == "c") != (dtype_of(x).kind == "c"):
        raise Unsupported
    return library.array(x, dtype)


def _average(library: Library, x: Any, where: Any, ddof: float, axis: Any, keepdims: bool) -> Any:
    """The sum of the chosen elements, over their number less `ddof`."""
    dtype, axes = dtype_of(x), reduced_axes(axis, x.ndim)
    x = library.array(x, np.promote_types(dtype, np.float32))  # Sums outgrow 16 bits.
    if where is None:
        count = max(math.prod(x.shape[index] for index in axes) - ddof, 0)
    else:
        chosen = _fold("sum", library, _mask(library, where, x), axis=axes, keepdims=keepdims)
        count = _clip(library, library.array(chosen, np.float64) - ddof, 0, None)
    total = _fold("sum", library, x, axis=axes, keepdims=keepdims, where=where)
    return library.array(total / library.array(count, dtype_of(x)), dtype)


def _mean(
    library: Library,
    x: Any,
    *,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    where: Any = None,
) -> Any:
    return _average(library, _inexact(library, x, dtype), where, 0, axis, keepdims)


def _var(
    library: Library,
    x: Any,
    *,
    axis: Any = None,
    dtype: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    where: Any = None,
    mean: Any = None,
) -> Any:
    xp, x = library.xp, _inexact(library, x, dtype)
    if mean is None:
        mean = _mean(library, x, axis=axis, keepdims=True, where=where)
    squares = xp.abs(x - library.broadcast(library.array(mean, dtype_of(x)), x.shape)) ** 2
    return _average(library, squares, where, ddof, axis, keepdims)


def _locate(
    name: str, library: Library, x: Any, *, axis: Any = None, keepdims: bool = False
) -> Any:
    if 0 in x.shape:
        raise Unsupported
    if keepdims and (axis is None or x.ndim == 0):
        return library.xp.reshape(_locate(name, library, x, axis=axis), (1,) * x.ndim)
    x, axis = along(library, x, axis)
    return getattr(library.xp, name)(x, axis=axis, keepdims=keepdims)


def _accumulate(name: str, library: Library, x: Any, *, axis: Any = None, dtype: Any = None) -> Any:
    x, axis = along(library, x, axis)
    return _total(name, library, x, dtype, axis=axis)


def _order(name: str, library: Library, x: Any, axis: Any, **options: Any) -> Any:
    np.sort([], **options)  # A stable sort is right for every kind, but the kind must exist.
    x, axis = along(library, x, axis)
    return getattr(library.xp, name)(x, axis=axis, stable=True)


def _argpartition(library: Library, x: Any, kth: Any, axis: Any) -> Any:
    x, axis = along(library, x, axis)
    np.zeros(x.shape[axis], bool).partition(to_host(kth))  # for its errors
    return _order("argsort", library, x, axis)


def _searchsorted(library: Library, x: Any, v: Any, side: str = "left", sorter: Any = None) -> Any:
    if x.ndim != 1:
        raise Unsupported
    x, v = library.promote(x if sorter is None else take(library, x, sorter), v)
    found = library.xp.searchsorted(x, indexing.flat(library, v), side=side)
    return library.xp.reshape(found, v.shape)


def _nonzero(library: Library, x: Any) -> Any:
    indices = tuple(library.xp.nonzero(x))
    if math.isnan(indices[0].shape[0]):  # A lazy library cannot tell how many there are.
        raise Unsupported
    return indices


def _choose(library: Library, x: Any, choices: Any, mode: str = "raise") -> Any:
    xp, x = library.xp, indexing.confine(library.xp, x, len(choices), mode)
    x = library.array(x, np.intp)
    if not choices or (mode == "raise" and xp.any((x < 0) | (x >= len(choices)))):
        raise Unsupported
    library.require_broadcastable(x, *(choices := library.promote(*choices)))
    x, result, *others = xp.broadcast_arrays(x, *choices)
    for number, choice in enumerate(others, 1):
        result = xp.where(x == number, choice, result)
    return result


def _clip(library: Library, x: Any, low: Any, high: Any) -> Any:
    if low is None and high is None:
        return _copy(library, x)
    for limit, function in ((low, library.xp.maximum), (high, library.xp.minimum)):
        if limit is not None:
            library.require_broadcastable(*(pair := library.promote(x, limit)))
            x = function(*pair)
    return x


def _round(library: Library, x: Any, decimals: int) -> Any:
    if dtype_of(x).kind in "iu" and decimals >= 0:
        return _copy(library, x)
    if dtype_of(x).kind in "biu":
        raise Unsupported
    xp, scale = library.xp, 10.0 ** abs(decimals)
    return xp.round(x * scale) / scale if decimals >= 0 else xp.round(x / scale) * scale


def _dot(library: Library, x: Any, other: Any) -> Any:
    # To `dot`, a Python number is an array like any other.
    x, other = library.promote(x, np.asarray(other) if is_weak(other) else other)
    if x.ndim == 0 or other.ndim == 0:
        return x * other
    _require_aligned(x, other)
    axes = (x.ndim - 1,), (max(other.ndim - 2, 0),)
    return library.array(library.xp.tensordot(x, other, axes=axes), dtype_of(x))  # Dask widens.


def _select(name: str, library: Library, x: Any, selector: Any, axis: Any = None) -> Any:
    """`repeat` or `compress`. NumPy applies the method to the positions along the axis."""
    x, axis = along(library, x, axis)
    return take(library, x, getattr(np.arange(x.shape[axis]), name)(to_host(selector)), axis)


def _diagonal(library: Library, x: Any, offset: int, axis1: int, axis2: int) -> Any:
    pair = normalize_axis_tuple((axis1, axis2), x.ndim)
    x = library.xp.permute_dims(x, (*(axis for axis in range(x.ndim) if axis not in pair), *pair))
    row, column = max(-offset, 0), max(offset, 0)
    steps = np.arange(min(x.shape[-2] - row, x.shape[-1] - column))
    return indexing.getitem(library, x, (..., row + steps, column + steps))


def _reshape(library: Library, x: Any, shape: Any, *, order: str = "C", **options: Any) -> Any:
    if order == "F":
        reshaped = _reshape(library, _transpose(library, x), shape[::-1], **options)
        return _transpose(library, reshaped)
    if order != "C" or (options and library.lazy):
        raise Unsupported
    shape = np.broadcast_to(False, x.shape).reshape(shape).shape
    if not options:
        return library.xp.reshape(x, shape)
    try:
        return library.xp.reshape(x, shape, **options)
    except AttributeError as error:  # Some libraries honour `copy=False` by setting `x.shape`.
        raise ValueError(f"copy=False, but no view has the shape {shape}") from error


def _transpose(library: Library, x: Any, axes: Any = None) -> Any:
    axes = range(x.ndim)[::-1] if axes is None else axes
    if len(axes) != x.ndim:
        raise Unsupported
    return library.xp.permute_dims(x, normalize_axis_tuple(tuple(axes), x.ndim))


def _copy(library: Library, x: Any) -> Any:
    return library.xp.astype(x, x.dtype, copy=True)


def _astype(library: Library, x: Any, dtype: Any) -> Any:
    return _copy(library, x) if dtype == dtype_of(x) else library.array(x, dtype)


def _ptp(library: Library, x: Any, *, axis: Any = None, keepdims: bool = False) -> Any:
    extremes = (_fold(name, library, x, axis=axis, keepdims=keepdims) for name in ("max", "min"))
    return operate(library, np.subtract, *extremes)


def _view(library: Library, x: Any, dtype: Any) -> Any:
    if x.ndim == 0 or not hasattr(x, "view") or x.shape[-1] * dtype_of(x).itemsize % dtype.itemsize:
        raise Unsupported
    return x.view(library.dtype(dtype))  # beyond the standard


def _if_complex(name: str, otherwise: Callable[[Library, Any], Any]) -> Callable[..., Any]:
    def recipe(library: Library, x: Any) -> Any:
        return getattr(library.xp, name)(x) if dtype_of(x).kind == "c" else otherwise(library, x)

    return recipe


RECIPES: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(_fold, name) for name in FOLDS},
    "__getitem__": indexing.getitem,
    "argmax": functools.partial(_locate, "argmax"),
    "argmin": functools.partial(_locate, "argmin"),
    "argpartition": _argpartition,
    "argsort": functools.partial(_order, "argsort"),
    "astype": _astype,
    "choose": _choose,
    "clip": _clip,
    "compress": functools.partial(_select, "compress"),
    "conj": _if_complex("conj", lambda library, x: x),
    "copy": _copy,
    "cumprod": functools.partial(_accumulate, "cumulative_prod"),
    "cumsum": functools.partial(_accumulate, "cumulative_sum"),
    "diagonal": _diagonal,
    "dot": _dot,
    "imag": _if_complex("imag", lambda library, x: library.xp.zeros_like(x)),
    "mean": _mean,
    "nonzero": _nonzero,
    "ptp": _ptp,
    "real": _if_complex("real", lambda library, x: x),
    "repeat": functools.partial(_select, "repeat"),
    "reshape": _reshape,
    "round": _round,
    "searchsorted": _searchsorted,
    "sort": functools.partial(_order, "sort"),
    "std": lambda library, x, **options: library.xp.sqrt(_var(library, x, **options)),
    "take": take,
    "transpose": _transpose,
    "update": indexing.update,
    "var": _var,
    "view": _view,
}
