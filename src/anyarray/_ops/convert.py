"""`asarray`, which moves values between any two backends."""

from __future__ import annotations

import contextlib
import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from anyarray._contract import dtypes
from anyarray._contract.array import Array
from anyarray._contract.backend import Backend
from anyarray._contract.device import CPU, HOST_SPACES, Device
from anyarray._contract.dtypes import NARROWER, DType
from anyarray._contract.info import ArrayInfo
from anyarray._contract.protocols import DuckTypedArray
from anyarray._contract.recognition import backend_of
from anyarray._contract.registry import backend_named
from anyarray._contract.wording import show
from anyarray._ops.grouped import BYTES, has_groups, regrouped
from anyarray._ops.holding import require_held
from anyarray._ops.namespace import require_backend
from anyarray._ops.python_data import (
    has_only_python_numbers,
    is_nest,
    is_python_data,
    only_rounds,
    plain_ndarray,
    read_python,
    require_numbers,
)
from anyarray._ops.stacking import Nest

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from anyarray._contract.aliases import DTypeLike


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
    source = backend_of(obj)
    target = _choose_backend(source, backend, like)
    if device is None and like is not None:
        device = target.describe(like).device
    request = _Request(target, like, None, None if device is None else Device(device), copy)
    if dtype is not None:
        is_grouped = target.packed_in(DType(dtype)) is not None
        request = request._replace(dtype=DType(dtype) if is_grouped else dtypes.dtype(dtype))
        if is_grouped and not (source is target and target.describe(obj).dtype == request.dtype):
            return _into_groups(obj, request)
    if source is not None and has_groups(source):
        obj = _out_of_groups(obj, source, request)
        source = backend_of(obj)
    if request.dtype is not None and (refusal := request.refusal(request.dtype)):
        raise ValueError(f"{refusal}; pass another dtype=")
    if source is None and (stacked := _stack_within(obj, request)) is not None:
        return stacked
    if source is None and (lazy := _defer_stranger(obj, request)) is not NotImplemented:
        return _within(lazy, request)
    if source is None or isinstance(obj, np.generic):
        obj = _from_python(obj, request) if is_python_data(obj) else _view_on_host(obj, request)
        source = backend_named("numpy")
    if copy is None and target.immutable and not source.immutable:
        request = request._replace(copy=True)
    if source is not target:
        return _across(obj, source, request)
    if like is None or (near := target.beside(obj, like)) is obj:
        return _within(obj, request)
    if near is NotImplemented:
        request.permit_copy("the array must move to the context of like=")
        return _through_host(obj, source, request)
    return _within(near, request)


class _Request(NamedTuple):
    """What the caller asked for. `None` leaves a choice open."""

    backend: Backend
    like: Any
    dtype: DType | None
    device: Device | None
    copy: bool | None

    def refusal(self, dtype: DType) -> str | None:
        """Why the backend cannot hold `dtype`, if it cannot."""
        try:
            self.backend.own_dtype(dtype)
        except TypeError as error:
            return str(error)
        return None

    def allows(self, device: Device | None) -> bool:
        """Whether an array on `device` is where it should be. A bare `cuda` allows any GPU."""
        if self.device is None or device is None:
            return self.device is None
        return self.device == device or (self.device != CPU and self.device == device.space)

    def permit_copy(self, reason: str) -> None:
        """Raise if the caller forbade copies."""
        if self.copy is False:
            raise ValueError(f"copy=False, but {reason}; pass copy=None to allow a copy")


def _choose_backend(source: Backend | None, name: str | None, like: object) -> Backend:
    if like is not None:
        target = require_backend(like, "like=")
        if name is not None and backend_named(name).name != target.name:
            raise ValueError(f"backend={name!r} contradicts like=, which is of {target.name!r}")
        return target
    if source is not None and name in (None, source.name):
        return source
    return backend_named("numpy" if name is None else name)


def _out_of_groups(x: Any, source: Backend, request: _Request) -> Any:
    """`x` as a native array, if its dtype is a group of packed values and is not to be kept."""
    if source is request.backend and request.dtype is None:
        return x
    dtype = DType(x.dtype)
    if (packed := source.packed_in(dtype)) is None or dtype == request.dtype:
        return x
    copy = False if request.copy is False else None
    as_bytes = asarray(x.view(source.own_dtype(BYTES)), backend="native", copy=copy)
    return regrouped(as_bytes, packed, request.permit_copy)


def _into_groups(obj: object, request: _Request) -> Any:
    """`obj` in the requested dtype, which is a group of packed values."""
    target, like, dtype, device, copy = request
    assert dtype is not None
    values = asarray(obj, backend="native", dtype=target.packed_in(dtype), copy=copy)
    as_bytes = regrouped(values, BYTES, request.permit_copy)
    result = asarray(as_bytes, backend=target.name, like=like, device=device, copy=copy)
    return result.view(target.own_dtype(dtype))


def _stack_within(obj: object, request: _Request) -> Any:
    """A sequence that holds the target's own arrays, stacked by it. `None` for anything else."""
    target = request.backend
    if target.name == "numpy" or not is_nest(obj):
        return None
    nest = Nest(obj)
    if (own := nest.first_array_of(target)) is None:
        return None
    try:
        xp = target.namespace(own)
    except TypeError:
        return None
    request.permit_copy(f"{show(obj)} has no memory to share")
    if (dtype := request.dtype) is None:
        dtype = nest.dtype()
        # 64 bits that no array needs are not a precision to guard.
        narrower = DType(NARROWER.get(dtype.name, dtype))
        is_narrowed = request.refusal(dtype) and nest.arrays_fit(narrower)
        dtype = narrower if is_narrowed else _lossless_dtype(dtype, request)
    like = own if request.like is None else request.like
    convert = functools.partial(asarray, like=like, dtype=dtype, device=request.device)
    if target.immutable and nest.devices == {CPU}:  # JAX would compile a function of every item.
        return convert(read_python(obj, dtype))
    if dtype.kind in "iu" and not nest.arrays_fit(dtype) and not nest.devices & {None, "meta"}:
        require_held(read_python(obj, dtype), dtype)  # The library's cast would wrap.
    return nest.stack(xp, convert)


def _defer_stranger(obj: object, request: _Request) -> Any:
    """Let a lazy backend read, later and in slices, what has no backend: xarray, HDF5, Zarr."""
    if request.copy or not is_lazy(request.backend) or not isinstance(obj, DuckTypedArray):
        return NotImplemented
    stranger: Any = obj
    if isinstance(obj.dtype, DType) and backend_of(getattr(obj, "data", None)) is not None:
        return asarray(stranger.data, backend=request.backend.name, copy=request.copy)
    is_sliced = all(hasattr(type(obj), method) for method in ("__array__", "__getitem__"))
    if not is_sliced or not isinstance(obj.dtype, np.dtype | DType) or DType(obj.dtype).kind == "V":
        return NotImplemented
    # What lives in memory can copy itself. What lives in a store cannot, or does so lazily.
    keeps_values = request.copy is None and hasattr(type(obj), "copy")
    return request.backend.defer(stranger.copy() if keeps_values else obj)


def is_lazy(backend: Backend) -> bool:
    """Whether its arrays read their sources only when they are computed."""
    return type(backend).defer is not Backend.defer


def _from_python(obj: object, request: _Request) -> NDArray[Any]:
    request.permit_copy(f"{show(obj)} has no memory to share")
    values = read_python(obj, request.dtype)
    found = DType(values.dtype)
    if request.dtype is not None or not has_only_python_numbers(obj):
        return values
    # They have no dtype to lose, so they take the backend's own, or the widest that it has.
    if found.name in NARROWER and request.refusal(found):
        return read_python(values, DType(NARROWER[found.name]))
    usual = request.backend.default_dtype(found)
    beside = None if request.like is None else request.backend.describe(request.like).dtype
    if usual == found or beside in ("float64", "complex128") or not only_rounds(values, usual):
        return values
    return values.astype(usual.unpacked)


def _view_on_host(obj: object, request: _Request) -> NDArray[Any]:
    """Read a NumPy scalar, a buffer, or an object with `__array__`."""
    try:
        values = np.asanyarray(obj) if request.copy is not False else np.asarray(obj, copy=False)
    except ValueError as error:
        request.permit_copy(f"{show(obj)} has no memory to share")
        raise ValueError(f"cannot make an array of {show(obj)}: {error}") from None
    require_numbers(values, obj)
    return values


def _within(x: Any, request: _Request) -> Any:
    """Convert inside one library, which keeps gradients, tracers and laziness."""
    backend, info = request.backend, request.backend.describe(x)
    dtype = info.dtype if request.dtype is None else request.dtype
    in_place = request.allows(info.device)
    if dtype != info.dtype:
        request.permit_copy(f"{info.dtype} must be converted to {dtype}")
        if dtype._is_packed and isinstance(x, np.ndarray):
            require_held(x, dtype)
    elif info.weak_type and request.dtype is not None:
        request.permit_copy(f"a weakly typed array must be converted to stay {dtype}")
        x = backend.namespace(x).astype(x, backend.own_dtype(dtype))
    if not in_place and info.device is not None:
        request.permit_copy(f"the array must move from '{info.device}' to '{request.device}'")
    if dtype == info.dtype and in_place and not request.copy:
        return x
    result = backend.copy(x, dtype=dtype, device=info.device if in_place else request.device)
    # Lazy and traced arrays have no device before or after, and no memory that could have moved.
    if request.copy is False and backend.describe(result).device is not None:
        request.permit_copy(f"the array must be gathered on '{request.device}'")
    return result


def _across(x: Any, source: Backend, request: _Request) -> Any:
    target, info = request.backend, source.describe(x)
    if is_lazy(target):
        kept = x
        if request.copy:
            kept = source.copy(x, dtype=info.dtype, device=info.device)
        elif request.copy is None:
            kept = source.snapshot(x)
        if (lazy := target.defer(kept)) is not NotImplemented:
            return _within(lazy, request)

    on_host = info.device is not None and info.device.space in HOST_SPACES
    if on_host and _is_unpacked_on_gpu(info, request):
        request.permit_copy(f"the array must move from '{info.device}' to a GPU")
        x = source.copy(x, dtype=info.dtype, device=request.device or Device("cuda"))
        return _across(x, source, request)
    if not on_host:
        if (near := _on_its_device(x, source, info, request)) is not None:
            return near
        request.permit_copy(f"{target.name} cannot view this {source.name} array's memory")
        if (
            request.device is None
            and _imports(target)
            and info.device
            and info.device.space == "cuda"
        ):
            request = request._replace(device=info.device)  # The host is only on the way.
    return _through_host(x, source, request)


def _is_unpacked_on_gpu(info: ArrayInfo, request: _Request) -> bool:
    """Whether packed host data are bound for CuPy, and so should cross the bus as they are."""
    return (
        (info.backend, request.backend.name) == ("native", "cupy")
        and info.dtype.bits < 8 * info.dtype.unpacked.itemsize
        and (request.device is None or request.device.space == "cuda")
    )


def _imports(backend: Backend) -> bool:
    """Whether it takes in memory that lies on a device."""
    return type(backend).from_dlpack is not Backend.from_dlpack


class _Unshared:
    """The only reference to an immutable array, so that nobody can see a write to it."""

    def __init__(self, array: Any) -> None:
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def _on_its_device(x: Any, source: Backend, info: ArrayInfo, request: _Request) -> Any:
    """Convert through DLPack, without a trip to the host. `None` if that cannot be done."""
    target, device = request.backend, info.device
    imports, x = _imports(target) and hasattr(x, "__dlpack__"), source.detach(x)
    if device is None or not imports or info.dtype.kind == "V" or not request.allows(device):
        return None
    if not request.refusal(info.dtype) and source.access(x) != "none":
        with contextlib.suppress(BufferError):
            return _within(target.from_dlpack(x), request)
    if request.copy is False:
        return None
    # A fresh copy has no strides, flags or packing that a library could object to.
    found = info.dtype if info.dtype.bits >= 8 else DType(info.dtype.unpacked)
    dtype = _lossless_dtype(found, request) if request.dtype is None else request.dtype
    if device.space == "cuda_managed":
        device = Device(f"cuda:{device.index}")
    try:
        fresh = source.copy(x, dtype=dtype, device=device)
        plain = target.from_dlpack(fresh if source.access(fresh) == "write" else _Unshared(fresh))
    except (BufferError, TypeError):  # The source may lack the dtype.
        return None
    return _within(plain, request._replace(copy=None, device=None))


def _through_host(x: Any, source: Backend, request: _Request) -> Any:
    target = request.backend
    original = values = source.to_host(x)
    if target.name != "numpy":
        values = plain_ndarray(values, target.name)

    found = DType(values.dtype)
    dtype = _lossless_dtype(found, request) if request.dtype is None else request.dtype
    if dtype != found:
        request.permit_copy(f"{found} must be converted to {dtype}")
        if target.name != "native" and (dtype._is_packed or source.describe(x).dtype._is_packed):
            require_held(values, dtype, wrapping=not dtype._is_packed)  # Native checks as it packs.
    # A dtype that NumPy cannot lay out is left for the target to convert to.
    if dtype != found and dtype._twin is not None and request.refusal(found):
        values = values.astype(dtype._twin)
    elif request.copy and dtype == found:
        values = values.copy()
    result = target.from_host(values, device=request.device, like=request.like)
    result = _within(result, request._replace(dtype=dtype, device=None, copy=None))

    if request.copy is False and not (
        _same_memory(original, source.to_host(x)) and _same_memory(original, target.to_host(result))
    ):
        request.permit_copy(
            f"{target.name} cannot view this {source.name} array as it is "
            "(read-only, conjugated, misaligned, or with strides that it lacks)"
        )
    return result


def _lossless_dtype(found: DType, request: _Request) -> DType:
    if found.kind == "V":
        if refusal := request.refusal(found):
            raise ValueError(f"{refusal}; its elements are not numbers, so encode them as such")
        return found
    candidates = [found, dtypes.with_endian(found, big=False), DType(found.unpacked)]
    for candidate in candidates:
        if not request.refusal(candidate):
            return candidate
    remedy = NARROWER.get(candidates[-1].name, "float32")
    raise ValueError(
        f"{request.refusal(candidates[-1])}; to convert the values, pass dtype=, such as {remedy!r}"
    )


def _same_memory(a: NDArray[Any], b: NDArray[Any]) -> bool:
    return a.size == 0 or a.ctypes.data == b.ctypes.data
