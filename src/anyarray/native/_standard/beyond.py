"""What xarray looks for in an array's namespace, though the standard lacks it."""

from typing import Any

import numpy as np

# Each hands a native array back to `NativeArray`, and so gives one.
_NAMES = (
    "concatenate cross cumprod cumsum einsum gradient isclose lib median nanargmax nanargmin "
    "nancumprod nancumsum nanmax nanmean nanmedian nanmin nanprod nanquantile nanstd nansum nanvar "
    "pad quantile transpose"
)
BEYOND: dict[str, Any] = {name: getattr(np, name) for name in _NAMES.split()}
