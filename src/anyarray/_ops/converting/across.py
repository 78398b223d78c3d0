"""Moving an array to another library: lazily, on its device, or through the host."""

import contextlib
from typing import Any

from numpy.typing import NDArray

from anyarray._contract.backend.groups import imports_memory, is_lazy
from anyarray._contract.backend.interface import Backend
from anyarray._contract.backend.registry import HOST_BACKEND
from anyarray._contract.dtypes import DType
from anyarray._contract.dtypes.holding import require_held
from anyarray._contract.metadata.device import HOST_SPACES, Device
from anyarray._contract.metadata.info import ArrayInfo
from anyarray._ops.converting.python_data import plain_ndarray
from anyarray._ops.converting.request import Request, lossless_dtype, within


def across(x: Any, source: Backend, request: Request) -> Any:
    """Convert an array of `source` to another backend, by the cheapest route."""
    target, info = request.backend, source.describe(x)
    if is_lazy(target):
        kept = x
        if request.copy:
            kept = source.copy(x, dtype=info.dtype, device=info.device)
        elif request.copy is None:
            kept = source.snapshot(x)
        if (lazy := target.defer(kept)) is not NotImplemented:
            return within(lazy, request._replace(copy=None) if request.copy else request)

    on_host = info.device is not None and info.device.space in HOST_SPACES
    if on_host and _crosses_packed(source, info, request):
        request.permit_copy(f"the array must move from '{info.device}' to a GPU")
        x = source.copy(x, dtype=info.dtype, device=request.device or Device("cuda"))
        return across(x, source, request)
    if not on_host:
        if (near := _on_its_device(x, source, info, request)) is not None:
            return near
        request.permit_copy(f"{target.name} cannot view this {source.name} array's memory")
        is_on_gpu = info.device is not None and info.device.space == "cuda"
        if is_on_gpu and request.device is None and imports_memory(target):
            request = request._replace(device=info.device)  # The host is only on the way.
    return through_host(x, source, request)


def _crosses_packed(source: Backend, info: ArrayInfo, request: Request) -> bool:
    """Whether packed host data are bound for a GPU library, and are best unpacked on the GPU."""
    space = request.backend.home if request.device is None else request.device.space
    is_narrow = source.packs and info.dtype.bits < 8 * info.dtype.unpacked.itemsize
    return is_narrow and space == request.backend.home == "cuda"


class _Unshared:
    """Exports a fresh copy of an immutable array as writable, since nobody else holds it."""

    def __init__(self, array: Any) -> None:
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def _on_its_device(x: Any, source: Backend, info: ArrayInfo, request: Request) -> Any:
    """Convert through DLPack, without a trip to the host. `None` if that cannot be done."""
    target, device = request.backend, info.device
    imports, x = imports_memory(target) and hasattr(x, "__dlpack__"), source.detach(x)
    if device is None or not imports or info.dtype.kind == "V" or not request.allows(device):
        return None
    if not request.refusal(info.dtype) and source.access(x) != "none":
        with contextlib.suppress(BufferError):
            return within(target.from_dlpack(x), request)
    if request.copy is False:
        return None
    # A fresh copy has no strides, flags or packing that a library could object to.
    found = info.dtype if info.dtype.bits >= 8 else DType(info.dtype.unpacked)
    dtype = lossless_dtype(found, request) if request.dtype is None else request.dtype
    if device.space == "cuda_managed":
        device = Device(f"cuda:{device.index}")
    try:
        fresh = source.copy(x, dtype=dtype, device=device)
        plain = target.from_dlpack(fresh if source.access(fresh) == "write" else _Unshared(fresh))
    except (BufferError, TypeError):  # The source may lack the dtype.
        return None
    return within(plain, request._replace(copy=None, device=None))


def through_host(x: Any, source: Backend, request: Request) -> Any:
    """Convert by way of an ndarray, which may share memory with both sides."""
    target = request.backend
    original = values = source.to_host(x)
    if target.name != HOST_BACKEND:
        values = plain_ndarray(values, target.name)

    found = DType(values.dtype)
    dtype = lossless_dtype(found, request) if request.dtype is None else request.dtype
    if dtype != found:
        request.permit_copy(f"{found} must be converted to {dtype}")
        if not target.packs and (dtype._is_packed or source.describe(x).dtype._is_packed):
            require_held(values, dtype, wrapping=not dtype._is_packed)
    # A dtype that NumPy cannot lay out is left for the target to convert to.
    if dtype != found and dtype._twin is not None and request.refusal(found):
        values = values.astype(dtype._twin)
    elif request.copy and dtype == found:
        values = values.copy()
    result = target.from_host(values, device=request.device, like=request.like)
    result = within(result, request._replace(dtype=dtype, device=None, copy=None))

    if request.copy is False and not (
        _same_memory(original, source.to_host(x)) and _same_memory(original, target.to_host(result))
    ):
        request.permit_copy(
            f"{target.name} cannot view this {source.name} array as it is "
            "(read-only, conjugated, misaligned, or with strides that it lacks)"
        )
    return result


def _same_memory(a: NDArray[Any], b: NDArray[Any]) -> bool:
    return a.size == 0 or a.ctypes.data == b.ctypes.data
