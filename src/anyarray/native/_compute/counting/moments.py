"""Sums, means and variances of slices, named as NumPy's are. Floats are added in float64."""

from collections.abc import Callable
from typing import Any

import numpy as np

from anyarray.native._compute.core import warn
from anyarray.native._compute.counting.slices import Slices


def _floats(slices: Slices) -> Any:
    return slices.values.astype(np.promote_types(slices.values.dtype, np.float64))


def _sum(slices: Slices, dtype: np.dtype[Any]) -> Any:
    if dtype.kind == "f":
        return slices.total(_floats(slices))
    # Unsigned integers wrap to the same bits as signed ones.
    return slices.total(slices.values.astype(np.int64, copy=False)).astype(dtype, copy=False)


def _count_nonzero(slices: Slices, dtype: np.dtype[Any]) -> Any:
    return slices.total(slices.values != 0)


def _mean(slices: Slices, dtype: np.dtype[Any]) -> Any:
    return slices.total(_floats(slices)) / np.maximum(slices.lengths(), 1)


def _squares(slices: Slices, dtype: np.dtype[Any]) -> Any:
    """The sum of the squared distances from the mean."""
    deviations = slices.present(slices.present(_floats(slices)) - _mean(slices, dtype))
    return slices.total(deviations * deviations)


def _var(slices: Slices, dtype: np.dtype[Any], ddof: float = 0) -> Any:
    freedom = slices.lengths() - ddof
    if (freedom <= 0).any():
        warn("Degrees of freedom <= 0 for slice")
    return _squares(slices, dtype) / np.maximum(freedom, 0)


def _nanmean(slices: Slices, dtype: np.dtype[Any]) -> Any:
    slices = slices.without_nan()
    return _mean(slices, dtype) * _unless(slices.lengths() == 0, "Mean of empty slice")


def _nanvar(slices: Slices, dtype: np.dtype[Any], ddof: float = 0) -> Any:
    slices = slices.without_nan()
    freedom = slices.lengths() - ddof
    valid = _unless(freedom <= 0, "Degrees of freedom <= 0 for slice.")
    return _squares(slices, dtype) / (freedom * valid)


def _unless(is_undefined: Any, warning: str) -> Any:
    """A factor of 1 for each slice, but of NaN, and with a warning, where it has no result."""
    if is_undefined.any():
        warn(warning)
    return np.where(is_undefined, np.nan, 1.0)


MOMENTS: dict[str, Callable[..., Any]] = {
    "count_nonzero": _count_nonzero,
    "sum": _sum,
    "mean": _mean,
    "var": _var,
    "std": lambda *args, **options: np.sqrt(_var(*args, **options)),
    "nansum": lambda slices, dtype: _sum(slices.without_nan(), dtype),
    "nanmean": _nanmean,
    "nanvar": _nanvar,
    "nanstd": lambda *args, **options: np.sqrt(_nanvar(*args, **options)),
}
"""Each takes the slices and the dtype of the result. The spreads take `ddof` too."""
