"""Reaching an array's own library: its Array API namespace and its dtypes."""

from typing import Any

from anyarray._contract import dtypes
from anyarray._contract.array.aliases import ArrayLike
from anyarray._contract.array.annotations import Array
from anyarray._contract.backend.interface import Backend
from anyarray._contract.backend.registry import (
    HOST_BACKEND,
    backend_of,
    library_name,
    traceable_backend_of,
)
from anyarray._contract.dtypes import DType, DTypeLike
from anyarray._contract.torch_compile import is_tensor, is_tracing
from anyarray._contract.wording import show


def namespace(*arrays: ArrayLike | None) -> Any:
    """The Array API namespace that the arrays share. Python scalars and `None` are passed over.

    So are NumPy arrays beside those of a library that takes them, as JAX and Dask do.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.arange(3)
    >>> namespace(x, 2.5).flip(x)
    array([2, 1, 0])
    """
    if is_tracing():
        given = [x for x in arrays if not (x is None or isinstance(x, (int, float, complex)))]
        if given and all(is_tensor(x) for x in given):
            return require_backend(given[0], "a tensor").namespace(given[0])
    found: dict[Backend, object] = {
        require_backend(x, f"argument {position} of namespace()"): x
        for position, x in enumerate(arrays)
        if not (x is None or isinstance(x, int | float | complex))
    }
    # np.float64 is a Python float too. Alone, it counts as NumPy's.
    found = found or {backend: x for x in arrays if (backend := backend_of(x)) is not None}
    if not found:
        raise TypeError(f"namespace() needs at least one array; got {show(arrays)}")
    others = {backend: x for backend, x in found.items() if backend.name != HOST_BACKEND}
    if others and all(backend.takes_numpy for backend in others):
        found = others
    if len(found) > 1:
        libraries = " and ".join(library_name(x) for x in found.values())
        raise TypeError(
            f"namespace() needs arrays of one library; got {libraries}. "
            "Convert them with anyarray.asarray(x, like=...)."
        )
    ((backend, x),) = found.items()
    return backend.namespace(x)


def backend_dtype(dtype: DTypeLike, /, *, like: Array) -> Any:
    """`dtype` as the library of `like` spells it. Raises `TypeError` if it has no such dtype."""
    return require_backend(like, "like=").own_dtype(dtypes.dtype(dtype))


def backend_device(x: Array, /) -> Any:
    """What to pass as `device=` to the namespace of `x`, to make an array beside it.

    That is `None` for an array on no one device: a lazy, traced or sharded one.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.arange(3)
    >>> namespace(x).zeros(2, device=backend_device(x))
    array([0., 0.])
    """
    if not (is_tracing() and is_tensor(x)):
        backend = require_backend(x, "the argument of backend_device()")
        if backend.describe(x).device is None:
            return None
    return getattr(x, "device", None)


def namespace_of(x: Any, backend: Backend) -> Any:
    """The Array API namespace of `x`, or `None` if its library has none."""
    try:
        return backend.namespace(x)
    except TypeError:
        return None


def dtype_refusal(backend: Backend, dtype: DType) -> str | None:
    """Why a backend cannot hold `dtype`; `None` if it can."""
    try:
        backend.own_dtype(dtype)
    except TypeError as error:
        return str(error)
    return None


def require_backend(x: object, where: str) -> Backend:
    """The backend of `x`, or an error that says why it has none."""
    backend = traceable_backend_of(x)
    if backend is not None:
        return backend
    if isinstance(x, Array):
        raise TypeError(
            f"{where} is a {type(x).__name__}, which has no backend; "
            "add one with anyarray.register_backend()"
        )
    raise TypeError(f"{where} must be an array; got {show(x)}")
