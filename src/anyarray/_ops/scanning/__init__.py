"""`scan`, a prefix scan on any backend.

It checks its `arguments` and names its `operators`. Then it runs the backend's own kernel or the
general scan, which `unsigned` adapts to integers that a library cannot compute with.
"""

from collections.abc import Callable
from typing import Any, Literal, SupportsIndex, TypeAlias, TypeVar

import numpy as np

from anyarray._contract.array.annotations import Array
from anyarray._contract.backend.interface import Backend
from anyarray._contract.backend.registry import backend_of
from anyarray._ops.base import ArrayBase
from anyarray._ops.converting.asarray import asarray
from anyarray._ops.general_scan import general_scan
from anyarray._ops.namespace import namespace_of, require_backend
from anyarray._ops.scanning import arguments, operators, unsigned

_Array = TypeVar("_Array", bound=Array)
# Stubtest takes an alias of one `Literal` with several values for a mismatch, hence the union.
Operator: TypeAlias = Literal["add", "multiply", "min", "max"] | Literal["and", "or", "xor"]


def scan(
    x: _Array,
    op: Operator | Callable[[Any, Any], Any] = "add",
    /,
    *,
    axis: SupportsIndex = -1,
    starts: Any = None,
    exclusive: bool = False,
    reverse: bool = False,
    identity: Any = None,
) -> _Array:
    """Each element, combined with all those before it along an axis.

    The result has the backend, the device and the dtype of `x`. Packed integers give int64.

    Parameters
    ----------
    op
        An operator's name, or an associative function `op(earlier, later)` of two arrays that have
        the axes of `x`. It need not commute: `earlier` has the lower indices, in reverse too.
        Python's `sum`, `min` and `max` stand for `add`, `min` and `max`.
    starts
        Booleans that are true at the lowest index of each segment, which is scanned on its own.
        There is one for each index of the axis, or they have the rank of `x` and broadcast to it.
    exclusive
        Leave each element out of its own result. A segment then begins with `identity`.
    reverse
        Combine each element with those after it.
    identity
        The identity of `op`, such as 0 for a sum. An exclusive scan with a function needs it.

    Examples
    --------
    >>> scan(np.array([1, 2, 3, 4]), starts=[True, False, True, False])
    array([1, 3, 3, 7])
    >>> scan(np.array([1, 2, 3, 4]), "multiply", exclusive=True, reverse=True)
    array([24, 12,  4,  1])
    """
    op = operators.named(op)
    options = {"starts": starts, "identity": identity}
    options |= {"exclusive": bool(exclusive), "reverse": bool(reverse)}
    if isinstance(x, ArrayBase) and backend_of(x) is None:
        return x.wrap(scan(x.unwrap(), op, axis=axis, **options))
    backend = require_backend(x, "the first argument of scan()")
    values = arguments.read_values(x, backend)
    info = backend.describe(values)
    axis, dtype = arguments.read_axis(axis, info), info.dtype

    if not callable(op):
        operators.require_valid(op, dtype)
    elif exclusive and identity is None:
        raise TypeError("an exclusive scan with a function needs identity=, to begin each segment")
    options["starts"] = (
        None if starts is None else arguments.read_starts(starts, values, backend, axis)
    )
    if not exclusive:
        options["identity"] = None
    elif identity is None and not callable(op):
        options["identity"] = operators.identity(op, dtype)
    else:
        options["identity"] = arguments.read_identity(identity, values, backend, axis)
    result: _Array = _run(values, backend, op, axis, options)
    return result


def _run(x: Any, backend: Backend, op: Any, axis: int, options: dict[str, Any]) -> Any:
    is_plain = options["identity"] is None or isinstance(options["identity"], np.generic)
    is_beside = options["starts"] is None or backend_of(options["starts"]) is backend_of(x)
    if not callable(op) and is_plain and is_beside:
        result = backend.scan(x, op, axis=axis, **options)
        if result is not NotImplemented:
            return result
    xp = namespace_of(x, backend)
    if xp is None:
        return asarray(scan(backend.to_host(x), op, axis=axis, **options), like=x)
    info = backend.describe(x)
    if options["identity"] is not None:
        options["identity"] = asarray(options["identity"], like=x, dtype=info.dtype)
    if callable(op):
        op = arguments.guarded(op, backend)
    if info.dtype.name in backend.only_stores:
        return unsigned.scan_as_signed(backend, x, op, axis=axis, **options)
    function = op if callable(op) else operators.function(op, info.dtype, xp)
    return general_scan(backend, x, function, axis=axis, **options)
