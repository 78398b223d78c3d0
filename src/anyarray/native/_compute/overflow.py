"""Detecting int64 overflow. A wrapped product could fall in a packed range and be stored."""

from typing import Any

import numpy as np

from anyarray._contract.dtypes import DType


def may_hide(ufunc: object, target: DType | None) -> bool:
    """Whether an overflow of `ufunc` could pass for a value of the dtype that it is stored in."""
    if ufunc not in (np.multiply, np.power, np.left_shift) or target is None:
        return False
    return target._is_packed and target.kind in "iu" and target.unpacked.itemsize < 8


def in_floats(xp: Any, ufunc: np.ufunc, *others: Any) -> tuple[np.ufunc, list[Any]]:
    """The float ufunc that estimates a product, power or shift, and its later operands."""
    floats = [xp.asarray(other).astype(np.float64) for other in others]
    if ufunc is np.left_shift:
        return np.multiply, [xp.exp2(floats[0].clip(None, 1000))]  # Infinity would make 0 a NaN.
    return ufunc, floats


def saturated(xp: Any, result: Any, estimate: Any) -> Any:
    """Integers, with int64's limit wherever their `estimate` in floats shows that they wrapped."""
    limits = np.iinfo(result.dtype)
    result = xp.where(estimate >= float(limits.max), result.dtype.type(limits.max), result)
    return xp.where(estimate < float(limits.min), result.dtype.type(limits.min), result)
