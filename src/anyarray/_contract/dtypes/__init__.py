"""Dtypes, from their bits to their arithmetic.

`encoding` says how an element is laid out, and `lookup` checks a table of values. `core` makes a
`DType` of those. `holding` says which numbers one can store, and `promotion` what it computes in.
"""

from anyarray._contract.dtypes.core import (
    NARROWER as NARROWER,
    DType as DType,
    DTypeLike as DTypeLike,
    component as component,
    dtype as dtype,
    from_encoding as from_encoding,
    opaque as opaque,
    with_endian as with_endian,
)
