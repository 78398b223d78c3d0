"""Reading the arguments of `scan` that are arrays or functions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from anyarray._contract.backend import Backend
from anyarray._contract.describe import describe
from anyarray._contract.dtypes import DType
from anyarray._contract.recognition import backend_of
from anyarray._contract.wording import show
from anyarray._ops.convert import asarray

_KINDS_HELD = {"b": "biu", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}


def namespace_of(x: Any, backend: Backend) -> Any:
    """The Array API namespace of `x`, or `None` if its library has none."""
    try:
        return backend.namespace(x)
    except TypeError:
        return None


def read_starts(starts: Any, x: Any, backend: Backend, axis: int) -> Any:
    """The flags as an array like `x`, of its rank. With no namespace, they have its shape too."""
    flags = asarray(starts)
    shape, found = tuple(backend.describe(x).shape), describe(flags)
    if found.dtype.kind != "b" and 0 not in found.shape:
        raise TypeError(f"starts must hold booleans, true where a segment starts; got {found}")
    lined_up = tuple(found.shape)
    if found.ndim == 1:
        lined_up = tuple(found.shape[0] if other == axis else 1 for other in range(len(shape)))
    if len(lined_up) != len(shape) or lined_up[axis] != shape[axis] or not _fits(lined_up, shape):
        raise ValueError(
            f"starts must have the shape ({shape[axis]},), or else {shape} with any other size "
            f"replaced by 1; got {tuple(found.shape)}"
        )
    xp = namespace_of(x, backend)
    if xp is not None:
        return xp.reshape(asarray(flags, like=x, dtype="bool"), lined_up)
    if found.shape != shape:
        on_host = asarray(flags, backend="numpy").reshape(lined_up)
        flags = np.broadcast_to(on_host, backend.describe(x).shape.concrete()).copy()
    return asarray(flags, like=x, dtype="bool")


def read_identity(identity: Any, x: Any, backend: Backend, dtype: DType, axis: int) -> Any:
    """A NumPy scalar, or else an array that broadcasts to one step along the axis."""
    given = describe(asarray(identity))
    if given.dtype.kind not in _KINDS_HELD[dtype.kind]:
        raise TypeError(f"identity must be a value of {dtype}; got {show(identity)}")
    on_host = namespace_of(x, backend) is None or (backend_of(identity) is None and not given.shape)
    value = asarray(identity, dtype=dtype, **({"backend": "numpy"} if on_host else {"like": x}))
    if on_host and not given.shape:
        return value[()]
    shape = tuple(backend.describe(x).shape)
    step = (*shape[:axis], 1, *shape[axis + 1 :])
    if _fits(tuple(given.shape), step):
        return value
    if given.shape == (*shape[:axis], *shape[axis + 1 :]):
        return value[(*[slice(None)] * axis, None, ...)]
    raise ValueError(f"identity must broadcast to the shape {step}; got {tuple(given.shape)}")


def guarded(op: Callable[[Any, Any], Any], backend: Backend) -> Callable[[Any, Any], Any]:
    """`op`, made to fail if it gives another shape or dtype than it takes."""

    def combine(earlier: Any, later: Any) -> Any:
        result, wanted = op(earlier, later), backend.describe(later)
        found = describe(result) if backend_of(result) is backend else None
        if found is None or (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
            raise TypeError(
                f"op must give an array like those it takes, {wanted}; got {found or show(result)}"
            )
        return result

    return combine


def _fits(shape: tuple[Any, ...], target: tuple[Any, ...]) -> bool:
    pairs = zip(shape[::-1], target[::-1], strict=False)
    return len(shape) <= len(target) and all(size in (1, wanted) for size, wanted in pairs)
