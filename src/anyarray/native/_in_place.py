"""The operators and methods of `NativeArray` that compute, and then write to it."""

from typing import Any, Self, cast

import numpy as np

from anyarray._ops.base import ArrayBase
from anyarray._ops.base.core import Operand
from anyarray._ops.base.methods import Axis, SortKind
from anyarray.native._core import NativeCore
from anyarray.native._numpy_protocols import call_ufunc, require_operand_in_range

_UFUNCS = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}


class InPlace(NativeCore):
    """`x += y` computes as NumPy does on the unpacked values, then wraps them into `x`."""

    __slots__ = ()

    def sort(  # type: ignore[override]  # A result would hide that the array has changed.
        self,
        axis: Axis = -1,
        kind: SortKind | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
    ) -> None:
        """Sort in place, as NumPy's method does. `np.sort(x)` gives a sorted copy."""
        if axis is None:
            raise TypeError("sorting in place needs an axis; np.sort(x, axis=None) flattens")
        self[...] = super().sort(axis, kind, order, stable=stable)

    def _updated(self, key: Any, operation: str, values: Operand) -> Self:
        result: Any = self.copy()
        if operation == "set":
            result[key] = values
        else:
            call_ufunc(result, _UFUNCS[operation], "at", (result, key, values), {})
        return cast("Self", result)

    def _update(self, ufunc: np.ufunc, other: Operand) -> Self:
        require_operand_in_range(self, other)
        call_ufunc(self, ufunc, "__call__", (self, other), {"out": (self,)})
        return self

    def __imatmul__(self, other: Operand, /) -> Self:
        # The base class computes with a lazy operand, where `@` would give a lazy result.
        product = ArrayBase._binary(self, np.matmul, other)
        return self._deliver(product.unwrap(), self, self.wrap)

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
