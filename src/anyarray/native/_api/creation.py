"""The functions that make a native array."""

import re
from typing import Any, Literal, SupportsIndex

import numpy as np
from typing_extensions import Buffer

from anyarray._contract import dtypes
from anyarray._contract.backend.describe import describe
from anyarray._contract.dtypes import DType, DTypeLike
from anyarray._contract.metadata.device import Device
from anyarray._contract.metadata.size import Size
from anyarray._contract.protocols import DuckTypedArray
from anyarray._contract.wording import show
from anyarray._ops.base.core import Operand
from anyarray._ops.base.methods import Integers
from anyarray._ops.converting.asarray import asarray as convert
from anyarray.native._api.filling import quantize
from anyarray.native._array.array import NativeArray
from anyarray.native._copy.checked_store import store
from anyarray.native._io.files import FilePath, map_file
from anyarray.native._io.inputs import dlpack_view, read_view, shared_view
from anyarray.native._layout.bounds import read_count, read_layout, read_shape
from anyarray.native._layout.view import allocate
from anyarray.native._memory.devices import find_space, space_for
from anyarray.native._memory.space import HOST, Memory


def frombuffer(
    buffer: Buffer | np.ndarray[Any, Any],
    dtype: DTypeLike,
    shape: Integers | None = None,
    *,
    offset: SupportsIndex = 0,
    bit_offset: SupportsIndex = 0,
    bit_strides: Integers | None = None,
) -> NativeArray:
    """View the bytes of a contiguous buffer, which the array keeps alive.

    Parameters
    ----------
    shape
        In elements. A first size of -1 stands for as many as fit whole. By default there is one
        axis, and no byte may be left over.
    offset, bit_offset
        The bytes, and then the bits, before the element at index 0.
    bit_strides
        The bits from one element to the next along each axis. By default, dense in C order.

    Examples
    --------
    >>> frombuffer(b"\\xff\\xe4\\xff\\x1b", "uint2", (-1, 4), offset=1, bit_strides=(16, 2))
    NativeArray([[0, 1, 2, 3],
                 [3, 2, 1, 0]], dtype=uint2)
    """
    layout = read_layout(dtype, shape, offset, bit_offset, bit_strides)
    try:
        exported = memoryview(buffer)  # type: ignore[arg-type]  # NumPy's stubs say so from 3.12
    except (TypeError, ValueError):
        raise TypeError(
            f"expected a buffer, such as bytes or an ndarray; got {show(buffer)}"
        ) from None
    if not exported.c_contiguous or "O" in re.sub(":.*?:", "", exported.format):
        raise ValueError(f"expected a C-contiguous buffer of plain data; got {show(buffer)}")
    whole = np.frombuffer(exported, np.uint8)
    memory = Memory(whole.ctypes.data, whole.size, whole, exported.readonly, HOST)
    return NativeArray._of(layout.over(memory, "the buffer"))


def memmap(
    path: FilePath,
    dtype: DTypeLike,
    shape: Integers | None = None,
    *,
    mode: Literal["r", "r+", "w+", "c", "readonly", "readwrite", "write", "copyonwrite"] = "r",
    offset: SupportsIndex = 0,
    bit_offset: SupportsIndex = 0,
    bit_strides: Integers | None = None,
) -> NativeArray:
    """View a file, laid out as for `frombuffer`. Nothing is read until it is used.

    The modes are NumPy's: `r` reads, `r+` writes too, `w+` makes a new file of zero bits, and `c`
    keeps writes in memory. Unlike NumPy's, `r+` refuses a file that is too short.
    """
    layout = read_layout(dtype, shape, offset, bit_offset, bit_strides)
    return NativeArray._of(map_file(path, mode, layout))


def from_address(
    address: SupportsIndex,
    nbytes: SupportsIndex,
    dtype: DTypeLike,
    shape: Integers | None = None,
    *,
    owner: object,
    device: object = None,
    readonly: bool = False,
    offset: SupportsIndex = 0,
    bit_offset: SupportsIndex = 0,
    bit_strides: Integers | None = None,
) -> NativeArray:
    """View `nbytes` at an address, laid out as for `frombuffer`.

    The array keeps `owner` alive, and trusts that the memory is valid for as long as that lives.
    With no `device`, CUDA is asked where the address lies, if this process uses CUDA.
    """
    layout = read_layout(dtype, shape, offset, bit_offset, bit_strides)
    start, length = read_count(address, "address"), read_count(nbytes, "nbytes")
    if (length and not start) or length >= 2**60:
        raise ValueError(f"no memory can be {length} bytes at the address {start:#x}")
    space = find_space(start, device)
    memory = Memory(start, length, space.borrow(owner), bool(readonly), space)
    return NativeArray._of(layout.over(memory, "the memory"))


def asarray(
    obj: object,
    /,
    *,
    dtype: DTypeLike | None = None,
    device: object = None,
    copy: bool | None = None,
) -> NativeArray:
    """A native array of any array, buffer or numbers. It shares memory where it can.

    Examples
    --------
    >>> asarray([1, -2, 3], dtype="int4").tobytes()
    b'\\xe1\\x03'
    """
    if not isinstance(obj, NativeArray) and (shared := shared_view(obj)) is not None:
        obj = NativeArray._of(shared)
    is_number = type(obj) in (int, float)
    if is_number and isinstance(dtype, DType) and isinstance(device, Device):
        # Libraries make a constant, such as a count, with the dtype and the device of an array.
        dtype = dtype if _is_a_value(obj, dtype) else dtype._computed
    array: NativeArray = convert(obj, backend="native", dtype=dtype, device=device, copy=copy)
    # Any lone number may be such a constant, and the nearest of 16 values would spoil a result.
    is_coarse = is_number and array.dtype.kind == "f" and array.dtype.bits < 8
    if is_coarse and not _is_a_value(obj, array.dtype):
        raise ValueError(
            f"{array.dtype} has no value {obj}; for the nearest, call native.quantize()"
        )
    return array


def _is_a_value(number: Any, dtype: DType) -> bool:
    """Whether `dtype` is one of NumPy's, or holds a number as exactly as float32 would."""
    if not dtype._is_packed:
        return True
    nearest = quantize(float(number), dtype).item()
    tolerance = 0 if type(number) is int else 2**-24
    return bool(np.isclose(nearest, float(number), rtol=tolerance, atol=0, equal_nan=True))


asarray.__module__ = frombuffer.__module__ = "anyarray.native"  # Pickles name these two.


def from_dlpack(x: object, /, *, device: object = None, copy: bool | None = None) -> NativeArray:
    """A native array of what `x` exports through DLPack."""
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"expected an object with __dlpack__; got {show(x)}")
    shared = dlpack_view(x, may_copy=copy is not False)
    return asarray(NativeArray._of(shared), device=device, copy=copy)


def empty(shape: Integers, dtype: DTypeLike | None = None, *, device: object = None) -> NativeArray:
    """A dense array whose elements are not set. The dtype is float64 by default."""
    found = dtypes.dtype(float if dtype is None else dtype)
    return NativeArray._of(allocate(space_for(device), read_shape(shape, found), found))


def zeros(shape: Integers, dtype: DTypeLike | None = None, *, device: object = None) -> NativeArray:
    """A dense array of zeros. A dtype that has no zero is refused."""
    found = dtypes.dtype(float if dtype is None else dtype)
    if not found._has_zero_bits:
        return full(shape, 0, found, device=device)
    return NativeArray._of(
        allocate(space_for(device), read_shape(shape, found), found, zeroed=True)
    )


def ones(shape: Integers, dtype: DTypeLike | None = None, *, device: object = None) -> NativeArray:
    """A dense array of ones."""
    return full(shape, 1, float if dtype is None else dtype, device=device)


def full(
    shape: Integers, fill_value: Operand, dtype: DTypeLike | None = None, *, device: object = None
) -> NativeArray:
    """A dense array filled with one value. The dtype is that of the value by default."""
    found = None if dtype is None else dtypes.dtype(dtype)
    value = read_view(fill_value, found)
    array = empty(shape, found or value.dtype, device=device)
    store(array._view, value)
    return array


def empty_like(
    x: DuckTypedArray, /, dtype: DTypeLike | None = None, *, device: object = None
) -> NativeArray:
    """As `empty`, with the shape of `x`, and by default its dtype and device."""
    return empty(**_like(x, dtype, device))


def zeros_like(
    x: DuckTypedArray, /, dtype: DTypeLike | None = None, *, device: object = None
) -> NativeArray:
    """As `zeros`, with the shape of `x`, and by default its dtype and device."""
    return zeros(**_like(x, dtype, device))


def ones_like(
    x: DuckTypedArray, /, dtype: DTypeLike | None = None, *, device: object = None
) -> NativeArray:
    """As `ones`, with the shape of `x`, and by default its dtype and device."""
    return ones(**_like(x, dtype, device))


def full_like(
    x: DuckTypedArray,
    /,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    *,
    device: object = None,
) -> NativeArray:
    """As `full`, with the shape of `x`, and by default its dtype and device."""
    return full(fill_value=fill_value, **_like(x, dtype, device))


def _like(x: DuckTypedArray, dtype: DTypeLike | None, device: object) -> dict[str, Any]:
    info = describe(x)
    return {
        "shape": Size(info.shape).concrete(),
        "dtype": info.dtype if dtype is None else dtype,
        "device": info.device if device is None else device,
    }
