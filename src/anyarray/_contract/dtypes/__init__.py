"""Dtypes, from their bits to their arithmetic.

`encoding` says how an element is laid out, and `lookup` checks a table of values. `core` makes a
`DType` of those. `holding` says which numbers one can store, and `promotion` what it computes in.
"""

from anyarray._contract.dtypes.core import (
    NARROWER,
    DType,
    DTypeLike,
    component,
    dtype,
    from_encoding,
    opaque,
    with_endian,
)

__all__ = [
    "NARROWER",
    "DType",
    "DTypeLike",
    "component",
    "dtype",
    "from_encoding",
    "opaque",
    "with_endian",
]
