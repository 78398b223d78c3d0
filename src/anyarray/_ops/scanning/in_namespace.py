"""The general scan, with an operator as the caller of `scan` gave it."""

from typing import Any

from anyarray._contract.backend.describe import describe
from anyarray._contract.backend.interface import Backend
from anyarray._contract.backend.registry import traceable_backend_of
from anyarray._contract.wording import show
from anyarray._ops.general_scan import Combine, general_scan
from anyarray._ops.scanning import operators, unsigned


def scan_in_namespace(backend: Backend, x: Any, op: str | Combine, **options: Any) -> Any:
    """Run `general_scan` with a named operator, or with a function whose results are checked."""
    dtype = describe(x).dtype
    if callable(op):
        op = _guarded(op, backend)
    if dtype.name in backend.only_stores:
        return unsigned.scan_as_signed(backend, x, op, **options)
    function = op if callable(op) else operators.function(op, dtype, backend.namespace(x))
    return general_scan(backend, x, function, **options)


def _guarded(op: Combine, backend: Backend) -> Combine:
    """`op`, made to fail if it gives another shape or dtype than it takes."""

    def combine(earlier: Any, later: Any) -> Any:
        result = op(earlier, later)
        if (
            type(result) is type(later)
            and result.shape == later.shape
            and result.dtype == later.dtype
        ):
            return result
        wanted = describe(later)
        found = describe(result) if traceable_backend_of(result) is backend else None
        if found is None or (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
            # torch.compile follows `str()`, but in an f-string it puts its own name for an object.
            took, gave = str(wanted), show(result) if found is None else str(found)
            raise TypeError(f"op must give an array like those it takes, {took}; got {gave}")
        return result

    return combine
