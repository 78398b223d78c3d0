"""Reductions, which never unpack a whole array, and running totals and differences."""

from typing import Any, Protocol, cast

import numpy as np

from anyarray._contract.dtypes import DTypeLike
from anyarray.native._api.standard.calling import Axes, Operand, compute, named, native, unchanged
from anyarray.native._array.array import NativeArray
from anyarray.native._compute.apply import apply
from anyarray.native._compute.counting.codes import is_worth_counting

# Beyond this many elements, the temporary arrays of NumPy's own reductions may not fit in memory.
_ROOMY = 1 << 24


class Reduction(Protocol):
    """The signature of `max`, `mean` and the other reductions that take no dtype."""

    def __call__(self, x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> NativeArray:
        """Reduce along `axis`, or along all axes."""


class Spread(Protocol):
    """The signature of `std` and `var`."""

    def __call__(
        self, x: Operand, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
    ) -> NativeArray:
        """Reduce along `axis`, or along all axes, dividing by the count less `correction`."""


def _reduce(name: str, x: Operand, **options: Any) -> NativeArray:
    x = native(x)
    function = getattr(np, name)
    is_tiled = name in ("std", "var") and is_worth_counting(x._view)
    if not is_tiled and (values := x._view.plain()) is not None and values.size <= _ROOMY:
        # The method saves microseconds, which a quick reduction would show.
        result = apply(x, function, (x,), options, engine=getattr(np.ndarray, name, None))
    else:
        result = function(x, **options)  # NumPy hands this back to `NativeArray`.
    return cast("NativeArray", result)


def _reduction(name: str) -> Reduction:
    def function(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> NativeArray:
        return _reduce(name, x, axis=axis, keepdims=keepdims)

    return named(name, function)


def _spread(name: str) -> Spread:
    def function(
        x: Operand,
        /,
        *,
        axis: Axes = None,
        correction: float = 0.0,
        keepdims: bool = False,
        ddof: float = 0.0,  # NumPy's word for it, which xarray uses on every namespace
    ) -> NativeArray:
        if correction and ddof:
            raise ValueError(f"give correction or ddof, not both; got {correction} and {ddof}")
        return _reduce(name, x, axis=axis, ddof=correction or ddof, keepdims=keepdims)

    return named(name, function)


all: Reduction = _reduction("all")
any: Reduction = _reduction("any")
argmax: Reduction = _reduction("argmax")
argmin: Reduction = _reduction("argmin")
count_nonzero: Reduction = _reduction("count_nonzero")
max: Reduction = _reduction("max")
mean: Reduction = _reduction("mean")
min: Reduction = _reduction("min")
std: Spread = _spread("std")
var: Spread = _spread("var")


def sum(
    x: Operand, /, *, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> NativeArray:
    """The sum along `axis`, or along all axes, computed in `dtype`."""
    return _reduce("sum", x, axis=axis, dtype=dtype, keepdims=keepdims)


def prod(
    x: Operand, /, *, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> NativeArray:
    """The product along `axis`, or along all axes, computed in `dtype`."""
    return _reduce("prod", x, axis=axis, dtype=dtype, keepdims=keepdims)


def cumulative_sum(
    x: Operand,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> NativeArray:
    """The running sum along `axis`, which a vector need not name."""
    return compute("cumulative_sum", x, axis=axis, dtype=dtype, include_initial=include_initial)


def cumulative_prod(
    x: Operand,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> NativeArray:
    """The running product along `axis`, which a vector need not name."""
    return compute("cumulative_prod", x, axis=axis, dtype=dtype, include_initial=include_initial)


# Pickles name these by their public path.
sum.__module__ = prod.__module__ = "anyarray.native"
cumulative_sum.__module__ = cumulative_prod.__module__ = "anyarray.native"


def diff(
    x: Operand,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Operand | None = None,
    append: Operand | None = None,
) -> NativeArray:
    """The `n`-th difference between neighbours along an axis."""
    if n == 0:
        return unchanged(x)
    ends = {"prepend": prepend, "append": append}
    given = {name: end for name, end in ends.items() if end is not None}
    return compute("diff", x, axis=axis, n=n, **given)
