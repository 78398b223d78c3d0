"""NumPy's statistical functions, for an array whose codes are worth counting.

Each gives `None` for arguments that need more than counts, such as `weights`. NumPy's own
function checks the others, on a stand-in for the array, and so names the dtype of the result.
"""

import functools
from typing import Any

import numpy as np

from anyarray._contract.dtypes import DType
from anyarray._contract.dtypes.promotion import in_numpy
from anyarray._ops.base.recipes import reduced_axes
from anyarray.native._compute.core import NativeCore, is_subclass
from anyarray.native._compute.counting import quantiles
from anyarray.native._compute.counting.codes import counts_by_code, is_worth_counting
from anyarray.native._compute.counting.moments import MOMENTS
from anyarray.native._compute.counting.slices import Slices, by_blocks
from anyarray.native._compute.operands import Function, each, leaves
from anyarray.native._copy.codes import values_by_code
from anyarray.native._layout.view import View

_WIDE_FLOATS = (DType("float32"), DType("float64"))


def from_counts(x: NativeCore, function: Function, options: dict[str, Any]) -> Any:
    """`function(x, **options)` for one of `COUNTED`, or `None`."""
    if not is_worth_counting(x._view) or any(map(is_subclass, leaves(options))):
        return None
    with x._computing():
        options = each(functools.partial(_on_host, x), options)
        return COUNTED[function](x, function, **options)


def moment(view: View, name: str, axes: tuple[int, ...], dtype: np.dtype[Any], **ddof: Any) -> Any:
    """One of `MOMENTS` along `axes`, which it keeps."""
    return by_blocks(
        view, axes, lambda block: MOMENTS[name](Slices.of(block, axes), dtype, **ddof), dtype
    )


def follows_from_counts(options: dict[str, Any]) -> bool:
    """Whether a moment with these options does, besides `axis` and `keepdims`."""
    is_wide = options.get("dtype") is None or DType(options["dtype"]) in _WIDE_FLOATS
    return is_wide and options.keys() <= {"dtype", "ddof"}


def _on_host(x: NativeCore, argument: Any) -> Any:
    if isinstance(argument, DType) or not isinstance(argument := x._read(argument), View):
        return argument
    return x._of(argument)._on_host().astype(argument.dtype._computed)


def _checked(x: NativeCore, function: Function, axis: Any, **options: Any) -> tuple[Any, Any]:
    """The axes that a reduction folds, and the dtype of its result."""
    sample = function(np.ones((1,) * x.ndim, x.dtype._computed), axis=axis, **options)
    return reduced_axes(axis, x.ndim), sample.dtype


def _shaped(x: NativeCore, result: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    return x.wrap(result if keepdims else result.squeeze(tuple(a - x.ndim for a in axes)))


def _nan_moment(
    x: NativeCore, function: Function, axis: Any = None, keepdims: bool = False, **options: Any
) -> Any:
    if not follows_from_counts(options):
        return None
    axes, dtype = _checked(x, function, axis, dtype=options.pop("dtype", None))
    return _shaped(x, moment(x._view, function.__name__, axes, dtype, **options), axes, keepdims)


def _median(x: NativeCore, function: Function, axis: Any = None, keepdims: bool = False) -> Any:
    axes, dtype = _checked(x, function, axis)

    def of_block(block: View) -> Any:
        return quantiles.median(Slices.of(block, axes), dtype, skips_nan=function is np.nanmedian)

    return _shaped(x, by_blocks(x._view, axes, of_block, dtype), axes, keepdims)


def _quantile(
    x: NativeCore,
    function: Function,
    q: Any,
    axis: Any = None,
    method: str = "linear",
    keepdims: bool = False,
    **others: Any,
) -> Any:
    if any(x is not None for x in others.values()) or np.asarray(q).dtype.kind not in "biuf":
        return None
    axes, dtype = _checked(x, function, axis, q=q, method=method)
    q = np.asarray(np.true_divide(q, 100) if "percentile" in function.__name__ else q)
    skips_nan = function in (np.nanquantile, np.nanpercentile)

    def of_block(block: View) -> Any:
        return quantiles.quantile(Slices.of(block, axes), dtype, q, method, skips_nan=skips_nan)

    return _shaped(x, by_blocks(x._view, axes, of_block, dtype, q.shape), axes, keepdims)


def _occurring(x: NativeCore) -> tuple[Any, Any]:
    """The value of each code that occurs, and how often it does."""
    counts = counts_by_code(x._view, tuple(range(x.ndim)))
    counts = (counts if x._view.space.on_host else counts.get())[:, 0]
    return values_by_code(x.dtype)[counts > 0], counts[counts > 0]


def _totals(length: int, places: Any, counts: Any) -> Any:
    totals = np.zeros(length, np.intp)
    np.add.at(totals, places.astype(np.intp), counts)
    return totals


def _bincount(x: NativeCore, function: Function, weights: Any = None, **options: Any) -> Any:
    if weights is not None:
        return None
    values, counts = _occurring(x)
    length = len(function(values.reshape(-1, *(1,) * (x.ndim - 1)), **options))
    return x.wrap(_totals(length, values, counts))


def _histogram(x: NativeCore, function: Function, weights: Any = None, **options: Any) -> Any:
    if weights is not None or isinstance(options.get("bins"), str):
        return None
    values, counts = _occurring(x)
    values = values.astype(x.dtype._computed) if x.dtype.kind == "f" else values
    return each(x.wrap, function(values, weights=counts, **options))


def _unique(
    x: NativeCore,
    function: Function,
    return_counts: bool = False,
    equal_nan: bool = True,
    axis: Any = None,
    sorted: bool = True,
    **indices: bool,
) -> Any:
    if axis is not None or any(indices.values()):
        return None
    values, counts = _occurring(x)
    values, places = np.unique(values, return_inverse=True)
    counts = _totals(len(values), places, counts)
    if np.isnan(values[-1]) and not (equal_nan and function is np.unique):
        repeats, counts[-1] = [*[1] * (len(values) - 1), counts[-1]], 1
        values, counts = values.repeat(repeats), counts.repeat(repeats)
    moved = x._wrap_moved(x._view.space.xp.asarray(values))
    if function is np.unique_counts:
        pair: Any = np.unique_counts(values[:0])
        return pair._replace(values=moved, counts=x.wrap(counts))
    return (moved, x.wrap(counts)) if return_counts else moved


_NAMES: dict[Function, str] = {
    _bincount: "bincount",
    _histogram: "histogram histogram_bin_edges",
    _median: "median nanmedian",
    _nan_moment: "nanmean nanstd nansum nanvar",
    _quantile: "nanpercentile nanquantile percentile quantile",
    _unique: "unique unique_counts unique_values",
}
COUNTED = {theirs: ours for ours, names in _NAMES.items() for theirs in in_numpy(names)}
