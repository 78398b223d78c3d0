"""The table of a lookup dtype: checking its values and choosing the dtype that holds them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyarray._contract.wording import show

_LENGTHS = [2**bits for bits in range(1, 9)]


def build_table(
    values: ArrayLike, *, complex: bool, unpacked: np.dtype[Any] | None
) -> tuple[NDArray[Any], np.dtype[Any]]:
    """A read-only table of one component's values, and the dtype that elements unpack to."""
    given = np.asarray(values)
    if given.dtype.kind not in "biuf":
        raise TypeError(
            f"a lookup table holds real numbers; got {show(values)}. "
            "For complex elements, complex=True reads two codes through one real table."
        )
    if given.ndim != 1 or len(given) not in _LENGTHS:
        raise ValueError(
            f"a lookup table is a flat sequence of 2, 4, 8, ... 256 values; got shape {given.shape}"
        )
    if unpacked is None:
        unpacked = _default_unpacked(given, complex=complex)
    elif (unpacked.kind == "c") != complex:
        raise TypeError(f"with complex={complex}, elements cannot unpack to {unpacked}")

    with np.errstate(all="ignore"):
        table = given.astype(np.empty(0, unpacked).real.dtype)
    # Floats may round, but not overflow. Integers must survive exactly.
    lost = np.isfinite(table) != np.isfinite(given) if table.dtype.kind == "f" else table != given
    if lost.any():
        code = int(lost.argmax())
        raise ValueError(
            f"lookup value {given[code]} (code {code}) does not fit {unpacked}; "
            "pass a wider dtype as unpacked="
        )
    table.flags.writeable = False
    return table, unpacked


def _default_unpacked(values: NDArray[Any], *, complex: bool) -> np.dtype[Any]:
    if values.dtype.kind == "f":
        real = np.dtype(np.float32)
    elif values.dtype.kind == "b":
        real = values.dtype
    elif values.min() >= 0:
        real = np.min_scalar_type(int(values.max()))
    else:
        # A signed dtype holds n exactly when it holds -n - 1.
        real = np.min_scalar_type(min(int(values.min()), -int(values.max()) - 1))
    return np.promote_types(real, np.complex64) if complex else real
