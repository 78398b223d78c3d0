"""What xarray needs beyond the Array API: more functions, and dtypes that can hold NaN."""

from typing import Any

import numpy as np

from anyarray._contract.dtypes import DType
from anyarray.native._array.array import NativeArray
from anyarray.native._integrations.interception import intercept

# xarray looks for these in the namespace. NumPy hands each call with a native array
# back to `NativeArray`, so the result is native too.
_NAMES = (
    "concatenate cross cumprod cumsum einsum gradient isclose lib median nanargmax nanargmin "
    "nancumprod nancumsum nanmax nanmean nanmedian nanmin nanprod nanquantile nanstd nansum nanvar "
    "pad quantile transpose"
)
BEYOND: dict[str, Any] = {name: getattr(np, name) for name in _NAMES.split()}


def _maybe_promote(original: Any, dtype: Any) -> Any:
    """Tell xarray which dtype can hold NaN, for `where`, `shift`, `rolling` and the like."""
    if isinstance(dtype, DType):
        is_boolean = dtype.kind == "b"  # for which it would choose objects
        dtype = np.dtype(np.float32) if is_boolean else dtype._computed
    return original(dtype)


def _with_numpys_dtype(original: Any, dtype: Any, *args: Any, **options: Any) -> Any:
    return original(dtype._computed if isinstance(dtype, DType) else dtype, *args, **options)


def _sum_where(original: Any, data: Any, *args: Any, **options: Any) -> Any:
    """xarray's sum puts `zeros_like(x)` in place of NaN, and a table may have no zero."""
    if isinstance(data, NativeArray):
        data = data.astype(data.dtype._computed, copy=False)
    return original(data, *args, **options)


def install() -> None:
    """Make xarray's helpers take a packed dtype, now or when they are imported."""
    intercept("xarray.computation.nanops", sum_where=_sum_where)
    intercept(
        "xarray.core.dtypes",
        get_neg_infinity=_with_numpys_dtype,
        get_pos_infinity=_with_numpys_dtype,
        maybe_promote=_maybe_promote,
    )
