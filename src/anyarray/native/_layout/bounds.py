"""Reading a layout from a caller's arguments, and proving that it stays inside its memory."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple, SupportsIndex

import numpy as np

from anyarray._contract import dtypes
from anyarray._contract.dtypes import DType, DTypeLike
from anyarray._contract.wording import show
from anyarray._ops.base.methods import Integers
from anyarray.native._layout.view import View, dense_strides, reach
from anyarray.native._memory.space import Memory

MAX_AXES = 64
_MAX_BITS = 2**63 - 1


class Layout(NamedTuple):
    """A view that has no memory yet. Its first size may be -1."""

    offset: int  # bits
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: DType
    fills_memory: bool  # No shape was given, so no byte may be left over.

    def nbytes(self) -> int:
        """The length of the shortest memory that holds every element."""
        return (self.offset + reach(self.shape, self.strides, self.dtype.bits)[1] + 7) // 8

    def within(self, nbytes: int, what: str) -> Layout:
        """Work out a size of -1, and check that the layout fits in `nbytes`, called `what`."""
        if self.offset > 8 * nbytes + 7:
            raise ValueError(
                f"the offset, byte {self.offset // 8}, is past {what} ({nbytes} bytes)"
            )
        layout = self._counted(nbytes) if self.shape[:1] == (-1,) else self
        low = self.offset + reach(layout.shape, self.strides, self.dtype.bits)[0]
        array = f"{self.dtype}{list(layout.shape)}"
        if low < 0:
            raise ValueError(
                f"{array} with bit_strides {self.strides} starts {-low} bits before {what}; "
                "the offset must point to the element at index 0"
            )
        if layout.nbytes() > nbytes:
            raise ValueError(
                f"{array} at byte {self.offset // 8} with bit_strides {self.strides} needs "
                f"{layout.nbytes()} bytes, but {what} has {nbytes}"
            )
        if self.fills_memory and self.strides == (self.dtype.bits,) and layout.nbytes() < nbytes:
            raise ValueError(
                f"{what} ({nbytes} bytes) does not end on a whole element of {self.dtype}; "
                "to leave out the rest, pass shape=-1"
            )
        return layout

    def over(self, memory: Memory, what: str) -> View:
        """The view of `memory`, which errors call `what`."""
        return View(memory, *self.within(memory.nbytes, what)[:4])

    def _counted(self, nbytes: int) -> Layout:
        if self.strides[0] <= 0 or 0 in self.shape:
            raise ValueError(
                "a size of -1 needs a positive first stride and no size of 0; "
                f"got shape {self.shape} and bit_strides {self.strides}"
            )
        first_end = self.offset + reach(self.shape[1:], self.strides[1:], self.dtype.bits)[1]
        count = max(0, (8 * nbytes - first_end) // self.strides[0] + 1)
        return self._replace(shape=read_shape((count, *self.shape[1:]), self.dtype))


def read_layout(
    dtype: DTypeLike,
    shape: Integers | None,
    offset: SupportsIndex,
    bit_offset: SupportsIndex,
    bit_strides: Integers | None,
) -> Layout:
    """Check the arguments that `frombuffer`, `memmap` and `from_address` share."""
    found = dtypes.dtype(dtype)
    if bit_strides is None and _is_padded(dtype, found):
        raise TypeError(
            f"ml_dtypes pads each {found} to a byte, so this dtype is ambiguous; write "
            f"{found.name!r} for packed elements, or pass bit_strides for padded ones"
        )
    sizes = (-1,) if shape is None else read_shape(shape, found, open_ended=True)
    if bit_strides is None:
        strides = dense_strides(sizes, found.bits)
    else:
        strides = _integers(bit_strides, "bit_strides")
        if len(strides) != len(sizes) or any(abs(stride) > _MAX_BITS for stride in strides):
            raise ValueError(
                f"bit_strides must hold one 64-bit integer for each axis of the shape {sizes}; "
                f"got {show(bit_strides)}"
            )
    start = 8 * read_count(offset, "offset") + read_count(bit_offset, "bit_offset")
    return Layout(start, sizes, strides, found, shape is None)


def read_shape(shape: Integers, dtype: DType, *, open_ended: bool = False) -> tuple[int, ...]:
    """Check a shape. If it is `open_ended`, its first size may be -1."""
    sizes = _integers(shape, "shape")
    if len(sizes) > MAX_AXES:
        raise ValueError(f"an array has at most {MAX_AXES} axes; got a shape with {len(sizes)}")
    for axis, size in enumerate(sizes):
        if size < 0 and not (open_ended and (axis, size) == (0, -1)):
            rule = "only the first may be -1" if open_ended else "none may be negative"
            raise ValueError(f"axis {axis} of the shape {sizes} has size {size}; {rule}")
    # Unpacked, it must still be an array that NumPy can describe.
    widest = max(dtype.bits, dtype.unpacked.itemsize)
    if math.prod(size for size in sizes if size > 0) * widest > _MAX_BITS:
        raise ValueError(f"the shape {sizes} is too large: its bits of {dtype} overflow 64 bits")
    return sizes


def read_count(value: SupportsIndex, name: str) -> int:
    """Check an integer that may not be negative."""
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer; got {show(value)}") from None
    if not 0 <= count <= _MAX_BITS:
        raise ValueError(f"{name} must be between 0 and 2**63 - 1; got {show(count)}")
    return count


def _integers(value: Any, name: str) -> tuple[int, ...]:
    several = isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0
    try:
        return tuple(map(operator.index, value if several else (value,)))
    except TypeError:
        raise TypeError(f"{name} must be a sequence of integers; got {show(value)}") from None


def _is_padded(given: object, found: DType) -> bool:
    from_numpy = isinstance(given, np.dtype) or (
        isinstance(given, type) and issubclass(given, np.generic)
    )
    return from_numpy and found.bits < 8
