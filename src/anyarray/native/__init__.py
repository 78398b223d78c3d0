"""An array that views packed data in place: any bit width, at any strides."""

from anyarray.native._array import NativeArray
from anyarray.native._copying import copyto, quantize
from anyarray.native._creation import (
    asarray,
    empty,
    empty_like,
    from_address,
    from_dlpack,
    frombuffer,
    full,
    full_like,
    memmap,
    ones,
    ones_like,
    zeros,
    zeros_like,
)

__all__ = [
    "NativeArray",
    "asarray",
    "copyto",
    "empty",
    "empty_like",
    "from_address",
    "from_dlpack",
    "frombuffer",
    "full",
    "full_like",
    "memmap",
    "ones",
    "ones_like",
    "quantize",
    "zeros",
    "zeros_like",
]
