"""Medians and quantiles of slices. They take NumPy's steps, so as to round as it does."""

from collections.abc import Callable
from typing import Any

import numpy as np

from anyarray.native._compute.core import warn
from anyarray.native._compute.counting.slices import Slices

# Hyndman and Fan's alpha and beta.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_ROUNDINGS = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}


def median(slices: Slices, dtype: np.dtype[Any], *, skips_nan: bool) -> Any:
    """The median of each slice."""

    def middle(at: Callable[[Any], Any], lengths: Any) -> Any:
        is_even = lengths % 2 == 0
        upper = np.where(is_even, at(lengths // 2), 0).astype(dtype)
        # NumPy's sum starts from 0, so that it is never -0.
        return (0 + at((lengths - 1) // 2).astype(dtype) + upper) / (1 + is_even).astype(dtype)

    return _of_order(slices, middle, skips_nan)


def quantile(slices: Slices, dtype: np.dtype[Any], q: Any, method: str, *, skips_nan: bool) -> Any:
    """The quantiles of each slice, with a row for each element of the array `q`."""
    if q.dtype.kind != "f":
        q, method = q.astype(np.float64), "lower" if method == "linear" else method

    def between(at: Callable[[Any], Any], lengths: Any) -> Any:
        below, weight = _position(method, lengths, q.reshape(-1, 1))
        low = at(below)
        if weight is None:
            return low
        high = at(below + 1)
        gap, rest = high - low, (1 - weight).astype(dtype)
        return np.where(weight >= 0.5, high - gap * rest, low + gap * weight.astype(dtype))

    return _of_order(slices, between, skips_nan)


def _of_order(slices: Slices, statistic: Callable[..., Any], skips_nan: bool) -> Any:
    """Call `statistic` with a function from ranks to values, and a row of the slices' lengths."""
    lengths = (slices.without_nan() if skips_nan else slices).lengths()[None]
    if not lengths.all():
        warn("All-NaN slice encountered")
    # A slice of nothing but NaN gives its first element.
    ranked, lengths = slices.ranked(), np.maximum(lengths, 1)
    result = statistic(lambda ranks: ranked(np.clip(ranks, 0, lengths - 1)), lengths)
    if slices.values.dtype.kind != "f":
        return result
    return np.where(np.isnan(ranked(lengths - 1)), np.nan, result)


def _position(method: str, lengths: Any, q: Any) -> tuple[Any, Any]:
    """The rank at or below a quantile, and the weight of the next, if the method mixes the two."""
    n, last = lengths.astype(q.dtype), (lengths - 1).astype(q.dtype)
    if method in _ROUNDINGS:
        return _ROUNDINGS[method](last * q).astype(np.int64), None
    if method == "inverted_cdf":
        return np.ceil(n * q - 1).astype(np.int64), None
    if method == "closest_observation":  # A tie goes to the even rank, counted from 1.
        return np.rint(n * q).astype(np.int64) - 1, None
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        index = n * q + (alpha + q * (1 - alpha - beta)) - 1
    else:
        index = n * q - 1 if method == "averaged_inverted_cdf" else last * q
    below = np.floor(index)
    weight = index - below
    if method == "averaged_inverted_cdf":
        weight = np.where(weight == 0, 0.5, 1.0)
    elif method == "midpoint":
        weight = np.where(weight == 0, 0.0, 0.5)
    return below.astype(np.int64), weight
