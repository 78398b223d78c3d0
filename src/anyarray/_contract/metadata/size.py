"""`Size`, the shape of an array."""

import math
import operator
from collections.abc import Iterable
from typing import Any, Self, SupportsIndex, cast, overload

import numpy as np

from anyarray._contract.protocols import DimSize, SymbolicDim, is_symbolic
from anyarray._contract.wording import show


class Size(tuple[DimSize, ...]):
    """A tuple of sizes, each an `int`, `None` for unknown, or symbolic.

    Examples
    --------
    >>> Size([2, 3])[::-1] + (4,)
    Size([3, 2, 4])
    >>> Size([2, 3]).numel(), Size([None, 3]).numel()
    (6, None)
    """

    __module__ = "anyarray"
    __slots__ = ()

    def __new__(cls, iterable: Iterable[SupportsIndex | SymbolicDim | None] = (), /) -> Self:
        if not isinstance(iterable, tuple) and (
            not isinstance(iterable, Iterable) or isinstance(iterable, str | bytes | bytearray)
        ):
            raise TypeError(f"expected a sequence of sizes, such as (2, 3); got {show(iterable)}")
        return super().__new__(cls, [_read(item, axis) for axis, item in enumerate(iterable)])

    def numel(self) -> DimSize:
        """The number of elements, or `None` when it is unknown."""
        if any(type(size) is int and size == 0 for size in self):
            return 0
        if any(size is None for size in self):
            return None
        return math.prod(cast("tuple[int, ...]", self))

    def concrete(self) -> tuple[int, ...]:
        """The sizes as plain ints. Raises `ValueError` if one is unknown or symbolic."""
        for axis, size in enumerate(self):
            if type(size) is not int:
                state = "unknown" if size is None else "symbolic"
                raise ValueError(f"expected concrete sizes, but axis {axis} of {self} is {state}")
        return cast("tuple[int, ...]", tuple(self))

    @overload
    def __getitem__(self, index: SupportsIndex, /) -> DimSize: ...
    @overload
    def __getitem__(self, index: slice, /) -> "Size": ...
    def __getitem__(self, index: SupportsIndex | slice, /) -> "DimSize | Size":
        if isinstance(index, slice):
            return Size(super().__getitem__(index))
        return super().__getitem__(index)

    def __add__(self, other: tuple[Any, ...], /) -> "Size":
        return Size((*self, *other)) if isinstance(other, tuple) else NotImplemented

    def __radd__(self, other: tuple[Any, ...], /) -> "Size":
        return Size((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, times: SupportsIndex, /) -> "Size":
        return Size(super().__mul__(times))

    def __rmul__(self, times: SupportsIndex, /) -> "Size":
        return self * times

    def __reduce__(self) -> tuple[Any, ...]:
        return Size, (tuple(self),)

    def __repr__(self) -> str:
        return f"Size([{', '.join(map(str, self))}])"


def _read(item: Any, axis: int) -> DimSize:
    if type(item) is not int:
        # Asked before `__index__`, which would pin a torch.SymInt to its present value.
        if item is None or is_symbolic(item):
            return cast("DimSize", item)
        is_scalar = getattr(item, "ndim", 0) == 0 and isinstance(item, SupportsIndex)
        if not is_scalar or isinstance(item, bool | np.bool_):
            raise TypeError(
                f"item {axis} of a Size must be an int, None or a symbolic size; got {show(item)}"
            )
    size = operator.index(item)
    if size < 0:
        raise ValueError(f"item {axis} of a Size is {size}; write None for an unknown size")
    return size
