"""The general scan for unsigned integers that a library can store and cast, but not compute with.

PyTorch's uint16, uint32 and uint64 are such. They travel as signed integers with the same bits.
"""

from typing import Any

from anyarray._contract.dtypes import DType
from anyarray._contract.info import ArrayInfo
from anyarray._ops.scanning import operators
from anyarray._ops.scanning.general import Combine, general_scan


def needs_signed(info: ArrayInfo) -> bool:
    """Whether the library lacks arithmetic for this array."""
    return info.backend == "torch" and info.dtype.kind == "u" and info.dtype.bits > 8


def scan_as_signed(xp: Any, x: Any, op: str | Combine, *, identity: Any, **options: Any) -> Any:
    """`general_scan`. A function is still given arrays with the dtype of `x`."""
    bits = xp.iinfo(x.dtype).bits
    signed = getattr(xp, f"int{bits}")
    # With its top bit flipped, a number has the same rank among the signed ones.
    flip = xp.iinfo(signed).min if op in ("min", "max") else 0

    def there(array: Any) -> Any:
        return xp.astype(array, signed) ^ flip

    def back(array: Any) -> Any:
        return xp.astype(array ^ flip, x.dtype)

    def combine(earlier: Any, later: Any) -> Any:
        if callable(op):
            return there(op(back(earlier), back(later)))
        return operators.function(op, DType(f"int{bits}"), xp)(earlier, later)

    first = None if identity is None else there(identity)
    return back(general_scan(xp, there(x), combine, identity=first, **options))
