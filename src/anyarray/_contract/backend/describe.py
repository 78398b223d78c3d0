"""`describe`, which reads an array's metadata through its backend."""

import inspect
from typing import Any

from anyarray._contract.backend.registry import backend_for_class, backend_of, traceable_backend_of
from anyarray._contract.metadata.device import Device
from anyarray._contract.metadata.info import ArrayInfo
from anyarray._contract.protocols import DuckTypedArray, peek
from anyarray._contract.torch_compile import as_tensor, constant, is_tensor, is_tracing
from anyarray._contract.wording import show


def describe(x: DuckTypedArray, /) -> ArrayInfo:
    """The shape, dtype, device and backend of an array, or of anything shaped like one.

    It never computes, copies or synchronises.

    Examples
    --------
    >>> import numpy as np
    >>> info = describe(np.zeros((2, 3), "float32"))
    >>> info.shape, info.dtype, info.device, info.backend
    (Size([2, 3]), DType('float32'), Device('cpu'), 'numpy')
    """
    traced = is_tracing()
    if (backend := traceable_backend_of(x) if traced else backend_of(x)) is not None:
        if traced and is_tensor(tensor := as_tensor(x)):
            return _describe_traced(tensor, backend.name)
        return backend.describe(x)
    if type(x) is ArrayInfo:
        return x
    if type(aval := peek(x, "aval")) is ArrayInfo and backend_for_class(type(x)) is None:
        return aval
    if isinstance(x, DuckTypedArray):
        weak_type = _own_attribute(x, "weak_type") is True
        return ArrayInfo(x.shape, x.dtype, device=_device(x), weak_type=weak_type)
    raise TypeError(
        f"expected an array, or an object with `shape` and `dtype`; got {show(x)}. "
        "To make an array of it, call anyarray.asarray()."
    )


def _describe_traced(tensor: Any, backend: str) -> ArrayInfo:
    info = ArrayInfo((), tensor.dtype, device=constant(Device, tensor.device), backend=backend)
    # The compiler can pass no tuple subclass of ours to an operation, or out of a graph.
    object.__setattr__(info, "shape", tensor.shape)
    return info


def _own_attribute(x: object, name: str) -> Any:
    # Skip attributes from `__getattr__`: xarray serves a coordinate named `device` that way.
    return None if inspect.getattr_static(x, name, None) is None else peek(x, name)


def _device(x: object) -> Device | None:
    try:
        return Device(_own_attribute(x, "device"))
    except (TypeError, ValueError):
        return None
