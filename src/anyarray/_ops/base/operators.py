"""The operators of `ArrayBase`."""

from typing import Any, ClassVar, Self

import numpy as np

from anyarray._contract.backend.registry import backend_of
from anyarray._ops.base import routes
from anyarray._ops.base.core import Core, Operand
from anyarray._ops.base.reductions import Reductions


class Operators(Reductions):
    """Python's operators, with NumPy's promotion. `x += y` makes a new array."""

    __slots__ = ()

    __hash__: ClassVar[None] = None  # type: ignore[assignment]

    def _unary(self, ufunc: np.ufunc) -> Self:
        with self._computing():
            values = self.unwrap()
            return self.wrap(routes.operate(ufunc, values, values))

    def _binary(self, ufunc: np.ufunc, other: Operand, *, reflected: bool = False) -> Self:
        if not is_operand(other):
            return NotImplemented  # type: ignore[no-any-return]
        with self._computing():
            other, values = self._argument(other), self.unwrap()
            operands = (other, values) if reflected else (values, other)
            return self.wrap(routes.operate(ufunc, values, *operands))

    def __contains__(self, value: object, /) -> bool:
        return is_operand(value) and bool((self == value).any())

    def __neg__(self) -> Self:
        return self._unary(np.negative)

    def __pos__(self) -> Self:
        return self._unary(np.positive)

    def __abs__(self) -> Self:
        return self._unary(np.absolute)

    def __invert__(self) -> Self:
        return self._unary(np.invert)

    def __eq__(self, other: Operand, /) -> Self:  # type: ignore[override]
        return self._binary(np.equal, other)

    def __ne__(self, other: Operand, /) -> Self:  # type: ignore[override]
        return self._binary(np.not_equal, other)

    def __lt__(self, other: Operand, /) -> Self:
        return self._binary(np.less, other)

    def __le__(self, other: Operand, /) -> Self:
        return self._binary(np.less_equal, other)

    def __gt__(self, other: Operand, /) -> Self:
        return self._binary(np.greater, other)

    def __ge__(self, other: Operand, /) -> Self:
        return self._binary(np.greater_equal, other)

    def __add__(self, other: Operand, /) -> Self:
        return self._binary(np.add, other)

    def __radd__(self, other: Operand, /) -> Self:
        return self._binary(np.add, other, reflected=True)

    def __sub__(self, other: Operand, /) -> Self:
        return self._binary(np.subtract, other)

    def __rsub__(self, other: Operand, /) -> Self:
        return self._binary(np.subtract, other, reflected=True)

    def __mul__(self, other: Operand, /) -> Self:
        return self._binary(np.multiply, other)

    def __rmul__(self, other: Operand, /) -> Self:
        return self._binary(np.multiply, other, reflected=True)

    def __matmul__(self, other: Operand, /) -> Self:
        return self._binary(np.matmul, other)

    def __rmatmul__(self, other: Operand, /) -> Self:
        return self._binary(np.matmul, other, reflected=True)

    def __truediv__(self, other: Operand, /) -> Self:
        return self._binary(np.divide, other)

    def __rtruediv__(self, other: Operand, /) -> Self:
        return self._binary(np.divide, other, reflected=True)

    def __floordiv__(self, other: Operand, /) -> Self:
        return self._binary(np.floor_divide, other)

    def __rfloordiv__(self, other: Operand, /) -> Self:
        return self._binary(np.floor_divide, other, reflected=True)

    def __mod__(self, other: Operand, /) -> Self:
        return self._binary(np.remainder, other)

    def __rmod__(self, other: Operand, /) -> Self:
        return self._binary(np.remainder, other, reflected=True)

    def __pow__(self, other: Operand, /) -> Self:
        return self._binary(np.power, other)

    def __rpow__(self, other: Operand, /) -> Self:
        return self._binary(np.power, other, reflected=True)

    def __and__(self, other: Operand, /) -> Self:
        return self._binary(np.bitwise_and, other)

    def __rand__(self, other: Operand, /) -> Self:
        return self._binary(np.bitwise_and, other, reflected=True)

    def __or__(self, other: Operand, /) -> Self:
        return self._binary(np.bitwise_or, other)

    def __ror__(self, other: Operand, /) -> Self:
        return self._binary(np.bitwise_or, other, reflected=True)

    def __xor__(self, other: Operand, /) -> Self:
        return self._binary(np.bitwise_xor, other)

    def __rxor__(self, other: Operand, /) -> Self:
        return self._binary(np.bitwise_xor, other, reflected=True)

    def __lshift__(self, other: Operand, /) -> Self:
        return self._binary(np.left_shift, other)

    def __rlshift__(self, other: Operand, /) -> Self:
        return self._binary(np.left_shift, other, reflected=True)

    def __rshift__(self, other: Operand, /) -> Self:
        return self._binary(np.right_shift, other)

    def __rrshift__(self, other: Operand, /) -> Self:
        return self._binary(np.right_shift, other, reflected=True)

    def __divmod__(self, other: Operand, /) -> tuple[Self, Self]:
        if not is_operand(other):
            return NotImplemented
        return self.__floordiv__(other), self.__mod__(other)

    def __rdivmod__(self, other: Operand, /) -> tuple[Self, Self]:
        if not is_operand(other):
            return NotImplemented  # type: ignore[no-any-return]
        return self.__rfloordiv__(other), self.__rmod__(other)


def is_operand(other: Any) -> bool:
    """Whether an operator takes `other`, or leaves the work to its reflected one."""
    # An array with no backend has no values that we can read, so its own operator gets a turn.
    known = isinstance(other, int | float | complex | list | tuple | Core)
    return known or backend_of(other) is not None
