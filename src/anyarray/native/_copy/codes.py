"""Between values and their codes, for lookup dtypes, small floats and others of few bits."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyarray._contract import dtypes
from anyarray._contract.dtypes import DType


def values_by_code(dtype: DType) -> NDArray[Any]:
    """The value of each code of a real dtype of at most 8 bits, in its `unpacked` dtype."""
    if dtype._table is not None:
        return dtype._table
    scheme, width = dtype._encoding[:2]
    codes = np.arange(2**width)
    if scheme == "int":
        codes[2 ** (width - 1) :] -= 2**width
    if scheme in ("bool", "int", "uint"):
        return codes.astype(dtype.unpacked)
    return np.asarray(codes.astype(np.uint8).view(little_twin(dtype)), dtype.unpacked)


def little_twin(dtype: DType) -> Any:
    """The dtype of NumPy or ml_dtypes with these values, in the machine's byte order."""
    return dtypes.with_endian(dtype, big=False)._twin


def nearest_codes(xp: Any, values: Any, dtype: DType) -> Any:
    """The code of the finite value of `dtype` nearest to each of `values`.

    NaN stays NaN if `dtype` has one, and otherwise counts as 0.
    """
    edges, codes = _steps(dtype)
    values = values.astype(np.float64)
    is_nan = xp.isnan(values)
    nearest = xp.asarray(codes)[xp.searchsorted(xp.asarray(edges), xp.where(is_nan, 0.0, values))]
    nan_codes = np.flatnonzero(np.isnan(values_by_code(dtype))).astype(np.uint8)
    if dtype._table is None and nan_codes.size:  # Of several, the one that a cast gives is quiet.
        nan_codes = np.array([np.nan]).astype(little_twin(dtype)).view(np.uint8)
    return xp.where(is_nan, nan_codes[0], nearest) if nan_codes.size else nearest


def lookup_codes(xp: Any, values: Any, dtype: DType) -> Any:
    """As `nearest_codes`, but a table's infinities, -0 and huge integers are kept exactly."""
    codes, table = nearest_codes(xp, values, dtype), values_by_code(dtype)
    for code in np.flatnonzero(np.abs(table.astype(np.float64)) >= 2**52):
        codes = xp.where(values == table[code], code, codes)
    if len(zeros := np.flatnonzero(table == 0)) > 1:
        for code in zeros[::-1]:
            is_same = (values == 0) & (xp.signbit(values) == np.signbit(table[code]))
            codes = xp.where(is_same, code, codes)
    return codes.astype(np.uint8, copy=False)


@functools.lru_cache(maxsize=64)
def _steps(dtype: DType) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
    """The rounding thresholds between neighbouring values, and the codes in order of value."""
    values = values_by_code(dtype).astype(np.float64)
    finite = np.flatnonzero(np.isfinite(values))
    if finite.size == 0:
        return np.empty(0), np.zeros(1, np.uint8)
    levels, first = np.unique(values[finite], return_index=True)
    codes = finite[first].astype(np.uint8)
    edges = levels[:-1] / 2 + levels[1:] / 2
    tie_goes_up = codes[:-1] % 2 > codes[1:] % 2  # to the even code
    return np.where(tie_goes_up, np.nextafter(edges, -np.inf), edges), codes
