"""The adapter for any library that follows the Array API standard and has no adapter of its own."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyarray._contract.backend.interface import Backend
from anyarray._contract.dtypes import DType
from anyarray._contract.metadata.device import CPU, Device, dlpack_device
from anyarray._contract.metadata.info import ArrayInfo
from anyarray._contract.plugins import GENERIC

_STANDARD_DTYPES = (
    *("bool", "float32", "float64", "complex64", "complex128"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)


class ArrayApiBackend(Backend):
    """Adapts all Array API libraries. `for_array` returns an instance bound to one library."""

    name = GENERIC
    array_types = ()  # The registry sends here any unclaimed class with `__array_namespace__`.

    def __init__(self, xp: Any = None) -> None:
        self._xp = xp
        self._libraries: dict[Any, ArrayApiBackend] = {}

    def for_array(self, x: Any) -> Backend:
        xp = x.__array_namespace__()
        return self._libraries.setdefault(getattr(xp, "__name__", type(x)), ArrayApiBackend(xp))

    def describe(self, x: Any) -> ArrayInfo:
        xp = x.__array_namespace__()
        dtype = x.dtype if isinstance(x.dtype, np.dtype | DType) else _read_dtype(xp, x.dtype)
        return ArrayInfo(x.shape, dtype or x.dtype, device=_device_of(xp, x), backend=self.name)

    def to_host(self, x: Any) -> NDArray[Any]:
        xp = x.__array_namespace__()
        if _position(xp, getattr(x, "device", None)):
            x = x.to_device(_devices(xp)[0])
        if not hasattr(x, "__dlpack__"):
            return np.asarray(x)
        if dlpack_device(x) != CPU:
            return np.from_dlpack(x, device="cpu")
        try:
            return np.from_dlpack(x)
        except BufferError:  # NumPy 2.0 asks for a capsule that cannot say "read-only".
            return np.from_dlpack(xp.asarray(x, copy=True))

    def from_host(self, values: NDArray[Any], *, device: Device | None, like: Any) -> Any:
        dtype = self.own_dtype(DType(values.dtype))
        return self._library().asarray(values, dtype=dtype, device=self._own_device(device))

    def from_dlpack(self, x: Any) -> Any:
        return self._library().from_dlpack(x, copy=False)

    def copy(self, x: Any, *, dtype: DType, device: Device | None) -> Any:
        converted = self._library().astype(x, self.own_dtype(dtype), copy=True)
        return converted if device is None else converted.to_device(self._own_device(device))

    def namespace(self, x: Any) -> Any:
        return x.__array_namespace__()

    def own_dtype(self, dtype: DType) -> Any:
        xp = self._library()
        if not hasattr(xp, dtype.name):
            raise TypeError(f"{xp.__name__} has no dtype {dtype}")
        return getattr(xp, dtype.name)

    def read_dtype(self, dtype: object) -> DType | None:
        xp = _home_of(dtype)
        return None if xp is None else _read_dtype(xp, dtype)

    def read_device(self, device: object) -> Device | None:
        xp = _home_of(device)
        if xp is None or _position(xp, device) is None:
            return None
        return _device_of(xp, xp.empty((0,), dtype=xp.bool, device=device))

    def _library(self) -> Any:
        if self._xp is None:
            raise ValueError(
                f"the {self.name!r} backend stands for many libraries; "
                "pass an array of the one you want as like="
            )
        return self._xp

    def _own_device(self, device: Device | None) -> Any:
        if device is None:
            return None
        xp = self._library()
        for own in _devices(xp) or [None]:
            found = _device_of(xp, xp.empty((0,), dtype=xp.bool, device=own))
            if found is not None and device in (found, found.space):
                return own
        raise ValueError(f"{xp.__name__} has no device '{device}'")


def _home_of(obj: object) -> Any:
    """The Array API library that defines `obj`'s class, if one does."""
    library = sys.modules.get(str(type(obj).__module__).partition(".")[0])
    return library if hasattr(library, "__array_api_version__") else None


def _read_dtype(xp: Any, dtype: object) -> DType | None:
    for name in (*_STANDARD_DTYPES, "float16", "bfloat16"):
        own = getattr(xp, name, None)
        if type(own) is type(dtype) and own == dtype:
            return DType(name)
    return None


def _devices(xp: Any) -> list[Any]:
    """The library's devices, the default one first."""
    if not hasattr(xp, "__array_namespace_info__"):
        return []
    info = xp.__array_namespace_info__()
    return sorted(info.devices(), key=lambda device: device != info.default_device())


def _position(xp: Any, device: object) -> int | None:
    matches = (type(own) is type(device) and own == device for own in _devices(xp))
    return next((position for position, match in enumerate(matches) if match), None)


def _device_of(xp: Any, x: Any) -> Device | None:
    found = dlpack_device(x) if hasattr(x, "__dlpack_device__") else None
    position = _position(xp, getattr(x, "device", None))
    if position and found in (CPU, None):
        # DLPack does not tell this device from the default one, so it gets the library's name.
        return Device(f"{xp.__name__.partition('.')[0].lower().lstrip('_')}:{position}")
    return found
