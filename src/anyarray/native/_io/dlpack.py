"""DLPack, for dtypes and devices that NumPy lacks.

NumPy makes each capsule that we export, and so owns its lifetime. It is shown an array of bytes on
the CPU, which it never reads, and we rewrite the dtype and the device. A capsule that we import is
only read, and is kept: its own destructor gives the memory back.
"""

import ctypes
from typing import Any

import numpy as np

from anyarray._contract import dtypes
from anyarray._contract.dtypes import DType
from anyarray._contract.dtypes.encoding import SMALL_FLOATS, Encoding
from anyarray._ops.base.core import given
from anyarray.native._layout.bounds import read_shape
from anyarray.native._layout.view import View, dense_strides, reach
from anyarray.native._memory.space import Memory, Space, bytes_at

_COMPLEX = 5
_CODES = {
    "int": 0,
    "uint": 1,
    "float": 2,
    "bfloat16": 4,
    "bool": 6,
    "float8_e3m4": 7,
    "float8_e4m3": 8,
    "float8_e4m3b11fnuz": 9,
    "float8_e4m3fn": 10,
    "float8_e4m3fnuz": 11,
    "float8_e5m2": 12,
    "float8_e5m2fnuz": 13,
    "float8_e8m0fnu": 14,
    "float6_e2m3fn": 15,
    "float6_e3m2fn": 16,
    "float4_e2m1fn": 17,
}
_SCHEMES = {code: scheme for scheme, code in _CODES.items()}
_FLAG_READ_ONLY, _FLAG_COPIED, _FLAG_PADDED = 1, 2, 4


class _Tensor(ctypes.Structure):
    """A DLTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),  # in elements; null for C order
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    """A DLManagedTensorVersioned."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def obstacle(view: View) -> str | None:
    """Why DLPack cannot describe a view, if it cannot."""
    scheme, width, is_complex, big = view.dtype._encoding
    if view.conjugated:
        return "it is lazily conjugated"
    if big and (width != 8 or is_complex):
        return "it is big-endian"
    if scheme not in _CODES or width > 64 or (scheme, width) == ("bool", 1):
        return "DLPack has no such dtype"
    if is_complex and scheme != "float":
        return "DLPack's complex numbers are pairs of floats"
    if view.offset % 8 and view.size:
        return "it starts inside a byte"
    axes = zip(view.shape, view.strides, strict=True)
    if view.size and any(stride % view.dtype.bits and size > 1 for size, stride in axes):
        return "its strides are not whole elements"
    return None


def export(view: View, max_version: tuple[int, int] | None, *, copied: bool) -> Any:
    """A capsule for a view that has no `obstacle`."""
    scheme, _, is_complex, _ = view.dtype._encoding
    strides = tuple(stride // view.dtype.bits for stride in view.strides)
    stand_in = bytes_at(
        view.address, view.shape, strides, view.memory, readonly=view.memory.readonly
    )
    capsule = stand_in.__dlpack__(**given(max_version=max_version))
    tensor, versioned = _open(capsule)
    tensor.device_type, tensor.device_id = view.space.dlpack_device
    tensor.code, tensor.bits = _COMPLEX if is_complex else _CODES[scheme], view.dtype.bits
    if versioned is not None and copied:
        versioned.flags |= _FLAG_COPIED
    return capsule


def consume(producer: Any, space: Space, *, may_copy: bool, is_writable: bool) -> View:
    """A view of what `producer` exports, which lies in `space`.

    Before version 1 a capsule has no flags, and only `is_writable` allows writes.
    """
    # NumPy can hold managed memory, yet refuses any stream.
    stream = None if isinstance(producer, np.ndarray) else space.exchange_stream()
    copy = None if may_copy else False
    with space.active():  # PyTorch exports from the current GPU only.
        try:
            capsule = producer.__dlpack__(stream=stream, max_version=(1, 1), copy=copy)
        except TypeError:  # It predates versions.
            capsule = producer.__dlpack__(stream=stream)
    tensor, versioned = _open(capsule)
    dtype, lanes = _read_dtype(tensor.code, tensor.bits), tensor.lanes
    flags = _FLAG_READ_ONLY * (not is_writable) if versioned is None else versioned.flags
    is_padded = flags & _FLAG_PADDED
    step = max(dtype.bits * lanes, 8 if is_padded else 0)
    shape = read_shape(tensor.shape[: tensor.ndim], dtype)
    strides = dense_strides(shape, step)
    if tensor.strides:
        strides = tuple(stride * step for stride in tensor.strides[: tensor.ndim])
    is_dense = bool(shape) and (strides[-1] == step or shape[-1] == 1)
    if lanes > 1 and dtype.bits < 8 and not is_padded and is_dense:
        # These are bytes of packed values, and our shapes count the values.
        shape, strides = (*shape[:-1], shape[-1] * lanes), (*strides[:-1], dtype.bits)
    elif lanes > 1:
        shape, strides = (*shape, lanes), (*strides, dtype.bits)
    low, high = reach(shape, strides, dtype.bits)
    first, end = low // 8, (high + 7) // 8
    address = (tensor.data or 0) + tensor.byte_offset + first
    readonly = bool(flags & _FLAG_READ_ONLY)
    memory = Memory(address, end - first, space.borrow(capsule), readonly, space)
    return View(memory, -8 * first, shape, strides, dtype)


def _open(capsule: Any) -> tuple[_Tensor, _Versioned | None]:
    name = _capsule_name(capsule)
    if name == b"dltensor":
        return _Tensor.from_address(_capsule_pointer(capsule, name)), None
    if name == b"dltensor_versioned":
        versioned = _Versioned.from_address(_capsule_pointer(capsule, name))
        if versioned.version[0] == 1:
            return versioned.tensor, versioned
    raise BufferError(f"expected an unused capsule of DLPack 0 or 1; got {capsule!r}")


def _read_dtype(code: int, bits: int) -> DType:
    if code == _COMPLEX:
        return dtypes.dtype(Encoding("float", bits // 2, complex=True).name)
    scheme = _SCHEMES.get(code)
    if scheme is None or SMALL_FLOATS.get(scheme, (bits,))[0] != bits:
        raise BufferError(f"a native array cannot hold DLPack's dtype {code} at {bits} bits")
    return dtypes.dtype(Encoding(scheme, bits).name)
