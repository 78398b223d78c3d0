"""The products that are in the main namespace as well as in `linalg`."""

from collections.abc import Sequence

from anyarray.native._api.standard.calling import Operand, compute
from anyarray.native._array.array import NativeArray


def matmul(x1: Operand, x2: Operand, /) -> NativeArray:
    """The matrix product."""
    return compute("matmul", x1, x2)


def tensordot(
    x1: Operand, x2: Operand, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> NativeArray:
    """The sum of products over pairs of axes."""
    return compute("tensordot", x1, x2, axes=axes)


def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1) -> NativeArray:
    """The dot product of vectors along an axis, with `x1` conjugated."""
    return compute("vecdot", x1, x2, axis=axis)
