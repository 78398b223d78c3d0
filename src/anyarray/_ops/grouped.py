"""Dtypes whose one element is a byte of several packed ones, as in PyTorch's `float4_e2m1fn_x2`.

Their shapes count bytes and ours count values, so they are converted through the native array.
"""

from collections.abc import Callable
from typing import Any

from anyarray._contract.backend import Backend
from anyarray._contract.dtypes import DType

BYTES = DType("uint8")


def has_groups(backend: Backend) -> bool:
    """Whether any of the backend's dtypes may be a group of packed values."""
    return type(backend).packed_in is not Backend.packed_in


def regrouped(x: Any, dtype: DType, permit_copy: Callable[[str], None]) -> Any:
    """The bits of a native array as `dtype`: bytes as packed values, or those as bytes."""
    x = x if x.shape else x[None]
    if x.shape[-1] * x.dtype.bits % 8:
        raise ValueError(
            f"a byte holds {8 // x.dtype.bits} values of {x.dtype}, so the last axis must be a "
            f"multiple of that; got the shape {x.shape}"
        )
    # Nothing follows the stride of an axis of length 1.
    *row_steps, step = (
        bits * (size > 1) for size, bits in zip(x.shape, x.bit_strides, strict=True)
    )
    is_dense = x.shape[-1] <= 1 or step == x.dtype.bits
    if not is_dense or any(bits % 8 for bits in (x.bit_offset, *row_steps)):
        permit_copy("the values of the last axis do not lie side by side in whole bytes")
        x = x.copy()
    return x.view(dtype)
