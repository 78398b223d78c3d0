"""The general scan for unsigned integers that a library can store and cast, but not compute with.

They travel as signed integers with the same bits.
"""

from typing import Any

from anyarray._contract.backend.interface import Backend
from anyarray._contract.dtypes import DType
from anyarray._ops.general_scan import Combine, general_scan
from anyarray._ops.scanning import operators


def scan_as_signed(
    backend: Backend, x: Any, op: str | Combine, *, identity: Any, **options: Any
) -> Any:
    """Run `general_scan` on signed integers. A function `op` still sees the dtype of `x`."""
    xp = backend.namespace(x)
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
    return back(general_scan(backend, there(x), combine, identity=first, **options))
