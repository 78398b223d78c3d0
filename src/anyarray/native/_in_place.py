"""The operators of `NativeArray` that write to it."""

from typing import Self

import numpy as np

from anyarray._ops.base.core import Operand
from anyarray.native._core import NativeCore
from anyarray.native._numpy_protocols import call_ufunc


class InPlace(NativeCore):
    """`x += y` computes as NumPy does on the unpacked values, then wraps them into `x`."""

    __slots__ = ()

    def _update(self, ufunc: np.ufunc, other: Operand) -> Self:
        call_ufunc(self, ufunc, "__call__", (self, other), {"out": (self,)})
        return self

    def __imatmul__(self, other: Operand, /) -> Self:
        return self._deliver((self @ other).unwrap(), self, self.wrap)

    def __iadd__(self, other: Operand, /) -> Self:
        return self._update(np.add, other)

    def __isub__(self, other: Operand, /) -> Self:
        return self._update(np.subtract, other)

    def __imul__(self, other: Operand, /) -> Self:
        return self._update(np.multiply, other)

    def __itruediv__(self, other: Operand, /) -> Self:
        return self._update(np.divide, other)

    def __ifloordiv__(self, other: Operand, /) -> Self:
        return self._update(np.floor_divide, other)

    def __imod__(self, other: Operand, /) -> Self:
        return self._update(np.remainder, other)

    def __ipow__(self, other: Operand, /) -> Self:
        return self._update(np.power, other)

    def __ilshift__(self, other: Operand, /) -> Self:
        return self._update(np.left_shift, other)

    def __irshift__(self, other: Operand, /) -> Self:
        return self._update(np.right_shift, other)

    def __ixor__(self, other: Operand, /) -> Self:
        return self._update(np.bitwise_xor, other)

    def __iand__(self, other: Operand, /) -> Self:
        return self._update(np.bitwise_and, other)

    def __ior__(self, other: Operand, /) -> Self:
        return self._update(np.bitwise_or, other)
