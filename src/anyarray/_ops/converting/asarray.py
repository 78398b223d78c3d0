"""`asarray`, which moves values between any two backends."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyarray._contract import dtypes, plugins
from anyarray._contract.array.annotations import Array
from anyarray._contract.backend.groups import has_byte_groups, is_lazy
from anyarray._contract.backend.interface import Backend
from anyarray._contract.backend.registry import (
    HOST_BACKEND,
    backend_named,
    backend_of,
    traceable_backend_of,
)
from anyarray._contract.dtypes import NARROWER, DType, DTypeLike
from anyarray._contract.dtypes.holding import require_held
from anyarray._contract.metadata.device import CPU, Device
from anyarray._contract.protocols import DuckTypedArray
from anyarray._contract.torch_compile import is_tracing
from anyarray._contract.wording import show
from anyarray._ops.converting import python_data
from anyarray._ops.converting.across import across, through_host
from anyarray._ops.converting.request import Request, lossless_dtype, within
from anyarray._ops.converting.stacking import Nest
from anyarray._ops.namespace import namespace_of, require_backend

_BYTES = DType("uint8")


def asarray(
    obj: object,
    /,
    *,
    backend: str | None = None,
    like: Array | None = None,
    dtype: DTypeLike | None = None,
    device: object = None,
    copy: bool | None = None,
) -> Any:
    """Convert an array, or Python numbers, to any backend, sharing memory where possible.

    Parameters
    ----------
    backend
        The result's backend. By default `obj` keeps its own, and Python data go to NumPy.
    like
        An array that stands for its backend and its device.
    dtype
        The result's dtype. Without it, a conversion that would lose precision is refused.
    device
        The result's device: a `Device`, a string, or a library's own object.
    copy
        `True` always copies. `False` never does, and raises `ValueError` if it would have to.
        By default memory is shared if it can be, except that an immutable or lazy result keeps
        the values that `obj` has now.

    Examples
    --------
    >>> asarray([1, 2], dtype="float32")
    array([1., 2.], dtype=float32)
    """
    if copy not in (None, True, False):
        raise TypeError(f"copy must be True, False or None; got {show(copy)}")
    if is_tracing():
        from anyarray._ops.converting.torch_compile import traced

        name = _choose_backend(traceable_backend_of(obj), backend, like).name
        return traced(asarray, obj, backend=name, like=like, dtype=dtype, device=device, copy=copy)
    source = backend_of(obj)
    target = _choose_backend(source, backend, like)
    if device is None and like is not None:
        device = target.describe(like).device
    request = Request(target, like, None, None if device is None else Device(device), copy)
    if dtype is not None:
        is_grouped = target.packed_in(DType(dtype)) is not None
        request = request._replace(dtype=DType(dtype) if is_grouped else dtypes.dtype(dtype))
        if is_grouped and not (source is target and target.describe(obj).dtype == request.dtype):
            return _into_groups(obj, request)
    if source is not None and has_byte_groups(source):
        obj = _out_of_groups(obj, source, request)
        source = backend_of(obj)
    if request.dtype is not None and (refusal := request.refusal(request.dtype)):
        raise ValueError(f"{refusal}; pass another dtype=")
    if source is None and (stacked := _stack_within(obj, request)) is not None:
        return stacked
    if source is None and (lazy := _defer_stranger(obj, request)) is not NotImplemented:
        return within(lazy, request)
    if source is None or isinstance(obj, np.generic):
        read = _from_python if python_data.is_python_data(obj) else _view_on_host
        obj = read(obj, request)
        source = backend_named(HOST_BACKEND)
    if copy is None and target.immutable and not source.immutable:
        request = request._replace(copy=True)
    if source is not target:
        return across(obj, source, request)
    if like is None or (near := target.beside(obj, like)) is obj:
        return within(obj, request)
    if near is NotImplemented:
        request.permit_copy("the array must move to the context of like=")
        return through_host(obj, source, request)
    return within(near, request)


def _choose_backend(source: Backend | None, name: str | None, like: object) -> Backend:
    if like is not None:
        target = require_backend(like, "like=")
        if name is not None and backend_named(name).name != target.name:
            raise ValueError(f"backend={name!r} contradicts like=, which is of {target.name!r}")
        return target
    if source is not None and name in (None, source.name):
        return source
    return backend_named(HOST_BACKEND if name is None else name)


def _out_of_groups(x: Any, source: Backend, request: Request) -> Any:
    """Split each element of `x` into its values, if it is a byte of packed ones.

    The shape of such an array, as of `float4_e2m1fn_x2`, counts bytes. Ours count values.
    """
    if source is request.backend and request.dtype is None:
        return x
    dtype = DType(x.dtype)
    if (packed := source.packed_in(dtype)) is None or dtype == request.dtype:
        return x
    request = request._replace(copy=False if request.copy is False else None)
    return plugins.service("regroup bits")(
        x.view(source.own_dtype(_BYTES)), _BYTES, packed, request
    )


def _into_groups(obj: object, request: Request) -> Any:
    """Convert `obj` to the requested dtype, whose element is a byte of packed values."""
    target, like, dtype, device, copy = request
    assert dtype is not None
    as_bytes = plugins.service("regroup bits")(obj, target.packed_in(dtype), _BYTES, request)
    result = asarray(as_bytes, backend=target.name, like=like, device=device, copy=copy)
    return result.view(target.own_dtype(dtype))


def _stack_within(obj: object, request: Request) -> Any:
    """Have the target stack a sequence that holds its own arrays. Gives `None` for others."""
    target = request.backend
    if target.name == HOST_BACKEND or not python_data.is_nest(obj):
        return None
    nest = Nest(obj)
    if (own := nest.first_array_of(target)) is None or (xp := namespace_of(own, target)) is None:
        return None
    request.permit_copy(f"{show(obj)} has no memory to share")
    if (dtype := request.dtype) is None:
        dtype = nest.dtype()
        # If only Python numbers need 64 bits, narrowing to 32 is not refused as a loss.
        narrower = DType(NARROWER.get(dtype.name, dtype))
        is_narrowed = request.refusal(dtype) and nest.arrays_fit(narrower)
        dtype = narrower if is_narrowed else lossless_dtype(dtype, request)
    like = own if request.like is None else request.like
    convert = functools.partial(asarray, like=like, dtype=dtype, device=request.device)
    if target.immutable and nest.devices == {CPU}:  # JAX would compile a function of every item.
        return convert(python_data.read_python(obj, dtype))
    if dtype.kind in "iu" and not nest.arrays_fit(dtype) and not nest.devices & {None, "meta"}:
        require_held(python_data.read_python(obj, dtype), dtype)  # The library's cast would wrap.
    return nest.stack(xp, convert)


def _defer_stranger(obj: object, request: Request) -> Any:
    """Wrap a sliceable object that has no backend, such as an HDF5 dataset, in a lazy array."""
    if request.copy or not is_lazy(request.backend) or not isinstance(obj, DuckTypedArray):
        return NotImplemented
    stranger: Any = obj
    if isinstance(obj.dtype, DType) and backend_of(getattr(obj, "data", None)) is not None:
        return asarray(stranger.data, backend=request.backend.name, copy=request.copy)
    is_sliced = all(hasattr(type(obj), method) for method in ("__array__", "__getitem__"))
    if not is_sliced or not isinstance(obj.dtype, np.dtype | DType) or DType(obj.dtype).kind == "V":
        return NotImplemented
    # An in-memory object has `copy()`. One in a file or a store has none, or a lazy one.
    keeps_values = request.copy is None and hasattr(type(obj), "copy")
    return request.backend.defer(stranger.copy() if keeps_values else obj)


def _from_python(obj: object, request: Request) -> NDArray[Any]:
    request.permit_copy(f"{show(obj)} has no memory to share")
    values = python_data.read_python(obj, request.dtype)
    found = DType(values.dtype)
    if request.dtype is not None or not python_data.has_only_python_numbers(obj):
        return values
    # Python numbers have no dtype to lose, so they take the backend's default, or its widest.
    if found.name in NARROWER and request.refusal(found):
        return python_data.read_python(values, DType(NARROWER[found.name]))
    usual = request.backend.default_dtype(found)
    beside = None if request.like is None else request.backend.describe(request.like).dtype
    stays_wide = usual == found or beside in ("float64", "complex128")
    if stays_wide or not python_data.only_rounds(values, usual):
        return values
    return values.astype(usual.unpacked)


def _view_on_host(obj: object, request: Request) -> NDArray[Any]:
    """Read a NumPy scalar, a buffer, or an object with `__array__`."""
    try:
        values = np.asanyarray(obj) if request.copy is not False else np.asarray(obj, copy=False)
    except ValueError as error:
        request.permit_copy(f"{show(obj)} has no memory to share")
        raise ValueError(f"cannot make an array of {show(obj)}: {error}") from None
    python_data.require_numbers(values, obj)
    return values
